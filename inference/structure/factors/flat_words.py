"""Flat words: each language has one Dirichlet for each topic, and shares nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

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


class FlatWords(WordLevel):
    """Each word is one edge. The roles are ``beta_<language>``, for the languages with words."""

    kind = "flat_words"

    @classmethod
    def read(cls, trace: Trace) -> Self | None:
        """Read each language's φ."""
        if not trace.words.forest.is_flat:
            return None
        factor, user = cls(trace.words.forest, trace.words.seeds), trace.words_site
        roles = [role for role, _ in factor._languages()]
        tables = [trace.latent(user, part, typed.Dirichlets) for part in trace.words.parts]
        trace.same(user, len({name for name, _ in tables}), len(roles))
        for role, (name, table) in zip(roles, tables, strict=True):
            trace.parameter(name, role, table.concentration)
        if all(table.concentration is tables[0][1].concentration for _, table in tables):
            trace.share_one_name(roles, "beta")
        return factor

    def roles(self, structure: Structure) -> dict[str, Role]:
        """Return each language's β."""
        return {
            role: Role((structure.num_topics, len(words)), start=BETA_START)
            for role, words in self._languages()
        }

    def check(self, structure: Structure, corpus: Corpus) -> None:
        """Require one edge for each word, in order."""
        super().check(structure, corpus)
        edges = np.arange(len(self.forest.edge_nodes))
        require(np.array_equal(self.forest.step_edges, edges), "edges of the forest")
        require(self.forest.is_flat, "edges of the forest")

    def reach(self, role: str, corpus: Corpus) -> NDArray[np.bool_]:
        """Return the documents of a β's language."""
        language = corpus.languages.index(role.removeprefix("beta_"))
        return np.asarray(corpus.document_languages == language)

    def edge_priors(self, parameters: Values) -> Floats:
        """Return each word's least β over the topics."""
        edges = np.empty(len(self.forest.edge_nodes))
        for role, words in self._languages():
            edges[words.start : words.stop] = np.atleast_2d(parameters[role]).min(axis=0)
        return edges

    def excess(self, fixed: Values, num_topics: int) -> Any:
        """Add by how much a β that differs by topic exceeds each word's least."""
        blocks = []
        for role, words in self._languages():
            beta, shape = np.atleast_2d(fixed.get(role, 0.0)), (len(words), num_topics)
            own = np.broadcast_to((beta - beta.min(axis=0)).T, shape) if len(beta) > 1 else shape
            blocks.append(sparse.csr_array(own))
        return sparse.csr_array(super().excess(fixed, num_topics) + sparse.vstack(blocks))

    def is_even(self, fixed: Values) -> bool:
        """Tell whether each language has a single β."""
        return all(np.ptp(fixed.get(role, 0.0)) == 0 for role, _ in self._languages())

    def jax_term(self, layout: Layout, topics: Any, paths: Any, parameters: Any) -> Any:
        """Return `log_term` in JAX."""
        betas = [
            jnp.broadcast_to(parameters[role], (layout.num_topics, len(words))).T
            for role, words in self._languages()
        ]
        counts = jax_terms.counts(layout, layout.tokens.words, len(self.forest.edge_nodes), topics)
        return self.jax_edge_term(jnp.concatenate(betas), counts)

    def _languages(self) -> Iterator[tuple[str, range]]:
        """Yield the role of each language that has words, and those words."""
        for position, lang in enumerate(self.forest.languages):
            if words := range(*self.forest.word_offsets[position : position + 2]):
                yield f"beta_{lang}", words
