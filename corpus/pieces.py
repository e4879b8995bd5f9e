"""Go through documents a few at a time, so that temporary arrays stay small beside the tokens."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEWEST_TOKENS, _MOST_PIECES = 2**18, 64


def pieces(lengths: NDArray[Any]) -> Iterator[tuple[slice, slice]]:
    """Yield the slices of some whole documents and of their tokens, at least once."""
    offsets = np.append(0, np.cumsum(lengths, dtype=np.int64))
    step = max(_FEWEST_TOKENS, offsets[-1] // _MOST_PIECES)
    cuts = np.unique(np.searchsorted(offsets, np.arange(step, offsets[-1], step)))
    for first, stop in pairwise([0, *cuts[cuts < len(lengths)].tolist(), len(lengths)]):
        yield slice(first, stop), slice(int(offsets[first]), int(offsets[stop]))


def runs(starts: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.int64]:
    """Return ``range(start, start + size)`` for each start and size, end to end."""
    offsets = np.append(0, np.cumsum(sizes, dtype=np.int64))
    return np.asarray(np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1]))
