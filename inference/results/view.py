"""What one chain's counts say: topics, the conditionals of its tokens, and their level factors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.inference.kernels.conditionals import (
    add_conditionals,
    own_word_factors,
)
from crosstopic.inference.results.topics import TopicView, normalised
from crosstopic.inference.structure.counts import Counts, Tallies
from crosstopic.inference.structure.indices import CELLS_AT_ONCE, chunks, renumbered
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Floats
from crosstopic.inference.structure.run import Chain
from crosstopic.inference.structure.word_factors import WordFactors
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


class ChainView(TopicView):
    """Reads one chain. A *position* is a token's place in the sweep order."""

    def __init__(self, layout: Layout, chain: Chain, tallies: Tallies | None = None) -> None:
        super().__init__(layout)
        self.chain, self.schedule = chain, layout.schedule
        self.values, self.parameters = chain.values, self.structure.parameters(chain.values)
        self._tallies = tallies
        self._foreign_counts: dict[int, Counts] = {}

    @property
    def tallies(self) -> Tallies:
        """The chain's counts."""
        self._tallies = self._tallies or Tallies.of(self.layout, self.chain)
        return self._tallies

    @cached_property
    def log_joint(self) -> float:
        """The collapsed log joint."""
        return self.tallies.log_joint(self.chain.values)

    @cached_property
    def transfer_levels(self) -> tuple[str, ...]:
        """The levels, of ``document``, ``word`` and ``encoder``, that tie languages together."""
        text, prior = self.schedule.text, self.structure.factor("feature_prior")
        crosses = {
            "document": text.group_languages.max() > 1 or len(text.link_sources) > 0,
            "word": self.structure.forest.num_concepts > 0,
            "encoder": prior is not None and prior.features.encoder is not None,
        }
        return tuple(level for level, found in crosses.items() if found)

    @cached_property
    def word_topic_counts(self) -> Any:
        """The sparse (word, topic) counts."""
        return self.tallies.by_word()

    @cached_property
    def document_counts(self) -> Any:
        """The sparse (document, topic) counts."""
        return self.tallies.by_document().sorted_indices()

    def document_alpha(self) -> Floats:
        """Return the (document, topic) α."""
        return self.structure.document_alpha(self.chain.values)

    def theta_posterior(self) -> Callable[[Indices], Floats]:
        """Return a function from documents to the (document, topic) Dirichlet parameters of θ."""
        structure, counts, parameters = self.structure, self.document_counts, self.parameters
        each = np.arange(len(structure.groups))
        members = sparse.csr_array((np.ones(len(each), np.int32), (structure.groups, each)))
        in_groups, borrowing = members @ counts, structure.prior.borrowing()
        if borrowing is not None:  # then each group is one document
            in_groups = in_groups + borrowing @ counts
        alpha = structure.prior.table(parameters).astype(np.float32)

        def concentrations(documents: Indices) -> Floats:
            own = in_groups[structure.groups[documents]].toarray().astype(np.float64)
            return np.asarray(own + alpha[structure.prior.rows_of(documents)])

        return concentrations

    def language_topic_counts(self) -> Floats:
        """Return the (language, topic) numbers of tokens."""
        return self.tallies.words.dense(np.arange(len(self.structure.forest.languages)))

    def word_probabilities(self, words: Indices, counts: Counts | None = None) -> Floats:
        """Return the (word, topic) mean of p(word | topic), given the chain or ``counts``."""
        return self._words.probabilities(words, counts or self.tallies.words)

    def _candidates(self, words: Indices, count: int) -> Indices:
        if self.structure.forest.is_flat and len(self.layout.seeds) == 1 and len(words):
            priors = self._words.row_priors[self.layout.edge_rows[words]]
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
        foreign = self.tallies.groups.dense(self.schedule.document_groups[documents])
        foreign -= self.tallies.cells.dense(self.schedule.document_cells[documents])
        sees = foreign.sum(axis=1) > 0
        if self.structure.soft_links is not None:
            sees = np.diff(self.schedule.text.group_links)[documents] > 0
        encoder = None
        if "encoder" in self.transfer_levels:
            encoder = normalised(self._document_factor(documents, 0 * foreign, 0.0))[rows]
        return Levels(
            document=normalised(self._expanded(positions, *self._document_level(positions))),
            word=normalised(self._expanded(positions, *self._word_level(positions))),
            response=normalised(
                self._times_response(np.ones((len(positions), self.num_topics)), positions)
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
        slots = np.full(len(self.layout.steps.word_paths) - 1, -1)
        slots[wanted] = np.arange(len(wanted))
        text_words = self.schedule.text.words[: len(self.schedule.tokens)]
        found = np.flatnonzero((slots >= 0).take(text_words))
        sums = np.zeros((len(wanted), self.num_topics))
        # Without a response, tables have a row for each document and word, and none for a token.
        table_rows = len(self.schedule.documents) + len(wanted) * self._words.rows_per_word
        by_token = bool(self.structure.at_level("response"))
        small = not by_token and table_rows * self.num_topics <= CELLS_AT_ONCE
        for piece in chunks(len(found), 4 if small else self.num_topics):
            positions = found[piece]
            token_slots = slots.take(text_words[positions])
            if by_token:
                np.add.at(sums, token_slots, self._conditionals(positions))
                continue
            document_table, documents, own_document = self._document_level(positions)
            word_table, word_rows, own_word = self._word_level(positions)
            topics, part = self.tallies.topics[positions], np.zeros_like(word_table)
            own = own_document * own_word
            add_conditionals(document_table, documents, word_table, word_rows, topics, own, part)
            sums[np.flatnonzero(np.bincount(token_slots))] += part
        with np.errstate(invalid="ignore"):  # a word without tokens has no mean
            return normalised(sums)[rows]

    @cached_property
    def _words(self) -> WordFactors:
        return WordFactors(self.layout, self.parameters)

    def _conditionals(self, positions: Indices) -> Floats:
        weights = self._expanded(positions, *self._document_level(positions))
        weights *= self._expanded(positions, *self._word_level(positions))
        return normalised(self._times_response(weights, positions))

    def _expanded(self, positions: Indices, table: Floats, rows: Indices, own: Floats) -> Floats:
        """Return a level's (token, topic) factor. Leaving a token out changes one topic."""
        factor = table[rows]
        factor[np.arange(len(rows)), self.tallies.topics[positions]] = own
        return factor

    def _document_level(self, positions: Indices) -> tuple[Floats, Indices, Floats]:
        documents, rows = renumbered(self.schedule.token_documents[positions])
        in_group = self.tallies.groups.dense(self.schedule.document_groups[documents])
        in_cell: Any = 0.0
        if self.structure.at_level("document"):
            in_cell = self.tallies.cells.dense(self.schedule.document_cells[documents])
        less_one = self._document_factor(documents, np.maximum(in_group - 1, 0), in_cell - 1)
        own = less_one.take(rows * np.int64(self.num_topics) + self.tallies.topics[positions])
        return self._document_factor(documents, in_group, in_cell), rows, own

    def _document_factor(self, documents: Indices, in_group: Floats, in_cell: Any) -> Floats:
        arguments = self.tallies, self.parameters, documents, in_group, in_cell
        weights: Floats = self.structure.prior.document_weights(*arguments)
        for factor in self.structure.at_level("document"):
            weights *= factor.document_weights(*arguments)
        return weights

    def _word_level(self, positions: Indices) -> tuple[Floats, Indices, Floats]:
        words = self.schedule.text.words[positions]
        distinct, rows = renumbered(words)
        paths = (
            self.chain.paths[self.schedule.tokens[positions]] if len(self.chain.paths) else words
        )
        own, topics = np.zeros(len(words)), self.tallies.topics[positions]
        smoothed = self._words.smoothed(distinct, self.tallies.words)
        own_word_factors(self.layout.steps, words, paths, topics, *smoothed, own)
        return self.word_probabilities(distinct), rows, own

    def _times_response(self, weights: Floats, positions: Indices) -> Floats:
        for factor in self.structure.at_level("response"):
            weights *= factor.token_weights(self.tallies, self.parameters, positions)
        return weights

    def _foreign(self, language: int) -> Counts:
        """Return the forest's counts without the tokens of one language."""
        if language not in self._foreign_counts:
            others = self.layout.tokens.document_languages != language
            if "word" not in self.transfer_levels:
                others = np.zeros_like(others)
            tallies = Tallies.of(self.layout, self.chain, self.layout.part(others))
            self._foreign_counts[language] = tallies.words
        return self._foreign_counts[language]

    def _by_language(self, words: Indices) -> Iterator[tuple[NDArray[np.bool_], Counts]]:
        languages = np.searchsorted(self.structure.forest.word_offsets, words, side="right") - 1
        return ((languages == each, self._foreign(int(each))) for each in np.unique(languages))

    def _foreign_word_factor(self, words: Indices) -> Floats:
        factor = np.empty((len(words), self.num_topics))
        for chosen, counts in self._by_language(words):
            factor[chosen] = self.word_probabilities(words[chosen], counts)
        return factor

    def _word_sees_foreign(self, words: Indices) -> NDArray[np.bool_]:
        sees = np.zeros(len(words), bool)
        for chosen, counts in self._by_language(words):
            steps, sizes = self._words.steps(words[chosen])
            counted = np.diff(counts.offsets)[self.layout.steps.edges[steps]] > 0
            sees[chosen] = np.logical_or.reduceat(counted, np.cumsum(sizes) - sizes)
        return sees
