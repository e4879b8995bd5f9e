"""Each language's background: the filler words that all topics have alike.

In every topic, a fixed share π of the tokens comes from the language's background b:

    p(w | k) = π b(w) + (1 − π) φ_k(w)

So each word has one more path, whose probability is the same in all topics, and any sampler of
forests can run it. b is estimated from the corpus beforehand, by a small topic model.
"""

import numbers
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.models.forest.paths import Forest
from crosstopic.models.tokens import (
    Indices,
    document_lengths,
    offsets_of,
    runs,
    word_frequencies,
    word_offsets,
)

Floats = NDArray[np.float64]

SHARE, _LARGEST_SHARE = 0.5, 0.9
# Shorter texts have little filler, and a background would take the words of their subjects.
_SHORTEST_MEAN_LENGTH, _FEWEST_DOCUMENTS = 45, 200

_PILOT_TOPICS, _STEPS, _FREE_STEPS = 12, 40, 10
_MOST_DOCUMENTS, _MOST_TOKENS = 2_000, 400  # of a language, and of a document
_PILOT_PRIOR, _PRIOR_PER_TOKEN = 0.1, 0.02
_PULL = 5.0  # how often each step adds to the filler what all topics have alike


def share_of(background: Any) -> float:
    """Return the share of the tokens that ``background=`` stands for, or refuse it."""
    if isinstance(background, bool | np.bool_):
        return SHARE if background else 0.0
    is_number = isinstance(background, numbers.Real)
    if not (is_number and 0 <= background <= _LARGEST_SHARE):
        raise CrosstopicError(
            f"background must be True, False or a share of the tokens from 0 to {_LARGEST_SHARE}, "
            f"not {background!r:.40}"
        )
    return float(background)


def is_wordy(corpus: Corpus) -> bool:
    """Tell whether a corpus has many long texts, and so much filler."""
    size = np.count_nonzero(document_lengths(corpus))
    return bool(size >= _FEWEST_DOCUMENTS and corpus.num_tokens >= _SHORTEST_MEAN_LENGTH * size)


def with_background(forest: Forest, corpus: Corpus, share: float) -> Forest:
    """Return a forest in which ``share`` of each language's tokens come from its background."""
    filler = _filler_counts(forest, corpus, share).round(3)  # so no processor's rounding shows
    background = share * _within_languages(filler, forest)
    return _with_paths(_under_trunks(forest) if forest.is_flat else forest, background)


def _filler_counts(forest: Forest, corpus: Corpus, share: float) -> Floats:
    """Return how many of each word's tokens are filler, by variational EM on part of the corpus.

    This pilot has the forest's concepts. So where a language uses a word everywhere, and far more
    than others use its translations, the surplus is filler too.
    """
    counts, languages = _sampled_counts(corpus)
    cells, concepts = counts.tocoo(), _concept_table(forest)
    prior = _PRIOR_PER_TOKEN * word_frequencies(corpus) * counts.sum() / corpus.num_tokens
    members = np.eye(len(corpus.languages))[languages].T  # (language, document)

    filler, in_documents = counts.sum(axis=0), np.ones((len(languages), _PILOT_TOPICS))
    noise = np.random.default_rng(0).gamma(2, 0.5, (concepts.shape[1], _PILOT_TOPICS))
    in_concepts = (concepts.T @ (filler / concepts.sum(axis=1)))[:, None] * noise / _PILOT_TOPICS
    for step in range(_STEPS):
        theta, weights = _sharpened(in_documents), _sharpened(in_concepts)
        theta *= (1 - share) / theta.sum(axis=1, keepdims=True)
        unscaled = concepts @ weights
        phi = _within_languages(unscaled, forest)
        b = share * _within_languages(filler + prior, forest)
        chances = np.einsum("nk,nk->n", theta.take(cells.row, 0), phi.take(cells.col, 0))
        chances += b.take(cells.col)
        ratios = sparse.csr_array(
            (counts.data / chances, counts.indices, counts.indptr), counts.shape
        )
        in_documents, filler = theta * (ratios @ phi), b * ratios.sum(axis=0)
        in_concepts = weights * (concepts.T @ (ratios.T @ theta * phi / unscaled))
        if step >= _FREE_STEPS:
            # The likelihood hardly cares who explains a word that all topics have alike.
            filler += _PULL * _common_to_all(phi, (members @ in_documents)[forest.word_languages])
    return np.asarray(filler + prior)


def _sharpened(counts: Floats) -> Floats:
    """Return exp E[log x] under a Dirichlet, up to its scale, but never quite zero."""
    return np.asarray(np.exp(special.digamma(counts + _PILOT_PRIOR)) + 1e-3)


def _common_to_all(phi: Floats, sizes: Floats) -> Floats:
    """Return each word's tokens at the geometric mean of its (word, topic) probabilities.

    That is all of them if the topics have it alike, and next to none if some topics lack it.
    """
    tokens = sizes.sum(axis=1)
    return np.asarray(tokens * np.exp((sizes * np.log(phi)).sum(axis=1) / np.maximum(tokens, 1e-9)))


def _within_languages(values: Floats, forest: Forest) -> Floats:
    """Scale the rows of a (word, ...) array, so that each language's words sum to 1."""
    parts = np.split(values, forest.word_offsets[1:-1])
    return np.concatenate([part / np.maximum(part.sum(axis=0), 1e-300) for part in parts])


def _sampled_counts(corpus: Corpus) -> tuple[Any, Indices]:
    """Return the sparse (document, word) counts of an even sample, and its documents' languages."""
    lengths, languages = document_lengths(corpus), corpus.document_languages
    filled = [np.flatnonzero((languages == each) & (lengths > 0)) for each in np.unique(languages)]
    documents = np.concatenate([own[:: 1 + len(own) // _MOST_DOCUMENTS] for own in filled])
    sizes = np.minimum(lengths[documents], _MOST_TOKENS).astype(np.int64)
    rows, owners = np.repeat(np.arange(len(sizes)), sizes), np.repeat(documents, sizes)
    places = runs(0 * sizes, sizes) * lengths[owners] // sizes[rows]
    offsets = word_offsets(corpus)
    words = corpus.word_ids[corpus.document_offsets[owners] + places] + offsets[languages[owners]]
    counts = sparse.csr_array((np.ones(len(rows)), (rows, words)), (len(sizes), offsets[-1]))
    return counts, languages[documents]


def _concept_table(forest: Forest) -> Any:
    """Return the sparse (word, concept) emission. A word in no concept is one of its own."""
    fixed = forest.with_fixed_emission()
    _, concepts = np.unique(fixed.path_concepts, return_inverse=True)
    return sparse.csr_array((fixed.path_factors, (fixed.path_words, concepts)))


def _under_trunks(flat: Forest) -> Forest:
    """Return flat words as a forest in which each root has one edge, with all words below it."""
    size, languages = len(flat.languages), flat.word_languages
    words = np.arange(len(languages))
    return replace(
        flat,
        edge_nodes=np.append(np.arange(size), size + languages),
        edge_weights=np.ones(size + len(words)),
        edge_depths=np.zeros(size + len(words), np.int64),
        edge_emits=np.zeros(size + len(words), bool),
        path_steps=2 * flat.path_steps,
        step_edges=np.column_stack([languages, size + words]).ravel(),
        fixed_emission=np.ones(len(words)),
    )


def _with_paths(forest: Forest, background: Floats) -> Forest:
    """Give each word of the background a first path, of two steps that leave nothing to choose."""
    size, words = 2 * len(forest.languages), np.flatnonzero(background)
    steps = len(forest.edge_nodes) + 2 * forest.word_languages[words, None] + [0, 1]
    paths = forest.word_paths[words]  # which the new ones go before
    fixed = forest.fixed_emission
    return replace(
        forest,
        edge_nodes=np.append(forest.edge_nodes, forest.num_nodes + np.arange(size)),
        edge_weights=np.append(forest.edge_weights, np.ones(size)),
        edge_depths=np.append(forest.edge_depths, np.zeros(size, np.int64)),
        edge_emits=np.append(forest.edge_emits, np.zeros(size, bool)),
        word_paths=offsets_of(np.diff(forest.word_paths) + (background > 0)),
        path_steps=offsets_of(np.insert(np.diff(forest.path_steps), paths, 2)),
        step_edges=np.insert(forest.step_edges, forest.path_steps[paths].repeat(2), steps.ravel()),
        fixed_emission=None if fixed is None else np.insert(fixed, paths, 1.0),
        background=background,
    )
