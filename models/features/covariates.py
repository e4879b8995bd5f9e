"""A table's columns as numbers, dates and categories, however a file spelled them."""

import datetime
import numbers
import re
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import is_missing
from crosstopic.models.tokens import Indices

Floats = NDArray[np.float64]

_ALWAYS_CATEGORIES = ("id", "lang", "link", "label", "split", "text")
_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*|,(?!\d{3}$)\d+)?|\.\d+)([eE][-+]?\d+)?")
_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d.*)?)?")
_LOCAL_DATE = re.compile(r"\d{1,4}([./-])\d{1,2}\1\d{2,4}")
_TRUTHS = {"true": 1.0, "false": 0.0}
_WANTED = {"number": "a finite number", "date": "a date, written like 2020-12-31"}


@dataclass(frozen=True, eq=False)
class Covariates:
    """Documents whose columns are read with errors that name the column and the row."""

    documents: pd.DataFrame

    def where(self, row: int) -> str:
        """Name a row by its position and its id."""
        has_id = "id" in self.documents
        return f"row {row}" + (f" (id {self.documents['id'].iloc[row]!r})" if has_id else "")

    def refuse(self, name: str, row: Any, cause: str) -> NoReturn:
        """Raise the error about one cell."""
        raise CrosstopicError(f"covariate {name!r}, {self.where(int(row))}: {cause}")

    def kind(self, name: str) -> str:
        """Return ``number``, ``date`` or ``category``: what most of a column's values are."""
        values = self._distinct(name)[1]
        if name in _ALWAYS_CATEGORIES or self.documents[name].dtype == "category":
            return "category"
        for kind, looks_so in (("number", _is_number), ("date", _is_date)):
            if 2 * sum(map(looks_so, values)) > len(values):
                return kind
        return "category"

    def numbers(self, name: str, kind: str) -> Floats:
        """Return a column of numbers, or one of dates in years."""
        codes, values = self._distinct(name)
        read = _years(values) if kind == "date" else np.array([_number(each) for each in values])
        for row in np.flatnonzero(~np.isfinite(read[codes]))[:1]:
            self.refuse(
                name,
                row,
                f"{values[codes[row]]!r:.40} is not {_WANTED[kind]}, as the column's other values "
                "are; correct it, or put the column into C() if it holds categories",
            )
        return np.asarray(read[codes], np.float64)

    def texts(self, name: str) -> NDArray[np.object_]:
        """Return a column as text, in which 7, 7.0 and "7" are the same."""
        codes, values = self._distinct(name)
        return np.array([as_text(each) for each in values], object)[codes]

    def declared_order(self, name: str) -> list[str]:
        """Return the levels of a column of pandas' categorical type, and of any other none."""
        column = self.documents[name]
        return list(map(as_text, column.cat.categories)) if column.dtype == "category" else []

    def require_agreement(self, name: str, values: NDArray[Any], groups: Indices) -> None:
        """Refuse (document,) values that differ within a link group."""
        _, firsts, inverse = np.unique(groups, return_index=True, return_inverse=True)
        for row in np.flatnonzero(values != values[firsts[inverse]])[:1]:
            first = firsts[inverse[row]]
            shown = self.documents[name].iloc[[row, first]] if name in self.documents else None
            own, other = values[[row, first]].tolist() if shown is None else shown.tolist()
            advice = "; only a model without links can use lang" if name == "lang" else ""
            self.refuse(
                name,
                row,
                f"it is {own!r:.40}, but {other!r:.40} in the linked {self.where(first)}. Linked "
                f"documents share their topics, so they must agree{advice}",
            )

    def _distinct(self, name: str) -> tuple[Indices, list[Any]]:
        if name not in self.documents:
            known = ", ".join(map(str, self.documents.columns))
            raise CrosstopicError(
                f"covariate {name!r}: the documents have no such column, only {known:.300} (write "
                "a name with spaces or signs between backticks, like `vote share`)"
            )
        try:
            codes, distinct = pd.factorize(self.documents[name])
        except TypeError:
            row = self.documents[name].map(pd.api.types.is_hashable).argmin()
            self.refuse(name, row, "it holds several values, but a covariate has one")
        values = distinct.tolist()
        blank = [is_missing(each) or not str(each).strip() for each in values]
        if len(missing := np.flatnonzero(np.array([*blank, True])[codes])):
            self.refuse(
                name,
                missing[0],
                f"the value is missing (in {len(missing):,} of {len(codes):,} rows); fill it in, "
                "or leave such documents out",
            )
        return codes, values


def as_text(value: Any) -> str:
    """Return a value as the name of a level."""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def in_order(levels: set[str], declared: list[str]) -> list[str]:
    """Sort levels as their column declares, or else as numbers, or else as text."""
    if declared:
        return [level for level in dict.fromkeys(declared) if level in levels]
    return sorted(sorted(levels), key=_number if all(map(_is_number, levels)) else None)


def _is_number(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_NUMBER.fullmatch(value.strip()))
    return isinstance(value, numbers.Number | np.bool_)


def _is_date(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_DATE.fullmatch(value.strip()) or _LOCAL_DATE.fullmatch(value.strip()))
    return isinstance(value, datetime.date | np.datetime64 | pd.Period)


def _number(value: Any) -> float:
    if not isinstance(value, str):
        return float(value) if _is_number(value) and not isinstance(value, complex) else np.nan
    text = re.sub(r"^0+(?=\d)", "", value.strip())
    return float(text.replace(",", ".")) if _is_number(text) else _TRUTHS.get(text.lower(), np.nan)


def _years(values: list[Any]) -> Floats:
    """Return dates as years with a fraction, or NaN. Day and month are never guessed."""
    texts = [str(each.start_time if isinstance(each, pd.Period) else each) for each in values]
    iso = pd.Series([text.strip() if _DATE.fullmatch(text.strip()) else None for text in texts])
    dates = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce").dt
    days = dates.day_of_year - 1 + (dates.hour + (dates.minute + dates.second / 60) / 60) / 24
    return np.asarray(dates.year + days / (365 + dates.is_leap_year), np.float64)
