"""Flat arrays that hold many documents end to end: their offsets, pieces and memory maps.

A large array that is seldom read is *set aside*: it is kept in a temporary file that is mapped into
memory, and works as any other. Its pages count as the process's memory only from when they are read
until it is set aside again, and the system may drop them whenever it needs the room.
"""

import mmap
import os
import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Array = TypeVar("_Array", bound=NDArray[Any])
_FEWEST_BYTES = 2**22
_MOST_FILES = 512  # `select` takes no descriptor above 1,023
_PIECE = 2**20  # elements
_FEWEST_TOKENS, _MOST_PIECES = 2**18, 64


def offsets_of(lengths: ArrayLike) -> NDArray[np.int64]:
    """Return where each of several runs starts, and where the last one ends."""
    offsets = np.zeros(np.size(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def pieces(lengths: NDArray[Any]) -> Iterator[tuple[slice, slice]]:
    """Yield the slices of some whole documents and of their tokens, at least once.

    Going through them keeps temporary arrays small beside the tokens.
    """
    offsets = offsets_of(lengths)
    step = max(_FEWEST_TOKENS, offsets[-1] // _MOST_PIECES)
    cuts = np.unique(np.searchsorted(offsets, np.arange(step, offsets[-1], step)))
    for first, stop in pairwise([0, *cuts[cuts < len(lengths)].tolist(), len(lengths)]):
        yield slice(first, stop), slice(int(offsets[first]), int(offsets[stop]))


def runs(starts: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.int64]:
    """Return ``range(start, start + size)`` for each start and size, end to end."""
    offsets = offsets_of(sizes)
    return np.asarray(np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1]))


class _Mapping(mmap.mmap):
    """One of this module's. Dropping the pages of someone else's could lose what they wrote."""


def set_aside(values: _Array) -> _Array:
    """Return an equal array that takes no resident memory until it is read.

    One that is set aside already only gives its pages back. A small one stays in memory, and so
    does any for which the temporary folder has no room.
    """
    if release(values) or values.nbytes < _FEWEST_BYTES or sys.platform == "win32":
        return values
    try:
        with tempfile.TemporaryFile(prefix="crosstopic-") as file:
            if not _can_stay_open(file.fileno()):
                return values
            # A full disk is an error here. Writing through the mapping, it would be a crash.
            file.write(np.ascontiguousarray(values).data)
            file.flush()
            mapping = _Mapping(file.fileno(), values.nbytes)
    except OSError:
        return values
    return cast(_Array, np.ndarray(values.shape, values.dtype, mapping))


def release(values: NDArray[Any]) -> bool:
    """Give back the pages of an array that was set aside and then read, and tell if it is one."""
    owner: Any = values
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, _Mapping):
        owner.madvise(mmap.MADV_DONTNEED)
    return isinstance(owner, _Mapping)


def paged(first: NDArray[Any], *others: NDArray[Any]) -> Iterator[slice]:
    """Yield slices that cover a flat array. After each, `release` it and the others."""
    for start in range(0, len(first), _PIECE):
        yield slice(start, min(start + _PIECE, len(first)))
        for values in (first, *others):
            release(values)


def _can_stay_open(descriptor: int) -> bool:
    """Tell whether a mapping's copy of a descriptor leaves the rest of the process enough."""
    import resource

    copy = os.dup(descriptor)  # the original says nothing: each file gets the last one's number
    os.close(copy)
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]  # negative if there is none
    return copy <= _MOST_FILES and not 0 < limit < 2 * copy
