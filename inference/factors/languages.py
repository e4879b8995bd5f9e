"""C-BiLDA's language factor: (n(k, g, ℓ) + χ) / (n(k, g) + L_g χ), for a token in language ℓ."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from crosstopic.inference import kernels
from crosstopic.inference.arrays.counts import Counts, LanguageCounts
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Role, Values
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.inference.factors.factor import Factor
from crosstopic.models.internal import Indices

if TYPE_CHECKING:  # these import JAX
    from crosstopic.inference.arrays.jax_counts import JaxCounts
    from crosstopic.inference.arrays.sites import Sites


@dataclass(frozen=True, eq=False)
class LanguageFactor(Factor):
    """Each token draws its language from Dir(χ), for its group and topic."""

    kind, level, is_by_group = "languages", "document", True

    @classmethod
    def read(cls, sites: Sites) -> Self | None:
        """Read the observed languages."""
        if (site := sites.observed("Languages")) is None:
            return None
        if site["fn"].topics is not sites.tokens.parts[0][1]:
            sites.refuse(site["name"], "takes other topics than the words do")
        sites.same_by_document(site["name"], site["fn"].groups, sites.groups)
        name, shares = sites.latent(site["name"], site["fn"].shares, "LanguageShares")
        sites.parameter(name, "chi", shares.chi)
        return cls()

    def roles(self, num_topics: int) -> dict[str, Role]:
        """Return χ."""
        return {"chi": Role()}

    def advice(self, layout: Layout) -> str | None:
        """Warn if the priors push linked documents apart."""
        fixed, sizes = layout.priors.parameters({}), layout.schedule.text.group_languages
        if not {"alpha", "chi"} <= set(fixed) or sizes.max() < 2:
            return None
        alpha, limit = fixed["alpha"].max(), sizes[sizes > 1].min() * fixed["chi"]
        if alpha <= limit:
            return None
        return (
            f"transfer is negative: alpha ({alpha:g}) exceeds chi times a group's languages "
            f"({limit:g}), so a topic in one document repels its partners; raise chi or lower alpha"
        )

    def log_term(self, counts: Counts, parameters: Values) -> float:
        """Return log p(languages | topics), with ψ integrated out."""
        chi, versions, groups = parameters["chi"], counts.versions, counts.groups
        totals = kernels.log_rising(
            chi * counts.schedule.text.group_languages[groups.rows], groups.counts
        )
        return kernels.log_rising(np.full(len(versions.counts), chi), versions.counts) - totals

    def pairing_scores(self, own: LanguageCounts, parameters: Values) -> Any:
        """Return the exact scores. The terms of n(k, g, ℓ) do not change."""
        return own.whole.total(self._pairings, own.language, parameters["chi"])

    def _pairings(self, counts: Counts, language: int, chi: Any) -> Any:
        sizes = counts.schedule.text.group_languages
        totals = np.outer(chi * np.arange(1, sizes.max() + 1), np.ones(counts.layout.num_topics))
        return -counts.in_groups(language, totals, sizes - 1)

    def jax_term(self, counts: JaxCounts, parameters: Any) -> Any:
        """Return `log_term` in JAX."""
        chi, layout = parameters["chi"], counts.layout
        in_groups, schedule = counts.by_document(layout.groups), layout.schedule
        versions, sizes = np.zeros(len(layout.groups), np.int64), np.ones(len(in_groups))
        versions[schedule.documents] = schedule.document_versions
        languages = schedule.text.group_languages[schedule.document_groups]
        sizes[layout.groups[schedule.documents]] = languages
        totals = counts.log_rising(chi * sizes[:, None], in_groups)
        return counts.log_rising(chi, counts.by_document(versions)) - totals

    def kernel_inputs(self, schedule: Schedule, parameters: Values) -> dict[str, Any]:
        """Return χ."""
        return {"chi": parameters["chi"]}

    def document_weights(
        self,
        counts: Counts,
        parameters: Values,
        documents: Indices,
        in_group: Any,
        in_language: Any,
    ) -> Any:
        """Return the factor."""
        schedule, chi = counts.schedule, parameters["chi"]
        languages = schedule.text.group_languages[schedule.document_groups[documents], None]
        return (in_language + chi) / (in_group + languages * chi)
