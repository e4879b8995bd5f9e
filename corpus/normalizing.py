"""Unicode's normal forms, in linear time."""

import unicodedata
from typing import Literal

import regex

# Normalising sorts a letter's marks in quadratic time, and no script puts so many on one.
_MARK_PILE = regex.compile(r"([\p{M}\uff9e\uff9f]{255})[\p{M}\uff9e\uff9f]+")


def without_mark_piles(text: str) -> str:
    """Cut short an absurd run of combining marks, so that the text is quick to normalise."""
    return str(_MARK_PILE.sub(r"\1", text)) if len(text) > 255 else text


def normal_form(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """Do as `unicodedata.normalize`, on text from outside."""
    return unicodedata.normalize(form, without_mark_piles(text))
