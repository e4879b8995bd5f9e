"""Draw the next token of each open group, given the word level's Dirichlets.

A topic is drawn by D[k] · φ(k, word). With a response or a label that is a proposal, which is
accepted with the probability Y[new] / Y[old].

Each step of a draw needs the one before, and so does the group's next token. So a step is taken
in all open groups before the next, and the processor has work while it waits. Indices are
unsigned, since Numba tests signed ones for counting from the end.
"""

import math
from typing import Any

import numpy as np

from crosstopic.inference.kernels.compiling import Array, inlined
from crosstopic.inference.kernels.draws import uniform
from crosstopic.inference.kernels.vectors import (
    WIDE,
    ZERO,
    count_up_to,
    lane,
    load,
    opaque,
    prefetch,
    running_sum,
    store,
    zeros,
)
from crosstopic.inference.samplers.partial.kernels.arrays import (
    Desk,
    Inputs,
    Shard,
    State,
    Tree,
    span,
)
from crosstopic.inference.samplers.partial.kernels.gammas import open_uniform, two_uniforms

Visit = Any
"""A record of the type `VISIT`."""

_ONE, _WIDE = np.uint64(1), np.uint64(WIDE)
_AHEAD, _FAR = np.uint64(2), np.uint64(32)  # tokens whose weights, and whose words, are fetched


@inlined
def recount(desk: Desk, cell: np.uint64, change: int) -> None:
    """Change the count in a cell of the (slot, topic) tables, and compute its coefficient."""
    count = np.int32(desk.group_counts[cell] + change)
    desk.group_counts[cell] = count
    desk.coefficients[cell] = (np.float32(count) + desk.priors[cell]) * desk.scales[cell]


@inlined
def recount_language(
    desk: Desk, visit: Visit, chi: np.float32, cell: np.uint64, change: int
) -> None:
    """After `recount`, do the same for the language factor."""
    count, in_group = np.int32(desk.cell_counts[cell] + change), desk.group_counts[cell]
    desk.cell_counts[cell] = count
    desk.coefficients[cell] *= (np.float32(count) + chi) / (np.float32(in_group) + visit.all_chi)


@inlined
def log_likelihood(
    shard: Shard, inputs: Inputs, desk: Desk, visit: Visit, old: np.uint64, new: np.uint64
) -> float:
    """Return log Y up to a constant, with one of the document's tokens moved to another topic."""
    first, stop = span(shard.document_tokens, visit.document)
    eta, scores, target = inputs.eta, desk.scores[visit.slot], inputs.targets[visit.document]
    if inputs.variance > 0:
        error = target - (scores[0] + (eta[new, 0] - eta[old, 0])) / (stop - first)
        return float(-error * error / (2 * inputs.variance))
    highest, odds, own = -math.inf, 0.0, 0.0
    for column in range(len(scores)):
        highest = max(highest, scores[column] + (eta[new, column] - eta[old, column]))
    for column in range(len(scores)):
        log = (scores[column] + (eta[new, column] - eta[old, column]) - highest) / (stop - first)
        odds += math.exp(log)
        own = log if column == target else own
    return own - math.log(odds)


@inlined
def _test_move(shard: Shard, inputs: Inputs, state: State, desk: Desk, visit: Visit) -> None:
    """Undo a move that the document's response or label rejects."""
    old, new = np.uint64(state.topics[visit.token]), visit.cell - visit.row
    if new == old or math.isnan(inputs.targets[visit.document]):
        return
    proposed = log_likelihood(shard, inputs, desk, visit, old, new)
    gain = proposed - visit.likelihood
    if gain < 0 and open_uniform(visit.stream) > math.exp(gain):
        visit.cell = visit.row + old
        return
    visit.likelihood = proposed
    for column in range(inputs.eta.shape[1]):
        desk.scores[visit.slot, column] += inputs.eta[new, column] - inputs.eta[old, column]


@inlined
def _draw_path(tree: Tree, shard: Shard, state: State, visit: Visit) -> None:
    word, topic = shard.words[visit.token], visit.cell - visit.row
    first, stop = span(tree.word_paths, word)
    if stop == first + 1:
        return
    chosen, rest = first, uniform(visit.stream, 0) * state.word_weights[word, topic]
    for path in range(first, stop - 1):
        rest -= state.path_weights[path, topic]
        chosen += rest >= ZERO
    state.paths[visit.token] = chosen


@inlined
def _weigh(words: Array, table: Array, desk: Desk, visit: Visit) -> None:
    """Weigh a token's topics, and sum the weights down each lane of a vector."""
    word, ahead, row = words[visit.token], words[visit.token + _AHEAD], np.int64(visit.row)
    sums, block = zeros(WIDE), 0
    while block < table.shape[1]:
        prefetch(table, (ahead, block))
        weights = load(table, (word, block), WIDE) * load(desk.coefficients, (row + block,), WIDE)
        sums = sums + weights
        store(desk.sums, (row + block,), sums)
        block = opaque(block + WIDE)


@inlined
def _draw_lane(desk: Desk, visit: Visit, last_block: np.uint64) -> None:
    ends = running_sum(load(desk.sums, (visit.row + last_block,), WIDE))
    point = visit.shares[0] * lane(ends, WIDE - 1)
    visit.cell = visit.row + np.uint64(min(count_up_to(ends, point), WIDE - 1))


@inlined
def _draw_block(state: State, desk: Desk, visit: Visit, last_block: np.uint64) -> None:
    """Draw within the lane, by a binary search without branches."""
    cell, whole, left = visit.cell, desk.sums[visit.cell + last_block], last_block + _WIDE
    point = visit.shares[1] * whole
    while left > _WIDE:
        half = (left >> _ONE) & ~(_WIDE - _ONE)
        passed = desk.sums[cell + half - _WIDE] <= point
        cell, left = cell + (half & np.uint64(opaque(-np.int64(passed)))), left - half
    visit.cell = cell
    if not point < whole:  # rounding has chosen a lane without weight
        visit.cell = visit.row + state.topics[visit.token]


@inlined
def draw_tokens(
    tree: Tree, shard: Shard, inputs: Inputs, state: State, desk: Desk, num_open: int, rounds: int
) -> None:
    """Draw so many tokens of each of the first open groups, whose documents must have them."""
    table, chi, visits = state.word_weights, np.float32(inputs.chi), desk.visits
    last_block = np.uint64(table.shape[1] - WIDE)
    for _ in range(rounds):
        for at in range(num_open):
            visit = visits[at]
            prefetch(shard.words, (visit.token + _FAR,))
            visit.cell = cell = visit.row + state.topics[visit.token]
            recount(desk, cell, -1)
            visit.shares[0], visit.shares[1] = two_uniforms(visit.stream)
        for at in range(num_open if chi > ZERO else 0):
            recount_language(desk, visits[at], chi, visits[at].cell, -1)
        for at in range(num_open):
            _weigh(shard.words, table, desk, visits[at])
        for at in range(num_open):
            _draw_lane(desk, visits[at], last_block)
        for at in range(num_open):
            _draw_block(state, desk, visits[at], last_block)
        for at in range(num_open if inputs.eta.shape[1] else 0):
            _test_move(shard, inputs, state, desk, visits[at])
        for at in range(num_open if len(state.paths) else 0):
            _draw_path(tree, shard, state, visits[at])
        for at in range(num_open):
            visit = visits[at]
            token, cell = visit.token, visit.cell
            state.topics[token], visit.token = cell - visit.row, token + _ONE
            recount(desk, cell, 1)
        for at in range(num_open if chi > ZERO else 0):
            recount_language(desk, visits[at], chi, visits[at].cell, 1)
