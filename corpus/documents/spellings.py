"""Values that programs spell in several ways: missing ones, links, and splits."""

import re
import statistics
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from crosstopic.corpus.errors import warn
from crosstopic.corpus.normalizing import normal_form

#: How R, pandas, databases and spreadsheets write a missing value, in lower case.
MARKERS = frozenset(
    {"na", "n/a", "<na>", "nan", "null", "(null)", "\\n", "#n/a", "#na", "#nv", "#n/d", "#null!"}
)
# These mean it too where a number or a link is due, but are answers of their own elsewhere.
_PLACEHOLDERS = frozenset(
    {"", ".", "-", "--", "–", "—", "?", "none", "nil", "n.a.", "missing", "undefined"}
    | {"#ref!", "#div/0!", "#value!", "#name?", "#num!"}
)
# These are real links too, unless they tie far more documents than the others do.
_CODES = frozenset({"0", "-1", "-9", "-99", "-999", "999", "9999", "false", "unknown", "unlinked"})
_FAR_MORE = 20
_WHOLE_NUMBER = re.compile(r"-?\d{1,30}\.0+|-?\d(\.\d{1,20}[eE]\+?|[eE]\+)\d\d?", re.ASCII)
_ROUNDED_BY_EXCEL = re.compile(r"\d[.,]\d{1,5}E\+(1[1-9]|[2-9]\d)")


def means_missing(text: str) -> bool:
    """Tell whether text that stands in place of a number or a link says that there is none."""
    key = text.strip().lower()
    return key in MARKERS or key in _PLACEHOLDERS


def standard_links(
    links: list[str | None], languages: list[str], where: Callable[[int], str]
) -> list[str | None]:
    """Join the spellings of one link, and drop a marker such as ``NA`` that a language repeats."""
    distinct = set(filter(None, links))
    spellings: dict[str | None, str | None] = dict(_respelled(distinct).items())
    suspects = {
        link for link in distinct if means_missing(link) or _ROUNDED_BY_EXCEL.fullmatch(link)
    }
    suspects |= _outsized_codes(links, languages, distinct)
    sizes = Counter(pair for pair in zip(links, languages, strict=True) if pair[0] in suspects)
    repeated = list(dict.fromkeys(link for (link, _), size in sizes.items() if size > 1))
    if repeated:
        count = sum(size for (link, _), size in sizes.items() if link in repeated)
        is_rounded = _ROUNDED_BY_EXCEL.fullmatch(str(repeated[0]))
        cause = "was rounded by a spreadsheet" if is_rounded else "stands for a missing value"
        warn(
            f"{where(links.index(repeated[0]))}: the link {repeated[0]!r} {cause}, so {count:,} "
            "documents have no link; if they belong together, give them another one"
        )
        spellings |= dict.fromkeys(repeated)
    return [spellings.get(link, link) for link in links] if spellings else links


def in_one_case(splits: list[Any]) -> list[Any] | None:
    """Return splits in lower case if that joins some, as it does ``Train`` and ``train``."""
    names = {split for split in splits if isinstance(split, str)}
    if len({name.strip().lower() for name in names}) == len(names):
        return None
    return [split.strip().lower() if isinstance(split, str) else split for split in splits]


def _outsized_codes(links: list[str | None], languages: list[str], distinct: set[str]) -> set[str]:
    """Find a code such as -1 that a language repeats, where most other links occur once."""
    if not (codes := {link for link in distinct if link.lower().removesuffix(".0") in _CODES}):
        return codes
    sizes = Counter(pair for pair in zip(links, languages, strict=True) if pair[0])
    others = [size for (link, _), size in sizes.items() if link not in codes]
    if not others or statistics.median(others) > 1:
        return set()
    return {code for code in codes for lang in set(languages) if sizes[code, lang] >= _FAR_MORE}


def _respelled(links: set[str]) -> dict[Any, str]:
    """Find the links that spell another: pandas writes 7 as 7.0, and R writes 100000 as 1e+05."""
    plain = {}
    for link in links:
        if not link.isascii():
            plain[link] = normal_form("NFC", link)
        elif _WHOLE_NUMBER.fullmatch(link) and Decimal(link) == int(Decimal(link)):
            plain[link] = str(int(Decimal(link))) if "e" in link.lower() else link.partition(".")[0]
    sizes = Counter(plain.get(link, link) for link in links)
    return {link: form for link, form in plain.items() if sizes[form] > 1}
