"""Documents in Parquet files."""

import io
from typing import Any

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import check_expansion, open_binary
from crosstopic.corpus.readers import tables
from crosstopic.corpus.readers.tables import Source, Table

_POINTER_SIZE = 8


def read_parquet(source: Source) -> list[Table]:
    """Read every column of a Parquet file, other than an unnamed pandas index."""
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
        size = _POINTER_SIZE * parquet.metadata.num_rows * len(names)
        for batch in parquet.iter_batches(batch_size=1024, use_threads=False):
            size += batch.nbytes
            check_expansion(source.path, len(content), size)
            batch.validate(full=True)
            for name, values in columns.items():
                column = batch.column(name)
                # Some writers store text without saying that it is text.
                if pyarrow.types.is_binary(column.type) and source.standard_names(name):
                    column = column.cast(pyarrow.string())
                values += column.to_pylist()
    except CrosstopicError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        cause = " ".join(str(error).split())
        raise CrosstopicError(
            f"{source.path}: is not a whole Parquet file ({cause:.200})"
        ) from error
    table = Table(source, columns, lambda row: f"{source.path}, row {row + 1}")
    return [table] if len(table) else []
