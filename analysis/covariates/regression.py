"""Regress topic shares on covariates, with intervals that hold what the topics leave open.

A document's posterior shares are drawn towards its prior: that flattens effects, or repeats what a
``prevalence`` formula has assumed. So the outcome here is free of the prior:
the `unbiased_shares`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from crosstopic.analysis.covariates.clusters import clusters_by, counted_once, same_texts
from crosstopic.analysis.covariates.least_squares import LeastSquares
from crosstopic.analysis.covariates.ruler import Ruler
from crosstopic.analysis.covariates.unmixing import unbiased_shares
from crosstopic.analysis.measures.ties import counts_of, row_shares
from crosstopic.inference import Fit
from crosstopic.inference.internal import Floats, pooled_estimate, require_memory
from crosstopic.models.internal import Indices, document_lengths

_MOST_DRAWS = 9
_COPIES = 6  # of the shares and of the estimates, at the peak
_NEGLIGIBLE = 0.05  # of a contrast's weight


@dataclass(frozen=True, eq=False)
class Estimates:
    """Each with the axes (contrast, topic)."""

    estimate: Floats
    lower: Floats
    upper: Floats
    chains_agreeing: Floats


class Regression:
    """(Contrast, column) combinations of the coefficients of a (unit, column) design.

    Only the documents that the mask ``chosen`` marks take part, and ``units`` are theirs. Those
    with one value in the column ``cluster`` may be dependent. The matrices may be sparse.
    """

    def __init__(
        self,
        result: Fit,
        chosen: NDArray[np.bool_],
        units: Indices,
        design: Any,
        contrasts: Any,
        tail: float,
        cluster: str | None,
    ) -> None:
        corpus, self.pooled, self.tail = result.corpus, pooled_estimate(result), tail
        size = _COPIES * (len(corpus) + result.num_chains * contrasts.shape[0]) * result.num_topics
        what = f"comparing {result.num_topics:,} topics in {len(corpus):,} documents"
        require_memory(8 * size, what, "a fit of fewer topics, or fewer groups")
        self.languages, rows = corpus.document_languages, np.arange(len(corpus))
        texts = same_texts(corpus)[chosen][np.unique(units, return_index=True)[1]]
        observations = counted_once(texts, design)
        cells, shape = (observations[units], rows[chosen]), (observations.max() + 1, len(corpus))
        tokens = sparse.csr_array((document_lengths(corpus)[chosen], cells), shape)
        filled = np.flatnonzero(tokens.sum(axis=1))
        self.members = row_shares(tokens[filled]).tocsc()  # (observation, document)
        self.frequencies = row_shares(counts_of(corpus, rows).astype(np.float64)).tocsc()
        firsts = np.unique(observations, return_index=True)[1][filled]
        # All versions of a text go with the first, so that a set phrase joins no two speakers.
        clusters = texts[firsts] if cluster is None else clusters_by(corpus, cluster)[texts[firsts]]
        self.least_squares = LeastSquares(design[firsts], contrasts, clusters, tail)
        # Sparse, with the axes (contrast, document).
        self.influence = (self.least_squares.influence @ self.members).tocsc()

    def leaves(self, language: int) -> NDArray[np.bool_]:
        """Tell which contrasts hang on the level of the shares in another language than one."""
        others = np.setdiff1d(self.languages, language)
        totals = (self.influence[:, self.languages == each].sum(axis=1) for each in others)
        return np.asarray(sum(map(np.abs, totals)) > _NEGLIGIBLE * self._weights(slice(None)))

    def rests_on(self, language: int) -> NDArray[np.bool_]:
        """Tell which contrasts have more than a little of their weight in a language."""
        return self._weights(self.languages == language) > _NEGLIGIBLE * self._weights(slice(None))

    def estimates(self, ruler: Ruler | None = None) -> Estimates:
        """Pool the chains that have each topic, with shares by a ruler or by their own words."""
        by_chain = [
            np.array(self._in_chain(chain, ruler))[..., own]
            for chain, own in enumerate(self.pooled.matching)
        ]
        means, variances = np.swapaxes(by_chain, 0, 1)
        has_topic = np.broadcast_to(self.pooled.weights[:, None, :] > 0, means.shape)
        estimate, chains = means.mean(axis=0, where=has_topic), has_topic.sum(axis=0)
        between = means.var(axis=0, where=has_topic) * chains / np.maximum(chains - 1, 1)
        variance = variances.mean(axis=0, where=has_topic) + between
        reach = -special.ndtri(self.tail) * np.sqrt(variance)
        agreeing = has_topic & (np.sign(means) == np.sign(estimate))
        return Estimates(estimate, estimate - reach, estimate + reach, agreeing.mean(axis=0))

    def of_outcome(self, outcome: Floats) -> tuple[Floats, Floats]:
        """Return the (contrast,) estimates and variances for any (document,) outcome."""
        mean, variance = self.least_squares.fit(self.members @ outcome[:, None])
        return mean[:, 0], variance[:, 0]

    def _weights(self, documents: Any) -> Floats:
        return np.asarray(np.abs(self.influence[:, documents]).sum(axis=1))

    def _in_chain(self, chain: int, ruler: Ruler | None) -> tuple[Floats, Floats]:
        """Return the (contrast, topic) estimates and their variances, in the chain's numbers."""
        estimate, variance = self.pooled.means[chain], np.zeros(())
        shares = unbiased_shares(self.frequencies, estimate)
        for neighbours in ruler.neighbours.values() if ruler else ():
            rows, level = neighbours.rows, shares[neighbours.references].mean(axis=0)
            deviations = neighbours.deviations(estimate, shares)
            shares[rows], weights = level + deviations, self.influence[:, rows]
            variance = variance + neighbours.error_variance(
                weights.sum(axis=1), weights @ deviations, level.clip(0)
            )
        mean, of_documents = self.least_squares.fit(self.members @ shares)
        # The topics are uncertain too: the estimate moves with each kept sweep's word counts.
        draws, least_squares = list(self.pooled.draws(chain))[::-1], self.least_squares
        of_words = (least_squares.basis.T @ self.members @ self.frequencies).tocsc()
        again = [
            least_squares.loadings @ unbiased_shares(of_words, draw)
            for _, draw in draws[:: -(-len(draws) // _MOST_DRAWS)]
        ]
        return mean, variance + of_documents + np.var(again, axis=0, ddof=len(again) > 1)
