"""Find the tokens that keep their topic before anything is written: the fast path for small K.

Most tokens keep their topic. Screening weighs a token as if it had been removed, and draws. If the
draw falls on its own topic, there is nothing to remove or add. If not, the same draw names the new
topic. So this is the same Gibbs step. Screening has no branch, so the processor overlaps the chains
of a batch, where one chain would mostly wait for its own results.

It needs a flat forest with one β for each language, and a plain document level.
"""

import numpy as np

from crosstopic.inference.kernels.arrays import BLOCK, State, Tree, Variant, Work
from crosstopic.inference.kernels.compiling import in_each_chain, inlined
from crosstopic.inference.kernels.draws import uniform
from crosstopic.inference.kernels.vectors import (
    count_up_to,
    floats,
    lane,
    load,
    opaque,
    running_sum,
    store,
    zeros,
)
from crosstopic.inference.kernels.words import key_of


@in_each_chain
def screen(
    variant: Variant, tree: Tree, state: State, work: Work, word: int, token: int, chain: int
) -> None:
    """Draw a point among a token's weights: the other topics lane by lane, and then its own."""
    key, topic = key_of(variant, tree, word), state.topics[chain, token]
    beta, sums = work.word_prior[chain], zeros(BLOCK)
    for block in range(0, variant.screened, BLOCK):
        counts = floats(load(state.table, (chain, key, block), BLOCK))
        weights = (counts + beta) * load(work.coefficients, (chain, 0, block), BLOCK)
        weights = weights * load(work.hole, (variant.screened - topic + block,), BLOCK)
        sums = sums + weights if block else weights
        store(work.weights, (chain, block), sums)
    ends = running_sum(sums)
    store(work.lane_bounds, (chain, BLOCK), ends)
    in_word = np.float32(np.int32(state.table[chain, key, topic] - variant.learn)) + beta
    own = in_word * work.own_coefficients[chain, topic]
    work.point[chain] = uniform(state.generator, chain) * (lane(ends, BLOCK - 1) + own)
    if variant.chains == 1:  # a lone chain has time to search before it knows that it must
        find_topic(variant, tree, work, chain)


@inlined
def stays(work: Work, chain: int) -> bool:
    """Tell whether the point fell on the token's own topic."""
    return bool(work.point[chain] >= work.lane_bounds[chain, 2 * BLOCK - 1])


@inlined
def find_topic(variant: Variant, tree: Tree, work: Work, chain: int) -> None:
    """Put the topic that the point fell on into ``work.choice``: its lane, and then its block."""
    ends = load(work.lane_bounds, (chain, BLOCK), BLOCK)
    column = count_up_to(ends, work.point[chain]) % BLOCK  # past the end if the token stays
    rest, passed = work.point[chain] - work.lane_bounds[chain, BLOCK - 1 + column], 0
    for block in range(0, variant.screened - BLOCK, BLOCK):
        passed = opaque(passed + (work.weights[chain, block + column] <= rest))
    # Rounding can land on the padding.
    work.choice[chain]["topic"] = min(passed * BLOCK + column, tree.num_topics - 1)
