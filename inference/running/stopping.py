"""Let a run end between two sweeps, when Ctrl-C is pressed or the process is told to end."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from crosstopic.corpus.internal import StrPath, reserved

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def stoppable(checkpoint: StrPath | None) -> Iterator[threading.Event]:
    """Reserve a run's checkpoint, and yield the flag that asks the run to stop.

    The first Ctrl-C only sets the flag. With a checkpoint, so do SIGTERM and SIGHUP, which then
    take their usual course once the run is saved.
    """
    stop, endings, process = threading.Event(), list[int](), os.getpid()

    def interrupt(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def end(number: int, _: object) -> None:  # every time, since `timeout` sends its signal twice
        if os.getpid() != process:  # an executor forked this worker during the run
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        stop.set()
        endings.append(number)

    handlers: dict[signal.Signals, Any] = {}
    if threading.current_thread() is threading.main_thread():
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            handlers[signal.SIGINT] = interrupt
        for number in _ENDINGS if checkpoint is not None else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                handlers[number] = end
    try:
        with ExitStack() as stack:
            if checkpoint is not None:
                stack.enter_context(reserved(checkpoint))
            for number, handler in handlers.items():
                stack.callback(signal.signal, number, signal.signal(number, handler))
            yield stop
    finally:
        if endings:
            signal.raise_signal(endings[0])
