"""Tell the user when a pause is for compiling."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    def __init__(self, tell: Callable[[], None]) -> None:
        self._untold = [tell]

    def on_start(self, _: event.Event) -> None:
        while self._untold:  # Numba compiles under a lock, so no other thread is here
            self._untold.pop()()

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def on_compiling(tell: Callable[[], None]) -> Iterator[None]:
    """Call ``tell`` once, before the first kernel that is not in the cache is compiled."""
    with event.install_listener("numba:compile", _FirstCompilation(tell)):
        yield
