"""Find the tokens that keep their topic before anything is written: the fast path for small K.

Most tokens keep their topic. Screening weighs a token as if it had been removed, and draws. If the
draw falls on its own topic, there is nothing to remove or add. If not, the same draw names the new
topic. So this is the same Gibbs step. Screening has no branch, so the processor overlaps the chains
of a batch, where one chain would mostly wait for its own results.

It needs a flat forest with one β for each language, and a plain document level.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from crosstopic.inference.kernels.arrays import WIDE, State, Tree, Variant, Work
from crosstopic.inference.kernels.compiling import inlined
from crosstopic.inference.kernels.draws import uniform
from crosstopic.inference.kernels.vectors import (
    count_up_to,
    floats,
    lane,
    load,
    running_sum,
    store,
    total,
    without,
    zeros,
)
from crosstopic.inference.kernels.words import key_of


@inlined
def screen(
    variant: Variant, tree: Tree, state: State, work: Work, language: int, word: int, token: int
) -> int:
    """Return the chains in which a token leaves its topic, as bits, and fill their choices."""
    leaving = 0
    for chain in range(variant.chains):
        topic = state.topics[chain, token]
        leaves = _leaves_topic(variant, tree, state, work, chain, language, word, topic)
        leaving |= leaves << chain
    # All searches come before any count is written, since a write to a place that is not yet known
    # holds up later reads. A small batch has time to search even for the tokens that stay.
    if variant.chains <= 2:
        for chain in range(variant.chains):
            work.choice[chain]["topic"] = _new_topic(variant, tree, work, chain)
        return leaving
    searching = leaving
    while searching:
        chain = trailing_zeros(searching)
        work.choice[chain]["topic"] = _new_topic(variant, tree, work, chain)
        searching &= searching - 1
    return leaving


@inlined
def _leaves_topic(
    variant: Variant,
    tree: Tree,
    state: State,
    work: Work,
    chain: int,
    language: int,
    word: int,
    topic: int,
) -> bool:
    """Draw, and tell whether the token leaves its topic. The others' weights are kept for then."""
    key, beta, sums = key_of(variant, tree, word), work.word_prior[chain], zeros(WIDE)
    for block in range(0, variant.screened, WIDE):
        counts = floats(load(state.table, (chain, key, block), WIDE))
        weights = (counts + beta) * load(work.coefficients, (chain, 0, block), WIDE)
        weights = without(weights, block, topic)
        sums = sums + weights if block else weights
        store(work.weights, (chain, block), sums)
    in_group = _less(work.group_counts[chain, topic], 1) + work.group_prior[chain, topic]
    in_word = _less(state.table[chain, key, topic], variant.learn) + beta
    in_topic = _less(state.table[chain, language, topic], variant.learn)
    own, others = in_group * in_word / (in_topic + state.row_priors[chain, language]), total(sums)
    work.point[chain] = point = uniform(state.generator, chain) * (own + others)
    return bool(point < others)


@inlined
def _new_topic(variant: Variant, tree: Tree, work: Work, chain: int) -> int:
    """Return the topic that the draw of `_leaves_topic` fell on: find its lane, then its block."""
    last = variant.screened - WIDE
    ends = running_sum(load(work.weights, (chain, last), WIDE))
    column = min(count_up_to(ends, work.point[chain]), WIDE - 1)
    rest = work.point[chain] - (lane(ends, column) - work.weights[chain, last + column])
    topic = column
    for block in range(0, last, WIDE):
        topic += WIDE * (work.weights[chain, block + column] <= rest)
    return int(min(topic, tree.num_topics - 1))  # rounding can land on the padding


@inlined
def _less(count: int, removed: int) -> np.float32:
    return np.float32(np.int32(count - removed))
