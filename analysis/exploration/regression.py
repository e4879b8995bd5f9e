"""Regress topic shares on covariates, with intervals that hold what the topics leave open.

A document's posterior shares are drawn towards its prior: that flattens effects, or repeats what a
``prevalence`` formula has assumed. So the outcome here is free of the prior. The mean s of
p(topic | word) over a document's tokens has the expectation θC, where C[k, j] is the mean of
p(j | word) over topic k's words, and sC⁻¹ is unbiased for θ given the topics. Hopkins and King
(2010) correct class proportions in the same way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse, special

from crosstopic.analysis.exploration.clusters import clusters_by, counted_once, same_texts
from crosstopic.corpus import CrosstopicError
from crosstopic.inference import Fit
from crosstopic.inference.internal import Floats, TopicView, pooled_view
from crosstopic.models.internal import Indices, token_documents, token_words, word_offsets

_LEAST_DISTINCT = 0.1  # so that twin topics' difference grows tenfold at most
_LEAST_CORRELATION = 0.05  # since the fit hides much of a large cluster's
_MOST_DRAWS = 9
_LARGEST_LEVERAGE = 0.99


@dataclass(frozen=True, eq=False)
class Estimates:
    """Each with the axes (contrast, topic)."""

    estimate: Floats
    lower: Floats
    upper: Floats
    chains_agreeing: Floats


def regress(
    result: Fit,
    units: Indices,
    design: Floats,
    contrasts: Floats,
    tail: float,
    cluster: str | None,
) -> Estimates:
    """Estimate (contrast, column) combinations of the coefficients of a (unit, column) design.

    ``units`` are the documents'. Those with one value in the column ``cluster`` may be dependent.
    """
    corpus, view, by_chain = result.corpus, pooled_view(result), []
    texts = same_texts(corpus)[np.unique(units, return_index=True)[1]]
    observations = counted_once(texts, design)
    owners, languages = observations[units][token_documents(corpus)], len(corpus.languages)
    totals = np.bincount(owners, minlength=observations.max() + 1)
    filled = np.flatnonzero(totals)
    cells, shape = (owners, token_words(corpus)), (len(totals), word_offsets(corpus)[-1])
    frequencies = sparse.csr_array((1 / totals[owners], cells), shape)[filled].tocsc()
    firsts = np.unique(observations, return_index=True)[1][filled]
    # All versions of a text go with the first, so that a set phrase joins no two speakers.
    clusters = texts[firsts] if cluster is None else clusters_by(corpus, cluster)[texts[firsts]]
    least_squares = _LeastSquares(design[firsts], contrasts, clusters, tail)
    of_words = least_squares.influence @ frequencies
    for chain, own in enumerate(view.matching):
        mean, variance = least_squares.fit(_shares(frequencies, view.means[chain], languages))
        # The topics are uncertain too: the estimate moves with each kept sweep's word counts.
        draws = list(view.draws(chain))[::-1]
        draws = draws[:: -(-len(draws) // _MOST_DRAWS)]
        again = [_shares(of_words, draw, languages) for _, draw in draws]
        variance += np.var(again, axis=0, ddof=len(again) > 1)
        by_chain.append((mean[:, own], variance[:, own]))
    means, variances = np.array(by_chain).swapaxes(0, 1)
    has_topic = np.broadcast_to(view.weights[:, None, :] > 0, means.shape)
    estimate, chains = means.mean(axis=0, where=has_topic), has_topic.sum(axis=0)
    between = means.var(axis=0, where=has_topic) * chains / np.maximum(chains - 1, 1)
    reach = -special.ndtri(tail) * np.sqrt(variances.mean(axis=0, where=has_topic) + between)
    agreeing = has_topic & (np.sign(means) == np.sign(estimate))
    return Estimates(estimate, estimate - reach, estimate + reach, agreeing.mean(axis=0))


class _LeastSquares:
    """One design, for many (unit, topic) outcomes."""

    def __init__(self, design: Floats, contrasts: Floats, clusters: Indices, tail: float) -> None:
        self.basis, triangle = np.linalg.qr(design)
        scales = np.maximum(np.linalg.norm(design, axis=0), 1e-300)
        if len(design) <= design.shape[1] or (np.abs(np.diag(triangle)) < 1e-9 * scales).any():
            raise CrosstopicError(
                f"{len(design):,} documents or link groups have words, and those are too few to "
                f"tell {design.shape[1]} terms or values apart; merge levels, or leave one out"
            )
        self.influence = linalg.solve_triangular(triangle, contrasts.T, "T").T @ self.basis.T
        clusters = np.unique(clusters, return_inverse=True)[1]
        self.members = sparse.csr_array((np.ones(len(design)), (clusters, np.arange(len(design)))))
        if self.members.shape[0] <= design.shape[1]:
            raise CrosstopicError(
                f"{design.shape[1]} terms or values need more clusters than "
                f"{self.members.shape[0]:,}; cluster by a finer column, or leave a term out"
            )
        self.corrections = np.array([self._correction(row) for row in self.influence])
        # Each cluster's part in a variance, if its documents were all alike, and if independent.
        self.weights = (np.abs(self.influence) @ self.members.T) ** 2
        self.independent_weights, self.tail = self.influence**2 @ self.members.T, tail

    def fit(self, outcomes: Floats) -> tuple[Floats, Floats]:
        """Return the (contrast, topic) estimates and their cluster-robust variances."""
        errors = outcomes - self.basis @ (self.basis.T @ outcomes)
        if self.members.shape[0] == len(errors):
            variances = (self.corrections * self.influence**2) @ errors**2
        else:
            sums = ((self.members * row) @ errors for row in self.influence)
            variances = np.array(list(map(np.dot, self.corrections, map(np.square, sums))))
        # A cluster that is fitted exactly has no residual, so it gets that of a typical one.
        means = self.members @ errors / self.members.sum(axis=1)[:, None]
        typical = (means**2).sum(axis=0) / (len(means) - self.basis.shape[1])
        variances += np.outer((self.weights * (self.corrections == 0)).sum(axis=1), typical)
        return self.influence @ outcomes, variances * self._widening(errors)

    def _widening(self, errors: Floats) -> Floats:
        """Return the (contrast, topic) factors for variances that rest on few clusters.

        The degrees of freedom are Satterthwaite's, at the residuals' own correlation within
        clusters (Imbens and Kolesár, 2016).
        """
        sizes = self.members.sum(axis=1)
        shared, sizes = self.members[np.flatnonzero(sizes > 1)], sizes[sizes > 1, None]
        products = ((shared @ errors) ** 2 - shared @ errors**2) / (sizes * (sizes - 1))
        covariance = products.sum(axis=0) / max(len(sizes), 1)
        alike = np.clip(covariance / np.maximum(errors.var(axis=0), 1e-300), _LEAST_CORRELATION, 1)
        mixes = np.array([alike, 1 - alike])
        parts = np.array([self.weights, self.independent_weights])
        total = parts.sum(axis=2).T @ mixes
        squares = np.einsum("ijc,it,jt->ct", np.einsum("icg,jcg->ijc", parts, parts), mixes, mixes)
        freedom = np.maximum(total**2 / np.maximum(squares, 1e-300) - 1, 2)
        return np.asarray((special.stdtrit(freedom, self.tail) / special.ndtri(self.tail)) ** 2)

    def _correction(self, influence: Floats) -> Floats:
        """Return by how much the fit shrinks each cluster's squared residual, or 0 if to nothing.

        For single documents this gives HC2, and for a term that is constant in clusters CR2.
        """
        whole = np.maximum(self.members @ influence**2, 1e-300)
        leverages = (((self.members * influence) @ self.basis) ** 2).sum(axis=1) / whole
        return np.asarray(1 / np.where(leverages > _LARGEST_LEVERAGE, np.inf, 1 - leverages))


def _unmixing(view: TopicView, languages: int) -> Iterator[tuple[Indices, Any, Floats]]:
    """Yield each language's words, their sparse p(topic | word), and its (topic, topic) C⁻¹."""
    for position in range(languages):
        words = view.words_of(position)
        counts = view.word_topic_counts[words]
        topics = sparse.diags_array(1 / np.maximum(counts.sum(axis=1), 1e-300)) @ counts
        roots = np.sqrt(counts.sum(axis=0))
        scales = 1 / np.where(roots > 0, roots, np.inf)
        # C is similar to this symmetric matrix, whose eigenvalues lie between 0 and 1.
        values, axes = np.linalg.eigh(scales[:, None] * (counts.T @ topics).toarray() * scales)
        inverse = (axes / np.maximum(values, _LEAST_DISTINCT)) @ axes.T
        yield words, topics, scales[:, None] * inverse * roots


def _shares(frequencies: Any, view: TopicView, languages: int) -> Floats:
    """Turn (row, word) relative frequencies, or contrasts of them, into (row, topic) shares."""
    parts = _unmixing(view, languages)
    return np.asarray(sum(frequencies[:, words] @ own @ inverse for words, own, inverse in parts))
