"""Keep users' text from meaning anything else in a file."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from crosstopic.corpus import CrosstopicWarning

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?", re.ASCII)
_SPACE = re.compile(r"\s")


def csv_lines(rows: Iterable[Iterable[Any]], separator: str = ",") -> str:
    """Return rows as CSV. Text that a spreadsheet would run as a formula gets a leading quote."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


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
        warnings.warn(
            f"this format sets words apart by spaces, so {words[broken[0]]!r:.40} is written as "
            f"{spelled[broken[0]]!r:.40} ({len(broken):,} such words in all)",
            CrosstopicWarning,
            stacklevel=2,
        )
    return spelled


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        runs = _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value)
        return f"'{value}" if runs else value
    return None if value != value else value
