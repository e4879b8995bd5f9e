"""Weigh and draw over all topics: for hierarchies, whose upper edges hold every topic anyway, and
for priors that differ by topic.
"""

from typing import Any

from crosstopic.inference.kernels.compiling import inlined
from crosstopic.inference.kernels.draws import pick, uniform
from crosstopic.inference.kernels.vectors import WIDE, floats, load, store
from crosstopic.inference.samplers.collapsed.kernels.arrays import (
    ATTEMPTS,
    Flags,
    State,
    Tree,
    Work,
)
from crosstopic.inference.samplers.collapsed.kernels.skeleton import (
    accepts,
    assign,
    count,
    may_leave,
    remove,
)
from crosstopic.inference.samplers.collapsed.kernels.words import (
    branch_of,
    key_of,
    paths_of,
    tail_of,
)


@inlined
def resample_dense(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    language: int,
    word: int,
    token: int,
    chain: int,
) -> None:
    """Remove a token, weigh every topic on every path, draw one, and add the token there."""
    path, topic = remove(flags, tree, state, work, language, word, token, chain)
    filled = _weigh(flags, tree, state, work, chain, word)
    for _ in range(ATTEMPTS):
        drawn = _draw(flags, tree, state, work, chain, word, filled)
        if drawn and accepts(flags, state, work, chain):
            if may_leave(flags, state, work, chain, topic):
                path, topic = assign(flags, state, work, word, token, chain)
            break
    count(flags, tree, state, work, chain, language, path, topic, 1)


@inlined
def _smoothed(state: State, chain: int, row: int, block: int) -> Any:
    return floats(load(state.table, (chain, row, block), WIDE)) + state.row_priors[chain, row]


@inlined
def _weigh(flags: Flags, tree: Tree, state: State, work: Work, chain: int, word: int) -> int:
    """Write the weight of every topic on every path of a word; return their number."""
    filled = 0
    first, stop = paths_of(flags, tree, word)
    for path in range(first, stop):
        branch = branch_of(flags, tree, path)
        first_tail, stop_tail = tail_of(flags, tree, path)
        key = key_of(flags, tree, path)
        for block in range(0, state.table.shape[2], WIDE):
            weights = _smoothed(state, chain, key, block)
            if flags.flat:
                weights = weights + load(tree.seeds, (tree.row_seeds[key], block), WIDE)
            for step in range(first_tail, stop_tail):
                edge = _smoothed(state, chain, tree.step_edges[step], block)
                weights = weights * (edge / _smoothed(state, chain, tree.step_nodes[step], block))
            shared = load(work.coefficients, (chain, branch, block), WIDE)
            store(work.weights, (chain, filled), weights * shared)
            filled += WIDE
    return filled


@inlined
def _draw(
    flags: Flags, tree: Tree, state: State, work: Work, chain: int, word: int, filled: int
) -> bool:
    """Draw a candidate into ``work.choice``, or return False if the draw must be repeated."""
    position = pick(work.weights, (chain,), filled, uniform(state.generator, chain))
    path, topic = divmod(position, state.table.shape[2])
    choice = work.choice[chain]
    choice["topic"], choice["path"] = topic, paths_of(flags, tree, word)[0] + path
    return bool(position < filled and topic < tree.num_topics)
