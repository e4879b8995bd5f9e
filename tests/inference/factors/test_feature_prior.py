"""The document prior from features: exactness, and its way through a fit's whole life."""

import json
import zipfile
from dataclasses import replace

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
import tiny
from enumeration import Oracle, assert_matches, mean_errors
from numpyro.infer import MCMC
from numpyro.infer.util import log_density
from scipy import optimize, special, stats
from tiny_cases import AMBIGUOUS, batch_of, drawer

from crosstopic import models
from crosstopic.analysis import convergence
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.inference import CollapsedGibbs, fit, kernels, load
from crosstopic.inference.arrays.counts import Counts
from crosstopic.inference.arrays.jax_counts import JaxCounts
from crosstopic.inference.factors import features as feature_prior
from crosstopic.inference.internal import changed_setting
from crosstopic.inference.mcmc.starts import random_chain
from crosstopic.inference.mcmc.workers import SAMPLERS
from crosstopic.inference.program import read_structure

pytestmark = pytest.mark.filterwarnings("ignore:low coverage", "ignore:topics split")

LIMIT = 4.5  # one in 15,000 of the errors of 40 batch means exceeds this by chance
TINY = tiny.corpus("en#1=1: a b", "de#1=2: x", "de=4: y", "en:")
FEATURES = np.array([[1, 0.5], [1, 0.5], [1, -1.5], [1, 2]])
ALPHA, WEIGHTS = np.array([0.3, 0.9]), np.array([[0.2, 1.0], [-0.3, -0.4]])


def program(features, alpha=ALPHA, weights=WEIGHTS, num_topics=2, rated=False):
    def model(corpus):
        if rated:
            words = models.forest_words(corpus, 2, 0.4, AMBIGUOUS, emission=0.3)
        else:
            words = models.flat_words(corpus, num_topics, 0.4)
        theta = models.feature_shares(corpus, num_topics, alpha, features, weights=weights)
        tokens = models.token_topics(corpus, theta)
        models.observe_words(corpus, words, tokens)
        if rated:
            models.observe_responses(corpus, tokens, np.array([-1.2, 0.8]), 0.7)

    return model


def alpha_of(features, alpha, weights):
    odds = alpha * np.exp(features @ weights.T)
    return np.sum(alpha * np.ones(len(weights))) * odds / odds.sum(axis=1, keepdims=True)


def oracle_of(weights=WEIGHTS, **options):
    alpha = alpha_of(FEATURES, ALPHA, weights)
    return Oracle(TINY, 2, None, 0.4, linked=True, document_alpha=alpha, **options)


@pytest.mark.parametrize("rated", [False, True])
def test_sweeps_and_conditionals_follow_the_enumerated_posterior(rated):
    more = {"forest": models.build_forest(AMBIGUOUS, TINY), "emission": 0.3, "sigma2": 0.7}
    oracle = oracle_of(**more, eta=np.array([-1.2, 0.8])) if rated else oracle_of()
    model = program(FEATURES, rated=rated)
    for sampler in SAMPLERS.values():
        assert_matches(drawer(batch_of(sampler(read_structure(model, TINY)))), *oracle.posterior())
    result = fit(model, TINY, num_sweeps=1, num_chains=1, record_every=1, keep=["paths"] * rated)
    state = np.append(result.assignments, result.trace.paths if rated else []).astype(int)
    np.testing.assert_allclose(result.log_joint, oracle.log_joint(state))
    exact = [oracle.conditional(state, token) for token in range(4)]
    np.testing.assert_allclose(result.conditionals(), exact)


def test_the_collapsed_joint_is_the_programs_own_density():
    """Any θ gives p(z) = p(θ) p(z | θ) / p(θ | z), whose last factor is a known Dirichlet."""
    model = program(FEATURES, weights=None)
    structure, theta = read_structure(model, TINY), np.array([[0.3, 0.7], [0.6, 0.4], [0.5, 0.5]])
    topics, half = np.array([0, 1, 1, 0]), np.full((2, 2), 0.5)
    values = {"weights": WEIGHTS, "theta": theta, "z": topics, "phi_en": half, "phi_de": half}
    with jax.enable_x64(True):
        sites = log_density(model, (TINY,), {}, values)[1]
        joint = sum(sites[name]["fn"].log_prob(values[name]).sum() for name in ("theta", "z"))
        prior = structure.document_prior
        parameters = structure.priors.parameters({"weights": WEIGHTS})
        for_nuts = prior.jax_term(
            JaxCounts(structure.layout, topics, None), jax.tree.map(jax.numpy.array, parameters)
        )
    after = alpha_of(FEATURES[1:], ALPHA, WEIGHTS) + np.array([[1, 2], [1, 0], [0, 0]])
    expected = float(joint) - sum(map(stats.dirichlet.logpdf, theta, after))
    counts = Counts.of(structure.layout, replace(random_chain(structure, 0, 0), topics=topics))
    assert prior.log_term(counts, parameters) == pytest.approx(expected)
    assert float(for_nuts) == pytest.approx(expected)


def geweke_errors(num_steps):
    """Alternate an update with fresh topics. If the update is exact, that samples the prior."""
    corpus = tiny.corpus(*(f"en: {'a ' * length}" for length in (6, 3, 5, 1)), "en:")
    features = np.array([[1, 0.5], [1, 0.5], [1, -1.5], [1, 1], [1, 3]])
    scale, of_alpha = np.array([[0.5, 1], [1, 0.7], [0.8, 0.8]]), stats.gamma(3, scale=1 / 4)
    structure = read_structure(
        program(features, dist.Gamma(3.0, 4.0), dist.Normal(0.2, scale), 3), corpus
    )
    chain, generator = random_chain(structure, 0, 0), np.random.default_rng(0)
    values, scores = dict(chain.values), []
    for _ in range(num_steps):
        shares = map(generator.dirichlet, alpha_of(features, **values))
        topics = [generator.choice(3, n, p=p) for n, p in zip(structure.tokens.lengths, shares)]  # noqa: B905
        counts = Counts.of(structure.layout, replace(chain, topics=np.concatenate(topics)))
        values = structure.document_prior.draw(counts, values, generator)
        weights = (values["weights"] - 0.2) / scale
        scores.append([*weights.ravel(), special.ndtri(of_alpha.cdf(values["alpha"]))])
    scores = np.array(scores)
    return np.append(mean_errors(scores, 0), mean_errors(scores**2, 1))


def test_geweke():
    assert geweke_errors(2400).max() < LIMIT


def test_geweke_notices_counts_in_place_of_tables(monkeypatch):
    def add_counts(offsets, topics, counts, rows, alpha, generator, tables):
        np.add.at(tables, (np.repeat(rows, np.diff(offsets)), topics), counts)

    monkeypatch.setattr(kernels, "add_table_counts", add_counts)
    assert geweke_errors(400).max() > LIMIT


def test_weights_follow_their_posterior_under_a_random_scan_and_long_steps(monkeypatch):
    """Steps so long that many are rejected put the Metropolis test to work."""
    monkeypatch.setattr(feature_prior.FeaturePrior, "update_rate", lambda *_: 0.5)
    monkeypatch.setattr(feature_prior, "_STEP_SIZES", np.array([1.5, 1.2, 0.5]))
    corpus, features = tiny.corpus("en: a a a", "en: b b b"), np.array([[1.0], [-1.0]])
    gaps = np.linspace(-7, 7, 57)  # only the gap between the two topics' weights counts
    alphas = (alpha_of(features, ALPHA, np.array([[gap], [0]])) for gap in gaps)
    oracles = [Oracle(corpus, 2, None, 0.4, document_alpha=alpha) for alpha in alphas]
    joints = [special.logsumexp(each.log_joint(each.states())) for each in oracles]
    posterior = special.softmax(joints + stats.norm.logpdf(gaps, 0, np.sqrt(2)))
    options = {"num_sweeps": 3000, "num_chains": 1, "record_every": 1}
    weights = fit(program(features, weights=None), corpus, **options).trace.weights.values[
        0, ..., 0
    ]
    drawn = weights[:, 0] - weights[:, 1]
    assert mean_errors(drawn**2, posterior @ gaps**2) < LIMIT
    assert mean_errors(weights.sum(axis=1) ** 2, 2) < LIMIT


@pytest.fixture(scope="module")
def planted():
    """Return documents that `simulate` drew with a party and a trend, the truth, and a fit."""
    generator, shape = np.random.default_rng(0), pd.DataFrame(tiny.planted_documents(150, 4, 20))
    shape["party"] = generator.choice(["left", "right"], 150).repeat(2)
    shape["year"] = generator.integers(1990, 2020, 150).repeat(2)
    model = models.PLTM(3, alpha=1.0, beta=0.05, prevalence="party + year")
    documents, truth = models.simulate(model, Corpus(shape), seed=0)
    return (
        documents,
        truth,
        model,
        fit(model, Corpus(documents), num_sweeps=400, num_chains=2, record_every=2),
    )


def test_planted_weights_are_recovered_with_many_effective_draws(planted):
    _, truth, _, result = planted
    confusion = np.eye(3)[truth["z"]].T @ np.eye(3)[result.assignments[result.best_chain]]
    matched = optimize.linear_sum_assignment(-confusion)[1]
    trace = result.trace.weights.sel(chain=result.best_chain, draw=slice(100, None), topic=matched)
    assert trace.feature.values.tolist() == ["Intercept", "party[T.right]", "year"]
    found, expected = (trace - trace.mean("topic")).values, truth["weights"]
    assert (np.abs(found.mean(0) - expected + expected.mean(0)) < 4 * found.std(0)).all()
    assert found.std(0).max() < 0.2
    assert convergence(result).summary.loc["weights_spread", "ess_bulk"] > 20


def test_a_saved_fit_resumes_and_gives_unseen_documents_their_own_prior(planted, tmp_path):
    documents, _, model, result = planted
    result.save(tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    assert "party + year (2 columns)" in loaded.summary()
    assert loaded.resume(3, workers=2).resume(3).trace.equals(result.resume(6, workers=1).trace)
    assert changed_setting(loaded, model, result.corpus, num_chains=2, record_every=2) is None
    later = Corpus(documents.assign(year=documents["year"] ** 2))
    assert "covariates" in changed_setting(loaded, model, later, num_chains=2, record_every=2)

    blank = documents[:8].assign(tokens=[[]] * 8)
    own = np.eye(3)[result.assignments[1]][: 8 * 20].reshape(8, 20, 3).sum(1)
    np.testing.assert_allclose(
        3 * loaded.transform(blank, chain=1) + own, 23 * result.doc_topic(1, smooth=True)[:8]
    )
    assert loaded.transform(documents[:0]).shape == (0, 3)
    assert np.isfinite(loaded.score(documents[:8].assign(id=None, tokens=documents.tokens.str[:4])))
    with pytest.raises(CrosstopicError, match=r"'party', row 0.*'centre' is none of left, right"):
        loaded.transform(blank.assign(party="centre"))
    with pytest.raises(CrosstopicError, match=r"'year', row 1.*must agree"):
        loaded.transform(blank.assign(year=range(8)), linked=True)


def test_a_formula_in_a_saved_fit_is_never_run(planted, tmp_path, capsys):
    planted[-1].save(tmp_path / "fit")
    with zipfile.ZipFile(tmp_path / "fit") as old, zipfile.ZipFile(tmp_path / "edited", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"party + year", b"party + print(year)"))
        manifest = json.loads(old.read(next(n for n in old.namelist() if n.endswith(".json"))))
    assert "left" in json.dumps(manifest["structure"]["factors"]["feature_prior"]["design"])
    with pytest.raises(CrosstopicError, match="holds print"):
        load(tmp_path / "edited")
    assert capsys.readouterr().out == ""


def test_lang_is_a_covariate_only_without_links(planted):
    corpus = planted[-1].corpus
    assert (
        len(read_structure(models.LDA(3, prevalence="lang"), corpus).document_prior.features.matrix)
        == 2
    )
    with pytest.raises(CrosstopicError, match=r"'lang', row 1.*without links"):
        fit(models.PLTM(3, prevalence="lang"), corpus)


def test_a_matrix_finds_its_columns_in_unseen_documents():
    features = pd.DataFrame(FEATURES, columns=["one", "age"])
    result, blank = fit(program(features), TINY, num_sweeps=1), {"lang": "en", "tokens": []}
    expected = alpha_of(np.array([[1, 0.7], FEATURES[1:].mean(0)]), ALPHA, WEIGHTS) / ALPHA.sum()
    np.testing.assert_allclose(result.transform([blank | {"age": 0.7}]), expected[:1])
    with pytest.warns(CrosstopicWarning, match="no column for the features age"):
        np.testing.assert_allclose(result.transform([blank]), expected[1:])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (program(FEATURES[:2]), "a row for each of the 4 documents or 3 link groups"),
        (program(FEATURES[::-1]), "'x1', row 1.*must agree"),
        (program(FEATURES * [1, np.nan]), "'x1', row 0"),
        (program(FEATURES, weights=np.ones(2)), "2 topics and 2 features"),
        (program(FEATURES, weights=dist.Laplace(0.0, 1.0)), "Laplace"),
        (lambda c: program(numpyro.sample("x", dist.Normal(FEATURES)))(c), "fixed numbers"),
    ],
)
def test_bad_features_and_weights_are_refused(model, message):
    with pytest.raises(CrosstopicError, match=message):
        fit(model, TINY)


def test_numpyros_mcmc_draws_the_weights():
    kernel = CollapsedGibbs(program(FEATURES, weights=None), sweeps_per_step=1)
    mcmc = MCMC(kernel, num_warmup=0, num_samples=3, progress_bar=False)
    mcmc.run(jax.random.key(0), TINY)
    weights = kernel.to_fit(mcmc, TINY).trace.weights
    assert weights.dims == ("chain", "draw", "topic", "feature") and weights.std("draw").all()
