"""Predict responses, and say what each topic adds to them."""

import numpy as np
from scipy import linalg, special

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.inference.regression import eta_conditional
from crosstopic.inference.structure import Floats, Response, Structure
from crosstopic.inference.view import ChainView


def response_of(structure: Structure) -> Response:
    """Return a structure's response, or say that it has none."""
    if structure.response is None:
        raise CrosstopicError("this fit has no response; fit a supervised model such as MLSLDA")
    return structure.response


def predictive_moments(view: ChainView, shares: Floats) -> tuple[Floats, Floats, float]:
    """Return the mean and the variance of η · shares, and σ², on the responses' own scale.

    η is integrated out given the chain's topics, which is less noisy than its last draw.
    """
    response, values = response_of(view.structure), view.chain.values
    eta, factor = eta_conditional(view.structure, view.tallies, values)
    spread = np.zeros(len(shares))
    if factor is not None:
        spread = (linalg.solve_triangular(factor, shares.T, lower=True) ** 2).sum(axis=0)
    noise = float(view.structure.value("sigma2", values)) * response.deviation**2
    return (
        response.mean + response.deviation * (shares @ eta),
        spread * response.deviation**2,
        noise,
    )


def mixture_quantile(means: Floats, variances: Floats, probability: float) -> Floats:
    """Return a quantile of the equal mixture of Normals along the first axis, by bisection."""
    deviations = np.sqrt(variances)
    own = means + deviations * special.ndtri(probability)
    low, high = own.min(axis=0), own.max(axis=0)
    for _ in range(50):
        middle = (low + high) / 2
        below = special.ndtr((middle - means) / deviations).mean(axis=0) < probability
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return np.asarray((low + high) / 2)


def tail_probability(interval: float) -> float:
    """Return the mass on each side of a central interval."""
    if isinstance(interval, bool) or not isinstance(interval, float) or not 0 < interval < 1:
        raise CrosstopicError(f"interval must be a probability such as 0.9, not {interval!r}")
    return (1 - interval) / 2
