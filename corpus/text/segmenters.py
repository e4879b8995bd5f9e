"""Put spaces between the words of scripts that have none."""

import functools
import importlib.util
from typing import Any

import regex

#: The extra that installs a language's segmenter. Chinese needs none.
EXTRAS = {"ja": "japanese", "th": "thai", "km": "thai", "lo": "thai", "my": "thai"}
_MODULES = {"japanese": ("fugashi", "ipadic"), "thai": ("icu4py",)}

_HAN_RUN = regex.compile(r"\p{Han}+")
_HAN_GAP = regex.compile(r"(?<=\p{Han})(?:[ \t]++(?:\r?\n[ \t]*+)?|\r?\n[ \t]*+)(?=\p{Han})")
_JAPANESE = r"[\p{Han}\p{Hiragana}\p{Katakana}ー〆、。]"
_SOUTHEAST_ASIAN = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# No sentence is this long, and the segmenters slow down on endless ones.
_JAPANESE_RUN = regex.compile(rf"{_JAPANESE}{{1,2000}}")
_SOUTHEAST_ASIAN_RUN = regex.compile(rf"{_SOUTHEAST_ASIAN}{{1,2000}}")
_JAPANESE_WRAP = regex.compile(rf"(?<={_JAPANESE})\r?\n(?={_JAPANESE})")
_UNSPACED = regex.compile(rf"[\p{{Hiragana}}\p{{Katakana}}\p{{Tibetan}}]|{_SOUTHEAST_ASIAN}")


def is_installed(lang: str) -> bool:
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


def segment_japanese(text: str, dictionary_forms: bool) -> str:
    """Segment Japanese with MeCab, which can also put verbs and adjectives in their plain form."""
    tagger = _mecab(dictionary_forms)
    unwrapped = _JAPANESE_WRAP.sub("", text)
    return str(_JAPANESE_RUN.sub(lambda run: f" {tagger.parse(run[0])} ", unwrapped))


def segment_southeast_asian(text: str, lang: str) -> str:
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
