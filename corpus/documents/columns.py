"""Whole columns: their types, and the spelling of their numbers, gaps, labels and splits."""

import contextlib
import datetime
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus.documents import dates
from crosstopic.corpus.documents.numbers import Notation, is_number, read_numbers
from crosstopic.corpus.documents.values import (
    MARKERS,
    CellError,
    as_text,
    is_missing,
    means_missing,
)
from crosstopic.corpus.errors import CrosstopicError, listed, warn
from crosstopic.corpus.text.normalization import caseless, clean

Where: TypeAlias = Callable[[int], str]

_ALWAYS_CATEGORIES = ("id", "lang", "link", "label", "split", "text")
_WANTED = {"number": "a finite number", "date": "a date like 2020-12-31", "period": "a period"}
_SAMPLE_SIZE = 200
_MOSTLY = 0.9  # Of other numbers of their size, at most one in eight looks like a date.
# Words in a column's name that settle whether digits such as 201912 are a date.
_DATE_NAMES = {"date", "datum", "fecha", "timestamp", "created", "published"}
_NUMBER_NAMES = {
    "population", "pop", "inhabitants", "income", "salary", "price", "amount", "count", "votes",
    "id", "code", "zip", "zipcode", "postcode", "postal",
}  # fmt: skip
_UNITS = {"week", "quarter"}
_PADDED_CODE = re.compile(r"0\d{3}")  # One such postcode makes codes of all.
# Codes such as 007, +49 and (3), and digits that no number type would keep, stay text in a file.
_CODE = re.compile(r"-?(0\d|\d{19}|\d{16,}\.)|[+(]|.*(-|[eE]\d+)$")
_LIST = re.compile(r"\d+,\d\d?")
_SIMPLE = str | int | float | datetime.datetime | None
_TRUTHS = {"true": True, "false": False}


class Column:
    """A user's column with its type, as formulas, tables, plots and `inspect` all read it.

    A method that meets a cell of another type, or an ambiguous one, raises `CellError`. A cell
    that holds a list gives a `TypeError`.

    Attributes
    ----------
    texts : list of str
        The distinct values.
    codes : (row,) array
        Positions in ``texts``, or -1 for a missing value.
    """

    def __init__(self, cells: pd.Series, kind: str | None = None) -> None:
        self.codes, self._distinct = pd.factorize(cells)
        self.cells, self.texts = cells, list(map(as_text, self._distinct.tolist()))
        self.kind = kind or self._likeliest_kind()

    @cached_property
    def blank(self) -> NDArray[np.bool_]:
        """The (row,) gaps. Text such as ``NA`` is one among numbers and dates."""
        return np.asarray(np.append(self._gaps, True)[self.codes])

    def numbers(self) -> NDArray[np.float64]:
        """Return the (row,) numbers, or the dates or periods in years, with NaN for a gap."""
        return np.asarray(np.append(self._checked_numbers, np.nan)[self.codes])

    def values(self) -> pd.Series:
        """Return the column as numbers or as dates, or else with each level spelled one way."""
        if self.kind in ("category", "period"):
            spelled = pd.Series(self.levels(), self.cells.index).astype(object)
            is_text = pd.api.types.infer_dtype(self._distinct) == "string"
            return spelled.infer_objects() if is_text else self.cells
        numbers = self.numbers()
        if self.kind == "date":
            is_typed = self.cells.dtype.kind == "M" or isinstance(self.cells.dtype, pd.PeriodDtype)
            typed = self._dates.reindex(self.codes)
        else:
            is_typed = pd.api.types.is_numeric_dtype(self.cells)
            typed = pd.Series(numbers).convert_dtypes()
        return self.cells if is_typed else typed.set_axis(self.cells.index)

    def levels(self) -> pd.Categorical:
        """Return the column as categories in their order, each in its commonest spelling."""
        keys = self._keys()
        sizes = np.bincount(self.codes[self.codes >= 0], minlength=len(keys))
        names: dict[Any, str] = {}
        for position in np.argsort(-sizes, kind="stable"):
            if not self._gaps[position]:
                names.setdefault(keys[position], self.texts[position])
        order = pd.Index(self._in_order(names), dtype=object)
        places = order.get_indexer([names.get(key) for key in keys])
        return pd.Categorical.from_codes(np.append(places, -1)[self.codes], order, ordered=True)

    def among(self, levels: Sequence[str]) -> NDArray[np.intp]:
        """Return each row's place among levels: of its own spelling, of what reads so, or -1."""
        places = pd.Index(levels, dtype=object).get_indexer(self.texts)
        if (places < 0).any():
            both = pd.Series([*levels, *self.texts], dtype=object, name=self.cells.name)
            theirs, ours = np.split(Column(both).levels().codes, [len(levels)])
            known = {key: place for place, key in enumerate(theirs)}
            places = np.where(places < 0, [known.get(key, -1) for key in ours], places)
        return np.asarray(np.append(places, -1)[self.codes])

    def row_of(self, error: CellError) -> int:
        """Return the first row with the cell that an error is about."""
        return int(np.argmax(self.codes == self.texts.index(error.text)))

    def _likeliest_kind(self) -> str:
        """Return ``number``, ``date``, ``period`` or ``category``: what most values are."""
        if self.cells.name in _ALWAYS_CATEGORIES or self.cells.dtype == "category":
            return "category"
        if isinstance(self.cells.dtype, pd.PeriodDtype):
            return "date"
        step = 1 + len(self.texts) // _SAMPLE_SIZE
        sample = [text for text in self.texts[::step] if not means_missing(text)]

        def mostly(looks_so: Callable[[str], Any]) -> bool:
            return bool(2 * sum(map(looks_so, sample)) > len(sample))

        if mostly(lambda text: np.isfinite(self._start_of_period(text))):
            return "period"
        says_date, says_number = self._name_words & _DATE_NAMES, self._name_words & _NUMBER_NAMES
        if says_date and not says_number and mostly(dates.may_be_date):
            return "date"
        if (says_date or not says_number) and dates.share_of_dates(sample) >= _MOSTLY:
            return "date"
        if pd.api.types.infer_dtype(self._distinct) in ("boolean", "integer", "floating"):
            return "number"
        if mostly(dates.is_date):
            return "category" if dates.are_spans(sample) else "date"
        are_numbers = mostly(lambda text: is_number(text) and not re.match(r"0\d", text))
        return (
            "number" if are_numbers and not any(map(_PADDED_CODE.match, self.texts)) else "category"
        )

    @cached_property
    def _name_words(self) -> set[str]:
        return set(map(str.lower, re.findall("[A-Z]?[a-z]+|[A-Z]+", str(self.cells.name))))

    def _start_of_period(self, text: str) -> float:
        return dates.start_of_period(text, min(self._name_words & _UNITS, default=""))

    @cached_property
    def _gaps(self) -> NDArray[np.bool_]:
        is_gap = (lambda text: not text) if self.kind == "category" else means_missing
        return np.array([is_gap(text) for text in self.texts], bool)

    @cached_property
    def _dates(self) -> pd.Series:
        values = (
            value.start_time if isinstance(value, pd.Period) else value
            for value in self._distinct.tolist()
        )
        # Unlike `as_text`, `str` keeps the zone of a midnight.
        texts = [str(own) if isinstance(own, datetime.date) else as_text(own) for own in values]
        return dates.read_dates(texts, None)

    @cached_property
    def _numbers(self) -> NDArray[np.float64]:
        """What each distinct value means, or NaN."""
        if self.kind == "date":
            return dates.in_years(self._dates)
        if self.kind == "period":
            return np.array(list(map(self._start_of_period, self.texts)), np.float64)
        numbers = np.full(len(self.texts), np.nan)
        spelled = {}
        for position, value in enumerate(self._distinct.tolist()):
            if isinstance(value, Real | Decimal | np.bool_):
                numbers[position] = value
            elif (text := self.texts[position]).lower() in _TRUTHS:
                numbers[position] = _TRUTHS[text.lower()]
            else:
                spelled[position] = text
        numbers[list(spelled)] = read_numbers(list(spelled.values()), Notation(doubtful="."))
        return numbers

    @cached_property
    def _checked_numbers(self) -> NDArray[np.float64]:
        for position in np.flatnonzero(~np.isfinite(self._numbers) & ~self._gaps)[:1]:
            raise CellError(
                self.texts[position],
                f"is not {_WANTED[self.kind]}, as the column's other values are; correct it, or "
                "put the column into C() if it holds categories",
            )
        return self._numbers

    def _keys(self) -> list[Any]:
        """Return what each distinct value reads as: a number if it can, and else plain text."""
        numbers = np.full(len(self.texts), np.nan)
        if self.kind != "category":
            with contextlib.suppress(CellError):  # Levels need no meaning.
                numbers = self._numbers
        is_exact = self.cells.name in ("id", "link") or self.cells.dtype == "category"
        # Long whole numbers are codes, which a float would round together.
        return [
            number if abs(number) < 2**53 else text if is_exact else _plain(text)
            for text, number in zip(self.texts, numbers.tolist(), strict=True)
        ]

    def _in_order(self, names: Mapping[Any, str]) -> list[str]:
        """Sort levels as the column declares, by value, by the calendar, or as text."""
        levels = sorted(names.values(), key=_naturally)
        if self.cells.dtype == "category":
            declared = dict.fromkeys(map(as_text, self.cells.cat.categories))
            return [level for level in declared if level in names]
        if self.kind != "category":
            numbers = sorted(key for key in names if isinstance(key, float))
            return list(dict.fromkeys([*(names[number] for number in numbers), *levels]))
        if all(map(is_number, levels)):
            return sorted(levels, key=lambda level: read_numbers([level], Notation()))
        places = dates.places_in_calendar(levels)
        return sorted(levels, key=places.__getitem__) if places else levels


def as_column(values: list[Any], *, exact: bool = False) -> pd.Series:
    """Return values in the type that pandas infers or, if ``exact``, as Python objects.

    Inferring a type rounds long whole numbers in a column with gaps.
    """
    try:
        return pd.Series(values, dtype=object if exact else None)
    except (UnicodeEncodeError, OverflowError):  # Arrow cannot hold half an emoji, for one.
        return pd.Series(values, dtype=object)


def text_column(values: Sequence[str | None]) -> pd.Series:
    """Return text in pandas' default type for it, with missing values left missing."""
    # The extra string makes an empty or wholly missing column text too.
    return as_column([*values, ""]).iloc[:-1]


def contents_of(frame: pd.DataFrame) -> list[str]:
    """Return what each document in standard form says, whether as text or as tokens."""
    texts, tokens = (frame.get(name, [None] * len(frame)) for name in ("text", "tokens"))
    return [
        " ".join(words) if not is_missing(words) else "" if is_missing(text) else text
        for text, words in zip(texts, tokens, strict=True)
    ]


def typed_column(
    name: str, parts: Sequence[tuple[Notation, list[Any]]], has_markers: bool
) -> pd.Series:
    """Join the files' parts of a user's column, and give it its type.

    It holds numbers, truth values or dates if all its values are such. With ``has_markers``, text
    such as ``NA`` among them is a gap. Periods keep their names, and dates such as ``201912`` their
    digits, since a saved model may read them so.
    """
    values = [value for _, own in parts for value in own]
    try:
        try:
            typed = [value for part in parts for value in _typed(*part, has_markers)]
        except CellError:  # The other files may settle it.
            typed = _typed(max(parts, key=lambda part: part[0].doubtful)[0], values, has_markers)
    except CellError as error:
        return _kept_as_text(as_column(values).rename(name), error)
    except ValueError:
        return as_column(values)
    kinds = {type(value) for value in typed if value is not None}
    if not kinds or (kinds & {bool, datetime.datetime} and len(kinds) > 1):
        return as_column(values)
    if kinds == {int} and any(value and abs(value) >= 2**63 for value in typed):
        return as_column(typed, exact=True)
    if None in typed and kinds <= {bool, int}:
        return pd.Series(typed, dtype="boolean" if bool in kinds else "Int64")
    return as_column(typed)


def as_responses(values: list[Any], where: Where, notation: Notation) -> list[Any]:
    """Turn the text among responses into numbers, and leave the rest alone."""
    texts = list(dict.fromkeys(value for value in values if isinstance(value, str)))
    try:  # A rating such as 4,125 is as likely as a price.
        numbers = read_numbers(texts, notation._replace(doubtful=notation.doubtful + ","))
    except CellError as error:
        raise CrosstopicError(f"{where(values.index(error.text))}: the response {error}") from None
    found = {text: own for text, own in zip(texts, numbers, strict=True) if not is_missing(own)}
    return [found.get(value, value) if isinstance(value, str) else value for value in values]


def whole_numbers(values: list[Any]) -> list[Any]:
    """Respell 7.0 as 7 if the whole column is like that, as pandas writes integers with gaps."""
    if all(value is None or re.fullmatch(r"-?\d+[.,]0", str(value)) for value in values):
        return [None if value is None else str(value)[:-2] for value in values]
    return values


def standard_labels(values: list[Any], where: object) -> list[Any]:
    """Return labels with each spelled one way, and without markers of gaps among numbers."""
    sizes = Counter(value for value in values if isinstance(value, str))
    spellings: dict[str, str | None] = {}
    words = [label for label in sizes if not is_number(label)]
    if len(words) < len(sizes) and all(label.lower() in MARKERS for label in words):
        spellings = dict.fromkeys(words)
    commonest: dict[str, str] = {}
    for label, _ in sizes.most_common():
        spellings.setdefault(label, commonest.setdefault(_plain(label), label))
    if merged := [label for label, usual in spellings.items() if usual not in (None, label)]:
        warn(
            f"{where}: labels that differ only in letter case were joined, as {merged[0]!r:.40} "
            f"to {spellings[merged[0]]!r:.40}"
        )
    return [spellings.get(value, value) if isinstance(value, str) else value for value in values]


def in_one_case(splits: list[Any]) -> list[Any] | None:
    """Return splits in lower case if that joins some, as it does ``Train`` and ``train``."""
    names = {split for split in splits if isinstance(split, str)}
    if len({name.strip().lower() for name in names}) == len(names):
        return None
    return [split.strip().lower() if isinstance(split, str) else split for split in splits]


def warn_of_markers(frame: pd.DataFrame, where: object) -> None:
    """Point out text such as ``NA`` that repeats, since it may stand for a gap or for itself."""
    found, languages = {}, frame["lang"].tolist()
    for name in frame.columns.difference(["id", "lang", "link", "tokens"], sort=False):
        cells_by_language = zip(frame[name].tolist(), languages, strict=True)
        short = (own for own in cells_by_language if isinstance(own[0], str) and len(own[0]) < 8)
        for (cell, _), size in Counter(short).items():
            if size > 1 and cell.lower() in MARKERS:
                found[name] = cell
    if found:
        marker = next(iter(found.values()))
        warn(
            f"{where}: cells that read {marker!r} in {listed(found)} were kept as text; if "
            f"they are missing values, say so with --missing {marker} (missing= in Python)"
        )


def _kept_as_text(cells: pd.Series, doubt: CellError) -> pd.Series:
    """Leave an ambiguous column's error to whatever uses it, unless only its file showed that."""
    try:
        if (column := Column(cells)).kind == "category":
            raise doubt
        column.numbers()
    except CellError:
        warn(f"the column {cells.name!r} was kept as text, since {doubt}")
        return cells
    raise CrosstopicError(f"in the column {cells.name!r}, {doubt}") from None


def _typed(notation: Notation, values: list[Any], has_markers: bool) -> list[Any]:
    """Return the cells as numbers, truth values, dates and None, or raise if one is none such."""
    if not all(issubclass(kind, _SIMPLE) for kind in set(map(type, values))):
        raise ValueError("a cell is neither a number nor text")
    texts = dict.fromkeys(value for value in values if isinstance(value, str))
    spelled = [text for text in texts if not (has_markers and means_missing(text))]
    meanings = dict(zip(spelled, _meanings(list(map(str.strip, spelled)), notation), strict=True))
    if any(map(is_missing, meanings.values())):
        raise ValueError("a cell is text")
    return [
        meanings.get(value) if isinstance(value, str) else None if is_missing(value) else value
        for value in values
    ]


def _meanings(texts: list[str], notation: Notation) -> list[Any]:
    if texts and all(map(dates.is_date, texts)) and not dates.are_spans(texts):
        return list(dates.read_dates(texts, notation.locale).to_numpy("M8[us]").tolist())
    if texts and not notation.numbers_are_text and notation.locale is None:
        raise ValueError("the file tells text from numbers")
    if all(text.lower() in _TRUTHS for text in texts):
        return [_TRUTHS[text.lower()] for text in texts]
    # Outside files with semicolons, 1,2 may well list two answers.
    may_list = not (notation.doubtful or notation.locale) and any(map(_LIST.fullmatch, texts))
    if may_list or not all(map(is_number, texts[:_SAMPLE_SIZE])) or any(map(_CODE.match, texts)):
        raise ValueError("a cell is text")
    return read_numbers(texts, notation)


def _plain(level: str) -> str:
    """Return a level as it reads. A single letter is a code, whose case may well matter."""
    if len(level) == 1:
        return level
    return " ".join(re.sub("[‐-—]", "-", caseless(clean(level, ""))).split())


def _naturally(level: str) -> str:
    """Return a key by which ``wave 2`` comes before ``wave 10``."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), level)
