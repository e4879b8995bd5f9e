"""The kernel for a dictionary and few topics: sum a word's paths, draw the topic, then the path.

A frequent word has many senses, each in many topics, so whole rows of a few vectors are quicker
than lists. Nothing here branches on a draw, since most tokens of such words move.
"""

from typing import Any

import numpy as np

from crosstopic.inference.collapsed.arrays import (
    ATTEMPTS,
    Flags,
    State,
    Tree,
    Work,
    branch_rows,
    paths_of,
)
from crosstopic.inference.collapsed.flat import find_topic
from crosstopic.inference.collapsed.skeleton import accepts, add, assign, may_leave, remove
from crosstopic.inference.kernels.compiler import inlined
from crosstopic.inference.kernels.draws import uniform
from crosstopic.inference.kernels.vectors import (
    BLOCK,
    ZERO,
    floats,
    lane,
    load,
    opaque,
    running_sum,
    store,
    zeros,
)


@inlined
def resample_summed(
    flags: Flags, tree: Tree, state: State, work: Work, language: int, word: int, token: int
) -> None:
    """Remove a token, sum its paths in each topic, draw the topic and the path, and add it."""
    path, topic = remove(flags, tree, state, work, language, word, token, 0)
    senses = _weigh(flags, tree, state, work, language, word)
    for _ in range(ATTEMPTS):
        if _draw(flags, tree, state, work, word, senses) and accepts(flags, state, work, 0):
            if may_leave(flags, state, work, 0, topic):
                path, topic = assign(flags, state, work, word, token, 0)
            break
    add(flags, tree, state, work, language, path, topic, 0)


@inlined
def _weigh(flags: Flags, tree: Tree, state: State, work: Work, language: int, word: int) -> int:
    """Write each topic's running sum over a word's paths; return their number."""
    first, stop = paths_of(flags, tree, word)
    sense, branch = 0, -1
    while sense < stop - first:
        path = tree.paths[np.uint32(first + sense)]
        if path["branch"] != branch:
            branch = path["branch"]
            _renew_coefficients(flags, tree, state, work, language, branch)
        key, step = path["key"], path["first_tail"]
        key_prior = _prior(state, key)
        if step == path["stop_tail"]:
            for block in range(0, flags.summed, BLOCK):
                _add_path(work, sense, block, _counts(state, key, block) + key_prior)
        else:
            edge, node = tree.step_edges[step], tree.step_nodes[step]
            edge_prior, node_prior = _prior(state, edge), _prior(state, node)
            for block in range(0, flags.summed, BLOCK):
                above, below = _counts(state, edge, block), _counts(state, node, block)
                tails = (above + edge_prior) / (below + node_prior)
                _add_path(work, sense, block, (_counts(state, key, block) + key_prior) * tails)
        sense = opaque(sense + 1)
    return sense


@inlined
def _draw(flags: Flags, tree: Tree, state: State, work: Work, word: int, senses: int) -> bool:
    """Draw a topic and a path into ``work.choice``, or return False if all weights vanish."""
    sums = zeros(BLOCK)
    for block in range(0, flags.summed, BLOCK):
        weights = load(work.path_sums, (senses, block), BLOCK)
        sums = sums + weights if block else weights
        store(work.weights, (0, block), sums)
    ends = running_sum(sums)
    store(work.lane_bounds, (0, BLOCK), ends)
    work.point[0] = uniform(state.generator, 0) * lane(ends, BLOCK - 1)
    find_topic(flags.summed, tree, work, 0)
    topic = work.choice[0]["topic"]
    mass = work.path_sums[np.uint32(senses), topic]
    point, path, sense = uniform(state.generator, 0) * mass, paths_of(flags, tree, word)[0], 1
    while sense < senses:
        path, sense = path + (work.path_sums[np.uint32(sense), topic] <= point), opaque(sense + 1)
    work.choice[0]["path"] = path
    return bool(mass > ZERO)


@inlined
def _renew_coefficients(
    flags: Flags, tree: Tree, state: State, work: Work, language: int, branch: int
) -> None:
    """Compute one branch's coefficients. For few topics that is quicker than keeping all."""
    rows = branch_rows(tree, language, branch)
    root, trunk, hub = rows["root"], rows["trunk"], rows["hub"]
    root_prior, trunk_prior, hub_prior = (
        _prior(state, root),
        _prior(state, trunk),
        _prior(state, hub),
    )
    for block in range(0, flags.summed, BLOCK):
        at = 0, block
        factors = floats(load(work.group_counts, at, BLOCK)) + load(work.group_prior, at, BLOCK)
        if not flags.plain:
            factors = factors * load(work.tilt, at, BLOCK)
        above = _counts(state, trunk, block) + trunk_prior
        below = (_counts(state, root, block) + root_prior) * (
            _counts(state, hub, block) + hub_prior
        )
        store(work.coefficients, (0, 0, block), factors * (above / below))


@inlined
def _add_path(work: Work, sense: int, block: int, weights: Any) -> None:
    weights = weights * load(work.coefficients, (0, 0, block), BLOCK)
    store(work.path_sums, (sense + 1, block), weights + load(work.path_sums, (sense, block), BLOCK))


@inlined
def _prior(state: State, row: np.uint32) -> np.float32:
    prior: np.float32 = state.row_priors[0, row]
    return prior


@inlined
def _counts(state: State, row: np.uint32, block: int) -> Any:
    return floats(load(state.table, (0, row, block), BLOCK))
