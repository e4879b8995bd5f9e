"""Weigh and draw over all topics: for hierarchies, whose upper edges hold every topic anyway, and
for priors that differ by topic.
"""

from typing import Any

from crosstopic.inference.kernels.arrays import WIDE, State, Tree, Variant, Work
from crosstopic.inference.kernels.compiling import inlined
from crosstopic.inference.kernels.draws import pick, uniform
from crosstopic.inference.kernels.vectors import floats, load, store
from crosstopic.inference.kernels.words import branch_of, key_of, paths_of, tail_of


@inlined
def _smoothed(state: State, chain: int, row: int, block: int) -> Any:
    return floats(load(state.table, (chain, row, block), WIDE)) + state.row_priors[chain, row]


@inlined
def weigh_dense(
    variant: Variant, tree: Tree, state: State, work: Work, chain: int, word: int
) -> int:
    """Write the weight of every topic on every path of a word; return their number."""
    filled = 0
    first, stop = paths_of(variant, tree, word)
    for path in range(first, stop):
        branch = branch_of(variant, tree, path)
        first_tail, stop_tail = tail_of(variant, tree, path)
        key = key_of(variant, tree, path)
        for block in range(0, state.table.shape[2], WIDE):
            weights = _smoothed(state, chain, key, block)
            if variant.flat:
                weights = weights + load(tree.seeds, (tree.row_seeds[key], block), WIDE)
            for step in range(first_tail, stop_tail):
                edge = _smoothed(state, chain, tree.step_edges[step], block)
                weights = weights * (edge / _smoothed(state, chain, tree.step_nodes[step], block))
            shared = load(work.coefficients, (chain, branch, block), WIDE)
            store(work.weights, (chain, filled), weights * shared)
            filled += WIDE
    return filled


@inlined
def draw_dense(
    variant: Variant, tree: Tree, state: State, work: Work, chain: int, word: int, filled: int
) -> bool:
    """Draw a candidate into ``work.choice``, or return False if the draw must be repeated."""
    position = pick(work.weights, (chain,), filled, uniform(state.generator, chain))
    path, topic = divmod(position, state.table.shape[2])
    choice = work.choice[chain]
    choice["topic"], choice["path"] = topic, paths_of(variant, tree, word)[0] + path
    return bool(position < filled and topic < tree.num_topics)
