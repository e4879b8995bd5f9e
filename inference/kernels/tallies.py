"""Build counts from assignments, and read them out as sparse rows."""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from crosstopic.inference.kernels.arrays import BLOCK, Array, State, Text, Tree, Variant
from crosstopic.inference.kernels.compiling import kernel
from crosstopic.inference.kernels.sparse import enlist
from crosstopic.inference.kernels.vectors import load, nonzero_lanes
from crosstopic.inference.kernels.words import count_in_table


@kernel
def count_words(variant: Variant, text: Text, tree: Tree, state: State, chain: int) -> None:
    """Enter every token into a chain's empty table and lists."""
    for document in range(len(text.document_languages)):
        language = text.document_languages[document]
        for token in range(text.document_tokens[document], text.document_tokens[document + 1]):
            topic = state.topics[chain, token]
            path = text.words[token] if variant.flat else state.paths[chain, token]
            count_in_table(variant, tree, state, chain, language, path, topic, 1)
            if variant.sparse:
                enlist(variant, tree, state, chain, path, topic)


@kernel
def read_words(
    table: Array,
    key_lists: Array,
    list_topics: Array,
    list_counts: Array,
    offsets: Array,
    topics: Array,
    counts: Array,
) -> None:
    """Write the non-zero counts of every row, in compressed sparse row form."""
    filled = 0
    for row in range(len(table)):
        for block in range(0, table.shape[1], BLOCK):
            lanes = nonzero_lanes(load(table, (row, block), BLOCK))
            while lanes:
                topic = block + trailing_zeros(lanes)
                topics[filled], counts[filled] = topic, table[row, topic]
                filled, lanes = filled + 1, lanes & (lanes - 1)
        offsets[row + 1] = filled
    for key in range(len(key_lists)):
        slot = int(key_lists[key])
        while list_counts[slot]:
            topics[filled], counts[filled] = list_topics[slot], list_counts[slot]
            filled, slot = filled + 1, slot + 1
        offsets[len(table) + key + 1] = filled


@kernel
def count_runs(
    runs: Array, assignments: Array, scratch: Array, offsets: Array, topics: Array, counts: Array
) -> None:
    """Count the topics between each two offsets of ``runs``, in compressed sparse row form.

    ``topics`` and ``counts`` need one spare element, since the loops write before they know
    whether a count is zero: a branch there would be mispredicted too often.
    """
    filled = 0
    for run in range(len(runs) - 1):
        first, stop = int(runs[run]), int(runs[run + 1])
        for token in range(first, stop):
            scratch[assignments[token]] += 1
        by_topic = len(scratch) < stop - first
        for position in range(len(scratch) if by_topic else stop - first):
            topic = position if by_topic else int(assignments[first + position])
            topics[filled], counts[filled] = topic, scratch[topic]
            filled += scratch[topic] > 0
            scratch[topic] = 0
        offsets[run + 1] = filled


@kernel
def log_rising(priors: Array, counts: Array) -> float:
    """Return the sum of log Γ(prior + count) - log Γ(prior)."""
    total, product = 0.0, 1.0
    last_prior = log_gamma_prior = 0.0
    for entry in range(len(counts)):
        prior, count = np.float64(priors[entry]), counts[entry]
        if count > 8:
            if prior != last_prior:
                last_prior, log_gamma_prior = prior, math.lgamma(prior)
            total += math.lgamma(prior + count) - log_gamma_prior
            continue
        # Most counts are small, and a product is much cheaper than a logarithm.
        for step in range(8):
            product *= prior + step if step < count else 1.0
        if not 1e-100 < product < 1e100:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@kernel
def add_gram(
    offsets: Array, topics: Array, shares: Array, targets: Array, gram: Array, moment: Array
) -> None:
    """Add ZᵀZ to ``gram`` and Zᵀy to ``moment``, over the sparse rows of Z that have a target."""
    for row in range(len(targets)):
        if math.isnan(targets[row]):
            continue
        for entry in range(offsets[row], offsets[row + 1]):
            topic, share = topics[entry], shares[entry]
            moment[topic] += share * targets[row]
            for other in range(offsets[row], offsets[row + 1]):
                gram[topic, topics[other]] += share * shares[other]
