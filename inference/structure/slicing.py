"""Slice sampling of concentrations, on the log scale."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crosstopic.inference.structure.model import Floats
from crosstopic.models.internal import LARGEST_PRIOR, SMALLEST_PRIOR, Hyperprior

LogDensity = Callable[[Floats], Any]

# The log density of u = log x, so with the Jacobian, up to a constant.
_LOG_PRIORS: dict[str, Callable[..., Floats]] = {
    "Gamma": lambda u, concentration, rate: concentration * u - rate * np.exp(u),
    "LogNormal": lambda u, loc, scale: -(((u - loc) / scale) ** 2) / 2,
    "Exponential": lambda u, rate: u - rate * np.exp(u),
    "HalfNormal": lambda u, scale: u - (np.exp(u) / scale) ** 2 / 2,
    "InverseGamma": lambda u, concentration, rate: -concentration * u - rate * np.exp(-u),
}
_LOG_LIMITS = np.log(SMALLEST_PRIOR), np.log(LARGEST_PRIOR)


def draw_concentration(
    prior: Hyperprior, likelihood: LogDensity, value: Floats, generator: np.random.Generator
) -> Floats:
    """Return the next value of a positive parameter, given its log likelihood."""
    return np.asarray(np.exp(slice_sample(_posterior(prior, likelihood), np.log(value), generator)))


def slice_sample(log_density: LogDensity, start: Floats, generator: np.random.Generator) -> Floats:
    """Update independent coordinates by stepping out and shrinking (Neal, 2003)."""
    shape = np.shape(start)
    level = log_density(start) - generator.standard_exponential(shape)
    low = start - generator.random(shape)
    high = low + 1
    while np.any(inside := log_density(low) > level):
        low = low - inside
    while np.any(inside := log_density(high) > level):
        high = high + inside
    result, pending = start, np.ones(shape, bool)
    while pending.any():
        point = np.where(pending, low + (high - low) * generator.random(shape), result)
        # An interval that has shrunk to the start ends the search even under a degenerate density.
        accepted = pending & ((log_density(point) > level) | (high - low < 1e-12))
        result, pending = np.where(accepted, point, result), pending & ~accepted
        low, high = np.where(point < start, point, low), np.where(point < start, high, point)
    return result


def _posterior(prior: Hyperprior, likelihood: LogDensity) -> LogDensity:
    def log_density(logs: Floats) -> Any:
        density = _LOG_PRIORS[prior.family](logs, **prior.parameters) + likelihood(np.exp(logs))
        return np.where((logs >= _LOG_LIMITS[0]) & (logs <= _LOG_LIMITS[1]), density, -np.inf)

    return log_density
