"""The kernel for few topics: weigh and draw, and only then remove and add.

Most tokens keep their topic. *Screening* weighs a token as if it had been removed, and draws. If
the draw falls on its own topic, there is nothing to remove or add. If not, the same draw names the
new topic. So this is the same Gibbs step. Screening has no branch, so the processor overlaps the
chains of a batch, where one chain would mostly wait for its own results.

It needs a plain document level, one β for each language, and paths without a tail. A token keeps
its path here, so a dictionary's concept is weighed just as a flat word is.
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
    key_of,
    path_of,
)
from crosstopic.inference.collapsed.skeleton import add, coefficient, remove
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
    flags: Flags, tree: Tree, state: State, work: Work, language: int, word: int, token: int
) -> None:
    """Screen a token in each chain, and then move it in those where it does not stay."""
    _screen(flags, tree, state, work, language, word, token)
    _move(flags, tree, state, work, language, word, token)


@_in_each_chain
def _screen(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    language: int,
    word: int,
    token: int,
    chain: int,
) -> None:
    """Draw a point among a token's weights: the other topics lane by lane, and then its own."""
    path, topic = path_of(flags, state, word, token, chain), state.topics[chain, token]
    key, branch = key_of(flags, tree, path), branch_of(flags, tree, path)
    beta, sums = work.word_prior[chain], zeros(BLOCK)
    hole = opaque(flags.screened - topic)  # or each block's address is worked out anew
    for block in range(0, flags.screened, BLOCK):
        counts = floats(load(state.table, (key, chain, block), BLOCK))
        weights = (counts + beta) * load(work.coefficients, (chain, branch, block), BLOCK)
        weights = weights * load(tree.hole, (hole + block,), BLOCK)
        sums = sums + weights if block else weights
        store(work.weights, (chain, block), sums)
    ends = running_sum(sums)
    store(work.lane_bounds, (chain, BLOCK), ends)
    in_word = np.float32(np.int32(state.table[key, chain, topic] - 1)) + beta
    own = in_word * coefficient(flags, tree, state, work, chain, language, branch, topic, 1)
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
    token: int,
    chain: int,
) -> None:
    """Remove a token and add it to the topic that its point fell on, unless that is its own."""
    if work.point[chain] >= work.lane_bounds[chain, 2 * BLOCK - 1]:
        return
    if flags.chains > 1:  # a lone chain has done so
        _find_topic(flags.screened, tree, work, chain)
    path, _ = remove(flags, tree, state, work, language, word, token, chain)
    state.topics[chain, token] = topic = work.choice[chain]["topic"]
    add(flags, tree, state, work, language, path, topic, chain)


@inlined
def _find_topic(width: int, tree: Tree, work: Work, chain: int) -> None:
    """Put the topic that the point fell on into ``work.choice``: its lane, and then its block."""
    ends = load(work.lane_bounds, (chain, BLOCK), BLOCK)
    column = count_up_to(ends, work.point[chain]) % BLOCK  # past the end if the token stays
    rest, passed = work.point[chain] - work.lane_bounds[chain, BLOCK - 1 + column], 0
    for block in range(0, width - BLOCK, BLOCK):
        passed = opaque(passed + (work.weights[chain, block + column] <= rest))
    # Rounding can land on the padding.
    work.choice[chain]["topic"] = min(passed * BLOCK + column, tree.num_topics - 1)
