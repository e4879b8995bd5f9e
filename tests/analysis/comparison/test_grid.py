import dataclasses
import pickle
import signal
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from crosstopic.analysis import Measure, cvl_monitor, diversity, evaluate, monitor
from crosstopic.analysis.comparison import grid, store
from crosstopic.analysis.comparison.grid import Grid, Job
from crosstopic.analysis.comparison.store import run_key
from crosstopic.corpus import (
    Corpus,
    CrosstopicError,
    CrosstopicWarning,
    sample_documents,
    sample_lexicon,
)
from crosstopic.inference import fit, load
from crosstopic.inference.internal import fit_with
from crosstopic.inference.program import read_structure
from crosstopic.models import (
    LDA,
    PLTM,
    WordTransfer,
    flat_words,
    linked_documents,
    observe_words,
)

DOCUMENTS = sample_documents(["en", "de"])
CORPUS = Corpus(DOCUMENTS)
LEXICON = sample_lexicon()
SETTINGS = {"seed": 0, "init": "auto"}


def assignments(result):
    return result.assignments


def own_model(alpha):
    def model(corpus):
        observe_words(corpus, flat_words(corpus, 4, 0.01), linked_documents(corpus, 4, alpha))

    return model


@pytest.fixture
def fitted(monkeypatch):
    """The number of topics of each fit that is started."""
    calls = []

    def counted(model, corpus, options):
        calls.append(model.num_topics)
        return fit_with(model, corpus, options)

    monkeypatch.setattr(grid, "fit_with", counted)
    return calls


def test_the_key_follows_all_that_decides_the_draws(monkeypatch):
    lexicon = sample_lexicon()
    relinked = Corpus(DOCUMENTS.assign(link=DOCUMENTS.link.where(DOCUMENTS.index > 0)))
    earlier = [fit(PLTM(4), CORPUS, num_sweeps=1, num_chains=1, seed=seed) for seed in (0, 1)]
    variants = [
        (PLTM(4), CORPUS, SETTINGS),
        (PLTM(5), CORPUS, SETTINGS),
        (PLTM(4, beta=0.02), CORPUS, SETTINGS),
        (LDA(4), CORPUS, SETTINGS),
        (own_model(0.1), CORPUS, SETTINGS),
        (own_model(0.2), CORPUS, SETTINGS),
        (WordTransfer(4, lexicon), CORPUS, SETTINGS),
        (WordTransfer(4, lexicon.select(np.arange(len(lexicon)) > 0)), CORPUS, SETTINGS),
        (PLTM(4), relinked, SETTINGS),
        (PLTM(4), Corpus(DOCUMENTS[1:]), SETTINGS),
        (PLTM(4), Corpus(DOCUMENTS, stop_words=None), SETTINGS),
        (PLTM(4), CORPUS, SETTINGS | {"seed": 1}),
        *((PLTM(4), CORPUS, SETTINGS | {"init": each}) for each in earlier),
    ]
    keys = [run_key(*variant) for variant in variants]
    assert len(set(keys)) == len(keys)
    assert run_key(own_model(0.1), Corpus(DOCUMENTS), SETTINGS) == keys[4]
    monkeypatch.setattr(store, "sampler_version", lambda: "another")
    assert run_key(*variants[0]) != keys[0]


def test_the_key_follows_the_code_in_subfolders(tmp_path, monkeypatch):
    monkeypatch.setattr(store.resources, "files", lambda package: tmp_path)
    source = tmp_path / "samplers" / "moves" / "split.py"
    source.parent.mkdir(parents=True)
    versions = set()
    for text in ("x = 1", "x = 2"):
        source.write_text(text)
        versions.add(store.sampler_version.__wrapped__())
    assert len(versions) == 2


def test_a_store_tells_fits_apart_by_what_they_record(tmp_path, fitted):
    job = Job(PLTM(4), CORPUS, (10,), lambda result: set(result.trace))
    for options, recorded in 2 * [
        ({}, set()),
        ({"keep": "assignments"}, {"assignments"}),
        ({"monitors": cvl_monitor()}, {"cvl"}),
        ({"monitors": cvl_monitor(LEXICON)}, {"fixed_cvl"}),
    ]:
        (done,) = Grid(tmp_path, num_chains=1, **options).run([job])
        assert done.measured[10] & {"assignments", "cvl", "fixed_cvl"} == recorded
    assert len(fitted) == 4


def test_a_fit_that_was_cut_short_goes_on_from_its_checkpoint(tmp_path, fitted):
    class Failing(ThreadPoolExecutor):
        tasks = 0

        def submit(self, task):
            self.tasks += 1
            return super().submit(task if self.tasks < 3 else lambda: 1 / 0)

    job = Job(PLTM(4), CORPUS, (20,), assignments)
    options = {"checkpoint": tmp_path, "checkpoint_every": 6, "num_chains": 1}
    with Failing() as pool, pytest.raises(ZeroDivisionError):
        Grid(executor=pool, **options).run([job])
    assert [load(path).num_sweeps for path in tmp_path.glob("*.fit")] == [12]
    (done,) = Grid(**options).run([job])
    assert fitted == [4]
    assert [load(path).num_sweeps for path in tmp_path.glob("*.fit")] == [20]
    plain = fit(PLTM(4), CORPUS, num_sweeps=20, num_chains=1)
    np.testing.assert_array_equal(done.measured[20], plain.assignments)


def num_topics(trial):
    return trial.result.num_topics


def test_monitors_and_own_measures_travel_as_plain_pickles():
    class Pickling(ThreadPoolExecutor):
        def submit(self, task):
            return super().submit(pickle.loads(pickle.dumps(task)))

    measure = partial(evaluate, measures=Measure("topics", num_topics))
    with Pickling() as pool:
        own = Grid(executor=pool, num_chains=1, monitors=[cvl_monitor(), monitor(diversity)])
        (done,) = own.run([Job(PLTM(4), CORPUS, (10,), measure)])
    assert done.measured[10]["topics"] == 4


def test_stops_on_the_way_change_no_draw(tmp_path):
    job = Job(PLTM(4), CORPUS, (3, 12), assignments)
    (outcome,) = Grid(num_chains=2, seed=5, store=tmp_path).run([job])
    for sweep in job.sweeps:
        plain = fit(PLTM(4), CORPUS, num_sweeps=sweep, num_chains=2, seed=5)
        np.testing.assert_array_equal(outcome.measured[sweep], plain.assignments)


def test_stops_on_the_way_change_no_posterior():
    (job,) = Grid().run([Job(PLTM(4), CORPUS, (1, 2, 3, 12), lambda result: result)])
    assert len({each.best_chain for each in job.measured.values()}) > 1
    unbroken = fit(PLTM(4), CORPUS, num_sweeps=12)
    assert all(each.reference_chain == each.best_chain for each in job.measured.values())
    np.testing.assert_array_equal(job.measured[12].doc_topic(), unbroken.doc_topic())


def test_a_stored_run_is_reused_and_extended(tmp_path, fitted):
    job = Job(PLTM(4), CORPUS, (5,), assignments)
    first, again = (Grid(store=tmp_path).run([job])[0] for _ in range(2))
    (longer,) = Grid(store=tmp_path).run([dataclasses.replace(job, sweeps=(9,))])
    assert fitted == [4]
    assert again.seconds == first.seconds < longer.seconds
    np.testing.assert_array_equal(again.measured[5], first.measured[5])
    np.testing.assert_array_equal(
        longer.measured[9], fit(PLTM(4), CORPUS, num_sweeps=9).assignments
    )


def test_a_stored_run_gets_the_corpus_of_today(tmp_path, fitted):
    def measure(result):
        return result.corpus.documents.label[0], result.transform(DOCUMENTS[:1]).shape

    for label in ("old", "new"):
        corpus = Corpus(DOCUMENTS.assign(label=label), tokenizer=str.split)
        (outcome,) = Grid(store=tmp_path).run([Job(PLTM(4), corpus, (2,), measure)])
    assert (fitted, outcome.measured) == ([4], {2: ("new", (1, 4))})


def test_a_damaged_run_is_sampled_again(tmp_path, fitted):
    job = Job(PLTM(4), CORPUS, (2,), assignments)
    (first,) = Grid(store=tmp_path).run([job])
    (path,) = tmp_path.glob("*.fit")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.warns(CrosstopicWarning, match="damaged"):
        (again,) = Grid(store=tmp_path).run([job])
    assert fitted == [4, 4]
    np.testing.assert_array_equal(again.measured[2], first.measured[2])


def test_ctrl_c_stops_the_grid_which_then_goes_on(tmp_path, monkeypatch, fitted):
    def press(_):
        signal.raise_signal(signal.SIGINT)
        return {}

    def interrupted(model, corpus, options):
        monitors = [press] * (model.num_topics == 3)
        return fit_with(model, corpus, dataclasses.replace(options, monitors=monitors))

    jobs = [Job(PLTM(size), CORPUS, (30,), assignments) for size in (2, 3, 4)]
    own = Grid(num_chains=1, store=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(grid, "fit_with", interrupted)
        with pytest.warns(CrosstopicWarning, match="interrupted"), pytest.raises(KeyboardInterrupt):
            own.run(jobs)
    assert len(list(tmp_path.glob("*.fit"))) == 1
    assert all(outcome.measured for outcome in own.run(jobs))
    assert fitted == [3, 4]


def test_an_executor_gives_the_same_draws_and_keeps_failures_apart(tmp_path):
    models = [PLTM(4), lambda _: LDA(0), LDA(3), own_model(0.5)]
    jobs = [Job(model, CORPUS, (2, 6), assignments) for model in models]
    jobs.append(Job(PLTM(2), CORPUS, (2,), lambda result: result.top_words(chain=99)))
    with ThreadPoolExecutor(3) as pool:
        spread = Grid(executor=pool, store=tmp_path).run(jobs)
    for local, remote in zip(Grid().run(jobs), spread, strict=True):
        np.testing.assert_equal(remote.measured, local.measured)
        assert type(remote.error) is type(local.error)
    assert [bool(outcome.error) for outcome in spread] == [False, True, False, False, True]
    assert len(list(tmp_path.glob("*.fit"))) == 7  # also the fit whose measure failed


def test_a_bug_surfaces_and_the_finished_fits_stay(tmp_path):
    jobs = [Job(model, CORPUS, (2,), assignments) for model in (PLTM(4), lambda _: 1 / 0)]
    with pytest.raises(ZeroDivisionError):
        Grid(store=tmp_path).run(jobs)
    assert [load(path).num_topics for path in tmp_path.glob("*.fit")] == [4]


@pytest.mark.parametrize(("kind", "cause"), [(MemoryError, "out of"), (BrokenExecutor, "died")])
def test_a_lack_of_resources_stays_with_its_job(kind, cause):
    def model(_):
        raise kind

    (outcome,) = Grid().run([Job(model, CORPUS, (2,), assignments)])
    assert cause in str(outcome.error)


def test_a_cancelled_run_says_so():
    class Cancelling(Executor):
        def submit(self, _):
            future = Future()
            future.cancel()
            future.set_running_or_notify_cancel()
            return future

    (outcome,) = Grid(executor=Cancelling()).run([Job(PLTM(2), CORPUS, (2,), assignments)])
    assert "cancelled this run" in str(outcome.error)


def test_threads_trace_programs_one_at_a_time():
    def pausing(corpus):
        words = flat_words(corpus, 4, 0.01)
        with ThreadPoolExecutor(1) as pause:
            pause.submit(np.sort, np.arange(500_000)).result()
        observe_words(corpus, words, linked_documents(corpus, 4, 1.0))

    with ThreadPoolExecutor(4) as pool:
        structures = list(pool.map(read_structure, [pausing] * 8, [CORPUS] * 8))
    assert [each.num_topics for each in structures] == [4] * 8


def test_a_file_is_no_store(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CrosstopicError, match="not a folder"):
        Grid(store=tmp_path / "file")
