"""The response: y_d ~ Normal(η · z̄_d, σ²), in standard units, with conjugate priors on η and σ²."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import jax.numpy as jnp
import numpy as np
from jax.scipy.stats import norm
from numpy.typing import NDArray
from scipy import linalg

from crosstopic.corpus import Corpus
from crosstopic.inference.kernels.tallies import add_gram
from crosstopic.inference.structure import jax_terms
from crosstopic.inference.structure.checks import require
from crosstopic.inference.structure.factor import Factor, Role
from crosstopic.inference.structure.model import Floats, Structure, Values
from crosstopic.models.internal import Indices, response_scale, standard_responses
from crosstopic.models.internal import distributions as typed

if TYPE_CHECKING:
    from crosstopic.inference.structure.counts import Tallies
    from crosstopic.inference.structure.layout import Layout
    from crosstopic.inference.structure.pairing.side import Side
    from crosstopic.inference.structure.schedule import Schedule
    from crosstopic.inference.structure.tracing import Trace


@dataclass(frozen=True, eq=False)
class Response(Factor):
    """The (document,) standardised responses, NaN where there is none, and their original scale."""

    values: Floats
    mean: float
    deviation: float

    kind, level = "response", "response"
    saved_arrays, saved_settings = ("values",), ("mean", "deviation")

    @classmethod
    def read(cls, trace: Trace) -> Self | None:
        """Read the observed responses."""
        if (site := trace.observed(typed.Responses)) is None:
            return None
        if site["fn"].tokens is not trace.tokens:
            trace.refuse(site["name"], "takes other topics than the words do")
        values = standard_responses(trace.corpus)
        trace.same(site["name"], site["value"], values[~np.isnan(values)])
        trace.same(site["name"], site["fn"].rated, np.flatnonzero(~np.isnan(values)))
        for role in ("eta", "sigma2"):
            trace.parameter(site["name"], role, getattr(site["fn"], role))
        return cls(values, *response_scale(trace.corpus))

    def roles(self, structure: Structure) -> dict[str, Role]:
        """Return η and σ²."""
        by_topic = (structure.num_topics,)
        return {
            "eta": Role(by_topic, (by_topic,), ("Normal",), sliced=False),
            "sigma2": Role(families=("InverseGamma",), sliced=False),
        }

    def check(self, structure: Structure, corpus: Corpus) -> None:
        """Require a finite value or NaN for each document."""
        require(
            self.values.dtype == np.float64 and self.values.shape == (len(corpus),), "responses"
        )
        require(np.isfinite([self.mean, self.deviation]), "response scale")
        require(~np.isinf(self.values), "responses")

    def reach(self, role: str, corpus: Corpus) -> NDArray[np.bool_]:
        """Return the rated documents."""
        return ~np.isnan(self.values)

    def log_term(self, tallies: Tallies, parameters: Values) -> float:
        """Return log p(standardised responses | topics, η, σ²)."""
        errors, variance = self._residuals(tallies, parameters["eta"]), parameters["sigma2"]
        errors = errors[~np.isnan(errors)]
        return float(
            -(len(errors) * np.log(2 * np.pi * variance) + (errors**2).sum() / variance) / 2
        )

    def pairing_scores(self, side: Side, parameters: Values) -> Any:
        """Score how near each η_k is to the coefficient that the language alone gives topic j."""
        schedule, eta, variance = side.tallies.schedule, parameters["eta"], parameters["sigma2"]
        targets = np.full(len(schedule.documents), np.nan)
        targets[side.documents] = self.values[schedule.documents[side.documents]]
        gram, moment = _moments(side.tallies, targets)
        own = np.linalg.solve(gram + variance * np.eye(len(eta)), moment)
        # Shares sum to 1, so the rows of the Gram matrix sum to the topics' totals.
        spread = np.diag(gram) - gram.sum(axis=1) ** 2 / max(gram.sum(), 1)
        return -spread[:, None] * (eta - own[:, None]) ** 2 / (2 * variance)

    def jax_term(self, layout: Layout, topics: Any, paths: Any, parameters: Any) -> Any:
        """Return `log_term` in JAX."""
        lengths, rated = layout.tokens.lengths, np.flatnonzero(~np.isnan(self.values))
        documents = np.repeat(np.arange(len(lengths)), lengths)
        counts = jax_terms.counts(layout, documents, len(lengths), topics)
        means = counts[rated] / lengths[rated, None] @ parameters["eta"]
        return norm.logpdf(self.values[rated], means, jnp.sqrt(parameters["sigma2"])).sum()

    def draw(
        self, tallies: Tallies, parameters: Values, generator: np.random.Generator
    ) -> dict[str, Floats]:
        """Draw η and then σ², as far as they are sampled."""
        structure, drawn = tallies.layout.structure, {}
        eta, factor = self._eta_conditional(tallies, parameters)
        if factor is not None:
            noise = generator.standard_normal(len(eta))
            noise = linalg.solve_triangular(factor, noise, "T", lower=True, check_finite=False)
            eta = drawn["eta"] = eta + noise
        if prior := structure.sampled.get(structure.roles["sigma2"]):
            errors = self._residuals(tallies, eta)
            errors = errors[~np.isnan(errors)]
            shape = prior.parameters["concentration"] + len(errors) / 2
            rate = prior.parameters["rate"] + (errors**2).sum() / 2
            drawn["sigma2"] = np.asarray(rate / generator.gamma(shape))
        return drawn

    def kernel_inputs(self, schedule: Schedule, parameters: Values) -> dict[str, Any]:
        """Return the responses in sweep order, η and σ²."""
        responses = self.values[schedule.documents]
        return {"responses": responses, "eta": parameters["eta"], "variance": parameters["sigma2"]}

    def token_weights(self, tallies: Tallies, parameters: Values, positions: Indices) -> Any:
        """Return Y[k], scaled to a largest value of 1."""
        eta, documents = parameters["eta"], tallies.schedule.token_documents[positions]
        lengths = tallies.schedule.document_lengths[documents, None]
        gains = (eta - eta[tallies.topics[positions], None]) / lengths
        squares = np.nan_to_num((self._residuals(tallies, eta)[documents, None] - gains) ** 2)
        return np.exp((squares.min(axis=1, keepdims=True) - squares) / (2 * parameters["sigma2"]))

    def predictive_moments(
        self, tallies: Tallies, parameters: Values, shares: Floats
    ) -> tuple[Floats, Floats]:
        """Return the mean and the variance of η · shares for (document, topic) shares.

        η is integrated out given the chain's topics, which is less noisy than its last draw.
        """
        eta, factor = self._eta_conditional(tallies, parameters)
        spread = np.zeros(len(shares))
        if factor is not None:
            spread = (linalg.solve_triangular(factor, shares.T, lower=True) ** 2).sum(axis=0)
        return shares @ eta, spread

    def on_own_scale(self, standard: Floats) -> Floats:
        """Bring values from standard units back to the original scale."""
        return self.mean + self.deviation * standard

    def _residuals(self, tallies: Tallies, eta: Floats) -> Floats:
        """Return y - η · z̄ for each document of the schedule, NaN for an unrated one."""
        documents, schedule = tallies.documents, tallies.schedule
        totals = np.add.reduceat(eta[documents.topics] * documents.counts, documents.offsets[:-1])
        return np.asarray(self.values[schedule.documents] - totals / schedule.document_lengths)

    def _eta_conditional(
        self, tallies: Tallies, parameters: Values
    ) -> tuple[Floats, Floats | None]:
        """Return the mean of η given the rest, and the lower Cholesky factor of its precision.

        A fixed η is its own mean, and has no factor.
        """
        structure = tallies.layout.structure
        if (prior := structure.sampled.get(structure.roles["eta"])) is None:
            return parameters["eta"], None
        gram, moment = _moments(tallies, self.values[tallies.schedule.documents])
        variance, tightness = parameters["sigma2"], prior.parameters["scale"] ** -2
        factor = linalg.cholesky(gram / variance + np.diag(tightness), True, check_finite=False)
        shifted = moment / variance + tightness * prior.parameters["loc"]
        return linalg.cho_solve((factor, True), shifted, check_finite=False), factor


def _moments(tallies: Tallies, targets: Floats) -> tuple[Floats, Floats]:
    """Return ZᵀZ and Zᵀy of the documents' shares, over those whose target is not NaN."""
    documents, size = tallies.documents, tallies.layout.num_topics
    gram, moment = np.zeros((size, size)), np.zeros(size)
    lengths = np.repeat(tallies.schedule.document_lengths, np.diff(documents.offsets))
    add_gram(documents.offsets, documents.topics, documents.counts / lengths, targets, gram, moment)
    return gram, moment
