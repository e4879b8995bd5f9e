"""What one chain's counts say: topics, the conditionals of its tokens, and their level factors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.inference.arrays.chain import Chain
from crosstopic.inference.arrays.counts import Counts, PlainCounts
from crosstopic.inference.arrays.priors import Floats
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.inference.arrays.tables import (
    CountTable,
    chunks,
    normalised,
    own_word_factors,
    renumbered,
    row_products,
    word_probabilities,
)
from crosstopic.inference.factors.target import Target
from crosstopic.inference.results.estimate import TopicEstimate
from crosstopic.inference.structure import Structure
from crosstopic.models.internal import Indices


@dataclass(frozen=True, eq=False)
class Levels:
    """The factors of some tokens' conditionals, each (token, topic) and normalised.

    Attributes
    ----------
    document, word, response
        Each level's factor without the token itself. Paths are summed out, and the response factor
        is uniform where there is no response. The conditional is their normalised product.
    foreign_document, foreign_word
        The same with all counts of the token's own language set to zero.
    document_sees_foreign, word_sees_foreign : (token,) bool array
        Whether the token's group, or an edge of one of its paths, has a foreign count.
    encoder
        What the encoder alone says: the α of the token's group, which both document factors hold.
        None for a model without an encoder.
    """

    document: Floats
    word: Floats
    response: Floats
    foreign_document: Floats
    foreign_word: Floats
    document_sees_foreign: NDArray[np.bool_]
    word_sees_foreign: NDArray[np.bool_]
    encoder: Floats | None = None


class SweepEstimate(TopicEstimate):
    """The topics of one chain at one sweep. A *position* is a token's place in the sweep order."""

    def __init__(self, structure: Structure, chain: Chain, counts: Counts | None = None) -> None:
        super().__init__(structure)
        self.chain, self.values = chain, chain.values
        self.parameters = structure.priors.parameters(chain.values)
        self._counts = counts
        self._foreign_counts: dict[int, CountTable] = {}
        self._eta_posteriors: dict[int, Any] = {}

    @property
    def schedule(self) -> Schedule:
        """The corpus in sweep order."""
        return self.layout.schedule

    @property
    def counts(self) -> Counts:
        """The chain's counts."""
        self._counts = self._counts or PlainCounts.of(self.layout, self.chain)
        return self._counts

    @cached_property
    def log_joint(self) -> float:
        """The collapsed log joint."""
        return self.structure.log_joint(self.counts, self.values)

    @cached_property
    def transfer_levels(self) -> tuple[str, ...]:
        """The levels, of ``document``, ``word`` and ``encoder``, that tie languages together."""
        crosses = {
            "document": self.layout.is_linked.any() or len(self.schedule.text.link_sources) > 0,
            "word": self.structure.forest.num_concepts > 0,
            "encoder": self.structure.document_prior.has_encoder,
        }
        return tuple(level for level, found in crosses.items() if found)

    @cached_property
    def word_topic_counts(self) -> Any:
        """The sparse (word, topic) counts."""
        return self.counts.by_word()

    @cached_property
    def document_counts(self) -> Any:
        """The sparse (document, topic) counts."""
        return self.counts.by_document().sorted_indices()

    def document_alpha(self) -> Floats:
        """Return the (document, topic) α."""
        return self.structure.document_prior.by_document(self.parameters, len(self.layout.groups))

    def theta_posterior(self) -> Callable[[Indices], Floats]:
        """Return a function from documents to the (document, topic) Dirichlet parameters of θ."""
        structure, counts, parameters = self.structure, self.document_counts, self.parameters
        each = np.arange(len(structure.groups))
        members = sparse.csr_array((np.ones(len(each), np.int32), (structure.groups, each)))
        in_groups, borrowing = members @ counts, structure.document_prior.borrowing()
        if borrowing is not None:  # then each group is one document
            in_groups = in_groups + borrowing @ counts
        alpha = structure.document_prior.table(parameters).astype(np.float32)

        def concentrations(documents: Indices) -> Floats:
            own = in_groups[structure.groups[documents]].toarray().astype(np.float64)
            return np.asarray(own + alpha[self.layout.alpha_rows[documents]])

        return concentrations

    def eta_posterior(self, target: Target, num_draws: int) -> Any:
        """Return `Target.eta_posterior` given this sweep, the same at every call."""
        if num_draws not in self._eta_posteriors:
            # The kept sweeps of a chain have one generator, but differ in η.
            own = np.ascontiguousarray(self.parameters["eta"]).view(np.uint64).sum()
            generator = np.random.default_rng([self.chain.generator, int(own)])
            found = target.eta_posterior(self.counts, self.parameters, num_draws, generator)
            self._eta_posteriors[num_draws] = found
        return self._eta_posteriors[num_draws]

    def language_topic_counts(self) -> Floats:
        """Return the (language, topic) numbers of tokens."""
        if self.structure.forest.background is not None:  # whose tokens pass no language's root
            return super().language_topic_counts()
        return np.asarray(self.counts.words.dense(np.arange(len(self.structure.forest.languages))))

    def word_probabilities(self, words: Indices, counts: CountTable | None = None) -> Floats:
        """Return the (word, topic) mean of p(word | topic), given the chain or ``counts``."""
        return word_probabilities(self.layout, self._row_priors, counts or self.counts.words, words)

    def _candidates(self, words: Indices, count: int) -> Indices:
        if self.structure.forest.is_flat and len(self.layout.seeds) == 1 and len(words):
            priors = self._row_priors[self.layout.edge_rows[words]]
            if priors.min() == priors.max():  # then the counts alone rank the words
                table = self.word_topic_counts[words[0] : words[-1] + 1].tocoo()
                order = np.argsort((table.col.astype(np.int64) << 32) - table.data, kind="stable")
                ranks = np.arange(len(order)) - np.searchsorted(table.col[order], table.col[order])
                return np.union1d(words[:count], words[table.row[order[ranks < count]]])
        return words

    def conditionals(self, tokens: Indices) -> Floats:
        """Return the (token, topic) normalised conditionals of tokens in input order."""
        result = np.empty((len(tokens), self.num_topics))
        for piece in chunks(len(tokens), self.num_topics):
            result[piece] = self._conditionals(self.schedule.positions[tokens[piece]])
        return result

    def levels(self, tokens: Indices) -> Levels:
        """Return the level factors of tokens in input order. Pass them in `chunks`."""
        positions = self.schedule.positions[tokens]
        documents, rows = renumbered(self.schedule.token_documents[positions])
        words, word_rows = renumbered(self.schedule.text.words[positions])
        foreign = self.counts.groups.dense(self.schedule.document_groups[documents])
        foreign -= self.counts.versions.dense(self.schedule.document_versions[documents])
        sees = foreign.sum(axis=1) > 0
        if self.layout.links is not None:
            sees = np.diff(self.schedule.text.group_links)[documents] > 0
        encoder = None
        if "encoder" in self.transfer_levels:
            encoder = normalised(self._document_factor(documents, 0 * foreign, 0.0))[rows]
        return Levels(
            document=normalised(self._expanded(positions, *self._document_level(positions))),
            word=normalised(self._expanded(positions, *self._word_level(positions))),
            response=normalised(
                self._times_target(np.ones((len(positions), self.num_topics)), positions)
            ),
            foreign_document=normalised(self._document_factor(documents, foreign, 0.0))[rows],
            foreign_word=normalised(self._foreign_word_factor(words))[word_rows],
            document_sees_foreign=sees[rows],
            word_sees_foreign=self._word_sees_foreign(words)[word_rows],
            encoder=encoder,
        )

    def mean_conditionals(self, words: Indices) -> Floats:
        """Return the (word, topic) means of the conditionals over each word's tokens."""
        wanted, rows = renumbered(words)
        slots = np.full(len(self.layout.steps.word_paths) - 1, -1, np.int32)
        slots[wanted] = np.arange(len(wanted))
        token_slots = slots.take(self.schedule.text.words[: len(self.schedule.tokens)])
        sums = np.zeros((len(wanted), self.num_topics))
        for some in chunks(len(wanted), self.num_topics):
            positions = np.flatnonzero((token_slots >= some.start) & (token_slots < some.stop))
            if len(positions):
                sums[np.unique(token_slots[positions])] = self._summed_conditionals(positions)
        with np.errstate(invalid="ignore"):  # a word without tokens has no mean
            return normalised(sums)[rows]

    def _summed_conditionals(self, positions: Indices) -> Floats:
        """Return the (word, topic) sums over some tokens, for the words that they have."""
        word_table, words, own_word = self._word_level(positions)
        sums = np.zeros_like(word_table)
        if self.structure.target:  # whose factor differs from token to token
            for piece in chunks(len(positions), self.num_topics):
                weights = self._expanded(
                    positions[piece], word_table, words[piece], own_word[piece]
                )
                weights *= self._expanded(positions[piece], *self._document_level(positions[piece]))
                weights = normalised(self._times_target(weights, positions[piece]))
                np.add.at(sums, words[piece], weights)
            return sums
        documents = renumbered(self.schedule.token_documents[positions])[1]
        for some in chunks(documents[-1] + 1, self.num_topics):
            piece = slice(*np.searchsorted(documents, [some.start, some.stop]))
            table, rows, own = self._document_level(positions[piece])
            topics = self.counts.topics[positions[piece]]
            factors = (table, rows), (word_table, words[piece])
            _add_conditionals(sums, *factors, topics, own * own_word[piece])
        return sums

    @cached_property
    def _row_priors(self) -> Floats:
        return self.structure.row_priors(self.values)

    def _conditionals(self, positions: Indices) -> Floats:
        weights = self._expanded(positions, *self._document_level(positions))
        weights *= self._expanded(positions, *self._word_level(positions))
        return normalised(self._times_target(weights, positions))

    def _expanded(self, positions: Indices, table: Floats, rows: Indices, own: Floats) -> Floats:
        """Return a level's (token, topic) factor. Leaving a token out changes one topic."""
        factor = table[rows]
        factor[np.arange(len(rows)), self.counts.topics[positions]] = own
        return factor

    def _document_level(self, positions: Indices) -> tuple[Floats, Indices, Floats]:
        documents, rows = renumbered(self.schedule.token_documents[positions])
        in_group = self.counts.groups.dense(self.schedule.document_groups[documents])
        in_language: Any = 0.0
        if self.structure.at_level("document"):
            in_language = self.counts.versions.dense(self.schedule.document_versions[documents])
        less_one = self._document_factor(documents, np.maximum(in_group - 1, 0), in_language - 1)
        own = less_one.take(rows * np.int64(self.num_topics) + self.counts.topics[positions])
        return self._document_factor(documents, in_group, in_language), rows, own

    def _document_factor(self, documents: Indices, in_group: Floats, in_language: Any) -> Floats:
        arguments = self.counts, self.parameters, documents, in_group, in_language
        weights: Floats = self.structure.document_prior.document_weights(*arguments)
        for factor in self.structure.at_level("document"):
            weights *= factor.document_weights(*arguments)
        return weights

    def _word_level(self, positions: Indices) -> tuple[Floats, Indices, Floats]:
        words = self.schedule.text.words[positions]
        distinct, rows = renumbered(words)
        paths = (
            self.chain.paths[self.schedule.tokens[positions]] if len(self.chain.paths) else words
        )
        tokens = words, paths, self.counts.topics[positions]
        own = own_word_factors(self.layout, self._row_priors, self.counts.words, *tokens)
        return self.word_probabilities(distinct), rows, own

    def _times_target(self, weights: Floats, positions: Indices) -> Floats:
        if (target := self.structure.target) is not None:
            weights *= target.token_weights(self.counts, self.parameters, positions)
        return weights

    def _foreign(self, language: int) -> CountTable:
        """Return the forest's counts without the tokens of one language."""
        if language not in self._foreign_counts:
            others = self.layout.tokens.document_languages != language
            if "word" not in self.transfer_levels:
                others = np.zeros_like(others)
            counts = Counts.of(self.layout, self.chain, self.layout.part(others))
            self._foreign_counts[language] = counts.words
        return self._foreign_counts[language]

    def _by_language(self, words: Indices) -> Iterator[tuple[NDArray[np.bool_], CountTable]]:
        languages = self.structure.forest.word_languages[words]
        return ((languages == each, self._foreign(int(each))) for each in np.unique(languages))

    def _foreign_word_factor(self, words: Indices) -> Floats:
        factor = np.empty((len(words), self.num_topics))
        for chosen, counts in self._by_language(words):
            factor[chosen] = self.word_probabilities(words[chosen], counts)
        return factor

    def _word_sees_foreign(self, words: Indices) -> NDArray[np.bool_]:
        sees = np.zeros(len(words), bool)
        for chosen, counts in self._by_language(words):
            steps, sizes = self.layout.steps_of(words[chosen])
            counted = np.diff(counts.offsets)[self.layout.steps.edges[steps]] > 0
            sees[chosen] = np.logical_or.reduceat(counted, np.cumsum(sizes) - sizes)
        return sees


def _add_conditionals(
    sums: Floats,
    document_factor: tuple[Floats, Indices],
    word_factor: tuple[Floats, Indices],
    topics: Indices,
    own_weights: Floats,
) -> None:
    """Add each token's normalised conditional to its word's row of ``sums``.

    A factor is a table, and each token's row of it. A token weighs the product of its two rows,
    except in its own topic. So a word's tokens in one document need only one pass over the topics.
    """
    (document_table, documents), (word_table, words) = document_factor, word_factor
    opens = (np.diff(documents, prepend=-1) != 0) | (np.diff(words, prepend=-1) != 0)
    pairs, pair_of_token = np.column_stack([documents, words])[opens], np.cumsum(opens) - 1
    changes = own_weights - document_table[documents, topics] * word_table[words, topics]
    scales = 1 / (row_products(document_table, word_table, pairs)[pair_of_token] + changes)
    shape = len(word_table), len(document_table)
    by_pair = sparse.coo_array((np.bincount(pair_of_token, scales), pairs.T[::-1]), shape)
    sums += word_table * (by_pair.tocsr() @ document_table)
    np.add.at(sums, (words, topics), changes * scales)
