"""All that the chains of one fit have in common, as plain arrays.

A *row* is one counter for each topic: first the forest's nodes, then its edges, the keys last. A
path is a list of *steps*, each an edge and the node that it leaves. In a flat forest a path is one
step, its *key*. In any other it is a *trunk* (out of the language's root), a key (out of the node
that holds the concepts, or the other words) and a *tail* of any length.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.inference.arrays.priors import Floats, Priors
from crosstopic.inference.arrays.schedule import Schedule, Tokens, make_schedule
from crosstopic.models import Forest
from crosstopic.models.internal import Indices, Seeds, runs


class Steps(NamedTuple):
    """The steps of every word's paths."""

    word_paths: Indices  # (word + 1,) offsets
    path_steps: Indices  # (path + 1,) offsets
    edges: Indices  # (step,) rows
    nodes: Indices  # (step,) rows


@dataclass(eq=False)
class Layout:
    """The tokens, their groups and the forest's rows, whichever sampler counts them."""

    num_topics: int
    tokens: Tokens
    groups: Indices  # (document,) which share one θ
    alpha_rows: Indices  # (document,) rows of the table of α
    links: Any  # the sparse (document, document) weights of others' counts in α, or None
    forest: Forest
    seed_words: Seeds | None
    excess: Any  # the sparse (edge, topic) priors beyond those that all topics have
    priors: Priors

    def __post_init__(self) -> None:
        forest = self.forest
        self.num_nodes = forest.num_nodes
        self.num_rows = forest.num_nodes + len(forest.edge_nodes)
        self.key_steps = forest.path_steps[:-1] + (0 if forest.is_flat else 1)
        is_key = np.zeros(len(forest.edge_nodes), bool)
        is_key[forest.step_edges[self.key_steps]] = True
        self.num_keys = int(is_key.sum())
        self.edge_rows = self.num_nodes + np.argsort(np.argsort(is_key, kind="stable"))
        self.row_seeds, self.seeds = self._seeds()

    @cached_property
    def schedule(self) -> Schedule:
        """The whole corpus in sweep order."""
        return self.part(None)

    def part(self, chosen: NDArray[np.bool_] | None) -> Schedule:
        """Return the ``chosen`` documents in sweep order."""
        return make_schedule(self.tokens, self.groups, self.alpha_rows, self.links, chosen)

    @cached_property
    def is_linked(self) -> NDArray[np.bool_]:
        """(document,) whether it has tokens, and its group has some in another language."""
        schedule, linked = self.schedule, np.zeros(len(self.groups), bool)
        linked[schedule.documents] = schedule.text.group_languages[schedule.document_groups] > 1
        return linked

    @cached_property
    def steps(self) -> Steps:
        """The rows along every path."""
        forest = self.forest
        edges, nodes = self.edge_rows[forest.step_edges], forest.edge_nodes[forest.step_edges]
        arrays = forest.word_paths, forest.path_steps, edges, nodes
        return Steps(*(each.astype(np.uint32) for each in arrays))

    def steps_of(self, words: Indices) -> tuple[Indices, Indices]:
        """Return the steps of all paths of some words, and how many each word has."""
        forest = self.forest
        firsts, stops = (forest.path_steps[forest.word_paths[words + shift]] for shift in (0, 1))
        return runs(firsts, stops - firsts), stops - firsts

    @property
    def steps_per_word(self) -> int:
        """The mean number of steps on all paths of a word."""
        return len(self.forest.step_edges) // (len(self.forest.word_paths) - 1)

    @cached_property
    def row_paths(self) -> Any:
        """The sparse (row, path) table of which paths pass each row."""
        paths = np.tile(self.forest.step_paths, 2)
        entries = np.append(self.steps.edges, self.steps.nodes), paths
        shape = self.num_rows, len(self.key_steps)
        return sparse.csr_array((np.ones(len(paths), np.int32), entries), shape)

    @cached_property
    def seed_counts(self) -> Any:
        """The sparse (row, topic) part of ``seeds`` that seed words give: whole tokens' worth."""
        if self.seed_words is None:
            return sparse.csr_array((self.num_rows, self.num_topics), dtype=np.int32)
        by_path = self.seed_words.on_paths(self.forest, self.num_topics)
        return (self.row_paths @ by_path).astype(np.int32)

    def row_priors(self, edge_priors: Floats) -> Floats:
        """Return each row's prior, less what it has in ``seeds``. A node's is its edges' sum."""
        priors = np.empty(self.num_rows)
        priors[self.edge_rows] = edge_priors
        priors[: self.num_nodes] = np.bincount(self.forest.edge_nodes, edge_priors, self.num_nodes)
        return priors

    def _seeds(self) -> tuple[Indices, Floats]:
        """Return each row's line of the (line, topic) excess priors. Line 0 is zero."""
        edges = np.flatnonzero(np.diff(self.excess.indptr))
        in_edges = self.excess[edges].toarray()
        nodes, lines = np.unique(self.forest.edge_nodes[edges], return_inverse=True)
        in_nodes = np.zeros((len(nodes), self.num_topics))
        np.add.at(in_nodes, lines, in_edges)
        rows, row_seeds = np.append(self.edge_rows[edges], nodes), np.zeros(self.num_rows, np.int64)
        row_seeds[rows] = 1 + np.arange(len(rows))
        return row_seeds, np.concatenate([np.zeros((1, self.num_topics)), in_edges, in_nodes])
