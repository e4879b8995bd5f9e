"""Languages: their many codes and names, and which one a file's name or a text is in."""

import functools
import numbers
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from crosstopic.corpus.errors import CrosstopicError

_STRAY_DOCUMENTS, _STRAY_SHARE = 20, 1 / 5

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

_TAG_IN_NAME = re.compile(
    r"([A-Za-z]{2,3})(?:[-_]([A-Z][a-z]{3}|han[st]))?(?:[-_]([A-Za-z]{2}|[SsTt]|\d{3}))?"
)
# Nearly any three letters are the code of some language, so only well-known ones count.
_WELL_KNOWN = {*LANGUAGE_NAMES, "uk", "he", "vi", "th", "bg", "sk", "sl", "hr", "lv", "ur", "sw"}
_BETWEEN_WORDS = re.compile(r"[-_ ]")

#: Below this probability, a text's language is doubtful.
DOUBTFUL = 0.5
_CERTAIN = 0.9
_MIN_SHARE = 0.05
_SAMPLE_LENGTH = 1000
# Varieties that win plain Chinese, Arabic and English too often, and "no language".
_LEFT_OUT = ("wuu", "yue", "arz", "ary", "pcm", "zxx")
# Languages that the identifier takes for each other.
_KIN = ({"bs", "hr", "sr"}, {"id", "ms"}, {"nn", "no"})
_NOT_WORDS = re.compile(r"<[^<>]*>|&#?\w+;|https?://\S+|[@#]\w+")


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


def as_language(word: str) -> str | None:
    """Return the language that a whole word such as ``de``, ``zh_CN`` or ``German`` names."""
    tag = _TAG_IN_NAME.fullmatch(word)
    if tag is None:
        return language_by_name(word)
    if tag[3] in LANGUAGE_NAMES and tag[3] != tag[1]:  # A pair, such as de-en.
        return None
    code = normalize_language(word)
    if tag[2]:
        import langcodes

        return code if is_language(code) and langcodes.tag_is_valid(f"und-{tag[2]}") else None
    is_trusted = code in _WELL_KNOWN or (len(tag[1]) == 2 and is_language(code))
    return code if is_trusted else None


def language_of_name(name: str) -> str | None:
    """Return the one language in a name such as ``en.txt.gz``, ``news.de.csv`` or ``news_de``."""
    parts = name.split(".")
    found = {lang for part in parts if (lang := as_language(part))}
    if not found:
        found = {lang for part in parts for lang in _languages_in_words(part)}
    return found.pop() if len(found) == 1 else None


def identify_languages(texts: Sequence[str]) -> tuple[list[str], list[float]]:
    """Return each text's language, and its probability among all that the identifier knows.

    A text gets the likeliest of the languages that some texts show clearly, so that a few short
    ones add no language of their own.
    """
    samples, identifier = list(map(_sample, texts)), _identifier()
    guesses = [identifier.classify(sample) for sample in samples]
    likely = Counter(lang for lang, probability in guesses if probability >= DOUBTFUL)
    present = {lang for lang, probability in guesses if probability >= _CERTAIN}
    present |= {lang for lang, size in likely.items() if size >= _MIN_SHARE * likely.total()}
    present = present or {lang for lang, _ in guesses}
    for row, (lang, _) in enumerate(guesses):
        if lang not in present:
            guesses[row] = next(
                each for each in identifier.rank(samples[row]) if each[0] in present
            )
    return [normalize_language(lang) for lang, _ in guesses], [chance for _, chance in guesses]


def other_languages(texts: Sequence[str], lang: str) -> list[str]:
    """Return the language of each text that is clearly not in ``lang``, if that is a known one."""
    identifier = _identifier()
    if lang not in map(normalize_language, identifier.labels):
        return []
    alike = next((kin for kin in _KIN if lang in kin), {lang})
    guesses = (identifier.classify(_sample(text)) for text in texts)
    clear = (normalize_language(guess) for guess, chance in guesses if chance >= _CERTAIN)
    return [other for other in clear if other not in alike]


@functools.lru_cache(maxsize=4096)
def _normalize(code: str) -> str:
    # Chinese keyboards type full-width letters, and people end an abbreviation with a full stop.
    code = unicodedata.normalize("NFKC", code) if len(code) <= _MAX_NAME_LENGTH else code
    code = code.strip().lower()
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
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold()))
    return " ".join(re.sub(r"[-_–(),/\[\]]", " ", letters).split())


def _languages_in_words(part: str) -> set[str]:
    words = _BETWEEN_WORDS.split(part)
    last = as_language("_".join(words[-2:]))
    if last in _WELL_KNOWN and not words[-1].islower():
        return {str(last)}  # As in news_pt_BR.
    # Only a last word counts, or my_notes would be Burmese and it_tickets Italian.
    codes = [as_language(word) for word in words[-2:]]
    is_named = len(words[-1]) > 3 or not words[-1].isascii()
    is_trusted = codes[-1] in (
        _WELL_KNOWN if len(words[-1]) == 3 else LANGUAGE_NAMES.keys() - {"id"}
    )
    is_pair = codes[0] in LANGUAGE_NAMES or "to" in words[-2:]
    return {codes[-1]} if codes[-1] and (is_named or is_trusted) and not is_pair else set()


def _sample(text: str) -> str:
    return _NOT_WORDS.sub(" ", text[: 4 * _SAMPLE_LENGTH])[:_SAMPLE_LENGTH]


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([lang for lang in identifier.labels if lang not in _LEFT_OUT])
    return identifier


def are_main(sizes: ArrayLike) -> NDArray[np.bool_]:
    """Tell by their numbers of documents which languages are more than a few stray rows."""
    sizes = np.asarray(sizes)
    return np.asarray(sizes >= min(_STRAY_DOCUMENTS, _STRAY_SHARE * sizes.max()))
