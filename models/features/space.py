"""Bring the languages' document vectors onto each other, by the documents that they have alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus.internal import are_main
from crosstopic.models.tokens import Indices

Floats = NDArray[np.floating[Any]]

NOISE = 1e-4  # a mean of unit vectors that is shorter than this has no direction
_NEIGHBOURS, _ROUNDS, _MOST_DOCUMENTS = 5, 8, 2000
# No turn at all has the weight of so many pairs, and of this share of those found.
_PRIOR_PAIRS, _PRIOR_SHARE = 100, 0.1


def unit_rows(vectors: Floats, shortest: float = 0.0) -> Floats:
    """Scale each row to length 1, in place. A row of length ``shortest`` or less is zeroed."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    vectors /= np.where(lengths > shortest, lengths, np.inf)[:, None]
    return vectors


def shared_space(vectors: Floats, languages: Indices, num_languages: int) -> tuple[Floats, Floats]:
    """Return each language's shift and turn, so that ``vector @ turn + shift`` is comparable.

    The (document, feature) vectors have the mean zero in each language. That is the same point only
    if the languages discuss everything equally often, which mutual neighbours do not assume.
    Haghverdi et al. (2018) shift batches of cells in this way.

    Returns
    -------
    A (language, feature) and a (language, feature, feature) array.
    """
    size, sizes = vectors.shape[1], np.bincount(languages, minlength=num_languages)
    shifts, turns = np.zeros((num_languages, size)), np.tile(np.eye(size), (num_languages, 1, 1))
    placed = np.flatnonzero(are_main(sizes) & (sizes > _NEIGHBOURS))
    if len(placed) < 2:
        return shifts, turns
    source, *targets = (_evenly_spaced(vectors[languages == each]) for each in placed)
    for language, target in zip(placed[1:], targets, strict=True):
        shifts[language], turns[language] = _onto(source, target)
    shifts[placed] -= shifts[placed].mean(axis=0)  # the origin lies amid the languages
    return shifts, turns


def _evenly_spaced(vectors: Floats) -> Floats:
    size = min(len(vectors), _MOST_DOCUMENTS)
    return vectors[np.arange(size) * len(vectors) // size]


def _onto(source: Floats, target: Floats) -> tuple[Floats, Floats]:
    """Return the gap and the turn with which ``target @ turn + gap`` is nearest to the source."""
    size = source.shape[1]
    gap, turn = np.zeros(size), np.eye(size)
    for _ in range(_ROUNDS):
        left, right = unit_rows(source - gap / 2, NOISE), unit_rows(target @ turn + gap / 2, NOISE)
        rows, columns = _mutual_neighbours(left, right)
        gap = source[rows].mean(axis=0) - target[columns].mean(axis=0) @ turn
        prior = (_PRIOR_PAIRS + _PRIOR_SHARE * len(rows)) / size * np.eye(size)
        before, _, after = np.linalg.svd(turn @ right[columns].T @ left[rows] + prior)
        turn = before @ after  # the orthogonal Procrustes solution
    return gap, turn


def _mutual_neighbours(left: Floats, right: Floats) -> tuple[Indices, ...]:
    cosines = left.astype(np.float32) @ right.astype(np.float32).T
    of_left = np.partition(cosines, -_NEIGHBOURS, axis=1)[:, [-_NEIGHBOURS]]
    of_right = np.partition(cosines, -_NEIGHBOURS, axis=0)[-_NEIGHBOURS]
    return np.nonzero((cosines >= of_left) & (cosines >= of_right))
