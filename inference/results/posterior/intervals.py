"""Intervals that hold the spread between the chains as well as that within each."""

import numbers

import numpy as np
from scipy import special

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.results.posterior.pooling import PooledView
from crosstopic.inference.structure.indices import chunks
from crosstopic.inference.structure.model import Floats

_SAMPLES = 200  # of each share, behind its quantiles


def tail_of(level: float, name: str = "level") -> float:
    """Return the mass on each side of a central interval."""
    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise CrosstopicError(f"{name} must be a probability such as 0.9, not {level!r}")
    return (1 - float(level)) / 2


def across_chains(means: Floats, variances: Floats, tail: float) -> tuple[Floats, Floats, Floats]:
    """Return the deviation and the interval from each chain's (chain, ...) mean and variance.

    These are Rubin's (1987) rules, with the chains as imputations. A few chains say little about
    the spread between modes, so where that spread dominates, the interval is a wide Student's t.
    """
    size, within = len(means), variances.mean(axis=0)
    between = (1 + 1 / size) * means.var(axis=0, ddof=1) if size > 1 else np.zeros_like(within)
    total = within + between
    from_chains = np.maximum(between / np.maximum(total, 1e-300), 1e-4)
    reach = -special.stdtrit(max(size - 1, 1) / from_chains**2, tail) * np.sqrt(total)
    return np.sqrt(total), means.mean(axis=0) - reach, means.mean(axis=0) + reach


def topic_share_interval(view: PooledView, tail: float) -> tuple[Floats, Floats]:
    """Return the (topic,) limits of each topic's share of all tokens."""
    means, variances, size = [], [], len(view.layout.tokens.words)
    for chain, own in enumerate(view.matching):
        counts = [
            np.bincount(draw.chain.topics, minlength=len(own)) for _, draw in view.draws(chain)
        ]
        shares = np.array(counts)[:, own] / size
        means.append(shares.mean(axis=0))
        # The tokens are a sample of the documents' shares, which adds a binomial variance.
        variances.append(shares.var(axis=0) + (shares * (1 - shares)).mean(axis=0) / size)
    _, lower, upper = across_chains(np.array(means), np.array(variances), tail)
    return lower.clip(0, 1), upper.clip(0, 1)


def theta_interval(view: PooledView, tail: float, seed: int) -> tuple[Floats, Floats]:
    """Return the (document, topic) quantiles of θ, drawn from its Dirichlet in each kept sweep."""
    size, generator = len(view.structure.groups), np.random.default_rng(seed)
    draws = [
        (draw.theta_posterior(), own)
        for chain, own in enumerate(view.matching)
        for _, draw in view.draws(chain)
    ]
    repeats, limits = -(-_SAMPLES // len(draws)), np.ones((2, size, view.num_topics))
    _, firsts, groups = np.unique(view.structure.groups, return_index=True, return_inverse=True)
    for piece in chunks(len(firsts), view.num_topics * _SAMPLES // 4):
        samples = []
        for concentrations, own in draws:
            inside = concentrations(firsts[piece])[:, own]
            outside = np.maximum(inside.sum(axis=1, keepdims=True) - inside, 1e-300)
            samples.append(generator.beta(inside, outside, (repeats, *inside.shape)))
        # With this method, the interval holds one more sample exactly as often as it claims.
        limits[:, piece] = np.quantile(
            np.concatenate(samples), [tail, 1 - tail], 0, method="weibull"
        )
    return limits[0, groups], limits[1, groups]
