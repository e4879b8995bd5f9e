"""Checks of sizes and of indices. Compiled code trusts every index that has passed them."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from crosstopic.corpus import CrosstopicError

MAX_TOKENS = 2**31 - 1024
"""Counts and positions are 32-bit integers."""


_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controllers of cgroups 2 and 1: the limit's file, and the figure of what cannot be dropped.
_GROUP_FILES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}
_LITTLE = 2**26  # bytes, which are not worth a look at the system
_LIBRARIES = 2**27  # for BLAS and threads, which end the process if they get no memory


def usable_bytes() -> int:
    """Return the memory that is free, within the limits of this process and of its containers."""
    free = int(psutil.virtual_memory().available)
    return max(min([free, *_room_in_process(), *_room_in_groups()]), 0)


def require_memory(size: int, what: str, advice: str = "a fit of fewer topics") -> None:
    """Refuse work that needs more bytes than are free."""
    if size > _LITTLE and size > (usable := usable_bytes()):
        raise CrosstopicError(
            f"{what} needs about {size / 1e9:,.2f} GB of memory, but only {usable / 1e9:,.2f} GB "
            f"are free; try {advice}"
        )


def _room_in_process() -> Iterator[int]:
    """Yield what ``ulimit -v`` and ``ulimit -d`` leave. Only Linux enforces them."""
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - size - _LIBRARIES


def _room_in_groups() -> Iterator[int]:
    """Yield what the process's control group leaves, and each above it, as Docker or Slurm set."""
    for line in _lines(_OWN_GROUPS):
        _, controller, path = line.split(":", 2)
        if controller not in _GROUP_FILES:
            continue
        limit_file, figure = _GROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for folder in (_GROUPS / controller / each for each in (own, *own.parents)):
            used = dict(each.split() for each in _lines(folder / "memory.stat")).get(figure, 0)
            limits = filter(str.isdigit, _lines(folder / limit_file))  # or else it is "max"
            yield from (int(limit) - int(used) for limit in limits)


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return []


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
