"""Links: their spellings, the groups that pairs form, and batches of files that reuse them."""

import itertools
import os
import re
import statistics
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus.documents.columns import Where, contents_of, text_column
from crosstopic.corpus.documents.values import means_missing
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.files import unpacked_name
from crosstopic.corpus.languages import as_language
from crosstopic.corpus.text.normalization import normal_form

#: A document's language and its name.
Key = tuple[str, str]
Numbers = NDArray[np.int64]

# These are real links too, unless they tie far more documents than the others do.
_CODES = frozenset({"0", "-1", "-9", "-99", "-999", "999", "9999", "false", "unknown", "unlinked"})
_FAR_MORE = 20
_WHOLE_NUMBER = re.compile(r"-?\d{1,30}\.0+|-?\d(\.\d{1,20}[eE]\+?|[eE]\+)\d\d?", re.ASCII)
_ROUNDED_BY_EXCEL = re.compile(r"\d[.,]\d{1,5}E\+(1[1-9]|[2-9]\d)")
_NUMBERED = r"^(?P<prefix>\D*)(?P<number>\d{1,15})(?:\.0+)?$"
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # from full-width letters and digits
_WORD = re.compile(r"[^\W_]+")
# Running numbers stand once in a file, and lie close together even after a filter. The links of
# larger groups, which may well be spread over files, do neither.
_SINGLE_SHARE, _WIDEST_GAP = 0.9, 10


def standard_links(links: list[str | None], languages: list[str], where: Where) -> list[str | None]:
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


def group_pairs(pairs: Iterable[tuple[Key, Key]]) -> tuple[dict[Key, list[Key]], int]:
    """Return each paired document's group, and the number of pairs that were refused.

    A pair is refused if it would put two documents of one language in a group. Otherwise a few
    wrong pairs could chain many unrelated documents together.
    """
    groups: dict[Key, list[Key]] = {}
    num_refused = 0
    for first, second in pairs:
        ours, theirs = groups.setdefault(first, [first]), groups.setdefault(second, [second])
        if ours is theirs:
            continue
        if {lang for lang, _ in ours}.isdisjoint(lang for lang, _ in theirs):
            ours += theirs
            groups.update(dict.fromkeys(theirs, ours))
        else:
            num_refused += 1
    return {key: group for key, group in groups.items() if len(group) > 1}, num_refused


def with_links_by_batch(
    frame: pd.DataFrame, paths: Sequence[Path], parts: Numbers, digests: Callable[[], Numbers]
) -> pd.DataFrame:
    """Put the batch's name before each link, if several batches use the same running numbers.

    Parameters
    ----------
    paths, parts
        The file of each table that was read, and each document's table.
    digests
        Gives the documents' `digests_of`, and is called only if links repeat.
    """
    if "link" not in frame or len(paths) < 2:
        return frame
    rows = frame[["lang", "link"]].assign(part=parts).dropna().drop_duplicates()
    if not rows.duplicated(["lang", "link"]).any():
        return frame
    rows = frame[["lang", "link"]].assign(part=parts, digest=digests()).dropna()
    if not (clashes := [each for _, own in rows.groupby("lang") for each in _clashes(own)]):
        return frame

    batches = np.array(_batch_names(frame, paths, parts), object)
    rows["batch"] = batches[rows["part"]]
    repeated = {link for _, _, links in clashes for link in links}
    rows = rows[rows["batch"].isin(rows["batch"][rows["link"].isin(repeated)])]
    first, second, links = clashes[0]
    cause = f"{paths[first]} and {paths[second]} both give the link {links[0]!r} to other documents"
    is_paired = rows.groupby("batch")["lang"].nunique().min() >= min(2, rows["lang"].nunique())
    if not is_paired or any(batches[one] == batches[other] for one, other, _ in clashes):
        raise CrosstopicError(
            f"{cause}, and it is unclear which files belong together; put each batch into a "
            "folder of its own, or make the links differ"
        )
    warn(
        f"{cause}, so each batch of files keeps its links to itself, as in "
        f"{f'{batches[second]}:{links[0]}'!r}"
    )
    renamed = frame["link"].astype(object)
    renamed[rows.index] = rows["batch"] + ":" + rows["link"].astype(object)
    return frame.assign(link=text_column(renamed.tolist()))


def reused_links(frame: pd.DataFrame, parts: Numbers) -> list[str]:
    """Return the running numbers that several ``parts`` give to other documents of a language."""
    if "link" not in frame:
        return []
    rows = frame[["lang", "link"]].assign(part=parts, digest=digests_of(frame)).dropna()
    return [
        link for _, own in rows.groupby("lang") for *_, links in _clashes(own) for link in links
    ]


def digests_of(frame: pd.DataFrame) -> Numbers:
    """Return a number for each document's content, the same in every process."""
    texts = (text.encode(errors="replace") for text in contents_of(frame))
    return np.fromiter(map(zlib.crc32, texts), np.int64, len(frame))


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
        form = link if link.isascii() else normal_form("NFC", link.translate(_NARROW))
        if _WHOLE_NUMBER.fullmatch(form) and Decimal(form) == int(Decimal(form)):
            form = str(int(Decimal(form))) if "e" in form.lower() else form.partition(".")[0]
        if form != link:
            plain[link] = form
    sizes = Counter(plain.get(link, link) for link in links)
    return {link: form for link, form in plain.items() if sizes[form] > 1}


def _clashes(rows: pd.DataFrame) -> list[tuple[int, int, list[str]]]:
    """Return the pairs of one language's tables that share running numbers, and those links."""
    by_part = dict(list(rows.groupby("part")))
    ranges = {part: found for part, own in by_part.items() if (found := _range_of(own["link"]))}
    order = sorted(ranges, key=lambda part: (ranges[part].start, -ranges[part].stop))
    # Of the tables that start earlier, each meets the one that reaches furthest, if it meets any.
    furthest = itertools.accumulate(order, partial(max, key=lambda part: ranges[part].stop))
    clashes = []
    for pair in zip(furthest, order[1:], strict=False):
        one, other = (by_part[part].drop_duplicates("link") for part in sorted(pair))
        both = one.merge(other, on="link")
        # Equal texts are one document, such as the English side of two bilingual files.
        links = both["link"][both["digest_x"] != both["digest_y"]].tolist()
        # One group may straddle two files, unless it is the very first.
        is_straddling = len(links) == 1 and ranges[pair[1]].start > 1
        if 2 * len(links) >= min(len(one), len(other)) and not is_straddling:
            clashes.append((min(pair), max(pair), links))
    return sorted(clashes)


def _range_of(links: pd.Series) -> range | None:
    """Return the range of links that are running numbers, such as ``7`` or ``pair-007``."""
    sizes = links.value_counts()
    pieces = sizes.index[sizes == 1].astype(object).str.extract(_NUMBERED).dropna()
    if len(pieces) < _SINGLE_SHARE * len(sizes) or pieces["prefix"].nunique() > 1:
        return None
    numbers = pieces["number"].astype(np.int64)
    found = range(numbers.min(), numbers.max() + 1)
    return found if len(found) <= _WIDEST_GAP * len(numbers) else None


def _batch_names(frame: pd.DataFrame, paths: Sequence[Path], parts: Numbers) -> list[str]:
    """Name each table's batch by its path, less the languages: ``2020/en.csv`` is in ``2020``."""
    languages = set(frame["lang"].unique())
    whole = [unpacked_name(path.absolute()) for path in paths]
    root = os.path.commonpath([path.parent for path in whole])
    sizes = frame["lang"].groupby(parts).nunique()
    batches = []
    for part, path in enumerate(whole):
        words = _WORD.findall(str(path.relative_to(root).with_suffix("")))
        name = "-".join(word for word in words if as_language(word) not in languages)
        if sizes.get(part, 0) > 1:  # such a table is a batch in itself
            name = "-".join([*words, *[str(part + 1)] * (paths.count(paths[part]) > 1)])
        batches.append(name or "0")
    return batches
