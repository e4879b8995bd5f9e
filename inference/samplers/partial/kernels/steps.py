"""The one compiled entry: any range of any step of a sweep."""

import numpy as np

from crosstopic.inference.kernels.compiling import Array, kernel
from crosstopic.inference.samplers.partial.kernels.arrays import (
    Inputs,
    PathCounts,
    Scratch,
    Shard,
    State,
    Tree,
)
from crosstopic.inference.samplers.partial.kernels.groups import sweep_group
from crosstopic.inference.samplers.partial.kernels.words import (
    count_word,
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
    generator: np.uint64,
    tasks: Array,
) -> None:
    """Do each (step, first, stop) of ``tasks``. Within a step, no item depends on another."""
    for task in range(len(tasks)):
        step = tasks[task, 0]
        for item in range(tasks[task, 1], tasks[task, 2]):
            if step == DRAW:
                draw_piece(tree, inputs, counts, state, scratch, generator, item)
            elif step == SCALE:
                scale_node(tree, inputs, state, scratch, generator, item)
            elif step == WEIGH:
                weigh_word(tree, state, scratch, item)
            elif step == COUNT:
                count_word(tree, shard, state, counts, scratch, item)
            elif shard.group_is_swept[item]:
                sweep_group(tree, shard, inputs, state, scratch, generator, item)
