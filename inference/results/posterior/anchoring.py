"""Estimate every language's words from the linked documents alone, in the topics of a whole fit.

Unlinked text moves a word to the topics that suit its own language, and its translation does not
follow. From the same documents and the same θ, the two get the same topics, errors included.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.inference.results.topics import chunks, normalised
from crosstopic.inference.running.starts import linked_across_languages
from crosstopic.inference.structure.counts import Counts
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Floats
from crosstopic.models.internal import Indices

_STEPS = 8  # of EM; retrieval is level from about four on
_MOST_LINKED = 0.75  # of the tokens; beyond it, anchoring gains next to nothing
_LINKS_PER_TOPIC = 2
_NEGLIGIBLE = 1e-4  # of a token


def why_not(layout: Layout) -> str | None:
    """Say why a fit cannot be anchored, or return None."""
    if not layout.structure.forest.is_flat:
        return "its lexicon ties the languages' words already"
    if not _links_by_language(layout).all():
        return "it needs a model that links some documents of every language to another language"
    return None


def is_advised(layout: Layout) -> bool:
    """Tell whether links alone tie the languages, and are few, yet enough to show each topic."""
    structure, lengths = layout.structure, layout.tokens.lengths
    prior = structure.factor("feature_prior")
    has_encoder = prior is not None and prior.features.encoder is not None
    if why_not(layout) or has_encoder or structure.at_level("response"):
        return False
    return bool(
        lengths[_linked(layout)].sum() < _MOST_LINKED * lengths.sum()
        and _links_by_language(layout).min() >= _LINKS_PER_TOPIC * layout.num_topics
    )


def anchored_rows(
    layout: Layout, document_counts: Any, probabilities: Callable[[Indices, Counts], Floats]
) -> Counts:
    """Return the counts that the linked tokens are expected to have, with their θ held fixed.

    ``document_counts`` is sparse, (document, topic). ``probabilities`` gives some words'
    (word, topic) p(word | topic) under some counts, and so brings in the priors.
    """
    tokens, linked = layout.tokens, _linked(layout)
    groups = np.unique(layout.structure.groups[linked], return_inverse=True)[1]
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    theta = normalised((members @ document_counts[np.flatnonzero(linked)]).toarray())
    words, lines = np.unique(tokens.words[np.repeat(linked, tokens.lengths)], return_inverse=True)
    cells = lines, np.repeat(groups, tokens.lengths[linked])
    uses = sparse.csr_array((np.ones(len(lines)), cells)).tocoo()  # (word, group)

    def rows_of(counts: Floats) -> Counts:
        kept = sparse.csr_array(counts * (counts > _NEGLIGIBLE))
        return Counts.of(layout.row_paths[:, words] @ kept)

    rows, chances = rows_of(uses @ theta), np.empty(uses.nnz)
    for _ in range(_STEPS):
        phi = probabilities(words, rows)
        for piece in chunks(uses.nnz, layout.num_topics):
            chances[piece] = np.einsum("nk,nk->n", phi[uses.row[piece]], theta[uses.col[piece]])
        rows = rows_of(phi * (sparse.coo_array((uses.data / chances, uses.coords)) @ theta))
    return rows


def _linked(layout: Layout) -> NDArray[np.bool_]:
    return linked_across_languages(layout) & (layout.tokens.lengths > 0)


def _links_by_language(layout: Layout) -> Indices:
    """Count the linked documents of each language that has words."""
    tokens = layout.tokens
    return np.bincount(tokens.document_languages, _linked(layout)).astype(np.int64)[
        np.bincount(tokens.document_languages, tokens.lengths) > 0
    ]
