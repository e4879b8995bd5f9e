"""Sums over a corpus's groups whose every bit is the same, however the groups are dealt out.

The corpus alone decides how it is cut into *parts*. A factor gives each part's term, and those are
added in pairs, along one binary tree, whose branches the workers can add up by themselves.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from crosstopic.inference.arrays.counts import Counts, on_first_use
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.schedule import Schedule
from crosstopic.inference.arrays.tables import CountTable
from crosstopic.inference.kernels.compiler import Array
from crosstopic.inference.samplers.protocol import even_cuts

_PART_TOKENS = 2**16


class Branch(NamedTuple):
    """The sum over ``size`` parts from the ``first`` on."""

    first: int
    size: int
    value: Any


Branches = Callable[[Any, tuple[Any, ...], int | None], Iterable[Iterable[Branch]]]
"""Gives each shard's `Parts.branches`."""


def parts_of(schedule: Schedule) -> list[range]:
    """Return each part's groups."""
    return even_cuts(schedule.group_tokens, [1] * -(-len(schedule.tokens) // _PART_TOKENS))


class Parts:
    """Consecutive parts at one sweep, numbered from ``first``, with their (token,) ``topics``."""

    def __init__(
        self, layout: Layout, schedules: Sequence[Schedule], topics: Array, first: int = 0
    ) -> None:
        self._layout, self._schedules, self._topics, self._first = layout, schedules, topics, first

    def branches(self, method: Any, arguments: tuple[Any, ...], seed: int | None) -> list[Branch]:
        """Add up a factor's method. Given a ``seed``, each part has a generator of its own."""

        def leaf(number: int, counts: Counts) -> Branch:
            generator = None if seed is None else np.random.default_rng([seed, number])
            return Branch(number, 1, counts.total(method, *arguments, generator=generator))

        return _paired(leaf(*each) for each in enumerate(self._counts, self._first))

    @on_first_use
    def _counts(self) -> list[Counts]:
        ends = np.cumsum([len(each.tokens) for each in self._schedules])
        pairs = zip(self._schedules, np.split(self._topics, ends[:-1]), strict=True)
        return [Counts(self._layout, *pair, _no_words, _no_words) for pair in pairs]


class CountsInParts(Counts):
    """Counts whose totals come from the parts. The topics are fetched only if they are read."""

    _fetch: Callable[[], Array]
    _branches: Branches

    def __init__(
        self,
        layout: Layout,
        schedule: Schedule,
        count_words: Callable[[], CountTable],
        count_paths: Callable[[], Array],
        fetch: Callable[[], Array],
        branches: Branches,
    ) -> None:
        vars(self).update(layout=layout, schedule=schedule, count_words=count_words)
        vars(self).update(count_paths=count_paths, _fetch=fetch, _branches=branches)

    @on_first_use
    def topics(self) -> Array:
        """(position,) in sweep order."""
        return self._fetch()

    def total(self, method: Any, *arguments: Any, generator: Any = None) -> Any:
        """Return a factor's method, added up over the parts if the factor allows."""
        if not method.__self__.is_by_group:
            return super().total(method, *arguments, generator=generator)
        seed = None if generator is None else int(generator.integers(2**63))
        branches = _paired(chain.from_iterable(self._branches(method, arguments, seed)))
        return reduce(_added, (each.value for each in branches))

    def detached(self) -> Counts:
        """Return these counts as plain ones, in this process."""
        words, paths = self.words, self.count_paths()
        return Counts(self.layout, self.schedule, self.topics, lambda: words, lambda: paths)


def _paired(branches: Iterable[Branch]) -> list[Branch]:
    """Join consecutive branches wherever they are the two halves of a larger one."""
    stack: list[Branch] = []
    for branch in branches:
        stack.append(branch)
        while len(stack) > 1 and _are_halves(*stack[-2:]):
            right, left = stack.pop(), stack.pop()
            stack.append(Branch(left.first, 2 * left.size, _added(left.value, right.value)))
    return stack


def _are_halves(left: Branch, right: Branch) -> bool:
    return left.size == right.size and left.first % (2 * left.size) == 0


def _added(first: Any, second: Any) -> Any:
    return tuple(map(_added, first, second)) if isinstance(first, tuple) else first + second


def _no_words() -> Any:
    raise TypeError("a factor that is by group cannot read the words' counts")
