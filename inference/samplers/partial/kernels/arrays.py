"""The arrays that a sweep reads and writes. Rows of topics are padded to whole vectors."""

from typing import NamedTuple

import numpy as np

from crosstopic.inference.kernels.compiling import Array, inlined


@inlined
def span(offsets: Array, item: int) -> tuple[int, int]:
    """Return an item's first and stop, signed, since Numba makes floats of mixed integers."""
    return int(np.int64(offsets[item])), int(np.int64(offsets[item + 1]))


class Tree(NamedTuple):
    """The forest. A node's edges are cut into *pieces*, so that threads can share a large node."""

    num_topics: int
    word_paths: Array  # (word + 1,) offsets
    path_steps: Array  # (path + 1,) offsets
    step_edges: Array  # (step,)
    edge_nodes: Array  # (edge,)
    edge_visits: Array  # (edge + 1,) offsets
    visit_paths: Array  # (visit,) the paths that pass each edge
    piece_edges: Array  # (piece + 1,) offsets
    node_pieces: Array  # (node + 1,) offsets
    edge_seeds: Array  # (edge,) which line of ``seeds`` is added to its prior
    seeds: Array  # (line, topic) line 0 is zero


class Shard(NamedTuple):
    """Some consecutive groups of a schedule, with the fields of its `Text`."""

    first_group: int  # its number in the whole schedule, which decides the random streams
    words: Array
    document_tokens: Array
    document_languages: Array
    group_documents: Array
    group_languages: Array
    group_is_swept: Array  # (group,)
    word_tokens: Array  # (word + 1,) offsets
    tokens: Array  # (token,) the positions in the order of their words


class Inputs(NamedTuple):
    """What the factors weigh a shard's tokens by."""

    edge_priors: Array  # (edge,)
    alpha: Array  # (row, topic)
    group_priors: Array  # (group,) rows of ``alpha``
    borrowed_offsets: Array  # (group + 1,) the counts that soft links add to α, as sparse rows
    borrowed_topics: Array
    borrowed_counts: Array
    chi: float  # 0 without a language factor
    targets: Array  # (document,) a response or a class's number; NaN where there is none
    eta: Array  # (topic, class); one column for a response
    variance: float  # 0 for classes


class PathCounts(NamedTuple):
    """Each path's topics and their counts, as sparse rows with room between them."""

    starts: Array  # (path,)
    stops: Array  # (path,)
    topics: Array  # (slot,)
    counts: Array  # (slot,)


class State(NamedTuple):
    """A shard's assignments, and the word level's Dirichlets as unnormalised Gamma draws."""

    topics: Array  # (token,)
    paths: Array  # (token,); empty in a flat forest
    edge_weights: Array  # (edge, topic)
    piece_sums: Array  # (piece, topic)
    node_scales: Array  # (node, topic) one over the sum of its edges' weights
    path_weights: Array  # (path, topic) φ over the root's scale; in a flat forest, the edges'
    word_weights: Array  # (word, topic) the sum of its paths'


class Scratch(NamedTuple):
    """What one thread knows about the edge, the word or the group that it has open."""

    stream: Array  # (1,) a counter
    bits: Array  # (topic,) 64 random bits each
    halves: Array  # (2 topic,) the same memory, as 32-bit numbers
    doubtful: Array  # (topic,) which Gamma draws the quick test did not accept
    counts: Array  # (path of a word, topic) zero between uses
    row: Array  # (topic,) in double precision
    group_counts: Array  # (topic,)
    cell_counts: Array  # (topic,) the group's tokens in the open language
    group_prior: Array  # (topic,) α and the soft links
    coefficients: Array  # (topic,) D[k] times the root's scale
    weights: Array  # (topic,) of the open token, but for its own topic
    lane_bounds: Array  # (2 WIDE,) zeros, then the running sum of the weights' lanes
    hole: Array  # (2 topic,) a zero amid ones, which slides under a token's own topic
    scores: Array  # (class,) the sum of η over the open document's tokens
