"""Documents as vectors that languages share, made from the vectors of their words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError, Encoder, Lexicon
from crosstopic.models.tokens import Indices, token_words, word_offsets

NUM_FEATURES = 48
_DOCUMENTS_AT_ONCE = 4096
_NOISE = 1e-4  # a mean of unit vectors that is shorter than this has no direction

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True, eq=False)
class EncoderFeatures:
    """All that it takes to give any document its features, without the encoder.

    A document's features are the idf-weighted mean of its words' vectors, less its language's mean,
    on the principal axes of the corpus's documents, and scaled to length 1.

    Attributes
    ----------
    vectors : (word, feature) float16 array
        The words' unit vectors on the principal axes, numbered through all languages.
    idf : (word,) float32 array
        Zero for a word without a vector.
    means : (language, feature) float64 array
    """

    vectors: Floats
    idf: Floats
    means: Floats

    @classmethod
    def of(cls, corpus: Corpus, encoder: Encoder, num_features: int = NUM_FEATURES) -> Self:
        """Embed a corpus's vocabulary. There are fewer features if the documents span fewer."""
        vectors = unit_rows(encoder.embed_vocabulary(corpus))
        documents = (token_words(corpus), corpus.document_offsets, corpus.document_languages)
        idf = (_idf(corpus) * vectors.any(axis=1)).astype(np.float32)
        full = cls(vectors, idf, _language_means(vectors, idf, corpus))
        scatter = sum(block.T @ block for block in full._blocks(*documents))
        variances, axes = np.linalg.eigh(scatter)
        spanned = int(np.count_nonzero(variances > 1e-6 * variances[-1]))
        axes = axes[:, ::-1][:, : max(1, min(num_features, spanned))]
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
        projected = (vectors @ axes.astype(np.float32)).astype(np.float16)
        return cls(projected, idf, _language_means(projected, idf, corpus))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], corpus: Corpus) -> Self:
        """Restore what `to_arrays` gave for a corpus, or refuse it."""
        features = cls(**{field.name: arrays[field.name] for field in fields(cls)})
        num_words, width = int(word_offsets(corpus)[-1]), features.means.shape[-1:]
        shapes = [(num_words, *width), (num_words,), (len(corpus.languages), *width)]
        for (name, values), shape in zip(features.to_arrays().items(), shapes, strict=True):
            if values.shape != shape or values.dtype.kind != "f" or not np.isfinite(values).all():
                raise CrosstopicError(f"the encoder's {name} must be {shape} finite numbers")
        return features

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays by name, to be saved."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def for_documents(self, words: Indices, offsets: Indices, languages: Indices) -> Floats:
        """Return the (document, feature) matrix. A document without a known word gets zeros.

        Parameters
        ----------
        words : (token,) array
            Numbered through all languages.
        offsets : (document + 1,) array
        languages : (document,) array
        """
        empty = np.zeros((0, self.means.shape[1]))
        return np.concatenate([empty, *self._blocks(words, offsets, languages)])

    def for_corpus(self, corpus: Corpus) -> Floats:
        """Return the (document, feature) matrix of the corpus, or of one that it has encoded."""
        words = token_words(corpus)
        return self.for_documents(words, corpus.document_offsets, corpus.document_languages)

    def _blocks(self, words: Indices, offsets: Indices, languages: Indices) -> Iterator[Floats]:
        for rows, means, filled in _mean_vectors(self.vectors, self.idf, words, offsets):
            yield unit_rows((means - self.means[languages[rows]]) * filled[:, None], _NOISE)


def as_encoder(encoder: Any) -> Encoder:
    """Return an `Encoder` as it is, and a loaded ``SentenceTransformer`` as one."""
    if isinstance(encoder, Encoder):
        return encoder
    if isinstance(encoder, str | Corpus) or not hasattr(encoder, "encode"):
        hint = "; a lexicon goes by name, as lexicon=" * isinstance(encoder, Lexicon)
        raise CrosstopicError(
            "encoder must be an Encoder(...), a SentenceTransformer or come from read_vectors, "
            f"not {encoder!r:.60}{hint}"
        )
    return Encoder(encoder)


def unit_rows(vectors: Floats, shortest: float = 0.0) -> Floats:
    """Scale each row to length 1, in place. A row of length ``shortest`` or less is zeroed."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    vectors /= np.where(lengths > shortest, lengths, np.inf)[:, None]
    return vectors


def _idf(corpus: Corpus) -> Floats:
    """Return log((1 + documents) / (1 + documents with the word)) + 1, within each language."""
    offsets, words = word_offsets(corpus), token_words(corpus)
    cells = (np.ones(len(words), bool), words, corpus.document_offsets.copy())
    occurs = sparse.csr_array(cells, shape=(len(corpus), offsets[-1]))
    occurs.sum_duplicates()
    sizes = np.bincount(corpus.document_languages, minlength=len(corpus.languages))
    spread = np.bincount(occurs.indices, minlength=offsets[-1])
    return np.log((1 + sizes.repeat(np.diff(offsets))) / (1 + spread)) + 1


def _language_means(vectors: Floats, idf: Floats, corpus: Corpus) -> Floats:
    sums = np.zeros((len(corpus.languages), vectors.shape[1]))
    sizes, words = np.zeros(len(sums)), token_words(corpus)
    for rows, means, filled in _mean_vectors(vectors, idf, words, corpus.document_offsets):
        np.add.at(sums, corpus.document_languages[rows], means)
        np.add.at(sizes, corpus.document_languages[rows], filled)
    return sums / np.maximum(sizes, 1)[:, None]


def _mean_vectors(
    vectors: Floats, idf: Floats, words: Indices, offsets: Indices
) -> Iterator[tuple[slice, Floats, NDArray[np.bool_]]]:
    """Yield some documents at a time: their rows, their mean vectors, and which have any."""
    table = vectors.astype(np.float32, copy=False)
    for start in range(0, len(offsets) - 1, _DOCUMENTS_AT_ONCE):
        bounds = offsets[start : start + _DOCUMENTS_AT_ONCE + 1]
        own = words[bounds[0] : bounds[-1]]
        weights = sparse.csr_array((idf[own], own, bounds - bounds[0]), (len(bounds) - 1, len(idf)))
        totals = weights @ np.ones(len(idf))
        means = (weights @ table) / np.where(totals > 0, totals, 1)[:, None]
        yield slice(start, start + len(totals)), means, totals > 0
