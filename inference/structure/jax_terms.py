"""What the factors' terms in JAX are made of."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln

if TYPE_CHECKING:
    from crosstopic.inference.structure.layout import Layout


def counts(layout: Layout, rows: Any, num_rows: int, topics: Any) -> Any:
    """Return the (row, topic) counts of tokens."""
    return jnp.zeros((num_rows, layout.num_topics), jnp.int32).at[rows, topics].add(1)


def group_counts(layout: Layout, topics: Any) -> Any:
    """Return the (group, topic) counts."""
    groups = layout.structure.groups
    return counts(layout, np.repeat(groups, layout.tokens.lengths), int(groups.max()) + 1, topics)


def sums(table: Any, rows: Any, num_rows: int) -> Any:
    """Add up the lines of a table that have the same row."""
    return jnp.zeros((num_rows, table.shape[1]), table.dtype).at[rows].add(table)


def log_rising(priors: Any, counts: Any) -> Any:
    """Return the sum of log Γ(prior + count) - log Γ(prior)."""
    return (gammaln(priors + counts) - gammaln(priors)).sum()
