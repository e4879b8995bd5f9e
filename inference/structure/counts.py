"""One chain's counts, as sparse rows over the topics."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.inference.kernels.arrays import Array, State
from crosstopic.inference.kernels.tallies import count_runs, read_words
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Floats
from crosstopic.inference.structure.schedule import Schedule
from crosstopic.models.internal import Indices, runs


@dataclass(frozen=True, eq=False)
class Counts:
    """A (row, topic) table in compressed sparse row form, without SciPy's cost for small ones."""

    offsets: Indices
    topics: Indices
    counts: Indices
    num_topics: int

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

    def matrix(self) -> Any:
        """Return the table as a SciPy sparse array."""
        shape = (len(self.offsets) - 1, self.num_topics)
        return sparse.csr_array((self.counts, self.topics, self.offsets), shape, copy=True)


@dataclass(frozen=True, eq=False)
class Tallies:
    """A chain's counts at every level. Those of the documents are made when they are needed."""

    schedule: Schedule
    topics: Array  # (position,) in sweep order
    words: Counts  # by row of the forest

    @cached_property
    def groups(self) -> Counts:
        """The counts of each group."""
        return self._count(self.schedule.group_tokens)

    @cached_property
    def cells(self) -> Counts:
        """The counts of each group in each of its languages."""
        return self._count(self.schedule.text.document_tokens[self.schedule.cell_documents])

    @cached_property
    def documents(self) -> Counts:
        """The counts of each document."""
        return self._count(self.schedule.text.document_tokens)

    @cached_property
    def borrowed(self) -> Any:
        """The sparse (group, topic) counts that soft links add to α."""
        return self.schedule.links @ self.documents.matrix()

    def _count(self, token_offsets: Indices) -> Counts:
        num_topics, rows = self.words.num_topics, len(token_offsets) - 1
        arrays = _empty(rows, min(len(self.topics), rows * num_topics) + 1)
        count_runs(token_offsets, self.topics, np.zeros(num_topics, np.int32), *arrays)
        return _trimmed(*arrays, num_topics)


def word_counts(layout: Layout, state: State, chain: int) -> Counts:
    """Read a chain's counts of every row of the forest."""
    table, lists = state.table[chain], state.list_counts[chain]
    # An upper limit is enough, since memory that is never written to costs nothing.
    rows_per_token = 2 * layout.longest_path
    entries = min(table.size + lists.size, state.topics.shape[1] * rows_per_token)
    arrays = _empty(layout.num_rows, entries)
    read_words(table, layout.tree.key_lists, state.list_topics[chain], lists, *arrays)
    return _trimmed(*arrays, layout.num_topics)


def _empty(rows: int, entries: int) -> tuple[Indices, Indices, Indices]:
    return np.zeros(rows + 1, np.int64), np.empty(entries, np.int32), np.empty(entries, np.int32)


def _trimmed(offsets: Indices, topics: Indices, counts: Indices, num_topics: int) -> Counts:
    return Counts(offsets, topics[: offsets[-1]].copy(), counts[: offsets[-1]].copy(), num_topics)
