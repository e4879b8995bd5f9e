"""Labels and seed words, from `fit` to the commands that read a fit."""

import io
from pathlib import Path

import pandas as pd
import pytest
import tiny
from command_line import call, mistake, succeed

MODEL = "--topics 3 --alpha 0.2 --lexicon en-de.tsv --seeds seeds.csv --sweeps 40 --chains 2"
FIT = f"fit all.jsonl --split train --model mlslda --target label {MODEL} --out run"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("labels"))
        rows = tiny.labelled_documents(("<b>", "=1+1", "007"), num_pairs=60)
        rows["split"] = ["train"] * 80 + ["test"] * 40
        rows.loc[(rows.split == "train") & (rows.lang == "de"), "label"] = None
        rows.to_json("all.jsonl", orient="records", lines=True)
        pairs = [f"en{topic}_{word}\tde{topic}_{word}\n" for topic in "012" for word in "01234"]
        Path("en-de.tsv").write_text("".join(pairs), "utf-8")
        Path("seeds.csv").write_text("topic,en,de\nspies,en2_0 en2_1,de2_4 absent\n", "utf-8")
        assert "'absent' (de, spies)" in succeed(FIT).err
    return folder


@pytest.fixture(autouse=True)
def there(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_infer_gives_labels_and_their_probabilities():
    rows = call("infer run all.jsonl --split test --json").json()
    truth = pd.read_json("all.jsonl", lines=True, dtype=False).label[80:]
    assert (truth == [row["prediction"] for row in rows]).mean() > 0.85
    table = pd.read_csv(io.StringIO(succeed("infer run all.jsonl --split test").out), dtype=str)
    assert set(table.prediction) == {"<b>", "'=1+1", "007"}
    sums = table[["p_007", "p_<b>", "p_=1+1"]].astype(float).sum(axis=1)
    assert sums.tolist() == pytest.approx([1] * 40)


def test_topics_are_listed_with_their_class():
    first = call("topics run --json").json()[0]
    assert (first["topic"], first["label"]) == (0, "007") and first["lower"] > 0
    assert ") for 007" in succeed("topics run").out


def test_the_report_tests_the_labels():
    found = call("analyze run --test all.jsonl --test-split test --out report.html --json").json()
    (finding,) = [each for each in found["findings"] if each["section"] == "labels"]
    assert finding["headline"].endswith("than a constant in English and German.")
    assert [row["documents"] for row in found["classification"]] == [20, 20]
    assert 'data-label="Class">&lt;b&gt;<' in Path("report.html").read_text("utf-8")


def test_compare_takes_a_column_and_a_language_as_its_targets():
    found = call(f"compare all.jsonl --model lda,mlslda --target label,de {MODEL} --json")
    unsupervised, supervised = found.json()["table"]
    assert unsupervised["accuracy"] is None and supervised["accuracy"] > 0.8


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit all.jsonl --target label --out other", "applies only to --model mlslda"),
        (f"{FIT}2 --sigma2 1", "--sigma2 does not apply to labels"),
        ("fit all.jsonl --seeds nowhere.csv --out other", "nowhere.csv: no such file"),
        ("fit --resume --target label --out run", "--target cannot change"),
        (FIT.replace("--seeds seeds.csv", "--resume"), "the seed words have changed"),
        ("compare all.jsonl --target en,de", "--target takes one language"),
        ("infer run all.jsonl --interval 0.9", "only to a fit with responses"),
    ],
)
def test_mistakes(command, message):
    assert message in mistake(command)
