"""Results on standard output, and everything else on standard error."""

import argparse
import io
import re
import shutil
import sys
from collections.abc import Sequence

from wcwidth import wcswidth

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_GAP = 2


def use_utf8() -> None:
    """Write UTF-8 whatever the locale, as our files are."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def say(message: str) -> None:
    """Write one line to standard error."""
    print(f"crosstopic: {printable(' '.join(message.split()))}", file=sys.stderr, flush=True)


def note(args: argparse.Namespace, message: str) -> None:
    """Tell of progress, unless asked to be quiet."""
    if not args.quiet:
        say(message)


def progress(args: argparse.Namespace) -> bool | None:
    """Return the library's ``progress`` option, for which None means a bar in a terminal."""
    return False if args.quiet else None


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def side_by_side(columns: Sequence[Sequence[str]], widths: Sequence[int]) -> list[str]:
    """Lay columns out in lines. Those that do not fit the terminal go on below."""
    room = shutil.get_terminal_size((120, 24)).columns
    bands: list[list[int]] = [[]]
    for position, width in enumerate(widths):
        if bands[-1] and sum(widths[each] + _GAP for each in bands[-1]) + width + _GAP > room:
            bands.append([])
        bands[-1].append(position)
    lines = []
    for band in bands:
        for row in range(max((len(columns[each]) for each in band), default=0)):
            cells = ((_cell(columns[each], row), widths[each]) for each in band)
            line = "".join(
                " " * _GAP + cell + " " * (size - width_of(cell)) for cell, size in cells
            )
            lines.append(line.rstrip())
        lines.append("")
    return lines


def width_of(text: str) -> int:
    """Return the terminal cells that text takes: two for a wide character, none for a mark."""
    return int(wcswidth(printable(text)))


def _cell(column: Sequence[str], row: int) -> str:
    return printable(column[row]) if row < len(column) else ""
