"""The zoo as NumPyro programs: drawing from them, their options, and soft links."""

import dataclasses

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
import tiny
from enumeration import literal_soft_links
from hypothesis import given, settings
from hypothesis import strategies as st
from numpyro import handlers
from numpyro.infer import Predictive
from numpyro.infer.util import log_density
from scipy import special, stats
from tiny_cases import CASES, SOFT_CASES

from crosstopic import models
from crosstopic.corpus import Corpus
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning
from crosstopic.inference.program import read_structure
from crosstopic.models import soft_links

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
ALL = CASES | SOFT_CASES


def assert_frequencies(hits, probabilities):
    """Compare (draw, cell) indicators of independent draws with their probabilities."""
    expected = len(hits) * np.asarray(probabilities)
    assert stats.chisquare(hits.sum(0), expected).pvalue > 1e-4


@pytest.mark.parametrize("name", ["comparable ontology response", "soft links"])
def test_predictive_draws_follow_the_collapsed_joint(name):
    """Draws that happen to equal the corpus have topics from the posterior."""
    case, size = ALL[name], 20_000
    oracle, corpus = case.oracle, case.corpus
    with jax.enable_x64(True):
        predictive = Predictive(handlers.uncondition(case.model), num_samples=size, parallel=True)
        draws = jax.device_get(jax.jit(lambda key: predictive(key, corpus))(jax.random.key(0)))
    if "z" not in draws:
        is_source = (corpus.tokens().lang == "en").to_numpy()
        draws["z"] = np.empty_like(draws["words"])
        draws["z"][:, is_source], draws["z"][:, ~is_source] = draws["z_source"], draws["z_target"]
    equal = (draws["words"] == corpus.word_ids).all(1)
    equal &= (draws.get("languages", oracle.languages[None]) == oracle.languages).all(1)

    states = oracle.states()
    joint = np.exp(dataclasses.replace(oracle, eta=None).log_joint(states))
    assert_frequencies(np.column_stack([equal, ~equal]), [joint.sum(), 1 - joint.sum()])
    cells = np.eye(4)[draws["z"][equal, :2] @ [1, 2]]
    assert_frequencies(cells, np.bincount(states[:, :2] @ [1, 2], joint) / joint.sum())
    if oracle.eta is not None:
        errors = draws["responses"][equal, 0] - oracle.eta[draws["z"][equal, :2]].mean(1)
        assert stats.kstest(errors / np.sqrt(oracle.sigma2), "norm").pvalue > 1e-4


def test_small_priors_are_drawn_and_scored_in_single_precision():
    corpus, model = tiny.corpus("en: a b c d e f g h"), models.LDA(3, alpha=0.01, beta=0.001)

    def score(key):
        sites = Predictive(model, num_samples=1)(key, corpus)
        return log_density(model, (corpus,), {}, {name: each[0] for name, each in sites.items()})[0]

    assert np.isfinite(jax.jit(score)(jax.random.key(0)))


def test_render_model_draws_the_dependencies():
    case = CASES["forest response"]
    model = dataclasses.replace(case.model, alpha=dist.Gamma(2.0, 2.0), eta=None, sigma2=None)
    source = numpyro.render_model(model, (case.corpus,)).source
    arrows = {line.strip() for line in source.splitlines() if "->" in line}
    assert arrows == {
        "alpha -> theta",
        "theta -> z",
        "z -> words",
        "forest -> words",
        "z -> responses",
        "eta -> responses",
        "sigma2 -> responses",
    }


def test_simulate_returns_documents_that_its_parameters_explain():
    documents = tiny.planted_documents(num_pairs=6, length=400)
    documents[0]["response"], documents[1]["tokens"] = None, []
    documents[4]["split"] = "test"  # which a fit would not learn from, but gets a response too
    corpus, lexicon = Corpus(documents), tiny.planted_lexicon()
    model = models.MLSLDA(2, lexicon, alpha=1.0, beta=1.0, sigma2=1e-8)
    drawn, truth = models.simulate(model, corpus, seed=3)

    kept = ["id", "lang", "link", "split"]
    assert drawn[kept].equals(corpus.documents[kept])
    again = corpus.encode(drawn)
    np.testing.assert_array_equal(again.document_offsets, corpus.document_offsets)
    tokens = again.tokens().assign(z=truth["z"], word=again.word_ids)
    for (lang, topic), own in tokens.groupby(["lang", "z"]):
        counts = np.bincount(own.word, minlength=len(corpus.vocabulary[lang]))
        expected = truth[f"phi_{lang}"][topic] * len(own)
        assert (np.abs(counts - expected) < 5 * np.sqrt(expected) + 2).all()
    shares = tokens.groupby(corpus.document_groups[tokens.document]).z.mean()
    np.testing.assert_allclose(shares, truth["theta"][:, 1], atol=4 * 0.5 / np.sqrt(400))

    means = tokens.assign(eta=truth["eta"][truth["z"]]).groupby("document").eta.mean()
    expected = np.nanmean(corpus.responses) + np.nanstd(corpus.responses) * means.loc[2:]
    np.testing.assert_allclose(drawn.response[2:], expected, atol=1e-3)
    assert drawn.response[:2].isna().all()
    np.testing.assert_array_equal(models.simulate(model, corpus, seed=3)[1]["z"], truth["z"])
    assert (models.simulate(model, corpus, seed=4)[1]["z"] != truth["z"]).any()


def test_simulated_cbilda_keeps_each_groups_length():
    corpus = Corpus(tiny.planted_documents(num_pairs=6, length=20))
    drawn, truth = models.simulate(models.CBiLDA(2, alpha=1.0, chi=1e-3), corpus)
    lengths = drawn.tokens.map(len)
    assert (lengths.groupby(drawn.link).sum() == 40).all() and (lengths != 20).any()
    tokens = corpus.encode(drawn).tokens().assign(z=truth["z"])
    assert len(tokens) == corpus.num_tokens
    # Under so small a χ, a group's topic keeps to one language.
    assert (tokens.groupby([tokens.document // 2, "z"]).lang.nunique() == 1).all()


def test_the_log_density_is_a_sum_of_textbook_terms():
    corpus = tiny.corpus("en#1: a b a", "de#1: x y")
    model = models.PLTM(2, alpha=dist.Gamma(2.0, 3.0), beta=0.4)
    phi = special.softmax(np.arange(8.0).reshape(2, 2, 2) ** 0.5, axis=-1)
    theta, z = np.array([[0.3, 0.7]]), np.array([0, 1, 1, 0, 1])
    sites = {"alpha": np.array(0.6), "theta": theta, "z": z, "phi_en": phi[0], "phi_de": phi[1]}
    expected = (
        stats.gamma.logpdf(0.6, 2, scale=1 / 3)
        + stats.dirichlet.logpdf(theta[0], [0.6, 0.6])
        + sum(stats.dirichlet.logpdf(row, [0.4, 0.4]) for row in phi.reshape(4, 2))
        + np.log(theta[0, z] * phi[[0, 0, 0, 1, 1], z, corpus.word_ids]).sum()
    )
    with jax.enable_x64(True):
        found = jax.jit(lambda values: log_density(model, (corpus,), {}, values)[0])(sites)
        assert float(found) == pytest.approx(expected)


@pytest.mark.parametrize("name", tiny.ZOO)
@pytest.mark.parametrize(
    ("num_topics", "options", "message"),
    [
        *((wrong, {}, "num_topics") for wrong in (0, -1, 2.5, "5", True, None, 10**6)),
        *((2, {"alpha": wrong}, "alpha must be") for wrong in (0, -1, np.nan, np.inf, "1", [1, 0])),
        (2, {"beta": 0.0}, "beta must be positive"),
        (2, {"beta": {"en": -1}}, "beta for en must be positive"),
        (2, {"alpha": dist.Normal(0.0, 1.0)}, "alpha has a Normal prior"),
    ],
)
def test_bad_arguments_are_refused_at_once(name, num_topics, options, message):
    with pytest.raises(CrosstopicError, match=message):
        tiny.zoo_model(name, num_topics, tiny.lexicon("en:a de:x"), **options)


@pytest.mark.parametrize("kind", [models.WordTransfer, models.TreePLTM, models.SoftLink])
def test_a_missing_lexicon_is_refused(kind):
    with pytest.raises(CrosstopicError, match="needs a lexicon"):
        kind(2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"corpus": []}, "needs a Corpus"),
        ({"seed": None}, "seed"),
        ({"model": models.LDA}, "model"),
    ],
)
def test_simulate_names_a_wrong_argument(change, message):
    with pytest.raises(CrosstopicError, match=message):
        models.simulate(**{"model": models.LDA(2), "corpus": tiny.corpus("en: a")} | change)


def test_beta_for_a_language_that_the_corpus_lacks_warns():
    with pytest.warns(CrosstopicWarning, match="beta names fr"):
        read_structure(models.LDA(2, beta={"en": 0.1, "fr": 0.2}), tiny.corpus("en: a"))


def test_fixed_coefficients_must_be_finite():
    corpus = Corpus([{"lang": "en", "tokens": ["a"], "response": rating} for rating in (1, 2)])
    with pytest.raises(CrosstopicError, match="eta must hold finite numbers"):
        read_structure(models.MLSLDA(2, eta=[1, np.nan]), corpus)


def words_from(spellings):
    return st.lists(st.sampled_from(spellings), max_size=6).map(" ".join)


@settings(max_examples=30)
@given(
    st.lists(words_from("abcde"), max_size=4),
    st.lists(words_from("vwxyz"), max_size=4),
    st.lists(words_from("stu"), max_size=2),
    st.sampled_from([1, 7, 10**6]),
    st.sampled_from([0, 1, 255]),
    st.randoms(use_true_random=False),
)
def test_soft_links_follow_their_definition(english, german, spanish, block, dense, random):
    lines = ["en: a", "de: x", "es: u"]
    for lang, texts in (("en", english), ("de", german), ("es", spanish)):
        lines += [f"{lang}: {text}" for text in texts]
    random.shuffle(lines)
    corpus = tiny.corpus(*lines)
    lexicon = tiny.lexicon("en:a,b de:x es:u", "en:b de:y,z", "en:c de:z", "en:d es:t")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(soft_links, "_SCORES_AT_ONCE", block)
        patch.setattr(soft_links, "_MOST_COMMON_WORDS", dense)
        found, *_ = soft_links.soft_links(corpus, lexicon, "en")
    np.testing.assert_allclose(found.toarray(), literal_soft_links(corpus, lexicon, "en"))


def test_soft_links_state_their_limits(monkeypatch):
    corpus, lexicon = tiny.corpus(*["en: a", "de: x"] * 2300), tiny.lexicon("en:a de:x")
    with pytest.raises(CrosstopicError, match="limit of 5,000,000 links, since many en documents"):
        soft_links.soft_links(corpus, lexicon, "en")
    monkeypatch.setattr(soft_links, "_MOST_PAIRS", 2300**2 - 1)
    monkeypatch.delattr(soft_links, "_best_matches")
    with pytest.raises(CrosstopicError, match="each of 2,300 documents with 2,300 in en"):
        soft_links.soft_links(corpus, lexicon, "en")
