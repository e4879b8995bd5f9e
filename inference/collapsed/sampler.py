"""Choose the collapsed kernel for a structure, and load chains into the arrays that it reads."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from crosstopic.inference.arrays.chain import Chain
from crosstopic.inference.arrays.counts import Counts
from crosstopic.inference.arrays.priors import Floats, Values
from crosstopic.inference.arrays.schedule import Schedule, Text
from crosstopic.inference.arrays.tables import CountTable
from crosstopic.inference.collapsed.arrays import (
    BRANCH,
    LARGEST_BATCH,
    MOST_BRANCHES,
    MOST_PATHS,
    PATH,
    Flags,
    State,
    Tree,
    Work,
    empty_work,
)
from crosstopic.inference.collapsed.groups import draw_background
from crosstopic.inference.collapsed.sweep import count_words, read_words, sweep_kernel
from crosstopic.inference.factors.factor import Factor
from crosstopic.inference.kernels.vectors import BLOCK, WIDE, aligned
from crosstopic.inference.samplers.protocol import Batch, check_factors, likelihood_of
from crosstopic.inference.structure import Structure
from crosstopic.models.internal import Indices, offsets_of

_LONGEST_SPARSE_PATH = 3  # a dictionary's: trunk, concept, word
_MOST_SCREENED_TOPICS = 80  # from here on, sparse lists are faster
# Moving paths costs several plain sweeps, so beyond tiny corpora few documents do it in a sweep.
_TOKENS_WITH_FREE_PATHS, _RAREST_FREE_PATHS = 1_000, 0.1


class CollapsedSampler:
    """Gibbs sweeps with θ and φ integrated out.

    The kernel follows from the structure alone. To compare kernels, ``sparse`` overrides that, and
    ``path_chance`` how likely a document's tokens are to be free of their paths in a sweep.
    """

    def __init__(
        self, structure: Structure, sparse: bool | None = None, path_chance: float | None = None
    ) -> None:
        layout = self.layout = structure.layout
        self.structure = structure
        check_factors(structure)
        self.longest_path = int(np.diff(structure.forest.path_steps).max())
        self._even = structure.words.is_even(structure.priors.parameters({}))
        if path_chance is None:
            path_chance = max(
                _TOKENS_WITH_FREE_PATHS / len(layout.tokens.words), _RAREST_FREE_PATHS
            )
        self.path_chance = min(float(path_chance), 1.0)
        can_screen = self._can_screen()
        if sparse is None:
            sparse = self.longest_path <= _LONGEST_SPARSE_PATH and not can_screen
        self.sparse = bool(sparse and self._even)
        self.screened = can_screen and not self.sparse
        lanes = BLOCK if self.screened else WIDE
        # The end of a list is marked by topic K, so that must be a column too.
        self.width = -(-(layout.num_topics + self.sparse) // lanes) * lanes
        self.num_dense_rows = layout.num_rows - (layout.num_keys if self.sparse else 0)
        self.seed_counts = CountTable.of(layout.seed_counts)
        self.list_offsets = self._list_offsets()
        self.tree = self._tree()

    def __reduce__(self) -> tuple[Any, ...]:
        return CollapsedSampler, (self.structure, self.sparse, self.path_chance)

    @property
    def largest_batch(self) -> int:
        """How many chains can run in lockstep."""
        return LARGEST_BATCH if self.screened else 1

    def chain_bytes(self) -> int:
        """Estimate the memory that one chain takes while it is sampled."""
        layout, structure = self.layout, self.structure
        rows = self.num_dense_rows + 3 * structure.document_prior.rows.max(initial=0)
        tokens = len(layout.tokens.words) * (6 if structure.forest.is_flat else 18)
        return int(
            4 * rows * self.width + 6 * self.list_offsets[-1] + tokens + 32 * layout.num_rows
        )

    def with_free_paths(self) -> "CollapsedSampler":
        """Return a sampler that draws every token's path in every sweep: this one, if it does."""
        if self.path_chance == 1 or np.diff(self.layout.forest.word_paths).max() == 1:
            return self
        return CollapsedSampler(self.structure, self.sparse, path_chance=1)

    def load(self, chains: Sequence[Chain], schedule: Schedule | None = None) -> "CollapsedBatch":
        """Return chains ready to sweep a schedule, by default the whole corpus."""
        return CollapsedBatch(self, chains, schedule)

    def flags(self, chains: int = 1) -> Flags:
        """Return the kernel for a batch of chains."""
        flat = self.layout.forest.is_flat
        plain = (self.screened or self.sparse) and self._is_plain()
        background = self.screened and self.layout.forest.background is not None
        return Flags(flat, self.sparse, plain, self.width * self.screened, background, chains)

    def path_priors(self, row_priors: Floats) -> Floats:
        """Return each path's key prior times the prior mean of its tail, and its fixed emission."""
        steps, keys = self.layout.steps, self.layout.key_steps
        factors = row_priors[steps.edges]
        if self.layout.forest.is_flat:
            return np.asarray(factors)
        factors /= row_priors[steps.nodes]
        factors[keys - 1], factors[keys] = 1, row_priors[steps.edges[keys]]
        return np.asarray(np.multiply.reduceat(factors, keys - 1) * self.layout.forest.path_factors)

    def _is_plain(self) -> bool:
        return not (self.structure.at_level("document") or self.structure.target)

    def _can_screen(self) -> bool:
        forest, small = self.layout.forest, self.layout.num_topics <= _MOST_SCREENED_TOPICS
        if not (small and self.longest_path <= 2 and self._even and self._is_plain()):
            return False
        if forest.is_flat:
            return True
        keys = forest.step_edges[self.layout.key_steps]
        return bool(  # a root leaves one branch for a background
            np.ptp(forest.edge_weights[keys]) == np.ptp(forest.edge_depths[keys]) == 0
            and np.bincount(forest.edge_nodes)[: len(forest.languages)].max() < MOST_BRANCHES
            and np.diff(forest.word_paths).max() <= MOST_PATHS
        )

    def _list_offsets(self) -> Indices:
        """Give each key room for all the topics that it can have, and for the end mark."""
        if not self.sparse:
            return np.zeros(1, np.int64)
        layout, forest = self.layout, self.layout.forest
        frequencies = np.bincount(layout.tokens.words, minlength=len(forest.word_paths) - 1)
        keys = layout.steps.edges[layout.key_steps] - self.num_dense_rows
        seeded = np.diff(self.seed_counts.offsets)[self.num_dense_rows :]
        tokens = np.bincount(keys, frequencies[forest.path_words])
        most = np.minimum(tokens + seeded, layout.num_topics)
        return offsets_of((most.astype(np.int64) // BLOCK + 1) * BLOCK)

    def _tree(self) -> Tree:
        layout, forest, steps = self.layout, self.layout.forest, self.layout.steps
        firsts, keys = forest.path_steps[:-1], layout.key_steps
        trunks = forest.path_languages * len(forest.edge_nodes)  # so branches ascend by language
        trunks += 0 if forest.is_flat else forest.step_edges[firsts]
        _, examples, path_branches = np.unique(trunks, return_index=True, return_inverse=True)
        sizes = np.bincount(forest.path_languages[examples], minlength=len(forest.languages))
        language_branches, key_rows = offsets_of(sizes), steps.edges[keys].astype(np.int64)
        paths, branches = np.zeros(len(firsts), PATH), np.zeros(len(examples), BRANCH)
        paths["list"] = self.list_offsets[np.maximum(key_rows - self.num_dense_rows, 0)]
        paths["branch"] = path_branches - language_branches[forest.path_languages]
        paths["key"], paths["first_tail"] = key_rows, keys + 1
        paths["stop_tail"], paths["emission"] = forest.path_steps[1:], forest.path_factors
        branches["root"], branches["hub"] = (
            steps.nodes[firsts[examples]],
            steps.nodes[keys[examples]],
        )
        branches["trunk"], branches["key"] = steps.edges[firsts[examples]], key_rows[examples]
        seeds = np.zeros((len(layout.seeds), self.width), np.float32)
        uncounted, counted = layout.seeds.copy(), self.seed_counts
        uncounted[layout.row_seeds[counted.rows], counted.topics] -= counted.counts
        seeds[:, : layout.num_topics] = uncounted
        return Tree(
            layout.num_topics,
            layout.num_nodes,
            self.path_chance,
            steps.word_paths,
            paths,
            forest.is_background,
            steps.edges,
            steps.nodes,
            language_branches.astype(np.uint32),
            branches,
            self.list_offsets[:-1].astype(np.uint32),
            layout.row_seeds.astype(np.uint32),
            seeds,
            (np.arange(2 * self.width) != self.width).astype(np.float32),
        )


class CollapsedBatch(Batch):
    """Chains that one call of a kernel sweeps in lockstep."""

    def __init__(
        self, sampler: CollapsedSampler, chains: Sequence[Chain], schedule: Schedule | None
    ) -> None:
        assert len(chains) <= sampler.largest_batch
        super().__init__(sampler.structure, chains, schedule)
        self.sampler, self._loaded = sampler, list(chains)
        self.flags, self._unassigned = sampler.flags(len(chains)), set[int]()
        self.state = self._empty_state()
        self.work = self._empty_work()
        for position, chain in enumerate(chains):
            self._enter(position, chain)

    def resample(self, num_sweeps: int) -> None:
        """Sweep the tokens of all chains, given their sampled values."""
        sweep_kernel(self.flags)(*self._arrays(), num_sweeps)
        if self.flags.background and num_sweeps:
            self._unassigned = set(range(len(self)))

    def generator(self, position: int) -> int:
        """Return the state of a chain's generator."""
        return int(self.state.generator[position])

    def reseed(self, position: int, generator: int) -> None:
        """Set the state of a chain's generator."""
        self.state.generator[position] = generator

    def chain(self, position: int) -> Chain:
        """Return a copy of a chain as it is now."""
        self._assign_background(position)
        topics, paths = self.state.topics[position], self.state.paths[position]
        chain = self._loaded[position].placed(self.schedule, topics, paths)
        chain = replace(chain, attempts=self.attempts[position])
        return replace(chain, generator=self.generator(position), values=self.values[position])

    def counts(self, position: int) -> Counts:
        """Return a chain's counts. Those of the words are read from the kernel's own."""
        self._assign_background(position)
        topics = self.state.topics[position].copy()
        words = partial(self._word_counts, position)
        paths = partial(np.bincount, self.state.paths[position])
        return Counts(self.layout, self.schedule, topics, words, paths)

    def set_chain(self, position: int, chain: Chain) -> None:
        """Replace a chain, and count it anew."""
        self.state.table[:, position] = self.state.list_counts[position] = 0
        self._loaded[position] = chain
        self._unassigned.discard(position)
        self._enter(position, chain)

    def set_values(self, position: int, values: Values) -> None:
        """Give a chain other sampled values."""
        self._assign_background(position)
        changed = [name for name in values if values[name] is not self.values[position][name]]
        self.values[position] = values
        self._set_inputs(position, self.structure.factors_of(*changed))

    def _arrays(self) -> tuple[Text, Tree, State, Work, Indices]:
        return self.schedule.text, self.sampler.tree, self.state, self.work, self.groups

    def _assign_background(self, position: int) -> None:
        """Give topics to the tokens that the sweeps have left out, once a chain is wanted whole."""
        if position in self._unassigned:
            self._unassigned.remove(position)
            room = np.empty((2, self.schedule.group_lengths.max(initial=0) + 1), np.uint32)
            draw_background(*self._arrays(), position, room)
            # That keeps the key's row. A background's other rows count the same tokens.
            table, branches = self.state.table[:, position], self.sampler.tree.branches
            for rows in branches[branches["root"] >= len(self.layout.forest.languages)]:
                table[[rows["root"], rows["trunk"], rows["hub"]]] = table[rows["key"]]

    def _enter(self, position: int, chain: Chain) -> None:
        state, sampler = self.state, self.sampler
        state.topics[position] = self.schedule.gather(chain.topics)
        state.paths[position] = self.schedule.gather(chain.paths)
        state.generator[position], self.values[position] = chain.generator, chain.values
        state.list_topics[position] = self.layout.num_topics
        self._enter_seeds(position)
        count_words(sampler.flags(), self.schedule.text, sampler.tree, state, position)
        self._set_inputs(position, self.structure.factors)

    def _enter_seeds(self, position: int) -> None:
        """Count the seed words' priors as tokens that never move, which every kernel can weigh."""
        state, sampler, seeds = self.state, self.sampler, self.sampler.seed_counts
        dense = seeds.rows < sampler.num_dense_rows
        state.table[seeds.rows[dense], position, seeds.topics[dense]] = seeds.counts[dense]
        listed = np.flatnonzero(~dense)
        rows = seeds.rows[listed]
        slots = sampler.list_offsets[rows - sampler.num_dense_rows] + listed - seeds.offsets[rows]
        state.list_topics[position, slots] = seeds.topics[listed]
        state.list_counts[position, slots] = seeds.counts[listed]

    def _set_inputs(self, position: int, factors: Sequence[Factor]) -> None:
        parameters = self.structure.priors.parameters(self.values[position])
        for factor in factors:
            _write(self.state, position, factor.kernel_inputs(self.schedule, parameters))
            if factor.level == "word":
                row_priors = self.structure.row_priors(self.values[position])
                self.state.row_priors[position] = row_priors
                self.state.path_priors[position] = self.sampler.path_priors(row_priors)

    def _word_counts(self, position: int) -> CountTable:
        state, sampler = self.state, self.sampler
        room = state.table[:, position].size + state.list_counts[position].size
        most = min(room, state.topics.shape[1] * 2 * sampler.longest_path)
        lists = sampler.tree.key_lists, state.list_topics[position], state.list_counts[position]
        read = partial(read_words, state.table, position, *lists)
        layout, seeds = self.layout, self.sampler.seed_counts
        counts = CountTable.written_by(
            read, layout.num_rows, layout.num_topics, most + len(seeds.counts)
        )
        return CountTable.of(counts.matrix() - seeds.matrix()) if len(seeds.counts) else counts

    def _empty_work(self) -> Work:
        tree, columns = self.sampler.tree, self.state.eta.shape[2]
        branches, paths = (
            int(np.diff(each).max()) for each in (tree.language_branches, tree.word_paths)
        )
        return empty_work(len(self), self.sampler.width, branches, paths, columns)

    def _empty_state(self) -> State:
        sampler, structure, chains = self.sampler, self.structure, len(self)
        size, slots = len(self.schedule.tokens), int(sampler.list_offsets[-1])
        parameters = structure.priors.parameters(self.values[0])
        prior_rows = len(structure.document_prior.table(parameters))
        columns = parameters["eta"][0].size if structure.target else 1
        return State(
            topics=aligned((chains, size), np.uint16),
            paths=aligned((chains, 0 if structure.forest.is_flat else size), np.uint32),
            generator=aligned((chains,), np.uint64),
            table=aligned((sampler.num_dense_rows, chains, sampler.width), np.int32),
            list_topics=aligned((chains, slots), np.uint16),
            list_counts=aligned((chains, slots), np.int32),
            row_priors=aligned((chains, self.layout.num_rows), np.float32),
            path_priors=aligned((chains, len(self.layout.key_steps)), np.float32),
            alpha=aligned((chains, prior_rows, sampler.width), np.float32),
            chi=aligned((chains,), np.float32),
            likelihood=np.full(chains, likelihood_of(structure)),
            targets=np.full((chains, len(self.schedule.documents)), np.nan),
            eta=aligned((chains, self.layout.num_topics, columns), np.float64),
            variance=aligned((chains,), np.float64),
        )


def _write(state: State, position: int, inputs: Mapping[str, Any]) -> None:
    """Copy arrays into the state's arrays of the same names, and leave their padding alone."""
    for name, values in inputs.items():
        getattr(state, name)[position, *map(slice, np.shape(values))] = values
