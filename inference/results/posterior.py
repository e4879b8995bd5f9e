"""`Fit.posterior`: means and intervals over the later sweeps of all chains, and its draws."""

import numbers
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.corpus.internal import Documents, warn
from crosstopic.inference.arrays.history import import_arviz
from crosstopic.inference.arrays.priors import Floats
from crosstopic.inference.arrays.schedule import Unseen
from crosstopic.inference.arrays.tables import chunks, normalised
from crosstopic.inference.options import whole_number
from crosstopic.inference.results.estimate import TopicEstimate
from crosstopic.inference.results.pool import RECURRING, PooledEstimate
from crosstopic.inference.results.sweep import SweepEstimate
from crosstopic.inference.results.top_words import all_names, top_words
from crosstopic.inference.results.unseen import (
    encoded,
    held_out_score,
    infer_shares,
    log_likelihoods,
    with_substitutes,
)
from crosstopic.models.internal import Indices, token_documents

_SAMPLES = 200  # of each share, behind its quantiles


class LastSweepWarning(CrosstopicWarning):
    """The fit holds no sums, so its posterior rests on each chain's last sweep."""


class TopicReader:
    """One set of topics, with the words and documents of its corpus. `Fit` explains the options."""

    def __init__(self, estimate: TopicEstimate, corpus: Corpus, names: Mapping[int, str]) -> None:
        self._estimate, self._corpus, self._names = estimate, corpus, names

    def topic_word(self, lang: str) -> Floats:
        """Return the (topic, word) probabilities over ``corpus.vocabulary[lang]``, with priors."""
        return self._estimate.topical_probabilities(self._estimate.words_in(lang)).T

    def doc_topic(self, *, smooth: bool = False) -> Floats:
        """Return each document's own (document, topic) shares, with α only if ``smooth``."""
        return self._estimate.doc_topic(smooth)

    def top_words(
        self, n: int = 10, *, by: str = "probability", weight: float | None = None
    ) -> pd.DataFrame:
        """Return lists of the ``n`` best words: a row per topic, a column per language."""
        return top_words(self._estimate, self._corpus, self._names, n, by, weight)

    def transform(
        self,
        documents: Documents | Corpus,
        *,
        side_by_side: bool = False,
        anchored: bool | None = None,
        num_sweeps: int = 100,
        linked: bool = False,
        smooth: bool = False,
        seed: int = 0,
    ) -> Floats:
        """Infer the (document, topic) shares of unseen documents, with the topics fixed."""
        estimate = self._estimate.for_shares(anchored)
        pieces = Unseen.of(encoded(self._corpus, documents), linked=linked)
        pieces = with_substitutes(estimate, pieces)
        infer = partial(infer_shares, num_sweeps=num_sweeps, seed=seed, smooth=smooth)
        if not side_by_side:
            return infer(estimate, pieces)
        if not isinstance(estimate, PooledEstimate):
            raise CrosstopicError("side_by_side gives all chains, so it does not go with chain")
        chains = zip(estimate.means, estimate.matching, strict=True)
        by_chain = [infer(mean, pieces)[:, own] for mean, own in chains]
        return np.asarray(np.hstack(by_chain) / len(by_chain))

    def score(
        self,
        documents: Documents | Corpus,
        *,
        crosslingual: bool = False,
        num_sweeps: int = 100,
        seed: int = 0,
    ) -> float:
        """Return the held-out log-likelihood per known token. Higher is better."""
        return held_out_score(
            self._estimate, self._corpus, documents, crosslingual, num_sweeps, seed
        )


class Posterior(TopicReader):
    """Means over the later sweeps of all chains, after their topics have been matched.

    Topics are numbered as in `Fit.reference_chain`. A mean pools the chains that have the topic,
    and an interval spans all chains, so it is wide for a topic on which they differ. `topic_word`,
    `doc_topic`, `top_words`, `transform` and `score` are those of `Fit`, without ``chain``.

    Attributes
    ----------
    matching : (chain, topic) array
        Each chain's own number for each topic.
    similarity : (chain, topic) array
        How alike that match is, from 0 to 1: the Bhattacharyya coefficient of the word counts.
    stability : (topic,) array
        The mean similarity with the other chains' matches. A single chain has nothing to differ
        from, and gives ones.
    recurring : (topic,) bool array
        Whether a topic has a stability of 0.5 or more. With a single chain, none does.
    num_summed : int
        How many sweeps of each chain the means rest on.
    note : str
        What the summaries rest on, in words. It says so if that is only each chain's last sweep.

    Examples
    --------
    >>> from crosstopic.corpus import sample_documents
    >>> from crosstopic.inference import fit
    >>> from crosstopic.models import PLTM
    >>> posterior = fit(PLTM(8), Corpus(sample_documents(["en", "de"])), num_sweeps=100).posterior
    >>> lower, upper = posterior.interval("topic_shares")
    >>> posterior.doc_topic().shape, lower.shape
    ((308, 8), (8,))
    """

    _estimate: PooledEstimate

    def __init__(self, estimate: PooledEstimate, corpus: Corpus, names: Mapping[int, str]) -> None:
        super().__init__(estimate, corpus, names)
        self.matching, self.similarity = estimate.matching, estimate.similarity
        others = np.delete(estimate.similarity, estimate.reference, axis=0)
        self.stability: Floats = others.mean(axis=0) if len(others) else estimate.similarity[0]
        self.recurring: NDArray[np.bool_] = (self.stability >= RECURRING) & (len(others) > 0)
        self.num_summed = estimate.means[0].num_summed
        chains = f"each of {len(estimate.lasts)} chains" if len(others) else "one chain"
        self.note = f"means over {self.num_summed:,} of the later sweeps of {chains}"
        if not estimate.lasts[0].chain.sums.blocks:
            self.note = (
                f"only the last sweep of {chains}, since the fit holds no sums of earlier ones (it "
                "is very short, was imported, or was saved in format version 1); resume it to "
                "collect them"
            )
            warn(f"the posterior has {self.note}", LastSweepWarning, stacklevel=4)

    def topic_shares(self) -> Floats:
        """Return the (topic,) shares of all tokens, averaged over all chains."""
        sizes = [mean.document_counts.sum(axis=0) for mean in self._estimate.means]
        matched = np.take_along_axis(np.array(sizes), self.matching, axis=1)
        return np.asarray(matched.mean(axis=0) / self._corpus.num_tokens)

    def interval(self, what: str, level: float = 0.9, *, seed: int = 0) -> tuple[Floats, Floats]:
        """Return the lower and the upper limits of central intervals.

        Parameters
        ----------
        what
            ``"doc_topic"``: (document, topic) limits of θ, the shares that a document's words were
            drawn from. θ holds α, and linked documents have the same. ``"topic_shares"``: (topic,)
            limits of the shares of all tokens.
        """
        tail = tail_of(level)
        if what == "doc_topic":
            return _theta_interval(self._estimate, tail, whole_number("seed", seed, 0))
        if what == "topic_shares":
            return _topic_share_interval(self._estimate, tail)
        raise CrosstopicError(f"what must be 'doc_topic' or 'topic_shares', not {what!r}")

    def to_arviz(self, *, log_likelihood: bool = True, seed: int = 0) -> Any:
        """Return the sweeps that were kept whole, with the topics matched, for ArviZ.

        The ``posterior`` group has ``topic_shares``, ``language_shares``, ``log_joint`` and the
        sampled parameters. ``log_likelihood`` has each document's, given its own θ. So ``az.loo``
        can point to documents that fit badly, but it flatters large models: a document's θ was
        fitted to it, and the Pareto warnings say so. Compare models on held-out documents.
        """
        names, seed = (
            all_names(self._names, self._estimate.num_topics),
            whole_number("seed", seed, 0),
        )
        return _to_arviz(self._estimate, self._corpus, names, seed, log_likelihood)

    def __repr__(self) -> str:
        recur = f"; {self.recurring.sum():,} recur" if len(self.matching) > 1 else ""
        return f"<Posterior of {len(self.stability):,} topics: {self.note}{recur}>"


def tail_of(level: float, name: str = "level") -> float:
    """Return the mass on each side of a central interval."""
    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise CrosstopicError(f"{name} must be a probability such as 0.9, not {level!r}")
    return (1 - float(level)) / 2


def across_chains(means: Floats, variances: Floats, tail: float) -> tuple[Floats, Floats, Floats]:
    """Return the deviation and the interval from each chain's (chain, ...) mean and variance.

    These are Rubin's (1987) rules, with the chains as imputations. A few chains say little about
    the spread between modes, so where that spread dominates, the interval is a wide Student's t.
    """
    size, within = len(means), variances.mean(axis=0)
    between = (1 + 1 / size) * means.var(axis=0, ddof=1) if size > 1 else np.zeros_like(within)
    total = within + between
    from_chains = np.maximum(between / np.maximum(total, 1e-300), 1e-4)
    reach = -scipy.special.stdtrit(max(size - 1, 1) / from_chains**2, tail) * np.sqrt(total)
    return np.sqrt(total), means.mean(axis=0) - reach, means.mean(axis=0) + reach


def _topic_share_interval(estimate: PooledEstimate, tail: float) -> tuple[Floats, Floats]:
    """Return the (topic,) limits of each topic's share of all tokens."""
    means, variances, size = [], [], len(estimate.layout.tokens.words)
    for chain, own in enumerate(estimate.matching):
        counts = [
            np.bincount(draw.chain.topics, minlength=len(own)) for _, draw in estimate.draws(chain)
        ]
        shares = np.array(counts)[:, own] / size
        means.append(shares.mean(axis=0))
        # The tokens are a sample of the documents' shares, which adds a binomial variance.
        variances.append(shares.var(axis=0) + (shares * (1 - shares)).mean(axis=0) / size)
    _, lower, upper = across_chains(np.array(means), np.array(variances), tail)
    return lower.clip(0, 1), upper.clip(0, 1)


def _theta_interval(estimate: PooledEstimate, tail: float, seed: int) -> tuple[Floats, Floats]:
    """Return the (document, topic) quantiles of θ, drawn from its Dirichlet in each kept sweep."""
    size, generator = len(estimate.structure.groups), np.random.default_rng(seed)
    draws = [
        (draw.theta_posterior(), own)
        for chain, own in enumerate(estimate.matching)
        for _, draw in estimate.draws(chain)
    ]
    repeats, limits = -(-_SAMPLES // len(draws)), np.ones((2, size, estimate.num_topics))
    _, firsts, groups = np.unique(estimate.structure.groups, return_index=True, return_inverse=True)
    for piece in chunks(len(firsts), estimate.num_topics * _SAMPLES // 4):
        samples = []
        for concentrations, own in draws:
            inside = concentrations(firsts[piece])[:, own]
            outside = np.maximum(inside.sum(axis=1, keepdims=True) - inside, 1e-300)
            samples.append(generator.beta(inside, outside, (repeats, *inside.shape)))
        # With this method, the interval holds one more sample exactly as often as it claims.
        limits[:, piece] = np.quantile(
            np.concatenate(samples), [tail, 1 - tail], 0, method="weibull"
        )
    return limits[0, groups], limits[1, groups]


def _to_arviz(
    estimate: PooledEstimate, corpus: Corpus, names: list[str], seed: int, scored: bool
) -> Any:
    """Return an ``InferenceData`` for ArviZ 0.x, and a ``DataTree`` for 1.x."""
    import xarray

    generator, structure = np.random.default_rng(seed), estimate.structure
    chains = [list(estimate.draws(chain)) for chain in range(len(estimate.matching))]
    sweeps = [sweep for sweep, _ in chains[0]]
    coordinates = {"chain": np.arange(len(chains)), "draw": sweeps}
    axes = {"topic_shares": ("topic",), "language_shares": ("language", "topic"), "log_joint": ()}
    axes |= {name: structure.axes_of(name) for name in structure.priors.sampled}
    records, scores = [], []
    for own, draws in zip(estimate.matching, chains, strict=True):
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
        lengths = {"words": ("document", estimate.layout.tokens.lengths)}
        groups["observed_data"] = xarray.Dataset(lengths, documents)
    arviz = import_arviz()
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)
    return xarray.DataTree.from_dict(groups)


def _record(draw: SweepEstimate, own: Indices, axes: dict[str, tuple[str, ...]]) -> dict[str, Any]:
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


def _log_likelihood(draw: SweepEstimate, corpus: Corpus, generator: np.random.Generator) -> Floats:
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
