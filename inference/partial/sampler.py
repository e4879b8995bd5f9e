"""The partially collapsed sampler (Magnusson, Jonsson, Villani and Broman, 2018)."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crosstopic.inference.arrays.chain import Chain
from crosstopic.inference.arrays.counts import Counts, LanguageCounts
from crosstopic.inference.arrays.priors import Values
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.inference.arrays.tables import CountTable
from crosstopic.inference.kernels.compiler import Array
from crosstopic.inference.partial.arrays import Inputs, PathCounts, inputs_of, shard_of, tree_of
from crosstopic.inference.partial.gammas import STRIDE
from crosstopic.inference.partial.parts import CountsInParts, Parts, parts_of
from crosstopic.inference.partial.shard import STEPS, ShardTables, TaskQueue, padded
from crosstopic.inference.partial.sweep import COUNT
from crosstopic.inference.samplers.protocol import Batch, check_factors
from crosstopic.inference.structure import Structure


class PartialSampler:
    """Sweeps that draw φ given the counts, and then each group's tokens with θ integrated out.

    Given φ the groups are independent, so one chain spreads over ``threads``. No draw depends on
    their number.
    """

    largest_batch = 1

    def __init__(self, structure: Structure, threads: int = 1) -> None:
        check_factors(structure)
        self.structure, self.threads, self.tree = structure, threads, tree_of(structure.layout)

    def chain_bytes(self) -> int:
        """Estimate the memory that one chain takes while it is sampled."""
        tree, flat = self.tree, self.structure.forest.is_flat
        paths, tokens = len(tree.path_steps), len(self.structure.tokens.words)
        rows = len(tree.edge_nodes) + len(tree.piece_edges) + len(tree.node_pieces)
        rows += 0 if flat else paths + len(tree.word_paths)
        slots = min(paths * tree.num_topics, tokens * paths // len(tree.word_paths))
        return 4 * rows * padded(tree.num_topics) + 6 * slots + tokens * (6 if flat else 18)

    def with_free_paths(self) -> "PartialSampler":
        """Return this sampler, which draws every token's path in every sweep."""
        return self

    def load(self, chains: Sequence[Chain], schedule: Schedule | None = None) -> "PartialBatch":
        """Return a chain ready to sweep a schedule, by default the whole corpus."""
        return ThreadedBatch(self, chains, schedule)


def next_generator(generator: int) -> int:
    """Return the state that decides the next sweep's streams."""
    return (generator + STRIDE) % 2**64


class PartialBatch(Batch):
    """A chain, wherever its tokens are swept. Each sweep draws φ anew, so it is not kept."""

    def __init__(
        self, sampler: PartialSampler, chains: Sequence[Chain], schedule: Schedule | None
    ) -> None:
        super().__init__(sampler.structure, chains, schedule)
        self.sampler, self._parts = sampler, parts_of(self.schedule)
        self._take(*chains)

    def generator(self, position: int) -> int:
        """Return the state of the chain's generator."""
        return self._generator

    def reseed(self, position: int, generator: int) -> None:
        """Set the state of the chain's generator."""
        self._generator = generator

    def chain(self, position: int) -> Chain:
        """Return a copy of the chain as it is now."""
        chain = self._loaded.placed(self.schedule, *self.assignments())
        chain = replace(chain, attempts=self.attempts[0])
        return replace(chain, generator=self._generator, values=self.values[0])

    def language_counts(self, position: int, language: int) -> LanguageCounts:
        """Return one language's part of the chain's counts."""

        def count_words() -> CountTable:
            own = np.flatnonzero(self.layout.forest.path_languages == language)
            return CountTable.of(self.layout.row_paths[:, own] @ self._path_counts()[own])

        return LanguageCounts(self.counts(0), language, count_words)

    @abstractmethod
    def assignments(self) -> tuple[Array, Array]:
        """Return the topics and the paths in sweep order, to be read before the next sweep."""

    @abstractmethod
    def _path_counts(self) -> Any:
        """Return the sparse (path, topic) counts."""

    def _count_words(self) -> CountTable:
        return CountTable.of(self.layout.row_paths @ self._path_counts())

    def _count_paths(self) -> Array:
        return np.asarray(self._path_counts().sum(axis=1))

    def _take(self, chain: Chain) -> None:
        self._loaded, self._generator, self.values[0] = chain, chain.generator, chain.values
        self._borrowed = None
        if len(self.schedule.text.link_sources):  # the sources are never swept beside the targets
            self._borrowed = Counts.of(self.layout, chain, self.schedule).borrowed

    def _is_swept(self) -> Array:
        return np.isin(self.schedule.all_groups, self.groups)


class _Ahead(NamedTuple):
    """A sweep that has begun before its turn, and the state that it began from."""

    tasks: TaskQueue
    generator: int
    topics: Array
    paths: Array
    counts: PathCounts


class ThreadedBatch(PartialBatch):
    """A chain that is one shard in this process.

    Records, sums and moves take one thread. So while it reads a copy of the chain, the others
    begin the next sweep, which is thrown away if the chain is changed before its turn.
    """

    def __init__(
        self, sampler: PartialSampler, chains: Sequence[Chain], schedule: Schedule | None
    ) -> None:
        super().__init__(sampler, chains, schedule)
        self._part_schedules = [self.schedule.cut(groups) for groups in self._parts]
        topics, paths = self._in_sweep_order(self._loaded)
        given = sampler.tree, shard_of(self.schedule, self._is_swept()), self._inputs()
        self.tables = ShardTables(*given, topics, paths, sampler.threads)
        self._ahead: _Ahead | None = None

    def resample(self, num_sweeps: int) -> None:
        """Sweep the tokens, given the sampled values."""
        for _ in range(num_sweeps):
            self._generator = next_generator(self._generator)
            if self._ahead and self._ahead.generator == self._generator:
                self._ahead.tasks.finish()
                self._ahead = None
            else:
                self._turn_back()
                self.tables.do(STEPS, self._generator)

    def set_values(self, position: int, values: Values) -> None:
        """Give the chain other sampled values."""
        self._turn_back()
        self.values[0] = values
        self.tables.inputs = self._inputs()

    def set_chain(self, position: int, chain: Chain) -> None:
        """Replace the chain, and count it anew."""
        self._take(chain)
        self._enter(*self._in_sweep_order(chain))

    def counts(self, position: int) -> Counts:
        """Return the chain's counts."""
        topics = self.assignments()[0].copy()
        parts = Parts(self.layout, self._part_schedules, topics)
        given = self.layout, self.schedule, self._count_words, self._count_paths
        return CountsInParts(*given, lambda: topics, lambda *asked: [parts.branches(*asked)])

    def assignments(self) -> tuple[Array, Array]:
        """Return the kernels' own arrays, or a copy if the next sweep has those."""
        state = self.tables.state
        if not self._ahead and self._runs_ahead and self.tables.threads > 1:
            counts = PathCounts(*(each.copy() for each in self.tables.counts))
            kept = state.topics.copy(), state.paths.copy(), counts
            generator = next_generator(self._generator)
            self._ahead = _Ahead(self.tables.start(STEPS, generator), generator, *kept)
        held = self._ahead or state
        return held.topics, held.paths

    @property
    def _runs_ahead(self) -> bool:
        return self.continues and not self.structure.priors.sampled  # or every sweep would be lost

    def _in_sweep_order(self, chain: Chain) -> tuple[Array, Array]:
        return self.schedule.gather(chain.topics), self.schedule.gather(chain.paths)

    def _inputs(self) -> Inputs:
        return inputs_of(self.structure, self.schedule, self.values[0], self._borrowed)

    def _enter(self, topics: Array, paths: Array) -> None:
        if self._ahead:
            self._ahead.tasks.abandon()
            self._ahead = None
        self.tables.state.topics[:], self.tables.state.paths[:] = topics, paths
        self.tables.inputs = self._inputs()
        self.tables.do([COUNT])

    def _turn_back(self) -> None:
        if self._ahead:
            self._enter(self._ahead.topics, self._ahead.paths)

    def _path_counts(self) -> Any:
        return self.tables.path_counts(self._ahead.counts if self._ahead else None)
