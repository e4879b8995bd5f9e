from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted import planted

from crosstopic.analysis import retrieval
from crosstopic.analysis.measures.quality import retrieval_hits
from crosstopic.analysis.prose import number, percent
from crosstopic.analysis.reports.contents import take_measures
from crosstopic.analysis.reports.findings import findings
from crosstopic.analysis.reports.measures import Measures, Target
from crosstopic.analysis.verdicts.grades import Classifier, Evidence, Retrieval, graded
from crosstopic.analysis.verdicts.sentences import next_steps, reason, topic_reason
from crosstopic.corpus import Corpus
from crosstopic.inference import fit
from crosstopic.models import MLSLDA, PLTM

DOCUMENTS = planted(10, 500, 30, 0.1, 0.02, seed=0, words=200)
TRAIN, TEST = (part for _, part in DOCUMENTS.groupby(DOCUMENTS.link.astype(int) >= 200))
OPTIONS = {"num_sweeps": 80, "num_chains": 1}
TIED = Evidence("en", "de", ("word",), 10)
LOST, FOUND = Retrieval(0.02, 100, 0.02, 100), Retrieval(0.9, 100, 0.9, 100)


@pytest.fixture(scope="module")
def result():
    return fit(PLTM(10, alpha=0.1), Corpus(TRAIN), **OPTIONS)


@pytest.mark.parametrize(
    ("evidence", "grade"),
    [
        ({}, "unknown"),
        ({"similarity": -0.1}, "none"),
        ({"similarity": 0.2}, "weak"),
        ({"similarity": 0.5}, "moderate"),
        ({"similarity": 0.8}, "strong"),
        ({"similarity": 0.8, "ties": ()}, "none"),
        ({"similarity": 0.5, "retrieval": FOUND}, "moderate"),
        ({"similarity": 0.8, "retrieval": LOST}, "none"),
        ({"similarity": 0.8, "retrieval": Retrieval(0.0, 5, 0.0, 5)}, "strong"),
        ({"classifier": Classifier(0.1, 0.07, 0.67, 0.67, 500)}, "strong"),
        ({"classifier": Classifier(0.4, 0.45, 0.5, 0.5, 500)}, "unknown"),
        # Unknown words can hide transfer, but cannot feign it.
        ({"retrieval": LOST, "unread": True}, "unknown"),
        ({"retrieval": FOUND, "unread": True}, "strong"),
    ],
)
def test_the_grade_follows_from_the_evidence(evidence, grade):
    verdict = graded(replace(TIED, **evidence))
    assert verdict.grade == grade and (grade == "strong" or list(next_steps(verdict)))


def test_one_topic_is_not_blamed_on_the_dictionary():
    verdict = graded(replace(TIED, num_topics=1, similarity=0.0))
    assert list(next_steps(verdict)) == ["Fit two topics or more."]


def test_the_middle_of_the_evidence_is_the_verdict():
    carried = Classifier(0.1, 0.1, 0.5, 0.5, 500)
    verdict = graded(replace(TIED, similarity=0.5, retrieval=LOST, classifier=carried))
    assert verdict.grade == "moderate" and "disagree" in reason(verdict)


@pytest.mark.parametrize(
    ("verdict", "similarity", "share", "words"),
    [
        ("shared", 0.5, 0.1, "0.50, by links. From 0.5 up"),
        ("unknown", 0.499, 0.1, "0.49, by links: only partly alike"),
        ("unknown", None, 0.1, "no evidence"),
        ("misaligned", 0.2, 0.1, "count as unalike"),
        ("misaligned", 0.55, 0.1, "matches another topic far better"),
        ("one-language", 0.9, 0.005, "German uses it less than a tenth"),
        ("one-language", 0.4, 0.5, "English uses it less than a third"),
    ],
)
def test_a_topics_verdict_has_its_own_reason(verdict, similarity, share, words):
    row = {"verdict": verdict, "similarity": similarity, "evidence": "links", "target": "de"}
    assert words in topic_reason(row | {"share_source": 0.1, "share_target": share}, "en")


@pytest.mark.parametrize(("high", "tone"), [(0.95, "good"), (1.05, "bad")])
def test_a_lower_error_within_the_noise_is_no_success(high, tone):
    rated = TRAIN.assign(response=np.arange(len(TRAIN)) % 5)
    found = Measures(fit(MLSLDA(2), Corpus(rated), **OPTIONS | {"num_sweeps": 0}), 0, "en", 0)
    found.prediction = pd.DataFrame({"error": 0.9, "high": high, "baseline": 1.0}, ["en"])
    assert findings(found)[-1].tone == tone


def test_a_prediction_neither_claims_transfer_nor_names_an_unsure_topic(monkeypatch):
    rated = Corpus(TRAIN.assign(response=np.arange(len(TRAIN)) % 5))
    result = fit(MLSLDA(3, alpha=0.1), rated, **OPTIONS | {"num_sweeps": 0})
    found = Measures(result, 0, "en", 0, [Target("de", graded(TIED))])
    found.prediction = pd.DataFrame({"error": 0.5, "high": 0.6, "baseline": 1.0}, ["en", "de"])
    table = pd.DataFrame({"eta": [6, 5, 1], "lower": [-4, 4, 0], "upper": [16, 6, 2]})
    monkeypatch.setattr(type(result), "coefficients", lambda *_: table)
    said = findings(found)[-1]
    assert said.headline.endswith("in English and German, which alone does not show transfer.")
    assert "Topic 1 goes most surely with high responses, and topic 2" in said.detail
    table["upper"] += 3
    assert "their intervals overlap" in findings(found)[-1].detail


def test_a_percentage_rounds_as_its_share_does():
    assert (number(0.885), percent(0.885)) == ("0.89", "89%")


def test_true_links_are_graded_as_transfer_and_shuffled_ones_are_not(result):
    generator = np.random.default_rng(0)
    links = TRAIN.groupby("lang").link.transform(lambda own: generator.permutation(own.tolist()))
    shuffled = fit(PLTM(10, alpha=0.1), Corpus(TRAIN.assign(link=links)), **OPTIONS)
    real, null = (findings(take_measures(each, test=TEST))[0] for each in (result, shuffled))
    assert real.grade == "strong" and null.grade == "none"


def test_retrieval_in_a_field_is_that_of_a_test_set_of_its_size(result):
    whole = retrieval_hits(result, TEST)
    thirds = [retrieval(result, part) for _, part in TEST.groupby(TEST.link.astype(int) % 3)]
    error = 3 * 0.5 / np.sqrt(300)
    assert whole.attrs["in_field"] == pytest.approx(np.mean(thirds), abs=error)
    assert whole.mean() < np.mean(thirds) - error
