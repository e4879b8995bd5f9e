"""The options of `fit`, each with its default and its meaning.

This is their only declaration. `fit`, `Fit.resume` and `TopicModel` show them with `takes`, a saved
fit holds the `SavedOptions`, and the command line can list them with `dataclasses.fields`.
"""

# ruff: noqa: RUF009 (`option` returns a dataclass field)

import numbers
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import StrPath, check_writable, is_saved_fit, option
from crosstopic.inference.arrays.checks import whole_number
from crosstopic.inference.arrays.history import KEEPABLE

Monitor = Callable[[Any], Mapping[str, Any]]
STARTS = ("auto", "linked", "random")
SAMPLER_NAMES = ("collapsed", "partial")
MOVE_NAMES = ("swap",)


@dataclass(kw_only=True)
class StartOptions:
    """Which chains a new fit has."""

    num_sweeps: int = option(1000, "How often each chain redraws every token.")
    num_chains: int = option(4, "How many independent chains there are.")
    init: Any = option(
        "auto",
        '"random"; "linked" to fit the linked documents first and then add the rest; "auto" to '
        "choose; or an earlier fit with as many topics, on this or another corpus.",
    )

    def __post_init__(self) -> None:
        self.num_sweeps = whole_number("num_sweeps", self.num_sweeps, 0, sys.maxsize)
        self.num_chains = whole_number("num_chains", self.num_chains, 1, sys.maxsize)
        is_fit = hasattr(type(self.init), "resume")
        if not is_fit and not (isinstance(self.init, str) and self.init in STARTS):
            raise CrosstopicError(
                f"init must be 'auto', 'linked', 'random' or a Fit, not {self.init!r}"
            )


@dataclass(kw_only=True)
class SavedOptions:
    """How a fit samples and what it records. It keeps these, and is resumed with them."""

    seed: int = option(
        0,
        "With the model, the corpus, the start, the moves and the sampler, it decides every draw.",
    )
    moves: str | Iterable[str] | None = option(
        "auto",
        'What helps a chain out of a bad mode. "swap" renumbers one language\'s topics to suit the '
        'others\'. "auto" takes each that can help the model, and "none" takes none.',
    )
    sampler: str = option(
        "collapsed",
        '"collapsed" does the most with one core. "partial" draws the topics\' word probabilities '
        "too, so that a single chain spreads over all workers.",
    )
    until: str | None = option(
        None,
        '"settled" stops once no chain\'s log joint drifts any more, which is tested every 50 '
        "sweeps from 200 on. The number of sweeps is then the most that are run.",
    )
    record_every: int = option(10, "How many sweeps lie between two draws of the trace.")
    keep: Iterable[str] = option(
        (), '"assignments" and "paths" put those of every token into the trace.'
    )
    hold_back: float = option(
        0.0,
        "The share, such as 0.2, of the links and of the words in the model's lexicon that the "
        "model is not given; without either, of the first language's word vectors. The analysis "
        "then judges the topics' alignment by them.",
    )

    def __post_init__(self) -> None:
        self.seed = whole_number("seed", self.seed, 0)
        self.record_every = whole_number("record_every", self.record_every, 1)
        if self.until not in (None, "settled"):
            raise CrosstopicError(f"until must be 'settled' or None, not {self.until!r}")
        if not (isinstance(self.sampler, str) and self.sampler in SAMPLER_NAMES):
            names = " or ".join(map(repr, SAMPLER_NAMES))
            raise CrosstopicError(f"sampler must be {names}, not {self.sampler!r}")
        if not isinstance(self.hold_back, numbers.Real) or not 0 <= self.hold_back <= 0.9:
            raise CrosstopicError(
                f"hold_back must be a share from 0 to 0.9, not {self.hold_back!r}"
            )
        self.hold_back = float(self.hold_back)
        self.keep, self.moves = _kept_names(self.keep), _move_names(self.moves)

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> "SavedOptions":
        """Take these options from a mapping that has others too."""
        return cls(**{each.name: values[each.name] for each in fields(cls)})


@dataclass(kw_only=True)
class ProcessOptions:
    """How one call carries the sweeps out. None of these changes a draw."""

    workers: int | None = option(None, "The number of threads, by default one for each core.")
    executor: Any = option(
        None,
        "An executor of concurrent.futures that runs the chains in place of threads, or a Dask "
        "client. With that and the partial sampler, each worker holds a shard of every chain.",
    )
    monitors: Iterable[Monitor] = option(
        (),
        "Functions from a fit of one chain to {name: number or array}, called at each recorded "
        "sweep. Their values go into the trace, with NaN where they give none.",
    )
    checkpoint: StrPath | None = option(
        None,
        "A file that the fit is saved to as it goes, at the end, and on SIGTERM. While one run "
        "writes it, another is refused. An earlier fit in that file stays until this one has "
        'finished, which is meanwhile saved under the same name with ".unfinished" added.',
    )
    checkpoint_every: int = option(100, "How many sweeps lie between two checkpoints.")
    progress: bool | None = option(
        None, "Whether to show a bar on standard error. None shows it in a terminal or a notebook."
    )

    def __post_init__(self) -> None:
        self.checkpoint_every = whole_number("checkpoint_every", self.checkpoint_every, 1)
        if self.workers is not None:
            whole_number("workers", self.workers, 1)
        self.monitors, self.executor = _monitors(self.monitors), _executor(self.executor)
        if self.checkpoint is not None:
            check_checkpoint(self.checkpoint)
        if self.progress is None:
            self.progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


@dataclass(kw_only=True)
class Options(ProcessOptions, SavedOptions, StartOptions):
    """All options of `fit`."""

    def __post_init__(self) -> None:
        for kind in (StartOptions, SavedOptions, ProcessOptions):
            kind.__post_init__(self)


def check_checkpoint(path: StrPath) -> None:
    """Refuse a file that cannot be written, or that holds anything but a fit."""
    target = check_writable(path)
    if target.exists() and target.stat().st_size > 0 and not is_saved_fit(target):
        raise CrosstopicError(f"{target}: this is not a saved fit, so no checkpoint replaces it")


def _move_names(moves: Any) -> str | tuple[str, ...]:
    """Return ``"auto"``, or the names of some moves in the order in which they are made."""
    if isinstance(moves, str) and moves in ("auto", "none"):
        return moves if moves == "auto" else ()
    several = isinstance(moves, Iterable) and not isinstance(moves, str)
    names = list(moves) if several else [] if moves is None else [moves]
    if unknown := [name for name in names if not (isinstance(name, str) and name in MOVE_NAMES)]:
        raise CrosstopicError(
            f"moves takes 'auto', 'none' or some of {list(MOVE_NAMES)}, not {unknown[0]!r}"
        )
    return tuple(name for name in MOVE_NAMES if name in names)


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
