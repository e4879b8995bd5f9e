"""The command as it was typed, less what holds only on this machine."""

import shlex
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from crosstopic.cli.arguments.values import path
from crosstopic.cli.options import paths_among
from crosstopic.corpus.internal import Input, checksum, companions, files_read, portable_names
from crosstopic.inference.internal import Step, recorded_as

_NO_INPUTS = ("run", "out", "store")
_ROLES = {"files": "documents"}


@contextmanager
def recorded(args: Namespace) -> Iterator[None]:
    """Let the fits and reports of a command hold it. Files are hashed only if one is made."""
    with files_read() as opened, recorded_as(cache(partial(_step, args, opened))):
        yield


def _step(args: Namespace, opened: Iterable[Path]) -> Step:
    """Return the command with its files' names in place of their paths, and their checksums."""
    values = dict(vars(args))
    if values.get("encoder") and path(args.encoder).is_dir():
        values["encoder"] = path(args.encoder)
    files = [(name, each) for name, value in values.items() for each in paths_among([value])]
    names = portable_names(each for _, each in files)
    inputs = (
        Input(_ROLES.get(name, name), names[each], checksum(each))
        for name, each in files
        if name not in _NO_INPUTS
    )
    words = (_renamed(word, names) for word in _without_scheduler(args.words_given))
    code = shlex.join(["crosstopic", args.command, *words])
    return Step(code, (*inputs, *companions(names, opened)), is_command=True)


def _without_scheduler(words: list[str]) -> Iterator[str]:
    """Leave out the cluster's address, which decides no draw."""
    for before, word in zip(["", *words], words, strict=False):
        if "--scheduler" not in (before, word.partition("=")[0]):
            yield word


def _renamed(word: str, names: Mapping[Path, str]) -> str:
    """Rename the path in ``PATH``, ``--flag=PATH``, ``en=PATH`` or ``--flag=en=PATH``."""
    for start in [0, *(at + 1 for at, sign in enumerate(word) if sign == "=")]:
        if word[start:] and (name := names.get(path(word[start:]))):
            return word[:start] + "./" * name.startswith("-") + name
    return word
