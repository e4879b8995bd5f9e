"""A file to be read, with what the user said about it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from crosstopic.corpus.files import read_lines
from crosstopic.corpus.languages import LANGUAGE_NAMES, normalize_language


@dataclass(frozen=True)
class LexiconFile:
    """A path with the `encoding` and `languages` arguments of `read_lexicon`."""

    path: Path
    encoding: str | None = None
    languages: tuple[str, ...] | None = None

    def lines(self) -> Iterator[str]:
        """Yield the lines, without their ends."""
        return (line for _, line in read_lines(self.path, self.encoding))

    def entries(self) -> Iterator[str]:
        """Yield the lines that are neither blank nor comments, stripped."""
        for line in self.lines():
            if (line := line.strip()) and not line.startswith("#"):
                yield line

    def languages_in_name(self) -> tuple[str, ...] | None:
        """Return the two languages of a name like `en-de.txt` or `freedict-eng-ara.dict.dz`."""
        stem = re.sub(
            r"(\.(txt|[ct]sv|tab|dict|tei|xml|index|[gdx]z|bz2|zip))+$", "", self.path.name
        )
        return two_languages(re.findall("[a-z]+", stem.lower()))


def known_language(word: str) -> str | None:
    """Return the two-letter code of the language that a code or a name stands for, if any."""
    import langcodes

    code = normalize_language(word) if word.strip() else ""
    return code if re.fullmatch("[a-z]{2}", code) and langcodes.tag_is_valid(code) else None


def two_languages(words: Iterable[str]) -> tuple[str, ...] | None:
    """Return the languages among some words, if there are just two."""
    found = tuple(dict.fromkeys(filter(None, map(known_language, words))))
    if len(found) > 2:  # "my" and "to" are language codes too.
        found = tuple(lang for lang in found if lang in LANGUAGE_NAMES)
    return found if len(found) == 2 else None
