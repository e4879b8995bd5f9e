"""Update the sampled parameters. Concentrations are slice-sampled, on the log scale."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from crosstopic.inference.samplers.protocol import Batch
from crosstopic.inference.structure.counts import Tallies
from crosstopic.inference.structure.model import Floats, Structure, Values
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
_MEDIANS: dict[str, Callable[..., Floats]] = {
    "Gamma": lambda concentration, rate: special.gammaincinv(concentration, 0.5) / rate,
    "LogNormal": lambda loc, scale: np.exp(loc),
    "Exponential": lambda rate: np.log(2) / rate,
    "HalfNormal": lambda scale: scale * special.ndtri(0.75),
    "InverseGamma": lambda concentration, rate: rate / special.gammaincinv(concentration, 0.5),
}
_LOG_LIMITS = np.log(SMALLEST_PRIOR), np.log(LARGEST_PRIOR)


def starting_values(structure: Structure) -> dict[str, Floats]:
    """Return where each sampled parameter starts: near its prior's median."""
    values = {}
    for name, prior in structure.sampled.items():
        if prior.family == "Normal":
            values[name] = np.array(prior.parameters["loc"])
            continue
        median = _MEDIANS[prior.family](**prior.parameters)
        values[name] = np.asarray(np.clip(median, *structure.role_of(name).start))
    return values


def update_parameters(batch: Batch, position: int, generator: np.random.Generator) -> None:
    """Update each sampled concentration in turn, and then let each factor draw its own."""
    structure, tallies = batch.layout.structure, batch.tallies(position)
    values = dict(batch.values[position])
    for name, prior in structure.sampled.items():
        if structure.role_of(name).sliced:
            posterior = _posterior(prior, _likelihood(tallies, values, name, generator))
            logs = slice_sample(posterior, np.log(values[name]), generator)
            values[name] = np.asarray(np.exp(logs))
    for factor in structure.factors:
        drawn = factor.draw(tallies, structure.parameters(values), generator)
        values |= {structure.roles[role]: value for role, value in drawn.items()}
    batch.set_values(position, values)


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


def _likelihood(
    tallies: Tallies, values: Values, name: str, generator: np.random.Generator
) -> LogDensity:
    structure = tallies.layout.structure
    factors = structure.factors_of(name)
    if values[name].size > 1:
        return factors[0].likelihood_by_topic(tallies, values[name], generator)

    def likelihood(value: Floats) -> float:
        parameters = structure.parameters({**values, name: value})
        return sum(factor.log_term(tallies, parameters) for factor in factors)

    return likelihood
