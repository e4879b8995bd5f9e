"""The samplers and the moves, by the names that options and saved fits know them by."""

import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from crosstopic.corpus.internal import warn
from crosstopic.inference.samplers.collapsed.sampler import CollapsedSampler
from crosstopic.inference.samplers.moves import swaps
from crosstopic.inference.samplers.moves.parameters import update_parameters
from crosstopic.inference.samplers.partial.sampler import PartialSampler
from crosstopic.inference.samplers.protocol import Batch, Move, Sampler
from crosstopic.inference.structure.layout import Layout


class MoveKind(NamedTuple):
    """How to prepare a move, to say why it is of no use for a layout, and to start a chain."""

    prepare: Callable[[Layout], Move]
    why_not: Callable[[Layout], str | None]
    begin: Callable[[Batch, int], None]


SAMPLERS: dict[str, Callable[[Layout], Sampler]] = {
    "collapsed": CollapsedSampler,
    "partial": PartialSampler,
}
MOVES = {swaps.NAME: MoveKind(swaps.Swap.of, swaps.why_not, swaps.match_languages)}


def useful_moves(layout: Layout, asked: Iterable[str]) -> tuple[str, ...]:
    """Return those of some moves, or of all for ``"auto"``, that can help. Warn of the others."""
    reasons = {name: MOVES[name].why_not(layout) for name in (MOVES if asked == "auto" else asked)}
    for name, reason in reasons.items():
        if reason and asked != "auto":
            message = f"the move {name} is left out, since {reason}"
            warn(message, stacklevel=5)
    return tuple(name for name, reason in reasons.items() if reason is None)


def moves_for(layout: Layout, names: Iterable[str] = ()) -> list[Move]:
    """Return what follows each sweep: the update of sampled parameters, and the named moves."""
    named = [MOVES[name].prepare(layout) for name in names]
    return [update_parameters, *named] if layout.structure.sampled else named


def begin_moves(batch: Batch, names: Iterable[str]) -> None:
    """Do each move's part of the start, in the chains that have not yet been swept with it."""
    for name, position in itertools.product(names, range(len(batch))):
        if name not in batch.attempts[position]:
            batch.attempts[position] = {**batch.attempts[position], name: (0, 0)}
            MOVES[name].begin(batch, position)
