import numpy as np
import pandas as pd
import pytest
from command_line import arguments_of, mistake, succeed

from crosstopic.cli.commands import compare
from crosstopic.corpus import Corpus, read_documents, read_vectors
from crosstopic.inference import fit, load
from crosstopic.models import EncoderTransfer
from crosstopic.models.internal import catalogue

pytestmark = pytest.mark.usefixtures("here")
FIT = "fit en.csv de.csv --topics 3 --sweeps 10 --chains 1 --out out --overwrite"
VECTORS = "--vectors en=en.vec --vectors de=de.vec"


def write_vectors(folder):
    for lang, words in Corpus(read_documents("en.csv", "de.csv")).vocabulary.items():
        lines = (f"{word} {len(word)} {ord(word[0]) % 7} 1\n" for word in words)
        (folder / f"{lang}.vec").write_text("".join(lines), "utf-8")


def keep_columns(folder, *columns):
    for path in (folder / "en.csv", folder / "de.csv"):
        pd.read_csv(path)[["text", *columns]].to_csv(path, index=False)


def test_covariates_and_vectors_give_the_librarys_fit(here):
    corpus = Corpus(read_documents("en.csv", "de.csv"))
    write_vectors(here)
    summary = succeed(f"{FIT} --model encoder-transfer {VECTORS} --prevalence C(half)").out
    assert "C(half) (1 column)" in summary and "en.vec, de.vec" in summary
    vectors = read_vectors("en.vec", "de.vec", languages=["en", "de"])
    model = EncoderTransfer(3, vectors, prevalence="C(half)")
    expected = fit(model, corpus, num_sweeps=10, num_chains=1)
    np.testing.assert_array_equal(load("out").assignments, expected.assignments)
    (here / "en.vec").unlink()
    succeed("infer out en.csv")
    assert "covariate 'half'" in mistake("infer out sample.jsonl --keep-lang en")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--prevalence party", "covariate 'party'"),
        ("--model cbilda --prevalence half", "--prevalence does not apply to cbilda"),
        ("--prevalence half --sample-priors --alpha-by-topic", "--alpha-by-topic does not apply"),
        ("--encoder default", "--encoder does not apply to pltm"),
        ("--model mlslda --vectors en.csv", "each file's language"),
        (f"--model mlslda --encoder default {VECTORS}", "give one of them"),
    ],
)
def test_mistakes(options, message):
    assert message in mistake(f"{FIT} {options}")


@pytest.mark.parametrize(
    ("columns", "options", "model", "reason"),
    [
        ("link response", "", "MLSLDA", "responses to learn, and 4 links can tie"),
        ("link", "--keep-lang en", "LDA", "one language"),
        ("link", "", "PLTM", "4 links can tie the languages together\n"),
        ("link", "--lexicon en-de.txt", "TreePLTM", "4 links and word pairs"),
        ("", "--induce spelling", "WordTransfer", ": word pairs"),
        ("", f"--lexicon en-de.txt {VECTORS}", "EncoderTransfer", "word pairs and an encoder"),
    ],
)
def test_auto_picks_from_what_there_is_and_says_why(here, columns, options, model, reason):
    write_vectors(here)
    keep_columns(here, *columns.split())
    done = succeed(f"{FIT} --model auto {options}")
    assert f" {model} with 3 topics" in done.out and reason in done.err


def test_auto_falls_back_on_the_default_encoder_or_names_the_remedies(here, monkeypatch):
    keep_columns(here)
    monkeypatch.setattr(catalogue, "find_spec", lambda name: None)
    assert "crosstopic[encoder]" in mistake(f"{FIT} --model auto")
    assert "does not apply to lda" in mistake(f"{FIT} --model auto --keep-lang en --chi 2 --quiet")
    monkeypatch.setattr(catalogue, "find_spec", lambda name: name)
    documents = read_documents("en.csv", "de.csv")
    name, reason = catalogue.choose_model(documents, has_lexicon=False, has_encoder=False)
    assert name == "encoder-transfer" and "default encoder" in reason


def test_compare_sets_every_possible_mix_side_by_side(here, monkeypatch):
    write_vectors(here)
    command = f"compare en.csv de.csv --lexicon en-de.txt --max-paths 2 {VECTORS}"
    models = arguments_of(monkeypatch, compare, "compare", command)["models"]
    mixes = {
        name: (model.use_links, model.lexicon is not None, model.max_paths)
        for name, model in list(models.items())[4:]
    }
    assert list(models)[:4] == ["lda", "pltm", "word-transfer", "tree-pltm"]
    assert mixes == {
        "encoder": (False, False, 16),
        "document+encoder": (True, False, 16),
        "word+encoder": (False, True, 2),
        "all": (True, True, 2),
    }
    keep_columns(here)
    models = arguments_of(monkeypatch, compare, "compare", command)["models"]
    assert list(models) == ["lda", "word-transfer", "encoder", "word+encoder"]
