"""The one compiled entry: any range of any step of a sweep."""

import numpy as np

from crosstopic.inference.kernels.compiling import Array, kernel
from crosstopic.inference.samplers.partial.kernels.arrays import (
    Desk,
    Inputs,
    PathCounts,
    Scratch,
    Shard,
    State,
    Tree,
)
from crosstopic.inference.samplers.partial.kernels.counting import count_words
from crosstopic.inference.samplers.partial.kernels.groups import sweep_groups
from crosstopic.inference.samplers.partial.kernels.words import (
    draw_piece,
    scale_node,
    weigh_word,
)

DRAW, SCALE, WEIGH, SWEEP, COUNT = range(5)
"""The steps in their order, over pieces, nodes, words, groups and words."""


@kernel
def run_tasks(
    tree: Tree,
    shard: Shard,
    inputs: Inputs,
    counts: PathCounts,
    state: State,
    scratch: Scratch,
    desk: Desk,
    generator: np.uint64,
    tasks: Array,
) -> None:
    """Do each (step, first, stop) of ``tasks``. Within a step, no item depends on another."""
    for task in range(len(tasks)):
        step, first, stop = tasks[task, 0], tasks[task, 1], tasks[task, 2]
        if step == SWEEP:
            sweep_groups(tree, shard, inputs, state, desk, generator, first, stop)
        elif step == COUNT:
            count_words(tree, shard, state, counts, first, stop)
        else:
            for item in range(first, stop):
                if step == DRAW:
                    draw_piece(tree, inputs, counts, state, scratch, generator, item)
                elif step == SCALE:
                    scale_node(tree, inputs, state, scratch, generator, item)
                else:
                    weigh_word(tree, state, scratch, item)
