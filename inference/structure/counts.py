"""One chain's counts, as sparse rows over the topics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, Self

import numpy as np
from scipy import sparse

from crosstopic.corpus.internal import release
from crosstopic.inference.kernels.tallies import count_runs
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.model import Floats, Values
from crosstopic.inference.structure.run import Chain
from crosstopic.inference.structure.schedule import Schedule
from crosstopic.models.internal import Indices, offsets_of, runs

_FEWEST_AT_ONCE, _MOST_PARTS = 2**20, 16  # counting takes 20 bytes a token for a moment


@dataclass(frozen=True, eq=False)
class Counts:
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

    def matrix(self) -> Any:
        """Return the table as a SciPy sparse array."""
        shape = (len(self.offsets) - 1, self.num_topics)
        return sparse.csr_array((self.counts, self.topics, self.offsets), shape, copy=True)


@dataclass(frozen=True, eq=False)
class Tallies:
    """A chain's counts at every level, each made when it is first needed."""

    layout: Layout
    schedule: Schedule
    topics: Indices  # (position,) in sweep order
    count_words: Callable[[], Counts]

    @classmethod
    def of(cls, layout: Layout, chain: Chain, schedule: Schedule | None = None) -> Self:
        """Count a chain's tokens of a schedule, by default all."""
        schedule = schedule or layout.schedule
        topics = schedule.gather(chain.topics)
        return cls(layout, schedule, topics, partial(word_counts, layout, chain, schedule.tokens))

    def log_joint(self, values: Values) -> float:
        """Return the collapsed log p(words, topics, paths, responses | sampled values)."""
        structure = self.layout.structure
        parameters = structure.parameters(values)
        return sum(factor.log_term(self, parameters) for factor in structure.factors)

    @cached_property
    def words(self) -> Counts:
        """The counts of each row of the forest."""
        return self.count_words()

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

    def by_document(self) -> Any:
        """Return the sparse (document, topic) counts, with a row for each of the corpus's."""
        own, size = self.documents, self.layout.num_topics
        # An empty document gets one more row, which is empty.
        rows = np.full(len(self.layout.structure.groups), len(self.schedule.documents))
        rows[self.schedule.documents] = np.arange(len(self.schedule.documents))
        offsets = np.append(own.offsets, own.offsets[-1]).astype(np.int32)  # so nothing is copied
        return sparse.csr_array((own.counts, own.topics, offsets), (len(offsets) - 1, size))[rows]

    def by_word(self) -> Any:
        """Return the sparse (word, topic) counts."""
        forest = self.layout.structure.forest
        if forest.is_flat:
            return self.words.matrix()[self.layout.num_nodes :]
        positions, frequencies = self.schedule.by_word
        offsets = offsets_of(np.pad(frequencies, (0, forest.word_offsets[-1] - len(frequencies))))
        return (
            self._count(offsets.astype(np.uint32), self.topics[positions]).matrix().sorted_indices()
        )

    def _count(self, token_offsets: Indices, topics: Indices | None = None) -> Counts:
        topics = self.topics if topics is None else topics
        size, rows = self.layout.num_topics, len(token_offsets) - 1
        count = partial(count_runs, token_offsets, topics, np.zeros(size, np.int32))
        counts = Counts.written_by(count, rows, size, min(len(self.topics), rows * size) + 1)
        release(topics)
        return counts


def word_counts(layout: Layout, chain: Chain, tokens: Indices) -> Counts:
    """Count some of a chain's tokens in each row of the forest."""
    paths = chain.paths if len(chain.paths) else layout.tokens.words

    def by_path(some: Indices) -> Any:
        entries = np.ones(len(some), np.int32), (paths[some], chain.topics[some])
        for values in (tokens, paths, chain.topics):
            release(values)
        return sparse.csr_array(entries, (len(layout.key_steps), layout.num_topics))

    parts = np.array_split(tokens, min(1 + len(tokens) // _FEWEST_AT_ONCE, _MOST_PARTS))
    return Counts.of(layout.row_paths @ reduce(add, map(by_path, parts)))
