"""Single values as files and frames spell them: gaps, keys, sentences and lists of tokens."""

import ast
import contextlib
import datetime
import json
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.corpus.errors import CrosstopicError

#: How R, pandas, databases and spreadsheets write a missing value, in lower case.
MARKERS = frozenset(
    {"na", "n/a", "<na>", "nan", "null", "(null)", "\\n", "#n/a", "#na", "#nv", "#n/d", "#null!"}
)
# These mean it too where a number or a link is due, but are answers of their own elsewhere.
_PLACEHOLDERS = frozenset(
    {"", ".", "-", "--", "–", "—", "?", "none", "nil", "n.a.", "missing", "undefined"}
    | {"#ref!", "#div/0!", "#value!", "#name?", "#num!"}
)
_SENTENCE = re.compile(
    r"[^\W\d]\S*\s+\S+\s+\S*[^\W\d]|[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{5}"
)
_PYTHON_STRING = r"""'(?:[^'\\\n]|\\[\\'ntrxuU])*+'|"(?:[^"\\\n]|\\[\\"ntrxuU])*+\""""
_PYTHON_LIST = re.compile(rf"\[(?:\s*+(?:{_PYTHON_STRING})\s*+,?)*+\]")

SETTLE = "read the files with --locale, such as en_US, en_GB or de (locale= in Python)"


class CellError(CrosstopicError):
    """A cell cannot be read as its column's type. The caller knows the column and the row."""

    def __init__(self, text: str, cause: str) -> None:
        super().__init__(text, cause)
        self.text, self.cause = text, cause

    def __str__(self) -> str:
        return f"{self.text!r:.40} {self.cause}"


def is_missing(value: object) -> bool:
    """Tell whether a cell holds None, NaN or one of pandas' missing values."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or value is pd.NA or value is pd.NaT


def means_missing(text: str) -> bool:
    """Tell whether text that stands in place of a number or a link says that there is none."""
    key = text.strip().lower()
    return key in MARKERS or key in _PLACEHOLDERS


def states_no_language(code: object) -> bool:
    """Tell whether a cell is empty or reads ``NA``. Nauruan is ``na``, and Min Nan is ``nan``."""
    if isinstance(code, str):
        return code not in ("na", "nan") and means_missing(code)
    return is_missing(code)


def as_key(value: object) -> str | None:
    """Return an id or link as text, so that 7, 7.0 and "7" are equal."""
    if isinstance(value, str):
        return value.strip() or None
    if is_missing(value):
        return None
    if isinstance(value, list | dict | set | np.ndarray):
        raise CrosstopicError(f"an id or link is one value, not the {type(value).__name__} given")
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    # Databases export their whole numbers as decimals such as 7.00.
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return f"{value.to_integral_value():f}"
    return str(value)


def as_text(value: Any) -> str:
    """Return a value as the name of a level, in which 7, 7.0 and "7" are the same."""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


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


def are_numbers(values: list[Any]) -> bool:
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
