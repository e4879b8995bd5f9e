"""Update the sampled parameters. Concentrations are slice-sampled, on the log scale."""

from collections.abc import Callable

import numpy as np
from scipy import special

from crosstopic.inference.samplers.protocol import Batch
from crosstopic.inference.structure.counts import Tallies
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Floats, Structure, Values
from crosstopic.inference.structure.slicing import LogDensity, draw_concentration

# A slice step costs several sweeps, so beyond tiny corpora it follows one in ten, at random.
_TOKENS_OF_AN_UPDATE, _RAREST_UPDATE = 1_000, 0.1
_MEDIANS: dict[str, Callable[..., Floats]] = {
    "Gamma": lambda concentration, rate: special.gammaincinv(concentration, 0.5) / rate,
    "LogNormal": lambda loc, scale: np.exp(loc),
    "Exponential": lambda rate: np.log(2) / rate,
    "HalfNormal": lambda scale: scale * special.ndtri(0.75),
    "InverseGamma": lambda concentration, rate: rate / special.gammaincinv(concentration, 0.5),
}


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
    structure = batch.layout.structure
    sliced = [name for name in structure.sampled if structure.role_of(name).sliced]
    due = sliced if sliced and _is_due(batch.layout, generator) else []
    if not due and len(sliced) == len(structure.sampled):
        return  # before the tallies, which a cluster would have to fetch
    tallies, values = batch.tallies(position), dict(batch.values[position])
    for name in due:
        likelihood, prior = _likelihood(tallies, values, name, generator), structure.sampled[name]
        values[name] = draw_concentration(prior, likelihood, values[name], generator)
    for factor in structure.factors:
        drawn = factor.draw(tallies, structure.parameters(values), generator)
        values |= {structure.roles[role]: value for role, value in drawn.items()}
    batch.set_values(position, values)


def _is_due(layout: Layout, generator: np.random.Generator) -> bool:
    rate = max(_TOKENS_OF_AN_UPDATE / len(layout.tokens.words), _RAREST_UPDATE)
    return rate >= 1 or generator.random() < rate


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
