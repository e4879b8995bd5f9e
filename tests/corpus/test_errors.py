"""Silencing and collecting warnings leaves other threads, and the process, as they were."""

import warnings
from concurrent import futures

import pytest

from crosstopic.corpus import CrosstopicWarning
from crosstopic.corpus.errors import InterruptedWarning, collected_warnings, ignored_warnings, warn


def test_only_the_own_threads_warnings_of_a_kind_are_collected():
    with pytest.warns(CrosstopicWarning) as shown, collected_warnings(InterruptedWarning) as own:
        warn("ours", InterruptedWarning, stacklevel=1)
        warn("of another kind", stacklevel=1)
        with futures.ThreadPoolExecutor(1) as pool:
            pool.submit(warn, "theirs", InterruptedWarning, stacklevel=1).result()
    assert own == ["ours"] and shown[0].filename == __file__
    assert [str(each.message) for each in shown] == ["of another kind", "theirs"]


def test_silences_may_overlap(recwarn):
    before, silences = list(warnings.filters), [ignored_warnings(name) for name in ("a", "b")]
    for silence in silences:
        silence.__enter__()
    for silence in silences:  # the first in is the first out, as threads can be
        for module in ("a.inner", "b", "ab"):
            warnings.warn_explicit(module, UserWarning, "file", 1, module)
        silence.__exit__(None, None, None)
    assert [str(each.message) for each in recwarn] == ["ab", "a.inner", "ab"]
    assert warnings.filters == before
