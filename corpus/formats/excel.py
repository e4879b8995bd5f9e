"""Documents in Excel workbooks."""

import bisect
import re
import zipfile
from pathlib import Path
from typing import Any

from crosstopic.corpus import limits
from crosstopic.corpus.documents import headers, tables
from crosstopic.corpus.documents.headers import MAX_TITLE_ROWS, Row
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.errors import CrosstopicError, ignored_warnings, listed, warn
from crosstopic.corpus.files import open_binary
from crosstopic.corpus.languages import as_language
from crosstopic.corpus.limits import check_archive, check_expansion, check_width

_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]+(\d+)"')
_REMEDY = "save it as CSV"
_MAX_ROWS = 2**20  # Excel's own limit.

Sheets = dict[str, list[Row]]
Merged = dict[str, list[tuple[int, int, int]]]  # by sheet: a column from 0, a first and a last row


def is_workbook(path: Path) -> bool:
    """Tell by its content whether a file is a spreadsheet, even one that we cannot read."""
    try:
        with path.open("rb") as file:
            if file.read(8) == _OLD_OFFICE_MAGIC:
                return True
            parts = zipfile.ZipFile(file).namelist()
    except (OSError, ValueError, RuntimeError, zipfile.BadZipFile):
        return False
    return "content.xml" in parts or any(part.startswith("xl/workbook.") for part in parts)


def read_workbook(source: Source) -> list[Table]:
    """Read every sheet that has a column of text. A sheet's name may give its language."""
    result, skipped = [], {}
    sheets = read_sheets(source.path)
    found = {
        title: headers.find_header(source, [cells for _, cells in rows[:MAX_TITLE_ROWS]])
        for title, rows in sheets.items()
    }
    has_header = any(score for score, _ in found.values())
    for title, rows in sheets.items():
        place, start = f"{source.path}, sheet {title!r}", found[title][1]
        if headers.names_text(source, rows[start][1]) or not has_header:
            own, rows = headers.with_one_header(source, place, rows[start:])
            result.append(headers.table_of_rows(own, place, rows))
            result[-1].named_lang = as_language(title.strip())
        else:
            skipped[title] = [cell for cell in rows[start][1] if cell != ""]
    if skipped and not result:
        title, cells = next(iter(skipped.items()))
        raise tables.no_content_error(f"{source.path}, sheet {title!r}", source, cells)
    if skipped:
        warn(f"{source.path}: skipped sheets with no text column: {listed(skipped)}")
    return result


def read_sheets(path: Path) -> Sheets:
    """Return the non-empty rows of each non-empty sheet, with formulas as their results."""
    if not is_workbook(path):
        with open_binary(path):  # A file that is missing or unreadable gets that message instead.
            raise CrosstopicError(f"{path}: is not an Excel workbook, or is cut short")
    try:
        with zipfile.ZipFile(path) as archive:
            check_archive(path, archive, _REMEDY)
        sheets, merged = _cells(path, computed=False)
        if any(_is_formula(cell) for rows in sheets.values() for _, row in rows for cell in row):
            _fill_in_results(sheets, _cells(path, computed=True)[0])
        _fill_merged(path, sheets, merged)
    except CrosstopicError:
        raise
    except Exception as error:  # openpyxl meets a damaged file with errors of every kind.
        raise CrosstopicError(
            f"{path}: is damaged, protected by a password, or not an .xlsx workbook; save it as "
            ".xlsx or as CSV"
        ) from error
    filled = {
        title: [row for row in rows if _has_content(row[1])] for title, rows in sheets.items()
    }
    return {title: rows for title, rows in filled.items() if rows}


def _merged_down(sheet: Any) -> list[tuple[int, int, int]]:
    """Find the ranges merged across rows, which openpyxl does not report when it streams."""
    from openpyxl.utils import column_index_from_string

    with sheet._get_source() as source:
        ranges = _MERGED.findall(source.read())
    return [
        (column_index_from_string(column.decode()) - 1, int(first), int(last))
        for column, first, last in ranges
        if first != last
    ]


def _fill_merged(path: Path, sheets: Sheets, merged: Merged) -> None:
    """Give a merged cell's value to each row that it spans. The file holds it only in the first."""
    size, packed_size = 0, path.stat().st_size
    for title, rows in sheets.items():
        numbers = [number for number, _ in rows]
        for column, first, last in merged[title]:
            spanned = rows[bisect.bisect_left(numbers, first) : bisect.bisect_right(numbers, last)]
            has_value = spanned and spanned[0][0] == first and column < len(spanned[0][1])
            value = spanned[0][1][column] if has_value else ""
            size += len(spanned) * (limits.CELL_SIZE + len(str(value)) + column)
            check_expansion(path, packed_size, size, _REMEDY)
            for _, cells in spanned[1:] if has_value else ():
                cells += [""] * (column + 1 - len(cells))
                cells[column] = value


def _cells(path: Path, *, computed: bool) -> tuple[Sheets, Merged]:
    """Read each sheet's non-empty rows, with formulas or their results, and its merged cells."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    def plain(cell: Any) -> Any:
        if isinstance(cell, str):
            return unescape(cell).replace("\r\n", "\n")
        return getattr(cell, "text", cell)  # An array formula is an object.

    sheets: Sheets = {}
    merged: Merged = {}
    size, packed_size = 0, path.stat().st_size
    # Its warnings are about styles and other features that it would not write back.
    with path.open("rb") as file, ignored_warnings("openpyxl"):
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=computed).worksheets:
            sheet.reset_dimensions()  # Some writers state a wrong size, which would cut rows off.
            rows = sheets[sheet.title] = []
            merged[sheet.title] = _merged_down(sheet)
            for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
                if number > _MAX_ROWS:
                    raise CrosstopicError(f"{path}: has more rows than Excel allows")
                cells = ["" if cell is None else plain(cell) for cell in row]
                while cells and cells[-1] == "":
                    cells.pop()
                check_width(path, len(cells))
                # A workbook holds a text once however many cells show it, and holds no gaps.
                size += len(row) + sum(limits.CELL_SIZE + len(str(cell)) for cell in cells)
                check_expansion(path, packed_size, size, _REMEDY)
                if cells:
                    rows.append((number, cells))
    return sheets, merged


def _is_formula(cell: Any) -> bool:
    return isinstance(cell, str) and cell.startswith("=")


def _has_content(cells: list[Any]) -> bool:
    return any(str(cell).strip() for cell in cells)


def _fill_in_results(sheets: Sheets, computed: Sheets) -> None:
    """Replace formulas by their results. Text such as =1+1 that a script saved has none."""
    for title, rows in sheets.items():
        results = dict(computed[title])
        for number, cells in rows:
            for position, result in enumerate(results.get(number, ())):
                if result != "":
                    cells[position] = result
