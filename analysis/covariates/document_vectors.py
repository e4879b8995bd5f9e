"""Put the documents of two languages into one space, by whatever ties the languages.

Every tie gives each word a vector, and a document gets the tf-idf mean of its words' vectors.
"""

from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.analysis.measures.similarity import FEWEST
from crosstopic.analysis.measures.ties import Ties, Vectors, at_most, counts_of, row_shares
from crosstopic.inference.internal import chunks
from crosstopic.models.internal import Indices, word_frequencies

_DIMENSIONS = 48
_MOST_FOR_AXES = 4_000  # documents of a language, or links
_AS_GOOD_AS_A_LEXICON = 500  # links


def document_vectors(ties: Ties) -> list[Vectors]:
    """Return the (document, dimension) vectors of the source's documents, and of the target's."""
    corpus = ties.result.corpus
    samples = [counts_of(corpus, at_most(_MOST_FOR_AXES, rows)) for rows in ties.documents]
    idf = np.zeros(samples[0].shape[1], np.float32)
    for words, counts in zip(ties.words, samples, strict=True):
        idf[words] = 1 + np.log((1 + counts.shape[0]) / (1 + counts.sign().sum(axis=0)[words]))
    samples = [_tf_idf(counts, idf) for counts in samples]
    spaces = [] if ties.vectors is None else [(1.0, ties.vectors)]
    if len(pairs := np.concatenate([ties.used_pairs, ties.held_pairs])) >= FEWEST:
        spaces.append((1.0, _by_translations(pairs, word_frequencies(corpus), samples)))
    if len(ties.links) >= FEWEST:
        spaces.append((min(len(ties.links) / _AS_GOOD_AS_A_LEXICON, 1), _by_links(ties, idf)))
    word_vectors = np.hstack(
        [vectors * np.sqrt(weight / _spread(samples, vectors)) for weight, vectors in spaces]
    ).astype(np.float32)

    def of(rows: Indices) -> Vectors:
        pieces = (counts_of(corpus, rows[piece]) for piece in chunks(len(rows), _DIMENSIONS))
        return np.vstack([_tf_idf(counts, idf) @ word_vectors for counts in pieces])

    return [of(rows) for rows in ties.documents]


def _tf_idf(counts: Any, idf: Vectors) -> Any:
    weights = counts.copy()
    weights.data = (1 + np.log(counts.data)) * idf[counts.indices]
    return row_shares(weights)


def _spread(samples: list[Any], vectors: Vectors) -> float:
    """Return the variance of the documents' vectors within a language."""
    return max(sum(float((each @ vectors).var(axis=0).sum()) for each in samples), 1e-30)


def _by_translations(pairs: Indices, frequencies: Indices, samples: list[Any]) -> Vectors:
    """Let each word stand for itself and its translations, so that both languages share axes."""
    words, partners = np.concatenate([pairs, pairs[:, ::-1]]).T
    shape = (len(frequencies),) * 2
    translations = sparse.csr_array((np.sqrt(frequencies[partners]), (words, partners)), shape)
    step = row_shares(translations) + sparse.diags_array(translations.sum(axis=1).clip(0, 1))
    # Two steps bring a word's synonyms in, and blur both languages alike.
    return np.asarray(step @ (step @ _principal_axes(sparse.vstack(samples) @ step @ step)))


def _by_links(ties: Ties, idf: Vectors) -> Vectors:
    """Take both sides of a link as one document (Dumais et al., 1997)."""
    sides = ties.link_counts(at_most(_MOST_FOR_AXES, ties.links))
    return _principal_axes(sum(_tf_idf(counts, idf) for counts in sides))


def _principal_axes(table: Any) -> Vectors:
    """Return the (word, dimension) axes of a sparse (document, word) table."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    size = min(_DIMENSIONS, *table.shape)
    return np.asarray(randomized_svd(normalize(table.tocsr()), size, random_state=0)[2].T)
