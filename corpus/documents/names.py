"""What a file's name says about its language and its format."""

import re

from crosstopic.corpus.languages import (
    LANGUAGE_NAMES,
    is_language,
    language_by_name,
    normalize_language,
)

_TAG = re.compile(
    r"([A-Za-z]{2,3})(?:[-_]([A-Z][a-z]{3}|han[st]))?(?:[-_]([A-Za-z]{2}|[SsTt]|\d{3}))?"
)
# Nearly any three letters are the code of some language, so only well-known ones count.
_WELL_KNOWN = {*LANGUAGE_NAMES, "uk", "he", "vi", "th", "bg", "sk", "sl", "hr", "lv", "ur", "sw"}
_WORDS = re.compile(r"[-_ ]")


def as_language(word: str) -> str | None:
    """Return the language that a whole word such as ``de``, ``zh_CN`` or ``German`` names."""
    tag = _TAG.fullmatch(word)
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


def _languages_in_words(part: str) -> set[str]:
    words = _WORDS.split(part)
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
