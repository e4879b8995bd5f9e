"""Checks of sizes and of indices. Compiled code trusts every index that has passed them."""

from pathlib import Path
from typing import Any

import numpy as np
import psutil

from crosstopic.corpus import CrosstopicError

MAX_TOKENS = 2**31 - 1024
"""Counts and positions are 32-bit integers."""


_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usable_bytes() -> int:
    """Return the memory that is free, or a container's limit if that is less."""
    limits = [int(psutil.virtual_memory().available)]
    for path in _CONTAINER_LIMITS:
        try:
            limits.append(int(Path(path).read_text(encoding="ascii")))
        except (OSError, ValueError):
            continue
    return min(limits)


def require(condition: Any, what: str) -> None:
    """Raise an error that names what is inconsistent, unless the condition holds everywhere."""
    if not np.all(condition):
        raise CrosstopicError(f"inconsistent {what}")


def check_indices(values: Any, size: int, limit: int, what: str) -> None:
    """Require ``size`` whole numbers below ``limit``."""
    require(values.dtype.kind in "iu" and values.shape == (size,), what)
    require(size == 0 or (values.min() >= 0 and values.max() < limit), what)


def checked_pairs(pairs: Any, num_words: int) -> Any:
    """Return (pair, 2) words, numbered through all languages, or refuse them."""
    require(pairs.ndim == 2 and pairs.shape[1] == 2, "word pairs")
    check_indices(pairs.ravel(), pairs.size, num_words, "word pairs")
    return pairs.astype(np.int64)
