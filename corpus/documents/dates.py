"""Dates and periods as people write them. Day and month are never guessed."""

import functools
from collections import ChainMap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import regex
from numpy.typing import NDArray

from crosstopic.corpus.documents.values import SETTLE, CellError
from crosstopic.corpus.languages import LANGUAGE_NAMES
from crosstopic.corpus.text.patterns import Pattern

# pandas would take "5", "May" or "1st" for a date too, so it is only shown these shapes.
_ISO = Pattern(r"\d{4}-\d\d(-\d\d([T ]\d[-+\d:.,Z ]*)?)?|\d{8}T\d{4}.*")
_DIGITS = Pattern(r"(?:19|20)\d{4}|(?:1[6-9]|20)\d{6}(?:\d{4}|\d{6})?")
_TIME = r"(?:(?:,? |T)(?P<time>\d\d?:\d\d.*))?"
# Only a column's name tells these from other numbers.
_YEAR_LAST = Pattern(rf"([0-3]?\d)()([0-3]\d)((?:19|20)\d\d){_TIME}")
_UNIX_TIME = Pattern(r"(1[0-8]\d{8})(?:\d{3}|\.\d+)?")
_EXCEL_DAY = Pattern(r"(?:2[6-9]|[345]\d)\d{3}(?:\.\d+)?")  # Stata's and R's days are fewer.
_SHORT_YEAR = Pattern(r"\d\d(?:0[1-9]|1[012])[0-3]\d")
_SPAN = Pattern(r"[12]\d(\d\d)[-/](\d\d)")
_YEAR_FIRST = Pattern(
    rf"(?P<year>[12]\d{{3}})(?:[-/.年년] ?(?P<month>\d\d?)[-/.月월] ?(?P<day>\d\d?)[.日일]?{_TIME}"
    r"|[/年년] ?(?P<month>0?[1-9]|1[012])[月월]?)"
    r"|(?P<month>\d\d?)[-/](?P<year>(?:19|20)\d\d)"
)
_NUMERIC = Pattern(
    r"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)"  # a version, such as 3.11.10
    rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d)\.?{_TIME}"
)
_WORD = Pattern(r"\p{L}[\p{L}\p{M}]*\.?")
_FILLERS = Pattern(r"\b(?:de|del|г|um|à|Uhr)\b\.?|(?<=\d)(?:er|\.)(?= )|\(.*\)$")
_COLON_AFTER_YEAR = Pattern(r"(?<=\d{4}):")  # as SAS and web servers write
_CLOCK = Pattern(r"\d\d?:[\d:.]+(?: ?(?:GMT|UTC)?[-+]\d\d:?\d\d)?|\b\d\d? ?(?i:[ap]m)\b")
_NAMED_ZONE = Pattern(r"\b(?:GMT|UTC|[A-Z]{1,3}[SDE]T|Uhr)\b")

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_YEAR = r"(?:fy ?)?(?P<year>[12]\d{3})"
_PART = (
    r"(?P<unit>[qthsmw]|kw|week|quarter) ?(?P<number>\d\d?)"
    r"|(?P<number>\d)(?:st|nd|rd|th|\.)? ?(?P<unit>[qh]|quarter|quartal|trimestre)"
    r"|(?P<name>\p{L}[\p{L}\p{M}]{2,})\.?(?:[-–]\p{L}{3,9})?"  # Jan-Mar begins when Jan does
)
_PERIOD = Pattern(
    rf"(?:{_PART})(?:[-/, ]*(?:de |of )?{_YEAR}"
    rf"|(?:[-/]| ?['’]| ?fy ?|(?<={'|'.join(_MONTHS)}|\d[qh]|[qh]\d ))(?P<year>\d\d))"
    rf"|{_YEAR}[-/:_ ]*(?:{_PART})"
)
_PARTS_OF_A_YEAR = {"q": 4, "t": 4, "h": 2, "s": 2, "m": 12, "w": 53, "k": 53}
_SEASONS = {"winter": 1, "spring": 4, "summer": 7, "autumn": 10, "fall": 10}
_LONGEST = 80


def is_date(text: str) -> bool:
    """Tell whether text has the shape of a date, other than a run of digits."""
    if len(text) > _LONGEST:
        return False
    return any(shape.fullmatch(text) for shape in (_ISO, _YEAR_FIRST, _NUMERIC)) or bool(
        _in_english(text)
    )


def are_spans(texts: Sequence[str]) -> bool:
    """Tell school years and seasons, such as ``2010/11`` and ``2011/12``, from months."""
    spans = map(_SPAN.fullmatch, texts)
    return len(texts) > 1 and all(own and (int(own[1]) + 1) % 100 == int(own[2]) for own in spans)


def may_be_date(digits: str) -> bool:
    """Tell whether a number could be a date, if its column's name says that it is one."""
    shapes = (_DIGITS, _YEAR_LAST, _UNIX_TIME, _EXCEL_DAY, _SHORT_YEAR)
    return any(shape.fullmatch(digits) for shape in shapes)


def share_of_dates(texts: Sequence[str]) -> float:
    """Return how many of some numbers are dates of one length, such as ``201912``."""
    if not (digits := [text for text in texts if _DIGITS.fullmatch(text)]):
        return 0
    alike = [text for text in digits if len(text) == len(digits[0])]
    return float(read_dates(alike, None).count() / len(texts))


def read_dates(texts: Sequence[str], locale: str | None) -> pd.Series:
    """Return the dates of one column, in UTC if they have a zone, and NaT for any other text."""
    if all(map(_ISO.fullmatch, texts)):
        return _parsed(texts, "ISO8601")
    numeric: dict[str, list[Any]] = {}
    for text in texts:
        if found := _NUMERIC.fullmatch(text) or _YEAR_LAST.fullmatch(text):
            numeric.setdefault(found[2], []).append(found)  # A separator has one order.
    spelled = ChainMap(*(_settled(own, locale) for own in numeric.values()))
    return _parsed([spelled.get(text) or _unambiguous(text) for text in texts], "mixed")


def in_years(dates: pd.Series) -> NDArray[np.float64]:
    """Return dates as years with a fraction."""
    own = dates.dt
    days = own.day_of_year - 1 + (own.hour + (own.minute + own.second / 60) / 60) / 24
    return np.asarray(own.year + days / (365 + own.is_leap_year), np.float64)


def start_of_period(text: str, unit: str = "") -> float:
    """Return when a period such as ``Q1 2020`` or ``Apr 2019`` begins, in years, or else NaN.

    With a ``unit``, ``week`` or ``quarter``, a number such as ``202001`` is a period too.
    """
    if unit and text.isdecimal():
        text = f"{text[:4]} {unit} {text[4:]}"
    if len(text) > _LONGEST or not (found := _PERIOD.fullmatch(text.lower())):
        return np.nan
    if name := found["name"]:
        number, parts = _SEASONS.get(name) or _month(name), 12
    else:
        number, parts = int(found["number"]), _PARTS_OF_A_YEAR[found["unit"][0]]
    # H1-20 and S1-10 may be codes of anything.
    is_code = len(found["year"]) == 2 and not name and found["unit"] != "q"
    if is_code or not 1 <= number <= parts:
        return np.nan
    return _full_year(found["year"]) + (number - 1) / parts


def places_in_calendar(names: Sequence[str]) -> dict[str, int] | None:
    """Number the names of seasons, months or weekdays, if all are such, and of one language."""
    keys = [name.lower().rstrip(".") for name in names]
    if keys and set(keys) <= _SEASONS.keys():
        return {name: _SEASONS[key] for name, key in zip(names, keys, strict=True)}
    if len(keys) < 3 or not all(key.replace("-", "").isalpha() for key in keys):
        return None
    for lang in ("en", *LANGUAGE_NAMES):
        for numbers in _calendar(lang):
            if all(key in numbers for key in keys):
                return {name: numbers[key] for name, key in zip(names, keys, strict=True)}
    return None


def _parsed(texts: Sequence[str | None], format: str) -> pd.Series:
    dates = pd.to_datetime(pd.Series(texts, dtype=object), format=format, utc=True, errors="coerce")
    return dates.dt.tz_convert(None)


def _settled(dates: list[Any], locale: str | None) -> dict[str, str]:
    """Put the year of dates such as ``31/12/2019`` first, in the one order that suits them all."""
    orders = ["dmy", "mdy"]
    if all(len(each[4]) == 2 and each[2] == "-" for each in dates) or _order_of(locale) == "ymd":
        orders.append("ymd")
    readings = {order: [_in_order(each, order) for each in dates] for order in orders}
    valid = {order: _parsed([own[:10] for own in readings[order]], "ISO8601") for order in orders}
    best = max(orders, key=lambda order: (valid[order].count(), order == _order_of(locale)))
    for other in orders:
        if (only := valid[other].notna() & valid[best].isna()).any() and other != "ymd":
            cause = "has its day and month in another order than the column's other dates"
            raise CellError(dates[only.argmax()][0], f"{cause}; write them all like 2020-12-31")
        differs = valid[best].notna() & (valid[other] != valid[best])
        is_open = valid[other].count() == valid[best].count() and best != _order_of(locale)
        if is_open and differs.any():
            raise CellError(
                dates[differs.argmax()][0],
                "may have its day or its month first, and no other date settles that; write them "
                f"like 2020-12-31, or {SETTLE}",
            )
    return {dates[row][0]: readings[best][row] for row in np.flatnonzero(valid[best].notna())}


def _in_order(date: Any, order: str) -> str:
    parts = dict(zip(order, date.group(1, 3, 4), strict=True))
    return _iso(parts["y"], parts["m"], parts["d"], date["time"])


def _iso(year: str, month: str, day: str | None, time: str | None) -> str:
    date = f"{_full_year(year)}-{int(month):02}-{int(day or 1):02}"
    return f"{date} {_NAMED_ZONE.sub('', time)}" if time else date


def _full_year(year: str) -> int:
    """Read two digits as POSIX does, as a year from 1969 to 2068."""
    return int(year) if len(year) > 2 else 1969 + (int(year) - 69) % 100


def _unambiguous(text: str) -> str | None:
    if _ISO.fullmatch(text):
        return text
    if _DIGITS.fullmatch(text):
        time = text[8:] and f"{text[8:10]}:{text[10:12]}:{text[12:] or '00'}"
        return _iso(text[:4], text[4:6], text[6:8], time)
    if found := _UNIX_TIME.fullmatch(text):
        return str(np.datetime64(int(found[1]), "s"))
    if _EXCEL_DAY.fullmatch(text):
        return str(np.datetime64("1899-12-30", "s") + round(float(text) * 86400))
    if found := _YEAR_FIRST.fullmatch(text):
        return _iso(*found.group("year", "month", "day", "time"))
    return _in_english(text) if len(text) <= _LONGEST else None


def _in_english(text: str) -> str | None:
    """Translate a date that has a day, the name of a month and a year. Other text gives None."""
    text = _COLON_AFTER_YEAR.sub(" ", text)
    numbers = regex.findall(r"\d+", _CLOCK.sub("", text))
    if len(numbers) != 2 or min(map(len, numbers)) > 2 or len(_WORD.findall(text)) > 5:
        return None
    english = _WORD.sub(_english_word, _NAMED_ZONE.sub("", _FILLERS.sub("", text)))
    return english if set(english.split()).intersection(_MONTHS) else None


def _english_word(word: Any) -> str:
    key = word[0].lower().rstrip(".")
    if month := _month(key):
        return f" {_MONTHS[month - 1]} "
    return "" if any(key in _calendar(lang)[1] for lang in ("en", *LANGUAGE_NAMES)) else word[0]


@functools.lru_cache(maxsize=4096)
def _month(name: str) -> int:
    """Return the number of a month's name in any of the well-known languages, or else 0."""
    tables = (_calendar(lang)[0] for lang in ("en", *LANGUAGE_NAMES))
    return next((months[name] for months in tables if name in months), 0) if len(name) > 2 else 0


@functools.cache
def _calendar(lang: str) -> tuple[dict[str, int], dict[str, int]]:
    """Return the numbers of a language's months, and of its weekdays, by their names."""
    from babel import Locale

    locale = Locale(lang)
    months, days = (
        {
            name.lower().rstrip("."): number
            for context in ("format", "stand-alone")
            for width in ("wide", "abbreviated")
            for number, name in names[context][width].items()
        }
        for names in (locale.months, locale.days)
    )
    return months, days


@functools.cache
def _order_of(locale: str | None) -> str | None:
    from babel.dates import get_date_format

    if locale is None:
        return None
    pattern = get_date_format("short", locale).pattern.lower()
    return "".join(sorted("dmy", key=pattern.find))
