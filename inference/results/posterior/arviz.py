"""The kept draws of all chains, with their topics matched, as ArviZ takes them."""

from typing import Any

import numpy as np

from crosstopic.corpus import Corpus
from crosstopic.inference.results.posterior.pooling import PooledView
from crosstopic.inference.results.topics import normalised
from crosstopic.inference.results.unseen import log_likelihoods
from crosstopic.inference.results.view import ChainView
from crosstopic.inference.structure.history import import_arviz
from crosstopic.inference.structure.model import Floats
from crosstopic.models.internal import Indices, token_documents


def to_arviz(view: PooledView, corpus: Corpus, names: list[str], seed: int, scored: bool) -> Any:
    """Return an ``InferenceData`` for ArviZ 0.x, and a ``DataTree`` for 1.x."""
    import xarray

    generator, structure = np.random.default_rng(seed), view.structure
    chains = [list(view.draws(chain)) for chain in range(len(view.matching))]
    sweeps = [sweep for sweep, _ in chains[0]]
    coordinates = {"chain": np.arange(len(chains)), "draw": sweeps}
    axes = {"topic_shares": ("topic",), "language_shares": ("language", "topic"), "log_joint": ()}
    axes |= {name: structure.axes_of(name) for name in structure.sampled}
    records, scores = [], []
    for own, draws in zip(view.matching, chains, strict=True):
        while draws:  # each is let go once it has been read, since its counts are large
            _, draw = draws.pop(0)
            records.append(_record(draw, own, axes))
            scores.append(_log_likelihood(draw, corpus, generator) if scored else np.zeros(0))

    def stacked(values: list[Any], own_axes: tuple[str, ...]) -> tuple[Any, ...]:
        shape = (len(chains), len(sweeps), *np.shape(values[0]))
        return ("chain", "draw", *own_axes), np.reshape(values, shape)

    variables = {name: stacked([each[name] for each in records], axes[name]) for name in axes}
    labels = {"topic": names, "language": list(corpus.languages)} | structure.axis_labels()
    groups = {"posterior": xarray.Dataset(variables, coordinates | labels)}
    if scored:
        documents = {"document": _document_labels(corpus)}
        words = {"words": stacked(scores, ("document",))}
        groups["log_likelihood"] = xarray.Dataset(words, coordinates | documents)
        lengths = {"words": ("document", view.layout.tokens.lengths)}
        groups["observed_data"] = xarray.Dataset(lengths, documents)
    arviz = import_arviz()
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)
    return xarray.DataTree.from_dict(groups)


def _record(draw: ChainView, own: Indices, axes: dict[str, tuple[str, ...]]) -> dict[str, Any]:
    counts = draw.language_topic_counts()
    record = {
        "topic_shares": counts.sum(axis=0) / counts.sum(),
        "language_shares": counts / np.maximum(counts.sum(axis=1, keepdims=True), 1),
        "log_joint": np.asarray(draw.log_joint),
        **draw.chain.values,
    }
    return {
        name: record[name].take(own, along.index("topic")) if "topic" in along else record[name]
        for name, along in axes.items()
    }


def _log_likelihood(draw: ChainView, corpus: Corpus, generator: np.random.Generator) -> Floats:
    """Return each document's log p(words | θ, φ), with θ drawn and φ at its mean in this sweep."""
    _, firsts, groups = np.unique(draw.structure.groups, return_index=True, return_inverse=True)
    theta = normalised(generator.gamma(draw.theta_posterior()(firsts)) + 1e-300)
    documents = token_documents(corpus)
    scores = log_likelihoods(draw, theta, groups[documents], draw.layout.tokens.words)
    return np.bincount(documents, scores, len(corpus)).astype(np.float64)


def _document_labels(corpus: Corpus) -> Any:
    """Return ``language:id``, or the rows' numbers where that is not unique."""
    labels = corpus.documents["lang"].astype(str) + ":" + corpus.documents["id"].astype(str)
    return labels.to_numpy(str) if labels.is_unique else np.arange(len(corpus))
