"""The update of the labels' η: Geweke's (2004) joint-distribution test, and quadrature."""

from dataclasses import replace

import numpy as np
import numpyro.distributions as dist
import pandas as pd
import tiny
from enumeration import mean_errors
from scipy import special, stats

from crosstopic.inference import fit
from crosstopic.inference.collapsed.sampler import CollapsedSampler
from crosstopic.inference.mcmc.starts import random_chain
from crosstopic.inference.program import read_structure
from crosstopic.inference.samplers.moves import moves_for
from crosstopic.models import MLSLDA

LIMIT = 4.5  # one error in 15,000 exceeds this by chance
LOC, SCALE = np.array([[0.5, 0, -1], [0, 1, 0]]), np.array([[1.5, 2, 1], [2, 1, 2.5]])


def geweke_errors(num_steps):
    """Alternate a sweep with fresh labels, and return how far the draws are from the prior.

    A single word says nothing of the topics, so it need not be redrawn.
    """
    corpus = tiny.corpus("en@p: a a a", "en@q: a a", "en@r: a", "en@p: a a", "en: a")
    model = MLSLDA(2, alpha=0.5, target="label", eta=dist.Normal(LOC, SCALE))
    structure = read_structure(model, corpus)
    tokens = structure.tokens
    chain, generator = random_chain(structure, 0, 0), np.random.default_rng(0)
    documents, series = np.repeat(np.arange(5), tokens.lengths), []

    def probabilities():
        shares = np.eye(5)[documents].T @ np.eye(2)[chain.topics] / tokens.lengths[:, None]
        return special.softmax(shares[:4] @ chain.values["eta"], axis=1)

    for _ in range(num_steps):
        drawn = generator.multinomial(1, probabilities())
        factor = replace(structure.labels, values=np.int32([*drawn.argmax(axis=1), -1]))
        fresh = replace(structure, factors=(*structure.factors[:-1], factor))
        batch = CollapsedSampler(fresh).load([chain])
        batch.sweep(1, moves_for(fresh))
        chain = batch.chain(0)
        scores, fitted = ((chain.values["eta"] - LOC) / SCALE).ravel(), probabilities()
        surprise = ((drawn - fitted) * np.log(fitted)).sum()
        agreement = (chain.topics[0] == chain.topics[1]) - 0.75
        series.append([*scores, *(scores**2 - 1), (scores**2).mean() - 1, surprise, agreement])
    return mean_errors(series, 0)


def test_geweke():
    assert geweke_errors(2400).max() < LIMIT


def test_coefficients_and_probabilities_follow_the_posterior():
    """With one topic and two classes, only the difference of their η matters."""
    corpus = tiny.corpus(*["en@p: a"] * 9, "en@q: a")
    result = fit(
        MLSLDA(1, target="label", eta=dist.Normal(0, 3)), corpus, num_sweeps=20, num_chains=40
    )
    gaps = np.linspace(-20, 20, 2001)
    logs = 9 * special.log_expit(gaps) + special.log_expit(-gaps)
    weights = special.softmax(logs + stats.norm.logpdf(gaps, 0, 3 * 2**0.5))
    alone = {"topics_only": True, "num_sweeps": 1}
    rows = [result.predict_proba(corpus, chain=chain, **alone) for chain in range(40)]
    assert mean_errors([each["p"][0] for each in rows], weights @ special.expit(gaps)) < LIMIT
    draws = result.trace.eta.values[:, -1, 0]
    assert mean_errors((draws[:, 0] - draws[:, 1]) ** 2, weights @ gaps**2) < LIMIT
    table = pd.DataFrame([result.coefficients(1, chain).loc["p", 0] for chain in range(40)])
    assert mean_errors(table["eta"], weights @ gaps / 2) < LIMIT
    assert mean_errors(table["eta"] ** 2 + table["sd"] ** 2, weights @ gaps**2 / 4) < LIMIT
