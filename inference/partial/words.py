"""The word level: count the tokens by path, draw the Dirichlets, and sum them for each word."""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from crosstopic.inference.kernels.compiler import Array, inlined, kernel
from crosstopic.inference.kernels.vectors import WIDE, load, nonzero_lanes, store
from crosstopic.inference.partial.arrays import (
    Inputs,
    PathCounts,
    Scratch,
    Shard,
    State,
    Tree,
    span,
)
from crosstopic.inference.partial.gammas import (
    EDGES,
    NEGLIGIBLE,
    NODES,
    large_gamma,
    log_gamma,
    open_stream,
    small_gammas,
    whole_gamma,
)

_SMALLEST_SUM = 1e-12  # less than any token adds, and far more than a negligible weight


@inlined
def _draw_edge(
    tree: Tree, inputs: Inputs, counts: PathCounts, state: State, scratch: Scratch, edge: int
) -> None:
    """Draw Gamma(prior + seed + count) for each topic, as the sum of a draw for each term."""
    for passing in range(tree.edge_passes[edge], tree.edge_passes[edge + 1]):
        path = tree.pass_paths[passing]
        for slot in range(counts.starts[path], counts.stops[path]):
            scratch.counts[counts.topics[slot]] += counts.counts[slot]
    table, prior = state.edge_weights, inputs.edge_priors[edge]
    if prior < 1:
        small_gammas(scratch, prior, table, edge)
    else:
        for topic in range(tree.num_topics):
            table[edge, topic] = large_gamma(scratch.stream, prior)
    if tree.edge_seeds[edge]:
        for topic in range(tree.num_topics):
            seed = tree.seeds[tree.edge_seeds[edge], topic]
            if seed > 0:
                table[edge, topic] += math.exp(log_gamma(scratch.stream, seed))
    for block in range(0, table.shape[1], WIDE):
        lanes = nonzero_lanes(load(scratch.counts, (block,), WIDE))
        while lanes:
            topic, lanes = block + trailing_zeros(lanes), lanes & (lanes - 1)
            table[edge, topic] += whole_gamma(scratch.stream, scratch.counts[topic])
            scratch.counts[topic] = 0


@inlined
def draw_piece(
    tree: Tree,
    inputs: Inputs,
    counts: PathCounts,
    state: State,
    scratch: Scratch,
    generator: np.uint64,
    piece: int,
) -> None:
    """Draw the weights of some edges of a node, and sum them."""
    sums, width = state.piece_sums, state.piece_sums.shape[1]
    for topic in range(width):
        sums[piece, topic] = 0
    for edge in range(tree.piece_edges[piece], tree.piece_edges[piece + 1]):
        open_stream(scratch.stream, generator, EDGES, edge)
        _draw_edge(tree, inputs, counts, state, scratch, edge)
        for block in range(0, width, WIDE):
            weights = load(state.edge_weights, (edge, block), WIDE)
            store(sums, (piece, block), load(sums, (piece, block), WIDE) + weights)


@inlined
def _redraw_in_logs(
    tree: Tree, inputs: Inputs, state: State, scratch: Scratch, edges: range, topic: int
) -> float:
    """Draw a Dirichlet that has no tokens with a largest weight of 1, and return the sum."""
    counter, highest, total = scratch.stream[0], -math.inf, 0.0
    for writing in range(2):  # the same draws twice, since the table is too coarse for logarithms
        scratch.stream[0] = counter
        for edge in edges:
            shape = inputs.edge_priors[edge] + tree.seeds[tree.edge_seeds[edge], topic]
            log = log_gamma(scratch.stream, shape)
            highest = max(highest, log)
            if writing:
                weight = math.exp(log - highest)
                state.edge_weights[edge, topic] = weight if weight > NEGLIGIBLE else 0.0
                total += weight
    return total


@inlined
def scale_node(
    tree: Tree, inputs: Inputs, state: State, scratch: Scratch, generator: np.uint64, node: int
) -> None:
    """Find what makes a node's weights sum to 1.

    A Dirichlet is independent of the sum of its Gammas. So where that sum is so small that they
    may have underflowed, a fresh draw is as exact as the first.
    """
    first, stop = span(tree.node_pieces, node)
    if first == stop:
        return
    for topic in range(len(scratch.row)):
        scratch.row[topic] = 0
    for piece in range(first, stop):
        for topic in range(len(scratch.row)):
            scratch.row[topic] += state.piece_sums[piece, topic]
    open_stream(scratch.stream, generator, NODES, node)
    edges = range(tree.piece_edges[first], tree.piece_edges[stop])
    for topic in range(tree.num_topics):
        total = scratch.row[topic]
        if total < _SMALLEST_SUM:
            total = _redraw_in_logs(tree, inputs, state, scratch, edges, topic)
        state.node_scales[node, topic] = 1 / total


@inlined
def weigh_word(tree: Tree, state: State, scratch: Scratch, word: int) -> None:
    """Multiply the weights along each of a word's paths, and sum the paths."""
    row, edges = scratch.row, state.edge_weights
    for topic in range(len(row)):
        state.word_weights[word, topic] = 0
    first, stop = span(tree.word_paths, word)
    root = tree.edge_nodes[tree.step_edges[tree.path_steps[stop - 1]]]
    for path in range(first, stop):
        trunk = tree.step_edges[tree.path_steps[path]]
        for topic in range(len(row)):
            row[topic] = edges[trunk, topic] * tree.path_factors[path]
        # The sweep scales by the language's root, from which a background's path does not start.
        start = tree.edge_nodes[trunk]
        if start != root:
            for topic in range(tree.num_topics):
                row[topic] *= np.float64(state.node_scales[start, topic])
                row[topic] /= state.node_scales[root, topic]
        for step in range(tree.path_steps[path] + 1, tree.path_steps[path + 1]):
            edge = tree.step_edges[step]
            node = tree.edge_nodes[edge]
            for topic in range(len(row)):
                row[topic] *= np.float64(edges[edge, topic]) * state.node_scales[node, topic]
        for topic in range(len(row)):
            weight = np.float32(row[topic] if row[topic] > NEGLIGIBLE else 0.0)
            state.path_weights[path, topic] = weight
            state.word_weights[word, topic] += weight


@inlined
def _first_from(words: Array, first: int, stop: int, word: int) -> int:
    """Return the first of a document's sorted tokens that is not of an earlier word."""
    if words[first] >= word:
        return first
    if words[stop - 1] < word:
        return stop
    while stop - first > 1:
        middle = (first + stop) >> 1
        first, stop = (middle, stop) if words[middle] < word else (first, middle)
    return stop


@inlined
def count_words(
    tree: Tree, shard: Shard, state: State, counts: PathCounts, first_word: int, stop_word: int
) -> None:
    """Count the tokens of some words. Those lie together in each document."""
    table, paths = state.path_counts, range(tree.word_paths[first_word], tree.word_paths[stop_word])
    for path in paths:
        for topic in range(table.shape[1]):
            table[path, topic] = 0
    for document in range(len(shard.document_languages)):
        first, stop = span(shard.document_tokens, document)
        low = _first_from(shard.words, first, stop, first_word)
        high = _first_from(shard.words, first, stop, stop_word)
        for token in range(np.uint64(low), np.uint64(high)):
            row = state.paths[token] if len(state.paths) else shard.words[token]
            table[row, state.topics[token]] += 1
    for path in paths:
        slot = counts.starts[path]
        for block in range(0, table.shape[1], WIDE):
            lanes = nonzero_lanes(load(table, (path, block), WIDE))
            while lanes:
                topic, lanes = block + trailing_zeros(lanes), lanes & (lanes - 1)
                counts.topics[slot], counts.counts[slot] = topic, table[path, topic]
                table[path, topic] = 0
                slot += 1
        counts.stops[path] = slot


@kernel
def add_frequencies(words: Array, frequencies: Array) -> None:
    """Count the tokens of each word, without the wide copy of them that NumPy would make."""
    for word in words:
        frequencies[word] += 1
