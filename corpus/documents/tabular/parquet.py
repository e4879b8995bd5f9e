"""Documents in Parquet files."""

import io
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from crosstopic.corpus.documents import tables
from crosstopic.corpus.documents.tables import DocumentSource, Table
from crosstopic.corpus.documents.tabular.parquet_sizes import longest_value
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import open_binary
from crosstopic.corpus.limits import allowed_size, check_expansion, check_width

_BATCH_SIZE = 1024
_REMEDY = "save it as JSON Lines"
_MISSING_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(source: DocumentSource) -> list[Table]:
    """Read a Parquet file's non-empty rows, and every column but an unnamed pandas index."""
    import pyarrow
    import pyarrow.parquet

    with open_binary(source.path) as file:
        content = file.read()
    try:
        parquet = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        names = [name for name in parquet.schema_arrow.names if not name.startswith("__index_")]
        check_width(source.path, len(names))
        if len(set(names)) < len(names):
            raise CrosstopicError(f"{source.path}: two of its columns have the same name")
        columns: dict[str, list[Any]] = {name: [] for name in names}
        packed_size = source.path.stat().st_size or len(content)  # A pipe has no size.
        check = partial(check_expansion, source.path, packed_size, remedy=_REMEDY)
        fitting = allowed_size(packed_size) // longest_value(content, check)
        size, batch_size = 0, max(1, min(_BATCH_SIZE, fitting))
        for batch in parquet.iter_batches(batch_size=batch_size, use_threads=False):
            check(size := size + batch.nbytes)
            batch.validate(full=True)
            for name, values in columns.items():
                column = batch.column(name)
                # Some writers store text without saying that it is text.
                if pyarrow.types.is_binary(column.type) and source.standard_names(name):
                    column = column.cast(pyarrow.string())
                values += column.to_pylist()
        num_rows = len(next(iter(columns.values()), ()))
        implied = _counting_index(parquet.schema_arrow.pandas_metadata, num_rows)
    except CrosstopicError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        cause = " ".join(str(error).split())
        raise CrosstopicError(
            f"{source.path}: is not a whole Parquet file ({cause:.200})"
        ) from error
    filled = [
        row
        for row in range(num_rows)
        if any(own[row] not in (None, "") for own in columns.values())
    ]
    implied |= {name: [value] * num_rows for name, value in _partitions(source.path).items()}
    columns |= {name: values for name, values in implied.items() if name not in columns}
    columns = {name: [values[row] for row in filled] for name, values in columns.items()}
    where = tables.numbered(source.path, "row", [row + 1 for row in filled])
    return [Table(source, columns, where)] if filled else []


def _counting_index(metadata: Any, num_rows: int) -> dict[str, Any]:
    """Return a named index of evenly spaced numbers, which pandas notes down without a column."""
    match metadata:
        case {"index_columns": [{"name": str(name), "start": int(start), "step": int(step)}]}:
            return {name: range(start, start + step * num_rows, step)}
    return {}


def _partitions(path: Path) -> dict[str, str | None]:
    """Return the columns that a partitioned table keeps in folder names such as ``lang=de``."""
    found: dict[str, str | None] = {}
    for folder in path.parents:
        name, is_partition, value = folder.name.partition("=")
        if not is_partition:
            break
        found[unquote(name)] = None if value == _MISSING_PARTITION else unquote(value)
    return found
