"""One chain on a Dask cluster, with a shard of the documents on each worker.

In a sweep, each worker draws the same φ from the summed counts, sweeps its shard, and counts it. It
also keeps the shard's sums, and adds up its terms of whatever this process asks for.

This process holds an earlier chain, and a log of all that was done to it since. Now and then each
worker leaves a copy of its state with a neighbour. If anything is lost, this process joins the
copies, deals them out again and repeats the rest of the log. No draw depends on the shards.
"""

import itertools
import operator
import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial, reduce
from operator import methodcaller
from typing import Any, TypeVar

import numpy as np

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import release, set_aside, warn
from crosstopic.inference.arrays.chain import Chain, num_draws
from crosstopic.inference.arrays.counts import Counts
from crosstopic.inference.arrays.priors import Values
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.inference.arrays.shards import ChainShard, joined
from crosstopic.inference.kernels.compiler import Array
from crosstopic.inference.partial.parts import CountsInParts
from crosstopic.inference.partial.sampler import PartialBatch, PartialSampler, next_generator
from crosstopic.inference.partial.worker import Lot, StaleShardError, Step, WorkerShard, packed
from crosstopic.inference.samplers.protocol import even_cuts
from crosstopic.inference.structure import Structure
from crosstopic.models.internal import Indices

_Result = TypeVar("_Result")

_SWEEPS_BETWEEN_COPIES = 50  # and so the most that a lost worker can cost
_MOST_ATTEMPTS = 5
_ADDED_AT_ONCE = 4
_POLL_SECONDS = 0.5
_PATIENT_POLLS = 10  # of the scheduler, while a lost worker may be restarting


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
    """A chain whose changes wait in a log until a result is needed, and then run on the workers."""

    def __init__(
        self, sampler: ClusterSampler, chains: Sequence[Chain], schedule: Schedule | None
    ) -> None:
        super().__init__(sampler, chains, schedule)
        self._client, self._stop, self._workers = sampler.client, sampler.stop, dict[str, int]()
        self._paused: dict[str, int] = {}  # the workers that got no shard, with their threads
        self._log: list[int | Step] = []  # each sweep's generator, and the steps between them
        self._shards: list[Any] = []
        self._sent = self._tasks = 0  # the log's entries, and the tasks, that each shard has had
        self._total: Any = None  # the future of their summed counts
        self._copies: list[list[Any]] = []  # of each shard: its own, and its neighbour's
        self._copied = self._uncopied_sweeps = 0  # the log's entries before those, and sweeps since
        self._fetched: dict[str, Any] = {}  # what has been read of the chain as it is now
        self._is_handed_out = False  # whether the log begins at the last `chain_with_sums`

    def resample(self, num_sweeps: int) -> None:
        """Sweep the tokens, given the sampled values."""
        for _ in range(num_sweeps):
            if self._uncopied_sweeps >= _SWEEPS_BETWEEN_COPIES:
                self._retried(self._leave_copies)
            self._generator = next_generator(self._generator)
            self._uncopied_sweeps += 1
            self._note(self._generator)

    def set_values(self, position: int, values: Values) -> None:
        """Give the chain other sampled values."""
        self.values[0] = values
        self._note(methodcaller("set_values", values))

    def renumber(self, position: int, language: int, numbers: Indices) -> None:
        """Give one language's tokens the topic ``numbers[k]`` in place of k."""
        self._note(methodcaller("renumber", language, numbers))

    def keep(self, position: int, sweep: int, counts: Counts) -> None:
        """Have the workers add to their sums whatever is due at a sweep."""
        self._note(methodcaller("keep", sweep))

    def counts(self, position: int) -> Counts:
        """Return the chain's counts, of which the workers add up the totals."""

        def branches(method: Any, arguments: Any, seed: int | None) -> list[Any]:
            names = method.__self__.kind, method.__name__
            return self._read(methodcaller("branches", *names, arguments, seed))

        given = self.layout, self.schedule, self._count_words, self._count_paths
        return CountsInParts(*given, lambda: self.assignments()[0], branches)

    def assignments(self) -> tuple[Array, Array]:
        """Fetch the topics and the paths in sweep order."""
        if "assignments" not in self._fetched:
            by_kind = zip(*self._read(methodcaller("assignments")), strict=True)
            self._fetched["assignments"] = [set_aside(np.concatenate(own)) for own in by_kind]
        topics, paths = self._fetched["assignments"]
        return topics, paths

    def chain_with_sums(self, position: int) -> Chain:
        """Fetch the chain as it is now, with all that it has kept."""
        if self._log:
            self._retried(self._take_back)
        self._is_handed_out = True
        chain = replace(self._loaded, generator=self._generator, attempts=self.attempts[0])
        return replace(chain, sums=self.sums[0])

    def save_shards(self, write: Callable[[ChainShard], _Result]) -> list[_Result] | None:
        """Have each worker ``write`` what it adds to the last `chain_with_sums`, if they can."""
        if not self._is_handed_out:
            return None
        results = self._read(self._saving(write))
        return results if self._is_handed_out else None  # a worker may have been lost meanwhile

    def set_chain(self, position: int, chain: Chain) -> None:
        """Replace the chain, which is then dealt out anew."""
        self.chain_with_sums(0)  # the sums stay
        self._take(chain)
        self._log, self._shards, self._fetched, self._is_handed_out = [], [], {}, False

    def _path_counts(self) -> Any:
        if "counts" not in self._fetched:
            self._fetched["counts"] = self._retried(lambda: self._gathered([self._total])[0])
        return self._fetched["counts"]

    def _note(self, entry: int | Step) -> None:
        self._log.append(entry)
        self._fetched = {}

    def _saving(self, write: Callable[[ChainShard], Any]) -> Step:
        return methodcaller("save", write, self._generator, self.attempts[0])

    def _read(self, step: Step) -> list[Any]:
        """Return each shard's result of a step that changes nothing."""
        return self._retried(lambda: self._gathered(self._on_each(WorkerShard.read, step)))

    def _retried(self, work: Callable[[], _Result]) -> _Result:
        """Bring the shards up to date and do some work, from the last copies if one is lost."""
        from distributed import KilledWorker

        for _ in range(_MOST_ATTEMPTS):
            try:
                self._catch_up()
                return work()
            except (CancelledError, KilledWorker, OSError, StaleShardError) as error:
                self._shards, cause = [], f"{type(error).__name__}: {error}"
                if self._client.status != "running":
                    raise CrosstopicError(
                        "the Dask scheduler cannot be reached any more; start it again, and resume "
                        "from the last checkpoint"
                    ) from error
        raise CrosstopicError(
            f"the Dask cluster keeps losing the chain's shards ({cause:.200}); check that its "
            "workers have enough memory"
        )

    def _catch_up(self) -> None:
        """Send the rest of the log, as one task for each sweep and the steps that follow it."""
        if not self._shards:
            self._deal()
        elif self._sent == len(self._log):
            return
        # The first task sweeps nothing, so that no task descends from those of earlier calls.
        tasks: list[tuple[int | None, list[Step]]] = [(None, [])]
        for entry in self._log[self._sent :]:
            if isinstance(entry, int):
                tasks.append((entry, []))
            else:
                tasks[-1][1].append(entry)
        self._sent, self._total = len(self._log), None
        for generator, steps in tasks:
            counts = self._on_each(WorkerShard.advance, generator, self._total, steps)
            self._total, self._tasks = self._sum(counts), self._tasks + 1
        self._wait_for(self._total)

    def _leave_copies(self) -> None:
        """Leave each shard's state with the next worker, and make room for any that have joined."""
        if len(self._shards) == 1:
            self._take_back()
        else:
            states = self._on_each(WorkerShard.read, self._saving(packed))
            hold = partial(self._client.submit, WorkerShard.hold, pure=False)
            places = list(zip(self._shards, self._workers, strict=False))
            # Each copy is a result of its own, since Dask drops either of two replicas of one.
            copies = [
                [hold(shard, state, workers=[worker]) for shard, worker in pair]
                for state, *pair in zip(states, places, places[1:] + places[:1], strict=True)
            ]
            for future in itertools.chain(*copies):
                self._wait_for(future)
            for state in states:  # or Dask would redo a lost one, fail, and spoil the good copy
                state.release()
            self._copies, self._copied = copies, len(self._log)
        self._uncopied_sweeps = 0
        if self._client.nthreads() != self._workers | self._paused:
            self._shards = []

    def _take_back(self) -> None:
        self._join(self._on_each(WorkerShard.read, self._saving(packed)), len(self._log))
        self._log, self._sent, self._uncopied_sweeps = [methodcaller("forget")], 0, 0

    def _join(self, states: Sequence[Any], entries: int) -> None:
        """Let the log begin after so many ``entries``, when the shards had the packed states."""
        shards = [self._unpacked(state) for state in states]
        chain = joined(replace(self._loaded, sums=self.sums[0]), shards, len(self.layout.groups))
        self._loaded, self.sums[0], self._log = chain, chain.sums, self._log[entries:]
        self._copies, self._is_handed_out = [], False

    def _unpacked(self, state: Any) -> Any:
        def item(at: int) -> Any:
            return self._gathered([self._client.submit(operator.getitem, state, at, pure=False)])[0]

        return pickle.loads(item(0), buffers=map(set_aside, map(item, itertools.count(1))))

    def _deal(self) -> None:
        """Give each worker consecutive parts, with tokens in proportion to its threads."""
        self._workers = self._wait_for_workers()
        left = [[each for each in pair if each.status == "finished"] for pair in self._copies]
        if left and all(left):  # or else the whole log is repeated
            self._join([each[0] for each in left], self._copied)
        self._sent = self._tasks = 0
        self._shards = [
            self._client.scatter([shard], workers=[worker], hash=False)[0]
            for shard, worker in zip(self._new_shards(), self._workers, strict=False)
        ]

    def _new_shards(self) -> Iterator[WorkerShard]:
        structure, chain, threads = self.structure, self._loaded, list(self._workers.values())
        offsets = self.schedule.group_tokens[[0, *(part.stop for part in self._parts)]]
        is_swept = self._is_swept()
        for numbers, own in zip(even_cuts(offsets, threads), threads, strict=False):
            parts = self._parts[numbers.start : numbers.stop]
            first, stop = parts[0].start, parts[-1].stop
            schedule = self.schedule.cut(range(first, stop))
            lot = Lot(
                num_topics=structure.num_topics,
                factors=structure.factors,
                priors=structure.priors,
                schedule=schedule,
                first_group=first,
                first_part=numbers.start,
                parts=[range(part.start - first, part.stop - first) for part in parts],
                is_swept=is_swept[first:stop],
                borrowed=None if self._borrowed is None else self._borrowed[first:stop],
                most_draws=num_draws(len(chain.topics)),
                threads=own,
            )
            topics, paths = schedule.gather(chain.topics), schedule.gather(chain.paths)
            yield WorkerShard(lot, Chain(topics, paths, 0, chain.values))
            release(schedule.text.words), release(schedule.tokens)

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
            time.sleep(_POLL_SECONDS)
            polls += 1
        self._paused = self._workers_that_are("paused")
        if self._paused:
            warn(f"Dask has paused {', '.join(self._paused)} for lack of memory; the others go on")
        return workers

    def _workers_that_are(self, status: str) -> dict[str, int]:
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        return {name: own["nthreads"] for name, own in workers.items() if own["status"] == status}

    def _on_each(self, task: Any, *arguments: Any) -> list[Any]:
        """Submit a task beside each shard."""
        submit = partial(self._client.submit, task, pure=False)
        pairs = zip(self._shards, self._workers, strict=False)
        return [submit(shard, self._tasks, *arguments, workers=[worker]) for shard, worker in pairs]

    def _sum(self, parts: list[Any]) -> Any:
        while len(parts) > 1:
            parts = [
                self._client.submit(added, *parts[at : at + _ADDED_AT_ONCE], pure=False)
                for at in range(0, len(parts), _ADDED_AT_ONCE)
            ]
        return parts[0]

    def _gathered(self, futures: list[Any]) -> list[Any]:
        for future in futures:
            self._wait_for(future)
        return list(self._client.gather(futures))

    def _wait_for(self, future: Any) -> None:
        # Dask's own waiting raises an error when time is up, whose traceback would keep this
        # thread's frames, with their arrays of tokens, until the next full garbage collection.
        is_done = threading.Event()
        future.add_done_callback(lambda _: is_done.set())
        while not is_done.wait(_POLL_SECONDS):
            # A task that is tied to a worker which has left or paused would wait for ever.
            if not self._workers.keys() <= self._workers_that_are("running").keys():
                raise StaleShardError("a worker has left, or was paused")
        if future.status == "error":
            raise future.exception()
        if future.status != "finished":
            raise StaleShardError(f"a task was {future.status}")


def added(*parts: Any) -> Any:
    """Return the sum of some shards' counts."""
    return reduce(operator.add, parts)
