"""Steps of independent tasks, which threads may join at any time."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor

from crosstopic.inference.kernels.compiling import Array

Worker = Callable[[Array], None]
"""Does a task, with scratch arrays of its own."""


class Relay:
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
