"""The built-in stop lists of function words, the published ones, and wildcards in users' lists."""

import fnmatch
import functools
import re
import tomllib
from collections.abc import Iterable
from importlib import resources

from crosstopic.corpus.text import normalization

_DATA = resources.files("crosstopic.corpus.text") / "data"


@functools.lru_cache(maxsize=256)
def default_stop_words(lang: str) -> tuple[str, ...]:
    """Return a language's default stop words, of which there are none if it has no list."""
    if lang not in built_in_languages():
        return tuple(_published(lang))
    text = (_DATA / "stop_words" / f"{lang}.txt").read_text(encoding="utf-8")
    return tuple(re.sub("#.*", "", text).split())


@functools.cache
def built_in_languages() -> tuple[str, ...]:
    """Return the languages whose lists hold function words only."""
    return tuple(
        sorted(file.name.removesuffix(".txt") for file in (_DATA / "stop_words").iterdir())
    )


@functools.lru_cache(maxsize=256)
def negations(lang: str) -> frozenset[str]:
    """Return a language's common negations, of which there are none if it has no list."""
    lists = tomllib.loads((_DATA / "negations.toml").read_text(encoding="utf-8"))
    return frozenset(lists.get(lang.partition("-")[0], "").split())


def has_wildcard(entry: str) -> bool:
    """Tell whether a word has a ``*`` for any letters. A lone ``*`` and ``f**k`` are themselves."""
    return "*" in entry and "**" not in entry and any(map(str.isalpha, entry))


def wildcard_pattern(entries: Iterable[str]) -> re.Pattern[str]:
    """Return a pattern that fully matches the words that any of the entries stands for."""
    escaped = (re.sub(r"([?\[])", r"[\1]", entry.replace(" ", "_")) for entry in entries)
    return re.compile("|".join(map(fnmatch.translate, escaped)))


def _published(lang: str) -> list[str]:
    """Return the list of Stopwords ISO, less the words that carry an opinion or a negation."""
    import stopwordsiso

    edits = tomllib.loads((_DATA / "published_lists.toml").read_text(encoding="utf-8"))
    source = edits["borrow"].get(lang, lang)
    if source not in edits["keep"]:
        return []

    def spelled(word: str) -> str:
        return normalization.fold(normalization.clean(word, source), source, version=2)

    kept = re.compile("|".join(map(fnmatch.translate, spelled(edits["keep"][source]).split())))
    repairs = str.maketrans(*edits["repair"].get(source, ("", "")))
    words = {word.translate(repairs) for word in stopwordsiso.stopwords(source)}
    added: list[str] = edits["add"].get(lang, "").split()
    return sorted(word for word in words if not kept.match(spelled(word))) + added
