"""Which documents are one observation, and which observations are not independent.

Translations and copies of a text count once. Documents of one speaker, say, form a *cluster*.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import as_key, first_connected, metadata_of, originals
from crosstopic.models.internal import Indices

_NEVER_CLUSTERS = ("id", "lang", "link", "label", "response", "split")
_FEWEST_CLUSTERS = 8  # of equal size; fewer are rather a covariate's levels
_FEWEST_UNEQUAL = 25  # where a few have most documents, as a parliament's chairs do
_CLUSTER_SIZE = 2  # that of the average document's
_CONSTANT = 0.8  # of a term's variance that lies between the clusters


def link_units(corpus: Corpus, chosen: NDArray[np.bool_], by_language: bool) -> Indices:
    """Return each ``chosen`` document's link group or, ``by_language``, its part in a language."""
    keys = corpus.document_groups.astype(np.int64) * len(corpus.languages)
    keys += by_language * corpus.document_languages
    return np.unique(keys[chosen], return_inverse=True)[1]


def same_texts(corpus: Corpus) -> Indices:
    """Return for each document the first one that translations and copies connect it with."""
    rows = np.arange(len(corpus))
    _, firsts, groups = np.unique(corpus.document_groups, return_index=True, return_inverse=True)
    partners = np.append(firsts[groups], originals(corpus))
    return first_connected(len(corpus), np.tile(rows, 2), partners)


def counted_once(texts: Indices, design: Any) -> Indices:
    """Number the rows of a design. Those of one of the ``texts`` with equal terms are one."""
    # Only equal rows have equal products with random weights. Sparse rows are all summed alike.
    terms = sparse.csr_array(design) @ np.random.default_rng(0).normal(size=design.shape[1])
    return np.asarray(pd.MultiIndex.from_arrays([texts, terms]).factorize()[0])


def clusters_by(corpus: Corpus, column: str) -> Indices:
    """Number the documents by their value in a column. Each blank is a cluster of its own."""
    documents = metadata_of(corpus)
    if not isinstance(column, str) or column not in documents:
        known = ", ".join(map(str, documents.columns))
        raise CrosstopicError(f"cluster must name one of the columns {known:.300}, not {column!r}")
    return _blanks_apart(_numbered(documents[column]))


def plain_cluster(corpus: Corpus, rows: Indices, design: Any, used: Collection[str]) -> str | None:
    """Name the column, if any, that groups some rows so that a term is constant within a group.

    Such a term has as many independent values as there are groups. Of two nested columns the finer
    is taken, since a party is no sample of anything, while its speakers are.
    """
    found = {}
    for name, column in metadata_of(corpus).items():
        if isinstance(name, str) and name not in (*_NEVER_CLUSTERS, *used):
            codes = _numbered(column.iloc[rows])
            if _has_many_groups(codes[codes >= 0]) and _is_grouping(_blanks_apart(codes), design):
                found[name] = codes
    finest = [
        name
        for name, codes in found.items()
        if not any(_is_finer(other, codes) for other in found.values())
    ]
    return min(finest, key=lambda name: _effective_number(_blanks_apart(found[name])), default=None)


def _numbered(column: pd.Series) -> Indices:
    """Number a column's values from 0, with -1 for a blank."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # a JSON file's cells may be lists
        codes, distinct = pd.factorize(column.map(str, na_action="ignore"))
    return np.asarray(pd.factorize(np.array([*map(as_key, distinct), None], object))[0][codes])


def _blanks_apart(codes: Indices) -> Indices:
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def _effective_number(codes: Indices) -> float:
    return float(len(codes) ** 2 / (np.bincount(codes).astype(float) ** 2).sum())


def _has_many_groups(filled: Indices) -> bool:
    """Judge a column without its blanks, or a sample's codes of 0 and 1 would be two clusters."""
    if np.count_nonzero(np.bincount(filled) > 1) >= _FEWEST_UNEQUAL:
        return True
    return len(filled) > 0 and round(_effective_number(filled)) >= _FEWEST_CLUSTERS


def group_sums(codes: Indices) -> Any:
    """Return the sparse (code, row) table of ones, which sums over the rows of each code."""
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _is_grouping(codes: Indices, design: Any) -> bool:
    number, sizes = _effective_number(codes), np.bincount(codes)
    if number > len(codes) / _CLUSTER_SIZE or len(sizes) < 2 * design.shape[1]:
        return False
    terms, size = sparse.csr_array(design), len(codes)
    squares = terms.power(2).sum(axis=0)
    sums = group_sums(codes) @ terms
    within = (squares - (1 / np.maximum(sizes, 1)) @ sums.power(2)) / (size - len(sizes))
    overall = (squares - terms.sum(axis=0) ** 2 / size) / (size - 1)
    varies = overall > 1e-9 * squares / size
    return bool((varies & (within < (1 - _CONSTANT) * overall)).any())


def _is_finer(fine: Indices, coarse: Indices) -> bool:
    """Tell whether nearly all pairs in a group of ``fine`` are also in one group of ``coarse``.

    The blanks of ``coarse`` are one group here, as the speakers without a party are.
    """
    apart = _blanks_apart(fine)
    both = np.unique(apart * (coarse.max() + 2) + coarse, return_counts=True)[1]
    pairs, kept = ((sizes * (sizes - 1.0)).sum() for sizes in (np.bincount(apart), both))
    return bool(fine.max() > coarse.max() and kept >= _CONSTANT * pairs)
