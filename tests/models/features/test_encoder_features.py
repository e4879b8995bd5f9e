"""Documents' features from their words' vectors, against the definition."""

import numpy as np
import pytest
import tiny

from crosstopic.corpus import Corpus, CrosstopicError, Encoder
from crosstopic.models.features import encoder as encoder_features
from crosstopic.models.features.encoder import EncoderFeatures

CORPUS = Corpus([*tiny.planted_documents(), *tiny.documents("en:", "de: unknown")])
WORDS = [f"{topic}_{word}" for topic in range(3) for word in range(5)]
MEANINGS = np.eye(8)[:3].repeat(5, axis=0) + 0.2 * np.random.default_rng(0).normal(size=(15, 8))
ENCODER = Encoder.from_vectors(
    {
        lang: ([lang + word for word in WORDS], MEANINGS + 2 * np.eye(8)[axis])
        for lang, axis in (("en", 6), ("de", 7))
    }
)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_features_are_the_centred_means_of_word_vectors_in_other_axes(monkeypatch):
    monkeypatch.setattr(encoder_features, "_DOCUMENTS_AT_ONCE", 7)
    expected, documents = np.zeros((48, 8)), CORPUS.documents
    for lang in CORPUS.languages:
        texts = documents.tokens[documents.lang == lang]
        for row, words in texts[:-1].items():
            spread = np.array([sum(word in text for text in texts) for word in words])
            idf = np.log((1 + len(texts)) / (1 + spread)) + 1
            expected[row] = idf @ unit(ENCODER.embed(words, lang)) / idf.sum()
        expected[texts.index[:-1]] -= expected[texts.index[:-1]].mean(axis=0)
    found = EncoderFeatures.of(CORPUS, ENCODER).for_corpus(CORPUS)
    # The vectors are kept to three digits.
    np.testing.assert_allclose(
        found[:48] @ found[:48].T, unit(expected) @ unit(expected).T, atol=0.01
    )
    assert not found[48:].any()


def test_the_first_axes_hold_the_topics_and_not_the_language():
    found = EncoderFeatures.of(CORPUS, ENCODER, num_features=2).for_corpus(CORPUS)
    assert found.shape == (50, 2)
    assert np.median((found[:48:2] * found[1:48:2]).sum(axis=1)) > 0.9


def test_saved_features_serve_unseen_documents_without_the_encoder():
    features = EncoderFeatures.of(CORPUS, ENCODER)
    restored = EncoderFeatures.from_arrays(features.to_arrays(), CORPUS)
    unseen = CORPUS.encode(CORPUS.documents.iloc[[5, 2]])
    np.testing.assert_allclose(restored.for_corpus(unseen), features.for_corpus(CORPUS)[[5, 2]])
    with pytest.raises(CrosstopicError, match="encoder's idf"):
        EncoderFeatures.from_arrays(features.to_arrays() | {"idf": features.idf[1:]}, CORPUS)


def test_one_document_of_each_language_has_no_direction():
    corpus = tiny.corpus("en: en0_0 en1_0", "de: de0_0")
    assert not EncoderFeatures.of(corpus, ENCODER).for_corpus(corpus).any()
