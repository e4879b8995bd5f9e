"""Documents' features from their words' vectors, against the definition."""

import numpy as np
import pytest
import tiny
from scipy import linalg

from crosstopic.corpus import Corpus, CrosstopicError, Encoder
from crosstopic.models.features import encoder as encoder_features
from crosstopic.models.features.encoder import EncoderFeatures
from crosstopic.models.features.space import shared_space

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


def test_in_one_language_a_word_is_its_vector_and_the_mean_of_its_documents(monkeypatch):
    monkeypatch.setattr(encoder_features, "_DOCUMENTS_AT_ONCE", 7)
    corpus = Corpus(CORPUS.documents[CORPUS.documents.lang == "en"])
    words = corpus.vocabulary["en"]
    counts = np.array([[text.count(word) for word in words] for text in corpus.documents.tokens])
    occurs, vectors = counts[:-1] > 0, unit(ENCODER.embed(words, "en"))
    weights = counts[:-1] * (1 - occurs.sum(axis=0) / (len(corpus) + 1))

    def documents(vectors):
        means = weights @ vectors / weights.sum(axis=1, keepdims=True)
        return unit(means - means.mean(axis=0))

    in_context = occurs.T @ documents(vectors) / (occurs.sum(axis=0) + 2)[:, None]
    expected = documents(in_context + vectors / 2)
    found = EncoderFeatures.of(corpus, ENCODER).for_corpus(corpus)
    # The vectors are kept to three digits.
    np.testing.assert_allclose(found[:-1] @ found[:-1].T, expected @ expected.T, atol=0.01)
    assert not found[-1].any()


def test_languages_meet_at_their_subjects_though_they_differ_in_how_common_those_are():
    generator = np.random.default_rng(0)
    subjects = np.concatenate([generator.choice(4, 400, p=p) for p in (None, [0.7, 0.1, 0.1, 0.1])])
    vectors = np.eye(8)[subjects] + 0.2 * generator.normal(size=(800, 8))
    vectors[400:] = vectors[400:] @ linalg.expm(0.4 * (np.eye(8, k=1) - np.eye(8, k=-1)))
    sides = [own - own.mean(axis=0) for own in (vectors[:400], vectors[400:])]
    shifts, turns = shared_space(np.vstack(sides), np.arange(2).repeat(400), 3)

    def gap(left, right):
        centres = [
            [own[labels == subject].mean(axis=0) for subject in range(4)]
            for own, labels in zip((left, right), subjects.reshape(2, -1), strict=True)
        ]
        return np.linalg.norm(np.subtract(*centres), axis=1).mean()

    assert gap(*(sides[at] @ turns[at] + shifts[at] for at in (0, 1))) < 0.6 * gap(*sides)
    np.testing.assert_allclose(turns[1] @ turns[1].T, np.eye(8), atol=1e-9)
    assert not shifts[2].any()  # a language without documents stays where it is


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
