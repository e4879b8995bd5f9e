"""What a sampler must do: sweep the tokens of some chains. Moves come between the sweeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from crosstopic.inference.structure.counts import Tallies
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Values
from crosstopic.inference.structure.run import Chain
from crosstopic.inference.structure.schedule import Schedule

Move = Callable[["Batch", int, np.random.Generator], None]
"""Changes the chain at a position of a batch, and leaves the posterior invariant."""


class Sampler(Protocol):
    """One way of sweeping, prepared for a layout. It can be pickled, and shared by threads."""

    layout: Layout

    @property
    def largest_batch(self) -> int:
        """How many chains one batch can hold."""

    def chain_bytes(self) -> int:
        """Estimate the memory that one chain takes while it is sampled."""

    def load(self, chains: Sequence[Chain], schedule: Schedule | None = None) -> "Batch":
        """Return chains ready to sweep a schedule, by default the whole corpus."""


class Batch(ABC):
    """Loaded chains. Tokens outside the schedule do not count.

    A chain's draws depend neither on the batch that it is in, nor on when it was loaded.
    """

    def __init__(self, layout: Layout, chains: Sequence[Chain], schedule: Schedule | None) -> None:
        self.layout, self.schedule = layout, schedule or layout.schedule
        self.values = [chain.values for chain in chains]
        self.attempts = [chain.attempts for chain in chains]
        self.continues = False  # whether more sweeps will follow, which it may then begin early
        self.groups = self.schedule.all_groups  # those that are swept
        stages = layout.structure.prior.stages(self.schedule.text.document_languages)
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

    def count(self, position: int, move: str, *, accepted: bool) -> None:
        """Note that a move was tried. `chain` hands the counts on."""
        tried, changed = self.attempts[position].get(move, (0, 0))
        self.attempts[position] = {**self.attempts[position], move: (tried + 1, changed + accepted)}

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
    def tallies(self, position: int) -> Tallies:
        """Return a chain's counts. Those that are wanted must be read before the next sweep."""

    @abstractmethod
    def set_chain(self, position: int, chain: Chain) -> None:
        """Replace a chain, and count it anew."""

    @abstractmethod
    def set_values(self, position: int, values: Values) -> None:
        """Give a chain other sampled values."""
