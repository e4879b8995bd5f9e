from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted import planted

from crosstopic.analysis import TransferVerdict, retrieval
from crosstopic.analysis.diagnostics.grading import Reading, grading, weighed
from crosstopic.analysis.diagnostics.weighing import Measures, Target
from crosstopic.analysis.measures.quality import retrieval_hits
from crosstopic.analysis.prose import number, percent
from crosstopic.analysis.reports.contents import take_measures
from crosstopic.analysis.reports.findings import findings
from crosstopic.corpus import Corpus
from crosstopic.inference import fit
from crosstopic.models import MLSLDA, PLTM

DOCUMENTS = planted(10, 500, 30, 0.1, 0.02, seed=0, words=200)
TRAIN, TEST = (part for _, part in DOCUMENTS.groupby(DOCUMENTS.link.astype(int) >= 200))
OPTIONS = {"num_sweeps": 80, "num_chains": 1}


@pytest.fixture(scope="module")
def result():
    return fit(PLTM(10, alpha=0.1), Corpus(TRAIN), **OPTIONS)


@pytest.mark.parametrize(
    ("cvl", "verdict", "p_value", "independent", "expected"),
    [
        (0.94, "no transfer", 0.2, True, "none"),
        (0.93, "transfer", 0.0001, True, "none"),
        (0.87, "transfer", 0.0001, True, "weak"),
        (0.75, "transfer", 0.0001, True, "moderate"),
        (0.5, "transfer", 0.0001, True, "strong"),
        (0.5, "inconclusive", 0.04, True, "unknown"),
        (0.5, "inconclusive", 0.0001, False, "unknown"),
    ],
)
def test_the_size_of_a_gain_decides(result, cvl, verdict, p_value, independent, expected):
    test = TransferVerdict(verdict, "", "en", "de", cvl, 0.95, 0.95 - cvl, p_value=p_value)
    own = Target("de", replace(test, independent=independent, num_pairs=500))
    graded = grading(Measures(result, None, "en", False, False, 0), own)
    assert graded.grade == expected and graded.steps


def test_the_middle_of_the_evidence_is_the_verdict():
    lucky, idle = Reading("classifier", "", 1.0), Reading("translations", "", 0.0)
    found, shared = Reading("retrieval", "", 0.3, True), Reading("alignment", "", 0.9, True)
    assert weighed((lucky,), True)[0] == weighed((), True)[0] == "unknown"
    assert weighed((lucky, idle), True)[0] == weighed((shared,), False)[0] == "none"
    grade, reason = weighed((idle, found, shared, Reading("classifier", "")), True)
    assert grade == "moderate" and "disagree" in reason


def test_unknown_words_can_hide_transfer_but_not_feign_it(result):
    found = Measures(result, None, "en", False, True, 0, unread={"de"})
    for hits, expected in ((0.02, "unknown"), (0.9, "strong")):
        own = Target("de", retrieval=hits, retrieval_chance=0.01, retrieval_in_field=hits)
        graded = grading(found, own)
        assert graded.grade == expected
    assert "one kind of evidence" in graded.reason
    assert "No single topic is shown to be shared" in graded.steps[-1]


@pytest.mark.parametrize(("high", "tone"), [(0.95, "good"), (1.05, "bad")])
def test_a_lower_error_within_the_noise_is_no_success(high, tone):
    rated = TRAIN.assign(response=np.arange(len(TRAIN)) % 5)
    found = Measures(
        fit(MLSLDA(2), Corpus(rated), **OPTIONS | {"num_sweeps": 0}), 0, "en", False, True, 0
    )
    found.prediction = pd.DataFrame({"error": 0.9, "high": high, "baseline": 1.0}, ["en"])
    assert findings(found)[-1].tone == tone


def test_a_prediction_neither_claims_transfer_nor_names_an_unsure_topic(monkeypatch):
    rated = Corpus(TRAIN.assign(response=np.arange(len(TRAIN)) % 5))
    result = fit(MLSLDA(3, alpha=0.1), rated, **OPTIONS | {"num_sweeps": 0})
    found = Measures(result, 0, "en", False, True, 0, [Target("de")])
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
    assert real.badge == "transfer" and real.grade in ("moderate", "strong")
    assert null.badge != "transfer" and null.grade in ("none", "unknown")


def test_retrieval_in_a_field_is_that_of_a_test_set_of_its_size(result):
    whole = retrieval_hits(result, TEST)
    thirds = [retrieval(result, part) for _, part in TEST.groupby(TEST.link.astype(int) % 3)]
    error = 3 * 0.5 / np.sqrt(300)
    assert whole.attrs["in_field"] == pytest.approx(np.mean(thirds), abs=error)
    assert whole.mean() < np.mean(thirds) - error
