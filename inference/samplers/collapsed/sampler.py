"""Choose the collapsed kernel for a layout, and lay the forest out as that kernel reads it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crosstopic.inference.kernels.vectors import BLOCK, WIDE
from crosstopic.inference.samplers.collapsed.batch import CollapsedBatch
from crosstopic.inference.samplers.collapsed.kernels.arrays import (
    BRANCH,
    LARGEST_BATCH,
    PATH,
    Flags,
    Tree,
)
from crosstopic.inference.structure.counts import Counts
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Floats
from crosstopic.inference.structure.run import Chain
from crosstopic.inference.structure.schedule import Schedule
from crosstopic.models.internal import Indices, offsets_of

_LONGEST_SPARSE_PATH = 3  # a dictionary's: trunk, concept, word
_MOST_SCREENED_TOPICS = 80  # from here on, sparse lists are faster

MOST_TOPICS_IN_ROWS = 128
"""Up to here, a dictionary's token is weighed faster in whole rows than in lists."""


class CollapsedSampler:
    """Gibbs sweeps with θ and φ integrated out.

    The kernel follows from the structure alone. ``sparse`` overrides that, to compare kernels.
    """

    def __init__(self, layout: Layout, sparse: bool | None = None) -> None:
        self.layout, structure = layout, layout.structure
        self.longest_path = int(np.diff(structure.forest.path_steps).max())
        self._even = structure.words.is_even(structure.parameters({}))
        narrow = self._can_screen() or self._can_sum()
        if sparse is None:
            sparse = self.longest_path <= _LONGEST_SPARSE_PATH and not narrow
        self.sparse = bool(sparse and self._even)
        lanes = BLOCK if narrow and not self.sparse else WIDE
        # The end of a list is marked by topic K, so that must be a column too.
        self.width = -(-(layout.num_topics + self.sparse) // lanes) * lanes
        self.num_dense_rows = layout.num_rows - (layout.num_keys if self.sparse else 0)
        self.seed_counts = Counts.of(layout.seed_counts)
        self.list_offsets = self._list_offsets()
        self.tree = self._tree()

    def __reduce__(self) -> tuple[Any, ...]:
        return CollapsedSampler, (self.layout, self.sparse)

    @property
    def largest_batch(self) -> int:
        """How many chains can run in lockstep."""
        return LARGEST_BATCH if self.flags().screened else 1

    def chain_bytes(self) -> int:
        """Estimate the memory that one chain takes while it is sampled."""
        layout, structure = self.layout, self.layout.structure
        rows = self.num_dense_rows + 3 * structure.prior.rows.max(initial=0)
        tokens = len(layout.tokens.words) * (6 if structure.forest.is_flat else 18)
        return int(
            4 * rows * self.width + 6 * self.list_offsets[-1] + tokens + 32 * layout.num_rows
        )

    def load(self, chains: Sequence[Chain], schedule: Schedule | None = None) -> CollapsedBatch:
        """Return chains ready to sweep a schedule, by default the whole corpus."""
        return CollapsedBatch(self, chains, schedule)

    def flags(self, chains: int = 1) -> Flags:
        """Return the kernel for a batch of chains."""
        flat = self.layout.structure.forest.is_flat
        screened = self._can_screen() and not self.sparse
        summed = self._can_sum() and not self.sparse
        plain = (screened or summed or self.sparse) and self._is_plain()
        widths = self.width * screened, self.width * summed
        return Flags(flat, self.sparse, plain, *widths, chains)

    def path_priors(self, row_priors: Floats) -> Floats:
        """Return each path's key prior times the prior mean of its tail."""
        steps, keys = self.layout.steps, self.layout.key_steps
        factors = row_priors[steps.edges]
        if self.layout.structure.forest.is_flat:
            return np.asarray(factors)
        factors /= row_priors[steps.nodes]
        factors[keys - 1], factors[keys] = 1, row_priors[steps.edges[keys]]
        return np.asarray(np.multiply.reduceat(factors, keys - 1))

    def _is_plain(self) -> bool:
        structure = self.layout.structure
        return not (structure.at_level("document") or structure.at_level("response"))

    def _can_screen(self) -> bool:
        small = self.layout.num_topics <= _MOST_SCREENED_TOPICS
        return small and self.longest_path == 1 and self._even and self._is_plain()

    def _can_sum(self) -> bool:
        small = self.layout.num_topics <= MOST_TOPICS_IN_ROWS
        small = small and not self.layout.structure.at_level("document")
        return small and 1 < self.longest_path <= _LONGEST_SPARSE_PATH and self._even

    def _list_offsets(self) -> Indices:
        """Give each key room for all the topics that it can have, and for the end mark."""
        if not self.sparse:
            return np.zeros(1, np.int64)
        layout, forest = self.layout, self.layout.structure.forest
        frequencies = np.bincount(layout.tokens.words, minlength=len(forest.word_paths) - 1)
        keys = layout.steps.edges[layout.key_steps] - self.num_dense_rows
        seeded = np.diff(self.seed_counts.offsets)[self.num_dense_rows :]
        tokens = np.bincount(keys, frequencies[forest.path_words])
        most = np.minimum(tokens + seeded, layout.num_topics)
        return offsets_of((most.astype(np.int64) // BLOCK + 1) * BLOCK)

    def _tree(self) -> Tree:
        layout, forest, steps = self.layout, self.layout.structure.forest, self.layout.steps
        firsts, keys = forest.path_steps[:-1], layout.key_steps
        # Edges ascend by node and roots come first, so the branches ascend by language.
        trunks = forest.path_languages if forest.is_flat else forest.step_edges[firsts]
        _, examples, path_branches = np.unique(trunks, return_index=True, return_inverse=True)
        sizes = np.bincount(forest.path_languages[examples], minlength=len(forest.languages))
        language_branches, key_rows = offsets_of(sizes), steps.edges[keys].astype(np.int64)
        paths, branches = np.zeros(len(firsts), PATH), np.zeros(len(examples), BRANCH)
        paths["list"] = self.list_offsets[np.maximum(key_rows - self.num_dense_rows, 0)]
        paths["branch"] = path_branches - language_branches[forest.path_languages]
        paths["key"], paths["first_tail"] = key_rows, keys + 1
        paths["stop_tail"] = forest.path_steps[1:]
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
            steps.word_paths,
            paths,
            steps.edges,
            steps.nodes,
            language_branches.astype(np.uint32),
            branches,
            self.list_offsets[:-1].astype(np.uint32),
            layout.row_seeds.astype(np.uint32),
            seeds,
        )
