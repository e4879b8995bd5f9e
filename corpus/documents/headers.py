"""Rows under a header, as in CSV files and sheets: find the header, or supply one."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crosstopic.corpus.documents import tables, wide
from crosstopic.corpus.documents.tables import COLUMNS, Source, Table
from crosstopic.corpus.documents.values import is_prose, is_sentence, means_missing
from crosstopic.corpus.errors import CrosstopicError, listed, warn
from crosstopic.corpus.languages import as_language
from crosstopic.corpus.limits import check_cells, check_width

#: A row's number, from 1, and its cells.
Row = tuple[int, list[Any]]
Cells = Sequence[Any]

#: How many non-empty rows are searched for the header.
MAX_TITLE_ROWS = 50
_SAMPLE_SIZE = 200
_WIDE_SCORE = 3
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[-+\d.,:/ TZ]*( ?[AP]M)?")
# What Qualtrics and SurveyMonkey write below the header.
_SURVEY_HEADING = re.compile(r"""\s*\{\s*["']ImportId["']\s*:|Open-Ended Response$""")
_COMMON_HEADINGS = {
    *COLUMNS, "source", "target", "src", "tgt", "trg", "original", "translation", "sentence",
    "source text", "target text", "source_text", "target_text", "sentence1", "sentence2",
}  # fmt: skip


def find_header(source: Source, rows: Sequence[Cells]) -> tuple[int, int]:
    """Return the score and the position of the likeliest header. A score of 0 means none."""
    if source.options.header_rows == 0:
        return 0, 0
    is_wide = (source.options.is_wide or source.languages) and not source.asked("text", "tokens")
    scores = [_score(source, cells) for cells in rows[: 1 if is_wide else None]]
    best = scores.index(max(scores))
    widths = [sum(cell != "" for cell in cells) for cells in rows]
    for position in range(best if scores[best] else len(rows)):
        # Below rows as full as itself, "it" and "es" are a word and its translation.
        is_first = sum(width >= widths[position] for width in widths[:position]) <= 1
        if widths[position] > 1 and is_first and _heads_languages(source, rows[position:]):
            return _WIDE_SCORE, position
    return scores[best], best


def names_text(source: Source, cells: Cells) -> bool:
    """Tell whether a row is a header that says where the text is."""
    return any(map(source.is_content, cells)) or wide.names_languages(source, cells)


def is_said_to_have_none(source: Source) -> bool:
    """Tell whether the caller says that there is no header, or gives columns by number."""
    asked = source.asked(*COLUMNS)
    return source.options.header_rows == 0 or (bool(asked) and all(map(str.isdecimal, asked)))


def with_one_header(source: Source, place: object, rows: list[Row]) -> tuple[Source, list[Row]]:
    """Return the rows below just one row of headings, and the source with columns by name."""
    header, sample = rows[0][1], [cells for _, cells in rows[:_SAMPLE_SIZE]]
    is_named = any(map(source.is_content, header)) or _heads_languages(source, sample)
    if source.options.header_rows != 0 and is_named:
        has_header = True
    elif source.options.header_rows is not None:
        has_header = source.options.header_rows > 0
    else:
        has_header = looks_like_header(sample)
    if has_header:
        size = source.options.header_rows or _header_size(place, rows)
        rows = [rows[0], *rows[size:]]
    else:
        header = [f"column_{number}" for number in range(1, max(map(len, sample)) + 1)]
        rows = [(0, header), *rows]
    columns = {
        ours: tuple(_heading(header, name) for name in theirs)
        for ours, theirs in source.columns.items()
    }
    source = replace(source, columns=columns)
    is_open = not names_text(source, header) and not source.asked("text", "tokens")
    if is_open and (source.languages or not has_header):
        guessed = _guessed(source, place, header, [cells for _, cells in rows[1:_SAMPLE_SIZE]])
        source = replace(source, columns=guessed | columns)
    if not names_text(source, header) and not source.options.is_wide:
        raise tables.no_content_error(place, source, header)
    return source, rows


def table_of_rows(source: Source, place: object, rows: list[Row]) -> Table:
    """Make a table of non-empty rows, the first of which is the header."""
    (header_number, header), *body = rows
    # Files joined end to end repeat their header.
    body = [row for row in body if row[1] != header or len(header) == 1]
    width = max(len(cells) for _, cells in rows)
    check_width(place, width)
    check_cells(place, width * len(rows), sum(len(cells) for _, cells in rows))
    columns: dict[str, list[Any]] = {}
    for position in range(width):
        name = str(header[position]).strip() if position < len(header) else ""
        values = [cells[position] if position < len(cells) else "" for _, cells in body]
        is_unnamed = not name or (header_number == 0 and not source.standard_names(name))
        if is_unnamed and not any(str(value).strip() for value in values):
            continue
        if name in columns and source.standard_names(name):
            raise CrosstopicError(f"{place}, row {header_number}: two columns are named {name!r}")
        while not name or name in columns:
            name = f"{name or 'column'}_{position + 1}"
        keep_empty = "text" in source.standard_names(name)
        columns[name] = values if keep_empty else [None if cell == "" else cell for cell in values]
    return Table(source, columns, tables.numbered(place, "row", [number for number, _ in body]))


def looks_like_header(rows: Sequence[Cells]) -> bool:
    """Tell whether the first row names the columns, by how it differs from the rows below."""
    first, *body = rows
    if not all(isinstance(cell, str) for cell in first) or any(map(_is_number, first)):
        return False
    columns = _columns(body, len(first))
    if any(cell and cell in own for cell, own in zip(first, columns, strict=True)):
        return False
    known = sum(tables.name_key(cell) in _COMMON_HEADINGS for cell in first)
    if known > 1 or tables.name_key(first[0]) == "id":
        return True
    if any(cell.strip() and _are_numbers(own) for cell, own in zip(first, columns, strict=True)):
        return True
    # A first document may be short too, but then its name is built like the others.
    shapes = {_shape(cell) for cell in columns[0]}
    if "0" in _shape(first[0]) and _shape(first[0]) in shapes:
        return False
    is_terse = first[-1] != "" and not any(
        len(cell.split()) > 2 or is_sentence(cell) for cell in first
    )
    return is_terse and any(map(is_prose, columns)) and not any(map(_ends_a_sentence, first))


def are_languages(cells: Cells) -> bool:
    """Tell whether a column holds the codes or names of languages."""
    codes = [str(cell).strip() for cell in cells]
    if not all(as_language(code) or len(code) <= 3 for code in set(codes)):
        return False
    return 3 * sum(as_language(code) is not None for code in codes) > 2 * len(codes)


def _score(source: Source, cells: Cells) -> int:
    """Count the columns that a row names, if it names the text or at least two others."""
    found = {
        name
        for cell in cells[:200]
        if cell and not str(cell).isdecimal()
        for name in source.standard_names(str(cell)[:200])
    }
    return len(found) + 1 if found & {"text", "tokens"} else len(found) * (len(found) > 1)


def _heads_languages(source: Source, rows: Sequence[Cells]) -> bool:
    """Tell a wide table's header from a row of data such as ``fr, BE``, with more codes below."""
    first, *body = rows
    if not wide.names_languages(source, first):
        return False
    columns = zip(first, _columns(body, len(first)), strict=True)
    return len(body) < 2 or wide.names_languages(
        source, ["" if are_languages(own) else cell for cell, own in columns]
    )


def _heading(header: Cells, name: str) -> str:
    """Return the heading of a column that is given by its number, from 1."""
    headings = [str(cell).strip() for cell in header]
    if name in headings or not name.isdecimal() or not 0 < int(name[:9]) <= len(header):
        return name
    return headings[int(name) - 1] or f"column_{name}"


def _guessed(
    source: Source, place: object, header: Cells, rows: Sequence[Cells]
) -> dict[str, tuple[str, ...]]:
    """Say what each column is, if the table can be read in only one way."""
    columns = dict(zip(map(str, header), _columns(rows, len(header)), strict=True))
    free = [
        name for name, own in columns.items() if any(own) and name not in source.asked(*COLUMNS)
    ]
    found: dict[str, tuple[str, ...]] = {}
    num_texts = len(source.languages) or 1
    if len(free) > num_texts and not source.languages:
        codes = [name for name in free if are_languages(columns[name])]
        if len(codes) == 1:
            found["lang"] = (free.pop(free.index(codes[0])),)
    if len(free) == 2 and not source.languages:
        free.sort(key=lambda name: is_prose(columns[name]))
    if len(free) == num_texts + 1 and _are_ids(columns[free[0]], "lang" in found):
        found["id"] = (free.pop(0),)
    is_text = bool(source.languages or "lang" in found) or any(is_prose(columns[n]) for n in free)
    is_clear = len(free) == num_texts and is_text and not _are_numbers(columns[free[0]])
    if not is_clear or (len(columns) == 1 and source.options.header_rows is None):
        raise CrosstopicError(
            f"{place}: no header names a 'text' column or languages (its first row: "
            f"{listed(rows[0] if header[0] == 'column_1' and rows else header)}); give the "
            "columns option, by name or by number as in id=1,text=2, or lang with a code for each "
            "column of text and the format 'wide', or the format 'mallet'"
        )
    found["text"] = tuple(free)
    if not source.languages and source.options.header_rows is None:
        numbers = ",".join(
            f"{ours}={list(columns).index(own[0]) + 1}" for ours, own in found.items()
        )
        warn(
            f"{place}: has no header, and its columns were read as {numbers}; to settle that, give "
            "the columns option, or the format 'mallet'"
        )
    return found


def _header_size(place: object, rows: list[Row]) -> int:
    """Count the rows of a header. Survey tools write the questions and their codes below it."""
    header, *body = (cells for _, cells in rows[:_SAMPLE_SIZE])
    for size in (3, 2):
        if len(body) >= size - 1 and _is_survey_heading(header, body[size - 2]):
            warn(f"{place}: {size - 1} row(s) below the header were skipped as part of it")
            return size
    for size in (2, 3):
        further, columns = body[: size - 1], _columns(body[size - 1 :], len(header))
        numeric = [position for position, own in enumerate(columns) if _are_numbers(own, least=3)]
        above = _columns(further, len(header))
        if numeric and all(_is_word(cell) for position in numeric for cell in above[position]):
            message = (
                f"{place}, row {rows[1][0]}: looks like part of the header, with words above "
                f"numbers; give --header-rows {size} to skip it, or 1 to keep it (header_rows= in "
                "Python)"
            )
            if len(numeric) > 1:
                raise CrosstopicError(message)
            if tables.name_key(header[numeric[0]]) != "response":  # That gets an error of its own.
                warn(message)
            break
    return 1


def _is_survey_heading(header: Cells, cells: Cells) -> bool:
    if any(isinstance(cell, str) and _SURVEY_HEADING.match(cell) for cell in cells):
        return True
    # Qualtrics writes "Start Date" below "StartDate".
    pairs = zip(map(str, header), map(str, cells), strict=False)
    return sum(name != cell and name == cell.replace(" ", "") for name, cell in pairs if name) > 1


def _columns(rows: Sequence[Cells], width: int) -> list[list[Any]]:
    check_width("the table", width)
    return [[row[n] if n < len(row) else "" for row in rows] for n in range(width)]


def _is_number(cell: Any) -> bool:
    if isinstance(cell, str):
        return _NUMBER_OR_DATE.fullmatch(cell.strip()) is not None
    return isinstance(cell, int | float | datetime.date)


def _is_word(cell: Any) -> bool:
    return isinstance(cell, str) and not _is_number(cell) and not means_missing(cell)


def _are_numbers(cells: Cells, least: int = 1) -> bool:
    return sum(map(_is_number, cells)) >= least and not any(map(_is_word, cells))


def _are_ids(cells: Cells, may_repeat: bool) -> bool:
    # A phrase book opens with sentences such as "Go.", which are too short for prose.
    is_text = is_prose(cells) or 2 * sum(_ends_a_sentence(str(cell)) for cell in cells) > len(cells)
    return (may_repeat or len(set(cells)) == len(cells)) and not is_text


def _shape(cell: Any) -> str:
    return re.sub(r"\d+", "0", str(cell))


def _ends_a_sentence(cell: str) -> bool:
    return cell.rstrip().endswith(tuple(".!?。！？"))
