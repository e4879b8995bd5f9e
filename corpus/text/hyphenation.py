"""Join the words that a typesetter broke at the ends of lines."""

import functools
import re
from collections import Counter
from collections.abc import Callable

import regex

from crosstopic.corpus.text.stop_words import default_stop_words

# PDF extractors write a breaking hyphen as any of these. A page may end with the line.
_LINE_END = r"[-\u2010\u2011\u00ad\u00ac\ufffe\x02][ \t]*+(?:\r?\n|[\r\f\u2028]){1,3}+[ \t]*+"
_HINT = re.compile(rf"{_LINE_END}(?=\w)")
_LETTERS = r"[\p{L}\p{M}]"
_BROKEN = regex.compile(
    rf"(?<!{_LETTERS})(?P<first>{_LETTERS}{{2,}}+)(?P<gap>{_LINE_END})(?P<second>{_LETTERS}{{2,}}+)"
)
# A line end that has since become a space. The match is the gap alone, which is quick to find.
_SPACED = regex.compile(
    rf"- (?<=(?<![\p{{L}}\p{{M}}-])(?P<first>{_LETTERS}+\p{{Ll}})- )"
    rf"(?=(?P<second>\p{{Ll}}{_LETTERS}++)(?!-(?! )))"
)
# The hyphen before one of these stands for half of a later word, as in "Ein- und Ausgang".
_CONJUNCTIONS = {
    "da": ("og", "eller"),
    "de": ("und", "oder", "bzw", "sowie", "als", "noch"),
    "en": ("and",),
    "fi": ("tai",),
    "no": ("og", "eller"),
    "sv": ("och", "eller"),
}
# Where compounds are written closed, two known words are no sign of a true hyphen.
_CLOSED_COMPOUNDS = frozenset({"af", "da", "de", "et", "fi", "hu", "is", "nl", "no", "sv"})


def has_broken_word(text: str) -> bool:
    """Tell whether a word goes on in the next line. The quickest checks come first."""
    return bool(not text.isprintable() and _HINT.search(text) and _BROKEN.search(text))


def may_have_spaced_word(text: str, lang: str) -> bool:
    """Tell whether a hyphen and a space may stand inside a word, as in ``govern- ment``."""
    return "- " in text and any(_may_be_inside(gap, lang) for gap in _SPACED.finditer(text))


def without_broken_words(text: str) -> str:
    """Leave out both halves of each broken word."""
    return str(_BROKEN.sub(" ", text))


def join_broken_words(
    text: str, lang: str, is_known: Callable[[str], bool], removed: Counter[str]
) -> str:
    """Make ``govern-`` and ``ment`` one word, but leave ``well-`` and ``known`` two.

    ``is_known`` tells whether a word occurs unbroken in the language's documents.
    """

    def join(broken: regex.Match[str]) -> str:
        first, gap, second = broken.groups()
        if gap[0] != "\u00ad":
            whole, *halves = map(is_known, (first + second, first, second))
            neighbours = (
                text[broken.start() - 1 : broken.start()] + text[broken.end() : broken.end() + 1]
            )
            is_compound = "-" in neighbours or (all(halves) and lang not in _CLOSED_COMPOUNDS)
            changes_case = second[0].isupper() != first[-1].isupper()
            is_elided = second in _CONJUNCTIONS.get(lang, ())
            if not whole and (is_compound or changes_case or is_elided):
                return str(broken[0])
        removed["line-end hyphens"] += 1
        return str(first + second)

    return str(_BROKEN.sub(join, text))


def join_spaced_words(
    text: str, lang: str, is_known: Callable[[str], bool], removed: Counter[str]
) -> str:
    """Make ``govern- ment`` one word if it is known as one, since people type a dash so too."""

    def join(gap: regex.Match[str]) -> str:
        if not (_may_be_inside(gap, lang) and is_known(gap["first"] + gap["second"])):
            return str(gap[0])
        removed["line-end hyphens"] += 1
        return ""

    return str(_SPACED.sub(join, text))


def _may_be_inside(gap: regex.Match[str], lang: str) -> bool:
    """Rule out a hyphen before a function word: ``min- or maximum`` holds no ``minor``."""
    return gap["second"] not in _function_words(lang)


@functools.cache
def _function_words(lang: str) -> frozenset[str]:
    return frozenset([*default_stop_words(lang), *_CONJUNCTIONS.get(lang, ())])
