"""Sweep one shard in this process, with each step spread over threads."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.inference.kernels.compiler import Array
from crosstopic.inference.kernels.vectors import WIDE, aligned
from crosstopic.inference.partial.arrays import (
    CURSOR,
    Inputs,
    OpenGroups,
    PathCounts,
    Scratch,
    Shard,
    State,
    Tree,
)
from crosstopic.inference.partial.sweep import (
    COUNT,
    DRAW,
    SCALE,
    SWEEP,
    WEIGH,
    run_tasks,
)
from crosstopic.inference.partial.words import add_frequencies
from crosstopic.inference.samplers.protocol import even_cuts
from crosstopic.models.internal import Indices, offsets_of, runs

STEPS = (DRAW, SCALE, WEIGH, SWEEP, COUNT)
_MOST_ROUNDS = 7
_MOST_OPEN, _OPEN_ENTRIES = 12, 1_024  # groups of a thread, whose rows must stay in the first cache
_SMALLEST_TASK = 20_000  # tokens, or entries of a table; less is not worth waking a thread for

Worker = Callable[[Array], None]
"""Does a task, with scratch arrays of its own."""


def padded(num_topics: int) -> int:
    """Return the width of a row of topics."""
    return -(-num_topics // WIDE) * WIDE


def _word_tokens(shard: Shard, num_words: int) -> Indices:
    """Return the offsets of the words' numbers of tokens."""
    frequencies = np.zeros(num_words, np.int64)
    add_frequencies(shard.words[: shard.document_tokens[-1]], frequencies)
    return offsets_of(frequencies)


class TaskQueue:
    """Starts on a pool's threads at once. The first worker is left to the caller of `finish`.

    No task of a step begins before all of the step before have ended.
    """

    def __init__(
        self, steps: Iterable[Iterable[Array]], workers: Sequence[Worker], pool: Executor
    ) -> None:
        self._steps, self._waiting = deque(steps), deque[Array]()
        self._running, self._changed, self._own = 0, threading.Condition(), workers[0]
        self._helpers = [pool.submit(self._work, each) for each in workers[1:]]

    def finish(self) -> None:
        """Help with what is left, and return when it is done."""
        self._work(self._own)
        for helper in self._helpers:
            helper.result()

    def abandon(self) -> None:
        """Drop the tasks that have not begun, and wait for the others."""
        with self._changed:
            self._steps.clear()
            self._waiting.clear()
        self.finish()

    def _work(self, worker: Worker) -> None:
        while (task := self._next()) is not None:
            try:
                worker(task)
            finally:
                with self._changed:
                    self._running -= 1
                    if not self._running:
                        self._changed.notify_all()

    def _next(self) -> Array | None:
        with self._changed:
            while not self._waiting:
                if self._running:
                    self._changed.wait()
                elif self._steps:
                    self._waiting.extend(self._steps.popleft())
                else:
                    return None
            self._running += 1
            return self._waiting.popleft()


class ShardTables:
    """What sweeps one shard. The (token,) ``topics`` and ``paths`` are changed in place."""

    def __init__(
        self, tree: Tree, shard: Shard, inputs: Inputs, topics: Array, paths: Array, threads: int
    ) -> None:
        self.tree, self.shard, self.inputs = tree, shard, inputs
        self._word_tokens = _word_tokens(shard, len(tree.word_paths) - 1)
        self.width, self.flat = padded(tree.num_topics), len(tree.step_edges) == tree.word_paths[-1]
        self.state, self.counts = self._empty_state(topics, paths), self._empty_counts()
        self._tasks = {step: self._split(step, costs, threads) for step, costs in self._costs()}
        self.threads = min(threads, max(map(len, self._tasks.values())))
        self._scratches = [self._empty_scratch() for _ in range(self.threads)]
        self._all_tasks = np.concatenate(list(self._tasks.values()))
        # Its threads start when they are first needed, and end with this object.
        self._pool = ThreadPoolExecutor(max(self.threads - 1, 1), "crosstopic")
        self.do([COUNT])

    def do(
        self, steps: Sequence[int], generator: int = 0, counts: PathCounts | None = None
    ) -> None:
        """Do some steps of the sweep that ``generator`` decides, by default with its own counts."""
        if self.threads == 1 and steps is STEPS:
            self._workers(generator, counts)[0](self._all_tasks)
        else:
            self.start(steps, generator, counts).finish()

    def start(
        self, steps: Sequence[int], generator: int, counts: PathCounts | None = None
    ) -> TaskQueue:
        """Begin `do` on all threads but the caller's."""
        tasks = (self._tasks[step][:, None] for step in steps if step in self._tasks)
        return TaskQueue(tasks, self._workers(generator, counts), self._pool)

    def path_counts(self, counts: PathCounts | None = None) -> Any:
        """Return (path, topic) counts as a sparse array, by default those of the last `COUNT`."""
        starts, stops, topics, values = counts or self.counts
        slots, shape = runs(starts, stops - starts), (len(starts), self.tree.num_topics)
        offsets = offsets_of(stops - starts).astype(np.int32)
        return sparse.csr_array((values[slots], topics[slots], offsets), shape)

    def _workers(self, generator: int, counts: PathCounts | None) -> list[Worker]:
        shared = self.tree, self.shard, self.inputs, counts or self.counts, self.state
        return [partial(run_tasks, *shared, *own, np.uint64(generator)) for own in self._scratches]

    def _costs(self) -> Iterator[tuple[int, Indices]]:
        """Yield each step, and the offsets of its items' costs."""
        tree, shard, width = self.tree, self.shard, np.int64(self.width)
        yield DRAW, width * tree.piece_edges + 8 * tree.edge_passes[tree.piece_edges].astype(int)
        yield SCALE, width * tree.node_pieces // 8
        if not self.flat:
            yield WEIGH, width * tree.path_steps[tree.word_paths] // 8
        lengths = np.diff(shard.document_tokens[shard.group_documents])
        yield SWEEP, offsets_of(lengths * shard.group_is_swept)
        yield COUNT, self._word_tokens + width * tree.word_paths // 4

    @staticmethod
    def _split(step: int, costs: Indices, threads: int) -> Array:
        """Halve the tasks from round to round, so that the threads end nearly together."""
        most = 1 + int(costs[-1]) // _SMALLEST_TASK
        rounds = min((most // threads).bit_length(), _MOST_ROUNDS)
        if threads == 1 or step == COUNT:  # whose tasks each look into every document
            rounds = 1
        shares = [2**size for size in range(rounds - 2, -1, -1) for _ in range(threads)]
        parts = even_cuts(costs, shares + [1] * min(most, threads))
        return np.array([(step, part.start, part.stop) for part in parts], np.int64).reshape(-1, 3)

    def _empty_state(self, topics: Array, paths: Array) -> State:
        def table(rows: int) -> Array:
            return aligned((rows, self.width), np.float32)

        tree, edges = self.tree, table(len(self.tree.edge_nodes))
        sums, scales = table(len(tree.piece_edges) - 1), table(len(tree.node_pieces) - 1)
        by_path = edges if self.flat else table(len(tree.path_steps) - 1)
        by_word = edges if self.flat else table(len(tree.word_paths) - 1)
        return State(topics, paths, edges, sums, scales, by_path, by_word, by_path.view(np.int32))

    def _empty_counts(self) -> PathCounts:
        most = np.minimum(np.diff(self._word_tokens), self.tree.num_topics)
        offsets = offsets_of(np.repeat(most, np.diff(self.tree.word_paths))).astype(np.int64)
        slots = np.empty(offsets[-1], np.uint16), np.empty(offsets[-1], np.int32)
        return PathCounts(offsets[:-1], offsets[:-1].copy(), *slots)

    def _empty_scratch(self) -> tuple[Scratch, OpenGroups]:
        def row(dtype: Any, size: int = self.width) -> Array:
            return aligned((size + WIDE,), dtype)[:size]  # no two threads share a cache line

        bits, slots = row(np.uint64), min(max(_OPEN_ENTRIES // self.width, 2), _MOST_OPEN)
        scratch = Scratch(
            stream=row(np.uint64, 1),
            bits=bits,
            halves=bits.view(np.int32),
            doubtful=row(np.int32),
            counts=row(np.int32),
            row=row(np.float64),
        )
        entries, columns = slots * self.width, self.inputs.eta.shape[1]
        return scratch, OpenGroups(
            cursors=row(CURSOR, slots),
            group_counts=row(np.int32, entries),
            language_counts=row(np.int32, entries),
            priors=row(np.float32, entries),
            scales=row(np.float32, entries),
            coefficients=row(np.float32, entries),
            sums=row(np.float32, entries),
            totals=row(np.float64, slots * columns).reshape(slots, columns),
        )
