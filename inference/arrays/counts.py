"""A chain's counts at every level, and one language's counts beside those of all languages."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus.internal import release
from crosstopic.inference import kernels
from crosstopic.inference.arrays.chain import Block, Chain, compact
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Floats, Values
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.inference.arrays.tables import CountTable, renumbered
from crosstopic.models.internal import Indices, offsets_of

_FEWEST_AT_ONCE, _MOST_PARTS = 2**20, 16  # counting takes 20 bytes a token for a moment


@dataclass(frozen=True, eq=False)
class Counts:
    """A chain's counts at every level, each made when it is first needed."""

    layout: Layout
    schedule: Schedule
    topics: Indices  # (position,) in sweep order
    count_words: Callable[[], CountTable]

    @classmethod
    def of(cls, layout: Layout, chain: Chain, schedule: Schedule | None = None) -> Self:
        """Count a chain's tokens of a schedule, by default all."""
        schedule = schedule or layout.schedule
        topics = schedule.gather(chain.topics)
        return cls(layout, schedule, topics, partial(row_counts, layout, chain, schedule.tokens))

    @cached_property
    def words(self) -> CountTable:
        """The counts of each row of the forest."""
        return self.count_words()

    @cached_property
    def groups(self) -> CountTable:
        """The counts of each group."""
        return self._count(self.schedule.group_tokens)

    @cached_property
    def versions(self) -> CountTable:
        """The counts of each group in each of its languages."""
        return self._count(self.schedule.text.document_tokens[self.schedule.version_documents])

    @cached_property
    def documents(self) -> CountTable:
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
        rows = np.full(len(self.layout.groups), len(self.schedule.documents))
        rows[self.schedule.documents] = np.arange(len(self.schedule.documents))
        offsets = np.append(own.offsets, own.offsets[-1]).astype(np.int32)  # so nothing is copied
        return sparse.csr_array((own.counts, own.topics, offsets), (len(offsets) - 1, size))[rows]

    def by_word(self) -> Any:
        """Return the sparse (word, topic) counts."""
        forest = self.layout.forest
        if forest.is_flat:
            return self.words.matrix()[self.layout.num_nodes :]
        positions, frequencies = self.schedule.by_word
        offsets = offsets_of(np.pad(frequencies, (0, forest.word_offsets[-1] - len(frequencies))))
        return (
            self._count(offsets.astype(np.uint32), self.topics[positions]).matrix().sorted_indices()
        )

    def block(self, sweep: int, values: Values) -> Block:
        """Return these counts as one sweep of the posterior's sums."""
        tables = {"documents": self.by_document(), "words": self.by_word()}
        if not self.layout.forest.is_flat:
            tables["rows"] = self.words.matrix()
        return Block(sweep, 1, {name: compact(table) for name, table in tables.items()}, values)

    def _count(self, token_offsets: Indices, topics: Indices | None = None) -> CountTable:
        topics = self.topics if topics is None else topics
        size, rows = self.layout.num_topics, len(token_offsets) - 1
        count = partial(kernels.count_topics, token_offsets, topics, np.zeros(size, np.int32))
        counts = CountTable.written_by(count, rows, size, min(len(self.topics), rows * size) + 1)
        return counts


def row_counts(layout: Layout, chain: Chain, tokens: Indices) -> CountTable:
    """Count some of a chain's tokens in each row of the forest."""
    paths = chain.paths if len(chain.paths) else layout.tokens.words
    by_path = _count_by(paths, (len(layout.key_steps), layout.num_topics), chain, tokens)
    return CountTable.of(layout.row_paths @ by_path)


def summed_tables(layout: Layout, chain: Chain) -> dict[str, Any]:
    """Return the tables of `Counts.block` with neither a schedule nor a kernel, which is slower."""
    tokens, size = layout.tokens, layout.num_topics
    every = np.arange(len(tokens.words), dtype=np.int32)
    documents = np.repeat(np.arange(len(layout.groups), dtype=np.int32), tokens.lengths)
    tables = {
        "documents": _count_by(documents, (len(layout.groups), size), chain, every),
        "words": _count_by(tokens.words, (layout.forest.word_offsets[-1], size), chain, every),
    }
    if not layout.forest.is_flat:
        tables["rows"] = row_counts(layout, chain, every).matrix()
    return tables


def _count_by(rows: Indices, shape: tuple[int, int], chain: Chain, tokens: Indices) -> Any:
    """Return the sparse (row, topic) counts of some tokens, given every token's row."""

    def count(some: Indices) -> Any:
        entries = np.ones(len(some), np.int32), (rows[some], chain.topics[some])
        for values in (tokens, rows, chain.topics):
            release(values)
        return sparse.csr_array(entries, shape)

    parts = np.array_split(tokens, min(1 + len(tokens) // _FEWEST_AT_ONCE, _MOST_PARTS))
    return reduce(add, map(count, parts))


@dataclass(frozen=True, eq=False)
class LanguageCounts:
    """The tokens of one language in a chain. Factors score their renumberings.

    In a (topic, topic) table of scores, entry (j, k) is what a term of the log joint gains if this
    language's topic j is given the number k. A constant may be added to any row.
    """

    chain: Chain
    whole: Counts
    language: int

    @property
    def tokens(self) -> NDArray[np.bool_]:
        """(token,) which are its own, in the corpus's order."""
        tokens = self.whole.layout.tokens
        return np.repeat(tokens.document_languages == self.language, tokens.lengths)

    @cached_property
    def documents(self) -> Indices:
        """Its documents, numbered as in the schedule."""
        return np.flatnonzero(self.whole.schedule.text.document_languages == self.language)

    @cached_property
    def versions(self) -> Indices:
        """Its versions of the groups."""
        return np.unique(self.whole.schedule.document_versions[self.documents])

    @cached_property
    def groups(self) -> Indices:
        """(version,) the group of each."""
        schedule = self.whole.schedule
        return np.asarray(schedule.document_groups[schedule.version_documents[self.versions]])

    @property
    def topics(self) -> Indices:
        """The topics that it has tokens in."""
        table, is_own = self.whole.versions, np.zeros(len(self.whole.versions.offsets) - 1, bool)
        is_own[self.versions] = True
        return renumbered(table.topics[np.repeat(is_own, np.diff(table.offsets))])[0]

    @cached_property
    def words(self) -> CountTable:
        """Its counts in each row of the forest."""
        return row_counts(self.whole.layout, self.chain, np.flatnonzero(self.tokens))

    def in_groups(self, table: Floats, lines: Indices, counts: CountTable | None = None) -> Floats:
        """Score Σ log Γ(prior + count) over the groups. ``lines`` are their rows of ``table``."""
        own = _rows(self.whole.versions, self.versions)
        whole_rows = _rows(counts or self.whole.groups, self.groups)
        return _scores(own, whole_rows, np.zeros(len(self.versions)), table, lines[self.groups])

    def in_forest(self, rows: Indices, priors: Floats) -> Floats:
        """Score Σ log Γ(prior + seed + count) over some rows of the forest."""
        layout, own = self.whole.layout, _rows(self.words, rows)
        whole = _rows(self.whole.words, rows)
        return _scores(own, whole, priors[rows], layout.seeds, layout.row_seeds[rows])


def _rows(counts: CountTable, rows: Indices) -> tuple[Any, ...]:
    """Return arrays of few types, since the kernel is compiled for each."""
    kind = np.float64 if counts.counts.dtype.kind == "f" else np.int32  # soft links lend fractions
    offsets, topics = counts.offsets.astype(np.int64), counts.topics.astype(np.int32, copy=False)
    return rows.astype(np.int64), offsets, topics, counts.counts.astype(kind, copy=False)


def _scores(own: Any, whole: Any, numbers: Floats, table: Any, lines: Indices) -> Floats:
    table = np.array(table, np.float64, order="C")
    size, uneven = table.shape[1], np.ptp(table, axis=1) > 0
    scratch = np.zeros(size), np.zeros(size, np.int64), np.zeros((kernels.SMALL + 1, size))
    scores = np.zeros((size, size))
    kernels.add_pairings(
        own, whole, (numbers, lines.astype(np.int64), table, uneven), scratch, scores
    )
    return scores
