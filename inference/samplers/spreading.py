"""Spread independent groups of documents over threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from crosstopic.models.internal import Indices

_FEWEST_DRAWS = 1_000_000  # of one task; fewer are not worth a thread
_TASKS_PER_THREAD = 4


def usable_cores() -> int:
    """Return how many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def even_cuts(costs: Indices, shares: Sequence[int]) -> list[range]:
    """Cut items into at most one range for each share of their costs, which come as offsets."""
    cuts = np.searchsorted(costs, np.cumsum(shares)[:-1] / sum(shares) * costs[-1])
    return [range(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(costs) - 1}))]


def spread(work: Callable[[range], None], group_tokens: Indices, num_sweeps: int) -> None:
    """Call ``work`` on ranges of groups, on all cores.

    ``OMP_NUM_THREADS`` limits them, as it does for NumPy. Dask and joblib set it in their workers.
    """
    limit = os.environ.get("OMP_NUM_THREADS", "")
    threads = min(usable_cores(), int(limit) if limit.isdecimal() else usable_cores())
    tasks = min(_TASKS_PER_THREAD * threads, int(group_tokens[-1]) * num_sweeps // _FEWEST_DRAWS)
    if threads < 2 or tasks < 2:
        work(range(len(group_tokens) - 1))
        return
    with ThreadPoolExecutor(threads, "crosstopic") as pool:
        list(pool.map(work, even_cuts(group_tokens, [1] * tasks)))
