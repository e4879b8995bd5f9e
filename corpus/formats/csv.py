"""CSV and TSV files, whatever their separator and quoting.

The separator is the one that makes a header of the expected names appear. A general sniffer, such
as CleverCSV, lacks that clue: it splits a single column of prose at its commas or spaces.
"""

import csv
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from crosstopic.corpus import limits
from crosstopic.corpus.documents import headers
from crosstopic.corpus.documents.columns import whole_numbers
from crosstopic.corpus.documents.headers import MAX_TITLE_ROWS, Row
from crosstopic.corpus.documents.numbers import Notation
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.files import StrPath, read_lines

HeaderFinder = Callable[[Sequence[Sequence[Any]]], tuple[int, int]]

#: In order of preference: the earlier ones are the less likely to be part of a cell.
_SEPARATORS = ("\t", ";", "|", ",")

_ONE_LIMIT = threading.RLock()  # the csv module has one limit for all threads
_DECLARATION = re.compile(r'"?sep=([^"\w])"?[\t;|, ]*', re.IGNORECASE)
_SPACED_HEADER = re.compile(r'"[^"]*"( "[^"]*")+')
_NO_SEPARATOR = "\0"


def read_csv(source: Source) -> list[Table]:
    """Read a file of separated values."""
    find = partial(headers.find_header, source)
    separator, rows = read_rows(source.path, source.options.encoding, find)
    if not rows:
        return []
    source, rows = headers.with_one_header(source, source.path, rows)
    _check_lengths(source, rows)
    table = headers.table_of_rows(source, source.path, rows)
    for name, values in table.columns.items():
        if source.standard_names(name) & {"id", "link", "label"}:
            table.columns[name] = whole_numbers(values)
    table.notation = Notation(numbers_are_text=True, doubtful=".," if separator == ";" else "")
    return [table]


def read_rows(
    path: StrPath,
    encoding: str | None = None,
    find_header: HeaderFinder = lambda rows: (0, 0),
    *,
    has_option: bool = True,
) -> tuple[str, list[Row]]:
    """Return a file's separator and its non-empty rows, numbered as a spreadsheet would.

    Parameters
    ----------
    find_header
        Gives the score and the position of the header among the first rows, where the result
        starts. If it scores 0, the separator is the one that splits most rows alike, and the rows
        start at the first that it splits.
    has_option
        As in `open_text`.
    """
    lines = [line + "\n" for _, line in read_lines(path, encoding, has_option=has_option)]
    separator, start = find_layout(lines, find_header)
    lines = lines[start:]
    rows = _parse(path, lines, separator, start + 1)
    rows = [(number, cells) for number, cells in rows if any(map(str.strip, cells))]
    return separator, _as_r_means(rows, lines, separator) if rows else rows


def find_layout(lines: Sequence[str], find_header: HeaderFinder) -> tuple[str, int]:
    """Return the separator, and the position of the first line after any titles."""
    head: list[tuple[int, str]] = []
    separators: Sequence[str] = _SEPARATORS
    for position, line in enumerate(lines):
        if declared := not head and _DECLARATION.fullmatch(line.rstrip("\n")):
            separators = [declared[1]]
        elif line.strip(" \n\t;|,"):
            head.append((position, line))
            if len(head) == MAX_TITLE_ROWS:
                break
    if not head:
        return separators[0], len(lines)
    if any(_SPACED_HEADER.fullmatch(line.rstrip()) for _, line in head[:3]):
        separators = [*separators, " "]
    splits = {mark: [split_line(line, mark) for _, line in head] for mark in separators}
    found = {mark: find_header(rows) for mark, rows in splits.items()}

    def rank(mark: str) -> tuple[int, int, int]:
        score, row = found[mark]
        return score, -row, len(splits[mark][row])

    separator = max(splits, key=rank)
    score, row = found[separator]
    if score <= 0:
        separator = max(splits, key=lambda mark: _regularity(splits[mark]))
        row = next((row for row, cells in enumerate(splits[separator]) if len(cells) > 1), 0)
    return separator if len(splits[separator][row]) > 1 else _NO_SEPARATOR, head[row][0]


def _as_r_means(rows: list[Row], lines: list[str], separator: str) -> list[Row]:
    """Follow R, which writes no heading above its row names, and quotes all text but a gap."""
    (number, header), *body = rows
    is_quoted = lines[0].startswith('"') and lines[0].rstrip().endswith('"')
    is_shifted = {len(cells) for _, cells in body} == {len(header) + 1}
    if is_shifted and any(cells[-1].strip() for _, cells in body):
        are_names = len({cells[0] for _, cells in body}) == len(body)
        if are_names and (separator == "\t" or (is_quoted and lines[1].startswith('"'))):
            header = ["", *header]
    quotes_text = is_quoted and all('"' in line for line in lines[1:2])
    if quotes_text and not any('"NA"' in line for line in lines):
        body = [(row, ["" if cell == "NA" else cell for cell in cells]) for row, cells in body]
    return [(number, header), *body]


def _regularity(rows: list[list[str]]) -> int:
    """Count the rows that have the commonest number of cells, other than one."""
    return max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)


def split_line(line: str, separator: str) -> list[str]:
    """Split the start of one line, to tell a file's layout."""
    start = line[:65536].rstrip("\n")
    try:
        return next(csv.reader([start], delimiter=separator, skipinitialspace=separator != " "))
    except (csv.Error, ValueError):
        return [start]


def _parse(path: StrPath, lines: list[str], separator: str, first_number: int) -> list[Row]:
    if not lines:
        return []
    bare = separator in ("\t", _NO_SEPARATOR)
    padded = f"{separator} " in lines[0]
    rows, failure = _parse_quoted(lines, separator, skipinitialspace=padded)
    is_quoted = not bare or lines[0].startswith('"')
    if failure and is_quoted and any('\\"' in line for line in lines):
        escaped, still = _parse_quoted(lines, separator, skipinitialspace=padded, escapechar="\\")
        if not still:
            rows, failure = escaped, None
    # Many programs write tab-separated files without quoting, where a quotation mark is text.
    if bare and (failure or (separator == "\t" and len(rows) < len(lines))):
        unquoted = [line[:-1].split(separator) for line in lines]
        if len({len(cells) for cells in unquoted if any(cells)}) == 1:
            rows, failure = unquoted, None
    if failure:
        raise CrosstopicError(f"{path}, row {first_number + len(rows)}: {failure}")
    return list(enumerate(rows, first_number))


def _parse_quoted(
    lines: list[str], separator: str, **dialect: Any
) -> tuple[list[list[str]], str | None]:
    """Return the rows up to the first broken one, and what is wrong with that."""
    rows: list[list[str]] = []
    try:
        with _long_cells():
            rows.extend(csv.reader(lines, delimiter=separator, strict=True, **dialect))
    except csv.Error as error:
        if "limit" in str(error):
            return rows, f"a cell is longer than the limit of {limits.MAX_LINE_LENGTH:,} characters"
        if "end of data" in str(error):
            return rows, "a quotation mark opens a cell and is never closed"
        return rows, 'text follows a closing quotation mark; inside a cell, write " as ""'
    return rows, None


@contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the csv module's limit, which one long article exceeds, and then put it back."""
    with _ONE_LIMIT:
        previous = csv.field_size_limit(limits.MAX_LINE_LENGTH)
        try:
            yield
        finally:
            csv.field_size_limit(previous)


def _check_lengths(source: Source, rows: list[Row]) -> None:
    """Refuse rows whose cells have slipped, as they do after an unquoted separator or line end."""
    header = rows[0][1]
    width = max(position for position, name in enumerate(header, 1) if name.strip())
    content = (position for position, name in enumerate(header, 1) if source.is_content(name))
    needed = max(content, default=1)
    short = []
    for number, cells in rows:
        if len(cells) == len(header):
            continue
        if len(cells) < needed or any(map(str.strip, cells[len(header) :])):
            raise CrosstopicError(
                f"{source.path}, row {number}: has {len(cells)} cell(s), but the header has "
                f"{len(header)}; a cell with a separator or a line break needs quotation marks"
            )
        if len(cells) < width:
            short.append(number)
    if short:
        warn(
            f"{source.path}, row {short[0]}: has fewer cells than the header ({len(short)} such "
            "rows in all); the missing cells were taken as empty"
        )
