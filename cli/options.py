"""From parsed arguments to the library's options, and to the place where results go."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, TextIO

from crosstopic.cli.arguments.fit_options import OPTIONS
from crosstopic.cli.signatures import is_result
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import (
    check_writable,
    is_saved_fit,
    normalize_language,
    reserved,
    writing,
)

_IN_THE_LIBRARY = {
    **{flag: option.name for flag, option in OPTIONS.items()},
    "--words": "num_words",
    "--topics": "num_topics",
}


def name_of(flag: str) -> str:
    """Return a flag's name in Python."""
    return flag.removeprefix("--").replace("-", "_")


def given(args: Namespace, *flags: str) -> dict[str, Any]:
    """Return those of some options that were given, so that the rest keep the library's default."""
    values = {
        _IN_THE_LIBRARY.get(flag, name_of(flag)): vars(args).get(name_of(flag)) for flag in flags
    }
    return {name: value for name, value in values.items() if value is not None}


def refuse(args: Namespace, flags: Iterable[str], why: str) -> None:
    """Refuse options that would do nothing. ``why`` goes on from the flag."""
    for flag in flags:
        if given(args, flag):
            raise CrosstopicError(f"{flag} {why}")


def only_with(args: Namespace, flags: Iterable[str], *needed: str) -> None:
    """Refuse options that do nothing without one of the ``needed``."""
    if not given(args, *needed):
        refuse(args, flags, f"applies only with {' or '.join(needed)}")


def for_languages(
    args: Namespace, flag: str, languages: Sequence[str], *, add: bool = False, some: bool = False
) -> Any:
    """Return an option that takes ``LANG=VALUE``: one value, or a mapping by language.

    With ``add``, the values are lists, and a language gets all those that apply to it. If the
    ``languages`` are only ``some`` of the documents', it may name others.
    """
    pairs = getattr(args, name_of(flag))
    values = {code and normalize_language(code): value for code, value in pairs}
    if len(values) < len(pairs) and not add:
        raise CrosstopicError(f"{flag} has two values for a language; write them as en=1,de=2")
    if not some and (unknown := [code for code in values if code and code not in languages]):
        raise CrosstopicError(
            f"{flag} names {unknown[0]}, but the documents are in {', '.join(languages)}"
        )
    if add:
        named = [(code and normalize_language(code), items) for code, items in pairs]
        return {
            lang: [item for code, items in named if code in (None, lang) for item in items]
            for lang in languages
        }
    if list(values) == [None]:
        return values[None]
    return (dict.fromkeys(languages, values.pop(None)) if None in values else {}) | values


def claim(
    args: Namespace, target: Path | None, *, replace: bool = False, fit: bool = False
) -> None:
    """Reserve a file for a ``fit`` or another result, unless it may not or cannot be written.

    With ``replace``, an earlier file needs no ``--overwrite``.
    """
    only_with(args, ["--overwrite"], "--out")
    if target is None:
        return
    check_writable(
        target, paths_among([value for name, value in vars(args).items() if name != "out"])
    )
    args.claims.enter_context(reserved(target))
    if not target.exists() or replace:
        return
    if refusal := _why_it_stays(target, fit):
        raise CrosstopicError(f"{target}: exists already, and {refusal}; choose another --out")
    if not args.overwrite:
        way_out = "add --resume to go on" if "resume" in args else "choose another --out"
        raise CrosstopicError(f"{target}: exists already; {way_out}, or add --overwrite")


def output(target: Path | None) -> AbstractContextManager[TextIO]:
    """Open standard output, or a file that appears only once it is whole."""
    return nullcontext(sys.stdout) if target is None else writing(target)


def _why_it_stays(target: Path, fit: bool) -> str | None:
    if target.stat().st_size == 0:  # as mktemp leaves it
        return None
    if is_saved_fit(target):
        return None if fit else "only another fit replaces a fit"
    if is_result(target):
        return "a fit replaces only another fit" if fit else None
    return "crosstopic never replaces a file that it did not write or that is also an input"


def paths_among(values: Iterable[Any]) -> Iterator[Path]:
    """Yield the paths among some arguments' values, however they are nested."""
    for value in values:
        if isinstance(value, Path):
            yield value
        elif isinstance(value, list | tuple):
            yield from paths_among(value)
