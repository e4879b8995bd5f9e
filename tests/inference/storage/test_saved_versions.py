"""Fits saved in each format version still open whole. Never write a release's files again."""

import json
from pathlib import Path

import numpy as np
import pytest

from crosstopic.inference import load
from crosstopic.inference.internal import fit_state, installed_software
from crosstopic.inference.state import UNRECORDED
from crosstopic.inference.storage.schema import VERSION

SAVED = Path(__file__).parent / "saved"
EXPECTED = json.loads((SAVED / "expected.json").read_text(encoding="utf-8"))


def test_every_version_has_a_saved_fit():
    versions = {name.partition("-")[0] for name in EXPECTED}
    assert versions == {f"v{version}" for version in range(1, VERSION + 1)}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_fit_opens_whole_and_goes_on(name, tmp_path):
    result, expected = load(SAVED / f"{name}.fit"), EXPECTED[name]
    np.testing.assert_array_equal(result.assignments, expected["assignments"])
    np.testing.assert_allclose(result.log_joint, expected["log_joint"])
    np.testing.assert_allclose(result.topic_word("de", 0), expected["topic_word_de"])
    assert sorted(result.trace) == expected["trace"]
    np.testing.assert_array_equal(result.trace["assignments"][:, -1], expected["assignments"])
    assert result.corpus.documents["text"][3] == "Schlechtes Wetter auf der Straße."
    assert result.corpus.encode([{"lang": "de", "text": "Die Straßen"}]).num_tokens == 1
    result.resume(10).save(tmp_path / "fit")
    longer = load(tmp_path / "fit")
    assert list(longer.trace["draw"]) == [10, 20, 30]
    assert longer.reference_chain == result.reference_chain
    assert np.isfinite(longer.transform(result.corpus.documents[:4])).all()
    if "doc_topic" in expected:  # of the files that saved_fits.py wrote
        np.testing.assert_allclose(result.doc_topic(smooth=True), expected["doc_topic"])
        assert result.topic_names == longer.topic_names == expected["topic_names"]
    if "classes" in expected:
        assert list(longer.predict_proba(result.corpus.documents)) == expected["classes"]


def test_a_retired_samplers_chains_go_to_its_successor():
    assert fit_state(load(SAVED / "v2-retired-sampler.fit")).options.sampler == "collapsed"


def test_a_fit_records_all_software_that_sampled_it(tmp_path):
    result = load(SAVED / "v1-supervised-forest.fit")
    assert fit_state(result.resume(0)).software == (UNRECORDED,)
    result.resume(1).resume(1).save(tmp_path / "run")
    assert fit_state(load(tmp_path / "run")).software == (UNRECORDED, installed_software())
