"""The columns beside the text: their gaps, their types, and the letter case of labels."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from crosstopic.corpus.documents import cells
from crosstopic.corpus.documents.frame import as_column, is_missing
from crosstopic.corpus.documents.spellings import MARKERS, means_missing
from crosstopic.corpus.documents.tables import Table
from crosstopic.corpus.errors import listed, warn

# Codes such as 007 and +49, and digits that no number type would keep, are text.
_INTEGER = re.compile(r"-?(0|[1-9]\d{0,17})", re.ASCII)
_DECIMAL = re.compile(r"-?((0|[1-9]\d{0,14})(\.\d+)?|\.\d+)([eE][-+]\d\d?)?", re.ASCII)
# As an accountant's negative numbers, (3) and 2020- would be far-fetched here.
_SHORT = re.compile(r"[^()]{0,39}[^()-]")
_LIST = re.compile(r"\d+,\d\d?")
_TRUTHS = {"true": True, "false": False}


def without_missing(table: Table) -> Table:
    """Empty the cells that the caller says are missing values."""
    markers = table.source.missing
    if not markers:
        return table

    def cleared(value: Any) -> Any:
        is_marker = isinstance(value, str | int | float) and cells.as_category(value) in markers
        return None if is_marker else value

    columns = {name: list(map(cleared, values)) for name, values in table.columns.items()}
    return replace(table, columns=columns)


def typed_column(parts: Sequence[tuple[Table, list[Any]]]) -> pd.Series:
    """Join the tables' parts of a column, as numbers or truth values if they all are such."""
    values = [value for _, own in parts for value in own]
    try:
        typed = [value for table, own in parts for value in _typed(table, own)]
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


def labels(values: list[Any], where: object) -> list[Any]:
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


def _typed(table: Table, values: list[Any]) -> list[Any]:
    """Return the cells as numbers, truth values and None, or raise if one is anything else."""
    if not all(isinstance(value, str | int | float | None) for value in values):
        raise ValueError("a cell is neither a number nor text")
    texts = {value for value in values if isinstance(value, str)}
    gaps = set(filter(means_missing, texts)) if table.source.missing is None else set()
    spelled = list(texts - gaps)
    if spelled and not (table.is_untyped and all(map(_SHORT.fullmatch, spelled))):
        raise ValueError("a cell is text")
    # Outside files with semicolons, 1,2 may well list two answers.
    if not table.points_may_group and any(map(_LIST.fullmatch, spelled)):
        raise ValueError("a cell may be a list")
    plain = cells.plain_numbers(spelled, str, table.points_may_group)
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
