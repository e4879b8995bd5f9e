"""A structure on its tokens: the rows that are counted, their priors, and the order of a sweep.

A *row* is one counter for each topic: first the forest's nodes, then its edges, the keys last. A
path is a list of *steps*, each an edge and the node that it leaves. In a flat forest a path is one
step, its *key*. In any other it is a *trunk* (out of the language's root), a key (out of the node
that holds the concepts, or the other words) and a *tail* of any length.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus.internal import set_aside
from crosstopic.inference.kernels.conditionals import Steps
from crosstopic.inference.structure.model import Floats, Structure, Tokens, Values
from crosstopic.inference.structure.schedule import Schedule, make_schedule
from crosstopic.models.internal import Indices


class Layout:
    """All that the chains of one fit have in common, whichever sampler runs them."""

    def __init__(self, structure: Structure, tokens: Tokens) -> None:
        self.structure, self.tokens = structure, replace(tokens, words=set_aside(tokens.words))
        forest = structure.forest
        self.num_topics = int(structure.num_topics)  # Numba takes no NumPy integer as a constant
        self.num_nodes = forest.num_nodes
        self.num_rows = forest.num_nodes + len(forest.edge_nodes)
        self.key_steps = forest.path_steps[:-1] + (0 if forest.is_flat else 1)
        is_key = np.zeros(len(forest.edge_nodes), bool)
        is_key[forest.step_edges[self.key_steps]] = True
        self.num_keys = int(is_key.sum())
        self.edge_rows = self.num_nodes + np.argsort(np.argsort(is_key, kind="stable"))
        self.row_seeds, self.seeds = self._seeds()

    def __reduce__(self) -> tuple[Any, ...]:
        return Layout, (self.structure, self.tokens)

    @cached_property
    def schedule(self) -> Schedule:
        """The whole corpus in sweep order."""
        return self.part(None)

    def part(self, chosen: NDArray[np.bool_] | None) -> Schedule:
        """Return the ``chosen`` documents in sweep order."""
        own = make_schedule(self.tokens, self.structure.groups, self.structure.prior, chosen)
        text = own.text._replace(words=set_aside(own.text.words))
        return replace(own, text=text, tokens=set_aside(own.tokens))

    @cached_property
    def steps(self) -> Steps:
        """The rows along every path."""
        forest = self.structure.forest
        edges, nodes = self.edge_rows[forest.step_edges], forest.edge_nodes[forest.step_edges]
        arrays = forest.word_paths, forest.path_steps, edges, nodes
        return Steps(*(each.astype(np.uint32) for each in arrays))

    @cached_property
    def row_paths(self) -> Any:
        """The sparse (row, path) table of which paths pass each row."""
        paths = np.tile(self.structure.forest.step_paths, 2)
        cells = np.append(self.steps.edges, self.steps.nodes), paths
        shape = self.num_rows, len(self.key_steps)
        return sparse.csr_array((np.ones(len(paths), np.int32), cells), shape)

    @cached_property
    def seed_counts(self) -> Any:
        """The sparse (row, topic) part of ``seeds`` that seed words give: whole tokens' worth."""
        words = self.structure.words
        if words.seed_words is None:
            return sparse.csr_array((self.num_rows, self.num_topics), dtype=np.int32)
        by_path = words.seed_words.on_paths(words.forest, self.num_topics)
        return (self.row_paths @ by_path).astype(np.int32)

    def row_priors(self, parameters: Values) -> Floats:
        """Return each row's prior, less what it has in ``seeds``. A node's is its edges' sum."""
        words, priors = self.structure.words, np.empty(self.num_rows)
        edges = priors[self.edge_rows] = words.edge_priors(parameters)
        priors[: self.num_nodes] = np.bincount(words.forest.edge_nodes, edges, self.num_nodes)
        return priors

    def _seeds(self) -> tuple[Indices, Floats]:
        """Return each row's line of the (line, topic) excess priors. Line 0 is zero."""
        structure, size = self.structure, self.num_topics
        edges, excess = structure.words.seeds(structure.parameters({}), size)
        nodes, lines = np.unique(structure.forest.edge_nodes[edges], return_inverse=True)
        in_nodes = np.zeros((len(nodes), size))
        np.add.at(in_nodes, lines, excess)
        rows, row_seeds = np.append(self.edge_rows[edges], nodes), np.zeros(self.num_rows, np.int64)
        row_seeds[rows] = 1 + np.arange(len(rows))
        return row_seeds, np.concatenate([np.zeros((1, size)), excess, in_nodes])
