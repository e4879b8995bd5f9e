"""The conjugate conditionals of the response's coefficients η and variance σ²."""

import numpy as np
from scipy import linalg

from crosstopic.inference.kernels.tallies import add_gram
from crosstopic.inference.structure.counts import Tallies
from crosstopic.inference.structure.density import residuals
from crosstopic.inference.structure.model import Floats, Structure, Values


def eta_conditional(
    structure: Structure, tallies: Tallies, values: Values
) -> tuple[Floats, Floats | None]:
    """Return the mean of η given the rest, and the lower Cholesky factor of its precision.

    A fixed η is its own mean, and has no factor.
    """
    prior = structure.sampled.get(structure.roles["eta"])
    if prior is None:
        return structure.value("eta", values), None
    documents, schedule = tallies.documents, tallies.schedule
    gram, moment = np.zeros((structure.num_topics,) * 2), np.zeros(structure.num_topics)
    shares = documents.counts / np.repeat(schedule.document_lengths, np.diff(documents.offsets))
    add_gram(documents.offsets, documents.topics, shares, schedule.text.responses, gram, moment)
    variance, tightness = structure.value("sigma2", values), prior.parameters["scale"] ** -2
    factor = linalg.cholesky(gram / variance + np.diag(tightness), lower=True, check_finite=False)
    shifted = moment / variance + tightness * prior.parameters["loc"]
    return linalg.cho_solve((factor, True), shifted, check_finite=False), factor


def draw_regression(
    structure: Structure, tallies: Tallies, values: Values, generator: np.random.Generator
) -> dict[str, Floats]:
    """Draw η and then σ², as far as they are sampled."""
    eta, factor = eta_conditional(structure, tallies, values)
    drawn = {}
    if factor is not None:
        noise = generator.standard_normal(len(eta))
        eta = eta + linalg.solve_triangular(
            factor, noise, lower=True, trans="T", check_finite=False
        )
        drawn[structure.roles["eta"]] = eta
    if prior := structure.sampled.get(structure.roles["sigma2"]):
        errors = residuals(tallies, eta)
        errors = errors[~np.isnan(errors)]
        shape = prior.parameters["concentration"] + len(errors) / 2
        rate = prior.parameters["rate"] + (errors**2).sum() / 2
        drawn[structure.roles["sigma2"]] = np.asarray(rate / generator.gamma(shape))
    return drawn
