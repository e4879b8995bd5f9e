"""What follows each sweep, whichever sampler made it: new parameters, and the named moves."""

import itertools
from collections.abc import Iterable

import numpy as np

from crosstopic.corpus.internal import warn
from crosstopic.inference.arrays.counts import Counts
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Floats, LogDensity, Values, draw_concentration
from crosstopic.inference.samplers.protocol import Batch, Move
from crosstopic.inference.samplers.swap import Swap
from crosstopic.inference.structure import Structure

# A slice step costs several sweeps, so beyond tiny corpora it follows one in ten, at random.
_TOKENS_OF_AN_UPDATE, _RAREST_UPDATE = 1_000, 0.1


MOVES = {Swap.name: Swap}
"""The moves by name. Each has ``why_not`` and ``of`` a structure, and its part of a ``start``."""


def useful_moves(structure: Structure, asked: Iterable[str]) -> tuple[str, ...]:
    """Return those of some moves, or of all for ``"auto"``, that can help. Warn of the others."""
    names = MOVES if asked == "auto" else asked
    reasons = {name: MOVES[name].why_not(structure) for name in names}
    for name, reason in reasons.items():
        if reason and asked != "auto":
            warn(f"the move {name} is left out, since {reason}")
    return tuple(name for name, reason in reasons.items() if reason is None)


def moves_for(structure: Structure, names: Iterable[str] = ()) -> list[Move]:
    """Return what follows each sweep: the update of sampled parameters, and the named moves."""
    named: list[Move] = [MOVES[name].of(structure) for name in names]
    return [update_parameters, *named] if structure.priors.sampled else named


def begin_moves(batch: Batch, names: Iterable[str]) -> None:
    """Do each move's part of the start, in the chains that have not yet been swept with it."""
    for name, position in itertools.product(names, range(len(batch))):
        if name not in batch.attempts[position]:
            batch.attempts[position] = {**batch.attempts[position], name: (0, 0)}
            MOVES[name].start(batch, position)


def update_parameters(batch: Batch, position: int, generator: np.random.Generator) -> None:
    """Slice-sample each concentration in turn, and then let each factor draw its own parameters."""
    structure, priors = batch.structure, batch.structure.priors
    sliced = [name for name in priors.sampled if structure.role_of(name).sliced]
    due = sliced if sliced and _is_due(batch.layout, generator) else []
    if not due and len(sliced) == len(priors.sampled):
        return  # before the counts, which copy the chain
    counts, values = batch.counts(position), dict(batch.values[position])
    for name in due:
        likelihood = _likelihood(structure, counts, values, name, generator)
        values[name] = draw_concentration(priors.sampled[name], likelihood, values[name], generator)
    for factor in structure.factors:
        drawn = factor.draw(counts, priors.parameters(values), generator)
        values |= {priors.roles[role]: value for role, value in drawn.items()}
    batch.set_values(position, values)


def _is_due(layout: Layout, generator: np.random.Generator) -> bool:
    rate = max(_TOKENS_OF_AN_UPDATE / len(layout.tokens.words), _RAREST_UPDATE)
    return rate >= 1 or generator.random() < rate


def _likelihood(
    structure: Structure, counts: Counts, values: Values, name: str, generator: np.random.Generator
) -> LogDensity:
    factors = structure.factors_of(name)
    if values[name].size > 1:
        return factors[0].likelihood_by_topic(counts, values[name], generator)

    def likelihood(value: Floats) -> float:
        parameters = structure.priors.parameters({**values, name: value})
        return sum(counts.total(factor.log_term, parameters) for factor in factors)

    return likelihood
