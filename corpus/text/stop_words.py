"""The built-in stop lists, and stop lists in users' files."""

import os
import re
from importlib import resources

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import StrPath, read_lines

# Snowball's lists mark comments with a bar, most others with a hash.
_COMMENT = re.compile(r"(?:^|\s)[#|].*")
_SEPARATORS = re.compile(r'[\s,;|，、"\[\]]+')


def default_stop_words(lang: str) -> list[str] | None:
    """Return the built-in function words of a language, or None if there is no list."""
    for entry in (resources.files("crosstopic.corpus.text") / "data" / "stop_words").iterdir():
        if entry.name == f"{lang}.txt":
            return _parse(entry.read_text(encoding="utf-8"))
    return None


def read_stop_words(path: StrPath) -> list[str]:
    """Read words that are set apart by line ends, spaces, commas or semicolons."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an over-long name)
        raise CrosstopicError(
            f"stop_words: there is no file {os.fspath(path)!r:.200}; "
            'give "default", None, a list of words or the path of a stop list'
        )
    words = _parse("\n".join(line for _, line in read_lines(path, has_option=False)))
    if not words:
        raise CrosstopicError(f"{path}: the stop list is empty; for none, pass stop_words=None")
    return words


def _parse(text: str) -> list[str]:
    lines = (_COMMENT.sub("", line) for line in text.splitlines())
    return [word for line in lines for word in _SEPARATORS.split(line) if word]
