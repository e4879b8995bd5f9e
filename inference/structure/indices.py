"""Cut and renumber arrays of indices."""

from collections.abc import Iterator

import numpy as np

from crosstopic.models.internal import Indices

CELLS_AT_ONCE = 2_000_000


def chunks(size: int, num_topics: int) -> Iterator[slice]:
    """Cut a range so that a (piece, topic) array of floats stays near 16 MB."""
    step = max(1, CELLS_AT_ONCE // num_topics)
    return (slice(start, min(start + step, size)) for start in range(0, size, step))


def renumbered(values: Indices) -> tuple[Indices, Indices]:
    """Return what ``np.unique`` with ``return_inverse`` does, without sorting."""
    values = values.astype(np.intp, copy=False)  # NumPy would convert it for each indexing
    present = np.zeros(int(values.max(initial=0)) + 1, bool)
    present[values] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1).take(values)
