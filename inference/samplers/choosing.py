"""The samplers and the moves, by the names that options and saved fits know them by."""

from collections.abc import Callable

from crosstopic.inference.samplers.collapsed.sampler import CollapsedSampler
from crosstopic.inference.samplers.moves.parameters import update_parameters
from crosstopic.inference.samplers.protocol import Move, Sampler
from crosstopic.inference.structure.layout import Layout

SAMPLERS: dict[str, Callable[[Layout], Sampler]] = {"collapsed": CollapsedSampler}


def moves_for(layout: Layout) -> list[Move]:
    """Return the moves that follow each sweep."""
    return [update_parameters] if layout.structure.sampled else []
