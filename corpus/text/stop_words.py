"""The built-in stop lists, the published ones, and stop lists in users' files."""

import fnmatch
import os
import re
import tomllib
from importlib import resources

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import StrPath, read_lines
from crosstopic.corpus.text import scripts

_DATA = resources.files("crosstopic.corpus.text") / "data"
# Snowball's lists mark comments with a bar, most others with a hash.
_COMMENT = re.compile(r"(?:^|\s)[#|].*")
_SEPARATORS = re.compile(r'[\s,;|，、"\[\]]+')


def default_stop_words(lang: str) -> list[str] | None:
    """Return the default stop words of a language, or None if there is no list."""
    if has_only_published_list(lang):
        return _published(lang)
    return _parse((_DATA / "stop_words" / f"{lang}.txt").read_text(encoding="utf-8"))


def has_only_published_list(lang: str) -> bool:
    """Tell whether a language lacks a built-in list of function words."""
    return all(entry.name != f"{lang}.txt" for entry in (_DATA / "stop_words").iterdir())


def read_stop_words(path: StrPath, option: str) -> list[str]:
    """Read words that are set apart by line ends, spaces, commas or semicolons."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an over-long name)
        raise CrosstopicError(
            f"{option}: there is no file {os.fspath(path)!r:.200}; give "
            + ('"default", None, ' if option == "stop_words" else "")
            + "a list of words or the path of a stop list"
        )
    words = _parse("\n".join(line for _, line in read_lines(path, has_option=False)))
    if not words:
        raise CrosstopicError(f"{path}: the stop list is empty; for none, pass {option}=None")
    return words


def _published(lang: str) -> list[str] | None:
    """Return the list of Stopwords ISO, less the words that carry an opinion or a negation."""
    import stopwordsiso

    edits = tomllib.loads((_DATA / "published_lists.toml").read_text(encoding="utf-8"))
    source = edits["borrow"].get(lang, lang)
    if source not in edits["keep"]:
        return None

    def spelled(word: str) -> str:
        return scripts.fold(scripts.clean(word, source), source, version=2)

    kept = re.compile("|".join(map(fnmatch.translate, spelled(edits["keep"][source]).split())))
    repairs = str.maketrans(*edits["repair"].get(source, ("", "")))
    words = {word.translate(repairs) for word in stopwordsiso.stopwords(source)}
    added: list[str] = edits["add"].get(lang, "").split()
    return sorted(word for word in words if not kept.match(spelled(word))) + added


def _parse(text: str) -> list[str]:
    lines = (_COMMENT.sub("", line) for line in text.splitlines())
    return [word for line in lines for word in _SEPARATORS.split(line) if word]
