import math

import numpy as np
import pandas as pd
import pytest
import tiny
from sklearn.svm import LinearSVC

from crosstopic.analysis import adaptation
from crosstopic.analysis.measures import classifiers
from crosstopic.analysis.measures.classifiers import Classifier, language_accuracy
from crosstopic.analysis.measures.domain_adaptation import complexity_term
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.fits import from_assignments
from crosstopic.models import LDA, PLTM


def labelled(num_pairs, seed):
    """Return planted documents, each labelled with the commonest topic of its link."""
    rows = pd.DataFrame(tiny.planted_documents(num_pairs, seed=seed))
    topics = rows.tokens.explode().str[2].groupby(rows.link).agg(lambda each: each.mode()[0])
    return rows.assign(label="class " + rows.link.map(topics))


def planted(model, shift):
    corpus = Corpus(tiny.planted_documents(40))
    tokens = corpus.tokens()
    topics = tokens.word.str[2].astype(int) + shift * (tokens.lang == "de")
    return from_assignments(model, corpus, topics % model.num_topics)


RESULT, TEST = planted(PLTM(3, alpha=0.2), 0), labelled(90, seed=1).iloc[:-20]


@pytest.fixture(scope="module")
def found():
    return adaptation(RESULT, TEST, source="en", target="de")


def test_the_figures_equal_their_definitions(monkeypatch):
    monkeypatch.setattr(classifiers, "_COSTS", (1.0,))
    rows = TEST[(TEST.lang == "en") | (TEST.index < 80)]
    found = adaptation(RESULT, rows, delta=0.1, num_sweeps=20, seed=2)
    features, english = (
        RESULT.transform(rows, num_sweeps=20, seed=2),
        (rows.lang == "en").to_numpy(),
    )
    np.testing.assert_array_equal(found.features, features)
    m = english.sum()
    complexity = math.sqrt(4 / m * (3 * math.log(2 * math.e * m / 3) + math.log(4 / 0.1)))
    divergence = 2 * max(0, 2 * found.language_accuracy - 1)
    weights = np.where(english, len(rows) / 2 / m, len(rows) / 2 / (len(rows) - m))
    tasks = [(pd.Series(vars(found)), rows.label.to_numpy(str))]
    tasks += [(row, (rows.label == label).to_numpy()) for label, row in found.by_class.iterrows()]
    assert len(tasks) == 4
    for figures, labels in tasks:
        wrong = LinearSVC().fit(features[english], labels[english]).predict(features) != labels
        joint = LinearSVC().fit(features, labels, weights).predict(features) != labels
        assert figures.source_risk == pytest.approx(wrong[english].mean())
        assert figures.target_risk == pytest.approx(wrong[~english].mean())
        assert figures.joint_risk == pytest.approx(joint[english].mean() + joint[~english].mean())
        terms = figures.source_risk + divergence + figures.joint_risk + complexity
        assert figures.bound == pytest.approx(terms)
        assert figures.vacuous == (terms >= 1)
    assert (found.num_source, found.num_target) == (80, 40)
    german = found.documents[~english]
    assert found.target_risk == pytest.approx(np.mean(german.predicted != german.label))
    assert found.majority_risk == pytest.approx(1 - german.label.value_counts().max() / 40)


def test_aligned_topics_carry_a_classifier_and_shifted_ones_do_not(found):
    shifted = adaptation(planted(LDA(3, alpha=0.2), 1), TEST)
    assert found.target_risk < 0.2 < 0.8 < shifted.target_risk
    assert found.joint_risk < shifted.joint_risk


def test_segregated_topics_give_the_languages_away(found):
    # With a small α, a mixed document prefers one foreign topic, in which all its words are alike.
    apart = adaptation(planted(LDA(6, alpha=1.0), 3), TEST, num_sweeps=500)
    for name in ("language_accuracy", "language_accuracy_training", "language_accuracy_words"):
        assert getattr(apart, name) > 0.95
        assert getattr(found, name) < 0.7
    assert apart.h_divergence > 1.8
    assert "which is vacuous" in str(apart)


def test_samples_of_one_distribution_cannot_be_told_apart_at_ten_to_one():
    features = np.random.default_rng(0).dirichlet(np.full(20, 0.3), 2200)
    accuracy = language_accuracy(features, np.repeat([0, 1], [2000, 200]), np.arange(2200), 0)
    error = math.sqrt(0.25 / 2000 + 0.25 / 200) / 2
    assert abs(accuracy - 0.5) < 4 * error


def test_linked_documents_stay_in_one_fold():
    # A twin in training would be learnt under the other language, which scores far below 0.5.
    features = np.repeat(np.random.default_rng(0).dirichlet(np.full(50, 0.1), 60), 2, axis=0)
    assert language_accuracy(features, np.tile([0, 1], 60), np.arange(120) // 2, 0) == 0.5


def test_c_is_cross_validated():
    labels = np.repeat([0, 1], [45, 15])
    options = {"groups": np.arange(60), "weights": np.ones(60), "num_classes": 2, "seed": 0}
    for scale, expected in ((10, 0.1), (0.05, 100)):
        classifier = Classifier(scale * labels[:, None], labels, **options)
        assert classifier.costs == [expected] * 3
        assert not classifier.risks(scale * labels[:, None], labels).any()


def test_it_says_how_many_documents_the_complexity_needs(found):
    needed = found.documents_needed
    assert complexity_term(needed, 3, 0.05) < 1 <= complexity_term(needed - 1, 3, 0.05)
    few = adaptation(RESULT, TEST.head(40))
    assert f"it takes {needed} source documents" in str(few)
    assert complexity_term(900, 50, 0.05) > 1 > complexity_term(1000, 50, 0.05)
    assert complexity_term(10, 500, 0.05) > 1


def test_missing_labels_give_nan_with_a_note(found):
    some = adaptation(RESULT, TEST.assign(label=TEST.label.where(TEST.lang == "en")))
    assert np.isnan([some.target_risk, some.joint_risk, some.bound]).all()
    assert (some.source_risk, some.h_divergence) == (found.source_risk, found.h_divergence)
    assert some.documents.predicted.tolist() == found.documents.predicted.tolist()
    assert "no de document has a label" in str(some)
    none = adaptation(RESULT, TEST.drop(columns="label"))
    assert math.isnan(none.source_risk) and none.language_accuracy == found.language_accuracy
    assert "no en document has a label" in str(none)


def test_the_accuracies_in_training_can_be_spared(found):
    quick = adaptation(RESULT, TEST, source="en", target="de", in_training=False)
    assert np.isnan([quick.language_accuracy_training, quick.language_accuracy_words]).all()
    assert (quick.bound, quick.notes) == (found.bound, found.notes)


def test_labels_keep_some_classes():
    kept = ["class 0", "class 2"]
    chosen = adaptation(RESULT, TEST, labels=kept)
    assert sorted(chosen.by_class.index) == kept
    assert chosen.bound == adaptation(RESULT, TEST[TEST.label.isin(kept)]).bound
    assert chosen.by_class.bound.tolist() == pytest.approx([chosen.bound] * 2)


def test_rare_and_foreign_classes_are_errors_not_crashes():
    rows = TEST.head(60).copy()
    rows.loc[[0, 3], "label"] = ["once", "German only"]
    found = adaptation(RESULT, rows)
    assert found.by_class.target_risk["German only"] == pytest.approx(1 / 30)
    assert "1 de documents have a label that the source lacks" in str(found)


def test_a_tiny_training_corpus_gets_a_note():
    corpus = tiny.corpus("en: en0_0 en1_0 en2_0", "de: de0_0 de1_0 de2_0")
    result = from_assignments(LDA(3), corpus, [0, 1, 2] * 2)
    rows = TEST.head(30)
    found = adaptation(result, rows.assign(tokens=[[f"{w[:4]}0" for w in t] for t in rows.tokens]))
    assert math.isnan(found.language_accuracy_words)
    assert "language_accuracy_words is NaN, with too few words" in str(found)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (TEST.head(8), {}, "too few documents for a classifier: it needs 5 .* 'en' has 4"),
        (TEST[TEST.lang == "en"], {}, "none of the 80 documents is in 'de'"),
        (TEST.assign(label="same"), {}, "needs two classes"),
        (TEST.assign(label=TEST.id), {}, "two documents each"),
        (TEST, {"labels": ["class 0", "sport"]}, "no document has the label 'sport'"),
        (TEST, {"labels": "class 0"}, "two classes or more"),
        (TEST, {"delta": 0}, "delta"),
        (TEST, {"num_sweeps": 0}, "num_sweeps"),
        (TEST, {"target": "fr"}, "no language 'fr'"),
    ],
)
def test_mistakes_are_named(rows, options, message):
    with pytest.raises(CrosstopicError, match=message):
        adaptation(RESULT, rows, **options)
