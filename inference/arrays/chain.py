"""A chain's state, and what it keeps of its later sweeps in memory that does not grow with them.

What is kept depends on the sweeps' numbers alone, so a resumed chain keeps what an unbroken one
does. Counts are summed in *blocks*, which end at the sweeps 5, 10, 20, 40 and so on. The last block
counts fully, and the one before it fades out as the last fills, so that no mean ever jumps.

Whole *draws* are kept at sweeps that grow geometrically, so that the second half of a run of any
length has the same number of them.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus.internal import paged, set_aside
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Values
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.models.internal import Indices

_FIRST_BLOCK, _SHORT_RUN = 5, 160
_FEWEST_DRAWS, _MOST_DRAWS, _TOKENS_OF_ALL_DRAWS = 8, 25, 8_000_000


@dataclass(frozen=True, eq=False)
class Block:
    """The sums of the counts and of the sampled values over ``size`` sweeps, up to ``last``."""

    last: int
    size: int
    tables: Mapping[str, Any]  # sparse counts of the documents, the words and a forest's rows
    values: Values

    def __add__(self, later: "Block") -> "Block":
        tables = {name: _added(table, later.tables[name]) for name, table in self.tables.items()}
        values = {name: value + later.values[name] for name, value in self.values.items()}
        return Block(later.last, self.size + later.size, tables, values)


@dataclass(frozen=True, eq=False)
class Draw:
    """A chain at one sweep, in the smallest integers that hold it."""

    sweep: int
    topics: Indices  # (token,) in input order
    senses: Indices  # (token,) which of its word's paths; empty in a flat forest
    values: Values


@dataclass(frozen=True, eq=False)
class Sums:
    """One chain's blocks and draws, the latest last."""

    blocks: tuple[Block, ...] = ()
    draws: tuple[Draw, ...] = ()

    def with_block(self, new: Block) -> "Sums":
        """Add one sweep's counts, and drop the block that has become too old."""
        start, blocks = _block_start(new.last), self.blocks
        if blocks and blocks[-1].last > start:
            blocks, new = blocks[:-1], blocks[-1] + new
        earlier = [each for each in blocks if each.last > start / 2 and new.last < 2 * start]
        for table in new.tables.values():
            set_table_aside(table)
        return replace(self, blocks=(*earlier, new))

    def weighted(self) -> list[tuple[float, Block]]:
        """Return each block with the weight of one of its sweeps in a mean."""
        fading = [
            (2 - self.blocks[-1].last / _block_start(self.blocks[-1].last), each)
            for each in self.blocks[:-1]
        ]
        return fading + [(1.0, each) for each in self.blocks[-1:]]

    def with_draw(self, new: Draw, most: int) -> "Sums":
        """Add a draw, and drop those of the run's first half."""
        later = [each for each in self.draws if 2 * each.sweep > new.sweep]
        new = replace(new, topics=set_aside(new.topics), senses=set_aside(new.senses))
        return replace(self, draws=(*later, new)[-most:])


@dataclass(frozen=True, eq=False)
class Chain:
    """All that decides a chain's next draws. Counts follow from it."""

    topics: Indices  # (token,) uint16, in input order
    paths: Indices  # (token,) uint32; empty in a flat forest
    generator: int  # 64 bits
    values: Values  # of the sampled parameters
    sums: Sums = field(default_factory=Sums)  # for the posterior; no draw depends on them
    # How often each move was tried, and how often it changed the chain.
    attempts: Mapping[str, tuple[int, int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Samplers sweep copies of their own.
        vars(self).update(topics=set_aside(self.topics), paths=set_aside(self.paths))

    def placed(self, schedule: Schedule, topics: Indices, paths: Indices) -> "Chain":
        """Return this chain with other assignments, given in sweep order, for some tokens."""
        topics, paths = schedule.scatter(topics, self.topics), schedule.scatter(paths, self.paths)
        return replace(self, topics=topics, paths=paths)

    def renumbered(self, numbers: Indices, chosen: NDArray[np.bool_]) -> "Chain":
        """Return this chain with the topic ``numbers[k]`` in place of k for the chosen tokens."""
        old, numbers = self.topics, numbers.astype(np.uint16)
        topics = np.empty_like(old)
        for some in paged(old):
            topics[some] = np.where(chosen[some], numbers[old[some]], old[some])
        return replace(self, topics=topics)

    def as_draw(self, sweep: int, layout: Layout) -> Draw:
        """Return this state as one to keep."""
        senses = self.paths - _first_paths(layout, len(self.paths))
        return Draw(sweep, narrowed(self.topics), narrowed(senses), self.values)

    def at_draw(self, draw: Draw, layout: Layout) -> "Chain":
        """Return the state that this chain had at one of its kept draws."""
        paths = draw.senses.astype(np.uint32) + _first_paths(layout, len(draw.senses))
        return replace(self, topics=draw.topics.astype(np.uint16), paths=paths, values=draw.values)


def compact(table: Any) -> Any:
    """Return a sparse table of counts in 32-bit integers, unless they need more."""
    counts = table.data.astype(_kind_for(table.data.max(initial=0)), copy=False)
    indices = (each.astype(np.int32, copy=False) for each in (table.indices, table.indptr))
    return sparse.csr_array((counts, *indices), table.shape) if table.nnz < 2**31 else table


def set_table_aside(table: Any) -> None:
    """`set_aside` the entries of a sparse table, in place."""
    table.data, table.indices = set_aside(table.data), set_aside(table.indices)


def is_summed(sweep: int) -> bool:
    """Tell whether a sweep's counts join the sums. That costs about as much as the sweep did."""
    return sweep % (5 if sweep < _SHORT_RUN else 10 if sweep < 2 * _SHORT_RUN else 20) == 0


def num_draws(num_tokens: int) -> int:
    """Return how many draws a chain keeps: fewer of a large corpus, since each is large."""
    return int(np.clip(_TOKENS_OF_ALL_DRAWS // num_tokens, _FEWEST_DRAWS, _MOST_DRAWS))


def is_drawn(sweep: int, most: int) -> bool:
    """Tell whether a sweep is kept whole, if ``most`` are kept as the run's length doubles."""
    return sweep > 1 and int(most * math.log2(sweep)) > int(most * math.log2(sweep - 1))


def _added(first: Any, second: Any) -> Any:
    most = int(first.data.max(initial=0)) + int(second.data.max(initial=0))
    return compact(first.astype(_kind_for(most), copy=False) + second)


def _kind_for(count: int) -> type:
    return np.int32 if count < 2**31 else np.int64


def _block_start(sweep: int) -> int:
    """Return the last sweep of the block before."""
    doublings = ((sweep - 1) // _FIRST_BLOCK).bit_length()
    return _FIRST_BLOCK << (doublings - 1) if doublings else 0


def _first_paths(layout: Layout, size: int) -> Any:
    return layout.steps.word_paths.take(layout.tokens.words[:size])


def narrowed(numbers: Indices) -> Indices:
    """Return whole numbers from 0 up in the smallest type that holds them."""
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
