"""Splits a word list into rows of cells.

Unlike a table of documents, a list is streamed, may have spaces between its columns, and loses only
one row to a stray quotation mark.
"""

import csv
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence

#: The separator of hunalign's dictionaries, which put the target first.
REVERSED = " @ "
SAMPLE_SIZE = 200

_MARKS = (REVERSED, "\t", ";", ",", "|", " = ", " - ")
# Separators in the order of trial, each with the share of the lines that it must split alike.
# Spaces come late, because titles and phrases hold them too.
_TRIALS = (
    *((mark, share) for share in (1.0, 0.8) for mark in _MARKS),
    *((mark, 0.5) for mark in _MARKS if mark != "\t"),
    (" ", 0.8),
    ("\t", 0.5),
    (" ", 0.5),
)
# A comment needs its space, because lists drawn from the web hold hashtags.
_NOT_A_ROW = re.compile(r'[\s;,|"]*$|\s*(#+ |#+$|"?sep=."?$)')
_MAX_LINES_IN_A_ROW = 4


def find_separator(lines: Iterable[str]) -> str | None:
    """Return what splits most of the first lines alike, or None if nothing does."""
    sample = list(itertools.islice(filter(is_row, lines), SAMPLE_SIZE))
    for separator, share in _TRIALS if sample else ():
        widths = Counter(len(_split(line, separator)) for line in sample)
        del widths[0], widths[1]
        if separator == " ":
            alike = widths[2]  # Words with spaces between them are prose, unless they come in twos.
        else:
            alike = widths.total() if separator == "\t" else max(widths.values(), default=0)
        if alike >= share * len(sample):
            return separator
    return None


def is_row(line: str) -> bool:
    """Tell a row from a comment and from an empty row."""
    return not _NOT_A_ROW.match(line)


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield each row's cells; a row that cannot be split has none."""
    remaining = iter(lines)
    ahead = deque(itertools.islice(remaining, _MAX_LINES_IN_A_ROW))
    while ahead:
        count = _lines_in_row(ahead, separator) if ahead[0].count('"') % 2 else 1
        yield _split(" ".join(ahead.popleft() for _ in range(count)), separator)
        ahead.extend(itertools.islice(remaining, count))


def _lines_in_row(lines: Sequence[str], separator: str) -> int:
    """Count the lines over which a quoted cell runs; a quote that never closes takes none."""
    if len(separator) > 1 or separator == " ":
        return 1
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        next(reader)
    except csv.Error:
        return 1
    return reader.line_num


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        cells = line.strip().split("\t" if "\t" in line.strip() else None)
        return cells if len(cells) == 2 else []
    if '"' not in line or len(separator) > 1:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
