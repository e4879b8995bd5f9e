"""A chain's counts at every level, and one language's counts beside those of all languages."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, Self, TypeVar

import numpy as np
from scipy import sparse

from crosstopic.corpus.internal import release
from crosstopic.inference import kernels
from crosstopic.inference.arrays.chain import Block, Chain, Sums, compact, is_drawn, is_summed
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Floats, Values
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.inference.arrays.tables import CountTable
from crosstopic.models.internal import Indices, offsets_of

_Value = TypeVar("_Value")
_FEWEST_AT_ONCE, _MOST_PARTS = 2**20, 16  # counting takes 20 bytes a token for a moment


class on_first_use(cached_property[_Value]):
    """A cached property without the one lock that all instances share before Python 3.12.

    With it, chains would count in turns, and a wait for a worker in this process would never end.
    """

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self.attrname, self.func(instance))


@dataclass(frozen=True, eq=False)
class Counts:
    """A chain's counts at every level, each made when it is first needed."""

    layout: Layout
    schedule: Schedule
    topics: Indices  # (position,) in sweep order
    count_words: Callable[[], CountTable]
    count_paths: Callable[[], Indices]  # (path,) tokens of all topics; only asked of a forest

    @classmethod
    def of(cls, layout: Layout, chain: Chain, schedule: Schedule | None = None) -> Self:
        """Count a chain's tokens of a schedule, by default all."""
        schedule = schedule or layout.schedule
        topics = schedule.gather(chain.topics)
        words = partial(row_counts, layout, chain, schedule.tokens)

        def count_paths() -> Indices:
            return np.bincount(schedule.gather(chain.paths))

        return cls(layout, schedule, topics, words, count_paths)

    @on_first_use
    def words(self) -> CountTable:
        """The counts of each row of the forest."""
        return self.count_words()

    @on_first_use
    def log_emission(self) -> float:
        """The sum over the tokens of the logarithm of their fixed emission."""
        if ((shares := self.layout.forest.path_factors) == 1).all():
            return 0.0
        tokens = self.count_paths()  # which may stop after the last path that is taken
        return float((tokens * np.log(shares[: len(tokens)])).sum())

    @on_first_use
    def groups(self) -> CountTable:
        """The counts of each group."""
        return self._count(self.schedule.group_tokens)

    @on_first_use
    def versions(self) -> CountTable:
        """The counts of each group in each of its languages."""
        return self._count(self.schedule.text.document_tokens[self.schedule.version_documents])

    @on_first_use
    def documents(self) -> CountTable:
        """The counts of each document."""
        return self._count(self.schedule.text.document_tokens)

    @on_first_use
    def shares(self) -> tuple[Indices, Indices, Floats]:
        """The offsets, topics and values of the documents' sparse topic shares."""
        table = self.documents
        lengths = np.repeat(self.schedule.document_lengths, np.diff(table.offsets))
        return table.offsets, table.topics, table.counts / lengths

    @on_first_use
    def borrowed(self) -> Any:
        """The sparse (group, topic) counts that soft links add to α."""
        return self.schedule.links @ self.documents.matrix()

    def total(self, method: Any, *arguments: Any, generator: Any = None) -> Any:
        """Return a factor's ``method(counts, *arguments)``, with any ``generator`` as the last.

        If the factor ``is_by_group``, the partial sampler adds it up over parts of the corpus,
        wherever those are. So it must return a number, an array, or a tuple of those.
        """
        return method(self, *arguments, *([] if generator is None else [generator]))

    def detached(self) -> "Counts":
        """Return these counts in a form that outlasts the next sweep, once `words` is read."""
        return self

    def in_groups(
        self, language: int, table: Floats, lines: Indices, counts: CountTable | None = None
    ) -> Floats:
        """Score Σ log Γ(prior + count) over the groups, as in `LanguageCounts`.

        ``lines`` are the groups' rows of ``table``.
        """
        firsts = self.schedule.version_documents[:-1]
        versions = np.flatnonzero(self.schedule.text.document_languages[firsts] == language)
        groups = self.schedule.document_groups[firsts[versions]]
        own, whole = _rows(self.versions, versions), _rows(counts or self.groups, groups)
        return _scores(own, whole, np.zeros(len(versions)), table, lines[groups])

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
        counts = self._count(offsets.astype(np.uint32), self.topics.take(positions))
        return counts.matrix().sorted_indices()

    def block(self, sweep: int, values: Values) -> Block:
        """Return these counts as one sweep of the posterior's sums."""
        tables = {"documents": self.by_document(), "words": self.by_word()}
        if not self.layout.forest.is_flat:
            tables["rows"] = self.words.matrix()
        return Block(sweep, 1, {name: compact(table) for name, table in tables.items()}, values)

    def added_to(
        self, sums: Sums, sweep: int, values: Values, chain: Callable[[], Chain], most_draws: int
    ) -> Sums:
        """Return the sums with whatever is due at a sweep: these counts, and their ``chain``."""
        if is_summed(sweep):
            sums = sums.with_block(self.block(sweep, values))
        if is_drawn(sweep, most_draws):
            sums = sums.with_draw(chain().as_draw(sweep, self.layout), most_draws)
        return sums

    def _count(self, token_offsets: Indices, topics: Indices | None = None) -> CountTable:
        topics = self.topics if topics is None else topics
        size, rows = self.layout.num_topics, len(token_offsets) - 1
        count = partial(kernels.count_topics, token_offsets, topics, np.zeros(size, np.int32))
        counts = CountTable.written_by(count, rows, size, min(len(self.topics), rows * size) + 1)
        return counts


class PlainCounts(Counts):
    """The same counts by SciPy. For reading a fit, that is quicker than loading a kernel."""

    def _count(self, token_offsets: Indices, topics: Indices | None = None) -> CountTable:
        topics = (self.topics if topics is None else topics).astype(np.int32)
        entries = np.ones(len(topics), np.int32), topics, token_offsets.astype(np.int32)
        table = sparse.csr_array(entries, (len(token_offsets) - 1, self.layout.num_topics))
        table.sum_duplicates()
        return CountTable.of(table)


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

    whole: Counts
    language: int
    count_words: Callable[[], CountTable]

    @classmethod
    def of(cls, whole: Counts, language: int, chain: Callable[[], Chain]) -> Self:
        """Take the counts of a ``chain``, which is asked for only if `words` is read."""

        def count_words() -> CountTable:
            own = np.flatnonzero(whole.layout.tokens.are_in(language))
            return row_counts(whole.layout, chain(), own)

        return cls(whole, language, count_words)

    @property
    def topics(self) -> Indices:
        """The topics that it has tokens in, which its root has counted."""
        return np.flatnonzero(self.whole.words.dense(np.array([self.language])))

    @on_first_use
    def words(self) -> CountTable:
        """Its counts in each row of the forest."""
        return self.count_words()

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
