"""The options of a run, checked once and handed on as one object."""

import numbers
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import StrPath
from crosstopic.inference.samplers.choosing import MOVES, SAMPLERS
from crosstopic.inference.storage.checkpoint import check_checkpoint
from crosstopic.inference.structure.checks import whole_number
from crosstopic.inference.structure.history import KEEPABLE

Monitor = Callable[[Any], Mapping[str, Any]]
STARTS = ("auto", "linked", "random")


@dataclass
class Options:
    """The keyword arguments of `fit`, which says what they mean."""

    num_sweeps: int = 1000
    num_chains: int = 4
    seed: int = 0
    init: Any = "auto"
    workers: int | None = None
    record_every: int = 10
    keep: Iterable[str] = ()
    monitors: Iterable[Monitor] = ()
    checkpoint: StrPath | None = None
    checkpoint_every: int = 100
    progress: bool | None = None
    executor: Any = None
    until: str | None = None
    moves: str | Iterable[str] | None = "auto"
    sampler: str = "collapsed"
    hold_back: float = 0.0

    def __post_init__(self) -> None:
        for name in ("num_sweeps", "seed", "num_chains", "record_every", "checkpoint_every"):
            least = 0 if name in ("num_sweeps", "seed") else 1
            most = sys.maxsize if name in ("num_sweeps", "num_chains") else None
            setattr(self, name, whole_number(name, getattr(self, name), least, most))
        if self.workers is not None:
            whole_number("workers", self.workers, 1)
        is_fit = hasattr(type(self.init), "resume")
        if not is_fit and not (isinstance(self.init, str) and self.init in STARTS):
            raise CrosstopicError(
                f"init must be 'auto', 'linked', 'random' or a Fit, not {self.init!r}"
            )
        if self.until not in (None, "settled"):
            raise CrosstopicError(f"until must be 'settled' or None, not {self.until!r}")
        if not (isinstance(self.sampler, str) and self.sampler in SAMPLERS):
            names = " or ".join(map(repr, SAMPLERS))
            raise CrosstopicError(f"sampler must be {names}, not {self.sampler!r}")
        if not isinstance(self.hold_back, numbers.Real) or not 0 <= self.hold_back <= 0.9:
            raise CrosstopicError(
                f"hold_back must be a share from 0 to 0.9, not {self.hold_back!r}"
            )
        self.hold_back = float(self.hold_back)
        self.keep = _kept_names(self.keep)
        self.moves = move_names(self.moves)
        self.monitors = _monitors(self.monitors)
        self.executor = _executor(self.executor)
        if self.checkpoint is not None:
            check_checkpoint(self.checkpoint)
        if self.progress is None:
            self.progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def move_names(moves: Any) -> str | tuple[str, ...]:
    """Return ``"auto"``, or the names of some moves in the order in which they are made."""
    if isinstance(moves, str) and moves in ("auto", "none"):
        return moves if moves == "auto" else ()
    several = isinstance(moves, Iterable) and not isinstance(moves, str)
    names = list(moves) if several else [] if moves is None else [moves]
    if unknown := [name for name in names if not (isinstance(name, str) and name in MOVES)]:
        raise CrosstopicError(
            f"moves takes 'auto', 'none' or some of {list(MOVES)}, not {unknown[0]!r}"
        )
    return tuple(name for name in MOVES if name in names)


def _kept_names(keep: Iterable[str] | None) -> tuple[str, ...]:
    names = (keep,) if isinstance(keep, str) else tuple(dict.fromkeys(keep or ()))
    if unknown := [name for name in names if name not in KEEPABLE]:
        raise CrosstopicError(f"keep takes {' and '.join(KEEPABLE)}, not {unknown[0]!r}")
    return names


def _monitors(given: Iterable[Monitor] | Monitor | None) -> tuple[Monitor, ...]:
    monitors = (given,) if callable(given) else tuple(given or ())
    for monitor in monitors:
        if not callable(monitor):
            raise CrosstopicError(f"a monitor must be a function of a Fit, not {monitor!r}")
    return monitors


def _executor(given: Any) -> Any:
    if hasattr(given, "get_executor"):  # a Dask client, which need not hash our tasks
        executor = given.get_executor(pure=False)
        executor.dask_client = given  # which can keep shards on its workers
        return executor
    if given is not None and not hasattr(given, "submit"):
        raise CrosstopicError(f"executor must be a concurrent.futures one, not {given!r}")
    return given
