"""Count assignments into sparse rows, and sum over such rows."""

import math

import numpy as np

from crosstopic.inference.kernels.compiling import Array, kernel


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
