"""The terms of `density` in JAX, so that they can be differentiated by their parameters."""

from collections.abc import Callable, Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln
from jax.scipy.stats import norm

from crosstopic.inference.structure.layout import Layout

Term = Callable[[Layout, Any, Any, Mapping[str, Any]], Any]


def varying_log_joint(layout: Layout, topics: Any, paths: Any, values: Mapping[str, Any]) -> Any:
    """Return the sum of the terms of the collapsed log joint that depend on ``values``.

    The others are constant while the assignments are, and would only cost time and precision.
    """
    by_role: dict[str, Term] = {
        "alpha": _document_term,
        "chi": _language_term,
        "eta": _response_term,
        "sigma2": _response_term,
    }
    roles = [role for name in values for role in layout.structure.roles_of(name)]
    terms = dict.fromkeys(by_role.get(role, _word_term) for role in roles)
    return sum(term(layout, topics, paths, values) for term in terms)


def _counts(layout: Layout, rows: Any, num_rows: int, topics: Any) -> Any:
    return jnp.zeros((num_rows, layout.num_topics), jnp.int32).at[rows, topics].add(1)


def _log_rising(priors: Any, counts: Any) -> Any:
    return (gammaln(priors + counts) - gammaln(priors)).sum()


def _group_counts(layout: Layout, topics: Any) -> Any:
    groups = layout.structure.groups
    return _counts(layout, np.repeat(groups, layout.tokens.lengths), int(groups.max()) + 1, topics)


def _document_term(layout: Layout, topics: Any, paths: Any, values: Mapping[str, Any]) -> Any:
    alpha = layout.structure.value("alpha", values) * jnp.ones(layout.num_topics)
    counts = _group_counts(layout, topics)
    return _log_rising(alpha, counts) - _log_rising(alpha.sum(), counts.sum(axis=1))


def _language_term(layout: Layout, topics: Any, paths: Any, values: Mapping[str, Any]) -> Any:
    structure, tokens = layout.structure, layout.tokens
    chi, groups = structure.value("chi", values), _group_counts(layout, topics)
    num_languages = len(structure.forest.languages)
    keys = structure.groups.astype(np.int64) * num_languages + tokens.document_languages
    cells, token_cells = np.unique(np.repeat(keys, tokens.lengths), return_inverse=True)
    sizes = np.bincount(cells // num_languages, minlength=len(groups)).clip(1)
    counts = _counts(layout, token_cells, len(cells), topics)
    return _log_rising(chi, counts) - _log_rising(chi * sizes[:, None], groups)


def _word_term(layout: Layout, topics: Any, paths: Any, values: Mapping[str, Any]) -> Any:
    structure, forest = layout.structure, layout.structure.forest
    num_edges = len(forest.edge_nodes)
    if forest.is_flat:
        counts = _counts(layout, layout.tokens.words, num_edges, topics)
        betas = [
            jnp.broadcast_to(structure.value(f"beta_{lang}", values), (layout.num_topics, size)).T
            for lang, size in zip(forest.languages, np.diff(forest.word_offsets), strict=True)
            if size
        ]
        priors = jnp.concatenate(betas)
    else:
        steps = _counts(layout, paths, len(forest.path_words), topics)[forest.step_paths]
        counts = _sums(steps, forest.step_edges, num_edges)
        scales = (structure.value(role, values) for role in ("beta", "emission", "growth"))
        priors = jnp.asarray(forest.edge_priors(*scales))[:, None]
    nodes, edge_nodes = np.unique(forest.edge_nodes, return_inverse=True)
    totals = (_sums(each, edge_nodes, len(nodes)) for each in (priors, counts))
    return _log_rising(priors, counts) - _log_rising(*totals)


def _response_term(layout: Layout, topics: Any, paths: Any, values: Mapping[str, Any]) -> Any:
    structure, lengths = layout.structure, layout.tokens.lengths
    assert structure.response is not None
    rated = np.flatnonzero(~np.isnan(structure.response.values))
    counts = _counts(layout, np.repeat(np.arange(len(lengths)), lengths), len(lengths), topics)
    means = counts[rated] / lengths[rated, None] @ structure.value("eta", values)
    deviation = jnp.sqrt(structure.value("sigma2", values))
    return norm.logpdf(structure.response.values[rated], means, deviation).sum()


def _sums(table: Any, rows: Any, num_rows: int) -> Any:
    return jnp.zeros((num_rows, table.shape[1]), table.dtype).at[rows].add(table)
