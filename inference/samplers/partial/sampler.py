"""The partially collapsed sampler (Magnusson, Jonsson, Villani and Broman, 2018)."""

from collections.abc import Sequence

from crosstopic.inference.samplers.partial.batch import PartialBatch, ThreadedBatch
from crosstopic.inference.samplers.partial.packing import check_factors, tree_of
from crosstopic.inference.samplers.partial.sweeper import padded
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.run import Chain
from crosstopic.inference.structure.schedule import Schedule


class PartialSampler:
    """Sweeps that draw φ given the counts, and then each group's tokens with θ integrated out.

    Given φ the groups are independent, so one chain spreads over ``threads``. No draw depends on
    their number.
    """

    largest_batch = 1

    def __init__(self, layout: Layout, threads: int = 1) -> None:
        check_factors(layout.structure)
        self.layout, self.threads, self.tree = layout, threads, tree_of(layout)

    def chain_bytes(self) -> int:
        """Estimate the memory that one chain takes while it is sampled."""
        tree, flat = self.tree, self.layout.structure.forest.is_flat
        paths, tokens = len(tree.path_steps), len(self.layout.tokens.words)
        rows = len(tree.edge_nodes) + len(tree.piece_edges) + len(tree.node_pieces)
        rows += 0 if flat else paths + len(tree.word_paths)
        slots = min(paths * tree.num_topics, tokens * paths // len(tree.word_paths))
        return 4 * rows * padded(tree.num_topics) + 6 * slots + tokens * (6 if flat else 18)

    def load(self, chains: Sequence[Chain], schedule: Schedule | None = None) -> PartialBatch:
        """Return a chain ready to sweep a schedule, by default the whole corpus."""
        return ThreadedBatch(self, chains, schedule)
