"""What a file's name says about its language and its format."""

import re
from pathlib import PurePath

from crosstopic.corpus.languages import LANGUAGE_NAMES, normalize_language

PACKING_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
_TAG = re.compile(r"([A-Za-z]{2})(?:[-_]([A-Za-z]{2}|Han[st]|Latn|Cyrl|Arab))?")


def unpacked_name(path: PurePath) -> PurePath:
    """Return the path without a suffix of compression."""
    return path.with_name(path.stem) if path.suffix.lower() in PACKING_SUFFIXES else path


def as_language(word: str) -> str | None:
    """Return the language that a whole word such as ``de``, ``zh_CN`` or ``German`` names."""
    tag = _TAG.fullmatch(word)
    if tag is None:
        # Nearly any three letters are the code of some language, so only well-known ones count.
        code = normalize_language(word) if word.isalpha() else None
        return code if code in LANGUAGE_NAMES else None
    if tag[2] in LANGUAGE_NAMES and tag[2] != tag[1]:  # A pair, such as de-en.
        return None
    if tag[1].lower() in LANGUAGE_NAMES:
        return normalize_language(word)

    import langcodes

    return normalize_language(word) if langcodes.tag_is_valid(tag[1]) else None


def language_of_name(name: str) -> str | None:
    """Return the one language in a name such as ``en.txt.gz``, ``news.de.csv`` or ``news_de``."""
    parts = name.split(".")
    found = {lang for part in parts if (lang := as_language(part))}
    if not found:
        # Only a last word counts, or my_notes would be Burmese and it_tickets Italian.
        for part in parts:
            words = [as_language(word) for word in re.split(r"[-_ ]", part)[-2:]]
            is_pair = words[0] in LANGUAGE_NAMES
            if words[-1] in LANGUAGE_NAMES and words[-1] != "id" and not is_pair:
                found.add(words[-1])
    return found.pop() if len(found) == 1 else None
