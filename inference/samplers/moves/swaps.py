"""Swap topics in one language, which single tokens cannot do once the topics have formed.

The factors score every pairing of that language's topics with the others'. A walk of many swaps on
those scores proposes a renumbering, and the log joint itself accepts or rejects it (Liu's surrogate
transitions). So the scores decide how often the move succeeds, and never what it samples.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize

from crosstopic.inference.samplers.moves.parameters import starting_values
from crosstopic.inference.samplers.moves.walks import walk
from crosstopic.inference.samplers.protocol import Batch
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Floats
from crosstopic.inference.structure.pairing.side import Side
from crosstopic.inference.structure.run import Chain
from crosstopic.models.internal import Indices

NAME = "swap"
MOST_TOPICS = 1_000
_SWEEPS_BETWEEN = 25
# Scores that overstate a large gain would have it rejected, so the walk discounts them.
_DISCOUNTS = 0.5, 1.0


@dataclass(frozen=True)
class Swap:
    """The move, made after a sweep with the probability ``chance``, for each language in turn."""

    languages: tuple[int, ...]
    chance: float

    @classmethod
    def of(cls, layout: Layout) -> "Swap":
        """Return the move for a layout, at a rate that keeps its share of the time small."""
        walk_cost = layout.num_topics**2 / len(layout.tokens.words)  # beside that of counting
        return cls(_movable_languages(layout), 1 / (_SWEEPS_BETWEEN * (1 + walk_cost)))

    def __call__(self, batch: Batch, position: int, generator: np.random.Generator) -> None:
        """Try to renumber one language's topics, if that is due."""
        if generator.random() < self.chance:
            tried, _ = batch.attempts[position].get(NAME, (0, 0))
            language = self.languages[tried % len(self.languages)]
            proposal = _walked_proposal(_side(batch, position, language), generator)
            batch.count(position, NAME, accepted=_accepted(proposal, batch, position))


class _Proposal(NamedTuple):
    """A renumbering, without the old counts, which are freed before the new ones are made."""

    old: Chain
    new: Chain
    log_joint: float  # of the old
    least_gain: float

    @classmethod
    def of(cls, side: Side, numbers: Indices, least_gain: float) -> "_Proposal":
        log_joint = side.tallies.log_joint(side.chain.values)
        return cls(side.chain, side.renumbered(numbers), log_joint, least_gain)


def match_languages(batch: Batch, position: int) -> None:
    """Give each language the best numbers at once, by the Hungarian method.

    That is no exact move, so it belongs to a chain's start. It cannot wait, since with a dictionary
    one sweep blends wrongly paired topics past telling apart.
    """
    # A smaller gain is no more than the number of permutations explains.
    least = math.lgamma(batch.layout.num_topics + 1)
    for language in _movable_languages(batch.layout):
        _accepted(_best_proposal(_side(batch, position, language), least), batch, position)


def why_not(layout: Layout) -> str | None:
    """Say why swaps are of no use for a layout, or return None."""
    structure = layout.structure
    if not 1 < layout.num_topics <= MOST_TOPICS:
        return f"it needs from 2 to {MOST_TOPICS:,} topics"
    if len(np.unique(layout.schedule.text.document_languages)) < 2:
        return "it needs two languages"
    tied = (
        layout.schedule.text.group_languages.max() > 1
        or not structure.forest.is_flat
        or structure.prior.borrowing() is not None
        or len(structure.prior.rows) > 0
        or len(layout.seeds) > 1
        or structure.at_level("response")
    )
    return None if tied else "nothing in the model ties one language's topics to another's"


def pairing_scores(side: Side) -> Floats:
    """Return the sum of all factors' (topic, topic) scores."""
    structure = side.tallies.layout.structure
    parameters = structure.parameters(side.chain.values)
    scores = np.zeros((structure.num_topics,) * 2)
    for factor in structure.factors:
        scores += factor.pairing_scores(side, parameters)
    return scores


def _side(batch: Batch, position: int, language: int) -> Side:
    return Side(batch.chain(position), batch.tallies(position), language)


def _best_proposal(side: Side, least: float) -> _Proposal | None:
    """Propose the numbers that score best, if they gain more than ``least``."""
    scores = pairing_scores(side)
    _, numbers = optimize.linear_sum_assignment(scores, maximize=True)
    return _Proposal.of(side, numbers, least) if _gain(scores, numbers) > least else None


def _walked_proposal(side: Side, generator: np.random.Generator) -> _Proposal | None:
    """Propose other numbers for a language's topics, unless they would change nothing."""
    scores = pairing_scores(side) * generator.uniform(*_DISCOUNTS)
    numbers = _walked(scores, generator)
    if not side.is_changed_by(numbers):
        return None
    return _Proposal.of(side, numbers, _gain(scores, numbers) - generator.standard_exponential())


def _accepted(proposal: _Proposal | None, batch: Batch, position: int) -> bool:
    """Make a proposal come true if the log joint gains enough by it, and tell whether it did."""
    if proposal is None:
        return False
    old, new, before, least = proposal
    batch.set_chain(position, new)
    if batch.tallies(position).log_joint(new.values) - before > least:
        return True
    batch.set_chain(position, old)
    return False


def _gain(scores: Floats, numbers: Indices) -> float:
    return float(scores[np.arange(len(numbers)), numbers].sum() - np.trace(scores))


def _walked(scores: Floats, generator: np.random.Generator) -> Indices:
    """Return each topic's number after a walk that is long enough to try nearly every pair."""
    size = len(scores)
    numbers, bits = np.arange(size), generator.integers(2**64, size=1, dtype=np.uint64)
    walk(scores, numbers, bits, int(size**2 * (2 + math.log(size))))
    return numbers


def _movable_languages(layout: Layout) -> tuple[int, ...]:
    """Return the languages that are swept, less one whose move would only rename topics."""
    structure, languages = layout.structure, layout.schedule.text.document_languages
    if (stages := structure.prior.stages(languages)) is not None:
        return tuple(np.unique(languages[~stages[0]]).tolist())
    present = tuple(np.unique(languages).tolist())
    values = starting_values(structure)
    topics_differ = (
        len(layout.seeds) > 1
        or len(structure.prior.rows) > 0
        or structure.at_level("response")
        or np.ptp(structure.alpha(values)) > 0
        or any(value.size > 1 for value in values.values())
    )
    return present if topics_differ or len(present) > 2 else present[1:]
