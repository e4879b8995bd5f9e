"""A fit of labels, from the documents to its predictions and its saved file."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
import tiny
from numpyro.infer import MCMC
from tiny_cases import CASES

from crosstopic import models
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import CollapsedGibbs, fit, load
from crosstopic.inference.arrays.jax_counts import JaxCounts
from crosstopic.inference.internal import changed_setting, sweep_estimate
from crosstopic.models import MLSLDA

DOCUMENTS = tiny.labelled_documents(("sport", "NA", "=art"))
GERMAN = DOCUMENTS[DOCUMENTS.lang == "de"]
TRAIN = DOCUMENTS.assign(label=DOCUMENTS.label.where(DOCUMENTS.lang == "en"))
MODEL = MLSLDA(3, tiny.planted_lexicon(), alpha=0.2, target="label")
QUICK = {"num_sweeps": 2, "num_chains": 1}


@pytest.fixture(scope="module")
def result():
    return fit(MODEL, Corpus(TRAIN), num_sweeps=80, num_chains=2)


def labelled(labels, words="a"):
    return Corpus(pd.DataFrame({"lang": "en", "label": labels, "tokens": [[words]] * len(labels)}))


def test_labels_in_one_language_predict_those_of_another(result):
    table, predicted = result.predict_proba(GERMAN), result.predict(GERMAN.drop(columns="label"))
    assert list(table.columns) == ["=art", "NA", "sport"]
    np.testing.assert_allclose(table.sum(axis=1), 1)
    np.testing.assert_array_equal(predicted, table.idxmax(axis=1))
    assert np.mean(predicted == GERMAN.label) > 0.85
    chains = [result.predict_proba(GERMAN, topics_only=True, chain=chain) for chain in (0, 1)]
    np.testing.assert_allclose(sum(chains) / 2, result.predict_proba(GERMAN, topics_only=True))
    np.testing.assert_allclose(result.predict_proba(GERMAN[3:5]), table[3:5])
    assert "40 documents in 3 classes" in result.summary()


def test_coefficients_list_the_topics_of_each_class(result):
    table = result.coefficients(1)
    assert list(table.columns) == ["eta", "sd", "lower", "upper", "en", "de"]
    for topic, label in enumerate(("sport", "NA", "=art")):
        own = table.loc[label]
        assert own.eta.is_monotonic_decreasing and own.lower.iloc[0] > 0
        assert own.de.iloc[0][0].startswith(f"de{topic}")
    np.testing.assert_allclose(table.eta.groupby("topic").sum(), 0, atol=1e-9)


def test_a_saved_fit_resumes_and_predicts_exactly(result, tmp_path):
    fit(MODEL, Corpus(TRAIN), num_sweeps=33, num_chains=2).save(tmp_path / "fit")
    resumed = load(tmp_path / "fit").resume(47)
    np.testing.assert_array_equal(resumed.assignments, result.assignments)
    assert resumed.trace.equals(result.trace) and set(result.trace) == {"log_joint", "eta"}
    assert result.trace.eta.dims == ("chain", "draw", "topic", "class")
    pd.testing.assert_frame_equal(resumed.predict_proba(GERMAN), result.predict_proba(GERMAN))
    renamed = Corpus(TRAIN.replace({"label": {"sport": "sports"}}))
    assert changed_setting(resumed, MODEL, Corpus(TRAIN), num_chains=2) is None
    assert changed_setting(resumed, MODEL, renamed, num_chains=2) == "the labels have changed"


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([10, 9, None, 10], [9, 10]),
        ([True, None, False], [False, True]),
        ([0.5, 2.0, np.nan], [0.5, 2.0]),
        (["007", "7", "", "null"], ["007", "7", "null"]),
        (pd.Series([7, "7", "x", 7.0], dtype=object), [7, "x"]),
        (pd.array([2**60 + 1, 2**60, None], "Int64"), [2**60, 2**60 + 1]),
        (pd.Categorical(["high", "low"], ["low", "unused", "high"]), ["low", "high"]),
    ],
)
def test_labels_come_back_as_they_were_written(labels, classes, tmp_path):
    corpus = labelled(labels)
    fit(MLSLDA(2, target="label"), corpus, **QUICK).save(tmp_path / "fit")
    result = load(tmp_path / "fit")
    assert repr(result.predict_proba(corpus).columns.tolist()) == repr(classes)
    assert set(map(repr, result.predict(corpus).tolist())) <= set(map(repr, classes))


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        (tiny.corpus("en: a"), "no document has a label"),
        (tiny.corpus("en@p: a", "en@p: b", "en@q:"), r"'label' has one class only \('p'\)"),
        (tiny.corpus("en: a", "en@q:"), "every document that has a label is empty"),
        (Corpus(DOCUMENTS.assign(label=DOCUMENTS.id.str[2:])), "'label' looks like an id.*row 0"),
        (labelled(["p", ["p", "q"]]), "row 1: the column 'label' holds the list"),
        (labelled([*range(1001)] * 2), "1,001 classes, but the limit"),
    ],
)
def test_labels_that_are_no_classes_are_refused(corpus, message):
    with pytest.raises(CrosstopicError, match=message):
        fit(MLSLDA(2, target="label"), corpus)


def test_options_that_do_not_apply_are_refused(result):
    def both(corpus, eta):
        tokens = models.independent_documents(corpus, 2, 0.1)
        models.observe_words(corpus, models.flat_words(corpus, 2, 0.1), tokens)
        models.observe_responses(corpus, tokens, eta)
        models.observe_labels(corpus, tokens)

    corpus = tiny.corpus("en=1@p: a", "en=2@q: b")
    for call, message in [
        (lambda: MLSLDA(2, target="stars"), "'response' or 'label'"),
        (lambda: MLSLDA(2, target="label", sigma2=1.0), "labels have none"),
        (lambda: fit(MLSLDA(3, target="label", eta=np.ones(3)), corpus), "3 topics by 2 classes"),
        (lambda: fit(lambda corpus: both(corpus, None), corpus), "'eta' is declared twice"),
        (lambda: fit(lambda corpus: both(corpus, np.ones(2)), corpus), "beside another target"),
        (lambda: result.predict(GERMAN, interval=0.9), "see predict_proba"),
        (lambda: fit(MLSLDA(2), corpus, **QUICK).predict_proba(corpus), "has no classes"),
    ]:
        with pytest.raises(CrosstopicError, match=message):
            call()


def test_simulated_labels_follow_eta():
    eta = 200 * np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    documents, truth = models.simulate(
        MLSLDA(3, alpha=0.01, target="label", eta=eta), Corpus(TRAIN)
    )
    commonest = np.eye(3)[truth["z"]].reshape(80, 12, 3).sum(axis=1)
    clear = (commonest.max(axis=1) > 6) & (documents.lang == "en")
    expected = np.array(["NA", "sport", "=art"])[commonest.argmax(axis=1)]
    assert clear.sum() > 30 and (documents.label == expected)[clear].all()
    assert documents.label[documents.lang == "de"].isna().all()


@pytest.mark.parametrize("name", ["labels", "forest labels", "seed words"])
def test_the_terms_for_nuts_are_those_of_the_sampler(name):
    sweep = sweep_estimate(fit(CASES[name].model, CASES[name].corpus, **QUICK))
    state = sweep.chain.topics.astype(int), sweep.chain.paths.astype(int)
    with jax.enable_x64(True):
        for factor in (sweep.structure.words, *sweep.structure.at_level("target")):
            term = jax.jit(
                lambda *state, f=factor: f.jax_term(
                    JaxCounts(sweep.layout, *state), sweep.parameters
                )
            )
            assert float(term(*state)) == pytest.approx(
                factor.log_term(sweep.counts, sweep.parameters)
            )


def test_your_own_site_for_eta_runs_in_numpyros_mcmc():
    def program(corpus):
        eta = numpyro.sample("weights", dist.Normal(0, 2).expand([2, 3]).to_event(2))
        tokens = models.independent_documents(corpus, 2, 0.1)
        models.observe_words(corpus, models.flat_words(corpus, 2, 0.1), tokens)
        models.observe_labels(corpus, tokens, eta)

    corpus, kernel = CASES["labels"].corpus, CollapsedGibbs(program, sweeps_per_step=2)
    mcmc = MCMC(kernel, num_warmup=1, num_samples=3, progress_bar=False)
    mcmc.run(jax.random.key(0), corpus)
    assert np.ptp(mcmc.get_samples()["weights"], axis=0).shape == (2, 3)
    assert kernel.to_fit(mcmc, corpus).predict_proba(corpus).shape == (5, 3)


@pytest.mark.parametrize(("target", "formula"), [("label", "C(label)"), ("response", "a:response")])
def test_the_prior_may_not_read_what_is_predicted(target, formula):
    with pytest.raises(CrosstopicError, match="which the model is to predict"):
        MLSLDA(2, target=target, prevalence=formula)
