"""Documents in Parquet files."""

import io
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from crosstopic.corpus import limits
from crosstopic.corpus.documents import tables
from crosstopic.corpus.documents.tables import DocumentSource, Table
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import allowed_size, check_expansion, open_binary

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
        tables.check_width(source.path, len(names))
        if len(set(names)) < len(names):
            raise CrosstopicError(f"{source.path}: two of its columns have the same name")
        columns: dict[str, list[Any]] = {name: [] for name in names}
        packed_size = source.path.stat().st_size or len(content)  # A pipe has no size.
        size, batch_size = 0, _checked_batch_size(source.path, content, packed_size)
        for batch in parquet.iter_batches(batch_size=batch_size, use_threads=False):
            size += batch.nbytes
            check_expansion(source.path, packed_size, size, _REMEDY)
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


def _checked_batch_size(path: Path, content: bytes, packed_size: int) -> int:
    """Refuse a file by what it would unpack to, and return how many rows to unpack at once.

    A few bytes can stand for any number of equal values, each of any length.
    """
    from pyarrow.parquet import ParquetFile

    metadata = ParquetFile(io.BytesIO(content)).metadata
    chunks = [
        (group, metadata.schema.column(position), metadata.row_group(group).column(position))
        for group in range(metadata.num_row_groups)
        for position in range(metadata.num_columns)
    ]
    size = sum(
        chunk.total_uncompressed_size + chunk.num_values * max(limits.CELL_SIZE, column.length)
        for _, column, chunk in chunks
    )
    size = max(size, limits.CELL_SIZE * metadata.num_rows * metadata.num_columns)
    check_expansion(path, packed_size, size, _REMEDY)
    longest = 1
    for group, column, chunk in chunks:
        if "DELTA_BYTE_ARRAY" in chunk.encodings:  # Each value may repeat all of the one before.
            longest = max(longest, chunk.total_uncompressed_size)
        elif column.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
            coded = ParquetFile(
                io.BytesIO(content), metadata=metadata, read_dictionary=[column.path]
            )
            table = coded.read_row_group(group, [column.path], use_threads=False)
            size += sum(_spelled_size(part) for each in table.columns for part in each.chunks)
            check_expansion(path, packed_size, size, _REMEDY)
    return max(1, min(_BATCH_SIZE, allowed_size(packed_size) // longest))


def _spelled_size(array: Any) -> int:
    """Count the bytes that the codes in an array stand for, at any depth."""
    import pyarrow.compute

    if isinstance(array, pyarrow.DictionaryArray):
        lengths = pyarrow.compute.binary_length(array.dictionary).take(array.indices)
        return int(pyarrow.compute.sum(lengths, min_count=0).as_py())
    if isinstance(array, pyarrow.StructArray):
        return sum(map(_spelled_size, array.flatten()))
    return _spelled_size(array.values) if pyarrow.types.is_nested(array.type) else 0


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
