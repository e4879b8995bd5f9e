import numpy as np
import pytest
import tiny
from enumeration import mean_errors

from crosstopic.analysis import evaluate
from crosstopic.analysis.measures.classes import calibration_error
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import fit
from crosstopic.models import MLSLDA


def test_accuracy_matches_labels_by_their_text_and_counts_unknown_ones_as_wrong():
    train = tiny.labelled_documents((1, 2, 3))
    model = MLSLDA(3, tiny.planted_lexicon(), alpha=0.2, target="label")
    result = fit(model, Corpus(train), num_sweeps=30, num_chains=1)
    test = train.assign(label=train.label.astype(str))
    test.loc[[1, 3], "label"] = ["4", None]
    scored = test[test.lang == "de"].dropna()
    table = evaluate(result, ["accuracy", "calibration_error"], test=test, keep_seen=True).table
    assert table.value["accuracy"] == np.mean(result.predict(scored).astype(str) == scored.label)
    assert table.baseline["accuracy"] == np.mean(scored.label == str(train.label.mode()[0]))
    with pytest.raises(CrosstopicError, match="no test document in de has a class of the fit"):
        evaluate(result, "accuracy", test=test.assign(label="other"), keep_seen=True)


@pytest.mark.parametrize("excess", [0.0, 0.2])
def test_the_calibration_error_is_the_overconfidence_or_else_its_baseline(excess):
    generator, errors = np.random.default_rng(0), []
    for _ in range(200):
        confidence = generator.uniform(0.5, 0.95, 1000)
        score = calibration_error(confidence, generator.random(1000) < confidence - excess)
        errors.append(score.value - (excess or score.baseline))
    assert mean_errors(errors, 0) < 4.5
