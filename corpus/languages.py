"""Languages, by the many codes and names that files use."""

import functools
import numbers
import re
from collections.abc import Collection, Iterable
from typing import Any

import pandas as pd

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.normalizing import normal_form

PAPER_LANGUAGES = ("en", "ar", "de", "es", "ru", "zh")

# The languages whose codes are trusted even in a file's name, with Snowball's names for them.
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

# Where corpora and lexicons depart from the standard, or from each other.
_ALIASES = {
    "cmn": "zh", "arb": "ar", "nb": "no", "nob": "no", "fil": "tl", "tgl": "tl", "tl": "tl",
    "zhs": "zh", "zht": "zh", "zh-s": "zh", "zh-t": "zh", "zh-chs": "zh", "zh-cht": "zh",
    "chs": "zh", "cht": "zh", "ze-zh": "zh", "ze-en": "en", "pob": "pt",
    "cn": "zh", "jp": "ja", "cz": "cs", "dk": "da", "ua": "uk",  # Countries, and no language.
    "be-x-old": "be", "zh-classical": "lzh", "bat-smg": "sgs", "fiu-vro": "vro", "roa-rup": "rup",
    "src": "src",  # Far more often "source" than a retired code for Sardinian.
}  # fmt: skip
# Albanian by the standard, and Alemannic on Wikipedia.
_AMBIGUOUS = "als"
_RETIRED = ("in", "iw", "ji")  # Java still writes them.

# A language, then perhaps a script, a region, and a locale's encoding or modifier.
_TAG = re.compile(r"([a-z]{2,3})(?:-[a-z]{4})?(?:-(?:[a-z]{2}|\d{3}))?(?:[.@][\w@-]+)?")
_LONG_TAG = re.compile(r"(zh(-[a-z]{3}){1,2}|[a-z]{2,3})(-[a-z]{2}|-[a-z\d]{4,8}){0,3}")
# Names are known in English, in each language itself, and in these.
_NAMING_LANGUAGES = ("de", "es", "fr", "it", "pt", "nl", "pl", "tr", "ru", "ar", "zh", "ja")
_VARIETIES = ("simplified", "traditional", "standard", "modern", "us", "usa", "uk")
# Small languages have names such as Label, Male and Even.
_MIN_SPEAKERS = 300_000
_MAX_NAME_LENGTH = 60


def normalize_language(code: object) -> str:
    """Return the short code of a language: ``DE``, ``de-AT``, ``ger`` and ``Deutsch`` give ``de``.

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


def language_among(code: object, known: Collection[str]) -> str:
    """Return a language as ``known`` spells it: an older fit may hold ``deutsch`` for ``de``."""
    if isinstance(code, str) and code in known:
        return code
    lang = normalize_language(code)
    return lang if lang in known else next((own for own in known if _normalize(own) == lang), lang)


def is_language(code: str) -> bool:
    """Tell whether a short code is that of a real language, however rare."""
    import langcodes

    return re.fullmatch("[a-z]{2,3}", code) is not None and langcodes.tag_is_valid(code)


def language_name(code: str) -> str:
    """Return a language's English name, or else its code."""
    import langcodes

    is_named = is_language(code) and code not in (_AMBIGUOUS, "src") and _is_widespread(code)
    return langcodes.get(code, normalize=False).language_name() if is_named else code


def language_by_name(name: str) -> str | None:
    """Return the language of a name such as ``Deutsch``, ``francais`` or ``English (US)``."""
    if len(name) > _MAX_NAME_LENGTH or (len(name) <= 3 and name.isascii()):
        return None
    words = _folded(re.sub(r"\.(\d+|utf-?8)$", "", name, flags=re.IGNORECASE)).split()
    for size in range(len(words), 0, -1):
        for own, rest in ((words[:size], words[size:]), (words[-size:], words[:-size])):
            if tag := _tags_by_name().get(" ".join(own)):
                # A form may name a language twice, as "Deutsch (German)" or "deu - German".
                lang, other = _normalize(tag), " ".join(rest)
                if _is_variety(other) or _normalize(_tags_by_name().get(other, other)) == lang:
                    return lang
    return None


@functools.lru_cache(maxsize=4096)
def _normalize(code: str) -> str:
    # Chinese keyboards type full-width letters, and people end an abbreviation with a full stop.
    code = normal_form("NFKC", code).strip().lower()
    if code.endswith(".") and (meant := _normalize(code.rstrip("."))) in LANGUAGE_NAMES:
        return meant
    tag = code.removeprefix("__label__").replace("_", "-")  # The prefix is fastText's.
    return _by_tag(tag) or language_by_name(code) or code


def _by_tag(tag: str) -> str | None:
    if tag in _ALIASES:
        return _ALIASES[tag]
    if tag == _AMBIGUOUS or (len(tag) == 2 and tag.isascii() and tag not in _RETIRED):
        return tag if tag.isalpha() else None

    import langcodes

    if match := _TAG.fullmatch(tag):
        tag = match[1]
    elif not _LONG_TAG.fullmatch(tag):
        return None
    if tag not in _ALIASES:
        if not langcodes.tag_is_valid(tag):
            return None
        tag = langcodes.standardize_tag(tag, macro=True).partition("-")[0]
    return _ALIASES.get(tag, tag)


@functools.cache
def _tags_by_name() -> dict[str, str]:
    """Index whole names, since ``langcodes.find`` takes Germany and any prefix for a language."""
    from language_data.names import code_to_names

    def names_in(naming: str) -> dict[str, str]:
        named = ((name, tag.decode()) for name, tag in _table(naming, "language").items())
        return {_folded(name): tag for name, tag in named if _is_widespread(tag.partition("-")[0])}

    english = names_in("en") | {name: code for code, name in LANGUAGE_NAMES.items()}
    found: dict[str, str] = {}
    for naming in reversed(_NAMING_LANGUAGES):
        found |= names_in(naming)
    for tag in sorted(set(english.values()), reverse=True):
        if own := code_to_names(tag).get(tag.partition("-")[0]):
            found[_folded(own)] = tag
    return found | english


def _table(naming: str, category: str) -> Any:
    from language_data import names, util

    return names.load_trie(util.data_filename(f"trie/{naming}/name_to_{category}.marisa"))


@functools.cache
def _places_and_scripts() -> frozenset[str]:
    places = (_table(naming, "territory") for naming in ("en", *_NAMING_LANGUAGES))
    tables = (*places, _table("en", "script"))
    return frozenset(_folded(name) for table in tables for name in table.iterkeys())


def _is_variety(words: str) -> bool:
    """Tell a region or a script, which leaves the language the same, from any other word."""
    if not words or words in _VARIETIES:
        return True

    import langcodes

    is_code = re.fullmatch("[a-z]{2}|[a-z]{4}", words) and langcodes.tag_is_valid(f"und-{words}")
    return bool(is_code) or words in _places_and_scripts()


def _is_widespread(code: str) -> bool:
    from language_data.population_data import LANGUAGE_SPEAKING_POPULATION

    code = _ALIASES.get(code, code)
    return len(code) == 2 or LANGUAGE_SPEAKING_POPULATION.get(code, 0) >= _MIN_SPEAKERS


def _folded(name: str) -> str:
    """Return a name without its case, accents and punctuation."""
    letters = re.sub("[\u0300-\u036f]", "", normal_form("NFKD", name.casefold()))
    return " ".join(re.sub(r"[-_–(),/\[\]]", " ", letters).split())
