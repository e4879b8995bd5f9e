"""What version 0.1 saved opens whole, and its chains go on where they were.

The kernels fuse and reorder no operation, so draws do not depend on the processor. Another maths
library may round a logarithm differently, so real numbers are compared to 1e-7.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import released_fits
from released_fits import CHECKPOINTED, DOCUMENTS, FURTHER_SWEEPS, RUNS

from crosstopic.corpus import Corpus
from crosstopic.inference import load

SAVED = Path(__file__).parent / "saved" / "release"
EXPECTED = json.loads((SAVED / "expected.json").read_text(encoding="utf-8"))
SAMPLED_ANEW = ("transform", "score", "predict")  # draws of unseen documents, which are not stored

pytestmark = pytest.mark.filterwarnings("ignore:topics split by language")


@pytest.mark.parametrize("name", [*RUNS, "checkpoint"])
def test_a_released_fit_opens_whole_and_resumes_as_it_did(name):
    result = load(SAVED / f"{name}.fit")
    model, _ = RUNS[CHECKPOINTED if name == "checkpoint" else name]
    assert (result.model_name, result.num_topics) == (type(model).__name__, model.num_topics)
    pd.testing.assert_frame_equal(result.corpus.documents, Corpus(DOCUMENTS).documents)
    values = released_fits.record(result)
    values["resumed"] = result.resume(FURTHER_SWEEPS).assignments
    for what, expected in EXPECTED[name].items():
        if what in SAMPLED_ANEW:
            assert values[what].shape == np.shape(expected) and np.isfinite(values[what]).all()
        else:
            np.testing.assert_allclose(values[what], expected, rtol=1e-7, err_msg=what)


def test_a_released_checkpoint_ends_where_the_unbroken_run_did(tmp_path):
    saved = load(SAVED / "checkpoint.fit")
    assert (saved.num_sweeps, saved.planned_sweeps) == (13, 20)
    saved.resume(7, checkpoint=tmp_path / "checkpoint")
    finished = load(tmp_path / "checkpoint")
    np.testing.assert_array_equal(finished.assignments, EXPECTED[CHECKPOINTED]["assignments"])
