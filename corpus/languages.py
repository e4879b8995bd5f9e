"""Language codes, in the many spellings that files use."""

import functools
import numbers
import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from crosstopic.corpus.errors import CrosstopicError

PAPER_LANGUAGES = ("en", "ar", "de", "es", "ru", "zh")

# The languages with a Snowball stemmer, by code. Others are named here because people write
# their names in a language column too.
LANGUAGE_NAMES = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "el": "greek",
    "en": "english", "eo": "esperanto", "es": "spanish", "et": "estonian", "eu": "basque",
    "fa": "persian", "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi",
    "hu": "hungarian", "hy": "armenian", "id": "indonesian", "it": "italian", "ja": "japanese",
    "ko": "korean", "lt": "lithuanian", "ne": "nepali", "nl": "dutch", "no": "norwegian",
    "pl": "polish", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sr": "serbian",
    "st": "sesotho", "sv": "swedish", "ta": "tamil", "tr": "turkish", "yi": "yiddish",
    "zh": "chinese",
}  # fmt: skip

# Tagalog and Bokmål are spelled out because corpora and lexicons disagree about them.
_ALIASES = {name: code for code, name in LANGUAGE_NAMES.items()} | {
    "cmn": "zh", "arb": "ar", "nb": "no", "nob": "no", "fil": "tl", "tgl": "tl", "tl": "tl",
    "src": "src",  # Far more often "source" than a retired code for Sardinian.
}  # fmt: skip

# A language, then perhaps a script, a region, and a locale's encoding or modifier.
_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|\d{3}))?(?:[.@][\w@-]+)?")


def normalize_language(code: object) -> str:
    """Return the short code of a language: ``EN``, ``en-US``, ``eng`` and ``English`` give ``en``.

    A code that names no known language, such as ``l1``, is only lower-cased.
    """
    if isinstance(code, str) and code.strip():
        return _normalize(code)
    if isinstance(code, bool):
        raise CrosstopicError(f'{code} is not a language code; write Norwegian as "no", in quotes')
    if isinstance(code, numbers.Integral):
        return str(code)
    if isinstance(code, str) or (pd.api.types.is_scalar(code) and pd.isna(code)):
        raise CrosstopicError("the language is missing")
    raise CrosstopicError(f"{code!r:.40} is not a language code such as 'en'")


def choose_languages(languages: Iterable[str], source: str) -> list[str]:
    """Return a user's choice from a source of text that has the paper's languages."""
    codes = [languages] if isinstance(languages, str) else languages
    chosen = list(dict.fromkeys(map(normalize_language, codes)))
    if not chosen or not set(chosen) <= set(PAPER_LANGUAGES):
        raise CrosstopicError(f"{source} comes in {', '.join(PAPER_LANGUAGES)}; got {chosen}")
    return chosen


@functools.lru_cache(maxsize=4096)
def _normalize(code: str) -> str:
    # Chinese keyboards type full-width letters, and people end an abbreviation with a full stop.
    code = unicodedata.normalize("NFKC", code).strip().lower()
    if code.endswith(".") and (meant := _normalize(code.rstrip("."))) in LANGUAGE_NAMES:
        return meant
    if code in _ALIASES:
        return _ALIASES[code]
    match = _TAG.fullmatch(code)
    if match is None:
        return code
    if match[1] in _ALIASES:
        return _ALIASES[match[1]]
    if len(code) == 2 and code not in ("in", "iw", "ji"):  # Retired codes that Java still writes.
        return code

    import langcodes

    if not langcodes.tag_is_valid(match[1]):
        return code
    short = langcodes.standardize_tag(match[1], macro=True).partition("-")[0]
    return _ALIASES.get(short, short)
