import json
import os
import pickle
import subprocess
import sys

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
import tiny
from enumeration import assert_matches
from numpyro.infer import MCMC
from tiny_cases import AMBIGUOUS, CASES, SOFT_CASES, Case

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import CollapsedGibbs, load
from crosstopic.models import MLSLDA, PLTM

EVERYTHING = ["assignments", "paths"]


def run(kernel, corpus, *, seed=0, init_params=None, **options):
    options = {"num_warmup": 2, "num_samples": 6, "progress_bar": False, **options}
    mcmc = MCMC(kernel, **{"chain_method": "sequential", **options})
    mcmc.run(jax.random.key(seed), corpus, init_params=init_params)
    return mcmc


def assert_same(first, second):
    assert set(first) == set(second)
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


@pytest.fixture(scope="module")
def corpus():
    return Corpus(tiny.planted_documents())


@pytest.fixture(scope="module")
def kernel():
    """Every part of the state matters here: topics, paths and sampled parameters."""
    model = MLSLDA(3, tiny.planted_lexicon(), alpha=dist.Gamma(2.0, 2.0))
    return CollapsedGibbs(model, sweeps_per_step=2, init="random", keep=EVERYTHING)


@pytest.fixture(scope="module")
def two_chains(kernel, corpus):
    return run(kernel, corpus, num_chains=2)


def test_draws_pass_enumeration():
    case = Case("TreePLTM", ["en#1: a", "de#1: x", "de: y"], AMBIGUOUS)
    kernel = CollapsedGibbs(case.model, sweeps_per_step=5, keep=EVERYTHING)
    options = {"num_warmup": 5, "num_samples": 500, "progress_bar": False}
    mcmc = MCMC(kernel, num_chains=8, chain_method="vectorized", **options)
    seeds = iter(range(1000))

    @jax.jit
    def samples_from(key):
        mcmc.run(key, case.corpus)
        return mcmc.get_samples()

    def draw(size):
        runs = [samples_from(jax.random.key(next(seeds))) for _ in range(-(-size // 4000))]
        samples = jax.tree.map(lambda *each: np.concatenate(each), *runs)
        states = np.hstack([samples["assignments"], samples["paths"]])
        np.testing.assert_allclose(samples["log_joint"], case.oracle.log_joint(states), rtol=1e-5)
        return states

    assert_matches(draw, *case.oracle.posterior())


@pytest.mark.parametrize("method", ["vectorized", jax.vmap])
def test_every_chain_method_gives_the_same_draws(kernel, corpus, two_chains, method):
    other = run(kernel, corpus, num_chains=2, chain_method=method)
    assert_same(other.get_samples(True), two_chains.get_samples(True))
    assert np.any(np.not_equal(*other.get_samples(True)["assignments"]))


PARALLEL = """
import json, sys
import jax
from numpyro.infer import MCMC
from crosstopic.corpus import Corpus
from crosstopic.inference import CollapsedGibbs
from crosstopic.models import PLTM

corpus = Corpus(json.load(sys.stdin))
kernel = CollapsedGibbs(PLTM(3, alpha=0.5), keep="assignments")
mcmc = MCMC(kernel, num_warmup=2, num_samples=6, num_chains=2, chain_method="parallel")
mcmc.run(jax.random.key(0), corpus)
draws = mcmc.get_samples(True)["assignments"]
assert mcmc.chain_method == "parallel"
assert (kernel.to_fit(mcmc, corpus).assignments == draws[:, -1]).all()
assert not {"torch", "pyro", "sklearn"} & set(sys.modules)
print(draws.tolist())
"""


def test_parallel_chains_give_the_same_draws_and_import_no_other_framework(corpus):
    done = subprocess.run(
        [sys.executable, "-c", PARALLEL],
        input=json.dumps(tiny.planted_documents()),
        env={**os.environ, "JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    here = run(CollapsedGibbs(PLTM(3, alpha=0.5), keep="assignments"), corpus, num_chains=2)
    assert json.loads(done.stdout) == here.get_samples(True)["assignments"].tolist()


def test_a_step_is_a_function_of_the_state(kernel, corpus):
    first = kernel.init(jax.random.key(1), 0, None, (corpus,), {})
    second = kernel.sample(first, (corpus,), {})
    third = kernel.sample(second, (corpus,), {})  # from the loaded counts
    fresh = pickle.loads(pickle.dumps(kernel))
    assert_same(fresh.sample(second, (corpus,), {}).z, third.z)
    assert_same(kernel.sample(first, (corpus,), {}).z, second.z)
    # The loaded counts fit this state's assignments, but their parameters are stale.
    mixed = second._replace(chain=second.chain._replace(values=first.chain.values))
    assert_same(kernel.sample(mixed, (corpus,), {}).z, fresh.sample(mixed, (corpus,), {}).z)
    with pytest.raises(CrosstopicError, match="another model or corpus"):
        kernel.sample(first, (Corpus(tiny.planted_documents(length=5)),), {})


def test_thinning_and_the_progress_bar(kernel, corpus, monkeypatch, capsys):
    for name in ("CI", "PYTEST_XDIST_WORKER"):  # under these NumPyro hides its bar
        monkeypatch.delenv(name, raising=False)
    full, thinned = run(kernel, corpus), run(kernel, corpus, thinning=3, progress_bar=True)
    assert "log joint -" in capsys.readouterr().err
    assert_same(thinned.get_samples(), {k: v[2::3] for k, v in full.get_samples().items()})
    assert list(kernel.to_fit(thinned, corpus).trace.draw) == [10, 16]


def test_the_last_state_is_a_whole_fit(kernel, corpus, two_chains, tmp_path):
    samples, result = two_chains.get_samples(True), kernel.to_fit(two_chains, corpus)
    assert (result.num_chains, result.num_sweeps, result.model_name) == (2, 16, "MLSLDA")
    np.testing.assert_array_equal(result.assignments, samples["assignments"][:, -1])
    np.testing.assert_allclose(result.log_joint, samples["log_joint"][:, -1], rtol=1e-6)
    assert_same({name: each.values for name, each in result.trace.items()}, samples)
    result.save(tmp_path / "fit")
    assert "2 chains, seeded by another framework's MCMC" in str(load(tmp_path / "fit"))
    assert list(load(tmp_path / "fit").resume(4).trace.draw) == list(range(6, 21, 2))


def test_assignments_are_stored_only_on_request_and_a_warm_up_carries_on(corpus):
    kernel = CollapsedGibbs(MLSLDA(3, beta=0.1, alpha=0.5))
    mcmc = MCMC(kernel, num_warmup=3, num_samples=4, progress_bar=False)
    with pytest.raises(CrosstopicError, match="has run"):
        kernel.to_fit(mcmc, corpus)
    mcmc.warmup(jax.random.key(0), corpus)
    assert kernel.to_fit(mcmc, corpus).trace.sizes["draw"] == 0
    mcmc.run(jax.random.key(1), corpus=corpus)
    shapes = {name: each.shape for name, each in mcmc.get_samples().items()}
    assert shapes == {"log_joint": (4,), "eta": (4, 3), "sigma2": (4,)}
    assert mcmc.get_extra_fields() == {}
    assert kernel.to_fit(mcmc, corpus).num_sweeps == 70


def test_double_precision_is_kept(kernel, corpus):
    with jax.enable_x64(True):
        mcmc = run(kernel, corpus)
        samples, result = jax.device_get(mcmc.get_samples()), kernel.to_fit(mcmc, corpus)
    assert samples["log_joint"][-1] == pytest.approx(result.log_joint[0], rel=1e-12)
    np.testing.assert_array_equal(samples["eta"][-1], result.parameters()["eta"])


def test_initial_assignments_are_used_and_soft_links_keep_their_source():
    case = SOFT_CASES["soft links"]
    is_source = (case.corpus.tokens().lang == "en").to_numpy()
    kernel, topics = CollapsedGibbs(case.model, keep="assignments"), np.arange(8) % 2
    mcmc = run(kernel, case.corpus, init_params={"assignments": topics}, num_samples=20)
    draws = np.asarray(mcmc.get_samples()["assignments"])
    assert (draws[:, is_source] == topics[is_source]).all()
    assert draws[:, ~is_source].std(axis=0).all()


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ({"sweeps_per_step": 0}, None, "sweeps_per_step must be"),
        ({"init": "warm"}, None, "init must be"),
        ({"keep": "theta"}, None, "keep takes"),
        ({}, {"theta": np.ones(2)}, "'theta' cannot be given"),
        ({}, {"assignments": np.ones(2, int)}, "must have \\(5,\\)"),
    ],
)
def test_mistakes_are_refused(options, given, message):
    case = CASES["pltm"]
    with pytest.raises(CrosstopicError, match=message):
        run(CollapsedGibbs(case.model, **options), case.corpus, init_params=given)


@pytest.mark.arviz
def test_arviz_reads_the_draws(two_chains):
    import arviz

    data = arviz.from_numpyro(two_chains)
    assert data.posterior["eta"].shape == (2, 6, 3)
    assert np.isfinite(arviz.rhat(data, var_names=["log_joint"])["log_joint"])
