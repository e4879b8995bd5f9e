import signal
import sys

import numpy as np
import pytest
from command_line import call, mistake, start, succeed

from crosstopic.inference import load
from crosstopic.inference.mcmc import loop
from crosstopic.inference.storage import checkpoint

pytestmark = pytest.mark.usefixtures("here")
FIT = "fit en.csv de.csv --topics 3 --chains 2 --workers 2 --sample-priors"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def assert_unbroken(command, name="out"):
    succeed(f"{command} --out unbroken")
    found, expected = load(name), load("unbroken")
    np.testing.assert_array_equal(found.assignments, expected.assignments)
    assert found.trace.identical(expected.trace)


def after_first_save(monkeypatch, action):
    write, pending = checkpoint.write_fit, [action]

    def write_and_act(*arguments):
        write(*arguments)
        while pending:
            pending.pop()()

    monkeypatch.setattr(checkpoint, "write_fit", write_and_act)
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0)


def test_a_resumed_fit_keeps_its_sampler_unless_another_is_named():
    assert "partial" in succeed(f"{FIT} --sampler partial --sweeps 5 --out out").out
    succeed(f"{FIT} --sweeps 10 --resume --out out")
    assert_unbroken(f"{FIT} --sampler partial --sweeps 10")
    assert "partial" not in succeed("fit --sampler collapsed --sweeps 11 --resume --out out").out


def test_resume_starts_afresh_and_then_goes_on_to_the_total():
    assert "give the files" in mistake("fit --resume --out out")
    succeed(f"{FIT} --sweeps 10 --resume --out out")
    assert "all 10 sweeps are done" in succeed(f"{FIT} --resume --out out").err
    succeed(f"{FIT} --sweeps 20 --resume --out out")
    succeed("fit --sweeps 30 --workers 2 --resume --out out")
    assert "30 sweeps already" in mistake("fit --sweeps 20 --resume --out out")
    assert_unbroken(f"{FIT} --sweeps 30")


def test_a_fit_under_earlier_defaults_resumes_without_its_files():
    command = "fit en.csv de.csv --topics 2 --chains 1"
    succeed(f"{command} --alpha 25 --sweeps 2 --out out")
    assert "leave the files out" in mistake(f"{command} --sweeps 4 --resume --out out")
    succeed("fit --sweeps 4 --resume --out out")
    assert_unbroken(f"{command} --alpha 25 --sweeps 4")


def test_induced_pairs_need_no_lexicon_and_are_recorded():
    command = "fit en.csv de.csv --model word-transfer --topics 2 --sweeps 1 --out out"
    assert "needs a --lexicon, or --induce" in mistake(command)
    assert "without a --lexicon" in mistake(f"{command} --induce spelling --no-match-stems")
    summary = succeed(f"{command} --induce spelling --emission-by-frequency --sample-priors").out
    assert "1 from spelling" in summary and "emission_by_frequency=True" in summary


@pytest.mark.parametrize("rule", ["", "--sweeps 5000 --until settled"])
def test_a_run_until_settled_keeps_its_rule_and_then_stays_done(monkeypatch, rule):
    command = f"{FIT} {rule} --resume --out out"
    after_first_save(monkeypatch, lambda: signal.raise_signal(signal.SIGINT))
    assert call(command)[0] == 130 and load("out").num_sweeps == 100
    succeed(f"{FIT} --resume --out out")
    assert 200 <= (done := load("out").num_sweeps) < 1000
    assert_unbroken(f"{FIT} {rule}")
    assert f"{done:,} sweeps" in succeed(command).err and load("out").num_sweeps == done
    assert succeed(f"fit --resume --out out --sweeps {done + 5} --json").json()["num_sweeps"] > done


def test_a_quick_fit_is_saved_only_at_its_end(monkeypatch):
    saved = []
    monkeypatch.setattr(checkpoint, "write_fit", lambda state, *_: saved.append(state.num_sweeps))
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 3600)
    succeed(f"{FIT} --sweeps 250 --out out")
    assert saved == [250]


def test_changed_data_or_settings_are_refused(here):
    command = f"{FIT} --model tree-pltm --lexicon en-de.txt --sweeps 2 --resume --out out"
    succeed(command)
    before = (here / "out").read_bytes()
    for change, message in {
        "--model word-transfer": "the model was TreePLTM and is now WordTransfer",
        "--topics 4": "topics was 3",
        "--chains 1": "chains was 2",
        "--seed 1": "seed was 0",
        "--record-every 1": "record_every was 10",
        "--init random": "start was auto",
        "--moves none": "moves was swap and is now none",
        "--alpha 1": "prior alpha",
        "--alpha-by-topic": "prior alpha",
        "--max-paths 1": "lexicon",
        "--stem no": "preprocessing",
    }.items():
        assert message in mistake(f"{command} {change}")
    assert "--seed cannot change" in mistake("fit --resume --out out --seed 1")
    (here / "en-de.txt").write_text("dog hund\n")
    assert "lexicon" in mistake(command)
    (here / "en.csv").write_text("text,link\ndog,1\n")
    assert "documents" in mistake(command)
    assert (here / "out").read_bytes() == before


def test_ctrl_c_saves_and_resume_meets_the_plan(monkeypatch):
    after_first_save(monkeypatch, lambda: signal.raise_signal(signal.SIGINT))
    command = f"{FIT} --sweeps 30 --record-every 5 --trace-cvl"
    status, out, err = call(f"{command} --checkpoint-every 7 --quiet --out out")
    assert (status, out, load("out").num_sweeps) == (130, "", 7)
    assert err.count("\n") == 1 and "after 7 of 30 sweeps" in err
    succeed("fit --resume --workers 2 --out out")
    assert_unbroken(command)


@pytest.mark.parametrize("again", ["fit", f"{FIT} --sweeps 30"])
def test_a_finished_fit_stays_until_its_replacement_is_finished(here, monkeypatch, again):
    before = (here / "run").read_bytes()
    (here / "run").chmod(0o600)
    after_first_save(monkeypatch, lambda: signal.raise_signal(signal.SIGINT))
    status, _, err = call(f"{FIT} --sweeps 30 --checkpoint-every 7 --overwrite --out run")
    assert status == 130 and "run is as it was; run.unfinished holds them" in err
    assert (here / "run").read_bytes() == before and load("run.unfinished").num_sweeps == 7
    assert (here / "run.unfinished").stat().st_mode == (here / "run").stat().st_mode
    succeed(f"{again} --resume --checkpoint-every 7 --out run")
    assert not (here / "run.unfinished").exists()
    assert_unbroken(f"{FIT} --sweeps 30", "run")


@posix
def test_a_full_disk_leaves_the_last_checkpoint_whole(here, monkeypatch):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    after_first_save(
        monkeypatch, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    )
    try:
        line = mistake(f"{FIT} --sweeps 30 --checkpoint-every 10 --out out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "could not be written" in line and not list(here.glob(".*"))
    assert load("out").num_sweeps == 10
    succeed(f"{FIT} --resume --out out")
    assert_unbroken(f"{FIT} --sweeps 30")


@posix
def test_a_run_killed_while_saving_resumes_to_the_draws_of_an_unbroken_one(here):
    command = f"{FIT} --sweeps 30"
    script = (
        "import itertools, os, signal; from crosstopic.cli import main\n"
        "saves = itertools.count(1)\n"
        "os.fsync = lambda _: next(saves) == 3 and signal.raise_signal(signal.SIGKILL)\n"
        "main()"
    )
    with start(f"{command} --checkpoint-every 4 --out out", entry=["-c", script]) as process:
        _, err = process.communicate()
    assert process.returncode == -signal.SIGKILL, err
    assert load("out").num_sweeps == 8 and len(list(here.glob(".out.*.partial"))) == 1
    (here / ".out.notes.partial").touch()
    succeed(f"{command} --resume --out out")
    assert [file.name for file in here.glob(".*")] == [".out.notes.partial"]
    assert_unbroken(command)
