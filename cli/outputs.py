"""``--out`` and ``--overwrite``: where results go, checked before any work."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from crosstopic.cli.console import UsageError


def add_output_options(parser: Any, what: str, **options: Any) -> None:
    """Add ``--out``, whose help is ``what``, and ``--overwrite``."""
    options = {"metavar": "FILE"} | options
    parser.add_argument("--out", type=path, help=what, **options)
    parser.add_argument("--overwrite", action="store_true", help="replace what is at --out")


def path(text: str) -> Path:
    """Read a path, with ``~`` expanded even where the shell left it, as in ``--out=~/run``."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's can raise)


def claim(args: argparse.Namespace, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse an ``--out`` file that may not or cannot be written."""
    if args.out is not None:
        claim_file(args.out, inputs, replace=args.overwrite)
    elif args.overwrite:
        raise UsageError("--overwrite applies only with --out")


def claim_file(target: Path, inputs: Iterable[Path | None] = (), *, replace: bool) -> None:
    """Refuse a file that may not or cannot be written, and clear away what killed saves left."""
    if target.exists():
        if not target.is_file():
            raise UsageError(f"{target}: this is not a plain file; give --out a file's name")
        if any(each and each.exists() and each.samefile(target) for each in inputs):
            raise UsageError(f"{target}: this is also an input, so it is never replaced")
        if not replace:
            raise UsageError(f"{target}: exists already; choose another --out, or add --overwrite")
    from crosstopic.corpus.internal import check_writable, remove_partials

    check_writable(target)
    remove_partials(target)


def claim_folder(
    folder: Path, names: Iterable[str], inputs: Sequence[Path] = (), *, replace: bool
) -> None:
    """Make a folder, and claim some files in it."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder}: this is not a folder; give --out a folder's name")
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        claim_file(folder / name, inputs, replace=replace)


@contextmanager
def output(target: Path | None) -> Iterator[TextIO]:
    """Yield standard output, or a file that appears only once it is whole."""
    if target is None:
        yield sys.stdout
        return
    from crosstopic.corpus.internal import writing

    with writing(target) as file:
        yield file
