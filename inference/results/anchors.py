"""Estimate every language's words from the linked documents alone, in the topics of a whole fit.

Unlinked text moves a word to the topics that suit its own language, and its translation does not
follow. From the same documents and the same θ, the two get the same topics, errors included.
A topic that the links hardly have cannot be estimated from them, and keeps its own words.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.corpus.internal import are_main
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Floats
from crosstopic.inference.arrays.tables import CountTable, chunks, normalised
from crosstopic.inference.structure import Structure
from crosstopic.models.internal import Indices

_STEPS = 8  # of EM; retrieval is level from about four on
_MOST_LINKED = 0.75  # of the tokens; beyond it, anchoring gains next to nothing
_LINKS_PER_TOPIC = 2
_NEGLIGIBLE = 1e-4  # of a token
_COVERED = 0.5  # a topic's share of the links over its share of all text
_TEMPER = 1 / 3  # so that a link's lesser topics get some of its words too

ANCHORED_ALPHA = 10.0
"""Words from a few links have noisy topics, so a document's other words should not sway them."""


def why_not_anchored(layout: Layout) -> str | None:
    """Say why a fit cannot be anchored, or return None."""
    if layout.forest.background is not None:
        return "it has a background"
    if not layout.forest.is_flat:
        return "its lexicon ties the languages' words already"
    if not _links_by_language(layout).all():
        return "it needs a model that links some documents of every language to another language"
    return None


def is_anchoring_advised(structure: Structure) -> bool:
    """Tell whether links alone tie the languages, and are few, yet enough to show each topic."""
    layout, lengths = structure.layout, structure.tokens.lengths
    if why_not_anchored(layout) or structure.document_prior.has_encoder or structure.target:
        return False
    return bool(
        lengths[layout.is_linked].sum() < _MOST_LINKED * lengths.sum()
        and _links_by_language(layout).min() >= _LINKS_PER_TOPIC * layout.num_topics
    )


def anchored_rows(
    layout: Layout,
    document_counts: Any,
    word_counts: Any,
    probabilities: Callable[[Indices, CountTable], Floats],
) -> CountTable:
    """Return the counts of the linked tokens, filled up with the fit's own where they are lacking.

    The counts are sparse, (document, topic) and (word, topic). ``probabilities`` gives some words'
    (word, topic) p(word | topic) under some counts, and so brings in the priors.
    """
    languages, linked, blocks = layout.tokens.document_languages, layout.is_linked, []
    anchored = _linked_counts(layout, document_counts, probabilities)
    for language, (first, stop) in enumerate(pairwise(layout.forest.word_offsets)):
        in_all, in_links = (
            (rows & (languages == language)) @ document_counts for rows in (True, linked)
        )
        scale = in_links.sum() / max(in_all.sum(), 1) or 1  # a stray language keeps its own words
        trust = np.minimum(in_links / np.maximum(_COVERED * scale * in_all, 1e-300), 1)
        blocks.append(anchored[first:stop] * trust + word_counts[first:stop] * scale * (1 - trust))
    return CountTable.of(layout.row_paths @ sparse.vstack(blocks))


def _linked_counts(
    layout: Layout, document_counts: Any, probabilities: Callable[[Indices, CountTable], Floats]
) -> Any:
    """Return the sparse (word, topic) counts that EM expects of the linked tokens, given θ."""
    tokens, linked = layout.tokens, layout.is_linked
    groups = np.unique(layout.groups[linked], return_inverse=True)[1]
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    theta = normalised((members @ document_counts[np.flatnonzero(linked)]).toarray() ** _TEMPER)
    words, lines = np.unique(tokens.words[np.repeat(linked, tokens.lengths)], return_inverse=True)
    entries = lines, np.repeat(groups, tokens.lengths[linked])
    uses = sparse.csr_array((np.ones(len(lines)), entries)).tocoo()  # (word, group)
    among_all = sparse.eye_array(layout.row_paths.shape[1], format="csc")[:, words]

    def of_all_words(counts: Floats) -> Any:
        return (among_all @ sparse.csr_array(counts * (counts > _NEGLIGIBLE))).tocsr()

    counts, chances = of_all_words(uses @ theta), np.empty(uses.nnz)
    for _ in range(_STEPS):
        phi = probabilities(words, CountTable.of(layout.row_paths @ counts))
        for piece in chunks(uses.nnz, layout.num_topics):
            chances[piece] = np.einsum("nk,nk->n", phi[uses.row[piece]], theta[uses.col[piece]])
        counts = of_all_words(phi * (sparse.coo_array((uses.data / chances, uses.coords)) @ theta))
    return counts


def _links_by_language(layout: Layout) -> Indices:
    """Count the linked documents of each language that is more than a few stray rows."""
    tokens = layout.tokens
    return np.bincount(tokens.document_languages, layout.is_linked).astype(np.int64)[
        are_main(np.bincount(tokens.document_languages, tokens.lengths > 0))
    ]
