"""No command replaces what it reads or what another is writing, or drops finished sweeps."""

import shutil
import signal
import sys
from concurrent import futures
from pathlib import Path

import pytest
from command_line import call, mistake, succeed
from scipy import sparse

from crosstopic.analysis.exports.formats import WRITERS
from crosstopic.corpus.internal import reserved
from crosstopic.inference import load
from crosstopic.inference.mcmc.workers import Threads

pytestmark = pytest.mark.usefixtures("here")
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and locks")
FIT = "fit --topics 2 --chains 1 --sweeps 2"


@pytest.fixture(autouse=True)
def folders(here):
    for folder in ("data", "texts/en", "matrix", "encoder"):
        Path(folder).mkdir(parents=True)
    for name in ("en.csv", "de.csv"):
        shutil.copy(name, "data")
    sparse.save_npz("matrix/en.npz", sparse.csr_array([[1, 2], [3, 0], [1, 1]]))
    for name in ("texts/en/a.txt", "matrix/en.vocab", "eng-deu.dict", "encoder/config.json"):
        Path(name).write_text("dog\ncat\n")
    Path("eng-deu.index").write_text("dog\tA\tI\n")
    Path("shortcut.csv").symlink_to("data/de.csv")


@pytest.mark.parametrize(
    ("command", "out"),
    [
        ("infer run data", "data/en.csv"),
        ("infer run data", "shortcut.csv"),
        ("infer run texts", "texts/en/a.txt"),
        ("analyze run --test data", "data/de.csv"),
        ("compare data", "data/en.csv"),
        (f"{FIT} --model lda matrix", "matrix/en.npz"),
        (f"{FIT} --model lda matrix/en.npz", "matrix/en.vocab"),
        ("analyze run --lexicon eng-deu.index --lexicon-format dictd", "eng-deu.dict"),
        ("compare data --encoder encoder", "encoder/config.json"),
    ],
)
def test_an_input_that_is_not_named_is_never_replaced(command, out):
    before = Path(out).read_bytes()
    assert "also an input" in mistake(f"{command} --out {out} --overwrite")
    assert Path(out).read_bytes() == before and not list(Path().rglob(".*"))


@pytest.mark.parametrize("command", [f"{FIT} en.csv", "infer run en.csv", "topics run"])
def test_overwrite_replaces_only_results(command):
    Path("vectors.txt").write_text("1 2\ndog 0.25 -0.5\n")
    Path("seeds.csv").write_text("topic,lang,word\npets,en,dog\n")
    Path("joined.csv").write_text("id,lang,known_tokens,unknown_tokens,text\n1,en,1,0,dog\n")
    Path("page.html").write_text("<!DOCTYPE html>\n<title>crosstopic</title>")
    theirs = "de.csv sample.jsonl en-de.txt vectors.txt seeds.csv joined.csv page.html"
    for out in theirs.split():
        before = Path(out).read_bytes()
        assert "did not write" in mistake(f"{command} --out {out} --overwrite")
        assert Path(out).read_bytes() == before


def test_each_result_can_be_replaced_but_a_fit_only_by_a_fit():
    Path("out").touch()
    for name in WRITERS:
        lang = "--lang en" * (name == "pyldavis")
        succeed(f"export run --format {name} {lang} --out out --overwrite")
    for command in ("topics run", "topics run --json", "infer run en.csv", "alignment run"):
        succeed(f"{command} --out {'out.csv' if 'alignment' in command else 'out'} --overwrite")
    succeed("effects run --formula response --out effects.pdf")
    assert "only another fit" in mistake("topics run --out rated --overwrite")
    assert "only another fit" in mistake(f"{FIT} en.csv --out out --overwrite")


def test_a_run_inside_its_input_folder_is_no_document():
    for more in ("", "--overwrite", "--resume --sweeps 4"):
        assert "skipped" not in succeed(f"{FIT} data --out data/run {more}").err
    assert (load("data/run").num_sweeps, len(load("data/run").corpus)) == (4, 8)


@posix
@pytest.mark.parametrize("command", [f"{FIT} data", f"{FIT} data --overwrite", "topics run"])
def test_a_file_has_one_writer_at_a_time(command):
    Path(".out.0123abcd.partial").touch()
    with reserved("out"), futures.ThreadPoolExecutor(1) as pool:
        assert (
            "out: another run is writing" in pool.submit(mistake, f"{command} --out out").result()
        )
    assert [file.name for file in Path().glob(".*")] == [".out.0123abcd.partial"]
    succeed(f"{command} --out out")


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_signal_to_end_saves_the_finished_sweeps(monkeypatch, name, status):
    number, advance = getattr(signal, name), Threads.advance

    def signalled(runner, segment):
        assert signal.getsignal(number) != signal.SIG_DFL
        signal.raise_signal(number)
        return advance(runner, segment)

    monkeypatch.setattr(Threads, "advance", signalled)
    before = signal.signal(number, signal.SIG_DFL)
    try:
        outcome = call(f"{FIT} data --sweeps 5000 --checkpoint-every 4000 --out out")
    finally:
        assert signal.signal(number, before) == signal.SIG_DFL
    assert (outcome.status, load("out").num_sweeps) == (status, 1000)
    assert "after 1,000 of 5,000 sweeps" in outcome.err and "--resume --out out" in outcome.err
    assert not list(Path().glob(".*"))


@posix
def test_renaming_in_place_and_writing_shares_keep_to_the_same_rules():
    shares = "export run --format shares-parquet --out data --overwrite"
    for held, command in {"run": "rename run 0=pets", "data/shares-00000.parquet": shares}.items():
        with reserved(held), futures.ThreadPoolExecutor(1) as pool:
            assert "another run is writing" in pool.submit(mistake, command).result()
    Path("run").rename("data/shares-old.parquet")
    assert "also an input" in mistake(shares.replace("run", "data/shares-old.parquet"))
