"""Topic shares that are free of the prior.

The mean s of p(topic | word) over a document's tokens has the expectation θC, where C[k, j] is the
mean of p(j | word) over topic k's words, and sC⁻¹ is unbiased for θ given the topics. Hopkins and
King (2010) correct class proportions in the same way.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import sparse

from crosstopic.analysis.measures.ties import row_shares
from crosstopic.inference.internal import Floats, TopicEstimate, chunks

_LEAST_DISTINCT = 0.1  # so that twin topics' difference grows tenfold at most
_FEW_TOPICS, _MOST_DECOMPOSED = 500, 3_000
_DEGREE = 24


def unbiased_shares(frequencies: Any, estimate: TopicEstimate) -> Floats:
    """Turn (row, word) relative frequencies, or contrasts of them, into (row, topic) shares."""
    shares = np.zeros((frequencies.shape[0], estimate.num_topics))
    for position in range(len(estimate.structure.forest.languages)):
        words = estimate.words_of(position)
        counts, own = estimate.word_topic_counts[words], sparse.csr_array(frequencies[:, words])
        rows, roots = np.flatnonzero(np.diff(own.indptr)), np.sqrt(counts.sum(axis=0))
        scales = sparse.diags_array(1 / np.where(roots > 0, roots, np.inf))
        by_topic, topics = counts @ scales, row_shares(counts) @ scales
        # C is similar to the symmetric by_topic.T @ topics, whose eigenvalues lie from 0 to 1.
        size, work = estimate.num_topics, _DEGREE * counts.nnz * len(rows)
        is_cheaper = size <= _MOST_DECOMPOSED and size**3 < work
        inverse = _inverse(by_topic.T @ topics) if size <= _FEW_TOPICS or is_cheaper else None
        for piece in chunks(len(rows), max(size, len(words) if inverse is None else 0)):
            mixed = (own[rows[piece]] @ topics).toarray()
            unmixed = _by_series(mixed, by_topic, topics) if inverse is None else mixed @ inverse
            shares[rows[piece]] += unmixed * roots
    return shares


def _inverse(symmetric: Any) -> Floats:
    values, axes = np.linalg.eigh(symmetric.toarray())
    return np.asarray((axes / np.maximum(values, _LEAST_DISTINCT)) @ axes.T)


def _by_series(rows: Floats, left: Any, right: Any) -> Floats:
    """Return ``rows @ _inverse(left.T @ right)`` from sparse products, by Clenshaw's recurrence.

    The decomposition's time would grow with the cube of the topics.
    """
    columns = np.ascontiguousarray(rows.T, np.float32)
    left, right = left.T.astype(np.float32), right.astype(np.float32)

    def shifted(values: Any) -> Any:  # to eigenvalues from -1 to 1
        return 2 * (left @ (right @ values)) - values

    first, *others = _series()
    last = before = np.zeros_like(columns)
    for coefficient in reversed(others):
        last, before = coefficient * columns + 2 * shifted(last) - before, last
    return np.asarray(first * columns + shifted(last) - before).T


@cache
def _series() -> list[float]:
    """Fit 1 / max(x, 0.1): within 0.6% from 0.15 up, and within 4% around the arbitrary kink."""
    values = (1 - np.cos(np.linspace(0, np.pi, 2000))) / 2
    wanted, weights = 1 / np.maximum(values, _LEAST_DISTINCT), values**2 + values / 100 + 1e-3
    series = Chebyshev.fit(values, wanted, _DEGREE, domain=[0, 1], w=weights)
    return [float(each) for each in (series + 1 - series(1)).coef]  # so that shares sum to 1
