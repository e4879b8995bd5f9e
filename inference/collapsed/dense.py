"""The kernel that weighs every topic on every path.

It serves hierarchies, whose upper edges hold every topic anyway, and priors that differ by topic.
"""

from typing import Any

from crosstopic.inference.collapsed.arrays import (
    ATTEMPTS,
    Flags,
    State,
    Tree,
    Work,
    branch_of,
    key_of,
    tail_of,
)
from crosstopic.inference.collapsed.skeleton import accepts, add, assign, may_leave, remove
from crosstopic.inference.kernels.compiler import inlined
from crosstopic.inference.kernels.draws import pick, uniform
from crosstopic.inference.kernels.vectors import WIDE, floats, load, store


@inlined
def resample_dense(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    language: int,
    paths: tuple[int, int],
    token: int,
    chain: int,
) -> None:
    """Remove a token, weigh every topic on a range of its word's paths, draw, and add it."""
    path, topic = remove(flags, tree, state, work, language, paths[0], token, chain)
    filled = _weigh(flags, tree, state, work, chain, paths)
    for _ in range(ATTEMPTS):
        if _draw(tree, state, work, chain, paths[0], filled) and accepts(flags, state, work, chain):
            if may_leave(flags, state, work, chain, topic):
                path, topic = assign(flags, state, work, path, token, chain)
            break
    add(flags, tree, state, work, language, path, topic, chain)


@inlined
def _weigh(
    flags: Flags, tree: Tree, state: State, work: Work, chain: int, paths: tuple[int, int]
) -> int:
    """Write the weight of every topic on some paths; return their number."""
    filled = 0
    for path in range(paths[0], paths[1]):
        branch = branch_of(flags, tree, path)
        first_tail, stop_tail = tail_of(flags, tree, path)
        key = key_of(flags, tree, path)
        for block in range(0, state.table.shape[2], WIDE):
            weights = _smoothed(state, chain, key, block)
            if flags.flat:
                weights = weights + load(tree.seeds, (tree.row_seeds[key], block), WIDE)
            else:
                weights = weights * tree.paths[path]["emission"]
            for step in range(first_tail, stop_tail):
                edge = _smoothed(state, chain, tree.step_edges[step], block)
                weights = weights * (edge / _smoothed(state, chain, tree.step_nodes[step], block))
            shared = load(work.coefficients, (chain, branch, block), WIDE)
            store(work.weights, (chain, filled), weights * shared)
            filled += WIDE
    return filled


@inlined
def _draw(tree: Tree, state: State, work: Work, chain: int, first_path: int, filled: int) -> bool:
    """Draw a candidate into ``work.choice``, or return False if the draw must be repeated."""
    position = pick(work.weights, (chain,), filled, uniform(state.generator, chain))
    path, topic = divmod(position, state.table.shape[2])
    choice = work.choice[chain]
    choice["topic"], choice["path"] = topic, first_path + path
    return bool(position < filled and topic < tree.num_topics)


@inlined
def _smoothed(state: State, chain: int, row: int, block: int) -> Any:
    return floats(load(state.table, (row, chain, block), WIDE)) + state.row_priors[chain, row]
