"""Slice sampling of the concentrations, on the log scale, against the collapsed joint."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from crosstopic.inference.structure.counts import Tallies
from crosstopic.inference.structure.density import document_term, language_term, word_term
from crosstopic.inference.structure.layout import Layout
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
# Under a large α or β, random assignments look right, and topics are slow to form.
_STARTS = {"alpha": (0.01, 1.0), "beta": (0.01, 0.1)}
_LOG_LIMITS = np.log(SMALLEST_PRIOR), np.log(LARGEST_PRIOR)


def starting_values(structure: Structure) -> dict[str, Floats]:
    """Return where each sampled parameter starts: near its prior's median."""
    values = {}
    for name, prior in structure.sampled.items():
        if prior.family == "Normal":
            values[name] = np.array(prior.parameters["loc"])
            continue
        kind = structure.roles_of(name)[0].partition("_")[0]
        limits = _STARTS.get(kind, (SMALLEST_PRIOR, LARGEST_PRIOR))
        values[name] = np.asarray(np.clip(_MEDIANS[prior.family](**prior.parameters), *limits))
    return values


def draw_concentrations(
    layout: Layout, tallies: Tallies, values: Values, generator: np.random.Generator
) -> dict[str, Floats]:
    """Update each sampled concentration in turn, and return all sampled values."""
    structure, values = layout.structure, dict(values)
    for name, prior in structure.sampled.items():
        if structure.roles_of(name)[0] in ("eta", "sigma2"):
            continue
        if values[name].size > 1:
            likelihood = _likelihood_by_topic(tallies, values[name], generator)
        else:
            likelihood = _likelihood(layout, tallies, values, name)
        logs = slice_sample(_posterior(prior, likelihood), np.log(values[name]), generator)
        values[name] = np.asarray(np.exp(logs))
    return values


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


def _likelihood(layout: Layout, tallies: Tallies, values: Values, name: str) -> LogDensity:
    by_role = {"alpha": document_term, "chi": language_term}
    terms = dict.fromkeys(by_role.get(role, word_term) for role in layout.structure.roles_of(name))
    return lambda value: sum(term(layout, tallies, {**values, name: value}) for term in terms)


def _likelihood_by_topic(
    tallies: Tallies, alpha: Floats, generator: np.random.Generator
) -> LogDensity:
    """Return a likelihood in which the α_k are independent, so that all move in one pass.

    They meet only in each group's Γ(Σα) / Γ(Σα + n), which is the integral of a Beta(Σα, n) kernel.
    Given a draw q from that Beta, the factor is q ** Σα, and it splits by topic.
    """
    lengths, groups, total = tallies.schedule.group_lengths, tallies.groups, alpha.sum()
    log_gammas = np.log(generator.gamma(total + 1, size=len(lengths)))
    log_gammas -= (
        generator.standard_exponential(len(lengths)) / total
    )  # Gamma(Σα), not underflowing
    log_q = (log_gammas - np.logaddexp(log_gammas, np.log(generator.gamma(lengths)))).sum()
    pairs, repeats = np.unique(
        groups.counts.astype(np.int64) * len(alpha) + groups.topics, return_counts=True
    )
    counts, topics = np.divmod(pairs, len(alpha))

    def likelihood(value: Floats) -> Any:
        rising = special.gammaln(value[topics] + counts) - special.gammaln(value)[topics]
        return np.bincount(topics, repeats * rising, len(value)) + value * log_q

    return likelihood
