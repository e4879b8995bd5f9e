"""Documents as vectors that languages share, made from their words' vectors or from their own."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError, Encoder, Lexicon
from crosstopic.corpus.internal import embeddings_of, warn
from crosstopic.models.features.space import NOISE, Floats, shared_space, unit_rows
from crosstopic.models.tokens import (
    Indices,
    document_lengths,
    occurrences,
    token_words,
    word_offsets,
)

NUM_FEATURES = 48
_DOCUMENTS_AT_ONCE = 4096
_WORD_WEIGHT = 0.5  # of a word's own vector, beside the mean of its documents' vectors
_BLANK_DOCUMENTS = 2  # added to each word's, so that a rare word learns little from them


@dataclass(frozen=True, eq=False)
class EncoderFeatures:
    """All that it takes to give any document its features, without the encoder.

    A document's features are the weighted mean of its words' ``adapted`` vectors, less its
    language's origin, plus any embedding of its own, and scaled to length 1.

    Attributes
    ----------
    vectors : (word, feature) float16 array
        The words' unit vectors on the documents' principal axes, numbered through all languages.
    idf : (word,) float32 array
        The words' weights, which are zero for a word without a vector.
    means : (language, feature) float64 array
        The origins.
    adapted : (word, feature) float16 array
        Each word's vector plus the mean of its documents' vectors, in the `shared_space`. Those
        tell what a name or a word of many senses means in this corpus, which an encoder cannot.
    projections : (language, dimension + 1, feature) float32 array or None
        From a document's embedding, at length 1 and with a 1 after it, to what it adds.
    """

    vectors: Floats
    idf: Floats
    means: Floats
    adapted: Floats
    projections: Floats | None = None

    @classmethod
    def of(cls, corpus: Corpus, encoder: Encoder, num_features: int = NUM_FEATURES) -> Self:
        """Learn them from a corpus. There are fewer features if the documents span fewer."""
        if encoder.reads_documents:
            return cls._of_embeddings(corpus, num_features)._in_shared_space(corpus)
        vectors = unit_rows(encoder.embed_vocabulary(corpus))
        return cls._of_words(corpus, vectors, num_features)._in_shared_space(corpus)

    @classmethod
    def _of_words(cls, corpus: Corpus, vectors: Floats, num_features: int) -> Self:
        occurs = _occurrences(corpus)
        idf = _rarity(corpus, occurs) * vectors.any(axis=1)
        blocks = cls._centred(corpus, vectors, idf, vectors)._word_means(*_documents(corpus))
        vectors = vectors @ _principal_axes((unit_rows(own, NOISE) for own in blocks), num_features)
        documents = cls._centred(corpus, vectors, idf, vectors).for_corpus(corpus)
        adapted = _in_context(occurs, documents) + _WORD_WEIGHT * vectors
        return cls._centred(corpus, vectors, idf, adapted)

    @classmethod
    def _of_embeddings(cls, corpus: Corpus, num_features: int) -> Self:
        centred, origins = _centred_embeddings(corpus)
        axes = _principal_axes([centred], num_features)
        documents, occurs = centred @ axes, _occurrences(corpus)
        adapted = _in_context(occurs, unit_rows(documents.copy(), NOISE))
        idf = _rarity(corpus, occurs) * adapted.any(axis=1)
        features = cls._centred(corpus, unit_rows(adapted.copy()), idf, adapted)
        of_words = features._unscaled(*_documents(corpus))[documents.any(axis=1)]
        # A document's own vector weighs as much as the mean of its words' vectors.
        ratio = np.linalg.norm(of_words).clip(NOISE) / np.linalg.norm(documents).clip(NOISE)
        projections = np.array([np.vstack([axes, -origin @ axes]) for origin in origins])
        return replace(features, projections=ratio * projections)

    @classmethod
    def _centred(cls, corpus: Corpus, vectors: Floats, idf: Floats, adapted: Floats) -> Self:
        return cls(vectors, idf, _language_means(adapted, idf, corpus), adapted)

    def _in_shared_space(self, corpus: Corpus) -> Self:
        """Shift and turn each language, and round the tables as they are kept."""
        documents = self._unscaled(*_documents(corpus), self._embeddings(corpus))
        filled = documents.any(axis=1)
        languages = corpus.document_languages[filled]
        shifts, turns = shared_space(documents[filled], languages, len(corpus.languages))
        by_language = zip(pairwise(word_offsets(corpus)), turns, strict=True)
        parts = [self.adapted[start:stop] @ turn for (start, stop), turn in by_language]
        adapted = np.concatenate(parts).astype(np.float16)
        means = _language_means(adapted, self.idf, corpus) - shifts
        turned = None if self.projections is None else (self.projections @ turns).astype(np.float32)
        return type(self)(self.vectors.astype(np.float16), self.idf, means, adapted, turned)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], corpus: Corpus) -> Self:
        """Restore what `to_arrays` gave for a corpus, or refuse it."""
        vectors, projections = arrays["vectors"], arrays.get("projections")
        adapted = arrays.get("adapted", vectors)  # format 2 has the encoder's vectors alone
        features = cls(vectors, arrays["idf"], arrays["means"], adapted, projections)
        words, languages = int(word_offsets(corpus)[-1]), len(corpus.languages)
        width = features.means.shape[-1:]
        dimensions = () if projections is None else projections.shape[1:2]
        shapes = {"vectors": (words, *width), "idf": (words,), "means": (languages, *width)}
        shapes |= {"adapted": (words, *width), "projections": (languages, *dimensions, *width)}
        for name, values in features.to_arrays().items():
            shape = shapes[name]
            if values.shape != shape or values.dtype.kind != "f" or not np.isfinite(values).all():
                raise CrosstopicError(f"the encoder's {name} must be {shape} finite numbers")
        return features

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays by name, to be saved."""
        return {name: values for name, values in vars(self).items() if values is not None}

    def for_corpus(self, corpus: Corpus) -> Floats:
        """Return the (document, feature) matrix of the corpus, or of one that it has encoded.

        A document with neither a known word nor an embedding gets zeros.
        """
        return unit_rows(self._unscaled(*_documents(corpus), self._embeddings(corpus)), NOISE)

    def for_pieces(
        self, corpus: Corpus, sources: Indices, words: Indices, offsets: Indices, languages: Indices
    ) -> Floats:
        """Return the (piece, feature) matrix of documents of an encoded corpus, or parts of them.

        Parameters
        ----------
        sources, languages : (piece,) arrays
            Each piece's document, and its language.
        words : (token,) array
            Numbered through all languages.
        offsets : (piece + 1,) array
        """
        embeddings = self._embeddings(corpus)
        if embeddings is not None:  # that of a whole text would tell a part of the other words
            is_whole = np.diff(offsets) >= document_lengths(corpus)[sources]
            embeddings = embeddings[sources] * is_whole[:, None]
            if lacking := np.count_nonzero(is_whole & (np.diff(offsets) > 0) & ~embeddings.any(1)):
                warn(
                    f"{lacking:,} of {len(sources):,} documents have no embedding, so their words "
                    "alone set their prior"
                )
        return unit_rows(self._unscaled(words, offsets, languages, embeddings), NOISE)

    def _embeddings(self, corpus: Corpus) -> Floats | None:
        """Return the documents' own unit vectors, zeros for a blank, if the features take them."""
        if self.projections is None:
            return None
        embeddings, size = embeddings_of(corpus), self.projections.shape[1] - 1
        if embeddings is None:
            return np.zeros((len(corpus), size), np.float32)
        if embeddings.shape[1] != size:
            raise CrosstopicError(
                f"the documents' embeddings have {embeddings.shape[1]:,} numbers, but those of the "
                f"fit have {size:,}; all must come from one encoder"
            )
        return unit_rows(embeddings)

    def _unscaled(
        self, words: Indices, offsets: Indices, languages: Indices, embeddings: Floats | None = None
    ) -> Floats:
        empty = np.zeros((0, self.means.shape[1]))
        sums = np.concatenate([empty, *self._word_means(words, offsets, languages)])
        if embeddings is not None and self.projections is not None:
            for language, projection in enumerate(self.projections.astype(np.float64)):
                own = (languages == language) & embeddings.any(axis=1)
                sums[own] += embeddings[own] @ projection[:-1] + projection[-1]
        return sums

    def _word_means(self, words: Indices, offsets: Indices, languages: Indices) -> Iterator[Floats]:
        for rows, means, filled in _mean_vectors(self.adapted, self.idf, words, offsets):
            yield (means - self.means[languages[rows]]) * filled[:, None]


def as_encoder(encoder: Any) -> Encoder:
    """Return an `Encoder` as it is, and a loaded ``SentenceTransformer`` as one."""
    if isinstance(encoder, Encoder):
        return encoder
    if isinstance(encoder, str | Corpus) or not hasattr(encoder, "encode"):
        hint = "; a lexicon goes by name, as lexicon=" * isinstance(encoder, Lexicon)
        if isinstance(encoder, np.ndarray):
            hint = "; put vectors in the column 'embedding', and give Encoder.from_documents()"
        raise CrosstopicError(
            "encoder must be an Encoder(...), a SentenceTransformer or come from read_vectors, "
            f"not {encoder!r:.60}{hint}"
        )
    return Encoder(encoder)


def _documents(corpus: Corpus) -> tuple[Indices, Indices, Indices]:
    return token_words(corpus), corpus.document_offsets, corpus.document_languages


def _centred_embeddings(corpus: Corpus) -> tuple[Floats, Floats]:
    """Return the documents' own unit vectors less their language's mean, and those means."""
    if (embeddings := embeddings_of(corpus)) is None:
        raise CrosstopicError(
            "no document has a vector; give each a list of numbers in the column 'embedding', as "
            "in documents['embedding'] = list(matrix)"
        )
    unit_rows(embeddings)
    origins = np.zeros((len(corpus.languages), embeddings.shape[1]), np.float32)
    for language, lang in enumerate(corpus.languages):
        own = (corpus.document_languages == language) & embeddings.any(axis=1)
        if own.any():
            origins[language] = embeddings[own].mean(axis=0)
            embeddings[own] -= origins[language]
        elif corpus.vocabulary[lang]:
            raise CrosstopicError(
                f"no document in {lang!r} has an embedding; add them, or leave that language out"
            )
    return embeddings, origins


def _occurrences(corpus: Corpus) -> Any:
    return occurrences(token_words(corpus), corpus.document_offsets, word_offsets(corpus)[-1])


def _rarity(corpus: Corpus, occurs: Any) -> Floats:
    """Return the share of its language's documents that lack each word, with one more that does.

    The usual logarithm would favour the rare words, which an encoder knows least.
    """
    sizes = np.bincount(corpus.document_languages, minlength=len(corpus.languages))
    spread = occurs.sum(axis=0) / (1 + sizes.repeat(np.diff(word_offsets(corpus))))
    return np.asarray(1 - spread, np.float32)


def _principal_axes(blocks: Iterable[Floats], most: int) -> Floats:
    """Return the (dimension, feature) axes of some blocks of centred rows."""
    variances, axes = np.linalg.eigh(sum(block.T @ block for block in blocks))
    spanned = int(np.count_nonzero(variances > 1e-6 * variances[-1]))
    axes = axes[:, ::-1][:, : max(1, min(most, spanned))]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return axes.astype(np.float32)


def _in_context(occurs: Any, documents: Floats) -> Floats:
    """Return each word's mean of the (document, feature) vectors of the documents that have it."""
    spread = occurs.T @ documents.any(axis=1).astype(np.float64)
    return np.asarray(occurs.T @ documents / (spread + _BLANK_DOCUMENTS)[:, None])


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
