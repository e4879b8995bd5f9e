"""C-BiLDA's language factor: (n(k, g, ℓ) + χ) / (n(k, g) + L_g χ), for a token in language ℓ."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from crosstopic.inference.kernels.tallies import log_rising
from crosstopic.inference.structure import jax_terms
from crosstopic.inference.structure.factor import Factor, Role
from crosstopic.inference.structure.model import Structure, Values
from crosstopic.models.internal import Indices
from crosstopic.models.internal import distributions as typed

if TYPE_CHECKING:
    from crosstopic.inference.structure.counts import Tallies
    from crosstopic.inference.structure.layout import Layout
    from crosstopic.inference.structure.pairing.side import Side
    from crosstopic.inference.structure.schedule import Schedule
    from crosstopic.inference.structure.tracing import Trace


@dataclass(frozen=True, eq=False)
class LanguageFactor(Factor):
    """Each token draws its language from Dir(χ), for its group and topic."""

    kind, level = "languages", "document"

    @classmethod
    def read(cls, trace: Trace) -> Self | None:
        """Read the observed languages."""
        if (site := trace.observed(typed.Languages)) is None:
            return None
        if site["fn"].topics is not trace.tokens.parts[0][1]:
            trace.refuse(site["name"], "takes other topics than the words do")
        trace.same_by_document(site["name"], site["fn"].groups, trace.groups)
        name, shares = trace.latent(site["name"], site["fn"].shares, typed.LanguageShares)
        trace.parameter(name, "chi", shares.chi)
        return cls()

    def roles(self, structure: Structure) -> dict[str, Role]:
        """Return χ."""
        return {"chi": Role()}

    def advice(self, layout: Layout) -> str | None:
        """Warn if the priors push linked documents apart."""
        fixed, sizes = layout.structure.parameters({}), layout.schedule.text.group_languages
        if not {"alpha", "chi"} <= set(fixed) or sizes.max() < 2:
            return None
        alpha, limit = fixed["alpha"].max(), sizes[sizes > 1].min() * fixed["chi"]
        if alpha <= limit:
            return None
        return (
            f"transfer is negative: alpha ({alpha:g}) exceeds chi times a group's languages "
            f"({limit:g}), so a topic in one document repels its partners; raise chi or lower alpha"
        )

    def log_term(self, tallies: Tallies, parameters: Values) -> float:
        """Return log p(languages | topics), with ψ integrated out."""
        chi, cells, groups = parameters["chi"], tallies.cells, tallies.groups
        totals = log_rising(chi * tallies.schedule.text.group_languages[groups.rows], groups.counts)
        return log_rising(np.full(len(cells.counts), chi), cells.counts) - totals

    def pairing_scores(self, side: Side, parameters: Values) -> Any:
        """Return the exact scores. The cells' own terms do not change."""
        sizes = side.tallies.schedule.text.group_languages
        totals = parameters["chi"] * np.arange(1, sizes.max() + 1)
        return -side.in_groups(np.outer(totals, np.ones(side.tallies.layout.num_topics)), sizes - 1)

    def jax_term(self, layout: Layout, topics: Any, paths: Any, parameters: Any) -> Any:
        """Return `log_term` in JAX."""
        chi, groups, tokens = (
            parameters["chi"],
            jax_terms.group_counts(layout, topics),
            layout.tokens,
        )
        num_languages = len(layout.structure.forest.languages)
        keys = layout.structure.groups.astype(np.int64) * num_languages + tokens.document_languages
        cells, token_cells = np.unique(np.repeat(keys, tokens.lengths), return_inverse=True)
        sizes = np.bincount(cells // num_languages, minlength=len(groups)).clip(1)
        counts = jax_terms.counts(layout, token_cells, len(cells), topics)
        return jax_terms.log_rising(chi, counts) - jax_terms.log_rising(
            chi * sizes[:, None], groups
        )

    def kernel_inputs(self, schedule: Schedule, parameters: Values) -> dict[str, Any]:
        """Return χ."""
        return {"chi": parameters["chi"]}

    def document_weights(
        self, tallies: Tallies, parameters: Values, documents: Indices, in_group: Any, in_cell: Any
    ) -> Any:
        """Return the factor."""
        schedule, chi = tallies.schedule, parameters["chi"]
        languages = schedule.text.group_languages[schedule.document_groups[documents], None]
        return (in_cell + chi) / (in_group + languages * chi)
