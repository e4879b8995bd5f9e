"""Documents as vectors that languages share, made from the vectors of their words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError, Encoder, Lexicon
from crosstopic.models.features.space import NOISE, Floats, shared_space, unit_rows
from crosstopic.models.tokens import Indices, token_words, word_offsets

NUM_FEATURES = 48
_DOCUMENTS_AT_ONCE = 4096
_ENCODER_WEIGHT = 0.5  # of a word's own vector, beside that of its documents
_BLANK_DOCUMENTS = 2  # added to each word's, so that a rare word keeps to its own vector


@dataclass(frozen=True, eq=False)
class EncoderFeatures:
    """All that it takes to give any document its features, without the encoder.

    A document's features are the weighted mean of its words' ``adapted`` vectors, less its
    language's origin, and scaled to length 1. Words are numbered through all languages.

    Attributes
    ----------
    vectors : (word, feature) float16 array
        The encoder's unit vectors, on the principal axes of the corpus's documents.
    idf : (word,) float32 array
        The words' weights, which are zero for a word without a vector.
    means : (language, feature) float64 array
        The origins.
    adapted : (word, feature) float16 array
        Each word's vector plus the mean of its documents' vectors, in the `shared_space`. Those
        tell what a name or a word of many senses means in this corpus, which an encoder cannot.
    """

    vectors: Floats
    idf: Floats
    means: Floats
    adapted: Floats

    @classmethod
    def of(cls, corpus: Corpus, encoder: Encoder, num_features: int = NUM_FEATURES) -> Self:
        """Embed a corpus's vocabulary. There are fewer features if the documents span fewer."""
        vectors, occurs = unit_rows(encoder.embed_vocabulary(corpus)), _occurrences(corpus)
        idf = (_rarity(corpus, occurs) * vectors.any(axis=1)).astype(np.float32)
        documents = (token_words(corpus), corpus.document_offsets, corpus.document_languages)
        full = cls(vectors, idf, _language_means(vectors, idf, corpus), vectors)
        vectors = vectors @ _principal_axes(full._blocks(*documents), num_features)
        own = unit_rows(_centred(vectors, idf, corpus), NOISE)
        adapted = _in_context(occurs, own) + _ENCODER_WEIGHT * vectors
        centred = _centred(adapted, idf, corpus)
        filled = centred.any(axis=1)
        languages = corpus.document_languages[filled]
        shifts, turns = shared_space(centred[filled], languages, len(corpus.languages))
        for turn, (start, stop) in zip(turns, pairwise(word_offsets(corpus)), strict=True):
            adapted[start:stop] = adapted[start:stop] @ turn
        adapted = adapted.astype(np.float16)
        means = _language_means(adapted, idf, corpus) - np.einsum("li,lij->lj", shifts, turns)
        return cls(vectors.astype(np.float16), idf, means, adapted)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], corpus: Corpus) -> Self:
        """Restore what `to_arrays` gave for a corpus, or refuse it."""
        arrays = {"adapted": arrays["vectors"], **arrays}  # format 2 has the encoder's alone
        features = cls(**{field.name: arrays[field.name] for field in fields(cls)})
        num_words, width = int(word_offsets(corpus)[-1]), features.means.shape[-1:]
        shapes = [(num_words, *width), (num_words,), (len(corpus.languages), *width)]
        shapes.append(shapes[0])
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
        for rows, means, filled in _mean_vectors(self.adapted, self.idf, words, offsets):
            yield unit_rows((means - self.means[languages[rows]]) * filled[:, None], NOISE)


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


def _occurrences(corpus: Corpus) -> Any:
    """Return the sparse (document, word) table of whether a word occurs."""
    words = token_words(corpus)
    cells = (np.ones(len(words), bool), words, corpus.document_offsets.copy())
    occurs = sparse.csr_array(cells, shape=(len(corpus), word_offsets(corpus)[-1]))
    occurs.sum_duplicates()
    return occurs


def _rarity(corpus: Corpus, occurs: Any) -> Floats:
    """Return the share of its language's documents that lack each word, with one more that does.

    Its logarithm would favour the rare words, which an encoder knows least.
    """
    sizes = np.bincount(corpus.document_languages, minlength=len(corpus.languages))
    return np.asarray(1 - occurs.sum(axis=0) / (1 + sizes.repeat(np.diff(word_offsets(corpus)))))


def _principal_axes(blocks: Iterator[Floats], most: int) -> Floats:
    """Return the (dimension, feature) axes of some blocks of centred rows."""
    variances, axes = np.linalg.eigh(sum(block.T @ block for block in blocks))
    spanned = int(np.count_nonzero(variances > 1e-6 * variances[-1]))
    axes = axes[:, ::-1][:, : max(1, min(most, spanned))]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return axes.astype(np.float32)


def _in_context(occurs: Any, documents: Floats) -> Floats:
    """Return each word's mean of the (document, feature) vectors of the documents that have it."""
    return np.asarray(occurs.T @ documents / (occurs.sum(axis=0) + _BLANK_DOCUMENTS)[:, None])


def _centred(vectors: Floats, idf: Floats, corpus: Corpus) -> Floats:
    """Return the documents' mean vectors less their language's, and zeros for one without any."""
    origins = _language_means(vectors, idf, corpus)[corpus.document_languages]
    blocks = _mean_vectors(vectors, idf, token_words(corpus), corpus.document_offsets)
    return np.concatenate([(own - origins[rows]) * filled[:, None] for rows, own, filled in blocks])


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
