"""Where words begin and end in lower-case text.

Segmenters put spaces into the scripts that have none. After that, the rules are those of Unicode's
UAX #29, tailored as it allows. A full stop or a colon joins letters only in abbreviations and a few
other forms, since writers often forget the space after one.
"""

import functools
import importlib.util
from typing import Any

import regex

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.text.patterns import Pattern

_RUN = r"[\p{L}\p{Nd}][\p{L}\p{M}\p{Nd}]*"
_END = r"(?![\p{L}\p{M}\p{Nd}])"
_SHORT = r"(?:\p{L}\p{M}?){1,2}"
_ABBREVIATION = rf"(?:{_SHORT}\.)+{_SHORT}(?=\.)|(?:\p{{L}}\.)+\p{{L}}{_END}|ph\.d{_END}"
_PROGRAMMING = r"(?:[cg]\+\+|[cf]#)(?!\p{L})"
_JOINERS = (
    r"\p{Word_Break=ExtendNumLet}++",  # climate_change
    r"[.,](?<=\d.)(?=\d)",  # 3.5mm
    r"(?:[·‧]|\*++)(?<=\p{Latin}\W+)(?=\p{Latin})",  # col·legi, f**k
    r'"(?<=\p{Hebrew}.)(?=\p{Hebrew})',
    r"&(?<=\b\p{L}{1,2}.)(?=\p{L}s?(?!\p{L}))",  # R&D
    rf"\.(?=(?:com|org|net|edu|gov|io|js){_END})",
)
#: In these languages an apostrophe stands between two words, as in "l'eau" or "gibt's".
ELIDING = frozenset({"ca", "de", "fr", "ga", "it", "oc", "pt"})
_APOSTROPHE_IN_A_WORD = r"'(?<=\b(?:aujourd|presqu|quelqu|prud|entr|o).)"
_AROUND_WORDS = ".,;:!?()\"'-„“”«»"
_PUNCTUATION = r"[^\w\s'\p{Pd}]|[–—]"
_OTHER_APOSTROPHES = (r"[‘`׳](?<=\p{L}.)(?=\p{L})", "'")
_SUFFIX_AFTER_APOSTROPHE = (r"'(?<=(?:\d|[\w.]{2}).)\p{L}+", "")  # Ankara'da
_SUFFIX_AFTER_COLON = (r":(?<=(?:\d|\b\w{1,4}).)\p{L}{1,4}\b", "")  # EU:n
_GENDER_AT_SIGN = (r"@(?<=\p{L}.)(?=s?\b)", "o")  # amig@s
_REWRITES = {
    "az": [_SUFFIX_AFTER_APOSTROPHE],
    "ca": [(r"(?<=\p{L}l)[.•∙](?=l[aeiouàèéíòóú])", "·")],
    "de": [(r"(?<=\p{L}{2})(?:(?:[*:_·(]|/-?)(?=innen|in\b)|[*_](?=(?:e[nmrs]?|[nr])\b))", "")],
    "es": [_GENDER_AT_SIGN],
    "fi": [_SUFFIX_AFTER_COLON],
    "fr": [
        (r"(?<=\p{L}{2})[·.(-](e|ne|le|te|se|rice|euse)[·.)-]s\b", r"\1s"),  # étudiant·e·s
        (r"(?<=\p{L}{2})(?:[·.(](?=e\b)|[·(](?=(?:es|s|ne|le|te|se|rice|euse)\b))", ""),
    ],
    "he": [(r"(?<=\p{Hebrew})(?:[״”“]|'')(?=\p{Hebrew})", '"')],
    "pt": [_GENDER_AT_SIGN],
    "sv": [_SUFFIX_AFTER_COLON],
    "tr": [_SUFFIX_AFTER_APOSTROPHE],
}

#: The extra that installs a language's segmenter. Chinese needs none.
EXTRAS = {"ja": "japanese", "vi": "vietnamese", **dict.fromkeys(("th", "km", "lo", "my"), "thai")}
_MODULES = {"japanese": ("fugashi", "ipadic"), "thai": ("icu4py",), "vietnamese": ("pyvi",)}
_HAN_RUN = Pattern(r"\p{Han}+")
_HAN_GAP = Pattern(r"(?<=\p{Han})(?:[ \t]++(?:\r?\n[ \t]*+)?|\r?\n[ \t]*+)(?=\p{Han})")
_JAPANESE = r"[\p{Han}\p{Hiragana}\p{Katakana}ー〆、。]"
_SOUTHEAST_ASIAN = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# No sentence is this long, and the segmenters slow down on endless ones.
_JAPANESE_RUN = Pattern(rf"{_JAPANESE}{{1,2000}}")
_SOUTHEAST_ASIAN_RUN = Pattern(rf"{_SOUTHEAST_ASIAN}{{1,2000}}")
_SYLLABLES = Pattern(r"\b\p{Latin}++(?:(?:[ \t]++|[ \t]*+\r?\n)\p{Latin}++\b){1,500}")
_JAPANESE_WRAP = Pattern(rf"(?<={_JAPANESE})\r?\n(?={_JAPANESE})")
_UNSPACED = Pattern(rf"[\p{{Hiragana}}\p{{Katakana}}\p{{Tibetan}}]|{_SOUTHEAST_ASIAN}")


def split_words(text: str, lang: str, version: int, punctuation: bool = False) -> list[str]:
    """Split text into words. With ``punctuation``, the marks that end a phrase are listed too."""
    bare = text if punctuation else text.strip(_AROUND_WORDS)
    if bare.isalpha():  # as most short pieces are, and that is quick to tell
        return [bare]
    rewrites, word = _rules(lang, version, punctuation)
    for pattern, replacement in rewrites:
        text = pattern.sub(replacement, text)
    words: list[str] = word.findall(text)
    return words


def segment(text: str, lang: str, dictionary_forms: bool) -> str:
    """Put spaces between the words of a language whose segmenter is in one of the `EXTRAS`."""
    try:
        if lang == "ja":
            return _segment_japanese(text, dictionary_forms)
        return _segment_vietnamese(text) if lang == "vi" else _segment_southeast_asian(text, lang)
    except ImportError as error:
        raise CrosstopicError(
            f"text in {lang!r} needs the segmenter that the corpus was made with: "
            f"{install_command(lang)}"
        ) from error


def segment_chinese(text: str) -> str:
    """Segment Chinese with jieba, keeping the spaces of a text that is already segmented."""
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


def has_segmenter(lang: str) -> bool:
    """Tell whether a language has a segmenter in an extra, and the extra is installed."""
    return lang in EXTRAS and all(map(importlib.util.find_spec, _MODULES[EXTRAS[lang]]))


def install_command(lang: str) -> str:
    """Return the command that installs a language's segmenter."""
    return f'pip install "crosstopic[{EXTRAS[lang]}]"'


def needs_segmenter(word: str, lang: str) -> bool:
    """Tell whether a word is in a script without spaces, other than Chinese in a Chinese text."""
    if word.isascii():
        return False
    return bool(_UNSPACED.search(word) or (lang != "zh" and _HAN_RUN.search(word)))


@functools.cache
def _rules(
    lang: str, version: int, punctuation: bool
) -> tuple[list[tuple[regex.Pattern[str], str]], regex.Pattern[str]]:
    if version == 1:
        return [], regex.compile(_RUN if lang in ELIDING else rf"{_RUN}(?:'{_RUN})*")
    joiners = "|".join([*_JOINERS, _APOSTROPHE_IN_A_WORD if lang in ELIDING else "'"])
    word = rf"{_PROGRAMMING}|(?:{_ABBREVIATION}|{_RUN})(?:(?:{joiners}){_RUN})*"
    rewrites = [_OTHER_APOSTROPHES, *_REWRITES.get(lang, [])]
    return (
        [(regex.compile(pattern), replacement) for pattern, replacement in rewrites],
        regex.compile(f"{word}|{_PUNCTUATION}" if punctuation else word),
    )


def _segment_japanese(text: str, dictionary_forms: bool) -> str:
    """Segment Japanese with MeCab, which can also put verbs and adjectives in their plain form."""
    tagger = _mecab(dictionary_forms)
    unwrapped = _JAPANESE_WRAP.sub("", text)
    return str(_JAPANESE_RUN.sub(lambda run: f" {tagger.parse(run[0])} ", unwrapped))


def _segment_vietnamese(text: str) -> str:
    """Join the syllables of each Vietnamese word by underscores, with pyvi."""
    from pyvi.ViTokenizer import tokenize

    return str(_SYLLABLES.sub(lambda run: tokenize(" ".join(run[0].split())), text))


def _segment_southeast_asian(text: str, lang: str) -> str:
    """Segment Thai, Lao, Khmer or Burmese with ICU's dictionaries."""
    from icu4py.breakers import WordBreaker

    return str(
        _SOUTHEAST_ASIAN_RUN.sub(lambda run: f" {' '.join(WordBreaker(run[0], lang))} ", text)
    )


@functools.cache
def _mecab(dictionary_forms: bool) -> Any:
    import fugashi
    import ipadic

    known = "%f[6]" if dictionary_forms else "%m"
    return fugashi.GenericTagger(f'{ipadic.MECAB_ARGS} -F "{known} " -U "%m " -E " "')
