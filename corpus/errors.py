"""The error and the warnings that every layer uses to speak to the user."""

import re
import warnings
from collections.abc import Iterator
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
    message: str, category: type[CrosstopicWarning] = CrosstopicWarning, *, stacklevel: int
) -> None:
    """Do as `warnings.warn`, unless this thread is collecting such warnings."""
    for wanted, messages in _COLLECTORS.get():
        if issubclass(category, wanted):
            messages.append(message)
            return
    warnings.warn(message, category, stacklevel=stacklevel + 1)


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
