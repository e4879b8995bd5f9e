"""Chains loaded into the collapsed kernels' arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from crosstopic.inference.samplers.collapsed.kernels.arrays import State, Work
from crosstopic.inference.samplers.collapsed.kernels.loading import count_words, read_words
from crosstopic.inference.samplers.collapsed.kernels.scratch import aligned, empty_work
from crosstopic.inference.samplers.collapsed.kernels.sweep import sweep_kernel
from crosstopic.inference.samplers.protocol import Batch
from crosstopic.inference.structure.counts import Counts, Tallies
from crosstopic.inference.structure.factor import Factor
from crosstopic.inference.structure.model import Values
from crosstopic.inference.structure.run import Chain
from crosstopic.inference.structure.schedule import Schedule

if TYPE_CHECKING:
    from crosstopic.inference.samplers.collapsed.sampler import CollapsedSampler


class CollapsedBatch(Batch):
    """Chains that one call of a kernel sweeps in lockstep."""

    def __init__(
        self, sampler: CollapsedSampler, chains: Sequence[Chain], schedule: Schedule | None
    ) -> None:
        assert len(chains) <= sampler.largest_batch
        super().__init__(sampler.layout, chains, schedule)
        self.sampler, self._loaded = sampler, list(chains)
        self.state = self._empty_state()
        self.work = self._empty_work()
        for position, chain in enumerate(chains):
            self._enter(position, chain)

    def resample(self, num_sweeps: int) -> None:
        """Sweep the tokens of all chains, given their sampled values."""
        kernel = sweep_kernel(self.sampler.flags(len(self)))
        kernel(
            self.schedule.text, self.sampler.tree, self.state, self.work, self.groups, num_sweeps
        )

    def generator(self, position: int) -> int:
        """Return the state of a chain's generator."""
        return int(self.state.generator[position])

    def reseed(self, position: int, generator: int) -> None:
        """Set the state of a chain's generator."""
        self.state.generator[position] = generator

    def chain(self, position: int) -> Chain:
        """Return a copy of a chain as it is now."""
        topics, paths = self.state.topics[position], self.state.paths[position]
        chain = self._loaded[position].placed(self.schedule, topics, paths)
        chain = replace(chain, attempts=self.attempts[position])
        return replace(chain, generator=self.generator(position), values=self.values[position])

    def tallies(self, position: int) -> Tallies:
        """Return a chain's counts. Those of the words are read from the kernel's own."""
        topics = self.state.topics[position].copy()
        return Tallies(self.layout, self.schedule, topics, partial(self._word_counts, position))

    def set_chain(self, position: int, chain: Chain) -> None:
        """Replace a chain, and count it anew."""
        self.state.table[position] = self.state.list_counts[position] = 0
        self._loaded[position] = chain
        self._enter(position, chain)

    def set_values(self, position: int, values: Values) -> None:
        """Give a chain other sampled values."""
        changed = [name for name in values if values[name] is not self.values[position][name]]
        self.values[position] = values
        self._set_inputs(position, self.layout.structure.factors_of(*changed))

    def _enter(self, position: int, chain: Chain) -> None:
        state, sampler = self.state, self.sampler
        state.topics[position] = self.schedule.gather(chain.topics)
        state.paths[position] = self.schedule.gather(chain.paths)
        state.generator[position], self.values[position] = chain.generator, chain.values
        state.list_topics[position] = self.layout.num_topics
        self._enter_seeds(position)
        count_words(sampler.flags(), self.schedule.text, sampler.tree, state, position)
        self._set_inputs(position, self.layout.structure.factors)

    def _enter_seeds(self, position: int) -> None:
        """Count the seed words' priors as tokens that never move, which every kernel can weigh."""
        state, sampler, seeds = self.state, self.sampler, self.sampler.seed_counts
        dense = seeds.rows < sampler.num_dense_rows
        state.table[position, seeds.rows[dense], seeds.topics[dense]] = seeds.counts[dense]
        listed = np.flatnonzero(~dense)
        rows = seeds.rows[listed]
        slots = sampler.list_offsets[rows - sampler.num_dense_rows] + listed - seeds.offsets[rows]
        state.list_topics[position, slots] = seeds.topics[listed]
        state.list_counts[position, slots] = seeds.counts[listed]

    def _set_inputs(self, position: int, factors: Sequence[Factor]) -> None:
        parameters = self.layout.structure.parameters(self.values[position])
        for factor in factors:
            _write(self.state, position, factor.kernel_inputs(self.schedule, parameters))
            if factor.level == "word":
                row_priors = self.state.row_priors[position] = self.layout.row_priors(parameters)
                self.state.path_priors[position] = self.sampler.path_priors(row_priors)

    def _word_counts(self, position: int) -> Counts:
        state, sampler = self.state, self.sampler
        table, lists = state.table[position], state.list_counts[position]
        most = min(table.size + lists.size, state.topics.shape[1] * 2 * sampler.longest_path)
        read = partial(
            read_words, table, sampler.tree.key_lists, state.list_topics[position], lists
        )
        layout, seeds = self.layout, self.sampler.seed_counts
        counts = Counts.written_by(
            read, layout.num_rows, layout.num_topics, most + len(seeds.counts)
        )
        return Counts.of(counts.matrix() - seeds.matrix()) if len(seeds.counts) else counts

    def _empty_work(self) -> Work:
        tree, classes = self.sampler.tree, self.state.class_eta.shape[2]
        branches, paths = (
            int(np.diff(each).max()) for each in (tree.language_branches, tree.word_paths)
        )
        return empty_work(len(self), self.sampler.width, branches, paths, classes)

    def _empty_state(self) -> State:
        sampler, structure, chains = self.sampler, self.layout.structure, len(self)
        size, slots = len(self.schedule.tokens), int(sampler.list_offsets[-1])
        prior_rows = len(structure.prior.table(structure.parameters(self.values[0])))
        classes = 0 if structure.labels is None else structure.labels.num_classes
        return State(
            topics=aligned((chains, size), np.uint16),
            paths=aligned((chains, 0 if structure.forest.is_flat else size), np.uint32),
            generator=aligned((chains,), np.uint64),
            table=aligned((chains, sampler.num_dense_rows, sampler.width), np.int32),
            list_topics=aligned((chains, slots), np.uint16),
            list_counts=aligned((chains, slots), np.int32),
            row_priors=aligned((chains, self.layout.num_rows), np.float32),
            path_priors=aligned((chains, len(self.layout.key_steps)), np.float32),
            alpha=aligned((chains, prior_rows, sampler.width), np.float32),
            chi=aligned((chains,), np.float32),
            responses=np.full((chains, len(self.schedule.documents)), np.nan),
            eta=aligned((chains, sampler.width), np.float64),
            variance=aligned((chains,), np.float64),
            labels=np.full((chains, len(self.schedule.documents)), -1, np.int32),
            class_eta=aligned((chains, self.layout.num_topics, classes), np.float64),
        )


def _write(state: State, position: int, inputs: Mapping[str, Any]) -> None:
    """Copy arrays into the state's arrays of the same names, and leave their padding alone."""
    for name, values in inputs.items():
        getattr(state, name)[position, *map(slice, np.shape(values))] = values
