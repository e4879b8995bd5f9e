"""The arrays that a sweep reads and writes, and how a structure is laid out in them.

Rows of topics are padded to whole vectors.
"""

from typing import Any, NamedTuple

import numpy as np

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Values
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.inference.kernels.compiler import Array, inlined
from crosstopic.inference.samplers.protocol import likelihood_of
from crosstopic.inference.structure import Structure
from crosstopic.models.internal import offsets_of

_PIECE = 64  # edges; few enough to be summed in single precision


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
    edge_passes: Array  # (edge + 1,) offsets
    pass_paths: Array  # (pass,) the paths that pass each edge
    piece_edges: Array  # (piece + 1,) offsets
    node_pieces: Array  # (node + 1,) offsets
    edge_seeds: Array  # (edge,) which line of ``seeds`` is added to its prior
    seeds: Array  # (line, topic) line 0 is zero
    path_factors: Array  # (path,) the fixed emission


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
    likelihood: int  # the target's kind, as its position in `LIKELIHOODS`
    targets: Array  # (document,) NaN where there is none
    eta: Array  # (topic, column); no column without a target
    variance: float  # of a response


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


CURSOR = np.dtype(
    [
        ("stream", np.uint64, (1,)),
        ("row", np.uint64),  # where its row of `OpenGroups`'s tables starts
        ("entry", np.uint64),  # in that row, the topic of the token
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


class OpenGroups(NamedTuple):
    """The groups that one thread has open. The (slot, topic) tables are flat, to index quickly."""

    cursors: Array  # (slot,)
    group_counts: Array  # (slot, topic)
    language_counts: Array  # (slot, topic) the group's tokens in the open language
    priors: Array  # (slot, topic) α and the soft links
    scales: Array  # (slot, topic) of the open language's root
    coefficients: Array  # (slot, topic) D[k] times that scale
    sums: Array  # (slot, topic) the open token's weights, summed down each lane
    totals: Array  # (slot, column) the sum of η over the open document's tokens


def tree_of(layout: Layout) -> Tree:
    """Return the forest."""
    forest = layout.forest
    edges = np.arange(len(forest.edge_nodes))
    node_edges = np.searchsorted(forest.edge_nodes, np.arange(forest.num_nodes + 1))
    piece_edges = np.flatnonzero((edges - node_edges[forest.edge_nodes]) % _PIECE == 0)
    indices = (
        forest.word_paths,
        forest.path_steps,
        forest.step_edges,
        forest.edge_nodes,
        offsets_of(np.bincount(forest.step_edges, minlength=len(edges))),
        forest.step_paths[np.argsort(forest.step_edges, kind="stable")],
        np.append(piece_edges, len(edges)),
        np.searchsorted(piece_edges, node_edges),
        layout.row_seeds[layout.edge_rows],
    )
    word_paths, *rest = (each.astype(np.uint32) for each in indices)
    reals = (np.array(each, np.float64) for each in (layout.seeds, forest.path_factors))
    return Tree._make((layout.num_topics, word_paths, *rest, *reals))


def shard_of(schedule: Schedule, is_swept: Array, first_group: int = 0) -> Shard:
    """Return a schedule's groups, given the (group,) mask of those that are sampled."""
    text = schedule.text
    return Shard(
        first_group=first_group,
        words=text.words,
        document_tokens=text.document_tokens,
        document_languages=text.document_languages,
        group_documents=text.group_documents,
        group_languages=text.group_languages,
        group_is_swept=is_swept,
    )


def inputs_of(structure: Structure, schedule: Schedule, values: Values, borrowed: Any) -> Inputs:
    """Return what weighs a schedule's tokens. ``borrowed`` is as in `Counts`, or None."""
    parameters, text, given = structure.priors.parameters(values), schedule.text, {}
    for factor in structure.factors:
        given.update(factor.kernel_inputs(schedule, parameters))
    rows, group_priors = np.unique(text.group_priors, return_inverse=True)
    offsets, topics, counts = np.zeros(len(group_priors) + 1), np.zeros(0), np.zeros(0)
    if borrowed is not None:
        offsets, topics, counts = borrowed.indptr, borrowed.indices, borrowed.data
    targets, eta = np.full(len(schedule.documents), np.nan), np.zeros((structure.num_topics, 0))
    targets, eta = given.pop("targets", targets), given.pop("eta", eta)
    inputs = Inputs(
        edge_priors=np.array(structure.words.edge_priors(parameters), np.float64),
        alpha=np.array(given.pop("alpha")[rows], np.float32, order="C"),
        group_priors=group_priors.astype(np.uint32),
        borrowed_offsets=offsets.astype(np.uint32),
        borrowed_topics=topics.astype(np.uint16),
        borrowed_counts=counts.astype(np.float32),
        chi=float(given.pop("chi", 0)),
        likelihood=likelihood_of(structure),
        targets=np.array(targets, np.float64),
        eta=np.array(eta, np.float64, order="C"),
        variance=float(given.pop("variance", 0)),
    )
    if given:
        raise CrosstopicError(f"the partial sampler cannot weigh tokens by '{min(given)}'")
    return inputs
