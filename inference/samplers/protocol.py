"""What a sampler must do: sweep the tokens of some chains. Moves come between the sweeps."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Protocol

import numpy as np

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.arrays.chain import Chain, num_draws
from crosstopic.inference.arrays.counts import Counts, LanguageCounts
from crosstopic.inference.arrays.priors import Values
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.inference.kernels.regression import LIKELIHOODS, NORMAL
from crosstopic.inference.structure import Structure
from crosstopic.models.internal import Indices

Move = Callable[["Batch", int, np.random.Generator], None]
"""Changes the chain at a position of a batch, and leaves the posterior invariant."""


class Sampler(Protocol):
    """One way of sweeping, prepared for a structure. It can be pickled, and shared by threads."""

    structure: Structure

    @property
    def largest_batch(self) -> int:
        """How many chains one batch can hold."""

    def chain_bytes(self) -> int:
        """Estimate the memory that one chain takes while it is sampled."""

    def with_free_paths(self) -> "Sampler":
        """Return a sampler that draws every token's path in every sweep: this one, if it does."""

    def load(self, chains: Sequence[Chain], schedule: Schedule | None = None) -> "Batch":
        """Return chains ready to sweep a schedule, by default the whole corpus."""


class Batch(ABC):
    """Loaded chains. Tokens outside the schedule do not count.

    A chain's draws depend neither on the batch that it is in, nor on when it was loaded.
    """

    def __init__(
        self, structure: Structure, chains: Sequence[Chain], schedule: Schedule | None
    ) -> None:
        self.structure, self.layout = structure, structure.layout
        self.schedule = schedule or self.layout.schedule
        self.values = [chain.values for chain in chains]
        self.attempts = [chain.attempts for chain in chains]
        self.sums = [chain.sums for chain in chains]
        self.continues = False  # whether more sweeps will follow, which it may then begin early
        self.groups = self.schedule.all_groups  # those that are swept
        stages = structure.document_prior.stages(self.schedule.text.document_languages)
        if schedule is None and stages is not None:
            self.groups = self.groups[~stages[0]]

    def __len__(self) -> int:
        return len(self.values)

    def sweep(self, num_sweeps: int, moves: Sequence[Move] = ()) -> None:
        """Sweep the tokens, and after each sweep make the moves in each chain."""
        if not moves:
            self.resample(num_sweeps)
            return
        for _ in range(num_sweeps):
            self.resample(1)
            for position in range(len(self)):
                # Every sweep advances the chain's generator, so it can seed these draws too.
                generator = np.random.default_rng(self.generator(position))
                for move in moves:
                    move(self, position, generator)

    def note_attempt(self, position: int, move: str, *, accepted: bool) -> None:
        """Note that a move was tried. `chain` hands the counts on."""
        tried, changed = self.attempts[position].get(move, (0, 0))
        self.attempts[position] = {**self.attempts[position], move: (tried + 1, changed + accepted)}

    def log_joint(self, position: int) -> float:
        """Return a chain's collapsed log joint."""
        return self.structure.log_joint(self.counts(position), self.values[position])

    def language_counts(self, position: int, language: int) -> LanguageCounts:
        """Return one language's part of a chain's `counts`."""
        return LanguageCounts.of(self.counts(position), language, partial(self.chain, position))

    def renumber(self, position: int, language: int, numbers: Indices) -> None:
        """Give one language's tokens the topic ``numbers[k]`` in place of k."""
        chosen = self.layout.tokens.are_in(language)
        self.set_chain(position, self.chain(position).renumbered(numbers, chosen))

    def keep(self, position: int, sweep: int, counts: Counts) -> None:
        """Add to a chain's sums whatever is due at a sweep, given its `counts`."""
        chain, most = partial(self.chain, position), num_draws(len(self.layout.tokens.words))
        self.sums[position] = counts.added_to(
            self.sums[position], sweep, self.values[position], chain, most
        )

    def chain_with_sums(self, position: int) -> Chain:
        """Return a copy of a chain as it is now, with all that it has kept."""
        return replace(self.chain(position), sums=self.sums[position])

    @abstractmethod
    def resample(self, num_sweeps: int) -> None:
        """Sweep the tokens of all chains, given their sampled values."""

    @abstractmethod
    def generator(self, position: int) -> int:
        """Return the state of a chain's generator."""

    @abstractmethod
    def reseed(self, position: int, generator: int) -> None:
        """Set the state of a chain's generator."""

    @abstractmethod
    def chain(self, position: int) -> Chain:
        """Return a copy of a chain as it is now."""

    @abstractmethod
    def counts(self, position: int) -> Counts:
        """Return a chain's counts. Those that are wanted must be read before the next sweep."""

    @abstractmethod
    def set_chain(self, position: int, chain: Chain) -> None:
        """Replace a chain, and count it anew."""

    @abstractmethod
    def set_values(self, position: int, values: Values) -> None:
        """Give a chain other sampled values."""


def check_factors(structure: Structure) -> None:
    """Refuse a factor that the kernels would have to ignore. They take any word level and prior."""
    for factor in structure.factors[2:]:
        if factor.kind not in ("languages", *LIKELIHOODS):
            raise CrosstopicError(f"the samplers cannot weigh the factor '{factor.kind}'")


def likelihood_of(structure: Structure) -> int:
    """Return the number by which the kernels know the kind of a structure's target."""
    return LIKELIHOODS.index(structure.target.kind) if structure.target else NORMAL


def usable_cores() -> int:
    """Return how many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def even_cuts(costs: Indices, shares: Sequence[int]) -> list[range]:
    """Cut items into at most one range for each share of their costs, which come as offsets."""
    cuts = np.searchsorted(costs, np.cumsum(shares)[:-1] / sum(shares) * costs[-1])
    return [range(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(costs) - 1}))]
