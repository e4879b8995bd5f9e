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
    paths_of,
    tail_of,
)
from crosstopic.inference.collapsed.skeleton import accepts, add, assign, may_leave, remove
from crosstopic.inference.kernels.compiler import inlined
from crosstopic.inference.kernels.draws import pick, uniform
from crosstopic.inference.kernels.vectors import WIDE, floats, load, store


@inlined
def resample_dense(
    flags: Flags, tree: Tree, state: State, work: Work, language: int, word: int, token: int
) -> None:
    """Remove a token, weigh every topic on every path, draw, and add it."""
    path, topic = remove(flags, tree, state, work, language, word, token, 0)
    filled = _weigh(flags, tree, state, work, word)
    for _ in range(ATTEMPTS):
        if _draw(flags, tree, state, work, word, filled) and accepts(flags, state, work, 0):
            if may_leave(flags, state, work, 0, topic):
                path, topic = assign(flags, state, work, word, token, 0)
            break
    add(flags, tree, state, work, language, path, topic, 0)


@inlined
def _weigh(flags: Flags, tree: Tree, state: State, work: Work, word: int) -> int:
    """Write the weight of every topic on every path of a word; return their number."""
    filled = 0
    first, stop = paths_of(flags, tree, word)
    for path in range(first, stop):
        branch = branch_of(flags, tree, path)
        first_tail, stop_tail = tail_of(flags, tree, path)
        key = key_of(flags, tree, path)
        for block in range(0, state.table.shape[2], WIDE):
            weights = _smoothed(state, key, block)
            if flags.flat:
                weights = weights + load(tree.seeds, (tree.row_seeds[key], block), WIDE)
            for step in range(first_tail, stop_tail):
                edge = _smoothed(state, tree.step_edges[step], block)
                weights = weights * (edge / _smoothed(state, tree.step_nodes[step], block))
            shared = load(work.coefficients, (0, branch, block), WIDE)
            store(work.weights, (0, filled), weights * shared)
            filled += WIDE
    return filled


@inlined
def _draw(flags: Flags, tree: Tree, state: State, work: Work, word: int, filled: int) -> bool:
    """Draw a candidate into ``work.choice``, or return False if the draw must be repeated."""
    position = pick(work.weights, (0,), filled, uniform(state.generator, 0))
    path, topic = divmod(position, state.table.shape[2])
    choice = work.choice[0]
    choice["topic"], choice["path"] = topic, paths_of(flags, tree, word)[0] + path
    return bool(position < filled and topic < tree.num_topics)


@inlined
def _smoothed(state: State, row: int, block: int) -> Any:
    return floats(load(state.table, (0, row, block), WIDE)) + state.row_priors[0, row]
