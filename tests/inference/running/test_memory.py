"""What keeps a large fit small changes no result."""

import numpy as np
import tiny
from numba import njit
from scipy import sparse

from crosstopic.corpus import Corpus, pieces
from crosstopic.inference import fit
from crosstopic.inference.running.notices import on_compiling
from crosstopic.inference.structure import counts
from crosstopic.inference.structure.sums import Block, compact
from crosstopic.models import PLTM


def test_small_pieces_give_the_same_corpus_and_fit(monkeypatch):
    documents = [*tiny.documents("en:"), *tiny.planted_documents(), *tiny.documents("de: a", "de:")]

    def run():
        result = fit(PLTM(3, alpha=0.5), Corpus(documents, min_df=8), num_sweeps=5, num_chains=1)
        return result.corpus.fingerprint, result.assignments.tolist(), result.log_joint.tolist()

    whole = run()
    monkeypatch.setattr(pieces, "_FEWEST_TOKENS", 5)
    monkeypatch.setattr(counts, "_FEWEST_AT_ONCE", 50)
    assert run() == whole


def test_sums_widen_before_they_overflow():
    block = Block(5, 1, {"words": compact(sparse.csr_array([[2**31 - 1, 0, 3]]))}, {})
    assert block.tables["words"].dtype == np.int32
    assert (block + block).tables["words"].toarray().tolist() == [[2**32 - 2, 0, 6]]


def test_compiling_is_told_once():
    told, first, second = [], njit(lambda: 1), njit(lambda: 2)
    first()
    with on_compiling(lambda: told.append("compiling")):
        assert first() == 1 and not told
        assert second() + njit(lambda: 3)() == 5
    assert told == ["compiling"]
