"""What a worker of a cluster holds of a chain, and what it does with it."""

import pickle
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from crosstopic.corpus.internal import set_aside
from crosstopic.inference.arrays.chain import Chain, Sums
from crosstopic.inference.arrays.counts import Counts
from crosstopic.inference.arrays.priors import Priors, Values
from crosstopic.inference.arrays.schedule import Schedule, Tokens
from crosstopic.inference.arrays.shards import ChainShard
from crosstopic.inference.arrays.tables import CountTable
from crosstopic.inference.factors.factor import Factor
from crosstopic.inference.kernels.compiler import Array
from crosstopic.inference.partial.arrays import Inputs, PathCounts, inputs_of, shard_of, tree_of
from crosstopic.inference.partial.parts import Branch, Parts
from crosstopic.inference.partial.shard import STEPS, ShardTables
from crosstopic.inference.partial.sweep import COUNT
from crosstopic.inference.structure import Structure

Step = Callable[["WorkerShard"], Any]
"""Calls one of a shard's methods."""

_LARGE_BYTES = 2**22


class StaleShardError(Exception):
    """A shard is gone, or is not in the state that a task needs."""


@dataclass(frozen=True, eq=False)
class Lot:
    """The model, and the consecutive parts of the corpus that one worker is dealt."""

    num_topics: int
    factors: tuple[Factor, ...]
    priors: Priors
    schedule: Schedule
    first_group: int
    first_part: int
    parts: list[range]  # of its own groups
    is_swept: Array  # (group,)
    borrowed: Any  # its rows of `Counts.borrowed`, or None
    most_draws: int
    threads: int


class WorkerShard:
    """A lot's assignments in sweep order, and their sums, after ``done`` tasks have changed them.

    Dask may copy data and repeat tasks. So each task says how many it expects to have been done,
    and a copy is never taken in the middle of one.
    """

    def __init__(self, lot: Lot, chain: Chain, done: int = 0) -> None:
        self._lot, self._done, self._lock = lot, done, threading.Lock()
        self._topics, self._paths = _writable(chain.topics), _writable(chain.paths)
        self._values, self._sums = chain.values, chain.sums

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            return WorkerShard, (self._lot, self._chain(), self._done)

    def advance(self, done: int, generator: int | None, total: Any, steps: Iterable[Step]) -> Any:
        """Sweep, given a generator and all shards' counts, and take some steps.

        Returns its own sparse (path, topic) counts.
        """
        with self._lock:
            self._expect(done)
            self._done = -1  # should this task fail
            vars(self).pop("_parts", None)
            if generator is not None:
                offsets = total.indptr.astype(np.int64)
                slots = total.indices.astype(np.uint16), total.data.astype(np.int32)
                counts = PathCounts(offsets[:-1], offsets[1:], *slots)
                self._tables.do(STEPS[:-1], generator, counts)
                self._tables.do([COUNT])
            for step in steps:
                step(self)
            self._done = done + 1
            return self._tables.path_counts()

    def read(self, done: int, step: Step) -> Any:
        """Return the result of a step that changes nothing."""
        with self._lock:
            self._expect(done)
            return step(self)

    def hold(self, packed: list[Any]) -> list[Any]:
        """Return a `packed` state, to keep it here. Dask gives it up if this shard is lost."""
        return [packed[0], *map(set_aside, packed[1:])]

    def set_values(self, values: Values) -> None:
        """Take other sampled values."""
        self._values = values
        self._tables.inputs = self._inputs()

    def renumber(self, language: int, numbers: Array) -> None:
        """Do what `Batch.renumber` does."""
        chosen = self._structure.tokens.are_in(language)
        self._topics[:] = self._chain().renumbered(numbers, chosen).topics
        self._tables.do([COUNT])

    def keep(self, sweep: int) -> None:
        """Do what `Batch.keep` does."""
        layout = self._structure.layout

        def count_words() -> CountTable:
            return CountTable.of(layout.row_paths @ self._tables.path_counts())

        def count_paths() -> Any:
            return self._tables.path_counts().sum(axis=1)

        counts = Counts(layout, self._alone, self._topics, count_words, count_paths)
        most = self._lot.most_draws
        self._sums = counts.added_to(self._sums, sweep, self._values, self._chain, most)

    def forget(self) -> None:
        """Drop the sums, which the calling process has taken."""
        self._sums = Sums()

    def branches(self, kind: str, name: str, arguments: Any, seed: int | None) -> list[Branch]:
        """Return `Parts.branches` for a method of a factor, which is not sent again."""
        return self._parts.branches(getattr(self._structure.factor(kind), name), arguments, seed)

    def assignments(self) -> tuple[Array, Array]:
        """Return the topics and the paths."""
        return self._topics.copy(), self._paths.copy()

    def save(
        self, write: Callable[[ChainShard], Any], generator: int, attempts: Mapping[str, Any]
    ) -> Any:
        """Hand its share of the chain to ``write``."""
        chain = replace(self._chain(), generator=generator, attempts=attempts)
        return write(ChainShard(self._schedule.tokens, self._schedule.documents, chain))

    def _expect(self, done: int) -> None:
        if self._done != done:
            raise StaleShardError(f"a shard has had {self._done} tasks, and not {done}")

    def _chain(self) -> Chain:
        return Chain(*self.assignments(), 0, self._values, self._sums)

    def _inputs(self) -> Inputs:
        return inputs_of(self._structure, self._schedule, self._values, self._lot.borrowed)

    @cached_property
    def _schedule(self) -> Schedule:
        text = self._lot.schedule.text
        return replace(self._lot.schedule, text=type(text)._make(map(_writable, text)))

    @cached_property
    def _alone(self) -> Schedule:
        """The schedule, with the documents numbered as if there were no others."""
        return replace(self._schedule, documents=np.arange(len(self._schedule.documents)))

    @cached_property
    def _structure(self) -> Structure:
        """The model over its own tokens. The factors' arrays are still the whole corpus's."""
        lot, text = self._lot, self._schedule.text
        words = text.words[: len(self._topics)]
        tokens = Tokens(words, text.document_tokens, text.document_languages)
        groups = self._schedule.document_groups
        return Structure(lot.num_topics, groups, lot.factors, lot.priors, tokens)

    @cached_property
    def _tables(self) -> ShardTables:
        lot, tree = self._lot, tree_of(self._structure.layout)
        shard = shard_of(self._schedule, _writable(lot.is_swept), lot.first_group)
        return ShardTables(tree, shard, self._inputs(), self._topics, self._paths, lot.threads)

    @cached_property
    def _part_schedules(self) -> list[Schedule]:
        return [self._schedule.cut(groups) for groups in self._lot.parts]

    @cached_property
    def _parts(self) -> Parts:
        layout, first = self._structure.layout, self._lot.first_part
        return Parts(layout, self._part_schedules, self._topics, first)


def packed(shard: ChainShard) -> list[Any]:
    """Return a pickle and then its large buffers, which can be fetched one at a time."""
    buffers: list[Array] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if is_large := buffer.raw().nbytes >= _LARGE_BYTES:
            buffers.append(np.frombuffer(buffer.raw(), np.uint8))
        return not is_large

    head = pickle.dumps(shard, protocol=5, buffer_callback=stays_inside)
    return [head, *buffers]


def _writable(values: Array) -> Array:
    """Copy an array that arrived read-only, since Numba would compile the sweep again for it."""
    return np.require(values, requirements=["C", "A", "W"])
