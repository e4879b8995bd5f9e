from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import tiny

from crosstopic.analysis import (
    coherence,
    cvl_monitor,
    diversity,
    monitor,
    retrieval,
    transfer,
    transfer_verdict,
)
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import fit
from crosstopic.models import PLTM

CORPUS, UNSEEN = Corpus(tiny.planted_documents()), tiny.planted_documents(seed=1)
LEXICON = tiny.planted_lexicon()


def run(*monitors, corpus=CORPUS, num_sweeps=20):
    options = {"num_sweeps": num_sweeps, "num_chains": 2, "record_every": 5}
    return fit(PLTM(3, alpha=0.3), corpus, monitors=monitors, **options)


def test_cvl_is_traced_for_each_chain_and_changes_no_draw():
    result = run(cvl_monitor(cardinality=2), cvl_monitor(LEXICON), cvl_monitor(name="own"))
    np.testing.assert_array_equal(result.assignments, run().assignments)
    for sweep, chain in ((5, 0), (5, 1), (20, 1)):
        then, traced = run(num_sweeps=sweep), result.trace.sel(chain=chain, draw=sweep)
        assert traced.cvl == pytest.approx(transfer(then, cardinality=2, chain=chain).cvl.mean())
        assert traced.own == pytest.approx(transfer(then, chain=chain).cvl.mean())
        assert traced.fixed_cvl == pytest.approx(transfer(then, LEXICON, chain=chain).cvl.mean())


def test_one_monitor_serves_several_corpora():
    pairs = [("en0_0", "de0_0"), ("en1_2", "de1_3")]
    traced = cvl_monitor(iter(pairs))
    for corpus in (CORPUS, Corpus(UNSEEN)):
        result = run(traced, corpus=corpus)
        expected = transfer(result, pairs, chain=0).cvl.mean()
        assert result.trace.fixed_cvl[0, -1] == pytest.approx(expected)


def test_any_measure_is_recorded_at_chosen_sweeps():
    result = run(
        monitor(diversity, every=10),
        monitor(partial(retrieval, documents=UNSEEN), sweeps=[5, 20]),
        monitor(lambda each: coherence(each, UNSEEN), sweeps=[20]),
        monitor(transfer, name="top", fields=["bound", "n_source"]),
        monitor(lambda each: transfer_verdict(each, LEXICON), name="lexicon", sweeps=[20]),
        monitor(lambda each: {"sweep": each.num_sweeps}),
    )
    trace, last = result.trace, result.trace.sel(chain=1, draw=20)
    assert trace.diversity.dropna("draw").draw.values.tolist() == [10, 20]
    assert trace.retrieval.dropna("draw").draw.values.tolist() == [5, 20]
    assert trace.sweep.values.tolist() == [[5, 10, 15, 20]] * 2
    assert last.retrieval == retrieval(result, UNSEEN, chain=1)
    assert last.cnpmi == pytest.approx(coherence(result, UNSEEN, chain=1).cnpmi.mean())
    assert last.top_bound == pytest.approx(transfer(result, chain=1).bound.mean())
    assert last.lexicon_gain == pytest.approx(transfer_verdict(result, LEXICON, chain=1).gain)
    assert "top_n_source" in trace and "top_cvl" not in trace


def test_arrays_and_any_kind_of_number_are_recorded():
    sizes = monitor(lambda each: np.bincount(each.assignments[0], minlength=3), name="sizes")
    trace = run(sizes, lambda _: {"feature": Fraction(1, 2)}).trace
    assert (trace.sizes_dim_0.size, trace.feature.values.tolist()) == (3, [[0.5] * 4] * 2)
    assert (trace["sizes"].sum("sizes_dim_0") == CORPUS.num_tokens).all()


def test_sweeps_count_on_after_resuming():
    result = run().resume(20, monitors=[monitor(diversity, sweeps=[10, 30])])
    assert result.trace.diversity.dropna("draw").draw.values.tolist() == [30]


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (diversity, {"sweeps": [1, 5]}, "asks for sweep 1, but the fit records every 5"),
        (diversity, {"every": 7}, "asks for sweep 7"),
        (diversity, {"every": 5, "sweeps": [5]}, "not both"),
        (diversity, {"sweeps": 5}, "list of sweep numbers"),
        (diversity, {"sweeps": [0]}, "from 1 up"),
        (0.5, {}, "needs a function"),
        (lambda each: 0.5, {}, "needs a name"),
        (lambda each: "high", {}, "cannot record a str"),
        (transfer, {"fields": "loss"}, "no 'loss'; it has .*cvl"),
    ],
)
def test_mistakes_are_named(function, options, message):
    with pytest.raises(CrosstopicError, match=message):
        run(monitor(function, **options))
