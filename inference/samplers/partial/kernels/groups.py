"""Sweep one group's tokens, given the word level's Dirichlets and with θ integrated out.

A topic is drawn by D[k] · φ(k, word). With a response or a label that is a proposal, which is
accepted with the probability Y[new] / Y[old].
"""

import math

import numpy as np

from crosstopic.inference.kernels.compiling import Array, inlined
from crosstopic.inference.kernels.draws import uniform
from crosstopic.inference.kernels.vectors import (
    WIDE,
    ZERO,
    count_up_to,
    load,
    opaque,
    prefetch,
    running_sum,
    store,
    total,
    zeros,
)
from crosstopic.inference.samplers.partial.kernels.arrays import (
    Inputs,
    Scratch,
    Shard,
    State,
    Tree,
    span,
)
from crosstopic.inference.samplers.partial.kernels.gammas import GROUPS, open_stream, open_uniform
from crosstopic.inference.structure.schedule import LOOKAHEAD

_LIFT = np.float32(2**30)  # keeps a coefficient times the smallest weight a normal number

Topic = int | np.uint16
Cell = tuple[Array, np.float32, np.float32]
"""The scales of the open language's root, χ, and χ times the group's languages."""


@inlined
def _count(shard: Shard, state: State, counts: Array, first: int, stop: int) -> None:
    for topic in range(len(counts)):
        counts[topic] = 0
    for token in range(shard.document_tokens[first], shard.document_tokens[stop]):
        counts[state.topics[token]] += 1


@inlined
def _coefficient(scratch: Scratch, cell: Cell, topic: Topic, without: int) -> np.float32:
    """Return D[k] times the root's scale, with so many of the topic's tokens left out."""
    scales, chi, all_chi = cell
    count = np.float32(np.int32(scratch.group_counts[topic] - without))
    factor: np.float32 = (count + scratch.group_prior[topic]) * (scales[topic] * _LIFT)
    if chi > ZERO:
        in_cell = np.float32(np.int32(scratch.cell_counts[topic] - without))
        factor *= (in_cell + chi) / (count + all_chi)
    return factor


@inlined
def _propose(
    table: Array, scratch: Scratch, word: int, ahead: int, old: int, own: np.float32
) -> int:
    """Draw a topic. Most tokens keep theirs, and are done after one pass over the row."""
    width, sums, block = table.shape[1], zeros(WIDE), 0
    while block < width:
        prefetch(table, (ahead, block))
        weights = load(table, (word, block), WIDE) * load(scratch.coefficients, (block,), WIDE)
        weights = weights * load(scratch.hole, (width - old + block,), WIDE)
        store(scratch.weights, (block,), weights)
        sums, block = sums + weights, opaque(block + WIDE)
    rest = uniform(scratch.stream, 0) * (own + total(sums)) - own
    if rest < ZERO:
        return old
    ends = running_sum(sums)
    store(scratch.lane_bounds, (WIDE,), ends)
    new: int = min(count_up_to(ends, rest), WIDE - 1)
    rest -= scratch.lane_bounds[np.uint32(WIDE - 1 + new)]
    position = new
    while position < width - WIDE:
        rest -= scratch.weights[np.uint32(position)]
        new, position = new + WIDE * (rest >= ZERO), opaque(position + WIDE)
    # Rounding can carry the draw past the last weight.
    return new if scratch.weights[np.uint32(new)] > ZERO else old


@inlined
def _log_likelihood(
    inputs: Inputs, scratch: Scratch, target: float, length: int, old: int, new: Topic
) -> float:
    """Return log Y up to a constant, with one of the document's tokens moved to another topic."""
    eta, scores = inputs.eta, scratch.scores
    if inputs.variance > 0:
        error = target - (scores[0] + (eta[new, 0] - eta[old, 0])) / length
        return float(-error * error / (2 * inputs.variance))
    highest, odds, own = -math.inf, 0.0, 0.0
    for column in range(len(scores)):
        highest = max(highest, scores[column] + (eta[new, column] - eta[old, column]))
    for column in range(len(scores)):
        log = (scores[column] + (eta[new, column] - eta[old, column]) - highest) / length
        odds += math.exp(log)
        own = log if column == target else own
    return own - math.log(odds)


@inlined
def _draw_path(tree: Tree, state: State, scratch: Scratch, word: int, token: int) -> None:
    first, stop = span(tree.word_paths, word)
    if stop == first + 1:
        return
    topic, chosen = state.topics[token], first
    rest = uniform(scratch.stream, 0) * state.word_weights[word, topic]
    for path in range(first, stop - 1):
        rest -= state.path_weights[path, topic]
        chosen += rest >= ZERO
    state.paths[token] = chosen


@inlined
def _sweep_document(
    tree: Tree, shard: Shard, inputs: Inputs, state: State, scratch: Scratch, cell: Cell, at: int
) -> None:
    first, stop = span(shard.document_tokens, at)
    table, target, likelihood = state.word_weights, inputs.targets[at], 0.0
    supervised = not math.isnan(target)
    if supervised:
        for column in range(len(scratch.scores)):
            scratch.scores[column] = 0
            for token in range(first, stop):
                scratch.scores[column] += inputs.eta[state.topics[token], column]
        likelihood = _log_likelihood(inputs, scratch, target, stop - first, 0, 0)
    for token in range(first, stop):
        word, old = shard.words[token], state.topics[token]
        lowered = _coefficient(scratch, cell, old, 1)
        ahead, own = shard.words[token + LOOKAHEAD], lowered * table[word, old]
        new = np.uint16(_propose(table, scratch, word, ahead, int(old), own))
        if new != old and supervised:
            proposed = _log_likelihood(inputs, scratch, target, stop - first, old, new)
            gain = proposed - likelihood
            if gain < 0 and open_uniform(scratch.stream) > math.exp(gain):
                new = old
            else:
                likelihood = proposed
                for column in range(len(scratch.scores)):
                    scratch.scores[column] += inputs.eta[new, column] - inputs.eta[old, column]
        if new != old:
            state.topics[token] = new
            scratch.group_counts[old] -= 1
            scratch.group_counts[new] += 1
            if cell[1] > ZERO:
                scratch.cell_counts[old] -= 1
                scratch.cell_counts[new] += 1
            scratch.coefficients[old] = lowered
            scratch.coefficients[new] = _coefficient(scratch, cell, new, 0)
        if len(state.paths):
            _draw_path(tree, state, scratch, word, token)


@inlined
def sweep_group(
    tree: Tree,
    shard: Shard,
    inputs: Inputs,
    state: State,
    scratch: Scratch,
    generator: np.uint64,
    group: int,
) -> None:
    """Draw the topic and the path of each token of a group."""
    open_stream(scratch.stream, generator, GROUPS, shard.first_group + group)
    first, stop = span(shard.group_documents, group)
    _count(shard, state, scratch.group_counts, first, stop)
    alpha = inputs.alpha[inputs.group_priors[group]]
    for topic in range(len(alpha)):
        scratch.group_prior[topic] = alpha[topic]
    for entry in range(inputs.borrowed_offsets[group], inputs.borrowed_offsets[group + 1]):
        scratch.group_prior[inputs.borrowed_topics[entry]] += inputs.borrowed_counts[entry]
    chi, all_chi = np.float32(inputs.chi), np.float32(inputs.chi * shard.group_languages[group])
    while first < stop:
        language, end = shard.document_languages[first], first + 1
        while end < stop and shard.document_languages[end] == language:
            end += 1
        if chi > ZERO:
            _count(shard, state, scratch.cell_counts, first, end)
        cell = state.node_scales[language], chi, all_chi
        for topic in range(len(scratch.coefficients)):
            scratch.coefficients[topic] = _coefficient(scratch, cell, topic, 0)
        for document in range(first, end):
            _sweep_document(tree, shard, inputs, state, scratch, cell, document)
        first = end
