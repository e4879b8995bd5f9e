"""Documents as JSON objects: one a line, in an array, or one after another."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from crosstopic.corpus import limits
from crosstopic.corpus.documents import tables
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import checked_line, next_line, open_text

_SPACE = re.compile(r"\s*")


def read_json(source: Source) -> list[Table]:
    """Read a file of JSON Lines or of JSON."""
    numbers, records, unit = _records(source)
    where = tables.numbered(source.path, unit, numbers)
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise CrosstopicError(
                f'{where(row)}: a document is an object such as {{"lang": "en", "text": "..."}}, '
                f"not {json.dumps(record):.40}"
            )
    columns = tables.columns_of(source.path, records)
    content = set(filter(source.is_content, columns))
    for row, record in enumerate(records):
        if content and content.isdisjoint(record):
            raise tables.no_content_error(where(row), source, record)
    # Half an emoji is valid in a JSON key, but not in the name of a column.
    columns = {name.encode(errors="replace").decode(): values for name, values in columns.items()}
    return [Table(source, columns, where)] if records else []


def _records(source: Source) -> tuple[list[int], list[Any], str]:
    numbered = list(_values(source))
    if len(numbered) == 1 and (array := _array_in(source, numbered[0][1])) is not None:
        return list(range(1, len(array) + 1)), array, "record"
    return [number for number, _ in numbered], [value for _, value in numbered], "line"


def _array_in(source: Source, value: Any) -> list[Any] | None:
    """Return the records of a file that is an array, or wraps one as {"documents": [...]} does."""
    if isinstance(value, dict) and not any(map(source.is_content, value)):
        arrays = [
            item
            for item in value.values()
            if isinstance(item, list) and item and isinstance(item[0], dict)
        ]
        return arrays[0] if len(arrays) == 1 else None
    return value if isinstance(value, list) else None


def _values(source: Source) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value with the number of its first line."""
    with open_text(source.path, source.options.encoding) as file:
        number, is_first = 0, True
        while line := next_line(file):
            number += 1
            if line.isspace():
                continue
            if is_first and _opens_longer_value(line):
                line += file.read()
            else:
                checked_line(source.path, number, line)
            is_first = False
            yield from _decode_all(source, line.rstrip(), number)


def _opens_longer_value(line: str) -> bool:
    line = line.strip()
    return line.startswith("[") or line.endswith(("{", "[", ","))


def _decode_all(source: Source, text: str, number: int) -> Iterator[tuple[int, Any]]:
    counted = end = 0
    while end < len(text):
        start = _SPACE.match(text, end).end()  # type: ignore[union-attr]
        number += text.count("\n", counted, start)
        counted = start
        try:
            value, end = _DECODER.raw_decode(text, start)
            if text.count("[", start, end) + text.count("{", start, end) > limits.MAX_NESTING:
                _check_depth(value)
        except json.JSONDecodeError as error:
            number += text.count("\n", start, error.pos)
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            raise CrosstopicError(
                f"{source.path}, line {number}: is not valid JSON ({cause} at column {error.colno})"
            ) from None
        except RecursionError:
            raise CrosstopicError(
                f"{source.path}, line {number}: is nested deeper than the limit of "
                f"{limits.MAX_NESTING} levels"
            ) from None
        except ValueError as error:
            cause = str(error) if isinstance(error, CrosstopicError) else "a number is too long"
            raise CrosstopicError(f"{source.path}, line {number}: {cause}") from None
        yield number, value


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(limits.MAX_NESTING):
        level = [
            item
            for parent in level
            if isinstance(parent, dict | list)
            for item in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(item, dict | list)
        ]
    if level:
        raise RecursionError


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise CrosstopicError(f"the key {key!r:.40} occurs twice in one object")
    return record


# Not strict, so that a raw tab inside a string is accepted.
_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)
