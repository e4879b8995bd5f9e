"""Turn a chain's state into what its `Sums` keep, and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from crosstopic.inference.samplers.protocol import Batch
from crosstopic.inference.structure.counts import Tallies
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Values
from crosstopic.inference.structure.run import Chain
from crosstopic.inference.structure.sums import (
    Block,
    Draw,
    Sums,
    compact,
    is_drawn,
    is_summed,
    num_draws,
)


def is_due(layout: Layout, sweep: int) -> bool:
    """Tell whether the sums take anything from a sweep."""
    return is_summed(sweep) or is_drawn(sweep, num_draws(len(layout.tokens.words)))


def summed(sums: Sums, sweep: int, batch: Batch, position: int, tallies: Tallies) -> Sums:
    """Return the sums with whatever is due at this sweep."""
    if is_summed(sweep):
        sums = sums.with_block(block_of(sweep, tallies, batch.values[position]))
    if is_drawn(sweep, most := num_draws(len(batch.layout.tokens.words))):
        sums = sums.with_draw(draw_of(sweep, batch.layout, batch.chain(position)), most)
    return sums


def block_of(sweep: int, tallies: Tallies, values: Values) -> Block:
    """Return one sweep as a block."""
    tables = {"documents": tallies.by_document(), "words": tallies.by_word()}
    if not tallies.layout.structure.forest.is_flat:
        tables["rows"] = tallies.words.matrix()
    return Block(sweep, 1, {name: compact(table) for name, table in tables.items()}, values)


def draw_of(sweep: int, layout: Layout, chain: Chain) -> Draw:
    """Return one sweep as a draw."""
    senses = chain.paths - _first_paths(layout, len(chain.paths))
    small = (
        each.astype(np.min_scalar_type(each.max(initial=0))) for each in (chain.topics, senses)
    )
    return Draw(sweep, next(small), next(small), chain.values)


def chain_of(draw: Draw, layout: Layout, last: Chain) -> Chain:
    """Return a draw as a state of the chain that ended in ``last``."""
    paths = draw.senses.astype(np.uint32) + _first_paths(layout, len(draw.senses))
    return replace(last, topics=draw.topics.astype(np.uint16), paths=paths, values=draw.values)


def _first_paths(layout: Layout, size: int) -> Any:
    return layout.steps.word_paths[layout.tokens.words[:size]]
