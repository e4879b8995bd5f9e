"""A shard that stays on a Dask worker, and the tasks that run beside it."""

import operator
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, reduce
from typing import Any

import numpy as np

from crosstopic.inference.kernels.compiling import Array
from crosstopic.inference.samplers.partial.kernels.arrays import Inputs, PathCounts, Shard, Tree
from crosstopic.inference.samplers.partial.kernels.steps import COUNT
from crosstopic.inference.samplers.partial.sweeper import STEPS, Sweeper


class StaleShardError(Exception):
    """A shard is gone, or is not in the state that a task needs."""


class Resident:
    """A shard that ``done`` tasks have changed.

    Dask may copy data and repeat tasks. So each task says how many it expects to have been done,
    and a copy is never taken in the middle of one.
    """

    def __init__(
        self,
        tree: Tree,
        shard: Shard,
        inputs: Inputs,
        topics: Array,
        paths: Array,
        threads: int,
        done: int = 0,
    ) -> None:
        self._tree, self._shard, self._inputs = map(_writable, (tree, shard, inputs))
        self._topics, self._paths = _writable_array(topics), _writable_array(paths)
        self._threads, self._done, self._lock = threads, done, threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            given = self._tree, self._shard, self._inputs, self._topics.copy(), self._paths.copy()
            return Resident, (*given, self._threads, self._done)

    def prepare(self, done: int, inputs: Inputs | None = None) -> Any:
        """Take any new inputs, and return the shard's sparse (path, topic) counts."""
        with self._next(done) as sweeper:
            if inputs is not None:
                sweeper.inputs = self._inputs = _writable(inputs)
            return sweeper.path_counts()

    def sweep(self, done: int, generator: int, total: Any) -> Any:
        """Sweep once, given the counts of all shards, and return its own."""
        offsets = total.indptr.astype(np.int64)
        slots = total.indices.astype(np.uint16), total.data.astype(np.int32)
        with self._next(done) as sweeper:
            sweeper.run(STEPS[:-1], generator, PathCounts(offsets[:-1], offsets[1:], *slots))
            sweeper.run([COUNT])
            return sweeper.path_counts()

    def assignments(self, done: int, _after: Any) -> tuple[Array, Array]:
        """Return the topics and the paths. Dask first computes the other argument."""
        with self._next(done):
            return self._topics.copy(), self._paths.copy()

    @contextmanager
    def _next(self, done: int) -> Iterator[Sweeper]:
        with self._lock:
            if self._done != done:
                raise StaleShardError(f"a shard has had {self._done} tasks, and not {done}")
            self._done = -1  # should this one fail
            yield self._sweeper
            self._done = done + 1

    @cached_property
    def _sweeper(self) -> Sweeper:
        given = self._tree, self._shard, self._inputs, self._topics, self._paths
        return Sweeper(*given, self._threads)


def added(*parts: Any) -> Any:
    """Return the sum of some shards' counts."""
    return reduce(operator.add, parts)


def _writable(fields: Any) -> Any:
    return fields._make(
        _writable_array(each) if isinstance(each, np.ndarray) else each for each in fields
    )


def _writable_array(values: Array) -> Array:
    """Copy an array that arrived read-only, since Numba would compile the sweep again for it."""
    return np.require(values, requirements=["C", "A", "W"])
