"""What keeps a large fit small changes no result."""

import pickle
import sys
import tempfile
from unittest import mock

import numpy as np
import psutil
import pytest
import tiny
from numba import njit
from scipy import sparse

from crosstopic.corpus import Corpus, arrays
from crosstopic.inference import fit, load
from crosstopic.inference.arrays import counts
from crosstopic.inference.arrays.chain import Block, compact
from crosstopic.inference.internal import fit_state
from crosstopic.inference.kernels.compiler import on_compiling
from crosstopic.models import PLTM, TreePLTM

LEXICON = tiny.planted_lexicon()


def test_small_pieces_give_the_same_corpus_and_fit(monkeypatch):
    documents = [*tiny.documents("en:"), *tiny.planted_documents(), *tiny.documents("de: a", "de:")]

    def run():
        result = fit(PLTM(3, alpha=0.5), Corpus(documents, min_df=8), num_sweeps=5, num_chains=1)
        return result.corpus.fingerprint, result.assignments.tolist(), result.log_joint.tolist()

    whole = run()
    monkeypatch.setattr(arrays, "_FEWEST_TOKENS", 5)
    monkeypatch.setattr(counts, "_FEWEST_AT_ONCE", 50)
    assert run() == whole


@pytest.mark.parametrize(
    ("model", "sampler"), [(PLTM(3, alpha=0.5), "collapsed"), (TreePLTM(3, LEXICON), "partial")]
)
def test_arrays_in_files_give_the_same_fit(monkeypatch, tmp_path, model, sampler):
    documents = [*tiny.planted_documents(), *tiny.documents("de: de0_0 de0_1", "en:")]

    def run():
        options = {"num_chains": 2, "workers": 2, "sampler": sampler}
        fit(model, Corpus(documents), num_sweeps=12, checkpoint=tmp_path / "fit", **options)
        return load(tmp_path / "fit").resume(18)

    whole = run()
    monkeypatch.setattr(arrays, "_FEWEST_BYTES", 1)
    monkeypatch.setattr(arrays, "_PIECE", 700)
    result = run()
    chain = fit_state(result).chains[0]
    kept = chain.topics, chain.sums.draws[0].topics, chain.sums.blocks[-1].tables["documents"].data
    assert all(map(arrays.release, (*kept, result.corpus.word_ids))) == (sys.platform != "win32")
    assert result.trace.identical(whole.trace)
    np.testing.assert_array_equal(result.assignments, whole.assignments)
    np.testing.assert_array_equal(result.posterior.doc_topic(), whole.posterior.doc_topic())
    np.testing.assert_array_equal(
        *(each.posterior.interval("doc_topic") for each in (result, whole))
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems drop the pages when they like")
def test_an_array_that_is_set_aside_is_resident_only_while_it_is_read():
    values, process = np.arange(2**22), psutil.Process()
    aside = arrays.set_aside(values)
    assert aside.sum() == values.sum()
    read = process.memory_info().rss
    assert sum(aside[some].sum() for some in arrays.paged(aside)) == values.sum()
    assert read - process.memory_info().rss > values.nbytes / 2
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(aside)), values)


def test_an_array_stays_in_memory_without_room_or_files_to_spare(monkeypatch, tmp_path):
    resource, values = pytest.importorskip("resource"), np.ones(2**20)
    with mock.patch.object(resource, "getrlimit", return_value=(4, 4)):
        assert arrays.set_aside(values) is values
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert arrays.set_aside(values) is values


def test_many_arrays_leave_half_of_the_descriptors(monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(arrays, "_FEWEST_BYTES", 1)
    with mock.patch.object(resource, "getrlimit", return_value=(256, 256)):
        mapped = [arrays.set_aside(np.ones(3)) for _ in range(200)]
    assert sum(map(arrays.release, mapped)) <= 128


def test_what_was_written_to_another_mapping_is_kept(tmp_path):
    np.save(tmp_path / "zeros.npy", np.zeros(9))
    private = np.load(tmp_path / "zeros.npy", mmap_mode="c")
    private[:] = 1
    assert arrays.set_aside(private).sum() == 9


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
