"""One chain on a Dask cluster, with a shard of the documents on each worker.

In a sweep, each worker draws the same φ from the summed counts, sweeps its shard, and counts it.
This process fetches the assignments after a few sweeps, and keeps them. If anything is lost, it
deals those out again and repeats the sweeps since, whose streams do not depend on the shards.
"""

import itertools
import operator
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import release, set_aside, warn
from crosstopic.inference.arrays.chain import Chain
from crosstopic.inference.arrays.priors import Values
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.inference.kernels.compiler import Array
from crosstopic.inference.partial.arrays import Inputs, PathCounts, Shard, Tree
from crosstopic.inference.partial.sampler import PartialBatch, PartialSampler, next_generator
from crosstopic.inference.partial.shard import STEPS, ShardTables
from crosstopic.inference.partial.sweep import COUNT
from crosstopic.inference.samplers.protocol import even_cuts
from crosstopic.inference.structure import Structure

_MOST_PENDING = 10  # sweeps that a lost worker can cost
_MOST_ATTEMPTS = 5
_ADDED_AT_ONCE = 4
_POLL_SECONDS, _POLLS_BETWEEN_CHECKS = 0.002, 250
_PATIENT_POLLS = 10  # of the scheduler, while a lost worker may be restarting


class StaleShardError(Exception):
    """A shard is gone, or is not in the state that a task needs."""


class WorkerShard:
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
            return WorkerShard, (*given, self._threads, self._done)

    def prepare(self, done: int, inputs: Inputs | None = None) -> Any:
        """Take any new inputs, and return the shard's sparse (path, topic) counts."""
        with self._next(done) as tables:
            if inputs is not None:
                tables.inputs = self._inputs = _writable(inputs)
            return tables.path_counts()

    def sweep(self, done: int, generator: int, total: Any) -> Any:
        """Sweep once, given the counts of all shards, and return its own."""
        offsets = total.indptr.astype(np.int64)
        slots = total.indices.astype(np.uint16), total.data.astype(np.int32)
        with self._next(done) as tables:
            tables.do(STEPS[:-1], generator, PathCounts(offsets[:-1], offsets[1:], *slots))
            tables.do([COUNT])
            return tables.path_counts()

    def assignments(self, done: int, _after: Any) -> tuple[Array, Array]:
        """Return the topics and the paths. Dask first computes the other argument."""
        with self._next(done):
            return self._topics.copy(), self._paths.copy()

    @contextmanager
    def _next(self, done: int) -> Iterator[ShardTables]:
        with self._lock:
            if self._done != done:
                raise StaleShardError(f"a shard has had {self._done} tasks, and not {done}")
            self._done = -1  # should this one fail
            yield self._tables
            self._done = done + 1

    @cached_property
    def _tables(self) -> ShardTables:
        given = self._tree, self._shard, self._inputs, self._topics, self._paths
        return ShardTables(*given, self._threads)


class ClusterSampler(PartialSampler):
    """The partial sampler on the workers of a Dask ``client``, with the same draws."""

    def __init__(
        self, structure: Structure, client: Any, stop: threading.Event | None = None
    ) -> None:
        super().__init__(structure)
        self.client, self.stop = client, stop or threading.Event()

    def chain_bytes(self) -> int:
        """Estimate the memory that one chain takes in this process."""
        return len(self.structure.tokens.words) * (6 if self.structure.forest.is_flat else 18)

    def load(self, chains: Sequence[Chain], schedule: Schedule | None = None) -> "ClusterBatch":
        """Return a chain ready to sweep a schedule, by default the whole corpus."""
        return ClusterBatch(self, chains, schedule)


class ClusterBatch(PartialBatch):
    """A chain whose sweeps wait until their result is needed, and then run without this process."""

    def __init__(
        self, sampler: ClusterSampler, chains: Sequence[Chain], schedule: Schedule | None
    ) -> None:
        super().__init__(sampler, chains, schedule)
        self._client, self._stop, self._workers = sampler.client, sampler.stop, dict[str, int]()
        self._paused: dict[str, int] = {}  # the workers that got no shard, with their threads
        self._ranges: list[range] = []
        self._shards: list[Any] = []
        self._pending: list[int] = []  # each sweep's generator
        self._tasks, self._new_values = 0, False  # how many each shard has been given
        self._ahead: dict[int, Any] = {}  # the summed counts of a sweep begun early, by generator
        self.set_chain(0, chains[0])

    def resample(self, num_sweeps: int) -> None:
        """Sweep the tokens, given the sampled values."""
        for _ in range(num_sweeps):
            self._generator = next_generator(self._generator)
            self._pending.append(self._generator)
            if len(self._pending) == _MOST_PENDING:
                self._catch_up()

    def set_values(self, position: int, values: Values) -> None:
        """Give the chain other sampled values."""
        self._catch_up()
        self.values[0], self._new_values = values, True

    def assignments(self) -> tuple[Array, Array]:
        """Return the topics and the paths in sweep order."""
        self._catch_up()
        return self._topics, self._paths

    def _enter(self, topics: Array, paths: Array) -> None:
        self._topics, self._paths = set_aside(topics), set_aside(paths)
        self._pending, self._shards, self._counts = [], [], None

    def _lasting_topics(self) -> Array:
        return self.assignments()[0]  # which is replaced, and never changed

    def _path_counts(self) -> Any:
        if self._pending or self._counts is None:
            self._sweep_pending()
        return self._counts

    def _catch_up(self) -> None:
        if self._pending:
            self._sweep_pending()

    def _sweep_pending(self) -> None:
        """Do the pending sweeps, from the start again if a shard is lost."""
        from distributed import KilledWorker

        for _ in range(_MOST_ATTEMPTS):
            try:
                self._counts, *parts = self._attempt()
            except (CancelledError, KilledWorker, OSError, StaleShardError) as error:
                self._shards, cause = [], f"{type(error).__name__}: {error}"
                if self._client.status != "running":
                    raise CrosstopicError(
                        "the Dask scheduler cannot be reached any more; start it again, and resume "
                        "from the last checkpoint"
                    ) from error
            else:
                joined = map(np.concatenate, zip(*parts, strict=True))
                self._topics, self._paths = map(set_aside, joined)
                self._pending, self._new_values = [], False
                return
        raise CrosstopicError(
            f"the Dask cluster keeps losing the chain's shards ({cause:.200}); check that its "
            "workers have enough memory"
        )

    def _attempt(self) -> list[Any]:
        """Return the summed counts, and each shard's assignments."""
        is_astray = self._ahead and (self._new_values or list(self._ahead) != self._pending[:1])
        if is_astray or not self._shards or self._client.nthreads() != self._workers | self._paused:
            self._deal()
        if self._ahead:
            total, pending = self._ahead.pop(self._pending[0]), self._pending[1:]
        else:
            inputs = self._sent(map(self._inputs, self._ranges)) if self._new_values else []
            total, pending = (
                self._sum(self._on_each(WorkerShard.prepare, each=inputs)),
                self._pending,
            )
        for generator in pending:
            total = self._swept(generator, total)
        results = [total, *self._on_each(WorkerShard.assignments, total)]
        for future in results:
            self._wait_for(future)
        if self._runs_ahead:
            generator = next_generator(self._generator)
            self._ahead = {generator: self._swept(generator, total)}
        return list(self._client.gather(results))

    def _deal(self) -> None:
        """Give each worker consecutive groups, with tokens in proportion to its threads."""
        workers = self._wait_for_workers()
        offsets, threads = self.schedule.group_tokens, list(workers.values())
        self._workers, self._ranges = workers, even_cuts(offsets, threads)
        self._tasks, self._new_values, self._ahead = 0, False, {}

        def shards() -> Iterator[WorkerShard]:
            for groups, own in zip(self._ranges, threads, strict=False):
                tokens = slice(offsets[groups.start], offsets[groups.stop])
                given = self.sampler.tree, self._shard(groups), self._inputs(groups)
                yield WorkerShard(
                    *given, self._topics[tokens].copy(), self._paths[tokens].copy(), own
                )
                for values in (self.schedule.text.words, self._topics, self._paths):
                    release(values)

        self._shards = self._sent(shards())

    def _wait_for_workers(self) -> dict[str, int]:
        """Return the running workers' threads. Without any, a stopped run cannot go on."""
        polls = 0
        while not (workers := self._workers_that_are("running")):
            if polls >= _PATIENT_POLLS and self._stop.is_set():
                raise CrosstopicError(
                    "stopped while the Dask cluster has no running workers; start some, and resume "
                    "from the last checkpoint"
                )
            if polls == _PATIENT_POLLS:
                warn("the Dask cluster has no running workers; the fit goes on when one joins")
            time.sleep(_POLL_SECONDS * _POLLS_BETWEEN_CHECKS)
            polls += 1
        self._paused = self._workers_that_are("paused")
        if self._paused:
            warn(f"Dask has paused {', '.join(self._paused)} for lack of memory; the others go on")
        return workers

    def _workers_that_are(self, status: str) -> dict[str, int]:
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        return {name: own["nthreads"] for name, own in workers.items() if own["status"] == status}

    def _sent(self, items: Any) -> list[Any]:
        """Send one item to each worker that has a shard."""
        scatter = partial(self._client.scatter, hash=False)
        pairs = zip(items, self._workers, strict=False)
        return [scatter([item], workers=[worker])[0] for item, worker in pairs]

    def _on_each(self, task: Any, *shared: Any, each: Sequence[Any] = ()) -> list[Any]:
        """Submit a task beside each shard, with its own of ``each`` as the last argument."""
        submit, done = partial(self._client.submit, task, pure=False), self._tasks
        self._tasks += 1
        pairs = zip(self._shards, self._workers, strict=False)
        return [
            submit(shard, done, *shared, *each[at : at + 1], workers=[worker])
            for at, (shard, worker) in enumerate(pairs)
        ]

    def _swept(self, generator: int, total: Any) -> Any:
        return self._sum(self._on_each(WorkerShard.sweep, generator, total))

    def _sum(self, parts: list[Any]) -> Any:
        while len(parts) > 1:
            parts = [
                self._client.submit(added, *parts[at : at + _ADDED_AT_ONCE], pure=False)
                for at in range(0, len(parts), _ADDED_AT_ONCE)
            ]
        return parts[0]

    def _wait_for(self, future: Any) -> None:
        # Dask's own waiting raises an error when time is up, whose traceback would keep this
        # thread's frames, with their arrays of tokens, until the next full garbage collection.
        polls = itertools.count(1)
        while not future.done():
            time.sleep(_POLL_SECONDS)
            # A task that is tied to a worker which has left or paused would wait for ever.
            is_due = next(polls) % _POLLS_BETWEEN_CHECKS == 0
            if is_due and not self._workers.keys() <= self._workers_that_are("running").keys():
                raise StaleShardError("a worker has left, or was paused")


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
