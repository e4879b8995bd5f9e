"""What ties two of a fit's languages together: word pairs, linked documents and word vectors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.analysis.measures.inputs import Languages
from crosstopic.corpus import Corpus
from crosstopic.inference import Fit
from crosstopic.inference.internal import fit_state
from crosstopic.models import Forest
from crosstopic.models.internal import Indices, document_lengths, runs, word_offsets

_Function = TypeVar("_Function", bound=Callable[..., Any])

Vectors = NDArray[np.floating[Any]]
"""A (row, dimension) table, often in single precision."""


@dataclass(frozen=True, eq=False)
class Ties:
    """The ties between a source and a target. Words are numbered through all languages."""

    result: Fit
    languages: Languages

    @cached_property
    def words(self) -> list[Indices]:
        """The source's words, and the target's."""
        offsets, known = word_offsets(self.result.corpus), self.result.corpus.languages
        return [np.arange(*offsets[known.index(lang) :][:2]) for lang in self.languages]

    @cached_property
    def documents(self) -> list[Indices]:
        """The source's documents that have words, and the target's."""
        return filled_rows(self.result.corpus, self.languages)

    @cached_property
    def used_pairs(self) -> Indices:
        """The (pair, 2) translations that the model was given."""
        structure = fit_state(self.result).structure
        pairs = forest_pairs(structure.forest, *self.words)
        if structure.soft_links is not None:
            pairs = np.concatenate([pairs, self._oriented(structure.soft_links.pairs)])
        return pairs

    @cached_property
    def held_pairs(self) -> Indices:
        """The (pair, 2) translations that ``hold_back`` kept from the model."""
        return self._oriented(fit_state(self.result).held_pairs)

    @cached_property
    def links(self) -> Indices:
        """The link groups that have words in both languages, whether the model used them or not."""
        return common_links(self.result.corpus, self.languages)

    @cached_property
    def used_links(self) -> Indices:
        """Those of the `links` whose documents share their topics in the model."""
        groups, (sources, targets) = fit_state(self.result).structure.groups, self.documents
        tied = sources[np.isin(groups[sources], groups[targets])]
        return np.unique(self.result.corpus.document_groups[tied])

    @cached_property
    def seen_links(self) -> Indices:
        """The `used_links`, and any from which the model's word pairs were induced."""
        state = fit_state(self.result)
        induced_from = state.structure.forest.record.get("forest options", "")
        if "links" not in induced_from.partition("induce=")[2].split("+"):
            return self.used_links
        return np.setdiff1d(self.links, self.result.corpus.document_groups[state.untied])

    @cached_property
    def vectors(self) -> Vectors | None:
        """The (word, dimension) vectors of the model's encoder, if it has one."""
        features = getattr(fit_state(self.result).structure.document_prior, "features", None)
        if features is None or features.encoder is None:
            return None
        return np.asarray(features.encoder.vectors, np.float32)

    def link_counts(self, links: Indices) -> list[Any]:
        """Return each language's sparse (link, word) counts of some of the `links`, ascending."""
        corpus, tables = self.result.corpus, []
        for rows in self.documents:
            rows = rows[np.isin(corpus.document_groups[rows], links)]
            owners = np.searchsorted(links, corpus.document_groups[rows])
            members = sparse.csr_array((np.ones(len(rows)), (owners, np.arange(len(rows)))))
            tables.append(members @ counts_of(corpus, rows))
        return tables

    def _oriented(self, pairs: Indices) -> Indices:
        pairs = np.concatenate([pairs, pairs[:, ::-1]])
        return pairs[np.isin(pairs[:, 0], self.words[0]) & np.isin(pairs[:, 1], self.words[1])]


def once_per_fit(function: _Function) -> _Function:
    """Keep the values of a function of `Ties` and of plain arguments while their fit lives.

    A report asks for the same neighbours in each of its tables. A value must not hold the fit.
    """
    known: WeakKeyDictionary[Fit, dict[Any, Any]] = WeakKeyDictionary()

    @wraps(function)
    def remembered(ties: Ties, *arguments: Any) -> Any:
        values, key = known.setdefault(ties.result, {}), (*ties.languages, *arguments)
        if key not in values:
            values[key] = function(ties, *arguments)
        return values[key]

    return remembered  # type: ignore[return-value]


def in_forest(forest: Forest, words: Indices) -> NDArray[np.bool_]:
    """Tell for each (pair, 2) row of words whether they are in one concept of a forest."""
    concepts = _concepts(forest)
    return np.asarray(concepts[words[:, 0]].multiply(concepts[words[:, 1]]).sum(axis=1) > 0)


def forest_pairs(forest: Forest, sources: Indices, targets: Indices) -> Indices:
    """Return the (pair, 2) words, of two sets, that are in one concept of a forest."""
    concepts = _concepts(forest)
    rows, columns = (concepts[sources] @ concepts[targets].T).nonzero()
    return np.column_stack([sources[rows], targets[columns]])


def _concepts(forest: Forest) -> Any:
    """Return the sparse (word, edge) table of the edges into each word's concepts."""
    edges, languages = forest.step_edges, forest.path_languages[forest.step_paths]
    one_language = np.zeros(len(forest.edge_nodes), np.int64)
    one_language[edges] = languages
    steps = np.flatnonzero(np.isin(edges, edges[languages != one_language[edges]]))
    # A path's last shared edge is the one into its concept.
    steps = steps[np.diff(forest.step_paths[steps], append=-1) != 0]
    members = (forest.path_words[forest.step_paths[steps]], edges[steps])
    shape = (forest.word_offsets[-1], len(forest.edge_nodes))
    return sparse.csr_array((np.ones(len(steps)), members), shape)


def filled_rows(corpus: Corpus, languages: Languages) -> list[Indices]:
    """Return each language's documents that have words."""
    filled, positions = document_lengths(corpus) > 0, map(corpus.languages.index, languages)
    return [np.flatnonzero(filled & (corpus.document_languages == each)) for each in positions]


def common_links(corpus: Corpus, languages: Languages) -> Indices:
    """Return the link groups that have words in both languages."""
    sources, targets = filled_rows(corpus, languages)
    return np.intersect1d(corpus.document_groups[sources], corpus.document_groups[targets])


def counts_of(corpus: Corpus, rows: Indices) -> Any:
    """Return the sparse (row, word) counts of some documents, over the words of all languages."""
    lengths, offsets = document_lengths(corpus)[rows], word_offsets(corpus)
    words = corpus.word_ids[runs(corpus.document_offsets[rows], lengths)].astype(np.int64)
    words += offsets[corpus.document_languages[rows]].repeat(lengths)
    cells = np.arange(len(rows)).repeat(lengths), words
    return sparse.csr_array((np.ones(len(words), np.float32), cells), (len(rows), offsets[-1]))


def at_most(size: int, values: Indices, seed: int = 0) -> Indices:
    """Return a random sample of some values in their order, or all of them if they are few."""
    chosen = np.random.default_rng(seed).permutation(len(values))[:size]
    return values[np.sort(chosen)]


def row_shares(table: Any) -> Any:
    """Scale each row of a sparse table to sum to 1, unless it is empty."""
    return sparse.diags_array(1 / np.maximum(table.sum(axis=1), 1e-30)) @ table
