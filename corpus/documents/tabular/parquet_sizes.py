"""What a Parquet file would unpack to. A few bytes can stand for any number of equal values."""

import io
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from crosstopic.corpus import limits
from crosstopic.corpus.documents.tabular import thrift

_PAGE_SIZE = 1024  # what even an empty page counts for
_DELTA_BYTE_ARRAY = 7


class _Page(NamedTuple):
    size: int
    num_values: int
    is_dictionary: bool
    repeats_prefixes: bool


def longest_value(content: bytes, check: Callable[[int], None]) -> int:
    """Pass the growing unpacked size to ``check``, and return what one value may add to it.

    The footer may understate the sizes, so they are taken from each page's own header.
    """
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
    import pyarrow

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
    import pyarrow.compute

    if isinstance(array, pyarrow.DictionaryArray):
        lengths = pyarrow.compute.binary_length(array.dictionary).take(array.indices)
        return int(pyarrow.compute.sum(lengths, min_count=0).as_py())
    if isinstance(array, pyarrow.StructArray):
        return sum(map(_spelled_size, array.flatten()))
    return _spelled_size(array.values) if pyarrow.types.is_nested(array.type) else 0


def _row_groups(content: bytes) -> Iterator[tuple[int, list[Any]]]:
    """Yield each group's rows and chunks. PyArrow's own accessor aborts on a damaged footer."""
    stream = io.BytesIO(content)
    stream.seek(-8 - int.from_bytes(content[-8:-4], "little"), io.SEEK_END)
    groups = thrift.read_record(stream).get(4)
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
        match thrift.read_record(stream):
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
