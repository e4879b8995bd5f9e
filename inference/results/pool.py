"""Each chain's mean counts, and the pool of all chains after their topics have been matched."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.arrays.chain import Block
from crosstopic.inference.arrays.checks import require_memory
from crosstopic.inference.arrays.counts import summed_tables
from crosstopic.inference.arrays.priors import Floats
from crosstopic.inference.arrays.schedule import Unseen
from crosstopic.inference.arrays.tables import (
    CountTable,
    chunks,
    dense_if_full,
    dense_product,
    normalised,
)
from crosstopic.inference.results.anchors import (
    ANCHORED_ALPHA,
    anchored_rows,
    is_anchoring_advised,
    why_not_anchored,
)
from crosstopic.inference.results.estimate import TopicEstimate
from crosstopic.inference.results.matching import best_matching
from crosstopic.inference.results.sweep import SweepEstimate
from crosstopic.models.internal import Indices

RECURRING = 0.5
"""The similarity from which a topic counts as found again."""


class MeanEstimate(TopicEstimate):
    """One chain's counts and sampled values, averaged over its later sweeps and its last."""

    def __init__(self, last: SweepEstimate, num_sweeps: int) -> None:
        super().__init__(last.structure)
        blocks = last.chain.sums.weighted()
        if not blocks or blocks[-1][1].last < num_sweeps:
            blocks.append((1.0, Block(num_sweeps, 1, {}, last.chain.values)))  # counted on demand
        self.num_summed: int = sum(block.size for _, block in blocks)
        total = sum(weight * block.size for weight, block in blocks)
        self._last, self._blocks = last, [block for _, block in blocks]
        self._weights = [weight / total for weight, _ in blocks]
        values = _weighted_sums(self._weights, [block.values for block in self._blocks])
        self._reader = SweepEstimate(last.structure, replace(last.chain, values=values))
        self.values, self.parameters = values, self._reader.parameters

    @property
    def word_topic_counts(self) -> Any:
        """The sparse (word, topic) counts."""
        return self._tables["words"]

    @property
    def document_counts(self) -> Any:
        """The sparse (document, topic) counts."""
        return self._tables["documents"]

    def document_alpha(self) -> Floats:
        """Return the (document, topic) α."""
        return self._reader.document_alpha()

    def word_probabilities(self, words: Indices) -> Floats:
        """Return the (word, topic) p(word | topic) at the mean counts."""
        return self._reader.word_probabilities(words, self._rows)

    def anchored(self) -> "MeanEstimate":
        """Return this estimate with the word probabilities that the linked documents alone give."""
        twin, probabilities = copy(self), self._reader.word_probabilities
        counts = self.document_counts, self.word_topic_counts
        twin._rows = anchored_rows(self.layout, *counts, probabilities)
        twin.least_alpha, twin._ranked = ANCHORED_ALPHA, {}
        return twin

    @cached_property
    def _tables(self) -> dict[str, Any]:
        tables = [
            block.tables or summed_tables(self.layout, self._last.chain) for block in self._blocks
        ]
        return _weighted_sums(self._weights, tables)

    @cached_property
    def _rows(self) -> CountTable:
        if "rows" in self._tables:
            return CountTable.of(self._tables["rows"])
        return CountTable.of(self.layout.row_paths @ self.word_topic_counts)


class PooledEstimate(TopicEstimate):
    """The chains' means with their topics matched, each pooled over the chains that have it.

    No count is read before it is needed, so the priors' means cost next to nothing.
    """

    def __init__(
        self, lasts: list[SweepEstimate], reference: int, num_sweeps: int, similarity: Floats | None
    ) -> None:
        super().__init__(lasts[0].structure)
        self._known_similarity = similarity  # of chains that have the same numbers already
        self.lasts, self.reference, self.num_sweeps = lasts, reference, num_sweeps
        self.means = [MeanEstimate(last, num_sweeps) for last in lasts]
        self.values = {name: self._pooled_value(name) for name in self.structure.priors.sampled}

    @property
    def matching(self) -> Indices:
        """(chain, topic) each chain's number for a topic of the ``reference`` chain."""
        return self._matches[0]

    @property
    def similarity(self) -> Floats:
        """(chain, topic) how alike the two are."""
        return self._matches[1]

    @property
    def weights(self) -> Floats:
        """(chain, topic) the chain's part in the pooled topic."""
        has_topic = self.similarity >= RECURRING
        return np.asarray(has_topic / has_topic.sum(axis=0))

    @cached_property
    def word_topic_counts(self) -> Any:
        """The sparse (word, topic) counts."""
        return self._pooled_counts(mean.word_topic_counts for mean in self.means)

    @cached_property
    def topical_counts(self) -> Any:
        """The sparse (word, topic) counts without a background's."""
        if self.structure.forest.background is None:
            return self.word_topic_counts
        return self._pooled_counts(mean.topical_counts for mean in self.means)

    @cached_property
    def document_counts(self) -> Any:
        """The sparse (document, topic) counts, which sum to each document's length."""
        counts = self.pooled(mean.document_counts for mean in self.means)
        scales = self.layout.tokens.lengths / np.maximum(counts.sum(axis=1), 1e-300)
        return (sparse.diags_array(scales) @ counts).tocsr().sorted_indices()

    def document_alpha(self) -> Floats:
        """Return the (document, topic) α."""
        alpha: Floats = self.pooled(mean.document_alpha() for mean in self.means)
        return alpha

    def alpha_of(self, documents: Indices | slice) -> Floats:
        """Return some rows of `document_alpha`, without making all of it."""
        alpha: Floats = self.pooled(mean.alpha_of(documents) for mean in self.means)
        return alpha

    def word_probabilities(self, words: Indices) -> Floats:
        """Return the (word, topic) p(word | topic)."""
        phi: Floats = self.pooled(mean.word_probabilities(words) for mean in self.means)
        return phi

    def infer(self, unseen: Unseen, num_sweeps: int, seed: int, smooth: bool) -> Floats:
        """Return the (piece, topic) shares of unseen documents, inferred in each chain."""
        by_chain = (mean.infer(unseen, num_sweeps, seed, smooth) for mean in self.means)
        # Rows that lie together in memory are summed alike, however many there are.
        return normalised(np.ascontiguousarray(self.pooled(by_chain)))

    @cached_property
    def anchored(self) -> "PooledEstimate":
        """This pool, with each chain `MeanEstimate.anchored`."""
        twin = copy(self)
        twin.means, twin._ranked = [mean.anchored() for mean in self.means], {}
        return twin

    def for_shares(self, anchored: bool | None = None) -> "PooledEstimate":
        """Return the estimate whose shares are best compared across languages."""
        if anchored and (reason := why_not_anchored(self.layout)):
            raise CrosstopicError(f"the fit cannot be anchored, since {reason}")
        if anchored is None:
            anchored = is_anchoring_advised(self.structure)
        return self.anchored if anchored else self

    def pooled(self, tables: Iterator[Any]) -> Any:
        """Pool each chain's dense or sparse (row, topic) table."""
        topics, shape = np.arange(self.num_topics), (self.num_topics,) * 2
        parts = (
            table @ sparse.csr_array((weights, (own, topics)), shape)
            for table, own, weights in zip(tables, self.matching, self.weights, strict=True)
        )
        return reduce(add, parts)

    def draws(self, chain: int) -> Iterator[tuple[int, SweepEstimate]]:
        """Yield the sweeps that a chain has kept whole, or else its last, in its own numbering."""
        last = self.lasts[chain]
        for draw in last.chain.sums.draws:
            yield draw.sweep, SweepEstimate(self.structure, last.chain.at_draw(draw, self.layout))
        if not last.chain.sums.draws:
            yield self.num_sweeps, last

    @cached_property
    def _matches(self) -> tuple[Indices, Floats]:
        if (similarity := self._known_similarity) is not None:
            return np.tile(np.arange(self.num_topics), (len(similarity), 1)), similarity
        return _match_chains([mean.topical_counts for mean in self.means], self.reference)

    def _pooled_counts(self, tables: Iterator[Any]) -> Any:
        return sparse.csr_array(self.pooled(map(dense_if_full, tables))).sorted_indices()

    def _pooled_value(self, name: str) -> Floats:
        """Return a sampled parameter's mean, with the topics matched if it has a value for each."""
        values = np.array([mean.values[name] for mean in self.means])
        if self.structure.axes_of(name)[:1] != ("topic",):
            return np.asarray(values.mean(axis=0))
        matched = values[np.arange(len(values))[:, None], self.matching]
        return np.asarray(np.einsum("ck,ck...->k...", self.weights, matched))


def _weighted_sums(weights: list[float], parts: list[Mapping[str, Any]]) -> dict[str, Any]:
    pairs = list(zip(weights, parts, strict=True))
    return {name: reduce(add, (part[name] * weight for weight, part in pairs)) for name in parts[0]}


def _match_chains(word_counts: Sequence[Any], reference: int) -> tuple[Indices, Floats]:
    """Match each chain's sparse (word, topic) counts with those of a reference chain.

    Two topics are as similar as the Bhattacharyya coefficient of their word counts, taken over the
    words of all languages at once, so one permutation serves every language and parameter.

    Returns each chain's number for each topic of the reference, and the similarity of the two,
    both with the axes (chain, topic).
    """
    topics = np.arange(word_counts[0].shape[1])
    matching = np.tile(topics, (len(word_counts), 1))
    similarity = np.ones(matching.shape)
    for chain, counts in enumerate(word_counts):
        if chain != reference:
            table = word_similarity(word_counts[reference], counts)
            matching[chain] = best_matching(table)
            similarity[chain] = table[topics, matching[chain]]
            del table  # before the next is made
    return matching, similarity


def word_similarity(first: Any, second: Any) -> Floats:
    """Return the (topic, topic) Bhattacharyya coefficients of two sparse (word, topic) counts."""
    shape = first.shape[1], second.shape[1]
    # Matching them takes a copy.
    require_memory(16 * shape[0] * shape[1], f"matching {shape[0]:,} topics", "fewer topics")
    left, right, table = _root_shares(first).T.tocsr(), _root_shares(second), np.empty(shape)
    for piece in chunks(*shape):
        table[piece] = np.minimum(dense_product(left[piece], right).round(12), 1)
    return table


def _root_shares(counts: Any) -> Any:
    """Return the square roots of the shares of each topic's tokens."""
    counts = sparse.csr_array(counts)
    totals = np.bincount(counts.indices, counts.data, counts.shape[1])
    roots = np.sqrt(counts.data / np.maximum(totals, 1e-300).take(counts.indices))
    shares = sparse.csr_array((roots, counts.indices, counts.indptr), counts.shape)
    # Empty topics get one word of their own, so that they agree with each other alone.
    return sparse.vstack([shares, sparse.csr_array((totals == 0)[None], dtype=float)], "csr")
