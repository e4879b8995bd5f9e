"""Documents in rows under a header: CSV files, and the part that workbooks share with them."""

from functools import partial
from typing import Any

from crosstopic.corpus.documents import tables
from crosstopic.corpus.documents.cells import whole_numbers
from crosstopic.corpus.documents.tables import DocumentSource, Table
from crosstopic.corpus.documents.tabular import delimited, headers
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.limits import check_cells, check_width


def read_csv(source: DocumentSource) -> list[Table]:
    """Read a file of separated values."""
    find = partial(headers.find_header, source)
    separator, rows = delimited.read_rows(source.path, source.encoding, find)
    if not rows:
        return []
    source, rows = headers.with_one_header(source, source.path, rows)
    _check_lengths(source, rows)
    table = grid_table(source, source.path, rows)
    for name, values in table.columns.items():
        if source.standard_names(name) & {"id", "link", "label"}:
            table.columns[name] = whole_numbers(values)
    table.points_may_group, table.is_untyped = separator == ";", True
    return [table]


def grid_table(source: DocumentSource, place: object, rows: list[delimited.Row]) -> Table:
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


def _check_lengths(source: DocumentSource, rows: list[delimited.Row]) -> None:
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
