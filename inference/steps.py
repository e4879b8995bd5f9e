"""The commands or calls that made a fit, which repeat it when they are run in their order."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from crosstopic.corpus.internal import Input, Source

_SWEEPS = re.compile(r"(?s)(.*(?:num_sweeps=|--sweeps[ =]))(\d+)")


@dataclass(frozen=True)
class Step:
    """A shell command or some lines of Python, and the files that it reads."""

    code: str
    inputs: tuple[Input, ...] = ()
    is_command: bool = False
    samples: bool = False

    @classmethod
    def of(cls, call: Source) -> "Step":
        """Return the step that gives a call's value the name ``result``."""
        return cls(f"result = {call.text}", call.inputs)

    @classmethod
    def restored(cls, data: dict[str, Any]) -> "Step":
        """Return a step from the JSON of its fields."""
        inputs = tuple(Input(*map(str, each)) for each in data["inputs"])
        return cls(str(data["code"]), inputs, bool(data["is_command"]), bool(data["samples"]))


Steps = tuple[Step, ...]
_OUTER: ContextVar[Callable[[], Step] | None] = ContextVar("step", default=None)


@contextmanager
def recorded_as(describe: Callable[[], Step]) -> Iterator[None]:
    """Let one step stand for all that this thread does to fits inside the block."""
    token = _OUTER.set(_OUTER.get() or describe)
    try:
        yield
    finally:
        _OUTER.reset(token)


def outer_step() -> Step | None:
    """Return the step of `recorded_as`, if one is under way."""
    describe = _OUTER.get()
    return describe and describe()


def followed_by(steps: Steps, call: Source) -> Steps:
    """Add a call to a fit's steps. A fit whose beginning is unknown keeps none."""
    return steps and (*steps, outer_step() or Step.of(call))


def resumed(planned: Steps, done: Steps, call: Source) -> Steps:
    """Add a call that samples on, to the steps as they were ``planned`` or as they were ``done``.

    A command names the total of the sweeps, and a call only those that are to follow.
    """
    step = replace(outer_step() or Step.of(call), samples=True)
    steps = planned if step.is_command else done
    is_repeated = step.is_command and step in steps[-1:]  # as --resume allows
    return steps if is_repeated or not steps else (*steps, step)


def as_run(steps: Steps, done: int, planned: int) -> Steps:
    """Make the last step that sampled stop where the run did, if that was cut short."""
    last = max((at for at, step in enumerate(steps) if step.samples), default=None)
    if done >= planned or last is None:
        return steps
    code = steps[last].code
    if found := _SWEEPS.match(code):
        code = f"{found[1]}{int(found[2]) - planned + done}{code[found.end() :]}"
    else:
        code += f" --sweeps {done}"
    return (*steps[:last], replace(steps[last], code=code), *steps[last + 1 :])
