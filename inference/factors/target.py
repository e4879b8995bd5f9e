"""What the topics predict: a value y_d that depends on the tokens only through the scores z̄_d η.

η has a row for each topic, and a column for each score. Y[k] is the likelihood of y_d with the
token in topic k. The kernels have it as `kernels.regression.log_likelihood`.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus import Corpus
from crosstopic.inference import kernels
from crosstopic.inference.arrays.counts import Counts
from crosstopic.inference.arrays.priors import Floats, Values
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.inference.factors.factor import Factor
from crosstopic.models.internal import Indices

if TYPE_CHECKING:  # these import JAX
    from crosstopic.inference.arrays.jax_counts import JaxCounts
    from crosstopic.inference.arrays.sites import Sites


@dataclass(frozen=True, eq=False)
class Target(Factor):
    """A factor of one value for some of the documents. It has the role ``eta``.

    A subclass says how it is read, and defines `log_likelihoods`, `draw` and how it predicts.
    """

    values: NDArray[Any]  # (document,)

    level, is_by_group = "target", True
    saved_arrays: ClassVar[tuple[str, ...]] = ("values",)
    column: ClassVar[str]  # of the corpus

    @staticmethod
    def read_site(sites: Sites, distribution: str) -> dict[str, Any] | None:
        """Take the observed site of a distribution, if there is one, and note its η."""
        if (site := sites.observed(distribution)) is None:
            return None
        if "eta" in sites.roles:
            sites.refuse(site["name"], "stands beside another target, but a fit predicts only one")
        if site["fn"].tokens is not sites.tokens:
            sites.refuse(site["name"], "takes other topics than the words do")
        sites.parameter(site["name"], "eta", site["fn"].eta)
        return site

    @property
    def targets(self) -> Floats:
        """The (document,) values as floats, NaN where there is none."""
        return self.values

    def log_likelihoods(self, scores: Any, targets: Floats, parameters: Values) -> Any:
        """Return log p(y_d) given (document, column) scores, in NumPy or JAX as those are."""
        raise TypeError(f"{type(self).__name__} must give its likelihood")

    def eta_posterior(
        self, counts: Counts, parameters: Values, size: int, generator: np.random.Generator
    ) -> Any:
        """Return η given a chain's topics, in any form, such as ``size`` draws."""
        raise TypeError(f"{type(self).__name__} must give the posterior of η")

    def eta_moments(self, posterior: Any) -> Floats:
        """Return the mean and the variance of an `eta_posterior`, as users are to see them."""
        return np.array([posterior.mean(axis=0), posterior.var(axis=0)])

    def coefficient_table(self, corpus: Corpus, columns: dict[str, Floats]) -> pd.DataFrame:
        """Return columns that have the shape of η as a table, the highest ``eta`` first."""
        table = pd.DataFrame(columns).rename_axis("topic")
        return table.iloc[np.argsort(-columns["eta"], kind="stable")]

    def predict(
        self,
        corpus: Corpus,
        chains: Iterable[tuple[Any, Floats]],
        tail: float | None,
        centered: Indices | None,
    ) -> Any:
        """Pool the predictions of each chain's `eta_posterior` and (document, topic) shares.

        ``tail`` is the mass on each side of an interval, and ``centered`` are the documents'
        languages if each language is to have the training mean.
        """
        raise TypeError(f"{type(self).__name__} must say how it predicts")

    def reach(self, role: str, corpus: Corpus) -> NDArray[np.bool_]:
        """Return the documents that have a value."""
        return ~np.isnan(self.targets)

    def targets_in(self, schedule: Schedule, language: int | None = None) -> Floats:
        """Return the `targets` in sweep order. Given a language, the others' are NaN."""
        targets = self.targets[schedule.documents]
        if language is not None:
            targets[schedule.text.document_languages != language] = np.nan
        return targets

    def moments(self, counts: Counts, language: int | None = None) -> tuple[Floats, Floats]:
        """Return ZᵀZ and Zᵀy of the topic shares Z, over the documents of `targets_in`."""
        size, targets = counts.layout.num_topics, self.targets_in(counts.schedule, language)
        gram, moment = np.zeros((size, size)), np.zeros(size)
        offsets, topics, shares = counts.shares
        kernels.add_gram(offsets, topics, shares, targets, gram, moment)
        return gram, moment

    def log_term(self, counts: Counts, parameters: Values) -> float:
        """Return log p(values | topics, parameters)."""
        targets = self.targets[counts.schedule.documents]
        totals = counts.documents.matrix() @ _columns(parameters["eta"])
        scores = totals / counts.schedule.document_lengths[:, None]
        given = ~np.isnan(targets)
        return float(self.log_likelihoods(scores[given], targets[given], parameters).sum())

    def jax_term(self, counts: JaxCounts, parameters: Any) -> Any:
        """Return `log_term` in JAX."""
        lengths, given = counts.layout.tokens.lengths, np.flatnonzero(~np.isnan(self.targets))
        shares = counts.by_document(np.arange(len(lengths)))[given] / lengths[given, None]
        scores = shares @ _columns(parameters["eta"])
        return self.log_likelihoods(scores, self.targets[given], parameters).sum()

    def token_weights(self, counts: Counts, parameters: Values, positions: Indices) -> Floats:
        """Return the (token, topic) Y[k], scaled to a largest value of 1."""
        eta, schedule = _columns(parameters["eta"]), counts.schedule
        documents = schedule.token_documents[positions]
        targets = self.targets[schedule.documents[documents]]
        rows, logs = np.flatnonzero(~np.isnan(targets)), np.zeros((len(eta), len(positions)))
        lengths, targets = schedule.document_lengths[documents[rows], None], targets[rows]
        others = counts.documents.dense(documents[rows]) @ eta - eta[counts.topics[positions[rows]]]
        for topic, gains in enumerate(eta):
            logs[topic, rows] = self.log_likelihoods(
                (others + gains) / lengths, targets, parameters
            )
        return np.asarray(np.exp(logs - logs.max(axis=0)).T)

    def kernel_inputs(self, schedule: Schedule, parameters: Values) -> dict[str, Any]:
        """Return the values in sweep order, and η."""
        return {"targets": self.targets[schedule.documents], "eta": _columns(parameters["eta"])}


def _columns(eta: Any) -> Any:
    return eta.reshape(len(eta), -1)
