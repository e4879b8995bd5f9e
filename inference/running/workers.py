"""Advance chains by a segment of sweeps: on threads, or through any executor."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from crosstopic.inference.running.starts import start_chain
from crosstopic.inference.running.summing import is_due, summed
from crosstopic.inference.samplers.choosing import begin_moves, moves_for
from crosstopic.inference.samplers.protocol import Batch, Sampler
from crosstopic.inference.samplers.spreading import usable_cores
from crosstopic.inference.structure.counts import Tallies
from crosstopic.inference.structure.history import Record
from crosstopic.inference.structure.run import Chain
from crosstopic.inference.structure.sums import Sums

_Result = TypeVar("_Result")
_FEW_TOKENS = 2_000  # below this, threads only wait for each other


@dataclass(frozen=True)
class Segment:
    """The sweeps after ``first`` up to ``last``, and what to record on the way."""

    first: int
    last: int
    record_every: int
    keep: tuple[str, ...]
    snapshots: bool
    summing: bool = False
    moves: tuple[str, ...] = ()
    continues: bool = False  # whether another is planned

    @property
    def recorded(self) -> range:
        """The sweeps that are recorded."""
        every = self.record_every
        return range((self.first // every + 1) * every, self.last + 1, every)


@dataclass(frozen=True, eq=False)
class Observation:
    """One chain at one recorded sweep. Monitors need the chain, and are spared a recount."""

    record: Record
    chain: Chain | None = None
    tallies: Tallies | None = None


def advance(batch: Batch, sums: list[Sums], segment: Segment) -> list[list[Observation]]:
    """Run a segment, bring each chain's ``sums`` up to date, and return its observations."""
    observations: list[list[Observation]] = [[] for _ in range(len(batch))]
    done, moves = segment.first, moves_for(batch.layout, segment.moves)
    begin_moves(batch, segment.moves)
    batch.continues = segment.continues
    for sweep in range(segment.first + 1, segment.last + 1):
        summing = segment.summing and is_due(batch.layout, sweep)
        if not (summing or sweep in segment.recorded):
            continue
        batch.sweep(sweep - done, moves)
        done = sweep
        for position, own in enumerate(observations):
            tallies = batch.tallies(position)
            if summing:
                sums[position] = summed(sums[position], sweep, batch, position, tallies)
            if sweep in segment.recorded:
                own.append(_observe(batch, position, tallies, segment))
            del tallies  # before the next are made
    batch.sweep(segment.last - done, moves)
    return observations


def _observe(batch: Batch, position: int, tallies: Tallies, segment: Segment) -> Observation:
    values = batch.values[position]
    record: Record = {"log_joint": tallies.log_joint(values), **values}
    if not (segment.keep or segment.snapshots):
        return Observation(record)
    chain = replace(batch.chain(position), sums=Sums())
    keepable = {"assignments": chain.topics, "paths": chain.paths}
    record |= {name: keepable[name] for name in segment.keep}
    return Observation(record, chain, tallies) if segment.snapshots else Observation(record)


class Threads:
    """Keeps the chains loaded in this process, in batches that threads run side by side."""

    token_draws = 6_000_000  # of one segment: short enough for a progress bar and for Ctrl-C
    records_between_monitors = 1

    def __init__(self, sampler: Sampler, workers: int | None, stop: threading.Event) -> None:
        self.sampler, self.workers, self.stop = sampler, workers or default_workers(sampler), stop
        self.batches: list[Batch] = []
        self.sums: dict[Batch, list[Sums]] = {}
        self._pool: futures.Executor | None = None

    @contextmanager
    def same_threads(self) -> Iterator[None]:
        """Run all segments on one pool. Each new thread may get a heap that glibc never trims."""
        with futures.ThreadPoolExecutor(self.workers, "crosstopic") as self._pool:
            try:
                yield
            finally:
                self._pool = None

    def start(self, seed: int, num_chains: int, init: str) -> list[Chain]:
        """Start new chains."""
        return self._map(
            lambda number: start_chain(self.sampler, seed, number, init, self.stop),
            range(num_chains),
        )

    def load(self, chains: Sequence[Chain]) -> None:
        """Spread chains over as few batches as keep every worker busy."""
        rounds = -(-len(chains) // (self.workers * self.sampler.largest_batch))
        batches = np.array_split(np.arange(len(chains)), min(len(chains), rounds * self.workers))
        self.batches = self._map(
            lambda batch: self.sampler.load([chains[number] for number in batch]), batches
        )
        self.sums = {
            batch: [chains[number].sums for number in numbers]
            for batch, numbers in zip(self.batches, batches, strict=True)
        }

    def advance(self, segment: Segment) -> list[list[Observation]]:
        """Run a segment in every chain."""
        batches = self._map(lambda batch: advance(batch, self.sums[batch], segment), self.batches)
        return [observations for batch in batches for observations in batch]

    def chains(self) -> list[Chain]:
        """Return the chains as they are now."""
        return [
            replace(batch.chain(position), sums=own)
            for batch, sums in self.sums.items()
            for position, own in enumerate(sums)
        ]

    def _map(self, work: Callable[[Any], _Result], items: Sequence[Any]) -> list[_Result]:
        if self.workers == 1 or len(items) == 1:
            return [work(item) for item in items]
        with nullcontext() if self._pool else self.same_threads():
            assert self._pool is not None
            return list(self._pool.map(work, items))


class Remote:
    """Sends each chain through an executor for each segment. A lost task can be repeated."""

    token_draws = 400_000_000  # so that sending and loading a chain cost little beside its sweeps
    records_between_monitors = 10

    def __init__(self, sampler: Sampler, executor: futures.Executor, stop: threading.Event) -> None:
        self.sampler, self.executor, self.stop = sampler, executor, stop
        self._chains: list[Chain] = []

    def start(self, seed: int, num_chains: int, init: str) -> list[Chain]:
        """Start new chains."""
        return self._map(start_chain, [(seed, number, init) for number in range(num_chains)])

    def load(self, chains: Sequence[Chain]) -> None:
        """Take chains to go on from."""
        self._chains = list(chains)

    def advance(self, segment: Segment) -> list[list[Observation]]:
        """Run a segment in every chain."""
        results = self._map(_advance_alone, [(chain, segment) for chain in self._chains])
        self._chains = [chain for chain, _ in results]
        return [observations for _, observations in results]

    def chains(self) -> list[Chain]:
        """Return the chains as they are now."""
        return self._chains

    def _map(self, work: Callable[..., _Result], tasks: Iterable[tuple[Any, ...]]) -> list[_Result]:
        submitted = [self.executor.submit(work, self.sampler, *task) for task in tasks]
        try:
            while futures.wait(submitted, timeout=0.2).not_done:
                if self.stop.is_set():
                    raise KeyboardInterrupt
            return [future.result() for future in submitted]
        finally:
            for future in submitted:
                future.cancel()


def _advance_alone(
    sampler: Sampler, chain: Chain, segment: Segment
) -> tuple[Chain, list[Observation]]:
    batch, sums = sampler.load([chain]), [chain.sums]
    (observations,) = advance(batch, sums, segment)
    without_counts = [Observation(each.record, each.chain) for each in observations]
    return replace(batch.chain(0), sums=sums[0]), without_counts


def default_workers(sampler: Sampler) -> int:
    """Return one thread for each usable core, unless the corpus is tiny."""
    if len(sampler.layout.tokens.words) < _FEW_TOKENS:
        return 1
    return usable_cores()
