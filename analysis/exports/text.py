"""Strict JSON and CSV, in which users' text means nothing but text."""

import csv
import io
import json
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from crosstopic.corpus.internal import as_text, is_missing, warn

CREATOR = {"Creator": "crosstopic"}
"""A picture's metadata, by which ``--overwrite`` knows it for ours."""

FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?", re.ASCII)
_SPACE = re.compile(r"\s")


def as_json(value: Any, *, indent: int | None = 2) -> str:
    """Return strict JSON, with null for a number that is not finite."""
    return json.dumps(_plain(value), ensure_ascii=False, allow_nan=False, indent=indent)


def csv_lines(rows: Iterable[Iterable[Any]], separator: str = ",") -> str:
    """Return rows as CSV. Text that a spreadsheet would run as a formula gets a leading quote."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def csv_table(table: pd.DataFrame) -> str:
    """Return a table as CSV, with its header and without its index."""
    return csv_lines([table.columns, *table.itertuples(index=False)])


def own_columns(documents: pd.DataFrame, taken: Collection[str]) -> pd.DataFrame:
    """Return the columns that follow documents into a table. A taken name gets a suffix."""
    own = documents.drop(columns=["id", "lang", "text", "tokens"], errors="ignore")
    names: list[str] = []
    for name in map(str, own.columns):
        while name in taken or name in names:
            name += "_own"
        names.append(name)
    return own.set_axis(names, axis=1)


def unbroken(words: Sequence[str]) -> list[str]:
    """Respell the words that hold white space, for formats that it would break. All stay apart."""
    spelled, taken = list(words), set(words)
    broken = [position for position, word in enumerate(words) if not word or _SPACE.search(word)]
    for position in broken:
        word = _SPACE.sub("_", words[position])
        while word in taken:
            word += "_"
        taken.add(word)
        spelled[position] = word
    if broken:
        warn(
            f"this format sets words apart by spaces, so {words[broken[0]]!r:.40} is written as "
            f"{spelled[broken[0]]!r:.40} ({len(broken):,} such words in all)",
            stacklevel=2,
        )
    return spelled


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        runs = FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value)
        return f"'{value}" if runs else value
    if is_missing(value):
        return None
    return as_text(value) if isinstance(value, pd.Timestamp) else value


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if value is pd.NA or value is pd.NaT else as_text(value)
