"""The built-in stop lists of function words, and the published ones for other languages."""

import fnmatch
import functools
import re
import tomllib
from importlib import resources

from crosstopic.corpus.text import normalization

_DATA = resources.files("crosstopic.corpus.text") / "data"


@functools.lru_cache(maxsize=256)
def default_stop_words(lang: str) -> tuple[str, ...]:
    """Return a language's default stop words, of which there are none if it has no list."""
    for file in (_DATA / "stop_words").iterdir():
        if file.name == f"{lang}.txt":
            return tuple(re.sub("#.*", "", file.read_text(encoding="utf-8")).split())
    return tuple(_published(lang))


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
