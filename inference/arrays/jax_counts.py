"""A chain's counts as dense JAX arrays, for the terms that NUTS differentiates."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln

from crosstopic.inference.arrays.layout import Layout
from crosstopic.models.internal import Indices


@dataclass(frozen=True, eq=False)
class JaxCounts:
    """Counts the (token,) ``topics`` and ``paths``, which may be abstract values."""

    layout: Layout
    topics: Any
    paths: Any

    def by_token(self, rows: Any, num_rows: int) -> Any:
        """Return the (row, topic) counts, given each token's row."""
        table = jnp.zeros((num_rows, self.layout.num_topics), jnp.int32)
        return table.at[rows, self.topics].add(1)

    def by_document(self, rows: Indices) -> Any:
        """Return the (row, topic) counts, given each document's row."""
        return self.by_token(np.repeat(rows, self.layout.tokens.lengths), int(rows.max()) + 1)

    @staticmethod
    def sums(table: Any, rows: Any, num_rows: int) -> Any:
        """Add up the lines of a table that have the same row."""
        return jnp.zeros((num_rows, table.shape[1]), table.dtype).at[rows].add(table)

    @staticmethod
    def log_rising(priors: Any, counts: Any) -> Any:
        """Return the sum of log Γ(prior + count) - log Γ(prior)."""
        return (gammaln(priors + counts) - gammaln(priors)).sum()
