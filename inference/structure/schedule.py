"""The order in which a sweep visits the tokens."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus.internal import paged, pieces, release
from crosstopic.inference.structure.factors.documents import DocumentPrior
from crosstopic.inference.structure.model import Tokens
from crosstopic.models.internal import Indices, offsets_of, runs

LOOKAHEAD = 8
"""How many tokens ahead a word's counts are fetched. ``Text.words`` is padded by as many."""


class Text(NamedTuple):
    """The tokens in the order of a sweep: by group, language, document and word."""

    words: Indices  # (token + LOOKAHEAD,) numbered through all languages
    document_tokens: Indices  # (document + 1,) offsets
    document_languages: Indices  # (document,)
    group_documents: Indices  # (group + 1,) offsets
    group_languages: Indices  # (group,) how many languages the group has
    group_priors: Indices  # (group,) rows of the table of α
    group_links: Indices  # (group + 1,) offsets of the soft links
    link_sources: Indices  # (link,) documents
    link_weights: NDArray[np.float64]  # (link,)


@dataclass(frozen=True, eq=False)
class Schedule:
    """Some of a corpus's documents in sweep order. Empty ones are left out.

    A *cell* is the documents of one group in one language.
    """

    text: Text
    tokens: Indices  # the corpus's token at each position
    documents: Indices  # the corpus's document at each position
    cell_documents: Indices  # (cell + 1,) offsets

    def gather(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return (token,) values in sweep order. None give none, as a flat forest's paths do."""
        tokens = self.tokens[: None if len(values) else 0]
        gathered = np.empty(len(tokens), values.dtype)
        for some in paged(tokens, values):
            gathered[some] = values[tokens[some]]
        return gathered

    def scatter(self, values: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
        """Undo `gather`, with the (token,) ``others`` for the tokens that are left out."""
        scattered = np.empty_like(others) if len(values) == len(others) else others.copy()
        for some in paged(values, self.tokens, others):
            scattered[self.tokens[some]] = values[some]
        return scattered

    @cached_property
    def all_groups(self) -> Indices:
        """Every group's number."""
        return np.arange(len(self.text.group_languages), dtype=np.uint32)

    @cached_property
    def group_tokens(self) -> Indices:
        """(group + 1,) offsets."""
        return np.asarray(self.text.document_tokens[self.text.group_documents])

    @cached_property
    def group_lengths(self) -> Indices:
        """(group,) numbers of tokens."""
        return np.diff(self.group_tokens).astype(np.int32)

    @cached_property
    def document_lengths(self) -> Indices:
        """(document,) numbers of tokens."""
        return np.diff(self.text.document_tokens).astype(np.int32)

    @cached_property
    def document_groups(self) -> Indices:
        """(document,) each one's group."""
        return _owners(self.text.group_documents)

    @cached_property
    def document_cells(self) -> Indices:
        """(document,) each one's cell."""
        return _owners(self.cell_documents)

    @cached_property
    def token_documents(self) -> Indices:
        """(position,) each token's document."""
        return _owners(self.text.document_tokens)

    @cached_property
    def positions(self) -> Indices:
        """(token,) the inverse of ``tokens``, for a schedule of a whole corpus."""
        positions = np.empty_like(self.tokens)
        for some in paged(self.tokens):
            positions[self.tokens[some]] = np.arange(some.start, some.stop)
        return positions

    @cached_property
    def by_word(self) -> tuple[Indices, Indices]:
        """The positions in the order of their words, and the words' frequencies."""
        words = self.text.words[: len(self.tokens)]
        return np.argsort(words, kind="stable").astype(np.int32), np.bincount(words)

    @cached_property
    def links(self) -> Any:
        """The sparse (group, document) weights of the soft links."""
        text, shape = self.text, (len(self.all_groups), len(self.documents))
        return sparse.csr_array((text.link_weights, text.link_sources, text.group_links), shape)


def make_schedule(
    tokens: Tokens,
    groups: Indices,
    prior: DocumentPrior,
    chosen: NDArray[np.bool_] | None = None,
) -> Schedule:
    """Order the ``chosen`` documents by group and language, and their tokens by word.

    Equal words in a row share their cache lines, and make the branches easier to predict.
    """
    lengths = tokens.lengths
    documents = np.flatnonzero(lengths > 0 if chosen is None else chosen & (lengths > 0))
    documents = documents[np.lexsort((tokens.document_languages[documents], groups[documents]))]
    lengths, languages = lengths[documents], tokens.document_languages[documents]
    order, words = _sorted_by_word(tokens, documents, lengths)

    opens_group = np.diff(groups[documents], prepend=-1) != 0
    opens_cell = opens_group | (np.diff(languages, prepend=-1) != 0)
    group_documents = np.append(np.flatnonzero(opens_group), len(documents))
    weights = sparse.csr_array((len(group_documents) - 1, len(documents)))
    if (links := prior.borrowing()) is not None:  # then each group is one document
        weights = links[documents][:, documents].tocsr().sorted_indices()
    text = Text(
        words=words,
        document_tokens=offsets_of(lengths).astype(np.uint32),
        document_languages=languages.astype(np.uint32),
        group_documents=group_documents.astype(np.uint32),
        group_languages=np.diff(offsets_of(opens_cell)[group_documents]).astype(np.uint32),
        group_priors=prior.rows_of(documents[opens_group]).astype(np.uint32),
        group_links=weights.indptr.astype(np.uint32),
        link_sources=weights.indices.astype(np.uint32),
        link_weights=weights.data.astype(np.float64),
    )
    return Schedule(text, order, documents, np.append(np.flatnonzero(opens_cell), len(documents)))


def _sorted_by_word(
    tokens: Tokens, documents: Indices, lengths: Indices
) -> tuple[Indices, Indices]:
    """Return some documents' tokens, each one's in the order of their words, and those words."""
    size = int(lengths.sum())
    order, words = np.empty(size, np.int32), np.zeros(size + LOOKAHEAD, np.uint32)
    for some, positions in pieces(lengths):
        own = runs(tokens.document_offsets[documents[some]], lengths[some])
        keys = np.repeat(np.arange(some.stop - some.start) << 32, lengths[some]) | tokens.words[own]
        order[positions] = own = own[np.argsort(keys, kind="stable")]
        words[positions] = tokens.words[own]
        release(tokens.words)
    return order, words


def _owners(offsets: Indices) -> Indices:
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
