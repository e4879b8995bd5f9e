"""The forest of a dictionary or an ontology, in which translations share nodes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import jax.numpy as jnp
import numpy as np

from crosstopic.corpus import Corpus
from crosstopic.inference.structure import jax_terms
from crosstopic.inference.structure.checks import require
from crosstopic.inference.structure.factor import Role
from crosstopic.inference.structure.factors.words import BETA_START, WordLevel
from crosstopic.inference.structure.model import Floats, Structure, Values
from crosstopic.models.internal import distributions as typed

if TYPE_CHECKING:
    from crosstopic.inference.structure.layout import Layout
    from crosstopic.inference.structure.tracing import Trace

_ROLES = {"beta": Role(start=BETA_START), "emission": Role(), "growth": Role()}


class ForestWords(WordLevel):
    """Three scales give every edge its prior, as `Forest.edge_priors` says."""

    kind = "forest_words"

    @classmethod
    def read(cls, trace: Trace) -> Self | None:
        """Read the forest's site."""
        if trace.words.forest.is_flat:
            return None
        name, edges = trace.latent(trace.words_site, trace.words.parts[0], typed.DirichletForest)
        for role in _ROLES:
            trace.parameter(name, role, getattr(edges, role))
        return cls(edges.forest, edges.seeds)

    def roles(self, structure: Structure) -> dict[str, Role]:
        """Return the three scales."""
        return _ROLES

    def check(self, structure: Structure, corpus: Corpus) -> None:
        """Require that every path is a trunk, a key and a tail."""
        super().check(structure, corpus)
        forest, firsts = self.forest, self.forest.path_steps[:-1]
        require(np.diff(forest.path_steps) >= 2, "paths of the forest")
        trunks, keys = forest.step_edges[firsts], forest.step_edges[firsts + 1]
        require(~np.isin(keys, np.delete(forest.step_edges, firsts + 1)), "keys of the forest")
        hubs = np.zeros(len(forest.edge_nodes), np.int64)
        hubs[trunks] = forest.edge_nodes[keys]
        require(hubs[trunks] == forest.edge_nodes[keys], "branches of the forest")

    def edge_priors(self, parameters: Values) -> Floats:
        """Return the (edge,) priors."""
        priors: Floats = self.forest.edge_priors(*(parameters[role] for role in _ROLES))
        return priors

    def jax_term(self, layout: Layout, topics: Any, paths: Any, parameters: Any) -> Any:
        """Return `log_term` in JAX."""
        forest = self.forest
        steps = jax_terms.counts(layout, paths, len(forest.path_words), topics)[forest.step_paths]
        counts = jax_terms.sums(steps, forest.step_edges, len(forest.edge_nodes))
        return self.jax_edge_term(jnp.asarray(self.edge_priors(parameters))[:, None], counts)
