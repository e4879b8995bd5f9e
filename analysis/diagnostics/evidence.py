"""How alike each source topic is to each target topic, by one kind of evidence.

Each language's own counts are used, since a forest's φ agrees across languages by construction.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.analysis.measures.inputs import Languages, document_key, encoded, linked_rows
from crosstopic.analysis.measures.verdict import forest_pairs, in_forest
from crosstopic.analysis.measures.word_pairs import Pairs, given_pairs
from crosstopic.corpus import Corpus, Encoder
from crosstopic.corpus.internal import Documents
from crosstopic.inference import Fit
from crosstopic.inference.internal import Floats, TopicView, Unseen, infer_shares, run_of
from crosstopic.models.internal import (
    Indices,
    as_encoder,
    document_lengths,
    word_frequencies,
    word_offsets,
)

FEWEST = 20
"""The pairs, or links, below which they are no evidence."""

_SWEEPS, _MOST_LINKS = 30, 2_000


@dataclass(frozen=True, eq=False)
class Evidence:
    """A (source topic, target topic) similarity of at most 1, and what it rests on.

    ``support`` is how many words or documents speak for each topic. ``seen`` evidence was the
    fit's own, so it can refute a topic but not confirm it.
    """

    kind: str
    similarity: Floats
    support: Floats
    seen: bool = False

    @property
    def name(self) -> str:
        """The kind, in words."""
        return f"{self.kind} that the fit used" if self.seen else self.kind


class Comparer:
    """Compares the topics of two of a fit's languages."""

    def __init__(self, result: Fit, view: TopicView, languages: Languages, seed: int) -> None:
        self.corpus, self.view, self.languages, self.seed = result.corpus, view, languages, seed
        self.held_pairs, self.structure = run_of(result).held_pairs, view.structure
        self.untied = run_of(result).untied
        self.words = [view.words_in(lang) for lang in languages]

    def of_pairs(self, pairs: Pairs) -> Evidence:
        """Weigh the given translations, without those that the fit used if enough are left."""
        return self._by_pairs(given_pairs(self.corpus, pairs, self.languages).words)

    def of_documents(self, documents: Documents | Corpus) -> Evidence:
        """Weigh linked documents, each inferred alone, likewise."""
        test = encoded(self.corpus, documents, self.languages)
        rows = np.concatenate(linked_rows(test, self.languages, "alignment"))
        joined = {document_key(self.corpus, row) for row in self._used_links()}
        used = [test.document_groups[row] for row in rows if document_key(test, row) in joined]
        fresh = rows[~np.isin(test.document_groups[rows], used)]
        seen = len(used) > 0 and len(np.unique(test.document_groups[fresh])) < FEWEST
        return self._by_links(test, rows if seen else fresh, seen)

    def of_encoder(self, encoder: Encoder) -> Evidence:
        """Weigh the topics' mean word vectors."""
        encoder = as_encoder(encoder)
        seen = any(encoder.name in each for each in self._encoders())
        return self._by_vectors(encoder.embed_vocabulary(self.corpus), seen)

    def of_the_fit(self) -> Iterator[Evidence]:
        """Yield what the fit holds itself: first what it was kept from, and then what it used."""
        linked, joined = self._linked(self.corpus.document_groups), self._used_links()
        if (
            len(np.unique(self.corpus.document_groups[unused := np.setdiff1d(linked, joined)]))
            >= FEWEST
        ):
            yield self._by_links(self.corpus, unused, seen=False)
        if len(held := self._between(self.held_pairs)) >= FEWEST:
            yield self._by_pairs(held)
        if len(joined) >= 2 * FEWEST:
            yield self._by_links(self.corpus, joined, seen=True)
        used = np.concatenate(
            [forest_pairs(self.structure.forest, *self.words), self._soft_pairs()]
        )
        if len(used) >= FEWEST:
            yield self._by_pairs(used)

    def _between(self, pairs: Indices) -> Indices:
        """Return the pairs, in either order, that are of the source and the target."""
        pairs = np.concatenate([pairs, pairs[:, ::-1]])
        return pairs[np.isin(pairs[:, 0], self.words[0]) & np.isin(pairs[:, 1], self.words[1])]

    def _soft_pairs(self) -> Indices:
        links = self.structure.soft_links
        return self._between(np.zeros((0, 2), np.int64) if links is None else links.pairs)

    def _encoders(self) -> list[str]:
        features = getattr(self.structure.prior, "features", None)
        return [getattr(features, "encoder_name", ""), *self.structure.forest.record.values()]

    def _used_links(self) -> Indices:
        """Return the documents whose link shares a θ, or gave the forest pairs."""
        if re.search(r"\d from links\b", self.structure.forest.record.get("concepts", "")):
            return np.setdiff1d(self._linked(self.corpus.document_groups), self.untied)
        return self._linked(self.structure.groups)

    def _linked(self, groups: Indices) -> Indices:
        """Return the documents that are in one group with a document of the other language."""
        languages, filled = self.corpus.document_languages, document_lengths(self.corpus) > 0
        sides = [
            filled & (languages == self.corpus.languages.index(lang)) for lang in self.languages
        ]
        both = np.intersect1d(groups[sides[0]], groups[sides[1]])
        return np.flatnonzero((sides[0] | sides[1]) & np.isin(groups, both))

    def _by_pairs(self, pairs: Indices) -> Evidence:
        size, pairs = word_offsets(self.corpus)[-1], np.unique(pairs, axis=0)
        used = in_forest(self.structure.forest, pairs)
        used |= np.isin(pairs @ [size, 1], self._soft_pairs() @ [size, 1])
        links = self.structure.soft_links
        unrecorded = links is not None and len(links.pairs) == 0  # in format version 1
        seen = unrecorded or (used.any() and np.count_nonzero(~used) < FEWEST)
        counts, roots, commons, supports = self.view.word_topic_counts, [], [], []
        for words in (pairs if seen else pairs[~used]).T:
            _, places, degrees = np.unique(words, return_inverse=True, return_counts=True)
            parts = sparse.diags_array(1 / degrees[places]) @ counts[words]
            roots.append(_unit_columns(parts.sqrt()))
            commons.append(_unit_columns(np.sqrt(parts.sum(axis=1))))
            supports.append(counts[np.unique(words)].minimum(1).sum(axis=0))
        similarity = _partial_cosines(*roots, *commons)
        return Evidence("word pairs", similarity, np.minimum(*supports), bool(seen))

    def _by_links(self, documents: Corpus, rows: Indices, seen: bool) -> Evidence:
        rows = rows[document_lengths(documents)[rows] > 0]
        groups, source = (
            documents.document_groups[rows],
            self.corpus.languages.index(self.languages[0]),
        )
        is_source = documents.document_languages[rows] == source
        links = np.intersect1d(groups[is_source], groups[~is_source])
        links = np.sort(np.random.default_rng(self.seed).permutation(links)[:_MOST_LINKS])
        roots, supports = [], []
        for side in (is_source, ~is_source):
            chosen = side & np.isin(groups, links)
            # A prior from features would make the two sides agree, whatever their topics' words.
            pieces = replace(
                Unseen.of(documents, rows[chosen]), with_columns=False, with_encoder=False
            )
            shares = np.zeros((len(links), self.view.num_topics))
            if len(links):
                own = infer_shares(
                    self.view, pieces, num_sweeps=_SWEEPS, seed=self.seed, smooth=False
                )
                np.add.at(shares, np.searchsorted(links, groups[chosen]), own)
                shares /= shares.sum(axis=1, keepdims=True)
            roots.append(
                _unit_columns(np.sqrt(shares) - np.sqrt(shares).sum(axis=0) / max(len(links), 1))
            )
            # The effective number of documents that have the topic.
            supports.append(shares.sum(axis=0) ** 2 / np.maximum((shares**2).sum(axis=0), 1e-300))
        return Evidence("linked documents", roots[0].T @ roots[1], np.minimum(*supports), seen)

    def _by_vectors(self, vectors: Any, seen: bool) -> Evidence:
        vectors, frequencies = _unit_columns(vectors.T).T, word_frequencies(self.corpus)
        means, supports = [], []
        for words in self.words:
            words = words[vectors[words].any(axis=1)]
            counts = self.view.word_topic_counts[words]
            centred = vectors[words] - np.average(
                vectors[words], axis=0, weights=frequencies[words]
            )
            means.append(_unit_columns((counts.T @ centred).T))
            supports.append(counts.minimum(1).sum(axis=0))
        return Evidence("an encoder", means[0].T @ means[1], np.minimum(*supports), seen)


def _partial_cosines(first: Any, second: Any, first_common: Floats, second_common: Floats) -> Any:
    """Return the cosines of two sparse tables' unit columns, each without its common direction.

    All topics lean to their language's frequent words, which would make any two look alike.
    """
    leans = first.T @ first_common, second.T @ second_common
    products = (first.T @ second).toarray() + np.outer(*leans) * (first_common @ second_common)
    products -= np.outer(leans[0], second.T @ first_common)
    products -= np.outer(first.T @ second_common, leans[1])
    return products / np.sqrt(np.outer(*(np.maximum(1 - each**2, 1e-12) for each in leans)))


def _unit_columns(table: Any) -> Any:
    lengths = np.sqrt((table * table).sum(axis=0))
    return table * (1 / np.where(lengths > 1e-12, lengths, np.inf))
