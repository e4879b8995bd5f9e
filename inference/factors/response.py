"""The response: y_d ~ Normal(η · z̄_d, σ²), in standard units, with conjugate priors on η and σ²."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
import scipy

from crosstopic.corpus import Corpus
from crosstopic.inference.arrays.checks import require
from crosstopic.inference.arrays.counts import Counts, LanguageCounts
from crosstopic.inference.arrays.priors import Floats, Role, Values
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.inference.factors.factor import namespace
from crosstopic.inference.factors.target import Target
from crosstopic.models.internal import Indices, response_scale, standard_responses

if TYPE_CHECKING:  # it imports JAX
    from crosstopic.inference.arrays.sites import Sites


class _Posterior(NamedTuple):
    """η given a chain's topics, and that chain's σ²."""

    mean: Floats
    factor: Floats | None  # the lower Cholesky factor of the precision; None for a fixed η
    noise: Floats

    def moments(self, shares: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the variance of η · shares, for (document, topic) shares."""
        spread = np.zeros(len(shares))
        if self.factor is not None:
            spread = (scipy.linalg.solve_triangular(self.factor, shares.T, lower=True) ** 2).sum(
                axis=0
            )
        return shares @ self.mean, spread


@dataclass(frozen=True, eq=False)
class Response(Target):
    """The (document,) standardised responses, NaN where there is none, and their original scale."""

    mean: float
    deviation: float

    kind, column, inputs = "response", "response", "the responses"
    saved_settings = ("mean", "deviation")

    @classmethod
    def read(cls, sites: Sites) -> Self | None:
        """Read the observed responses."""
        if (site := cls.read_site(sites, "Responses")) is None:
            return None
        values = standard_responses(sites.corpus)
        sites.same(site["name"], site["value"], values[~np.isnan(values)])
        sites.same(site["name"], site["fn"].rated, np.flatnonzero(~np.isnan(values)))
        sites.parameter(site["name"], "sigma2", site["fn"].sigma2)
        return cls(values, *response_scale(sites.corpus))

    def roles(self, num_topics: int) -> dict[str, Role]:
        """Return η and σ²."""
        by_topic = (num_topics,)
        return {
            "eta": Role(by_topic, (by_topic,), ("Normal",), sliced=False),
            "sigma2": Role(families=("InverseGamma",), sliced=False),
        }

    def check(self, corpus: Corpus, num_topics: int) -> None:
        """Require a finite value or NaN for each document."""
        require(
            self.values.dtype == np.float64 and self.values.shape == (len(corpus),), "responses"
        )
        require(np.isfinite([self.mean, self.deviation]), "response scale")
        require(~np.isinf(self.values), "responses")

    def log_likelihoods(self, scores: Any, targets: Floats, parameters: Values) -> Any:
        """Return the Normal log densities."""
        variance = parameters["sigma2"]
        squares = (targets - scores[:, 0]) ** 2
        return -(namespace(scores).log(2 * np.pi * variance) + squares / variance) / 2

    def pairing_scores(self, own: LanguageCounts, parameters: Values) -> Any:
        """Score how near each η_k is to the coefficient that the language alone gives topic j."""
        eta, variance = parameters["eta"], parameters["sigma2"]
        gram, moment = own.whole.total(self.moments, own.language)
        alone = np.linalg.solve(gram + variance * np.eye(len(eta)), moment)
        # Shares sum to 1, so the rows of the Gram matrix sum to the topics' totals.
        spread = np.diag(gram) - gram.sum(axis=1) ** 2 / max(gram.sum(), 1)
        return -spread[:, None] * (eta - alone[:, None]) ** 2 / (2 * variance)

    def draw(
        self, counts: Counts, parameters: Values, generator: np.random.Generator
    ) -> dict[str, Floats]:
        """Draw η and then σ², as far as they are sampled."""
        drawn = {}
        eta, factor = self._eta_conditional(counts, parameters)
        if factor is not None:
            noise = generator.standard_normal(len(eta))
            noise = scipy.linalg.solve_triangular(
                factor, noise, "T", lower=True, check_finite=False
            )
            eta = drawn["eta"] = eta + noise
        if prior := counts.layout.priors.hyperprior("sigma2"):
            size, squares = counts.total(self._squared_errors, eta)
            shape = prior.parameters["concentration"] + size / 2
            rate = prior.parameters["rate"] + squares / 2
            drawn["sigma2"] = np.asarray(rate / generator.gamma(shape))
        return drawn

    def kernel_inputs(self, schedule: Schedule, parameters: Values) -> dict[str, Any]:
        """Add σ²."""
        return super().kernel_inputs(schedule, parameters) | {"variance": parameters["sigma2"]}

    def eta_posterior(
        self, counts: Counts, parameters: Values, size: int, generator: np.random.Generator
    ) -> _Posterior:
        """Return η's Normal conditional, which is less noisy than draws."""
        return _Posterior(*self._eta_conditional(counts, parameters), parameters["sigma2"])

    def eta_moments(self, posterior: _Posterior) -> Floats:
        """Return the mean and the variance on the responses' own scale."""
        eta, variance = posterior.moments(np.eye(len(posterior.mean)))
        return np.array([self._on_own_scale(eta), self.deviation**2 * variance])

    def predict(
        self,
        corpus: Corpus,
        chains: Iterable[tuple[_Posterior, Floats]],
        tail: float | None,
        centered: Indices | None,
    ) -> Any:
        """Return the (document,) means, or a table of those and the mixture's quantiles."""
        by_chain = []
        for posterior, shares in chains:
            mean, spread = posterior.moments(shares)
            for language in () if centered is None else np.unique(centered):
                mean[centered == language] -= mean[centered == language].mean()
            by_chain.append((mean, spread + posterior.noise))
        means, variances = (np.array(each) for each in zip(*by_chain, strict=True))
        if tail is None:
            return self._on_own_scale(means.mean(axis=0))
        lower, upper = (mixture_quantile(means, variances, at) for at in (tail, 1 - tail))
        columns = {"prediction": means.mean(axis=0), "lower": lower, "upper": upper}
        return pd.DataFrame({name: self._on_own_scale(each) for name, each in columns.items()})

    def _on_own_scale(self, standard: Floats) -> Floats:
        return self.mean + self.deviation * standard

    def _squared_errors(self, counts: Counts, eta: Floats) -> tuple[int, float]:
        """Return the number of rated documents, and their sum of (y - η · z̄)²."""
        documents, schedule = counts.documents, counts.schedule
        totals = np.add.reduceat(eta[documents.topics] * documents.counts, documents.offsets[:-1])
        errors = self.targets_in(schedule) - totals / schedule.document_lengths
        errors = errors[~np.isnan(errors)]
        return len(errors), (errors**2).sum()

    def _eta_conditional(self, counts: Counts, parameters: Values) -> tuple[Floats, Floats | None]:
        """Return the mean of η given the rest, and the lower Cholesky factor of its precision.

        A fixed η is its own mean, and has no factor.
        """
        if (prior := counts.layout.priors.hyperprior("eta")) is None:
            return parameters["eta"], None
        gram, moment = counts.total(self.moments)
        variance, tightness = parameters["sigma2"], prior.parameters["scale"] ** -2
        factor = scipy.linalg.cholesky(
            gram / variance + np.diag(tightness), True, check_finite=False
        )
        shifted = moment / variance + tightness * prior.parameters["loc"]
        return scipy.linalg.cho_solve((factor, True), shifted, check_finite=False), factor


def mixture_quantile(means: Floats, variances: Floats, probability: float) -> Floats:
    """Return a quantile of the equal mixture of Normals along the first axis, by bisection."""
    deviations = np.sqrt(variances)
    own = means + deviations * scipy.special.ndtri(probability)
    low, high = own.min(axis=0), own.max(axis=0)
    for _ in range(50):
        middle = (low + high) / 2
        below = scipy.special.ndtr((middle - means) / deviations).mean(axis=0) < probability
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return np.asarray((low + high) / 2)
