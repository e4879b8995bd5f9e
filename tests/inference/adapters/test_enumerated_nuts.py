"""NumPyro's own NUTS, on the very program that the sweeps read, with the topics summed out."""

import jax
import numpy as np
import pytest
from enumeration import mean_errors
from numpyro.contrib.funsor import config_enumerate
from numpyro.infer import MCMC, NUTS
from tiny_cases import AMBIGUOUS, Case

from crosstopic.inference import fit

LINES = ["en#1: a a a", "de#1: x x", "en#2: b b", "de#2: y y x"]
PRIORS = {"alpha": 0.6, "beta": 0.5}


@pytest.mark.parametrize(
    "case",
    [Case("PLTM", LINES, **PRIORS), Case("TreePLTM", LINES, AMBIGUOUS, **PRIORS)],
    ids=["flat", "forest"],
)
def test_nuts_agrees_with_the_sweeps(case):
    """Both estimate θ₁ · θ₂, the chance that a new token of each group has the same topic."""
    mcmc = MCMC(
        NUTS(config_enumerate(case.model)), num_warmup=300, num_samples=8000, progress_bar=False
    )

    @jax.jit  # one compilation, in place of one for each operation of the start
    def run(key):
        mcmc.run(key, case.corpus)
        return mcmc.get_samples()["theta"]

    by_nuts = np.asarray(run(jax.random.key(0))).prod(axis=1).sum(axis=1)

    options = {"num_chains": 1, "record_every": 3, "keep": ["assignments"]}
    topics = fit(case.model, case.corpus, num_sweeps=12_000, **options).trace.assignments.values[0]
    counts = np.eye(2)[topics].reshape(-1, 2, 5, 2).sum(axis=2) + case.alpha
    by_sweeps = (counts / counts.sum(axis=2, keepdims=True)).prod(axis=1).sum(axis=1)

    differences = by_nuts.reshape(len(by_sweeps), -1).mean(axis=1) - by_sweeps
    assert mean_errors(differences, 0) < 4.5
    assert mean_errors(by_nuts, 0.5) > 9  # what it would be without the words
