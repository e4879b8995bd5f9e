"""The file holds a corpus that version 0.1 stored, and the word ids that it gave to new text."""

import json
from pathlib import Path

import numpy as np
import pytest

from crosstopic.corpus import Corpus

SAVED = json.loads((Path(__file__).parent / "saved" / "release.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def released():
    arrays = {name: np.array(values, dtype) for name, (dtype, values) in SAVED["arrays"].items()}
    return Corpus._from_state(SAVED["meta"], arrays)


def test_a_released_corpus_keeps_its_rules_even_when_saved_again(released):
    for corpus in (released, Corpus._from_state(*released._to_state())):
        new = corpus.encode(SAVED["new"])
        assert new.word_ids.tolist() == SAVED["word_ids"]
        assert new.unknown_counts.tolist() == SAVED["unknown_counts"]
        assert corpus.fingerprint == SAVED["fingerprint"]


@pytest.mark.filterwarnings("ignore::crosstopic.corpus.CrosstopicWarning")
@pytest.mark.parametrize(
    ("options", "is_same"),
    [
        ({}, True),
        ({"stem": False}, False),
        ({"stop_words": None}, False),
        ({"max_df": {"en": 0}}, False),
    ],
)
def test_the_input_of_a_released_run_is_recognised_on_resuming(released, options, is_same):
    corpus = Corpus(SAVED["rows"], **options)
    assert corpus.fingerprint != released.fingerprint
    assert (corpus._by_the_rules_of(released).fingerprint == released.fingerprint) == is_same
