"""Numbers, labels and word lists that a file spells as text."""

import ast
import contextlib
import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from crosstopic.corpus.documents.frame import as_key, is_missing
from crosstopic.corpus.errors import CrosstopicError

_PLAIN_CHARACTERS = str.maketrans("−－＋．，", "--+.,")
_ACCOUNTING_NEGATIVE = re.compile(r"\((\d[\d.,]*)\)|(\d[\d.,]*)-")
_SPACED_GROUPS = re.compile(r"[-+]?\d{1,3}([ '’\u00a0\u202f]\d{3})+([.,]\d+)?")
_SPELLINGS = {
    ".": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?"),
}
_SENTENCE = re.compile(
    r"[^\W\d]\S*\s+\S+\s+\S*[^\W\d]|[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{5}"
)
_PYTHON_STRING = r"""'(?:[^'\\\n]|\\[\\'ntrxuU])*+'|"(?:[^"\\\n]|\\[\\"ntrxuU])*+\""""
_PYTHON_LIST = re.compile(rf"\[(?:\s*+(?:{_PYTHON_STRING})\s*+,?)*+\]")


def plain_numbers(
    values: list[Any], where: Callable[[int], str], points_may_group: bool
) -> list[Any]:
    """Respell a column's numbers with a decimal point and no grouping; leave the rest alone.

    ``1,234`` fits either decimal mark, so the column's other numbers must settle it.
    """
    spellings = {value: _tidy(value) for value in values if isinstance(value, str)}
    marks = {
        value: {mark for mark, pattern in _SPELLINGS.items() if pattern.fullmatch(text)}
        for value, text in spellings.items()
        if "." in text or "," in text
    }
    in_use = {mark for fitting in marks.values() if len(fitting) == 1 for mark in fitting}
    for value, fitting in marks.items():
        if len(fitting) == 2:
            if len(in_use) == 1:
                fitting = in_use
            elif not in_use and "." in value and not points_may_group:
                fitting = {"."}
            else:
                raise CrosstopicError(
                    f"{where(values.index(value))}: the response {value!r} may have a decimal "
                    "mark or a thousands separator; write it without the separator, or with a "
                    "fourth decimal"
                )
        if fitting == {"."}:
            spellings[value] = spellings[value].replace(",", "")
        elif fitting == {","}:
            spellings[value] = spellings[value].replace(".", "").replace(",", ".")
    return [spellings[value] if isinstance(value, str) else value for value in values]


def _tidy(number: str) -> str:
    number = number.strip().translate(_PLAIN_CHARACTERS)
    if negative := _ACCOUNTING_NEGATIVE.fullmatch(number):
        number = f"-{negative[1] or negative[2]}"
    return re.sub(r"[^-+\d.,]", "", number) if _SPACED_GROUPS.fullmatch(number) else number


def whole_numbers(values: list[Any]) -> list[Any]:
    """Respell 7.0 as 7 if the whole column is like that, as pandas writes integers with gaps."""
    if all(value is None or re.fullmatch(r"-?\d+[.,]0", str(value)) for value in values):
        return [None if value is None else str(value)[:-2] for value in values]
    return values


def are_counts(values: list[Any]) -> bool:
    """Tell whether a column holds numbers only."""
    given = [value for value in values if not is_missing(value)]
    return bool(given) and all(
        isinstance(value, int | float) or (isinstance(value, str) and value.isdecimal())
        for value in given
    )


def is_sentence(value: Any) -> bool:
    """Tell whether a cell has three words or more, or as much in a script without spaces."""
    return isinstance(value, str) and _SENTENCE.search(value[:300]) is not None


def is_prose(values: Sequence[Any]) -> bool:
    """Tell whether most of a column's first filled cells are sentences."""
    filled = [value for value in values[:200] if value]
    return 2 * sum(map(is_sentence, filled)) > len(filled)


def as_category(value: Any) -> Any:
    """Return a label or a split as text, so that it is the same in every format."""
    return as_key(value) if is_missing(value) or isinstance(value, str | int | float) else value


def as_tokens(value: Any) -> Any:
    """Split a cell of tokens: a list as JSON or Python prints it, or words between spaces."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if text.startswith('["'):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(text)
    if _PYTHON_LIST.fullmatch(text):
        with contextlib.suppress(SyntaxError, ValueError):
            return [ast.literal_eval(string) for string in re.findall(_PYTHON_STRING, text)]
    return text.split()
