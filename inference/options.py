"""The options of `fit`, each with its default and its meaning.

This is their only declaration. `fit`, `Fit.resume` and `TopicModel` show them with `takes`, a saved
fit holds the `SavedOptions`, and the command line makes its flags from them. Its ``--help`` is to
be quick, so this module imports no numerical library.
"""

# ruff: noqa: RUF009 (`option` returns a dataclass field)

import numbers
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.options import option

Monitor = Callable[[Any], Mapping[str, Any]]
STARTS = ("auto", "linked", "random")
MOVE_NAMES = ("swap",)
KEEPABLE = ("assignments", "paths")
_MOST_SWEEPS, _CHECKPOINT_STEP = 1_000, 100


@dataclass(kw_only=True)
class StartOptions:
    """Which chains a new fit has."""

    num_sweeps: int | None = option(
        None,
        "How often each chain redraws every token. By default the chains stop once they have "
        f"settled, or else after {_MOST_SWEEPS:,} sweeps.",
        least=0,
        most=sys.maxsize,
    )
    num_chains: int = option(4, "How many independent chains there are.", least=1, most=sys.maxsize)
    init: Any = option(
        "auto",
        '"random"; "linked" to fit the linked documents first and then add the rest; "auto" to '
        "choose; or an earlier fit with as many topics, on this or another corpus.",
    )

    def __post_init__(self) -> None:
        _check_limits(self, StartOptions)
        is_fit = hasattr(type(self.init), "resume")
        if not is_fit and not (isinstance(self.init, str) and self.init in STARTS):
            raise CrosstopicError(
                f"init must be 'auto', 'linked', 'random' or a Fit, not {self.init!r}"
            )

    @property
    def most_sweeps(self) -> int:
        """The sweeps that are planned."""
        return _MOST_SWEEPS if self.num_sweeps is None else self.num_sweeps


@dataclass(kw_only=True)
class SavedOptions:
    """How a fit samples and what it records. It keeps these, and is resumed with them."""

    seed: int = option(
        0,
        "With the model, the corpus, the start, the moves and the sampler, it decides every draw.",
        least=0,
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
        choices=("collapsed", "partial"),
    )
    until: str | None = option(
        None,
        '"settled" stops once the log joint has all but ceased to rise, which is tested every 50 '
        "sweeps from 200 on, or from 500 on with a lexicon or a background. The number of sweeps "
        "is then the most that are run.",
        choices=("settled", None),
    )
    record_every: int = option(10, "How many sweeps lie between two draws of the trace.", least=1)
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
        _check_limits(self, SavedOptions)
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

    workers: int | None = option(
        None, "The number of threads, by default one for each core.", least=1
    )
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
    checkpoint: str | os.PathLike[str] | None = option(
        None,
        "A file that the fit is saved to as it goes, at the end, and on SIGTERM. While one run "
        "writes it, another is refused. An earlier fit in that file stays until this one has "
        'finished, which is meanwhile saved under the same name with ".unfinished" added.',
    )
    checkpoint_every: int | None = option(
        None,
        f"How many sweeps lie between two checkpoints. By default {_CHECKPOINT_STEP}, or as many "
        "times that as take a minute.",
        least=1,
    )
    progress: bool | None = option(
        None, "Whether to show a bar on standard error. None shows it in a terminal or a notebook."
    )

    def __post_init__(self) -> None:
        _check_limits(self, ProcessOptions)
        self.monitors, self.executor = _monitors(self.monitors), _executor(self.executor)
        if self.progress is None:
            self.progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())

    @property
    def checkpoint_step(self) -> int:
        """The sweeps after which a checkpoint may be due."""
        return self.checkpoint_every or _CHECKPOINT_STEP


@dataclass(kw_only=True)
class Options(ProcessOptions, SavedOptions, StartOptions):
    """All options of `fit`."""

    def __post_init__(self) -> None:
        for kind in (StartOptions, SavedOptions, ProcessOptions):
            kind.__post_init__(self)


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    """Return an option that must be a whole number from ``least`` to ``most``."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise CrosstopicError(f"{name} must be a whole number from {least} up, not {value!r}")
    if most is not None and int(value) > most:
        raise CrosstopicError(f"{name} must be at most {most:,}")
    return int(value)


def _check_limits(options: Any, kind: Any) -> None:
    """Hold the options of one class to the ``least``, ``most`` and ``choices`` that it declares."""
    for each in fields(kind):
        name, limits, value = each.name, each.metadata, getattr(options, each.name)
        if value is None and each.default is None:
            continue
        if "least" in limits:
            setattr(options, name, whole_number(name, value, limits["least"], limits.get("most")))
        if "choices" in limits and not (isinstance(value, str) and value in limits["choices"]):
            wanted = " or ".join(map(repr, limits["choices"]))
            raise CrosstopicError(f"{name} must be {wanted}, not {value!r}")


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
