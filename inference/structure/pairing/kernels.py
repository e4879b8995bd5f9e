"""Sum the rising factorials of every pairing of one language's topics with the others'."""

import math

from crosstopic.inference.kernels.compiling import Array, inlined, kernel

SMALL = 8
"""Counts up to this are common, so their terms are worked out once for each row."""

Rows = tuple[Array, Array, Array, Array]
"""Which rows are read, and the offsets, topics and counts of a compressed sparse row table."""


@inlined
def _log_rising(prior: float, count: int) -> float:
    if count > SMALL:
        return math.lgamma(prior + count) - math.lgamma(prior)
    product = prior
    for step in range(1, count):
        product *= prior + step
    return math.log(product)


@kernel
def add_pairings(
    own: Rows,
    whole: Rows,
    priors: tuple[Array, Array, Array, Array],
    scratch: tuple[Array, Array, Array],
    scores: Array,
) -> None:
    """Add log Γ(b_k + m_k + n_j) - log Γ(b_k + m_k) of each row to the (j, k) scores.

    n is ``own``, and m the rest of ``whole``. A row's b is its number in ``priors``, plus its line
    of a table. Each j loses a constant, so that only the topics that differ need be visited.
    """
    own_rows, own_offsets, own_topics, own_counts = own
    whole_rows, whole_offsets, whole_topics, whole_counts = whole
    numbers, lines, table, uneven = priors
    others, columns, gains = scratch
    for at in range(len(own_rows)):
        first, stop = own_offsets[own_rows[at]], own_offsets[own_rows[at] + 1]
        low, high = whole_offsets[whole_rows[at]], whole_offsets[whole_rows[at] + 1]
        for entry in range(low, high):
            others[whole_topics[entry]] = whole_counts[entry]
        for entry in range(first, stop):
            others[own_topics[entry]] -= own_counts[entry]
        line, size = lines[at], 0
        for position in range(len(others) if uneven[line] else high - low):
            topic = position if uneven[line] else whole_topics[low + position]
            columns[size] = topic
            size += uneven[line] or others[topic] > 0
        known = 0  # a bit for each small count whose gains are worked out
        for entry in range(first, stop if size else first):
            count = int(own_counts[entry])
            slot = count if count <= SMALL else 0
            if slot == 0 or not known >> slot & 1:
                known |= 1 << slot
                alone = _log_rising(numbers[at] + table[line, 0], count)
                for position in range(size):
                    topic = columns[position]
                    prior = numbers[at] + table[line, topic] + others[topic]
                    gains[slot, position] = _log_rising(prior, count) - alone
            for position in range(size):
                scores[own_topics[entry], columns[position]] += gains[slot, position]
        for entry in range(low, high):
            others[whole_topics[entry]] = 0
