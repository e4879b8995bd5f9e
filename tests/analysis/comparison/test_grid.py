import dataclasses
import signal
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import numpy as np
import pytest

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
from crosstopic.inference import fit
from crosstopic.inference.structure.tracing import read_structure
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

    def counted(model, *arguments, **options):
        calls.append(model.num_topics)
        return fit(model, *arguments, **options)

    monkeypatch.setattr(grid, "fit", counted)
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


def test_stops_on_the_way_change_no_draw(tmp_path):
    job = Job(PLTM(4), CORPUS, (3, 12), assignments)
    (outcome,) = Grid(num_chains=2, seed=5, store=tmp_path).run([job])
    for sweep in job.sweeps:
        plain = fit(PLTM(4), CORPUS, num_sweeps=sweep, num_chains=2, seed=5)
        np.testing.assert_array_equal(outcome.measured[sweep], plain.assignments)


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

    def interrupted(model, *arguments, **options):
        return fit(model, *arguments, monitors=[press] * (model.num_topics == 3), **options)

    jobs = [Job(PLTM(size), CORPUS, (30,), assignments) for size in (2, 3, 4)]
    own = Grid(num_chains=1, store=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(grid, "fit", interrupted)
        with pytest.warns(CrosstopicWarning, match="interrupted"), pytest.raises(KeyboardInterrupt):
            own.run(jobs)
    assert len(list(tmp_path.glob("*.fit"))) == 1
    assert all(outcome.measured for outcome in own.run(jobs))
    assert fitted == [3, 4]


def test_an_executor_gives_the_same_draws_and_keeps_failures_apart(tmp_path):
    models = [PLTM(4), lambda _: 1 / 0, LDA(3), own_model(0.5)]
    jobs = [Job(model, CORPUS, (2, 6), assignments) for model in models]
    jobs.append(Job(PLTM(2), CORPUS, (2,), lambda _: [][0]))
    with ThreadPoolExecutor(3) as pool:
        spread = Grid(executor=pool, store=tmp_path).run(jobs)
    for local, remote in zip(Grid().run(jobs), spread, strict=True):
        np.testing.assert_equal(remote.measured, local.measured)
        assert type(remote.error) is type(local.error)
    assert [bool(outcome.error) for outcome in spread] == [False, True, False, False, True]
    assert len(list(tmp_path.glob("*.fit"))) == 7  # also the fit whose measure failed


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
