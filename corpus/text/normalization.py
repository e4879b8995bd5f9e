"""Unicode's normal forms, and spelling and case as each script and language needs them."""

import functools
import unicodedata
from collections.abc import Callable, Mapping
from typing import Literal

import regex

# Normalising sorts a letter's marks in quadratic time, and no script puts so many on one.
_MARK_PILE = regex.compile(r"([\p{M}\uff9e\uff9f]{255})[\p{M}\uff9e\uff9f]+")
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
# TeX sets an accent before its letter, and PDF extractors write a code for a glyph they lack.
_LOOSE_DIAERESIS = regex.compile("¨([aouAOU])")
_GLYPH_CODE = regex.compile(r"\(cid:\d+\)")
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
# Variants that a stemmer would treat differently, and so are made one before it sees them.
_CYRILLIC_TO_LATIN = dict(
    zip(
        "абвгдђежзијклмнопрстћуфхцчшљњџ",
        [*"abvgdđežzijklmnoprstćufhcčš", "lj", "nj", "dž"],
        strict=True,
    )
)
_LIGATURES = {"œ": "oe", "æ": "ae"}
_PERSIAN = {"ي": "ی", "ى": "ی", "ك": "ک", "ۀ": "ه", "\u0654": ""}
_RESPELLINGS = {
    **dict.fromkeys(("bs", "cnr", "sr"), _CYRILLIC_TO_LATIN),
    **dict.fromkeys(("en", "fr", "la"), _LIGATURES),
    **dict.fromkeys(("fa", "ur"), _PERSIAN),
    "el": dict(zip("άέήίόύώϊϋΐΰ", "αεηιουωιυιυ", strict=True)),  # Capitals have no accents.
    "ro": {"ş": "ș", "ţ": "ț"},
    "uz": {"ʻ": "'"},
}
# Vietnamese puts a tone on either of these vowels. The segmenter knows hoà, and not hòa.
_EARLY_TONE = regex.compile("[òóỏõọ][ae]|[ùúủũụ]y")
_RESPELLING_TABLES = {lang: str.maketrans(table) for lang, table in _RESPELLINGS.items()}


def normal_form(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """Do as `unicodedata.normalize`, in linear time whatever the text."""
    return text if text.isascii() else unicodedata.normalize(form, _without_mark_piles(text))


def caseless(text: str) -> str:
    """Return the spelling under which names are compared, whatever their case or width."""
    return normal_form("NFKC", text).casefold()


def _without_mark_piles(text: str) -> str:
    """Cut short an absurd run of combining marks, so that the text is quick to normalise."""
    return str(_MARK_PILE.sub(r"\1", text)) if len(text) > 255 else text


def repair_glyphs(text: str) -> str:
    """Undo what PDF extractors do to letters."""
    if "¨" in text:
        text = _LOOSE_DIAERESIS.sub("\\1\u0308", text)
    return _GLYPH_CODE.sub("", text) if "(cid:" in text else text


def clean(text: str, lang: str) -> str:
    """Remove the differences between texts that a reader would not see or would ignore."""
    if text.isascii():
        return text
    if lang in _ZERO_WIDTH_SPACED:
        text = text.replace("\u200b", " ")
    text = _without_mark_piles(_APOSTROPHES.sub("'", _INVISIBLE.sub("", text)))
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


def lower(text: str, lang: str, version: int) -> str:
    """Lower-case text. Unlike case folding, this leaves ``Straße`` readable."""
    if lang in ("tr", "az"):
        text = text.replace("I", "ı")
    text = text.replace("İ", "i").lower()
    if lang == "vi" and version > 2:
        text = _EARLY_TONE.sub(lambda vowels: _with_late_tone(vowels[0]), text)
    # Other programs' lower case of İ keeps its dot, as a second one.
    return text.replace("i\u0307", "i") if version > 1 else text


def respell(word: str, lang: str, version: int) -> str:
    """Return a lower-case word in the letters that its stemmer expects."""
    if version == 1 or lang not in _RESPELLING_TABLES or word.isascii():
        return word
    return word.translate(_RESPELLING_TABLES[lang])


def fold(word: str, lang: str, version: int) -> str:
    """Return one spelling for all accepted spellings of a lower-case word."""
    if word.isascii():
        return word
    if version > 1:
        word = respell(word, lang, version).casefold()
    return word.translate(_VARIANTS[lang]) if lang in _VARIANTS else word


def _with_late_tone(vowels: str) -> str:
    first, tone, second = list(unicodedata.normalize("NFD", vowels))
    return unicodedata.normalize("NFC", first + second + tone)


@functools.cache
def _simplifier() -> Callable[[str], str]:
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC("t2s").convert
    return convert
