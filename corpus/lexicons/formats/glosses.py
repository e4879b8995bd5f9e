"""Picks the single words out of a dictionary's free text."""

import re
from collections.abc import Iterable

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
