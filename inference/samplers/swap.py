"""Swap topics in one language, which single tokens cannot do once the topics have formed.

The factors score every pairing of that language's topics with the others'. A walk of many swaps on
those scores proposes a renumbering, and the log joint itself accepts or rejects it (Liu's surrogate
transitions). So the scores decide how often the move succeeds, and never what it samples.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import optimize

from crosstopic.inference.arrays.counts import LanguageCounts
from crosstopic.inference.arrays.priors import Floats, Values
from crosstopic.inference.kernels.draws import generator_state, walk
from crosstopic.inference.samplers.protocol import Batch
from crosstopic.inference.structure import Structure
from crosstopic.models.internal import Indices

MOST_TOPICS = 1_000
_SWEEPS_BETWEEN = 25
_FOREST_COST = 3  # of scoring, over that of flat words, since a language's rows are counted anew
# Scores that overstate a large gain would have it rejected, so the walk discounts them.
_DISCOUNTS = 0.5, 1.0


@dataclass(frozen=True)
class Swap:
    """The move, made after a sweep with the probability ``chance``, for each language in turn."""

    languages: tuple[int, ...]
    chance: float

    name: ClassVar[str] = "swap"

    @staticmethod
    def why_not(structure: Structure) -> str | None:
        """Say why swaps are of no use for a structure, or return None."""
        layout = structure.layout
        if not 1 < layout.num_topics <= MOST_TOPICS:
            return f"it needs from 2 to {MOST_TOPICS:,} topics"
        if len(layout.schedule.languages) < 2:
            return "it needs two languages"
        is_shared = layout.is_linked.any() or layout.links is not None or layout.forest.num_concepts
        if is_shared or _topics_have_roles(structure):
            return None
        return "nothing in the model ties one language's topics to another's"

    @classmethod
    def of(cls, structure: Structure) -> "Swap":
        """Return the move for a structure, at a rate that keeps its share of the time small."""
        walk_cost = structure.layout.num_topics**2 / len(structure.tokens.words)  # over counting's
        cost = walk_cost + (1 if structure.forest.is_flat else _FOREST_COST)
        return cls(_movable_languages(structure), 1 / (_SWEEPS_BETWEEN * cost))

    @staticmethod
    def start(batch: Batch, position: int) -> None:
        """Give each language the best numbers at once, by the Hungarian method.

        That is no exact move, so it belongs to a chain's start. It cannot wait, since with a
        dictionary one sweep blends wrongly paired topics past telling apart.
        """
        # A smaller gain is no more than the number of permutations explains.
        least = math.lgamma(batch.layout.num_topics + 1)
        for language in _movable_languages(batch.structure):
            _accepted(_best_proposal(batch, position, language, least), batch, position)

    def __call__(self, batch: Batch, position: int, generator: np.random.Generator) -> None:
        """Try to renumber one language's topics, if that is due."""
        if generator.random() < self.chance:
            tried, _ = batch.attempts[position].get(self.name, (0, 0))
            language = self.languages[tried % len(self.languages)]
            proposal = _walked_proposal(batch, position, language, generator)
            batch.note_attempt(position, self.name, accepted=_accepted(proposal, batch, position))


class _Proposal(NamedTuple):
    """A renumbering, without the old counts, which are freed before the new ones are made."""

    language: int
    numbers: Indices
    log_joint: float  # before it
    least_gain: float


def pairing_scores(structure: Structure, own: LanguageCounts, values: Values) -> Floats:
    """Return the sum of all factors' (topic, topic) scores."""
    parameters = structure.priors.parameters(values)
    scores = np.zeros((structure.num_topics,) * 2)
    for factor in structure.factors:
        scores += factor.pairing_scores(own, parameters)
    return scores


def _best_proposal(batch: Batch, position: int, language: int, least: float) -> _Proposal | None:
    """Propose the numbers that score best, if they gain more than ``least``."""
    own, values = batch.language_counts(position, language), batch.values[position]
    scores = pairing_scores(batch.structure, own, values)
    _, numbers = optimize.linear_sum_assignment(scores, maximize=True)
    if _gain(scores, numbers) <= least:
        return None
    return _Proposal(language, numbers, batch.structure.log_joint(own.whole, values), least)


def _walked_proposal(
    batch: Batch, position: int, language: int, generator: np.random.Generator
) -> _Proposal | None:
    """Propose other numbers for a language's topics, unless they would change nothing."""
    own, values = batch.language_counts(position, language), batch.values[position]
    scores = pairing_scores(batch.structure, own, values) * generator.uniform(*_DISCOUNTS)
    numbers = _walked(scores, generator)
    is_moved = numbers != np.arange(len(numbers))
    if not (is_moved.any() and is_moved[own.topics].any()):
        return None
    least = _gain(scores, numbers) - generator.standard_exponential()
    return _Proposal(language, numbers, batch.structure.log_joint(own.whole, values), least)


def _accepted(proposal: _Proposal | None, batch: Batch, position: int) -> bool:
    """Make a proposal come true if the log joint gains enough by it, and tell whether it did."""
    if proposal is None:
        return False
    language, numbers, before, least = proposal
    batch.renumber(position, language, numbers)
    if batch.log_joint(position) - before > least:
        return True
    batch.renumber(position, language, np.argsort(numbers))
    return False


def _gain(scores: Floats, numbers: Indices) -> float:
    return float(scores[np.arange(len(numbers)), numbers].sum() - np.trace(scores))


def _walked(scores: Floats, generator: np.random.Generator) -> Indices:
    """Return each topic's number after a walk that is long enough to try nearly every pair."""
    size = len(scores)
    numbers = np.arange(size)
    walk(scores, numbers, generator_state(generator), int(size**2 * (2 + math.log(size))))
    return numbers


def _topics_have_roles(structure: Structure) -> bool:
    """Tell whether seeds, features or a target give topic k a part of its own in every language."""
    has_rows = len(structure.document_prior.rows) > 0
    return has_rows or len(structure.layout.seeds) > 1 or structure.target is not None


def _movable_languages(structure: Structure) -> tuple[int, ...]:
    """Return the languages that are swept, less one whose move would only rename topics."""
    languages = structure.layout.schedule.text.document_languages
    if (stages := structure.document_prior.stages(languages)) is not None:
        return tuple(np.unique(languages[~stages[0]]).tolist())
    present, values = structure.layout.schedule.languages, structure.starting_values()
    topics_differ = (
        _topics_have_roles(structure)
        or np.ptp(structure.alpha(values)) > 0
        or any(value.size > 1 for value in values.values())
    )
    return present if topics_differ or len(present) > 2 else present[1:]
