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
    path_counts: Array  # (path, topic) the memory of ``path_weights``, free once a sweep is over


class Scratch(NamedTuple):
    """What one thread knows about the edge or the word that it has open."""

    stream: Array  # (1,) a counter
    bits: Array  # (topic,) 64 random bits each
    halves: Array  # (2 topic,) the same memory, as 32-bit numbers
    doubtful: Array  # (topic,) which Gamma draws the quick test did not accept
    counts: Array  # (topic,) zero between uses
    row: Array  # (topic,) in double precision


VISIT = np.dtype(
    [
        ("stream", np.uint64, (1,)),
        ("row", np.uint64),  # where its row of `Desk`'s tables starts
        ("cell", np.uint64),  # in that row, the topic of the token
        ("token", np.uint64),
        ("shares", np.float32, (2,)),  # the uniform draws that decide its next topic
        ("likelihood", np.float64),  # log Y
        ("slot", np.uint32),
        ("group", np.int32),
        ("document", np.int32),
        ("all_chi", np.float32),  # χ times the group's languages
    ],
    align=True,
)
"""How far an open group has been swept."""


class Desk(NamedTuple):
    """The groups that one thread has open. The (slot, topic) tables are flat, to index quickly."""

    visits: Array  # (slot,)
    group_counts: Array  # (slot, topic)
    cell_counts: Array  # (slot, topic) the group's tokens in the open language
    priors: Array  # (slot, topic) α and the soft links
    scales: Array  # (slot, topic) of the open language's root
    coefficients: Array  # (slot, topic) D[k] times that scale
    sums: Array  # (slot, topic) the open token's weights, summed down each lane
    scores: Array  # (slot, class) the sum of η over the open document's tokens
