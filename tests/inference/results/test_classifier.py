"""The classifier on top of the topics, on planted words and planted errors of the topics."""

from dataclasses import replace

import numpy as np
import pytest

from crosstopic.analysis.measures.classes import calibration_error
from crosstopic.inference.arrays.schedule import Tokens
from crosstopic.inference.results import classifier
from crosstopic.inference.results.classifier import Classifier, training_rows

SIZE, WORDS, LENGTH = 3000, 300, 12
OFFSETS = np.arange(3) * WORDS
LANGUAGES = np.arange(2).repeat(SIZE // 2)


def planted(of_class, of_subject):
    """Return documents whose words follow a class and, apart from it, a subject, by some shares.

    The topics are too sure. They are right in the second language less often, and err by subject.
    """
    generator = np.random.default_rng(0)
    classes, subjects = generator.integers(2, size=(2, SIZE, 1))
    kinds = generator.choice(3, (SIZE, LENGTH), p=[of_class, of_subject, 1 - of_class - of_subject])
    blocks = np.choose(kinds, [classes, 2 + subjects, 4 + generator.integers(2, size=kinds.shape)])
    words = 50 * blocks + generator.integers(50, size=kinds.shape) + WORDS * LANGUAGES[:, None]
    tokens = Tokens(words.ravel(), np.arange(SIZE + 1) * LENGTH, LANGUAGES)
    is_led = generator.random(SIZE) < np.where(LANGUAGES, 0.6, 0.3)
    guesses = np.where(is_led, subjects[:, 0], classes[:, 0])
    return tokens, classes[:, 0], 0.05 + 0.9 * np.eye(2)[guesses]


def in_second_language(tokens, classes, by_topics):
    learned = Classifier.of(tokens, OFFSETS, np.where(LANGUAGES, -1, classes), by_topics)
    table = learned.probabilities(tokens, by_topics)[LANGUAGES == 1]
    return table.max(axis=1), table.argmax(axis=1) == classes[LANGUAGES == 1]


def test_a_class_that_causes_the_words_is_learned_better_than_the_topics_know_it():
    confidence, right = in_second_language(*planted(0.25, 0.0))
    assert right.mean() > 0.9  # the topics have 0.7
    assert calibration_error(confidence, right).value < 0.05


def test_self_training_is_held_back_where_it_would_follow_the_subjects(monkeypatch):
    documents = planted(0.1, 0.6)
    assert in_second_language(*documents)[1].mean() > 0.68
    monkeypatch.setattr(classifier, "_kappa", lambda *_: 1.0)  # as if the trial had gone well
    assert in_second_language(*documents)[1].mean() < 0.6


def test_a_documents_scores_are_learned_without_it():
    tokens, _, members = planted(0.3, 0.3)
    bayes, without = classifier._NaiveBayes(tokens, OFFSETS), members.copy()
    without[-1] = 0
    words = np.unique(tokens.words[-LENGTH:])
    expected = bayes.table(without)[words].sum(axis=0) / len(words) ** 0.5
    assert bayes.scores(members)[-1] == pytest.approx(expected)


def test_a_fitted_document_does_not_confirm_its_own_guess():
    tokens, classes, by_topics = planted(0.25, 0.0)
    learned = Classifier.of(tokens, OFFSETS, np.where(LANGUAGES, -1, classes), by_topics)
    without, with_itself = (
        each.probabilities(tokens, by_topics).max(axis=1)
        for each in (learned, replace(learned, left_out={}))
    )
    assert len(learned.left_out) == SIZE
    assert (without < with_itself).mean() > 0.9


def test_a_sample_of_a_large_corpus_keeps_its_few_labels(monkeypatch):
    monkeypatch.setattr(classifier, "_MOST_TOKENS", 100)
    classes = np.repeat([0, 1, -1], [2, 2, 996])
    rows = training_rows(np.repeat([10, 0], 500), classes)
    assert len(rows) == 14 and rows[:4].tolist() == [0, 1, 2, 3] and rows.max() < 500
