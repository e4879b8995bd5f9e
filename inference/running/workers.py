"""Advance chains by a stretch of sweeps: on threads, or through any executor."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from crosstopic.inference.running.starts import start_chain
from crosstopic.inference.samplers.collapsed.sampler import Chain, Sampler
from crosstopic.inference.structure.counts import Tallies
from crosstopic.inference.structure.density import log_joint
from crosstopic.inference.structure.history import Record
from crosstopic.inference.structure.layout import Layout

_Result = TypeVar("_Result")
_FEW_TOKENS = 2_000  # below this, threads only wait for each other


@dataclass(frozen=True)
class Stretch:
    """The sweeps after ``first`` up to ``last``, and what to record on the way."""

    first: int
    last: int
    record_every: int
    keep: tuple[str, ...]
    snapshots: bool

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


def advance(sampler: Sampler, stretch: Stretch) -> list[list[Observation]]:
    """Run a stretch, and return each chain's observations."""
    observations: list[list[Observation]] = [[] for _ in range(len(sampler))]
    done = stretch.first
    for sweep in stretch.recorded:
        sampler.sweep(sweep - done)
        done = sweep
        for position, own in enumerate(observations):
            tallies, values = sampler.tallies(position), sampler.values[position]
            record: Record = {"log_joint": log_joint(sampler.layout, tallies, values), **values}
            if not (stretch.keep or stretch.snapshots):
                own.append(Observation(record))
                continue
            chain = sampler.chain(position)
            keepable = {"assignments": chain.topics, "paths": chain.paths}
            record |= {name: keepable[name] for name in stretch.keep}
            own.append(
                Observation(record, chain, tallies) if stretch.snapshots else Observation(record)
            )
    sampler.sweep(stretch.last - done)
    return observations


class Threads:
    """Keeps the chains loaded in this process, in batches that threads run side by side."""

    token_draws = 6_000_000  # of one stretch: short enough for a progress bar and for Ctrl-C
    records_between_monitors = 1

    def __init__(self, layout: Layout, workers: int | None, stop: threading.Event) -> None:
        if workers is None:
            workers = 1 if len(layout.tokens.words) < _FEW_TOKENS else _usable_cores()
        self.layout, self.workers, self.stop = layout, workers, stop
        self.samplers: list[Sampler] = []

    def start(self, seed: int, num_chains: int, init: str) -> list[Chain]:
        """Start new chains."""
        return self._map(
            lambda number: start_chain(self.layout, seed, number, init, self.stop),
            range(num_chains),
        )

    def load(self, chains: Sequence[Chain]) -> None:
        """Spread chains over as few batches as keep every worker busy."""
        rounds = -(-len(chains) // (self.workers * self.layout.largest_batch))
        batches = np.array_split(np.arange(len(chains)), min(len(chains), rounds * self.workers))
        self.samplers = self._map(
            lambda batch: Sampler(self.layout, [chains[number] for number in batch]), batches
        )

    def advance(self, stretch: Stretch) -> list[list[Observation]]:
        """Run a stretch in every chain."""
        batches = self._map(lambda sampler: advance(sampler, stretch), self.samplers)
        return [observations for batch in batches for observations in batch]

    def chains(self) -> list[Chain]:
        """Return the chains as they are now."""
        return [each.chain(position) for each in self.samplers for position in range(len(each))]

    def _map(self, work: Callable[[Any], _Result], items: Sequence[Any]) -> list[_Result]:
        if self.workers == 1 or len(items) == 1:
            return [work(item) for item in items]
        with futures.ThreadPoolExecutor(self.workers, "crosstopic") as pool:
            return list(pool.map(work, items))


class Remote:
    """Sends each chain through an executor for each stretch. A lost task can be repeated."""

    token_draws = 400_000_000  # so that sending and loading a chain cost little beside its sweeps
    records_between_monitors = 10

    def __init__(self, layout: Layout, executor: futures.Executor, stop: threading.Event) -> None:
        self.layout, self.executor, self.stop = layout, executor, stop
        self._chains: list[Chain] = []

    def start(self, seed: int, num_chains: int, init: str) -> list[Chain]:
        """Start new chains."""
        return self._map(start_chain, [(seed, number, init) for number in range(num_chains)])

    def load(self, chains: Sequence[Chain]) -> None:
        """Take chains to go on from."""
        self._chains = list(chains)

    def advance(self, stretch: Stretch) -> list[list[Observation]]:
        """Run a stretch in every chain."""
        results = self._map(_advance_alone, [(chain, stretch) for chain in self._chains])
        self._chains = [chain for chain, _ in results]
        return [observations for _, observations in results]

    def chains(self) -> list[Chain]:
        """Return the chains as they are now."""
        return self._chains

    def _map(self, work: Callable[..., _Result], tasks: Iterable[tuple[Any, ...]]) -> list[_Result]:
        submitted = [self.executor.submit(work, self.layout, *task) for task in tasks]
        try:
            while futures.wait(submitted, timeout=0.2).not_done:
                if self.stop.is_set():
                    raise KeyboardInterrupt
            return [future.result() for future in submitted]
        finally:
            for future in submitted:
                future.cancel()


def _advance_alone(
    layout: Layout, chain: Chain, stretch: Stretch
) -> tuple[Chain, list[Observation]]:
    sampler = Sampler(layout, [chain])
    observations = [Observation(each.record, each.chain) for each in advance(sampler, stretch)[0]]
    return sampler.chain(0), observations


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C into a flag, so that it never lands in the middle of a sweep."""
    stop = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield stop
        return

    def note(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
