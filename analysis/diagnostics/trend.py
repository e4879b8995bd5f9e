"""Tell a drift from the wandering of an autocorrelated series."""

import numpy as np
from scipy import special

from crosstopic.inference.internal import Floats


def drift(values: Floats) -> tuple[float, float]:
    """Return a least-squares line's rise from the first value to the last, and its p-value.

    The residuals count as a first-order autoregression, which widens the slope's error by
    √((1 + ρ) / (1 − ρ)). The test is two-sided, and needs at least three evenly spaced values.
    """
    size = len(values)
    steps, centred = np.linspace(-0.5, 0.5, size), values - values.mean()
    rise = float(steps @ centred / (steps @ steps))
    residuals = centred - rise * steps
    squares = float(residuals @ residuals)
    if squares == 0:
        return rise, float(rise == 0)
    correlation = residuals[1:] @ residuals[:-1] / squares
    # Taking out a line biases ρ down by about this much. The cap leaves one effective value.
    correlation = np.clip(correlation + (2 + 5 * correlation) / size, 0, (size - 1) / (size + 1))
    variance = squares / (size - 2) / (steps @ steps) * (1 + correlation) / (1 - correlation)
    return rise, float(2 * special.stdtr(size - 2, -abs(rise) / np.sqrt(variance)))
