import shlex
from pathlib import Path

import pandas as pd
from command_line import succeed

from crosstopic.corpus import sample_documents
from crosstopic.inference import load


def test_the_suggested_command_fits_what_was_inspected(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    documents = sample_documents(["en", "de"]).rename(columns={"text": "body"})
    documents.to_csv("my reviews.csv", index=False)
    Path("en-de.txt").write_text("bread\tBrot\ngood\tgut\n")
    options = "--columns text=body --lexicon en-de.txt --words 2 --extra-stop-words bad --json"
    found = succeed(f"inspect {options}", "my reviews.csv").json()
    assert "bad" not in found["commonest_words"]["en"]
    assert any("translates only" in problem for problem in found["problems"])
    words = shlex.split(found["command"])
    assert words[:2] == ["crosstopic", "fit"] and "tree-pltm" in words
    succeed("fit --sweeps 0 --chains 1", *words[2:])
    corpus = load("run").corpus
    assert len(corpus) == (documents.split == "train").sum()
    assert "bad" not in corpus.vocabulary["en"]

    alone = succeed(f"inspect {options} --keep-lang en --split test", "my reviews.csv").json()
    assert "--lexicon" not in alone["command"] and alone["command"].count("--split") == 1


def test_a_readers_warning_is_a_problem_and_text_cannot_steer_the_terminal(tmp_path):
    rows = {"link": "NA", "text": ["river", "bread"], "note": "\x1b[2J"}
    pd.DataFrame(rows).to_csv(tmp_path / "en.csv", index=False)
    _, out, err = succeed("inspect", tmp_path / "en.csv")
    assert "the link 'NA'" in " ".join(out.partition("What looks wrong")[2].split())
    assert err == "" and "\\x1b[2J" in out and "\x1b" not in out
