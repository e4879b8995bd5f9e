"""Write a table for people to fill in, in which users' text stays text."""

from pathlib import Path

import pandas as pd

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import check_writable, replacing

_LONGEST_CELL = 32_767  # letters, in Excel
_TEXT_WIDTH = 100


def write_sheet(table: pd.DataFrame, path: Path) -> None:
    """Write a new workbook with a wide column of ``text``."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment

    if path.suffix != ".xlsx":
        raise CrosstopicError(f"{path}: the sheet must end in .xlsx, since CSV lets ids change")
    if check_writable(path).exists():
        raise CrosstopicError(f"{path}: exists already, and may hold codes; choose another name")
    book = Workbook()
    sheet, wrapped = book.active, Alignment(wrap_text=True, vertical="top")
    for row, values in enumerate([table.columns, *table.itertuples(index=False)], 1):
        for column, value in enumerate(values, 1):
            if isinstance(value, str):
                text = ILLEGAL_CHARACTERS_RE.sub(" ", value)
                text = text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 1]}…"
                cell = sheet.cell(row, column, text)
                cell.data_type, cell.alignment = "s", wrapped  # not a formula, if it starts with =
    sheet.freeze_panes = "A2"
    text_column = sheet.cell(1, table.columns.get_loc("text") + 1).column_letter
    sheet.column_dimensions[text_column].width = _TEXT_WIDTH
    with replacing(path) as file:
        book.save(file)
