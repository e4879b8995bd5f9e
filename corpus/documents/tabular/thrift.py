"""Enough of Thrift's compact protocol to read the numbers in Parquet's footer and headers."""

import io
from typing import Any

from crosstopic.corpus import limits

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST = range(1, 10)
_RECORD = 12
_LONG_LIST = 15


def read_record(stream: io.BytesIO, depth: int = 0) -> dict[int, Any]:
    """Return a record's integers, lists and records by field number, or raise `ValueError`."""
    fields: dict[int, Any] = {}
    number = 0
    while head := _byte(stream):
        step, kind = divmod(head, 16)
        number = number + step if step else _value(stream, _I16, depth)
        if kind not in (_TRUE, _FALSE):  # Such a field's type is its value.
            fields[number] = _value(stream, kind, depth + 1)
    return fields


def _value(stream: io.BytesIO, kind: int, depth: int) -> Any:
    if depth > limits.MAX_NESTING:
        raise ValueError("a header is nested too deeply")
    if kind in (_I16, _I32, _I64):
        half, is_negative = divmod(_varint(stream), 2)
        return -half - 1 if is_negative else half
    if kind in (_TRUE, _FALSE, _BYTE):
        return _byte(stream)
    if kind == _RECORD:
        return read_record(stream, depth)
    if kind == _LIST:
        size, kind = divmod(_byte(stream), 16)
        size = _varint(stream) if size == _LONG_LIST else size
        return [_value(stream, kind, depth + 1) for _ in range(size)]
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
