"""The error and the warnings that every layer uses to speak to the user."""

import itertools
import re
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any


class CrosstopicError(ValueError):
    """A mistake in the input or the settings. The message is one line that names the cause."""


class CrosstopicWarning(UserWarning):
    """The work went on, but the result may not be what the user expects."""


class InterruptedWarning(CrosstopicWarning):
    """Ctrl-C or SIGTERM ended a run early. The fit holds the sweeps done so far."""


class LeakageWarning(CrosstopicWarning):
    """A model sees some of the held-out data, which flatters its scores."""


class UnknownWordsWarning(CrosstopicWarning):
    """Some unseen documents have no word that the fit knows."""


_Collector = tuple[type[CrosstopicWarning], list[str]]
_COLLECTORS: ContextVar[tuple[_Collector, ...]] = ContextVar("collectors", default=())


def warn(
    message: str,
    category: type[CrosstopicWarning] = CrosstopicWarning,
    *,
    stacklevel: int | None = None,
) -> None:
    """Do as `warnings.warn`, unless this thread is collecting such warnings.

    By default the warning points at the line that called into crosstopic.
    """
    for wanted, messages in _COLLECTORS.get():
        if issubclass(category, wanted):
            messages.append(message)
            return
    warnings.warn(message, category, stacklevel=(stacklevel or _own_depth()) + 1)


@contextmanager
def collected_warnings(
    category: type[CrosstopicWarning] = CrosstopicWarning,
) -> Iterator[list[str]]:
    """Yield a list that takes the messages of this thread's calls of `warn`, which show nothing.

    `warnings.catch_warnings` would swap the state of all threads, and two that overlap leave it so.
    """
    messages: list[str] = []
    token = _COLLECTORS.set(((category, messages), *_COLLECTORS.get()))
    try:
        yield messages
    finally:
        _COLLECTORS.reset(token)


@contextmanager
def ignored_warnings(library: str, category: type[Warning] = Warning) -> Iterator[None]:
    """Silence another library. Only the filter that is added is taken away, so threads may mix."""
    filters: Any = warnings.filters
    entry = ("ignore", None, category, re.compile(rf"{library}\b"), 0)
    filters.insert(0, entry)
    try:
        yield
    finally:
        with suppress(ValueError):  # the filters were reset meanwhile
            filters.remove(entry)


def listed(names: Iterable[object]) -> str:
    """Quote the first few names for a one-line message."""
    quoted = [repr(str(name)[:40]) for name in names]
    return ", ".join(quoted[:10]) + (", ..." if len(quoted) > 10 else "") or "none"


def cause_of(error: BaseException) -> str:
    """Return another library's message as a part of a one-line one."""
    return " ".join(str(error).split())[:200]


def _own_depth() -> int:
    """Count the calls in progress, from `warn` outwards, that are crosstopic's own."""
    frames = traceback.walk_stack(sys._getframe(1))
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    return len(list(itertools.takewhile(lambda name: name.startswith("crosstopic."), modules)))
