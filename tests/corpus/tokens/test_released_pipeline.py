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
