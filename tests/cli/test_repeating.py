"""What a fit records of its making repeats it, in another folder."""

import hashlib
import shlex
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from command_line import succeed
from numpyro.distributions import Gamma

from crosstopic.analysis.reports.recipe import recipe
from crosstopic.corpus import Corpus, CrosstopicWarning, read_documents, read_lexicon
from crosstopic.inference import fit, load
from crosstopic.inference.internal import fit_state
from crosstopic.models import LDA, TreePLTM


@pytest.fixture
def elsewhere(here, tmp_path_factory, monkeypatch):
    """Return a function that goes to a new folder with nothing but a fit's inputs."""
    for lang in ("en", "de"):  # so that only the folders give the languages
        (here / lang).mkdir()
        shutil.copy(f"{lang}.csv", f"{lang}/my news.csv")
    Path("stop.txt").write_text("berlin\n")

    def move(result):
        made, folder = recipe(fit_state(result).steps_as_run), tmp_path_factory.mktemp("elsewhere")
        assert str(here) not in repr(made)
        for each in made.inputs:
            assert each.sha256 == hashlib.sha256((here / each.name).read_bytes()).hexdigest()
            (folder / each.name).parent.mkdir(exist_ok=True)
            shutil.copy(here / each.name, folder / each.name)
        monkeypatch.chdir(folder)
        return made

    return move


def run_again(made, **own):
    (block,) = made.blocks
    assert set(made.own_objects) == set(own)
    exec(block.code, own)
    return own["result"]


def assert_same(first, second):
    np.testing.assert_array_equal(first.assignments, second.assignments)
    assert first.trace.equals(second.trace) and first.topic_names == second.topic_names


def test_the_commands_repeat_the_run(here, elsewhere):
    files = [here / "en/my news.csv", here / "de/my news.csv"]
    given = f"--lexicon={here}/en-de.txt --extra-stop-words en={here}/stop.txt --out {here}/a.fit"
    succeed(f"fit {given} --model tree-pltm --topics 3 --sweeps 10 --chains 2 --seed 5", *files)
    succeed(f"fit --resume --sweeps 20 --out {here}/a.fit")
    succeed("rename a.fit", "1=cats & dogs")
    made = elsewhere(first := load("a.fit"))
    assert [each.role for each in made.inputs].count("documents") == 2
    (block,) = made.blocks
    for line in block.code.splitlines():
        succeed("", *shlex.split(line)[1:])
    assert_same(first, load("a.fit"))


def test_the_calls_repeat_the_run(here, elsewhere):
    documents = read_documents(here / "en/my news.csv", here / "de/my news.csv")
    corpus = Corpus(documents, extra_stop_words={"en": [here / "stop.txt", "cat"]}, stem=False)
    model = TreePLTM(3, read_lexicon(here / "en-de.txt"), alpha=Gamma(2, 4), beta=np.float64(0.2))
    start = fit(model, corpus, num_sweeps=5, num_chains=1, workers=1)
    first = fit(model, corpus, init=start, num_sweeps=10, seed=3).resume(10).rename({1: "it's"})
    first.save("a.fit")
    assert_same(first, run_again(elsewhere(load("a.fit"))))


def test_a_file_that_is_read_beside_another_is_recorded_too(here, elsewhere):
    Path("eng-deu.dict").write_text("dog\nHund\n")
    Path("eng-deu.index").write_text("dog\tA\tJ\n")
    model = TreePLTM(2, read_lexicon("eng-deu.index", format="dictd"))
    lexicon = "--lexicon eng-deu.index --lexicon-format dictd"
    succeed(f"fit en.csv de.csv --model tree-pltm {lexicon} --sweeps 0 --out a.fit")
    by_call = fit(model, Corpus(read_documents("en.csv", "de.csv")), num_sweeps=0)
    for result in (load("a.fit"), by_call):
        assert "eng-deu.dict" in [each.name for each in elsewhere(result).inputs]


def test_what_cannot_be_written_is_named_and_a_run_that_was_cut_short_stays_so(elsewhere):
    def stop(_):
        signal.raise_signal(signal.SIGINT)
        return {}

    documents = read_documents("en.csv")
    some, rest = documents[:3], documents[3:]
    with pytest.warns(CrosstopicWarning, match="interrupted"):
        cut = fit(LDA(2), Corpus(some, stem=str.upper), monitors=[stop])
    first = cut.resume(10).update(rest, num_sweeps=10)
    made = elsewhere(first)
    assert [each.name for each in made.inputs] == ["en.csv"] and cut.num_sweeps < 200
    with pytest.warns(CrosstopicWarning, match="not been shown to settle"):
        again = run_again(made, documents=some, new_documents=rest, stem=str.upper)
    assert_same(first, again)
