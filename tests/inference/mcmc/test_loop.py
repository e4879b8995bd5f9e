"""How a fit runs: seeds, executors, monitors, checkpoints, Ctrl-C, starts and limits."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent import futures

import numpy as np
import numpyro.distributions as dist
import pytest
import tiny

from crosstopic.corpus import Corpus
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning
from crosstopic.inference import fit, load
from crosstopic.inference.fits import from_assignments
from crosstopic.inference.mcmc import workers as mcmc_workers
from crosstopic.models import LDA, MLSLDA, PLTM, CBiLDA, SoftLink, WordTransfer

LEXICON = tiny.planted_lexicon()
DOCUMENTS = tiny.planted_documents()
CORPUS = Corpus(DOCUMENTS)
PARTLY_LINKED = Corpus([{**row, "link": None} for row in DOCUMENTS[:16]] + DOCUMENTS[16:])
MODEL = PLTM(3, alpha=0.3)
GAMMA = dist.Gamma(2.0, 2.0)
SAMPLED = MLSLDA(3, LEXICON, alpha=GAMMA.expand([3]), beta=GAMMA, emission=GAMMA)


def assert_same(first, second):
    np.testing.assert_array_equal(first.assignments, second.assignments)
    assert first.trace.identical(second.trace)


def agreement(first, second):
    return (first.assignments == second.assignments).mean()


class PicklingExecutor(futures.Executor):
    """Shares no object with its tasks, like a pool of processes, which is slow to start."""

    def submit(self, *task):
        work, *arguments = pickle.loads(pickle.dumps(task))
        future = futures.Future()
        future.set_result(pickle.loads(pickle.dumps(work(*arguments))))
        return future


@pytest.mark.parametrize("model", [MODEL, SAMPLED], ids=["fixed", "sampled"])
def test_neither_workers_nor_executors_nor_records_change_a_draw(model):
    def run(**options):
        return fit(model, PARTLY_LINKED, **{"num_sweeps": 12, "num_chains": 5, **options})

    alone = run(workers=1)
    assert_same(run(workers=3), alone)
    assert_same(run(executor=PicklingExecutor()), alone)
    with futures.ThreadPoolExecutor(2) as pool:
        assert_same(run(num_sweeps=5).resume(7, executor=pool), alone)
    assert agreement(run(record_every=1, keep=["assignments"]), alone) == 1
    np.testing.assert_array_equal(run(num_chains=2).assignments, alone.assignments[:2])


def test_seeds_and_chains_do_not_overlap():
    chains = [fit(MODEL, CORPUS, num_sweeps=1, seed=seed).assignments for seed in (0, 1, 2**70)]
    assert len(np.unique(np.concatenate(chains), axis=0)) == 12


FRESH_PROCESS = """
import json, os, signal, sys, warnings
import jax, numba, numpy, numpyro, pandas, scipy.special, scipy.sparse, scipy.linalg

def state():
    return [dict(jax.config.values), dict(os.environ), list(warnings.filters), numpy.geterr(),
            numpy.random.get_state()[1].tolist(), signal.getsignal(signal.SIGINT)]

before = state()
from crosstopic import corpus, inference, models
assert state() == before, "importing changed something"
words, rows, path = json.loads(sys.stdin.read())
lexicon = corpus.Lexicon.from_concepts([{k: set(v) for k, v in each.items()} for each in words])
inference.fit(models.MLSLDA(3, lexicon), corpus.Corpus(rows), num_sweeps=10).save(path)
assert state()[:2] == before[:2] and state()[3:] == before[3:], "fitting changed something"
assert not {"torch", "pyro"} & set(sys.modules)
"""


def test_a_fresh_process_with_another_hash_seed_and_locale_draws_the_same(tmp_path):
    rows = [*DOCUMENTS, {"id": "Straße", "lang": "de", "tokens": ["Straße", "中国"] * 50}]
    settings = {"PYTHONHASHSEED": "123", "LC_ALL": "C", "PYTHONUTF8": "0"}
    subprocess.run(
        [sys.executable, "-c", FRESH_PROCESS],
        input=json.dumps([list(LEXICON.concepts), rows, str(tmp_path / "fit")]).encode(),
        env={**os.environ, **settings, "PYTHONCOERCECLOCALE": "0"},
        check=True,
    )
    loaded = load(tmp_path / "fit")
    assert_same(loaded, fit(MLSLDA(3, LEXICON), Corpus(rows), num_sweeps=10))
    assert {"Straße", "中国"} <= set(loaded.top_words(3).de.sum())


@pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
@pytest.mark.parametrize(
    "model",
    [
        SAMPLED,
        CBiLDA(3, alpha=GAMMA, chi=GAMMA),
        SoftLink(3, LEXICON, beta={"en": GAMMA, "de": dist.HalfNormal(1.0)}, source_sweeps=3),
    ],
    ids=["forest", "cbilda", "soft links"],
)
def test_sampled_parameters_resume_exactly(model, tmp_path):
    options = {"num_chains": 2, "record_every": 3}
    fit(model, CORPUS, num_sweeps=10, **options).save(tmp_path / "fit")
    whole = fit(model, CORPUS, num_sweeps=20, **options)
    assert_same(load(tmp_path / "fit").resume(10), whole)
    assert len(whole.trace) > 2 and all(
        (each.std("draw") > 0).all() for each in whole.trace.values()
    )


@pytest.mark.parametrize("executor", [None, PicklingExecutor()], ids=["threads", "executor"])
def test_monitors_see_each_chain_and_change_no_draw(executor):
    def monitor(chain):
        chain.transform(DOCUMENTS[:1], num_sweeps=2), chain.conditionals(), chain.resume(1)
        chain.assignments[:] = 0
        chain.parameters()["alpha"][:] = 9
        late = {"late": 1} if chain.num_sweeps > 10 else {}
        return {"seen": chain.log_joint[0], "sweep": chain.num_sweeps, **late}

    options = {"num_sweeps": 25, "num_chains": 2}
    watched = fit(SAMPLED, CORPUS, monitors=[monitor], executor=executor, **options)
    assert agreement(watched, fit(SAMPLED, CORPUS, **options)) == 1
    np.testing.assert_allclose(watched.trace.seen, watched.trace.log_joint)
    np.testing.assert_array_equal(watched.trace.sweep, [[10, 20]] * 2)
    np.testing.assert_array_equal(watched.resume(5).trace.late, [[np.nan, 1, np.nan]] * 2)


def test_a_checkpoint_outlives_a_crash(tmp_path):
    def crash(chain):
        return {"countdown": 1 / (30 - chain.num_sweeps)}

    path = tmp_path / "checkpoint"
    with pytest.raises(ZeroDivisionError):
        fit(MODEL, CORPUS, num_sweeps=50, monitors=[crash], checkpoint=path, checkpoint_every=12)
    saved = load(path)
    assert (saved.num_sweeps, saved.planned_sweeps) == (24, 50)
    resumed = saved.resume(26, checkpoint=path)
    assert agreement(resumed, fit(MODEL, CORPUS, num_sweeps=50)) == 1
    assert_same(load(path), resumed)


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_keeps_the_sweeps_done_so_far(workers, tmp_path):
    def press():
        while not over.wait(0.01):
            if path.exists():  # so sampling is under way
                return signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    over, path = threading.Event(), tmp_path / "checkpoint"
    options = {"record_every": 70, "workers": workers}
    # A test run in the background of a shell inherits a handler that ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=press).start()
    try:
        with pytest.warns(CrosstopicWarning, match="interrupted after .* of 100,000 sweeps"):
            cut = fit(
                MODEL, CORPUS, num_sweeps=100_000, checkpoint=path, checkpoint_every=140, **options
            )
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        over.set()
        signal.signal(signal.SIGINT, before)
    assert_same(load(path), cut)
    assert_same(cut.resume(30), fit(MODEL, CORPUS, num_sweeps=cut.num_sweeps + 30, **options))


def test_a_fit_runs_outside_the_main_thread():
    with futures.ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: fit(MODEL, CORPUS, num_sweeps=10), range(2)))
    assert_same(*results)


def test_progress_goes_to_standard_error(capsys):
    fit(MODEL, CORPUS, num_sweeps=10, progress=False)
    assert tuple(capsys.readouterr()) == ("", "")
    fit(MODEL, CORPUS, num_sweeps=10, progress=True)
    out, err = capsys.readouterr()
    assert not out and "10/10" in err


def test_the_linked_start_has_topics_before_the_first_sweep():
    random, linked = (
        fit(MODEL, PARTLY_LINKED, num_sweeps=0, init=init) for init in ("random", "linked")
    )
    assert linked.log_joint.min() > random.log_joint.max() + 0.5 * CORPUS.num_tokens
    focus = [each.doc_topic(each.best_chain)[:16].max(1).mean() for each in (linked, random)]
    assert focus[0] > 0.7 > focus[1]


def test_paths_that_seldom_move_adapt_to_the_topics_in_the_start(monkeypatch):
    monkeypatch.setattr("crosstopic.inference.collapsed.sampler._TOKENS_WITH_FREE_PATHS", 1)
    model = WordTransfer(3, LEXICON, alpha=0.3, beta=0.1, private_paths=True)
    random, usual = (fit(model, CORPUS, num_sweeps=0, init=init) for init in ("random", "auto"))
    assert usual.log_joint.min() > random.log_joint.max() + 0.5 * CORPUS.num_tokens


def test_an_earlier_fit_starts_another_model_or_corpus():
    earlier = fit(MODEL, CORPUS, num_sweeps=100, num_chains=2)
    other = fit(WordTransfer(3, LEXICON), CORPUS, init=earlier, num_sweeps=0, num_chains=3)
    np.testing.assert_array_equal(other.assignments, earlier.assignments[[0, 1, 0]])

    rows = tiny.documents("es: nuevo") + tiny.planted_documents(seed=5)[::-1]
    rows[1]["tokens"].append("neu")
    moved = fit(MODEL, Corpus(rows), init=earlier, num_sweeps=0, num_chains=2)
    for chain in range(2):
        old, new = (each.top_words(3, chain)[["en", "de"]] for each in (earlier, moved))
        assert old.map(lambda words: words[0][:3]).equals(new.map(lambda words: words[0][:3]))


def test_soft_links_freeze_the_source():
    first = fit(SoftLink(3, LEXICON, "de", source_sweeps=4), CORPUS, num_sweeps=0)
    changed = (first.resume(3).assignments != first.assignments).any(0)
    assert set(CORPUS.tokens().lang[changed]) == {"en"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_sweeps": -1}, "num_sweeps"),
        ({"num_sweeps": 1e3}, "num_sweeps"),
        ({"num_sweeps": "10"}, "num_sweeps"),
        ({"num_chains": 0}, "num_chains"),
        ({"seed": -1}, "seed"),
        ({"workers": 0}, "workers"),
        ({"record_every": 0}, "record_every"),
        ({"checkpoint_every": 0}, "checkpoint_every"),
        ({"keep": ["theta"]}, "keep takes"),
        ({"keep": ["paths"]}, "no paths"),
        ({"init": "best"}, "init must be"),
        ({"monitors": ["cvl"]}, "monitor must be"),
        ({"monitors": [lambda chain: 0.5]}, "monitor must return"),
        ({"monitors": [lambda chain: {"log_joint": 0}]}, "has that name already"),
        ({"executor": "dask"}, "executor"),
        ({"checkpoint": "no/such/folder/fit"}, "does not exist"),
        ({"model": PLTM}, "like PLTM"),
        ({"corpus": DOCUMENTS}, r"use Corpus\(documents\)"),
        ({"model": LDA(3), "init": "linked"}, "links documents"),
        ({"model": PLTM(3, alpha=[1, 2])}, r"alpha has the shape \(2,\)"),
        ({"model": MLSLDA(3, alpha=GAMMA.expand([1]))}, r"'alpha' has the shape \(1,\)"),
        ({"model": PLTM(3, beta={"en": 0.1})}, "beta has no value for de"),
        ({"model": MLSLDA(3, eta=[1, 2])}, "eta needs one value for each"),
        ({"model": MLSLDA(3, eta=["a", "b", "c"])}, "eta"),
        ({"model": MLSLDA(3, eta=dist.Normal(np.zeros(2), 1.0))}, "eta"),
        ({"model": SoftLink(3, LEXICON, "fr")}, "source language fr"),
        ({"model": SoftLink(3, LEXICON, source_sweeps=-1)}, "source_sweeps"),
        ({"corpus": tiny.corpus("en: a", "de: x")}, "PLTM needs linked documents"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(CrosstopicError, match=message):
        fit(**{"model": MODEL, "corpus": CORPUS, "num_sweeps": 10, **options})


def test_an_earlier_fit_must_suit():
    earlier = fit(MODEL, CORPUS, num_sweeps=0)
    with pytest.raises(CrosstopicError, match="init has 3 topics"):
        fit(PLTM(4), CORPUS, init=earlier)
    with pytest.raises(CrosstopicError, match="shares no word"):
        fit(LDA(3), tiny.corpus("en: a"), init=earlier)


def test_negative_transfer_warns():
    with pytest.warns(CrosstopicWarning, match="transfer is negative"):
        fit(CBiLDA(2, alpha=4.1, chi=2), CORPUS, num_sweeps=0)


def test_a_run_that_cannot_fit_into_memory_is_refused(monkeypatch):
    with pytest.raises(CrosstopicError, match="larger record_every"):
        fit(MODEL, CORPUS, num_sweeps=10**12, keep=["assignments"])
    monkeypatch.setattr(mcmc_workers, "usable_bytes", lambda: 10**6)
    with pytest.raises(CrosstopicError, match="fewer chains or topics"):
        fit(PLTM(2000), CORPUS, num_sweeps=1, num_chains=1000)


def test_a_topic_counts_past_single_precision():
    size = 2**24 + 1025
    words = np.arange(size, dtype=np.int32) >> 24
    corpus = tiny.corpus("en: a", "en: b").with_tokens(words, [0, size // 2, size])
    result = from_assignments(LDA(2, alpha=1e-10), corpus, np.ones(size, np.uint16)).resume(1)
    counts = np.bincount(words[result.assignments[0] == 1]) + 0.01
    assert counts.sum() > size - 100  # one draw in 2**24 is 0, and takes any weight above none
    np.testing.assert_allclose(result.topic_word("en")[1], counts / counts.sum(), rtol=1e-12)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and locks")
def test_a_checkpoint_has_one_writer_and_is_saved_before_sigterm_takes_its_course(tmp_path):
    path, seen = tmp_path / "run", []

    def intrude(now):
        if now.num_sweeps == 20:
            with futures.ThreadPoolExecutor(1) as pool:
                second = pool.submit(fit, MODEL, CORPUS, num_sweeps=1, checkpoint=path)
            seen.append(str(second.exception()))
            signal.raise_signal(signal.SIGTERM)
            signal.raise_signal(signal.SIGTERM)
        return {}

    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(load(path).num_sweeps))
    try:
        with pytest.raises(SystemExit, match="20"), pytest.warns(CrosstopicWarning, match="20 of"):
            fit(MODEL, CORPUS, num_chains=1, monitors=[intrude], checkpoint=path)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert "another run is writing" in seen[0] and list(tmp_path.iterdir()) == [path]
