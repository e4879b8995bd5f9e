"""Lay a forest, some groups and their factors' values out as the kernels read them."""

from typing import Any

import numpy as np

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.samplers.partial.kernels.arrays import Inputs, Shard, Tree
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Structure, Values
from crosstopic.inference.structure.schedule import LOOKAHEAD, Schedule
from crosstopic.models.internal import Indices, offsets_of

_PIECE = 64  # edges; few enough to be summed in single precision
_KNOWN_FACTORS = ("languages", "response", "labels")  # beside any word level and any prior


def check_factors(structure: Structure) -> None:
    """Refuse a factor that the kernels would have to ignore."""
    for factor in structure.factors:
        if factor.level not in ("word", "prior") and factor.kind not in _KNOWN_FACTORS:
            raise CrosstopicError(
                f"the partial sampler cannot weigh the factor '{factor.kind}'; use the "
                "collapsed sampler"
            )


def tree_of(layout: Layout) -> Tree:
    """Return the forest."""
    forest = layout.structure.forest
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
    return Tree._make((layout.num_topics, word_paths, *rest, np.array(layout.seeds, np.float64)))


def shard_of(schedule: Schedule, groups: range, swept: Indices) -> Shard:
    """Return consecutive groups of a schedule, of which only the ``swept`` are sampled."""
    text = schedule.text
    group_documents = text.group_documents[groups.start : groups.stop + 1]
    document_tokens = text.document_tokens[group_documents[0] : group_documents[-1] + 1]
    return Shard(
        first_group=groups.start,
        words=text.words[document_tokens[0] : document_tokens[-1] + LOOKAHEAD],
        document_tokens=document_tokens - document_tokens[0],
        document_languages=text.document_languages[group_documents[0] : group_documents[-1]],
        group_documents=group_documents - group_documents[0],
        group_languages=text.group_languages[groups.start : groups.stop],
        group_is_swept=np.isin(np.arange(groups.start, groups.stop), swept),
    )


def inputs_of(
    structure: Structure, schedule: Schedule, groups: range, values: Values, borrowed: Any
) -> Inputs:
    """Return what weighs some groups' tokens. ``borrowed`` is as in `Tallies`, or None."""
    parameters, text, given = structure.parameters(values), schedule.text, {}
    for factor in structure.factors:
        given.update(factor.kernel_inputs(schedule, parameters))
    rows, group_priors = np.unique(
        text.group_priors[groups.start : groups.stop], return_inverse=True
    )
    offsets, topics, counts = np.zeros(len(groups) + 1), np.zeros(0), np.zeros(0)
    if borrowed is not None:
        own = borrowed[groups.start : groups.stop]
        offsets, topics, counts = own.indptr, own.indices, own.data
    targets, eta = np.full(len(schedule.documents), np.nan), np.zeros((structure.num_topics, 0))
    if "responses" in given:
        targets, eta = given.pop("responses"), given.pop("eta")[:, None]
    elif "labels" in given:
        labels, eta = given.pop("labels"), given.pop("class_eta")
        targets = np.where(labels < 0, np.nan, labels)
    documents = slice(*text.group_documents[[groups.start, groups.stop]])
    inputs = Inputs(
        edge_priors=np.array(structure.words.edge_priors(parameters), np.float64),
        alpha=np.array(given.pop("alpha")[rows], np.float32, order="C"),
        group_priors=group_priors.astype(np.uint32),
        borrowed_offsets=offsets.astype(np.uint32),
        borrowed_topics=topics.astype(np.uint16),
        borrowed_counts=counts.astype(np.float32),
        chi=float(given.pop("chi", 0)),
        targets=np.array(targets[documents], np.float64),
        eta=np.array(eta, np.float64, order="C"),
        variance=float(given.pop("variance", 0)),
    )
    if given:
        raise CrosstopicError(f"the partial sampler cannot weigh tokens by '{min(given)}'")
    return inputs
