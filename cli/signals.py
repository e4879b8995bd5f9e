"""Treat SIGTERM and SIGHUP like Ctrl-C, so that a command leaves no half-written file."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn


class Terminated(KeyboardInterrupt):
    """The process was told to end. ``status`` is what a shell gives for that signal."""

    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.status = 128 + number


@contextmanager
def signals_raised() -> Iterator[None]:
    """Raise `Terminated` on a signal that would end the process at once."""

    def end(number: int, _: object) -> NoReturn:
        raise Terminated(number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        for number in signal.Signals if in_main_thread else ():
            if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
                stack.callback(signal.signal, number, signal.signal(number, end))
        yield
