"""Sampled parameters: Geweke's (2004) joint-distribution test, quadrature, and planted values."""

from dataclasses import replace

import numpy as np
import numpyro.distributions as dist
import pytest
import tiny
from enumeration import Oracle, mean_errors
from scipy import optimize, special, stats
from tiny_cases import AMBIGUOUS, DIAMOND, batch_of

from crosstopic import models
from crosstopic.corpus import Corpus
from crosstopic.inference import fit
from crosstopic.inference.collapsed.sampler import CollapsedSampler
from crosstopic.inference.mcmc.starts import random_chain
from crosstopic.inference.mcmc.workers import SAMPLERS
from crosstopic.inference.program import read_structure
from crosstopic.inference.samplers import moves as parameters
from crosstopic.inference.samplers.moves import moves_for

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")

# With 40 batches the errors follow Student's t, so one in 15,000 exceeds this by chance.
LIMIT = 4.5
FAMILIES = {
    "Gamma": (lambda: dist.Gamma(2.0, 3.0), stats.gamma(2, scale=1 / 3)),
    "LogNormal": (lambda: dist.LogNormal(-0.5, 0.8), stats.lognorm(0.8, scale=np.exp(-0.5))),
    "Exponential": (lambda: dist.Exponential(1.5), stats.expon(scale=1 / 1.5)),
    "HalfNormal": (lambda: dist.HalfNormal(0.7), stats.halfnorm(scale=0.7)),
    "InverseGamma": (lambda: dist.InverseGamma(3.0, 2.0), stats.invgamma(3, scale=2)),
}


def redraw_data(oracle, chain, generator):
    """Draw the words, paths and responses from the program, given the topics and parameters."""
    urns = oracle.edge_priors.astype(float)
    siblings = oracle.edge_nodes[:, None] == oracle.edge_nodes
    path_words = np.arange(urns.shape[1]) if oracle.forest is None else oracle.forest.path_words
    paths = []
    for topic, language in zip(chain.topics, oracle.languages, strict=True):
        weights = np.exp(oracle.path_edges @ np.log(urns[topic] / (urns[topic] @ siblings)))
        sums = np.cumsum(weights * (oracle.word_languages[path_words] == language))
        paths.append(np.searchsorted(sums, generator.random() * sums[-1], side="right"))
        urns[topic] += oracle.path_edges[paths[-1]]
    means = fitted_means(oracle, oracle.eta, chain.topics)
    noise = np.sqrt(oracle.sigma2) * generator.normal(size=len(means))
    responses = np.where(np.isnan(oracle.corpus.responses), np.nan, means + noise)
    return path_words[paths], np.array(paths, np.uint32), responses


def fitted_means(oracle, eta, topics):
    return np.bincount(oracle.documents, eta[topics]) / np.bincount(oracle.documents)


def geweke(model, corpus, num_steps, sampler, **levels):
    """Alternate a sweep with fresh data. If the sweep is exact, that samples the prior."""
    structure = read_structure(model, corpus)
    chain, generator = random_chain(structure, 0, 0), np.random.default_rng(0)
    forest = None if structure.forest.is_flat else structure.forest
    series = {name: [] for name in (*structure.priors.sampled, "topics", "error")}
    for _ in range(num_steps + 20):
        oracle = Oracle(corpus, structure.num_topics, forest=forest, **chain.values, **levels)
        words, paths, responses = redraw_data(oracle, chain, generator)
        factors = (*structure.factors[:-1], replace(structure.response, values=responses))
        fresh = replace(structure, factors=factors, tokens=replace(structure.tokens, words=words))
        chain = chain if forest is None else replace(chain, paths=paths)
        batch = SAMPLERS[sampler](fresh).load([chain])
        batch.sweep(1, moves_for(fresh))
        chain = batch.chain(0)
        errors = responses - fitted_means(oracle, chain.values["eta"], chain.topics)
        error = errors[0] / np.sqrt(chain.values["sigma2"])
        for name, value in {**chain.values, "topics": chain.topics, "error": error}.items():
            series[name].append(value)
    return {name: np.array(values[20:]) for name, values in series.items()}


def assert_follows(series, name, prior):
    scores = special.ndtri(prior.cdf(series[name]))
    errors = np.append(mean_errors(scores, 0), mean_errors(scores**2, 1))
    assert errors.max() < LIMIT, f"{name}: the mean and the variance are off by {errors} errors"


def assert_regression_and_topics_follow_the_prior(series):
    assert_follows(series, "eta", stats.norm(0.3, 0.8))
    assert_follows(series, "sigma2", stats.invgamma(3, scale=2))
    assert_follows(series, "error", stats.norm())
    topics = series["topics"]
    alpha = series["alpha"].reshape(len(topics), -1) * np.ones(2)
    total = alpha.sum(1)
    agreement = (alpha * (alpha + 1)).sum(1) / (total * (total + 1))
    assert mean_errors((topics[:, 0] == 0) - alpha[:, 0] / total, 0) < LIMIT
    assert mean_errors((topics[:, 0] == topics[:, 1]) - agreement, 0) < LIMIT


def regression():
    return {"eta": dist.Normal(0.3, 0.8), "sigma2": dist.InverseGamma(3.0, 2.0)}


def test_geweke_with_flat_words_and_alpha_by_topic():
    corpus = tiny.corpus("en#1=1: a b c", "de#1=2: x y", "en=3: a b", "de: x x", "en=0: a")
    alpha = dist.Gamma(np.array([2.0, 3.0]), np.array([4.0, 2.0]))
    model = models.MLSLDA(2, alpha=alpha, beta=FAMILIES["LogNormal"][0](), **regression())
    series = geweke(model, corpus, 2400, "collapsed", linked=True)
    assert_follows(series, "alpha", stats.gamma([2, 3], scale=[1 / 4, 1 / 2]))
    assert_follows(series, "beta", FAMILIES["LogNormal"][1])
    assert_regression_and_topics_follow_the_prior(series)


@pytest.mark.parametrize(
    ("sampler", "hierarchy"), [("collapsed", True), ("collapsed", False), ("partial", True)]
)
def test_geweke_with_a_forest_and_all_of_its_scales(sampler, hierarchy):
    corpus = tiny.corpus("en#1=1: a b c", "de#1=2: x y z", "en=3: a b", "de: x x")
    lexicon = (DIAMOND if hierarchy else AMBIGUOUS) + tiny.lexicon("en:a,b de:x,y")
    names = {"alpha": "Gamma", "beta": "HalfNormal", "emission": "Exponential"}
    names |= {"growth": "InverseGamma"} if hierarchy else {}
    priors = {name: FAMILIES[family][0]() for name, family in names.items()}
    model = models.MLSLDA(2, lexicon, **priors, **regression())
    series = geweke(model, corpus, 1600, sampler, linked=True)
    for name, family in names.items():
        assert_follows(series, name, FAMILIES[family][1])
    assert_regression_and_topics_follow_the_prior(series)


def assert_matches_quadrature(model, oracle, name, prior, num_sweeps=1200):
    """Compare a parameter's draws with its posterior, on a grid of the prior's quantiles."""
    states, scores = oracle.states(), np.linspace(-4, 4, 41)
    joints = [
        special.logsumexp(replace(oracle, **{name: value}).log_joint(states))
        for value in prior.ppf(special.ndtr(scores))
    ]
    weights = special.softmax(joints + stats.norm.logpdf(scores))
    structure = read_structure(model, oracle.corpus)
    batch, moves, draws = batch_of(CollapsedSampler(structure)), moves_for(structure), []
    batch.sweep(20, moves)
    for _ in range(num_sweeps):
        batch.sweep(1, moves)
        draws.append(batch.values[0][name])
    drawn = special.ndtri(prior.cdf(draws))
    assert mean_errors(drawn, weights @ scores) < LIMIT
    assert mean_errors(drawn**2, weights @ scores**2) < LIMIT
    assert mean_errors(drawn, 0) > LIMIT, "the data must move the posterior away from the prior"
    return draws


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_of_hyperpriors(family):
    corpus = tiny.corpus("en: a a a a a", "en: b b b b b")
    declared, prior = FAMILIES[family]
    model = models.LDA(2, alpha=declared(), beta=0.1)
    assert_matches_quadrature(model, Oracle(corpus, 2, None, 0.1), "alpha", prior)


def test_an_update_after_a_random_share_of_the_sweeps_is_exact(monkeypatch):
    """Large corpora get that. Here the rate is 0.3, and every state counts, updated or not."""
    monkeypatch.setattr(parameters, "_TOKENS_OF_AN_UPDATE", 3)
    corpus = tiny.corpus("en: a a a a a", "en: b b b b b")
    declared, prior = FAMILIES["LogNormal"]
    model = models.LDA(2, alpha=declared(), beta=0.1)
    draws = assert_matches_quadrature(model, Oracle(corpus, 2, None, 0.1), "alpha", prior, 6000)
    assert mean_errors(np.diff(draws) != 0, 0.3) < LIMIT


def test_chi_follows_its_posterior():
    """Languages are observed, and no redrawn data could change them, hence no Geweke test."""
    corpus = tiny.corpus("en#1: a b a b", "de#1: x y x y")
    model = models.CBiLDA(2, alpha=0.2, beta=0.5, chi=FAMILIES["Exponential"][0]())
    oracle = Oracle(corpus, 2, 0.2, 0.5, linked=True)
    assert_matches_quadrature(model, oracle, "chi", FAMILIES["Exponential"][1])


@pytest.mark.parametrize("name", ["beta", "emission", "growth"])
def test_each_scale_of_the_forest_follows_its_posterior(name):
    """With a single topic only the paths are latent, so there is room for telling data."""
    corpus = tiny.corpus("en: " + "a " * 12 + "c " * 12 + "b d", "de: x y " + "z " * 12)
    concepts = ["", "en:a de:x", "en:b de:y", "en:c,d de:z"]
    lexicon = tiny.lexicon(*concepts, parents=[[], [0], [0], []])
    scales = {"beta": 0.5, "emission": 0.5, "growth": 1.0}
    model = models.WordTransfer(1, lexicon, **{**scales, name: dist.LogNormal(2.0, 1.5)})
    oracle = Oracle(corpus, 1, 1.0, forest=models.build_forest(lexicon, corpus), **scales)
    assert_matches_quadrature(model, oracle, name, stats.lognorm(1.5, scale=np.exp(2)), 600)


def test_planted_coefficients_and_priors_are_recovered():
    shape = Corpus(tiny.planted_documents(num_pairs=150, num_topics=4, length=30))
    eta = np.array([-1.5, 0.2, 1.0])
    truth = models.MLSLDA(3, alpha=0.3, beta=0.1, eta=eta, sigma2=0.04)
    documents, planted = models.simulate(truth, shape, seed=1)
    result = fit(
        models.MLSLDA(3, alpha=dist.Gamma(1.0, 1.0), beta=0.1),
        Corpus(documents),
        num_sweeps=200,
        num_chains=2,
        record_every=2,
    )
    confusion = np.eye(3)[planted["z"]].T @ np.eye(3)[result.assignments[result.best_chain]]
    matched = optimize.linear_sum_assignment(-confusion)[1]
    trace = result.trace.sel(chain=result.best_chain, draw=slice(50, None))
    responses = documents.response.to_numpy()
    found = responses.mean() + responses.std() * trace.eta.values[:, matched]
    expected = shape.responses.mean() + shape.responses.std() * eta
    assert (np.abs(found.mean(0) - expected) < 4 * found.std(0)).all()
    assert found.std(0).max() < 0.05 * np.ptp(expected)
    assert abs(trace.alpha.mean() - 0.3) < 4 * trace.alpha.std() < 0.2

    table = result.coefficients().loc[matched]
    assert (np.abs(table.eta - expected) < 4 * found.std(0)).all()
    np.testing.assert_allclose(table.sd, found.std(0), rtol=0.5)
