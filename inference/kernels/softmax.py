"""The likelihood of a multinomial logistic regression on sparse rows."""

import math

from crosstopic.inference.kernels.compiling import Array, kernel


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
        if classes[row] < 0:
            continue
        first, stop, highest, odds = offsets[row], offsets[row + 1], -math.inf, 0.0
        for column in range(len(scratch)):
            score = 0.0
            for entry in range(first, stop):
                score += shares[entry] * eta[topics[entry], column]
            scratch[column], highest = score, max(highest, score)
        total += scratch[classes[row]] - highest
        for column in range(len(scratch)):
            scratch[column] = math.exp(scratch[column] - highest)
            odds += scratch[column]
        total -= math.log(odds)
        for column in range(len(scratch)):
            error = (column == classes[row]) - scratch[column] / odds
            for entry in range(first, stop):
                gradient[topics[entry], column] += shares[entry] * error
    return total
