from dataclasses import replace

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from enumeration import mean_errors
from numpyro.infer import MCMC, NUTS, HMCGibbs
from numpyro.infer.util import log_density
from scipy import special, stats
from tiny_cases import CASES, SOFT_CASES, Case

from crosstopic.corpus import CrosstopicError
from crosstopic.inference import GibbsSweep, load
from crosstopic.models import MLSLDA


def uniform_priors():
    """Neither is among the sweep's own families, and the site is not α itself."""
    alpha = 2 * numpyro.sample("half", dist.Uniform(0.02, 0.5))
    return {"alpha": alpha, "beta": numpyro.sample("beta", dist.Uniform(0.05, 1.0))}


def test_nuts_and_the_sweep_sample_the_exact_posterior(tmp_path):
    case = Case("PLTM", ["en#1: a a a", "de#1: x x", "en#2: b b", "de#2: y"])
    sweep = GibbsSweep(case.model, case.corpus, uniform_priors, sweeps_per_step=3)
    kernel = HMCGibbs(NUTS(sweep.model), sweep.gibbs_fn, sweep.gibbs_sites)
    mcmc = MCMC(kernel, num_warmup=200, num_samples=2400, progress_bar=False)
    mcmc.run(jax.random.key(0))
    samples = jax.device_get(mcmc.get_samples())

    def statistics(alpha, beta, topics):
        together = topics[:, [0, 0, 0]] == topics[:, [1, 3, 5]]
        return np.column_stack([alpha, beta, together, alpha * together[:, 1]])

    points, masses = np.polynomial.legendre.leggauss(10)
    states, rows, logs = case.oracle.states(), [], []
    for (one, other), mass in np.ndenumerate(np.outer(masses, masses)):
        alpha, beta = 0.52 + 0.48 * points[one], 0.525 + 0.475 * points[other]
        logs.append(replace(case.oracle, alpha=alpha, beta=beta).log_joint(states) + np.log(mass))
        rows.append(statistics(np.full(len(states), alpha), np.full(len(states), beta), states))
    exact = special.softmax(np.concatenate(logs)) @ np.concatenate(rows)
    series = statistics(2 * samples["half"], samples["beta"], samples["assignments"])
    assert mean_errors(series, exact).max() < 4.5
    assert mean_errors(series[:, 0], 0.52) > 4.5  # the test could tell the prior from the posterior

    sweep.to_fit(mcmc).save(tmp_path / "fit")
    result = load(tmp_path / "fit")
    assert result.num_sweeps == 3 * 2600
    assert result.parameters()["alpha"] == 2 * samples["half"][-1]
    np.testing.assert_array_equal(result.assignments[0], samples["assignments"][-1])


@pytest.mark.parametrize(
    "name",
    ["comparable ontology response", "cbilda in three languages", "fixed emission", "background"],
)
def test_the_density_of_nuts_is_the_collapsed_joint(name):
    case = CASES[name]
    values = {"alpha": np.array([0.2, 1.4]), "beta": 0.7}
    if "chi" in case.extras:
        values["chi"] = 1.3
    if "eta" in case.extras:
        values |= {"emission": 2.0, "growth": 0.6, "eta": np.array([0.3, -1.0]), "sigma2": 0.5}
    sweep = GibbsSweep(case.model, case.corpus, lambda: values)
    states, size = case.oracle.states()[::7], case.corpus.num_tokens

    def density(state):
        sites = {"assignments": state[:size], "paths": state[size:]}
        return log_density(sweep.model, (), {}, sites)[0]

    expected = replace(case.oracle, **values).log_joint(states)
    np.testing.assert_allclose(jax.jit(jax.vmap(density))(states), expected, rtol=1e-5)


def test_paths_move_and_nuts_takes_over_what_the_model_samples():
    case = CASES["forest response"]
    sweep = GibbsSweep(
        MLSLDA(2, case.lexicon, alpha=0.5, beta=0.4, emission=1.0, growth=1.0),
        case.corpus,
        lambda: {"eta": numpyro.sample("eta", dist.Laplace().expand([2]).to_event(1))},
    )
    assert sweep.gibbs_sites == ["assignments", "paths"]
    trace = numpyro.handlers.trace(numpyro.handlers.seed(sweep.model, 0)).get_trace()
    sigma2 = trace["sigma2"]
    assert sigma2["fn"].log_prob(0.5) == pytest.approx(stats.invgamma(2).logpdf(0.5), abs=1e-5)
    sites = {name: trace[name]["value"] for name in sweep.gibbs_sites}
    given = {"eta": np.array([-1.0, 1.0]), "sigma2": 1e-3}
    keys = jax.random.split(jax.random.key(0), 50)
    drawn = jax.jit(jax.vmap(lambda key: sweep.gibbs_fn(key, sites, given)))(keys)
    assert (drawn["assignments"] == np.array([0, 0, 1, 1])).all()
    assert drawn["paths"].std(axis=0).any()


@pytest.mark.parametrize(
    ("case", "values", "message"),
    [
        (CASES["pltm"], {"chi": 1.0}, "parameters are .*alpha"),
        (CASES["pltm"], {"alpha": np.ones(3)}, "not one value or 2"),
        (CASES["pltm"], None, "must return values by name"),
        (SOFT_CASES["soft links"], {"alpha": 1.0}, "two stages"),
    ],
)
def test_mistakes_are_refused(case, values, message):
    with pytest.raises(CrosstopicError, match=message):
        GibbsSweep(case.model, case.corpus, lambda: values)
