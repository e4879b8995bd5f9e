"""Documents in Parquet files.

A few bytes can stand for any number of equal values, so a file is sized before it is read. The
metadata that PyArrow offers will not do for that. It comes from the footer, which may understate
the pages, and asking for that of a damaged column aborts the process. So the sizes are read from
the Thrift records of the footer and the pages themselves.
"""

import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow
import pyarrow.compute

from crosstopic.corpus import limits
from crosstopic.corpus.documents import tables
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.errors import CrosstopicError, cause_of
from crosstopic.corpus.files import open_binary
from crosstopic.corpus.limits import allowed_size, check_expansion, check_width

_BATCH_SIZE = 1024
_REMEDY = "save it as JSON Lines"
_MISSING_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PAGE_SIZE = 1024  # what even an empty page counts for
_DELTA_BYTE_ARRAY = 7
# The types of Thrift's compact protocol.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST = range(1, 10)
_RECORD = 12
_LONG_LIST = 15


def read_parquet(source: Source) -> list[Table]:
    """Read a Parquet file's non-empty rows, and every column but an unnamed pandas index."""
    from pyarrow.parquet import ParquetFile

    with open_binary(source.path) as file:
        content = file.read()
    try:
        parquet = ParquetFile(io.BytesIO(content))
        names = [name for name in parquet.schema_arrow.names if not name.startswith("__index_")]
        check_width(source.path, len(names))
        if len(set(names)) < len(names):
            raise CrosstopicError(f"{source.path}: two of its columns have the same name")
        columns: dict[str, list[Any]] = {name: [] for name in names}
        packed_size = source.path.stat().st_size or len(content)  # A pipe has no size.
        check = partial(check_expansion, source.path, packed_size, remedy=_REMEDY)
        fitting = allowed_size(packed_size) // _longest_value(content, check)
        size, batch_size = 0, max(1, min(_BATCH_SIZE, fitting))
        for batch in parquet.iter_batches(batch_size=batch_size, use_threads=False):
            check(size := size + batch.nbytes)
            batch.validate(full=True)
            for name, values in columns.items():
                values += _cells(source, name, batch.column(name))
        num_rows = len(next(iter(columns.values()), ()))
        implied = _counting_index(parquet.schema_arrow.pandas_metadata, num_rows)
    except CrosstopicError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        message = f"{source.path}: is not a whole Parquet file ({cause_of(error)})"
        raise CrosstopicError(message) from error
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


def _cells(source: Source, name: str, column: Any) -> list[Any]:
    kind = column.type.value_type if pyarrow.types.is_dictionary(column.type) else column.type
    try:
        # Some writers store text without saying that it is text.
        if str(kind) in ("binary", "large_binary", "binary_view") and source.standard_names(name):
            column = column.cast(pyarrow.large_string())
        return list(column.to_pylist())
    except pyarrow.ArrowInvalid:
        cause = "bytes that are not text in UTF-8"
    except (OverflowError, ValueError):
        cause = "a date outside the years 1 to 9999, as when milliseconds are stored as seconds"
    raise CrosstopicError(f"{source.path}: the column {name!r} holds {cause}; correct or drop it")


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


class _Page(NamedTuple):
    size: int
    num_values: int
    is_dictionary: bool
    repeats_prefixes: bool


def _longest_value(content: bytes, check: Callable[[int], None]) -> int:
    """Pass the growing unpacked size to ``check``, and return what one value may add to it."""
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(io.BytesIO(content))
    metadata = file.metadata
    check(limits.CELL_SIZE * metadata.num_rows * metadata.num_columns)
    leaves = [leaf for field in file.schema_arrow for leaf in _leaves(field.type)]
    size, longest, coded = 0, 1, []
    for group, (num_rows, chunks) in enumerate(_row_groups(content)):
        for position, ((slots, is_in_list), chunk) in enumerate(zip(leaves, chunks, strict=True)):
            column = metadata.schema.column(position)
            value_size = max(limits.CELL_SIZE, column.length)
            if slots > 1 and not is_in_list:
                check(size := size + num_rows * slots * value_size)
            for page in _pages(content, chunk):
                size += max(page.size, _PAGE_SIZE)
                check(size := size + page.num_values * value_size * (slots if is_in_list else 1))
                if page.repeats_prefixes:  # Each value may repeat all of the one before.
                    longest = max(longest, page.size)
                if page.is_dictionary and column.physical_type == "BYTE_ARRAY":
                    coded.append((group, column.path))
    for group, name in coded:
        file = ParquetFile(io.BytesIO(content), metadata=metadata, read_dictionary=[name])
        table = file.read_row_group(group, [name], use_threads=False)
        size += sum(_spelled_size(part) for each in table.columns for part in each.chunks)
        check(size)
    return longest


def _leaves(kind: Any, slots: int = 1, is_in_list: bool = False) -> Iterator[tuple[int, bool]]:
    """Yield the slots that a gap in each column takes: a list of fixed size has all, even then."""
    kind = getattr(kind, "storage_type", kind)
    if kind.num_fields == 0:
        yield slots, is_in_list
    elif pyarrow.types.is_fixed_size_list(kind):
        slots *= max(1, kind.list_size)
    elif not pyarrow.types.is_struct(kind):
        is_in_list = True
    for position in range(kind.num_fields):
        yield from _leaves(kind.field(position).type, slots, is_in_list)


def _spelled_size(array: Any) -> int:
    """Count the bytes that the codes in an array stand for, at any depth."""
    if isinstance(array, pyarrow.DictionaryArray):
        lengths = pyarrow.compute.binary_length(array.dictionary).take(array.indices)
        return int(pyarrow.compute.sum(lengths, min_count=0).as_py())
    if isinstance(array, pyarrow.StructArray):
        return sum(map(_spelled_size, array.flatten()))
    return _spelled_size(array.values) if pyarrow.types.is_nested(array.type) else 0


def _row_groups(content: bytes) -> Iterator[tuple[int, list[Any]]]:
    """Yield each group's rows and chunks."""
    stream = io.BytesIO(content)
    stream.seek(-8 - int.from_bytes(content[-8:-4], "little"), io.SEEK_END)
    groups = _thrift_record(stream).get(4)
    for group in groups if isinstance(groups, list) else [None]:
        match group:
            case {1: list(chunks), 3: int(num_rows)} if num_rows >= 0:
                yield num_rows, chunks
            case _:
                raise ValueError("its footer is damaged")


def _pages(content: bytes, chunk: Any) -> Iterator[_Page]:
    """Yield the pages that a reader takes: those up to the chunk's stated number of values."""
    match chunk:
        case {3: {5: int(num_values), 9: int(start), **rest}}:
            dictionary = rest.get(11)
        case _:
            raise ValueError("its footer is damaged")
    stream, seen = io.BytesIO(content), 0
    stream.seek(dictionary if isinstance(dictionary, int) and 0 < dictionary < start else start)
    while seen < num_values:
        match _thrift_record(stream):
            case {1: 0, 2: int(size), 3: int(packed), 5: {1: int(count), 2: encoding}}:
                page = _Page(size, count, False, encoding == _DELTA_BYTE_ARRAY)
            case {1: 3, 2: int(size), 3: int(packed), 8: {1: int(count), 4: encoding}}:
                page = _Page(size, count, False, encoding == _DELTA_BYTE_ARRAY)
            case {1: 2, 2: int(size), 3: int(packed), 7: {1: int(count)}}:
                page = _Page(size, count, True, False)
            case _:
                raise ValueError("a page has no header")
        if min(size, packed, count) < 0:
            raise ValueError("a page has a negative size")
        seen += 0 if page.is_dictionary else count
        stream.seek(packed, io.SEEK_CUR)
        yield page


def _thrift_record(stream: io.BytesIO, depth: int = 0) -> dict[int, Any]:
    """Return a record's integers, lists and records by field number, or raise `ValueError`."""
    fields: dict[int, Any] = {}
    number = 0
    while head := _byte(stream):
        step, kind = divmod(head, 16)
        number = number + step if step else _thrift_value(stream, _I16, depth)
        if kind not in (_TRUE, _FALSE):  # Such a field's type is its value.
            fields[number] = _thrift_value(stream, kind, depth + 1)
    return fields


def _thrift_value(stream: io.BytesIO, kind: int, depth: int) -> Any:
    if depth > limits.MAX_NESTING:
        raise ValueError("a header is nested too deeply")
    if kind in (_I16, _I32, _I64):
        half, is_negative = divmod(_varint(stream), 2)
        return -half - 1 if is_negative else half
    if kind in (_TRUE, _FALSE, _BYTE):
        return _byte(stream)
    if kind == _RECORD:
        return _thrift_record(stream, depth)
    if kind == _LIST:
        size, kind = divmod(_byte(stream), 16)
        size = _varint(stream) if size == _LONG_LIST else size
        return [_thrift_value(stream, kind, depth + 1) for _ in range(size)]
    if kind not in (_DOUBLE, _BINARY):
        raise ValueError("a header is damaged")
    size = 8 if kind == _DOUBLE else _varint(stream)
    if len(stream.read(size)) < size:
        raise ValueError("a header is cut short")
    return None


def _varint(stream: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        goes_on, bits = divmod(_byte(stream), 128)
        value |= bits << shift
        if not goes_on:
            break
    return value


def _byte(stream: io.BytesIO) -> int:
    if not (byte := stream.read(1)):
        raise ValueError("a header is cut short")
    return byte[0]
