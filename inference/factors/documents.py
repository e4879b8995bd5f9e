"""The document level: D[k] = n(k, g) + α_gk, for a token of the group g."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus
from crosstopic.inference import kernels
from crosstopic.inference.arrays.checks import MAX_TOKENS, check_indices, require
from crosstopic.inference.arrays.counts import Counts, LanguageCounts
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Floats, Priors, Role, Values
from crosstopic.inference.arrays.schedule import Schedule, Unseen
from crosstopic.inference.arrays.tables import CountTable
from crosstopic.inference.factors.factor import Factor
from crosstopic.models.internal import Indices

if TYPE_CHECKING:  # these import JAX
    from crosstopic.inference.arrays.jax_counts import JaxCounts
    from crosstopic.inference.arrays.sites import Sites


# Under a large α, random assignments look right, and topics are slow to form.
# On short real texts, retrieval has lost 40 to 75% where α sums to twice a group's tokens.
_HEAVY_ALPHA = 1.5
_FEWEST_GROUPS = 20
_ALPHA_START = (0.01, 1.0)


@dataclass(frozen=True, eq=False)
class DocumentPrior(Factor):
    """A factor that gives each group of documents its α, as a row of a table.

    A subclass names its ``kind`` and its ``distribution``, and defines `of`, `table` and
    `for_unseen`. The sweeps, the log joint, the conditionals and the saved form follow from those.

    Attributes
    ----------
    num_topics : int
    rows : (document,) array
        Each document's row of `table`, the same within a group. Empty if there is only one row.
    distribution
        The subclass of `crosstopic.models.Dirichlets` that the block draws θ from.
    concentrations
        The distribution's attributes, beside α, that are positive numbers to fix or to sample.
    """

    num_topics: int
    rows: Indices = field(default_factory=lambda: np.zeros(0, np.int64))

    level = "prior"
    saved_arrays: ClassVar[tuple[str, ...]] = ("rows",)
    saved_settings: ClassVar[tuple[str, ...]] = ("num_topics",)
    distribution: ClassVar[type | str]
    concentrations: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def of(cls, distribution: Any, groups: Indices) -> Self:
        """Take the constants of the program's distribution. ``groups`` are the documents'."""
        return cls(int(distribution.event_shape[0]))

    def table(self, parameters: Values) -> Floats:
        """Return the (row, topic) α, by arithmetic that suits both NumPy and JAX."""
        return parameters["alpha"] * np.ones((1, self.num_topics))

    def for_unseen(self, unseen: Unseen) -> DocumentPrior:
        """Return the prior of other documents, with one of ``rows`` for each piece."""
        return self

    @classmethod
    def read(cls, sites: Sites) -> Self | None:
        """Read the site of θ, if it is of this factor's distribution."""
        name, theta = sites.thetas[-1]
        if not sites.is_a(theta, cls.distribution) or len(sites.thetas) > 1:
            return None
        sites.parameter(name, "alpha", theta.concentration)
        for role in cls.concentrations:
            sites.parameter(name, role, getattr(theta, role))
        return cls.of(theta, sites.groups)

    def roles(self, num_topics: int) -> dict[str, Role]:
        """Return α, and the other concentrations."""
        alpha = Role((self.num_topics,), start=_ALPHA_START)
        return {"alpha": alpha, **dict.fromkeys(self.concentrations, Role())}

    def check(self, corpus: Corpus, num_topics: int) -> None:
        """Require the structure's number of topics."""
        require(self.num_topics == num_topics, "number of topics")

    def check_rows(self, groups: Indices, priors: Priors) -> None:
        """Require a row of the table for each document, the same within a group."""
        ones = {name: np.ones(prior.shape) for name, prior in priors.sampled.items()}
        table = self.table(priors.parameters(ones))
        require(table.shape[1:] == (self.num_topics,) and (table > 0).all(), "table of alpha")
        size = 0 if len(table) == 1 and not len(self.rows) else len(groups)
        check_indices(self.rows, size, len(table), "rows of alpha")
        by_group, rows = np.zeros(len(groups), np.int64), self.rows_of(len(groups))
        by_group[groups] = rows
        require(by_group[groups] == rows, "alpha within a link group")
        if self.borrowing() is not None:
            require(np.array_equal(groups, np.arange(len(groups))), "groups of soft links")

    @property
    def has_encoder(self) -> bool:
        """Whether α follows a multilingual encoder, and so ties the languages."""
        return False

    def rows_of(self, num_documents: int) -> Indices:
        """Return each document's row of `table`."""
        return self.rows if len(self.rows) else np.broadcast_to(0, num_documents)

    def by_document(self, parameters: Values, size: int) -> Floats:
        """Return the (document, topic) α, read-only."""
        table = self.table(parameters)
        return np.broadcast_to(
            table[self.rows] if len(self.rows) else table, (size, self.num_topics)
        )

    def start(self, layout: Layout, generator: np.random.Generator) -> dict[str, Floats]:
        """Return a better start than the prior's median for some sampled roles."""
        return {}

    def borrowing(self) -> Any:
        """Return the sparse (document, document) weights of others' counts in α, or None."""
        return None

    def stages(self, languages: Indices) -> tuple[NDArray[np.bool_], int] | None:
        """Return the documents that are fitted first and then frozen, and their sweeps, or None."""
        return None

    def log_term(self, counts: Counts, parameters: Values) -> float:
        """Return log p(topics), with θ integrated out."""
        table, groups, schedule = self.table(parameters), counts.groups, counts.schedule
        rows = schedule.text.group_priors
        priors = table[np.repeat(rows, np.diff(groups.offsets)), groups.topics]
        totals = table.sum(axis=1)[rows]
        if self.borrowing() is not None:
            priors += counts.borrowed[groups.rows, groups.topics]
            totals += schedule.links @ schedule.document_lengths
        return kernels.log_rising(priors, groups.counts) - kernels.log_rising(
            totals, schedule.group_lengths
        )

    def pairing_scores(self, own: LanguageCounts, parameters: Values) -> Any:
        """Return the exact scores of the groups' counts, α and any borrowed counts."""
        return own.whole.total(self._pairings, own.language, parameters)

    def _pairings(self, counts: Counts, language: int, parameters: Values) -> Floats:
        rows, whole = counts.schedule.text.group_priors, None
        if self.borrowing() is not None:
            whole = CountTable.of(counts.groups.matrix() + counts.borrowed)
        return counts.in_groups(language, self.table(parameters), rows, whole)

    def jax_term(self, counts: JaxCounts, parameters: Any) -> Any:
        """Return `log_term` in JAX."""
        layout = counts.layout
        in_groups = counts.by_document(layout.groups)
        rows = np.zeros(len(in_groups), np.int64)
        rows[layout.groups] = layout.alpha_rows
        alpha = self.table(parameters)[rows]
        totals = counts.log_rising(alpha.sum(axis=1), in_groups.sum(axis=1))
        return counts.log_rising(alpha, in_groups) - totals

    def kernel_inputs(self, schedule: Schedule, parameters: Values) -> dict[str, Any]:
        """Return the table of α."""
        return {"alpha": self.table(parameters)}

    def document_weights(
        self,
        counts: Counts,
        parameters: Values,
        documents: Indices,
        in_group: Any,
        in_language: Any,
    ) -> Any:
        """Return n(k, g) + α_gk."""
        groups = counts.schedule.document_groups[documents]
        weights = in_group + self.table(parameters)[counts.schedule.text.group_priors[groups]]
        if self.borrowing() is not None:
            weights += counts.borrowed[groups].toarray()
        return weights


class SharedPrior(DocumentPrior):
    """One α for all groups, which may be sampled topic by topic."""

    kind, is_by_group = "shared_prior", True
    distribution = "Dirichlets"

    def roles(self, num_topics: int) -> dict[str, Role]:
        """Return α."""
        by_topic = (self.num_topics,)
        return {"alpha": Role(by_topic, ((), by_topic), start=_ALPHA_START)}

    def advice(self, layout: Layout) -> str | None:
        """Warn if a fixed α so outweighs the tokens that share it that topics cannot form."""
        fixed, lengths = layout.priors.parameters({}), layout.schedule.group_lengths
        if "alpha" not in fixed or self.num_topics == 1 or (lengths > 0).sum() < _FEWEST_GROUPS:
            return None
        total = np.broadcast_to(fixed["alpha"], self.num_topics).sum()
        if total <= _HEAVY_ALPHA * (length := lengths[lengths > 0].mean()):
            return None
        return (
            f"α sums to {total:.3g}, but a document has {length:.3g} tokens with those linked to "
            f"it, so topics blur; give an alpha of {length / self.num_topics / 4:.2g} or less"
        )

    def likelihood_by_topic(
        self, counts: Counts, value: Floats, generator: np.random.Generator
    ) -> Callable[[Floats], Any]:
        """Return a likelihood in which the α_k are independent, so that all move in one pass.

        They meet only in each group's Γ(Σα) / Γ(Σα + n), the integral of a Beta(Σα, n) kernel.
        Given a draw q from that Beta, the factor is q ** Σα, and it splits by topic.
        """
        log_q, table = counts.total(self._statistics, value.sum(), generator=generator)
        entries = table.sorted_indices().tocoo()
        topics, sizes, repeats = entries.row, entries.col, entries.data

        def likelihood(alpha: Floats) -> Any:
            gammaln = scipy.special.gammaln
            rising = gammaln(alpha[topics] + sizes) - gammaln(alpha)[topics]
            return np.bincount(topics, repeats * rising, len(alpha)) + alpha * log_q

        return likelihood

    def _statistics(
        self, counts: Counts, total: float, generator: np.random.Generator
    ) -> tuple[float, Any]:
        """Return Σ log q, and the sparse (topic, count) numbers of groups."""
        lengths, groups = counts.schedule.group_lengths, counts.groups
        # The logarithm of a Gamma(Σα), drawn so that it cannot underflow.
        log_gammas = np.log(generator.gamma(total + 1, size=len(lengths)))
        log_gammas -= generator.standard_exponential(len(lengths)) / total
        log_q = (log_gammas - np.logaddexp(log_gammas, np.log(generator.gamma(lengths)))).sum()
        keys = groups.counts.astype(np.int64) * self.num_topics + groups.topics
        pairs, repeats = np.unique(keys, return_counts=True)
        sizes, topics = np.divmod(pairs, self.num_topics)
        shape = self.num_topics, MAX_TOKENS + 1
        return log_q, sparse.csr_array((repeats, (topics, sizes)), shape)
