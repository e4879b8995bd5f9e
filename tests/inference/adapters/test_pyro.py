import importlib
import os
import pickle
import sys

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
import tiny
from enumeration import assert_matches, mean_errors
from numpyro.infer.util import compute_log_probs
from tiny_cases import AMBIGUOUS, CASES, DIAMOND, SOFT_CASES, Case

from crosstopic import models
from crosstopic.corpus import Corpus, CrosstopicError

pyro = pytest.importorskip("pyro")
torch = pytest.importorskip("torch")

from crosstopic.inference.pyro import CollapsedGibbs, PyroProgram  # noqa: E402

RATED = tiny.corpus("en#1=1: a b a", "de#1=2: x y", "en#2=4: b", "de: y x", "en:")


def own_sites(corpus):
    with numpyro.plate("topics", 2):
        alpha = numpyro.sample("concentration", dist.HalfNormal(2.0))
    words = models.forest_words(corpus, 2, dist.Exponential(1.0), DIAMOND, growth=2.0)
    tokens = models.comparable_documents(corpus, 2, alpha, dist.LogNormal(0.5, 0.2))
    models.observe_words(corpus, words, tokens)
    models.observe_responses(corpus, tokens)


PROGRAMS = {name: (tiny.zoo_model(name, 2, AMBIGUOUS), RATED) for name in tiny.ZOO}
PROGRAMS["own sites"] = own_sites, RATED
PROGRAMS["prevalence"] = models.LDA(2, alpha=dist.Gamma(2.0, 2.0), prevalence="lang"), RATED
for each in (CASES["seeded response"], SOFT_CASES["soft links with forest and response"]):
    PROGRAMS[each.kind] = each.model, each.corpus
PROGRAMS |= {
    name: (CASES[name].model, CASES[name].corpus)
    for name in ("forest labels", "seed words", "fixed emission", "background")
}
PROGRAMS["sampled labels"] = models.MLSLDA(2, target="label"), CASES["labels"].corpus


def sites_of(program, corpus):
    trace = pyro.poutine.trace(program).get_trace(corpus)
    trace = pyro.poutine.util.prune_subsample_sites(trace)
    trace.compute_log_prob()
    return {name: site for name, site in trace.nodes.items() if site["type"] == "sample"}


def run(kernel, corpus, num_samples=6, seed=0, **options):
    torch.manual_seed(seed)
    options = {"warmup_steps": 2, "disable_progbar": True, **options}
    mcmc = pyro.infer.MCMC(kernel, num_samples, **options)
    mcmc.run(corpus)
    return mcmc


@pytest.fixture
def one_core(monkeypatch):
    """Make Pyro run its chains in this process."""
    monkeypatch.setattr(torch.multiprocessing, "cpu_count", lambda: 1)


@pytest.mark.filterwarnings("ignore:low coverage")
@pytest.mark.parametrize("name", PROGRAMS)
def test_both_frameworks_score_every_site_alike(name):
    model, corpus = PROGRAMS[name]
    torch.manual_seed(0)
    sites = sites_of(pyro.poutine.uncondition(PyroProgram(model)), corpus)
    values = {name: site["value"].numpy() for name, site in sites.items()}
    with jax.enable_x64(True):
        expected = jax.jit(lambda values: compute_log_probs(model, (corpus,), {}, values)[0])(
            values
        )
    assert set(expected) == set(sites)
    for name, site in sites.items():
        assert site["fn"].support.check(site["value"]).all()
        assert float(site["log_prob_sum"]) == pytest.approx(float(expected[name]), 1e-9, 1e-9), name


def test_twins_draw_what_they_score():
    case = CASES["comparable ontology response"]
    torch.manual_seed(0)
    sites = sites_of(PyroProgram(case.model), case.corpus)
    np.testing.assert_array_equal(sites["words"]["value"], case.corpus.word_ids)
    twins = {name: site["fn"] for name, site in sites.items()}
    for name in ("z", "languages", "words"):
        exact = twins[name].log_prob(torch.ones(4, dtype=torch.long)).exp().numpy()
        errors = twins[name].sample((4000,)).double().mean(0).numpy() - exact
        assert (np.abs(errors) < 5 * np.sqrt(exact * (1 - exact) / 4000) + 1e-3).all(), name
    priors, nodes = case.oracle.edge_priors, case.oracle.edge_nodes
    means = {
        "theta": case.alpha / 1.2,
        "psi": 0.5,
        "forest": priors / (priors @ (nodes[:, None] == nodes)),
    }
    for name, mean in means.items():
        assert mean_errors(twins[name].sample((4000,)), mean).max() < 5, name


def test_the_forest_has_a_bijection_with_the_right_jacobian():
    case = CASES["hierarchy"]
    site = sites_of(PyroProgram(case.model), case.corpus)["forest"]
    transform = torch.distributions.biject_to(site["fn"].support)
    free = torch.randn(transform.inverse_shape(site["value"].shape[1:]), dtype=torch.float64)
    torch.testing.assert_close(transform.inv(transform(free)), free)
    jacobian = torch.autograd.functional.jacobian(transform, free)[transform.free]
    torch.testing.assert_close(
        transform.log_abs_det_jacobian(free, transform(free)), jacobian.logdet()
    )


def test_gradients_reach_a_pyro_parameter_with_the_topics_enumerated():
    def program(corpus):
        alpha = pyro.param("alpha", torch.tensor(0.5, dtype=torch.float64))
        words = models.forest_words(corpus, 2, 0.4, AMBIGUOUS)
        models.observe_words(corpus, words, models.linked_documents(corpus, 2, alpha))

    with pyro.get_param_store().scope():
        torch.manual_seed(0)
        sites = sites_of(PyroProgram(program), RATED)
        given = {name: sites[name]["value"] for name in ("theta", "forest")}
        model = pyro.infer.config_enumerate(pyro.condition(PyroProgram(program), given))
        loss = pyro.infer.TraceEnum_ELBO(max_plate_nesting=1).differentiable_loss(
            model, lambda corpus: None, RATED
        )
        (gradient,) = torch.autograd.grad(loss, pyro.param("alpha").unconstrained())
    topics = torch.arange(2)[:, None]
    words = sites["words"]["fn"]._log_table()[
        :, RATED.word_ids + 2 * (RATED.tokens().lang == "de").to_numpy()
    ]
    summed = (sites["z"]["fn"].log_prob(topics) + words).logsumexp(0).sum()
    torch.testing.assert_close(-loss, summed + sum(sites[name]["log_prob_sum"] for name in given))
    assert gradient.isfinite() and gradient != 0


def test_no_numpyro_site_is_lost():
    def program(corpus):
        models.PLTM(2)(corpus)
        numpyro.factor("bonus", 1.0)

    with pytest.raises(CrosstopicError, match="site 'bonus'"):
        PyroProgram(program)(RATED)


def test_the_kernel_passes_enumeration():
    case = Case("PLTM", ["en#1: a b", "de#1: x"])
    kernel, seeds = CollapsedGibbs(case.model, keep="assignments"), iter(range(100))

    def draw(size):
        samples = run(kernel, case.corpus, size, next(seeds)).get_samples()
        states = samples["assignments"].long().numpy()
        np.testing.assert_allclose(samples["log_joint"], case.oracle.log_joint(states))
        return states

    assert_matches(draw, *case.oracle.posterior())


@pytest.mark.arviz
@pytest.mark.filterwarnings("ignore:num_chains=2 is more")
def test_draws_become_a_fit_and_arviz_reads_them(one_core):
    import arviz

    corpus = Corpus(tiny.planted_documents())
    kernel = CollapsedGibbs(models.MLSLDA(3, tiny.planted_lexicon(), alpha=0.5, beta=0.1))
    mcmc = run(kernel, corpus, num_chains=2)
    samples, result = mcmc.get_samples(group_by_chain=True), kernel.to_fit(mcmc, corpus)
    assert set(samples) == {"log_joint", "eta", "sigma2"}
    assert (result.num_chains, result.num_sweeps) == (2, 80)
    np.testing.assert_allclose(result.log_joint, samples["log_joint"][:, -1])
    assert result.log_joint[0] != result.log_joint[1]
    assert np.isfinite(arviz.rhat(result.trace)["log_joint"])
    assert mcmc.diagnostics()["eta"]["r_hat"].shape == (3,)
    if hasattr(arviz, "from_pyro"):  # ArviZ 1 has none
        np.testing.assert_array_equal(arviz.from_pyro(mcmc).posterior["eta"], samples["eta"])
    again = run(kernel, corpus, num_chains=2, save_params=["sigma2", "eta"]).get_samples(None, True)
    torch.testing.assert_close(again, {name: samples[name] for name in ("eta", "sigma2")})


def test_initial_assignments_are_used_and_checked():
    case, topics = SOFT_CASES["soft links"], torch.arange(8) % 2
    kernel = CollapsedGibbs(case.model, keep="assignments")
    draws = run(kernel, case.corpus, initial_params={"assignments": topics}).get_samples()
    assert (draws["assignments"][:, [2, 3, 6, 7]] == topics[[2, 3, 6, 7]]).all()  # the source
    with pytest.raises(CrosstopicError, match="topics from 0 to 1"):
        run(kernel, case.corpus, initial_params={"assignments": topics + 1})


def test_a_forked_worker_is_refused_and_a_spawned_one_is_not(monkeypatch):
    case = CASES["pltm"]
    kernel, parent = CollapsedGibbs(case.model), os.getpid()
    monkeypatch.setattr(os, "getpid", lambda: parent + 1)
    with pytest.raises(CrosstopicError, match="mp_context='spawn'"):
        kernel.setup(0, case.corpus)
    spawned = pickle.loads(pickle.dumps(kernel))
    spawned.setup(0, case.corpus)
    assert spawned.save_params == ["log_joint"]


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyro", None)
    monkeypatch.delitem(sys.modules, "crosstopic.inference.pyro")
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'crosstopic\[pyro\]'"):
        importlib.import_module("crosstopic.inference.pyro")
