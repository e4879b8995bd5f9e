"""A corpus's tokens as arrays, and the order in which a sweep visits them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import paged, pieces, release, set_aside
from crosstopic.models.internal import Indices, offsets_of, runs, token_words

LOOKAHEAD = 8
"""How many tokens ahead a word's counts are fetched. ``Text.words`` is padded by as many."""


@dataclass(frozen=True, eq=False)
class Tokens:
    """What the sweeps need of a corpus."""

    words: Indices  # (token,) numbered through all languages
    document_offsets: Indices
    document_languages: Indices

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        """Take the arrays of a corpus."""
        return cls(
            set_aside(token_words(corpus)), corpus.document_offsets, corpus.document_languages
        )

    @property
    def lengths(self) -> Indices:
        """(document,) numbers of tokens."""
        return np.diff(self.document_offsets)

    def are_in(self, language: int) -> NDArray[np.bool_]:
        """Return the (token,) mask of a language."""
        return np.repeat(self.document_languages == language, self.lengths)


@dataclass(frozen=True, eq=False)
class Unseen:
    """Documents, or pieces of documents, whose topics are to be inferred.

    Attributes
    ----------
    corpus
        The documents with all their columns, in the fit's vocabulary.
    tokens
        The pieces.
    sources, groups : (piece,) arrays
        The document that each piece is from, and which pieces are inferred jointly.
    with_columns, with_encoder
        Whether a prior from features takes the documents' columns, and their words' vectors. If
        not, it takes those of an average document.
    """

    corpus: Corpus
    tokens: Tokens
    sources: Indices
    groups: Indices
    with_columns: bool = True
    with_encoder: bool = True

    @classmethod
    def of(cls, corpus: Corpus, rows: Indices | None = None, *, linked: bool = False) -> Self:
        """Take some documents, by default all, each alone or with those that it is linked to."""
        rows, whole = np.arange(len(corpus)) if rows is None else rows, Tokens.of(corpus)
        lengths = whole.lengths[rows]
        words = whole.words[runs(whole.document_offsets[rows], lengths)]
        tokens = Tokens(words, offsets_of(lengths), whole.document_languages[rows])
        groups = corpus.document_groups[rows] if linked else np.arange(len(rows))
        return cls(corpus, tokens, rows, groups)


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

    A *version* is a group's documents in one language, such as the German side of a pair.
    """

    text: Text
    tokens: Indices  # the corpus's token at each position
    documents: Indices  # the corpus's document at each position
    version_documents: Indices  # (version + 1,) offsets

    def gather(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return (token,) values in sweep order. None give none, as a flat forest's paths do."""
        tokens = self.tokens[: None if len(values) else 0]
        gathered = np.empty(len(tokens), values.dtype)
        for some in paged(tokens, values):
            gathered[some] = values.take(tokens[some])
        return gathered

    def scatter(self, values: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
        """Undo `gather`, with the (token,) ``others`` for the tokens that are left out."""
        scattered = np.empty_like(others) if len(values) == len(others) else others.copy()
        for some in paged(values, self.tokens, others):
            scattered[self.tokens[some].astype(np.intp)] = values[some]  # which is twice as fast
        return scattered

    def cut(self, groups: range) -> "Schedule":
        """Return some consecutive groups, without their soft links."""
        text, own = self.text, slice(groups.start, groups.stop)
        group_documents = text.group_documents[groups.start : groups.stop + 1]
        first, stop = int(group_documents[0]), int(group_documents[-1])
        offsets = text.document_tokens[first : stop + 1]
        low, high = np.searchsorted(self.version_documents, [first, stop])
        text = Text(
            words=text.words[offsets[0] : offsets[-1] + LOOKAHEAD],
            document_tokens=offsets - offsets[0],
            document_languages=text.document_languages[first:stop],
            group_documents=group_documents - group_documents[0],
            group_languages=text.group_languages[own],
            group_priors=text.group_priors[own],
            group_links=np.zeros(len(groups) + 1, np.uint32),
            link_sources=text.link_sources[:0],
            link_weights=text.link_weights[:0],
        )
        versions = self.version_documents[low : high + 1] - first
        tokens = self.tokens[offsets[0] : offsets[-1]]
        return Schedule(text, tokens, self.documents[first:stop], versions)

    @cached_property
    def languages(self) -> tuple[int, ...]:
        """The languages that have tokens."""
        return tuple(np.unique(self.text.document_languages).tolist())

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
    def document_versions(self) -> Indices:
        """(document,) each one's version."""
        return _owners(self.version_documents)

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
    alpha_rows: Indices,
    links: Any = None,
    chosen: NDArray[np.bool_] | None = None,
) -> Schedule:
    """Order the ``chosen`` documents by group and language, and their tokens by word.

    Equal words in a row share their cache lines, and make the branches easier to predict.
    ``alpha_rows`` and ``links`` are as in `Layout`.
    """
    lengths = tokens.lengths
    documents = np.flatnonzero(lengths > 0 if chosen is None else chosen & (lengths > 0))
    documents = documents[np.lexsort((tokens.document_languages[documents], groups[documents]))]
    lengths, languages = lengths[documents], tokens.document_languages[documents]
    order, words = _sorted_by_word(tokens, documents, lengths)

    opens_group = np.diff(groups[documents], prepend=-1) != 0
    opens_version = opens_group | (np.diff(languages, prepend=-1) != 0)
    group_documents = np.append(np.flatnonzero(opens_group), len(documents))
    weights = sparse.csr_array((len(group_documents) - 1, len(documents)))
    if links is not None:  # then each group is one document
        weights = links[documents][:, documents].tocsr().sorted_indices()
    text = Text(
        words=words,
        document_tokens=offsets_of(lengths).astype(np.uint32),
        document_languages=languages.astype(np.uint32),
        group_documents=group_documents.astype(np.uint32),
        group_languages=np.diff(offsets_of(opens_version)[group_documents]).astype(np.uint32),
        group_priors=alpha_rows[documents[opens_group]].astype(np.uint32),
        group_links=weights.indptr.astype(np.uint32),
        link_sources=weights.indices.astype(np.uint32),
        link_weights=weights.data.astype(np.float64),
    )
    return Schedule(
        text, order, documents, np.append(np.flatnonzero(opens_version), len(documents))
    )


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
    return set_aside(order), set_aside(words)


def _owners(offsets: Indices) -> Indices:
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
