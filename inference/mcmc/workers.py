"""Choose a sampler, and advance its chains by some sweeps: on threads, or by an executor."""

import ctypes
import math
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.arrays.chain import Chain, Sums, is_drawn, is_summed, num_draws
from crosstopic.inference.arrays.checks import usable_bytes
from crosstopic.inference.arrays.counts import Counts
from crosstopic.inference.arrays.history import Record
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.collapsed.sampler import CollapsedSampler
from crosstopic.inference.mcmc.starts import start_chain
from crosstopic.inference.options import ProcessOptions
from crosstopic.inference.partial.cluster import ClusterBatch, ClusterSampler
from crosstopic.inference.partial.sampler import PartialSampler
from crosstopic.inference.samplers.moves import begin_moves, moves_for
from crosstopic.inference.samplers.protocol import Batch, Sampler, usable_cores
from crosstopic.inference.state import FitState
from crosstopic.inference.structure import Structure

_Result = TypeVar("_Result")
_MANY_TOKENS = 2_000_000

_FEW_TOKENS = 2_000  # below this, threads only wait for each other


SAMPLERS: dict[str, Callable[[Structure], Sampler]] = {
    "collapsed": CollapsedSampler,
    "partial": PartialSampler,
}


@dataclass(frozen=True)
class Segment:
    """The sweeps after ``first`` up to ``last``, and what to record on the way."""

    first: int
    last: int
    record_every: int
    keep: tuple[str, ...]
    snapshots: bool
    has_sums: bool = False  # whether the posterior's sums and draws are kept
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
    counts: Counts | None = None


def advance(batch: Batch, segment: Segment) -> list[list[Observation]]:
    """Run a segment, bring each chain's sums up to date, and return its observations."""
    observations: list[list[Observation]] = [[] for _ in range(len(batch))]
    done, moves = segment.first, moves_for(batch.structure, segment.moves)
    most_draws = num_draws(len(batch.layout.tokens.words))
    begin_moves(batch, segment.moves)
    batch.continues = segment.continues
    for sweep in range(segment.first + 1, segment.last + 1):
        is_kept = segment.has_sums and (is_summed(sweep) or is_drawn(sweep, most_draws))
        if not (is_kept or sweep in segment.recorded):
            continue
        batch.sweep(sweep - done, moves)
        done = sweep
        for position, own in enumerate(observations):
            counts = batch.counts(position)
            if is_kept:
                batch.keep(position, sweep, counts)
            if sweep in segment.recorded:
                own.append(_observe(batch, position, counts, segment))
            del counts  # before the next are made
    batch.sweep(segment.last - done, moves)
    return observations


def _observe(batch: Batch, position: int, counts: Counts, segment: Segment) -> Observation:
    values = batch.values[position]
    record: Record = {"log_joint": batch.structure.log_joint(counts, values), **values}
    if not (segment.keep or segment.snapshots):
        return Observation(record)
    chain = replace(batch.chain(position), sums=Sums())
    keepable = {"assignments": chain.topics, "paths": chain.paths}
    record |= {name: keepable[name] for name in segment.keep}
    if not segment.snapshots:
        return Observation(record)
    return Observation(record, chain, counts.detached())


class Threads:
    """Keeps the chains loaded in this process, in batches that threads run side by side."""

    token_draws = 6_000_000  # of one segment: short enough for a progress bar and for Ctrl-C
    records_between_monitors = 1

    def __init__(self, sampler: Sampler, workers: int | None, stop: threading.Event) -> None:
        self.sampler, self.workers, self.stop = sampler, workers or default_workers(sampler), stop
        self.batches: list[Batch] = []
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

    def advance(self, segment: Segment) -> list[list[Observation]]:
        """Run a segment in every chain."""
        batches = self._map(lambda batch: advance(batch, segment), self.batches)
        return [observations for batch in batches for observations in batch]

    def chains(self) -> list[Chain]:
        """Return the chains as they are now."""
        return [each.chain_with_sums(at) for each in self.batches for at in range(len(each))]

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
    batch = sampler.load([chain])
    (observations,) = advance(batch, segment)
    without_counts = [Observation(each.record, each.chain) for each in observations]
    return batch.chain_with_sums(0), without_counts


def runner_for(
    state: FitState, options: ProcessOptions, stop: threading.Event, num_chains: int
) -> Threads | Remote:
    """Return what will run the chains, unless they cannot fit into memory."""
    structure, saved = state.structure, state.options
    client = getattr(options.executor, "dask_client", None)
    in_shards = client is not None and saved.sampler == "partial"
    sampler = (
        ClusterSampler(structure, client, stop) if in_shards else SAMPLERS[saved.sampler](structure)
    )
    num_records = state.planned_sweeps // saved.record_every
    check_memory(sampler, num_chains, num_records, len(tuple(saved.keep)))
    structure.layout.schedule  # noqa: B018 (built once here, not by each thread)
    if in_shards:
        return Threads(sampler, 1, stop)  # the chains take turns, each with all the workers
    if options.executor is not None:
        return Remote(sampler, options.executor, stop)
    workers = options.workers or default_workers(sampler)
    if isinstance(sampler, PartialSampler):
        # Whole chains never wait for each other, so as many run side by side as leave none idle.
        side_by_side = math.gcd(workers, num_chains)
        sampler.threads, workers = workers // side_by_side, side_by_side
    return Threads(sampler, workers, stop)


def shard_savers(runner: Threads | Remote) -> list[Callable[[Any], Any]]:
    """Return each chain's `ClusterBatch.save_shards`, or nothing if they are not in shards."""
    batches = runner.batches if isinstance(runner, Threads) else []
    return [each.save_shards for each in batches if isinstance(each, ClusterBatch)]


def default_workers(sampler: Sampler) -> int:
    """Return one thread for each usable core, unless the corpus is tiny."""
    if len(sampler.structure.tokens.words) < _FEW_TOKENS:
        return 1
    return usable_cores()


def check_memory(sampler: Sampler, num_chains: int, num_records: int, num_kept: int) -> None:
    """Refuse chains and a trace that need more memory than there is."""
    layout = sampler.structure.layout
    sampled = sum(math.prod(prior.shape) for prior in layout.priors.sampled.values())
    # A record is held twice while it joins the trace, and has some overhead as a Python object.
    record = 2 * (4 * num_kept * len(layout.tokens.words) + 8 * sampled) + 300
    chains = num_chains * (sampler.chain_bytes() + _sums_bytes(layout))
    trace = num_chains * num_records * record
    if chains + trace > (usable := usable_bytes()):
        advice = "fewer chains or topics, or a larger min_df"
        if trace > chains:
            advice = "a larger record_every, or keep less"
        raise CrosstopicError(
            f"this fit needs about {(chains + trace) / 1e9:,.1f} GB of memory, but only "
            f"{usable / 1e9:,.1f} GB are free; try {advice}"
        )


def release_memory(layout: Layout) -> None:
    """Hand freed pages back to the system. glibc would keep more of them than a run uses."""
    is_worthwhile = sys.platform == "linux" and len(layout.tokens.words) >= _MANY_TOKENS
    if is_worthwhile and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))


def _sums_bytes(layout: Layout) -> int:
    """Estimate a chain's sums: two blocks, in which a token has been in up to three topics."""
    tokens, rows = len(layout.tokens.words), len(layout.groups) + layout.num_rows
    return 2 * 8 * min(rows * layout.num_topics, 3 * tokens) + 2 * num_draws(tokens) * tokens
