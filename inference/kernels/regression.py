"""Regressions on topic shares and on features: a target's likelihood, and sums over rows."""

import math

from crosstopic.inference.kernels.compiler import Array, inlined, kernel
from crosstopic.inference.kernels.draws import uniform

LIKELIHOODS = ("response", "labels")
"""The kinds of `Target` that the samplers can weigh. A kernel knows one by its position."""

NORMAL, SOFTMAX = range(len(LIKELIHOODS))


@inlined
def moved_total(totals: Array, eta: Array, old: int, new: int, column: int) -> float:
    """Return a column's sum of η over a document's tokens, with one moved to another topic."""
    return float(totals[column] + (eta[new, column] - eta[old, column]))


@inlined
def log_likelihood(
    kind: int,
    target: float,
    variance: float,
    totals: Array,
    eta: Array,
    old: int,
    new: int,
    per_token: float,
) -> float:
    """Return log Y up to a constant, with one token moved from the topic ``old`` to ``new``.

    ``totals`` are the sums of the (topic, column) η over the document's tokens before that.
    """
    if kind == NORMAL:
        error = target - moved_total(totals, eta, old, new, 0) * per_token
        return -error * error / (2 * variance)
    highest, odds = -math.inf, 0.0
    for column in range(len(totals)):
        highest = max(highest, moved_total(totals, eta, old, new, column))
    for column in range(len(totals)):
        odds += math.exp((moved_total(totals, eta, old, new, column) - highest) * per_token)
    own = moved_total(totals, eta, old, new, int(target)) - highest
    return own * per_token - math.log(odds)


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


@kernel
def add_softmax_gradient(
    offsets: Array,
    topics: Array,
    shares: Array,
    classes: Array,
    eta: Array,
    scratch: Array,
    gradient: Array,
) -> float:
    """Return Σ log softmax(Z η)[class] over the rows of Z that have a class, and add its gradient.

    ``eta`` and ``gradient`` are (topic, class), and ``scratch`` is (class,).
    """
    total = 0.0
    for row in range(len(classes)):
        if math.isnan(classes[row]):
            continue
        first, stop, highest, odds = offsets[row], offsets[row + 1], -math.inf, 0.0
        own = int(classes[row])
        for column in range(len(scratch)):
            score = 0.0
            for entry in range(first, stop):
                score += shares[entry] * eta[topics[entry], column]
            scratch[column], highest = score, max(highest, score)
        total += scratch[own] - highest
        for column in range(len(scratch)):
            scratch[column] = math.exp(scratch[column] - highest)
            odds += scratch[column]
        total -= math.log(odds)
        for column in range(len(scratch)):
            error = (column == own) - scratch[column] / odds
            for entry in range(first, stop):
                gradient[topics[entry], column] += shares[entry] * error
    return total


@kernel
def add_table_counts(
    offsets: Array,
    topics: Array,
    counts: Array,
    rows: Array,
    alpha: Array,
    generator: Array,
    tables: Array,
) -> None:
    """Seat each group's tokens in a Chinese restaurant, and add up the (row, topic) tables."""
    for group in range(len(rows)):
        row = rows[group]
        for entry in range(offsets[group], offsets[group + 1]):
            prior, opened = alpha[row, topics[entry]], 1
            for seated in range(1, counts[entry]):
                opened += uniform(generator, 0) * (prior + seated) < prior
            tables[row, topics[entry]] += opened


@kernel
def add_information(
    tables: Array, matrix: Array, sizes: Array, rates: Array, generator: Array, information: Array
) -> None:
    """Add an unbiased estimate of Σ_r tables[r, k] x_r x_rᵀ to each topic's lower triangle.

    An entry takes part with the probability tables[r, k] × sizes[r] × rates[k], if that is under 1.
    """
    for row in range(len(tables)):
        features = matrix[row]
        for topic in range(tables.shape[1]):
            chance = tables[row, topic] * sizes[row] * rates[topic]
            if uniform(generator, 0) >= chance:
                continue
            weight = tables[row, topic] / min(chance, 1.0)
            for first in range(len(features)):
                line, scaled = information[topic, first], weight * features[first]
                for second in range(first + 1):
                    line[second] += scaled * features[second]
