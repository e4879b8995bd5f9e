"""What the readers of lexicons share: the file, its languages, and the words in a gloss."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from crosstopic.corpus.files import read_lines
from crosstopic.corpus.languages import LANGUAGE_NAMES, normalize_language
from crosstopic.corpus.text.normalization import normal_form

# No note reaches across a bar, which separates the aligned parts of a line in Ding.
_NOTE = re.compile(r"\([^()|]*\)|\{[^{}|]*\}|\[[^][|]*\]|<[^<>|]*>")
_NOTE_START = re.compile(r"[({[<]")
_MAX_NOTE_DEPTH = 5
_LONGEST_PHRASE = 3
_LETTER = r"[^\W_\u2e80-\u9fff]"
_WORD = re.compile(rf"{_LETTER}+(?:[-'’]{_LETTER}+)*")
_PLACEHOLDER = r"(?:etw\.|jd[nms]?\.|jmd[nms]?\.|sich|s(?:b|th)\.?(?:['’]s)?|oneself)"
_PLACEHOLDERS = re.compile(rf"{_PLACEHOLDER}(?:/{_PLACEHOLDER})*")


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
            r"(\.(txt|[ct]sv|tab|dict|tei|xml|index|[gdx]z|bz2|zst|zip))+$", "", self.path.name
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


def without_notes(text: str) -> str:
    """Remove what stands in brackets of any kind, innermost first."""
    for _ in range(_MAX_NOTE_DEPTH):
        text, count = _NOTE.subn("", text)
        if not count or not _NOTE_START.search(text):
            break
    return text


def single_words(glosses: Iterable[str], lang: str) -> list[str]:
    """Return the glosses that are one word, once placeholders and an English `to` are gone.

    Phrases, sentences and affixes are never tokens of a topic model. Chinese characters in a gloss
    are a cross-reference, so they do not count as letters.
    """
    return [words[0] for gloss in glosses if len(words := _words_of(gloss, lang)) == 1]


def phrase_words(glosses: Iterable[str], lang: str) -> list[str]:
    """Return the words of the glosses that are short phrases, such as ``stock market``."""
    phrases = (_words_of(gloss, lang) for gloss in glosses)
    return [word for words in phrases if 1 < len(words) <= _LONGEST_PHRASE for word in words]


def _words_of(gloss: str, lang: str) -> list[str]:
    """Return a gloss's words, or none if it holds anything else."""
    parts = normal_form("NFC", gloss).split()
    if len(parts) > 1:
        if lang == "en" and parts[0] == "to":
            del parts[0]
        parts = [part for part in parts if not _PLACEHOLDERS.fullmatch(part)]
    return parts if all(map(_WORD.fullmatch, parts)) else []
