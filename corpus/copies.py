"""Find exact and near copies among documents, in time that grows with their tokens.

Two documents are near copies if they share half of their runs of four words. That share is
estimated by MinHash (Broder, 1997), and only documents that agree in two hashes are compared.
"""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus.arrays import pieces
from crosstopic.corpus.corpus import Corpus

Hashes = NDArray[np.uint64]
Rows = NDArray[np.intp]

FEWEST_WORDS = 5
"""Shorter texts, such as "Great product", recur by chance."""

RUN_LENGTH = 4
_NEAR = 0.5
_NUM_HASHES = 32


class Sketch(NamedTuple):
    """What is enough to compare documents of one vocabulary."""

    texts: Hashes  # (document,) of the language and the words in order; 0 for a very short text
    minima: NDArray[np.uint32]  # (document, hash) over its runs; 0 if they say too little


_SKETCHES: WeakKeyDictionary[Corpus, Sketch] = WeakKeyDictionary()


def mixed(values: NDArray[Any]) -> Hashes:
    """Hash whole numbers."""
    return np.asarray(pd.util.hash_array(values.astype(np.uint64) + np.uint64(1)))


def originals(*corpora: Corpus) -> Rows:
    """Return for each document the first row that it is a copy of, or else its own row.

    The corpora must have one vocabulary, and their rows are numbered end to end.
    """
    texts, minima = map(np.concatenate, zip(*map(_sketch, corpora), strict=True))
    pairs = [_with_first_of_key(texts, np.flatnonzero(texts))]
    sketched = np.flatnonzero(minima[:, 0])
    for band in np.ascontiguousarray(minima).view(np.uint64).T:
        rows, firsts = _with_first_of_key(band, sketched)
        near = _resemblance(minima[rows], minima[firsts]) >= _NEAR
        pairs.append((rows[near], firsts[near]))
    return first_connected(len(texts), *np.concatenate(pairs, axis=1))


def word_runs(words: Hashes, owners: Rows) -> tuple[Hashes, Rows]:
    """Return the hash of each run of some documents' tokens, and its document.

    Runs in which a word follows itself are left out, since count matrices give little else.
    """
    starts = np.flatnonzero(owners[: 1 - RUN_LENGTH] == owners[RUN_LENGTH - 1 :])
    for step in range(1, RUN_LENGTH):
        starts = starts[words[starts + step] != words[starts + step - 1]]
    runs = words[starts]
    for step in range(1, RUN_LENGTH):
        runs = mixed(runs) + words[starts + step]
    return runs, owners[starts]


def first_connected(size: int, rows: Rows, partners: Rows) -> Rows:
    """Return for each of ``size`` rows the first one that some pairs connect it with."""
    from scipy.sparse.csgraph import connected_components

    graph = sparse.coo_array((np.ones(len(rows), bool), (rows, partners)), (size, size))
    components = connected_components(graph, directed=False)[1]
    return np.asarray(np.unique(components, return_index=True)[1][components])


def _sketch(corpus: Corpus) -> Sketch:
    """Return a corpus's sketch, which is made once."""
    if corpus not in _SKETCHES:
        lengths, languages = np.diff(corpus.document_offsets), corpus.document_languages
        parts = [
            _sketch_of(corpus.word_ids[tokens], lengths[rows], languages[rows])
            for rows, tokens in pieces(lengths)
        ]
        texts, minima = map(np.concatenate, zip(*parts, strict=True))
        # The few known words of a foreign text do not identify it.
        is_short = lengths < np.maximum(FEWEST_WORDS, corpus.unknown_counts)
        texts[is_short], minima[is_short] = 0, 0
        _SKETCHES[corpus] = Sketch(texts, minima)
    return _SKETCHES[corpus]


def _sketch_of(word_ids: NDArray[Any], lengths: NDArray[Any], languages: NDArray[Any]) -> Sketch:
    owners = np.repeat(np.arange(len(lengths)), lengths)
    words = mixed(mixed(languages)[owners] + word_ids.astype(np.uint64))
    positions = np.arange(len(words)) - (np.cumsum(lengths) - lengths)[owners]
    texts = np.zeros(len(lengths), np.uint64)
    np.add.at(texts, owners, mixed(words + positions.astype(np.uint64)))

    runs, owners = word_runs(words, owners)
    is_new = ~pd.Index(runs + owners.astype(np.uint64)).duplicated()
    runs, owners = runs[is_new], owners[is_new]
    rows, starts, sizes = np.unique(owners, return_index=True, return_counts=True)
    minima = np.zeros((len(lengths), _NUM_HASHES), np.uint32)
    for number, multiplier in enumerate(mixed(np.arange(_NUM_HASHES)) | np.uint64(1)):
        least = np.minimum.reduceat(runs * multiplier, starts)
        minima[rows, number] = least.astype(np.uint32) | 1
    # Counts, and texts from a tiny vocabulary, have few runs, and would all look alike.
    minima[rows[2 * sizes < lengths[rows]]] = 0
    return Sketch(texts, minima)


def _resemblance(first: NDArray[np.uint32], second: NDArray[np.uint32]) -> NDArray[np.float64]:
    """Estimate the share of runs that documents have in common, from their rows of minima."""
    return np.asarray(((first == second) & (first > 0)).mean(axis=1))


def _with_first_of_key(keys: Hashes, rows: Rows) -> tuple[Rows, Rows]:
    """Return those of some rows whose key an earlier one has, and the first row of that key."""
    _, firsts, inverse = np.unique(keys[rows], return_index=True, return_inverse=True)
    firsts = rows[firsts[inverse]]
    return rows[firsts < rows], firsts[firsts < rows]
