"""Batches of files that each number their links anew, so that equal links mean nothing."""

import itertools
import os
import re
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus.documents import names
from crosstopic.corpus.documents.frame import contents_of, text_column
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.files import unpacked_name

Numbers = NDArray[np.int64]

_NUMBERED = r"^(?P<prefix>\D*)(?P<number>\d{1,15})(?:\.0+)?$"
_WORD = re.compile(r"[^\W_]+")
# Running numbers stand once in a file, and lie close together even after a filter. The links of
# larger groups, which may well be spread over files, do neither.
_SINGLE_SHARE, _WIDEST_GAP = 0.9, 10


def digests_of(frame: pd.DataFrame) -> Numbers:
    """Return a number for each document's content, the same in every process."""
    texts = (text.encode(errors="replace") for text in contents_of(frame))
    return np.fromiter(map(zlib.crc32, texts), np.int64, len(frame))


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
        name = "-".join(word for word in words if names.as_language(word) not in languages)
        if sizes.get(part, 0) > 1:  # such a table is a batch in itself
            name = "-".join([*words, *[str(part + 1)] * (paths.count(paths[part]) > 1)])
        batches.append(name or "0")
    return batches
