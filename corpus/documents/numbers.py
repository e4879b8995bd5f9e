"""Numbers as people write them, with any sign, separator or currency."""

import contextlib
import math
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import regex

from crosstopic.corpus.documents.values import SETTLE, CellError
from crosstopic.corpus.text.patterns import Pattern

Number = int | float

_CURRENCY = r"[A-Z]{0,3}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|[ACN][UAZ]D|[SND][EOK]K|PLN|kr\.?|zł|Kč"
_AMOUNT = Pattern(
    rf"(?P<sign>[-+])? ?(?P<unit>{_CURRENCY})? ?(?P<sign>[-+])?"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)(?P<power>[eE][-+]?\d{1,3})?"
    rf" ?(?P<unit>{_CURRENCY}|%)?"
)
_PLAIN = Pattern(r"-?[0-9]{1,18}(?:([.,])(?![0-9]{3}$)[0-9]{1,30})?")
_NO_CENTS = Pattern(r"(?<=\d)([.,])--?")  # 5,- is five, not minus five
_ACCOUNTING_NEGATIVE = Pattern(r"\((.+)\)|(.+)-")
_SIGNS = str.maketrans("−–٫٬", "--.,")
_LONGEST = 60
# India groups its digits in twos.
_LOCALES = {".": ("en", "en_IN"), ",": ("de",)}


class Notation(NamedTuple):
    """How a file writes its values."""

    numbers_are_text: bool = False
    doubtful: str = ""  # which of 1.000 and 1,000 may be either one or a thousand
    locale: str | None = None  # the caller's, which settles what a column leaves open


class _Amount(NamedTuple):
    by_mark: dict[str, Number]  # what it means with each decimal mark that fits it
    unit: str = ""


def is_number(text: str) -> bool:
    """Tell whether text is a number in some notation."""
    return bool(_amount(text).by_mark)


def read_numbers(texts: Sequence[str], notation: Notation) -> list[Number]:
    """Return the numbers of one column, with NaN for any other text.

    ``1,234`` fits either decimal mark, so the column's other numbers settle it if they can.
    """
    amounts = list(map(_amount, texts))
    units = {each.unit: text for each, text in zip(amounts, texts, strict=True) if each.unit}
    if len(units) > 1:
        first, second, *_ = units.values()
        raise CellError(second, f"has another unit than {first!r}; convert them to one")
    in_use = {mark for each in amounts if len(each.by_mark) == 1 for mark in each.by_mark}
    numbers = []
    for text, (by_mark, unit) in zip(texts, amounts, strict=True):
        if len(set(by_mark.values())) < 2:
            numbers.append(next(iter(by_mark.values()), math.nan))
        else:
            mark = min(in_use) if len(in_use) == 1 else _mark(text, unit, notation)
            numbers.append(by_mark[mark])
    return numbers


def _mark(text: str, unit: str, notation: Notation) -> str:
    """Return the decimal mark of a number such as ``1,234``, where its column does not show it."""
    from babel.numbers import get_decimal_symbol

    if notation.locale is not None:
        return "," if get_decimal_symbol(notation.locale) == "," else "."
    if unit not in ("", "%"):  # Money has no third decimal.
        return "," if "." in text else "."
    if not any(separator in text for separator in notation.doubtful):
        return "."
    raise CellError(
        text,
        "may have a decimal mark or a thousands separator; write it without the separator, or "
        f"with a fourth decimal, or {SETTLE}",
    )


def _amount(text: str) -> _Amount:
    if plain := _PLAIN.fullmatch(text):  # as most are, and that is quick to tell
        if mark := plain[1]:
            return _Amount({mark: float(text.replace(",", "."))})
        return _Amount(dict.fromkeys(".,", int(text)))
    if len(text) > _LONGEST:
        return _Amount({})
    text = unicodedata.normalize("NFKC", text).strip().translate(_SIGNS)
    text = _NO_CENTS.sub(r"\g<1>00", text)
    if negative := _ACCOUNTING_NEGATIVE.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    if not (found := _AMOUNT.fullmatch(text)):
        return _Amount({})
    sign, digits = -1 if found["sign"] == "-" else 1, regex.sub("[ '’]", "", found["digits"])
    by_mark: dict[str, Number] = {}
    for mark in _LOCALES:
        if (decimal := _decimal(digits, mark)) is not None:
            is_whole = mark not in digits and not found["power"]
            number = int(decimal) if is_whole else float(decimal + (found["power"] or ""))
            by_mark[mark] = sign * number
    return _Amount(by_mark, found["unit"] or "")


def _decimal(digits: str, mark: str) -> str | None:
    """Return digits with a decimal point and no grouping, if they fit a decimal mark."""
    if ("," if mark == "." else ".") not in digits and digits.count(mark) < 2:
        return digits.replace(",", ".")

    from babel.numbers import NumberFormatError, parse_decimal

    for locale in _LOCALES[mark]:
        with contextlib.suppress(NumberFormatError, ArithmeticError):
            return f"{parse_decimal(digits, locale, strict=True):f}"
    return None
