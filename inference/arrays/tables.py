"""Tables with a column for each topic: sparse counts, and the word probabilities that they give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from crosstopic.corpus.internal import offsets_of as offsets_of
from crosstopic.corpus.internal import runs as runs
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Floats
from crosstopic.models.internal import Indices

ENTRIES_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class CountTable:
    """A (row, topic) table in compressed sparse row form, without SciPy's cost for small ones."""

    offsets: Indices
    topics: Indices
    counts: Indices
    num_topics: int

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """Take a SciPy sparse array."""
        matrix = matrix.tocsr().sorted_indices()
        return cls(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1])

    @classmethod
    def written_by(cls, kernel: Callable[..., None], rows: int, num_topics: int, most: int) -> Self:
        """Let a kernel write the offsets, and at ``most`` so many topics and counts."""
        # An upper limit is enough, since memory that is never written to costs nothing.
        offsets = np.zeros(rows + 1, np.int64)
        topics, counts = np.empty(most, np.int32), np.empty(most, np.int32)
        kernel(offsets, topics, counts)
        for values in (topics, counts):
            values.resize(offsets[-1], refcheck=False)  # in place
        return cls(offsets, topics, counts, num_topics)

    @cached_property
    def rows(self) -> Indices:
        """(entry,) the row of each count."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def dense(self, rows: Indices) -> Floats:
        """Return some rows as a (row, topic) array."""
        sizes = self.offsets[rows + 1] - self.offsets[rows]
        entries, table = runs(self.offsets[rows], sizes), np.zeros((len(rows), self.num_topics))
        table[np.repeat(np.arange(len(rows)), sizes), self.topics[entries]] = self.counts[entries]
        return table

    def at(self, rows: Indices, topics: Indices) -> Indices:
        """Return the count of each row in its topic."""
        return np.asarray(self._entries[rows, topics])

    def matrix(self) -> Any:
        """Return the table as a SciPy sparse array."""
        shape = (len(self.offsets) - 1, self.num_topics)
        return sparse.csr_array((self.counts, self.topics, self.offsets), shape, copy=True)

    @cached_property
    def _entries(self) -> Any:
        return self.matrix()


def chunks(size: int, num_topics: int) -> Iterator[slice]:
    """Cut a range so that a (piece, topic) array of floats stays near 16 MB."""
    step = max(1, ENTRIES_AT_ONCE // num_topics)
    return (slice(start, min(start + step, size)) for start in range(0, size, step))


def dense_if_full(table: Any) -> Any:
    """Return a sparse table that is over half full as an array, which multiplies much faster."""
    is_full = 2 * table.nnz > table.shape[0] * table.shape[1]
    return table.toarray() if is_full else table


def dense_product(left: Any, right: Any) -> Floats:
    """Return the product of two sparse tables, as an array."""
    product = left @ dense_if_full(right)
    return np.asarray(product.toarray() if sparse.issparse(product) else product)


def renumbered(values: Indices) -> tuple[Indices, Indices]:
    """Return what ``np.unique`` with ``return_inverse`` does, without sorting."""
    values = values.astype(np.intp, copy=False)  # NumPy would convert it for each indexing
    present = np.zeros(int(values.max(initial=0)) + 1, bool)
    present[values] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1).take(values)


def normalised(weights: Floats) -> Floats:
    """Scale each row to sum to 1."""
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def row_products(left: Floats, right: Floats, rows: Indices) -> Floats:
    """Return the inner product of ``left[i]`` and ``right[j]`` for each (i, j) in ``rows``."""
    products = np.empty(len(rows))
    # Small pieces stay in the processor's cache.
    for piece in chunks(len(rows), 64 * left.shape[1]):
        factors = left.take(rows[piece, 0], axis=0), right.take(rows[piece, 1], axis=0)
        products[piece] = np.einsum("pk,pk->p", *factors)
    return products


def _edge_shares(
    layout: Layout, row_priors: Floats, counts: CountTable, words: Indices
) -> tuple[Indices, Floats]:
    """Return where each edge that some words need is, and its smoothed share of its node."""
    steps, _ = layout.steps_of(words)
    edges, nodes = layout.steps.edges[steps], layout.steps.nodes[steps]
    rows, _ = renumbered(np.append(edges, nodes))
    places, parents = np.zeros(layout.num_rows, np.intp), np.arange(len(rows))
    places[rows] = parents
    parents[places[edges]] = places[nodes]
    smoothed = counts.dense(rows)
    smoothed += row_priors[rows, None]
    if len(layout.seeds) > 1:
        smoothed += layout.seeds[layout.row_seeds[rows]]
    smoothed /= smoothed.take(parents, axis=0)
    return places, smoothed


def word_probabilities(
    layout: Layout, row_priors: Floats, counts: CountTable, words: Indices
) -> Floats:
    """Return the (word, topic) mean of p(word | topic): W[k, r], summed over the word's paths."""
    table = np.empty((len(words), layout.num_topics))
    # Small pieces stay in the processor's cache.
    for piece in chunks(len(words), 16 * layout.num_topics * layout.steps_per_word):
        some = words[piece].astype(np.int64)
        table[piece] = _over_paths(layout, some, *_edge_shares(layout, row_priors, counts, some))
    return table


def own_word_factors(
    layout: Layout,
    row_priors: Floats,
    counts: CountTable,
    words: Indices,
    paths: Indices,
    topics: Indices,
) -> Floats:
    """Return p(word | topic) for some tokens' own topics, each from the counts without it."""
    steps, keys = layout.steps, paths.astype(np.int64) * layout.num_topics + topics
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    starts, stops = (steps.word_paths[words[firsts] + shift].astype(np.int64) for shift in (0, 1))
    tokens, routes = np.repeat(firsts, stops - starts), runs(starts, stops - starts)
    lengths, products = np.diff(steps.path_steps), layout.forest.path_factors[routes]
    for depth in range(lengths[routes].max(initial=0)):
        going = np.flatnonzero(lengths[routes] > depth)
        step, topic = steps.path_steps[routes[going]] + depth, topics[tokens[going]]
        # Two paths of a tree share a beginning, and nothing after it.
        own = paths[tokens[going]]
        has_step = lengths[own] > depth
        own_step = steps.path_steps[own] + depth * has_step
        edges, nodes = (
            counts.at(rows[step], topic)
            - (has_step & (rows[own_step] == rows[step]))
            + row_priors[rows[step]]
            + layout.seeds[layout.row_seeds[rows[step]], topic]
            for rows in (steps.edges, steps.nodes)
        )
        products[going] *= edges / nodes
    return np.asarray(np.add.reduceat(products, offsets_of(stops - starts)[:-1])[places])


def _over_paths(layout: Layout, words: Indices, places: Indices, by_edge: Floats) -> Any:
    def shares(steps: Indices) -> Floats:
        return by_edge.take(places[layout.steps.edges[steps]], axis=0)

    forest = layout.forest
    if forest.is_flat:
        return shares(words)
    num_paths = forest.word_paths[words + 1] - forest.word_paths[words]
    paths = runs(forest.word_paths[words], num_paths)
    firsts, stops = forest.path_steps[paths], forest.path_steps[paths + 1]
    products = shares(firsts)
    products *= shares(firsts + 1)
    for depth in range(2, (stops - firsts).max()):
        longer = np.flatnonzero(firsts + depth < stops)
        products[longer] *= shares(firsts[longer] + depth)
    of_word = forest.path_factors[paths], np.arange(len(paths)), offsets_of(num_paths)
    return sparse.csr_array(of_word) @ products
