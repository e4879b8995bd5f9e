"""On pure noise, only documents that were trained on can find their partners."""

import numpy as np
import pandas as pd
import pytest
from command_line import succeed

from crosstopic.analysis import (
    LeakageWarning,
    adaptation,
    choose_topics,
    compare,
    evaluate,
    report,
    retrieval,
)
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import fit
from crosstopic.models import PLTM

QUICK = {"num_sweeps": 2, "num_chains": 2}


def noise(seed, size=40):
    words = np.random.default_rng(seed).integers(0, 600, (size, 2, 30))
    return pd.DataFrame(
        {"lang": lang, "link": f"{seed}-{link}", "text": " ".join(f"w{word}" for word in own)}
        for link, pair in enumerate(words)
        for lang, own in zip(("en", "de"), pair, strict=True)
    )


TRAIN, FRESH = noise(0), noise(1)
MIXED = pd.concat([FRESH, TRAIN[:20]], ignore_index=True)
SOME, ALL = "20 of 100 test documents are in the training set", "80 of 80 .* in the training set"


@pytest.fixture(scope="module")
def result():
    return fit(PLTM(20, alpha=0.1), Corpus(TRAIN), num_sweeps=50, num_chains=1)


@pytest.mark.filterwarnings("error::crosstopic.analysis.LeakageWarning")
def test_evaluate_scores_only_what_is_new(result):
    names = ["retrieval", "heldout"]
    clean = evaluate(result, names, test=FRESH)
    flattered = evaluate(result, names, test=TRAIN, keep_seen=True)
    assert clean["retrieval"] < 0.2 < flattered["retrieval"]
    with pytest.warns(LeakageWarning, match=SOME):
        found = evaluate(result, names, test=MIXED, vocabulary=result.corpus)
    assert found.table.equals(clean.table) and SOME in found.notes[0]
    with pytest.warns(LeakageWarning), pytest.raises(CrosstopicError, match=ALL):
        evaluate(result, "retrieval", test=TRAIN)
    assert "flatters" in evaluate(result, "cnpmi", reference=TRAIN).notes[0]


def test_single_figures_leave_out_what_was_trained_on(result):
    for measure in (
        result.score,
        result.posterior.score,
        lambda documents: retrieval(result, documents),
        lambda documents: adaptation(result, documents).language_accuracy,
    ):
        with pytest.warns(LeakageWarning, match="20 of 100 .* leaves them out"):
            assert measure(MIXED) == measure(FRESH)
        with pytest.raises(CrosstopicError, match=f"{ALL} too, and .* has not seen"):
            measure(TRAIN)
    with pytest.warns(LeakageWarning) as caught:
        result.score(MIXED), retrieval(result, MIXED)
    assert [each.filename for each in caught] == [__file__] * 2


@pytest.mark.filterwarnings("ignore::crosstopic.analysis.LeakageWarning")
def test_a_report_and_analyze_give_no_figure_for_the_training_file(result, tmp_path):
    report(result, tmp_path / "report.html", test=TRAIN)
    assert "80 of 80 test documents" in (tmp_path / "report.html").read_text(encoding="utf-8")
    result.save(tmp_path / "run")
    TRAIN.to_csv(tmp_path / "train.csv", index=False)
    found = succeed("analyze --json", tmp_path / "run", "--test", tmp_path / "train.csv").json()
    assert any("none is scored" in note for note in found["notes"])
    assert found["targets"]["de"]["retrieval"] is None


def test_comparisons_keep_the_sets_apart():
    def sizes(train, test, match):
        with pytest.warns(LeakageWarning, match=match):
            notes = compare([PLTM(2)], train, test=test, **QUICK).attrs["notes"]
        assert any(match in note for note in notes)
        return notes[0]

    assert "80 test documents" in sizes(TRAIN, MIXED, "they are not scored")
    assert "60 training documents" in sizes(TRAIN, TRAIN[:20], "taken out of it")
    with pytest.raises(CrosstopicError, match=ALL):
        compare([PLTM(2)], TRAIN, test=TRAIN, **QUICK)
    with pytest.raises(CrosstopicError, match=ALL):
        choose_topics(PLTM(2), TRAIN, [2, 3], test=TRAIN, **QUICK)
