"""Write text files whole or not at all, and keep users' text from meaning anything else in them."""

import csv
import gzip
import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from crosstopic.corpus import CrosstopicError, CrosstopicWarning
from crosstopic.corpus.internal import StrPath, replacing

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?", re.ASCII)
_SPACE = re.compile(r"\s")


@contextmanager
def writing(path: StrPath, *, packed: bool = False) -> Iterator[TextIO]:
    """Yield a UTF-8 file that replaces ``path`` once it is whole. A ``.gz`` file is gzipped."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise CrosstopicError(f"{target}: this is not a plain file")
    try:
        with replacing(target) as file, ExitStack() as stack:
            stream: Any = file
            if packed or target.suffix == ".gz":
                stream = stack.enter_context(gzip.GzipFile("", "wb", 4, file, mtime=0))
            text = io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="")
            yield text
            text.detach()
    except OSError as error:
        raise CrosstopicError(
            f"{target}: could not be written ({error.strerror or error}); any earlier file is whole"
        ) from error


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
