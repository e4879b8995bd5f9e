"""A batch of chains, loaded into the kernels' arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from crosstopic.inference.kernels.arrays import Array, State, Work
from crosstopic.inference.kernels.scratch import aligned, empty_work
from crosstopic.inference.kernels.sweep import fold_in_kernel, sweep_kernel
from crosstopic.inference.kernels.tallies import count_words
from crosstopic.inference.samplers.moves.concentrations import draw_concentrations
from crosstopic.inference.structure.counts import Tallies, word_counts
from crosstopic.inference.structure.factors.response import draw_regression
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Floats, Values
from crosstopic.inference.structure.schedule import Schedule
from crosstopic.models.internal import Indices


@dataclass(frozen=True, eq=False)
class Chain:
    """All that decides a chain's next draws. Counts follow from it."""

    topics: Array  # (token,) uint16, in input order
    paths: Array  # (token,) uint32; empty in a flat forest
    generator: int  # 64 bits
    values: Values  # of the sampled parameters

    def placed(self, schedule: Schedule, topics: Array, paths: Array) -> "Chain":
        """Return this chain with other assignments, given in sweep order, for some tokens."""
        chain = replace(self, topics=self.topics.copy(), paths=self.paths.copy())
        chain.topics[schedule.tokens] = topics
        if len(paths):
            chain.paths[schedule.tokens] = paths
        return chain


class Sampler:
    """Sweeps some chains over a schedule, by default the whole corpus. Other tokens do not count.

    A chain's draws do not depend on the batch that it is in.
    """

    def __init__(
        self, layout: Layout, chains: Sequence[Chain], schedule: Schedule | None = None
    ) -> None:
        assert len(chains) <= layout.largest_batch
        self.layout, self.schedule = layout, schedule or layout.schedule
        self._loaded = list(chains)
        self.values = [chain.values for chain in chains]
        self.state = _empty_state(layout, len(chains), len(self.schedule.tokens))
        self.work = _empty_work(layout, len(chains))  # screening brings its own
        self.groups = self.schedule.all_groups
        if schedule is None and (links := layout.structure.soft_links):  # the source is frozen
            self.groups = self.groups[self.schedule.text.document_languages != links.source]
        for position, chain in enumerate(chains):
            self.state.topics[position] = chain.topics[self.schedule.tokens]
            if len(chain.paths):
                self.state.paths[position] = chain.paths[self.schedule.tokens]
            self.state.generator[position] = chain.generator
            count_words(layout.variant(), self.schedule.text, layout.tree, self.state, position)
            self.set_values(position, chain.values)

    def __len__(self) -> int:
        return len(self.values)

    def sweep(self, num_sweeps: int, *, parameters: bool = True) -> None:
        """Sweep the tokens, and after each sweep draw the sampled ``parameters``."""
        kernel = sweep_kernel(self.layout.variant(len(self)))
        arrays = (self.schedule.text, self.layout.tree, self.state, self.work, self.groups)
        if not (parameters and self.layout.structure.sampled):
            kernel(*arrays, num_sweeps)
            return
        for _ in range(num_sweeps):
            kernel(*arrays, 1)
            for position in range(len(self)):
                self._draw_parameters(position)

    def chain(self, position: int) -> Chain:
        """Return a copy of a chain as it is now."""
        state = self.state
        chain = self._loaded[position].placed(
            self.schedule, state.topics[position], state.paths[position]
        )
        return replace(
            chain, generator=int(state.generator[position]), values=self.values[position]
        )

    def tallies(self, position: int) -> Tallies:
        """Return a chain's counts as they are now."""
        words = word_counts(self.layout, self.state, position)
        return Tallies(self.schedule, self.state.topics[position].copy(), words)

    def set_values(self, position: int, values: Values, *, word_level: bool = True) -> None:
        """Give a chain new sampled values; ``word_level`` says whether β or the like changed."""
        layout, structure, state = self.layout, self.layout.structure, self.state
        self.values[position] = values
        state.alpha[position, : layout.num_topics] = structure.value("alpha", values)
        if "chi" in structure.roles:
            state.chi[position] = structure.value("chi", values)
        if structure.response is not None:
            state.eta[position, : layout.num_topics] = structure.value("eta", values)
            state.variance[position] = structure.value("sigma2", values)
        if word_level:
            row_priors = layout.row_priors(values)
            state.row_priors[position] = row_priors
            state.path_priors[position] = layout.path_priors(row_priors)

    def fold_in(
        self, schedule: Schedule, num_sweeps: int, seed: int, totals: Floats | None = None
    ) -> tuple[Array, Array]:
        """Sample other documents against the first chain's topics, which stay as they are.

        Their mean counts, after a fifth of the sweeps, are added to the (document, topic)
        ``totals``. Returns their last topics and paths, in sweep order.
        """
        layout, size = self.layout, len(schedule.tokens)
        state = self.state._replace(
            topics=np.zeros((1, size), np.uint16),
            paths=np.zeros((1, 0 if layout.structure.forest.is_flat else size), np.uint32),
            generator=np.zeros(1, np.uint64),
        )
        burn_in = num_sweeps if totals is None else num_sweeps // 5
        fold_in_kernel(layout.variant(learn=False))(
            schedule.text,
            layout.tree,
            state,
            self.work,
            schedule.all_groups,
            np.random.SeedSequence(seed).generate_state(1, np.uint64)[0],
            burn_in,
            num_sweeps,
            schedule.documents,
            np.zeros((0, 0)) if totals is None else totals,
        )
        if totals is not None:
            totals /= num_sweeps - burn_in
        return state.topics[0], state.paths[0]

    def _draw_parameters(self, position: int) -> None:
        structure, tallies = self.layout.structure, self.tallies(position)
        # Every sweep moves the chain's generator, so it can seed these draws too.
        generator = np.random.default_rng(int(self.state.generator[position]))
        values = draw_concentrations(self.layout, tallies, self.values[position], generator)
        if structure.response is not None:
            values |= draw_regression(structure, tallies, values, generator)
        roles = {role for name in values for role in structure.roles_of(name)}
        self.set_values(
            position, values, word_level=bool(roles - {"alpha", "chi", "eta", "sigma2"})
        )


def _empty_state(layout: Layout, chains: int, num_tokens: int) -> State:
    forest, slots = layout.structure.forest, int(layout.list_offsets[-1])
    state = State(
        topics=aligned((chains, num_tokens), np.uint16),
        paths=aligned((chains, 0 if forest.is_flat else num_tokens), np.uint32),
        generator=aligned((chains,), np.uint64),
        table=aligned((chains, layout.num_dense_rows, layout.width), np.int32),
        list_topics=aligned((chains, slots), np.uint16),
        list_counts=aligned((chains, slots), np.int32),
        row_priors=aligned((chains, layout.num_rows), np.float32),
        path_priors=aligned((chains, len(forest.path_steps) - 1), np.float32),
        alpha=aligned((chains, layout.width), np.float32),
        chi=aligned((chains,), np.float32),
        eta=aligned((chains, layout.width), np.float64),
        variance=aligned((chains,), np.float64),
    )
    state.list_topics[:] = layout.num_topics
    return state


def _empty_work(layout: Layout, chains: int) -> Work:
    tree = layout.tree
    branches, paths = _largest_run(tree.language_branches), _largest_run(tree.word_paths)
    return empty_work(chains, layout.width, branches, paths)


def _largest_run(offsets: Indices) -> int:
    return int(np.diff(offsets).max())
