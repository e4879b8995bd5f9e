"""Spelling normalisation and word splitting, as each script needs them."""

import functools
import unicodedata
from collections.abc import Callable, Mapping

import regex

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
# NFKC would turn these into letters or digits and glue them to their neighbour, as in "Java™".
_SIGNS = regex.compile(r"[™℠№℃℉\p{No}]")
_APOSTROPHES = regex.compile("[’ʼ´]")
# Tatweel and the vowel marks of Arabic, and the points of Hebrew, are optional in writing.
_VOWEL_MARKS = regex.compile(
    "[\u0640\u0610-\u061a\u064b-\u0652\u0656-\u065f\u0670\u06d6-\u06ed"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7]+"
)
_STRESS_MARKS = regex.compile("(?<=[аеёиоуыэюяіїєАЕЁИОУЫЭЮЯІЇЄ])[\u0300\u0301]")
_STRESSED_LETTERS = {"ѐ": "е", "ѝ": "и", "Ѐ": "Е", "Ѝ": "И"}

_LETTERS = r"[\p{L}\p{Nd}][\p{L}\p{M}\p{Nd}]*"
_WORD = regex.compile(_LETTERS)
_WORD_WITH_APOSTROPHES = regex.compile(rf"{_LETTERS}(?:'{_LETTERS})*")
# In these languages an apostrophe stands between two words, as in "l'eau" or "gibt's".
_ELIDING = frozenset({"ca", "de", "fr", "ga", "it", "oc", "pt"})

_HAN_RUN = regex.compile(r"\p{Han}+")
_HAN_GAP = regex.compile(r"(?<=\p{Han})(?:[ \t]+|[ \t]*\r?\n[ \t]*)(?=\p{Han})")
_UNSPACED = regex.compile(
    r"[\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
# These scripts have no spaces, and careful writers mark words with a zero-width one.
_ZERO_WIDTH_SPACED = frozenset({"km", "lo", "my", "th"})

# Letters that writers use interchangeably: one word for us, shown in its commonest spelling.
_VARIANTS: dict[str, Mapping[int, int | str]] = {
    "ar": str.maketrans("أإآٱی", "ااااي"),
    "de": str.maketrans({"ß": "ss"}),
    "fa": str.maketrans("يك", "یک"),
    "ro": str.maketrans("şţ", "șț"),
    "ru": str.maketrans("ё", "е"),
}


def clean(text: str, lang: str) -> str:
    """Remove the differences between texts that a reader would not see or would ignore."""
    if text.isascii():
        return text
    if lang in _ZERO_WIDTH_SPACED:
        text = text.replace("\u200b", " ")
    text = _APOSTROPHES.sub("'", _INVISIBLE.sub("", text))
    if not unicodedata.is_normalized("NFKC", text):
        # NFKC splits one Thai vowel in two, which no Thai dictionary expects.
        text = unicodedata.normalize("NFKC", _SIGNS.sub(" ", text)).replace(
            "\u0e4d\u0e32", "\u0e33"
        )
    if lang != "yi":  # Yiddish letters differ by their points.
        text = _VOWEL_MARKS.sub("", text)
    if lang in ("ru", "uk", "be"):
        text = _STRESS_MARKS.sub("", text)
        for stressed, plain in _STRESSED_LETTERS.items():
            text = text.replace(stressed, plain)
    if lang == "zh":
        # The converter takes UTF-8 and stops at a NUL.
        text = _simplifier()(text.replace("\0", " ").encode(errors="replace").decode())
    return text


def lower(text: str, lang: str) -> str:
    """Lower-case text. Unlike case folding, this leaves ``Straße`` readable."""
    if lang in ("tr", "az"):
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()


def fold(word: str, lang: str) -> str:
    """Return one spelling for all accepted spellings of a lower-case word."""
    return word.translate(_VARIANTS[lang]) if lang in _VARIANTS and not word.isascii() else word


def split_words(text: str, lang: str) -> list[str]:
    """Split cleaned text into runs of letters and digits, and Chinese into words."""
    if lang == "zh":
        text = _segment_chinese(text)
    elif text.isalpha():  # as most short pieces are, and that is quick to tell
        return [text]
    pattern = _WORD if lang in _ELIDING else _WORD_WITH_APOSTROPHES
    words: list[str] = pattern.findall(text)
    return words


def needs_segmenter(word: str, lang: str) -> bool:
    """Tell whether a word is in a script without spaces that `split_words` cannot split."""
    if word.isascii():
        return False
    return bool(_UNSPACED.search(word) or (lang != "zh" and _HAN_RUN.search(word)))


def _segment_chinese(text: str) -> str:
    import rjieba

    closed, gaps = _HAN_GAP.subn("", text)
    guess_new_words = True
    if gaps:
        runs = _HAN_RUN.findall(text)
        characters = sum(map(len, runs))
        if characters == len(runs):
            # Spaced-out typography, or one-character words: join only what the dictionary knows.
            text, guess_new_words = closed, False
        elif characters > 4 * len(runs) or 2 * gaps < len(runs):
            # Too few spaces to be someone's segmentation, so they are stray.
            text = closed
    return str(_HAN_RUN.sub(lambda run: f" {' '.join(rjieba.cut(run[0], guess_new_words))} ", text))


@functools.cache
def _simplifier() -> Callable[[str], str]:
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC("t2s").convert
    return convert
