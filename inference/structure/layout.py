"""Lay a structure out for the kernels: rows, lists and priors, and which kernel to run."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosstopic.inference.kernels.arrays import (
    BLOCK,
    BRANCH,
    LARGEST_BATCH,
    PATH,
    WIDE,
    Tree,
    Variant,
)
from crosstopic.inference.structure.model import Floats, Structure, Tokens, Values
from crosstopic.inference.structure.schedule import Schedule, make_schedule
from crosstopic.models.internal import Indices, offsets_of

_LONGEST_SPARSE_PATH = 3  # a dictionary's: trunk, concept, word
_MOST_SCREENED_TOPICS = 80  # from here on, sparse lists are faster


class Layout:
    """All that the chains of one fit have in common. Rows are defined in `kernels.arrays`.

    The kernel follows from the structure alone. ``sparse`` overrides that, to compare kernels.
    """

    def __init__(self, structure: Structure, tokens: Tokens, sparse: bool | None = None) -> None:
        self.structure, self.tokens = structure, tokens
        forest = structure.forest
        self.num_topics = int(structure.num_topics)  # Numba takes no NumPy integer as a constant
        self.num_nodes = forest.num_nodes
        self.num_rows = forest.num_nodes + len(forest.edge_nodes)
        self.key_steps = forest.path_steps[:-1] + (0 if forest.is_flat else 1)
        is_key = np.zeros(len(forest.edge_nodes), bool)
        is_key[forest.step_edges[self.key_steps]] = True
        self.edge_rows = self.num_nodes + np.argsort(np.argsort(is_key, kind="stable"))
        self.longest_path = int(np.diff(forest.path_steps).max())
        self.row_seeds, self.seeds = self._seeds()
        # The fast kernels hold one β for a whole language.
        self._even = all(np.ptp(beta) == 0 for _, _, beta in self._flat_betas({}))
        if sparse is None:
            short = self.longest_path <= _LONGEST_SPARSE_PATH
            sparse = short and not self._can_screen(learn=True)
        self.sparse = bool(sparse and self._even)
        lanes = BLOCK if self._can_screen(learn=True) and not self.sparse else WIDE
        # The end of a list is marked by topic K, so that must be a column too.
        self.width = -(-(self.num_topics + self.sparse) // lanes) * lanes
        self.num_dense_rows = self.num_rows - (int(is_key.sum()) if self.sparse else 0)
        self.list_offsets = self._list_offsets()

    def __reduce__(self) -> tuple[Any, ...]:
        return Layout, (self.structure, self.tokens, self.sparse)

    def variant(self, chains: int = 1, *, learn: bool = True) -> Variant:
        """Return the kernel for a batch of chains."""
        flat, screened = self.structure.forest.is_flat, self._can_screen(learn) and not self.sparse
        plain = screened or (self.sparse and self._is_plain(learn))
        return Variant(flat, self.sparse, plain, learn, self.width * screened, chains)

    @property
    def largest_batch(self) -> int:
        """How many chains can run in lockstep."""
        return LARGEST_BATCH if self.variant().screened else 1

    @cached_property
    def schedule(self) -> Schedule:
        """The whole corpus in sweep order."""
        return self.part(None)

    def part(self, chosen: NDArray[np.bool_] | None) -> Schedule:
        """Return the ``chosen`` documents in sweep order."""
        response, links = self.structure.response, self.structure.soft_links
        return make_schedule(
            self.tokens,
            self.structure.groups,
            chosen=chosen,
            responses=response.values if response else None,
            links=links.weights if links else None,
        )

    @cached_property
    def tree(self) -> Tree:
        """The forest as the kernels read it."""
        forest = self.structure.forest
        firsts, step_edges = forest.path_steps[:-1], self.edge_rows[forest.step_edges]
        # Edges ascend by node and roots come first, so the branches ascend by language.
        trunks = forest.path_languages if forest.is_flat else forest.step_edges[firsts]
        _, branch_paths, branches = np.unique(trunks, return_index=True, return_inverse=True)
        sizes = np.bincount(forest.path_languages[branch_paths], minlength=len(forest.languages))
        language_branches = offsets_of(sizes)
        key_rows = step_edges[self.key_steps]
        paths, rows = np.zeros(len(firsts), PATH), np.zeros(len(branch_paths), BRANCH)
        paths["list"] = self.list_offsets[np.maximum(key_rows - self.num_dense_rows, 0)]
        paths["branch"] = branches - language_branches[forest.path_languages]
        paths["key"], paths["first_tail"] = key_rows, self.key_steps + 1
        paths["stop_tail"] = forest.path_steps[1:]
        step_nodes = forest.edge_nodes[forest.step_edges]
        rows["root"], rows["trunk"] = (
            step_nodes[firsts[branch_paths]],
            step_edges[firsts[branch_paths]],
        )
        rows["hub"], rows["key"] = step_nodes[self.key_steps[branch_paths]], key_rows[branch_paths]
        indices = {
            "word_paths": forest.word_paths,
            "path_steps": forest.path_steps,
            "step_edges": step_edges,
            "step_nodes": step_nodes,
            "language_branches": language_branches,
            "key_lists": self.list_offsets[:-1],
            "row_seeds": self.row_seeds,
        }
        seeds = np.zeros((len(self.seeds), self.width), np.float32)
        seeds[:, : self.num_topics] = self.seeds
        arrays = {name: values.astype(np.uint32) for name, values in indices.items()}
        return Tree(
            self.num_topics, self.num_nodes, paths=paths, branches=rows, seeds=seeds, **arrays
        )

    def row_priors(self, values: Values) -> Floats:
        """Return each row's prior, less what it has in ``seeds``. A node's is its edges' sum."""
        structure, forest = self.structure, self.structure.forest
        if forest.is_flat:
            edges = np.empty(len(forest.edge_nodes))
            for _, words, beta in self._flat_betas(values):
                edges[words] = beta.min(axis=0) if beta.ndim == 2 else beta
        else:
            scales = (structure.value(role, values) for role in ("beta", "emission", "growth"))
            edges = forest.edge_priors(*scales)
        priors = np.empty(self.num_rows)
        priors[: self.num_nodes] = np.bincount(forest.edge_nodes, edges, self.num_nodes)
        priors[self.edge_rows] = edges
        return priors

    def path_priors(self, row_priors: Floats) -> Floats:
        """Return each path's key prior times the prior mean of its tail."""
        tree = self.tree
        factors = row_priors[tree.step_edges]
        if self.structure.forest.is_flat:
            return np.asarray(factors)
        factors /= row_priors[tree.step_nodes]
        factors[self.key_steps - 1] = 1
        factors[self.key_steps] = row_priors[tree.step_edges[self.key_steps]]
        return np.asarray(np.multiply.reduceat(factors, self.key_steps - 1))

    def chain_bytes(self) -> int:
        """Estimate the memory that one chain takes while it is sampled."""
        flat, num_tokens = self.structure.forest.is_flat, len(self.tokens.words)
        counts = 4 * self.num_dense_rows * self.width + 6 * int(self.list_offsets[-1])
        return counts + num_tokens * (6 if flat else 18) + 32 * self.num_rows

    def _is_plain(self, learn: bool) -> bool:
        return "chi" not in self.structure.roles and not (learn and self.structure.response)

    def _can_screen(self, learn: bool) -> bool:
        small = self.num_topics <= _MOST_SCREENED_TOPICS
        return small and self.structure.forest.is_flat and self._even and self._is_plain(learn)

    def _flat_betas(self, values: Values) -> list[tuple[int, slice, Floats]]:
        """Return each language's root, words and β, as far as ``values`` or the constants say."""
        structure, offsets = self.structure, self.structure.forest.word_offsets
        return [
            (root, slice(offsets[root], offsets[root + 1]), structure.value(f"beta_{lang}", values))
            for root, lang in enumerate(structure.forest.languages)
            if structure.roles.get(f"beta_{lang}") in (*values, *structure.fixed)
        ]

    def _seeds(self) -> tuple[Indices, Floats]:
        """Return the part of β that differs by topic, and which rows have some."""
        row_seeds, seeds = np.zeros(self.num_rows, np.int64), [np.zeros((1, self.num_topics))]
        for root, words, beta in self._flat_betas({}):
            if beta.ndim < 2 or not (beta != beta[0]).any():
                continue
            excess = np.broadcast_to(
                (beta - beta.min(axis=0)).T, (words.stop - words.start, len(beta))
            )
            seeded = np.flatnonzero(excess.any(axis=1))
            rows = np.append(self.edge_rows[words][seeded], root)
            row_seeds[rows] = sum(map(len, seeds)) + np.arange(len(rows))
            seeds += [excess[seeded], excess.sum(axis=0, keepdims=True)]
        return row_seeds, np.concatenate(seeds)

    def _list_offsets(self) -> Indices:
        """Give each key room for all the topics that it can have, and for the end mark."""
        if not self.sparse:
            return np.zeros(1, np.int64)
        forest = self.structure.forest
        frequencies = np.bincount(self.tokens.words, minlength=len(forest.word_paths) - 1)
        keys = self.edge_rows[forest.step_edges[self.key_steps]] - self.num_dense_rows
        most = np.minimum(np.bincount(keys, frequencies[forest.path_words]), self.num_topics)
        return offsets_of((most.astype(np.int64) // BLOCK + 1) * BLOCK)
