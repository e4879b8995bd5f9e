import inspect

import numpy as np
import pandas as pd
import pytest

from crosstopic.analysis import adaptation, coherence, transfer
from crosstopic.analysis.comparison import grid
from crosstopic.analysis.experiments import (
    Experiment,
    downsampling,
    downstream,
    entropy,
    ratings,
    sampling,
)
from crosstopic.analysis.experiments.imbalance import balance, thin
from crosstopic.cli.signatures import is_result
from crosstopic.corpus import Corpus, CrosstopicError, sample_documents, sample_lexicon
from crosstopic.corpus.internal import is_saved_fit
from crosstopic.inference import fit, load
from crosstopic.models import LDA, MLSLDA, PLTM

DOCUMENTS = sample_documents(["en", "de"])
TRAIN, REFERENCE, TEST = (
    DOCUMENTS[DOCUMENTS.split == name] for name in ("train", "reference", "test")
)
MODEL = PLTM(8, alpha=0.5)
OPTIONS = {"model": MODEL, "num_sweeps": 30, "num_chains": 2}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def result():
    return fit(MODEL, Corpus(TRAIN), num_sweeps=30, num_chains=2, init="random")


@pytest.fixture(scope="module")
def sampled(store):
    return sampling(DOCUMENTS, store=store, **OPTIONS)


def test_the_default_is_the_papers_protocol():
    for experiment in (sampling, downsampling, entropy, downstream):
        defaults = {k: v.default for k, v in inspect.signature(experiment).parameters.items()}
        assert (defaults["model"], defaults["num_sweeps"]) == (PLTM(50, alpha=1, beta=0.01), 1000)
    table = entropy(DOCUMENTS, num_sweeps=1).table
    assert table.groupby("chain").size().tolist() == [50 * 5**2] * 5


def test_a_model_without_an_alpha_gets_the_papers_priors(tmp_path):
    sampling(DOCUMENTS, model=PLTM(25), num_sweeps=1, num_chains=1, store=tmp_path)
    (saved,) = (path for path in tmp_path.iterdir() if is_saved_fit(path))
    assert load(saved).parameters() == {"alpha": 2.0, "beta": 0.01}


def test_sampling_measures_what_a_plain_fit_gives(sampled, result):
    table = sampled.table.set_index(["sweep", "chain"])
    assert list(table.index.unique("sweep")) == [1, 5, 20, 30]
    pairs = coherence(result, REFERENCE, transfer(result, chain=1))
    expected = [*pairs[["cvl", "error_term", "cnpmi"]].mean(), pairs.cvl.corr(pairs.cnpmi)]
    assert table.loc[30, 1].drop("target").tolist() == pytest.approx(expected)
    assert table.cvl[30].max() < table.cvl[1].min()
    assert sampled.sizes[["training_pairs", "reference_pairs"]].to_numpy().tolist() == [[91, 28]]
    assert set(sampled.findings.result) == {"inconclusive"}
    assert sampled.findings.small.all()


def test_experiments_share_their_fits_and_write_their_files(sampled, store, tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "fit_with", None)
    plane = entropy(DOCUMENTS, store=store, out=tmp_path, **OPTIONS)
    means = plane.table.groupby("chain").cvl.mean()
    assert means.tolist() == pytest.approx(sampled.table.cvl[sampled.table.sweep == 30].tolist())
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "entropy.csv"), plane.table)
    assert all(map(is_result, tmp_path.iterdir()))
    assert (tmp_path / "entropy.png").read_bytes().startswith(b"\x89PNG")
    assert len(sampled.figures()["sampling"].axes) == 4


def test_each_target_gets_a_fit_and_a_reference_is_carved_out(tmp_path):
    documents = sample_documents(["de", "en", "zh"]).drop(columns="split")
    options = {"source": "en", "num_sweeps": 1, "num_chains": 1, "min_df": {"de": 2, "zh": 3}}
    sizes = sampling(documents, model=MODEL, store=tmp_path, **options).sizes.set_index("target")
    languages = {load(path).corpus.languages for path in tmp_path.glob("*.fit")}
    assert languages == {("en", "de"), ("en", "zh")}
    for lang, size in sizes.iterrows():
        assert size.training_pairs + size.reference_pairs == (documents.lang == lang).sum()


def test_thinning_takes_from_the_rarer_word_once():
    english, german = ["a"] * 10 + ["b"] * 4 + ["c"] * 3, ["x"] * 10 + ["y"] * 20 + ["z"]
    corpus = Corpus([{"lang": "en", "tokens": english}, {"lang": "de", "tokens": german}])
    words = [*corpus.vocabulary["en"], *corpus.vocabulary["de"]]
    pairs = np.array([[words.index(word) for word in pair] for pair in ("ax", "bx", "by")])
    thinned = thin(corpus, pairs, 0.4, seed=0)
    counts = thinned.tokens().word.value_counts().to_dict()
    assert counts == {"a": 10, "b": 2, "c": 3, "x": 4, "y": 20, "z": 1}
    expected = np.mean([np.log(10) / 4, np.log(4) / 2, np.log(20) / 2])
    assert balance(thinned, pairs) == pytest.approx(expected)


def test_downsampling_unbalances_the_pairs(sampled, store):
    found = downsampling(
        DOCUMENTS, lexicon=sample_lexicon(), rates=[1, 0.2], store=store, **OPTIONS
    )
    thinned, whole = found.table.groupby("rate").mean(numeric_only=True).to_dict("records")
    assert thinned["balance"] > whole["balance"]
    assert thinned["tokens"] < whole["tokens"] == Corpus(TRAIN).num_tokens
    assert whole["cnpmi"] == pytest.approx(sampled.table.cnpmi[sampled.table.sweep == 30].mean())
    assert (len(found.findings), len(found.figures()["downsampling"].axes)) == (2, 3)


def test_downstream_takes_separate_unlinked_test_documents(result, store, tmp_path):
    classes = sorted(set(TEST.label))[:3]
    test = TEST.drop(columns=["link", "split"]).replace({"label": {classes[0]: "=1+1"}})
    options = {"labels": ["=1+1", *classes[1:]], "measure_at": [], "test_sweeps": 20}
    found = downstream(TRAIN, test=test, store=store, out=tmp_path, **options, **OPTIONS)
    expected = adaptation(result, test, labels=options["labels"], chain=1, num_sweeps=20)
    for name in ("target_risk", "joint_risk", "language_accuracy", "language_accuracy_words"):
        assert found.table[name][1] == getattr(expected, name)
    assert len(found.points) == expected.num_source + expected.num_target
    assert "'=1+1" in set(pd.read_csv(tmp_path / "downstream_map.csv").label)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"downstream", "downstream_map"}


def test_ratings_hides_the_responses_that_a_row_may_not_see(tmp_path):
    options = {"target_documents": 20, "num_seeds": 2, "num_sweeps": 5, "num_chains": 1}
    lexicons = {"lexicon": sample_lexicon(), "ontology": sample_lexicon(ontology=True)}
    found = ratings(DOCUMENTS, model=MLSLDA(4), store=tmp_path, **lexicons, **options)
    table = found.table.set_index(["training", "method", "seed"]).sort_index()
    assert table.groupby("method").size().to_dict() == {
        **dict.fromkeys(("ontology", "dictionary", "flat"), 6),
        **dict.fromkeys(("constant", "tf-idf ridge"), 3),
    }
    fits = [load(path) for path in tmp_path.glob("*.fit")]
    assert {np.isfinite(each.corpus.responses).sum() for each in fits} == {20, 96, 116}
    assert {len(each.corpus) for each in fits} == {116}
    german, test = TRAIN[TRAIN.lang == "de"][:20], TEST[TEST.lang == "de"]
    assert table.mse["de", "constant", 0] == pytest.approx(
        ((test.response - german.response.mean()) ** 2).mean()
    )
    english = TRAIN[TRAIN.lang == "en"]
    plain = fit(MLSLDA(4), Corpus(pd.concat([english, german])), num_sweeps=5, num_chains=1, seed=1)
    assert table.mse["en + de", "flat", 1] == pytest.approx(
        ((plain.predict(test) - test.response) ** 2).mean()
    )
    assert (len(found.findings), len(found.figures()["ratings"].axes[0].patches)) == (5, 15)


@pytest.mark.parametrize(
    ("thinned", "reference_pairs", "expected"),
    [
        ([0.10, 0.11, 0.12], 900, "holds"),
        ([0.30, 0.31, 0.32], 900, "does not hold"),
        ([0.10, 0.19, 0.28], 900, "inconclusive"),
        ([0.10, 0.11, 0.12], 100, "inconclusive"),
    ],
)
def test_a_finding_can_fail(thinned, reference_pairs, expected):
    columns = {"rate": np.repeat([0.2, 1], 3), "chain": [0, 1, 2] * 2, "balance": 1.0}
    table = pd.DataFrame({"target": "de", **columns, "cnpmi": thinned + [0.2] * 3})
    sizes = [{"target": "de", "training_pairs": 900, "reference_pairs": reference_pairs}]
    findings = Experiment("downsampling", table, pd.DataFrame(sizes)).findings
    assert findings.set_index("finding").result["Thinning lowers CNPMI"] == expected


@pytest.mark.parametrize(
    ("experiment", "options", "message"),
    [
        (sampling, {"targets": "fr"}, "no training document is in 'fr'"),
        (sampling, {"targets": ["en"]}, "other than 'en'"),
        (sampling, {"measure_at": [9]}, "past num_sweeps"),
        (sampling, {"reference": REFERENCE.drop(columns="link")}, "CNPMI needs reference"),
        (sampling, {"out": __file__}, "not a folder"),
        (entropy, {"model": LDA(2)}, "exactly one level"),
        (downsampling, {"lexicon": "file.txt"}, "needs a lexicon"),
        (downsampling, {"lexicon": sample_lexicon(), "rates": [0]}, "rates must be"),
        (downstream, {"test": TEST.drop(columns="label")}, "values of 'label'"),
        (downstream, {"labels": ["nothing"]}, "the label 'nothing'"),
        (ratings, {"test": TEST.drop(columns="response")}, "test documents in 'de'"),
        (ratings, {"model": PLTM(2)}, "needs an MLSLDA"),
    ],
)
def test_a_mistake_is_named(experiment, options, message):
    with pytest.raises(CrosstopicError, match=message):
        experiment(DOCUMENTS, num_sweeps=2, num_chains=1, **options)
