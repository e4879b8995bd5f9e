"""The kernel for few topics: weigh and draw, and only then remove and add.

Most tokens keep their topic. *Screening* weighs a token as if it had been removed, and draws. If
the draw falls on its own topic, there is nothing to remove or add. If not, the same draw names the
new topic. So this is the same Gibbs step. Screening has no branch, so the processor overlaps the
chains of a batch, where one chain would mostly wait for its own results.

It needs a plain document level, one β for each language, and paths without a tail. A token keeps
its path while it is screened, so a dictionary's concept is weighed just as a flat word is. Paths
move in a step of their own, `resample_with_path`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from crosstopic.inference.collapsed.arrays import (
    LARGEST_BATCH,
    Flags,
    State,
    Tree,
    Work,
    branch_of,
    is_integrated_out,
    key_of,
    path_of,
)
from crosstopic.inference.collapsed.skeleton import add, coefficient, remove, trunk
from crosstopic.inference.kernels.compiler import inlined
from crosstopic.inference.kernels.draws import uniform
from crosstopic.inference.kernels.vectors import (
    BLOCK,
    count_up_to,
    floats,
    lane,
    load,
    opaque,
    running_sum,
    store,
    total,
    zeros,
)


def _in_each_chain(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a step to be taken by each chain of a batch, which is its last argument.

    The calls are written out to make each chain's offsets constants.
    """
    assert LARGEST_BATCH == 5
    step = inlined(function)

    def steps(flags: Flags, *arguments: Any) -> None:
        if not (flags.screened and flags.plain) or flags.sparse:
            return  # never so; saying it spares compiling five copies of the other algorithms
        step(flags, *arguments, 0)
        if flags.chains > 1:
            step(flags, *arguments, 1)
        if flags.chains > 2:
            step(flags, *arguments, 2)
        if flags.chains > 3:
            step(flags, *arguments, 3)
        if flags.chains > 4:
            step(flags, *arguments, 4)

    steps.__qualname__, steps.__doc__ = f"{function.__name__}_in_each_chain", function.__doc__
    return inlined(steps)


@inlined
def resample_screened(
    flags: Flags, tree: Tree, state: State, work: Work, language: int, word: int, at: int
) -> None:
    """Screen a token in each chain, and then move it in those where it does not stay.

    ``at`` is the token if the words are flat, and otherwise its place in each chain's queue.
    """
    _screen(flags, tree, state, work, language, word, at)
    _move(flags, tree, state, work, language, word, at)


@_in_each_chain
def _screen(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    language: int,
    word: int,
    at: int,
    chain: int,
) -> None:
    """Draw a point among a token's weights: the other topics lane by lane, and then its own."""
    if not flags.flat and at >= work.queued[chain]:
        work.point[chain] = np.inf
        return
    token = at if flags.flat else work.queue[chain, at]
    path, topic = path_of(flags, state, word, token, chain), state.topics[chain, token]
    key, branch = key_of(flags, tree, path), branch_of(flags, tree, path)
    sums = zeros(BLOCK)
    hole = opaque(flags.screened - topic)  # or each block's address is worked out anew
    for block in range(0, flags.screened, BLOCK):
        weights = _weights(flags, state, work, chain, key, branch, block)
        weights = weights * load(tree.hole, (hole + block,), BLOCK)
        sums = sums + weights if block else weights
        store(work.weights, (chain, block), sums)
    ends = running_sum(sums)
    store(work.lane_bounds, (chain, BLOCK), ends)
    in_word = np.float32(np.int32(state.table[key, chain, topic] - 1)) + work.word_prior[chain]
    own = in_word * coefficient(flags, tree, state, work, chain, language, branch, topic, 1)
    if not flags.flat:
        own *= trunk(tree, state, chain, language, branch, topic, 1)
    work.point[chain] = uniform(state.generator, chain) * (lane(ends, BLOCK - 1) + own)
    if flags.chains == 1:  # a lone chain has time to search before it knows that it must
        _find_topic(flags.screened, tree, work, chain)


@_in_each_chain
def _move(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    language: int,
    word: int,
    at: int,
    chain: int,
) -> None:
    """Remove a token and add it to the topic that its point fell on, unless that is its own."""
    if work.point[chain] >= work.lane_bounds[chain, 2 * BLOCK - 1]:
        return
    if flags.chains > 1:  # a lone chain has done so
        _find_topic(flags.screened, tree, work, chain)
    token = at if flags.flat else work.queue[chain, at]
    path, _ = remove(flags, tree, state, work, language, word, token, chain)
    state.topics[chain, token] = topic = work.choice[chain]["topic"]
    add(flags, tree, state, work, language, path, topic, chain)


@inlined
def resample_with_path(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    language: int,
    paths: tuple[int, int],
    token: int,
    chain: int,
) -> None:
    """Remove a token, weigh every topic on all paths of its word, draw, and add it."""
    remove(flags, tree, state, work, language, 0, token, chain)
    first, sums, filled, filler = paths[0], zeros(BLOCK), 0, zeros(BLOCK)
    if is_integrated_out(flags, tree, first):  # a background's path is the first of its word's
        for block in range(0, flags.screened, BLOCK):
            counts = floats(load(work.group_counts, (chain, block), BLOCK))
            filler = filler + (counts + load(work.group_prior, (chain, block), BLOCK))
        filler, first = filler * tree.paths[first]["emission"], first + 1
    path = first
    while path < paths[1]:
        key, branch = key_of(flags, tree, path), branch_of(flags, tree, path)
        for block in range(0, flags.screened, BLOCK):
            weights = _weights(flags, state, work, chain, key, branch, block)
            sums = sums + weights * tree.paths[path]["emission"]
            store(work.weights, (chain, filled + block), sums)
        path, filled = opaque(path + 1), filled + flags.screened
    ends = running_sum(sums)
    store(work.lane_bounds, (chain, BLOCK), ends)
    work.point[chain] = uniform(state.generator, chain) * (lane(ends, BLOCK - 1) + total(filler))
    path, drawn = divmod(_find(filled, work, chain), flags.screened)
    is_filler = flags.background and work.point[chain] >= lane(ends, BLOCK - 1)
    state.paths[chain, token] = path = paths[0] if is_filler else first + path
    # Any topic will do for filler, until `draw_background` replaces it.
    state.topics[chain, token] = topic = min(drawn, tree.num_topics - 1)
    add(flags, tree, state, work, language, path, topic, chain)


@inlined
def _weights(
    flags: Flags, state: State, work: Work, chain: int, key: int, branch: int, block: int
) -> Any:
    counts = floats(load(state.table, (key, chain, block), BLOCK)) + work.word_prior[chain]
    if not flags.flat:
        counts = counts * load(work.trunks, (chain, branch, block), BLOCK)
    return counts * load(work.coefficients, (chain, 0, block), BLOCK)


@inlined
def _find(size: int, work: Work, chain: int) -> int:
    """Return which of ``size`` weights the point fell on: find its lane, and then its block."""
    ends = load(work.lane_bounds, (chain, BLOCK), BLOCK)
    column = count_up_to(ends, work.point[chain]) % BLOCK  # past the end if the token stays
    rest, passed = work.point[chain] - work.lane_bounds[chain, BLOCK - 1 + column], 0
    for block in range(0, size - BLOCK, BLOCK):
        passed = opaque(passed + (work.weights[chain, block + column] <= rest))
    return int(passed * BLOCK + column)


@inlined
def _find_topic(width: int, tree: Tree, work: Work, chain: int) -> None:
    # Rounding can land on the padding.
    work.choice[chain]["topic"] = min(_find(width, work, chain), tree.num_topics - 1)
