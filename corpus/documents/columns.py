"""Whole columns: their types, and the spelling of their numbers, gaps, labels and splits."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from crosstopic.corpus.documents.values import MARKERS, is_missing, means_missing
from crosstopic.corpus.errors import CrosstopicError, listed, warn

Where: TypeAlias = Callable[[int], str]

# Codes such as 007 and +49, and digits that no number type would keep, are text.
_INTEGER = re.compile(r"-?(0|[1-9]\d{0,17})", re.ASCII)
_DECIMAL = re.compile(r"-?((0|[1-9]\d{0,14})(\.\d+)?|\.\d+)([eE][-+]\d\d?)?", re.ASCII)
# As an accountant's negative numbers, (3) and 2020- would be far-fetched here.
_SHORT = re.compile(r"[^()]{0,39}[^()-]")
_LIST = re.compile(r"\d+,\d\d?")
_TRUTHS = {"true": True, "false": False}
_PLAIN_CHARACTERS = str.maketrans("−－＋．，", "--+.,")
_ACCOUNTING_NEGATIVE = re.compile(r"\((\d[\d.,]*)\)|(\d[\d.,]*)-")
_SPACED_GROUPS = re.compile(r"[-+]?\d{1,3}([ '’\u00a0\u202f]\d{3})+([.,]\d+)?")
_SPELLINGS = {
    ".": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?"),
}


class Notation(NamedTuple):
    """How a file writes its values."""

    numbers_are_text: bool = False
    points_may_group: bool = False  # as in the locales that write a thousand as 1.000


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


def typed_column(parts: Sequence[tuple[Notation, list[Any]]], has_markers: bool) -> pd.Series:
    """Join the files' parts of a user's column, and give it its type.

    It holds numbers or truth values if all its values are such. With ``has_markers``, text such as
    ``NA`` among them is a gap.
    """
    values = [value for _, own in parts for value in own]
    try:
        typed = [value for notation, own in parts for value in _typed(own, notation, has_markers)]
    except ValueError:
        return as_column(values)
    kinds = {type(value) for value in typed if value is not None}
    if not kinds or (bool in kinds and len(kinds) > 1):
        return as_column(values)
    if kinds == {int} and any(value and abs(value) >= 2**63 for value in typed):
        return as_column(typed, exact=True)
    if None in typed and float not in kinds:
        return pd.Series(typed, dtype="boolean" if bool in kinds else "Int64")
    return as_column(typed)


def plain_numbers(values: list[Any], where: Where, notation: Notation) -> list[Any]:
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
            elif not in_use and "." in value and not notation.points_may_group:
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


def whole_numbers(values: list[Any]) -> list[Any]:
    """Respell 7.0 as 7 if the whole column is like that, as pandas writes integers with gaps."""
    if all(value is None or re.fullmatch(r"-?\d+[.,]0", str(value)) for value in values):
        return [None if value is None else str(value)[:-2] for value in values]
    return values


def standard_labels(values: list[Any], where: object) -> list[Any]:
    """Return labels with each spelled one way, and without markers of gaps among numbers."""
    sizes = Counter(value for value in values if isinstance(value, str))
    spellings: dict[str, str | None] = {}
    words = [label for label in sizes if not _DECIMAL.fullmatch(label)]
    if len(words) < len(sizes) and all(label.lower() in MARKERS for label in words):
        spellings = dict.fromkeys(words)
    commonest: dict[str, str] = {}
    for label, _ in sizes.most_common():
        # Single letters are codes, whose case may well matter.
        if len(label) > 1 and commonest.setdefault(label.casefold(), label) != label:
            spellings.setdefault(label, commonest[label.casefold()])
    if merged := [label for label, usual in spellings.items() if usual]:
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


def _typed(values: list[Any], notation: Notation, has_markers: bool) -> list[Any]:
    """Return the cells as numbers, truth values and None, or raise if one is anything else."""
    if not all(isinstance(value, str | int | float | None) for value in values):
        raise ValueError("a cell is neither a number nor text")
    texts = {value for value in values if isinstance(value, str)}
    gaps = set(filter(means_missing, texts)) if has_markers else set()
    spelled = list(texts - gaps)
    if spelled and not (notation.numbers_are_text and all(map(_SHORT.fullmatch, spelled))):
        raise ValueError("a cell is text")
    # Outside files with semicolons, 1,2 may well list two answers.
    if not notation.points_may_group and any(map(_LIST.fullmatch, spelled)):
        raise ValueError("a cell may be a list")
    plain = plain_numbers(spelled, str, notation)
    meanings = dict(zip(spelled, map(_meaning, plain), strict=True))
    return [
        meanings.get(value) if isinstance(value, str) else None if is_missing(value) else value
        for value in values
    ]


def _meaning(text: str) -> bool | int | float:
    if text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        return float(text)
    raise ValueError("a cell is text")


def _tidy(number: str) -> str:
    number = number.strip().translate(_PLAIN_CHARACTERS)
    if negative := _ACCOUNTING_NEGATIVE.fullmatch(number):
        number = f"-{negative[1] or negative[2]}"
    return re.sub(r"[^-+\d.,]", "", number) if _SPACED_GROUPS.fullmatch(number) else number
