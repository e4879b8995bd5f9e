"""Monitors put measures into `Fit.trace` while the chains run."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.measures.word_pairs import Pairs, WordPairs, choose_pairs, pair_cvl
from crosstopic.corpus import CrosstopicError
from crosstopic.inference import Fit
from crosstopic.inference.internal import fit_state, sweep_estimate, whole_number

TOP_WORD_CVL, FIXED_CVL = "cvl", "fixed_cvl"
"""The names in a trace. Only the second can compare chains."""


def cvl_monitor(
    pairs: Pairs | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
    cardinality: int = 5,
    name: str | None = None,
) -> Callable[[Fit], dict[str, float]]:
    """Return a monitor for `fit` that traces the mean CVL, without the cost of its bound.

    The options are those of `transfer`. Without ``pairs`` it follows each sweep's own top words,
    as ``cvl``. With them it records ``fixed_cvl``, by which `convergence` compares the chains.
    ``name`` gives the variable another name.
    """
    variable = name or (TOP_WORD_CVL if pairs is None else FIXED_CVL)
    cardinality = whole_number("cardinality", cardinality, 1)
    given = list(pairs) if isinstance(pairs, Iterator) else pairs
    return partial(_mean_cvl, variable, _PairChoice(given, source, target, cardinality))


@dataclasses.dataclass(frozen=True, eq=False)
class _PairChoice:
    """Looks fixed pairs up once for each corpus, and pickles alike before and after."""

    pairs: Pairs | None
    source: str | None
    target: str | None
    cardinality: int
    last: list[WordPairs] = dataclasses.field(default_factory=list)

    def of(self, result: Fit) -> WordPairs:
        chosen = next((each for each in self.last if each.corpus is result.corpus), None)
        if chosen is None:
            languages = self.source, self.target
            chosen = choose_pairs(result, self.pairs, *languages, self.cardinality, chain=0)
            self.last[:] = [] if self.pairs is None else [chosen]
        return chosen

    def __reduce__(self) -> tuple[Any, ...]:
        return _PairChoice, (self.pairs, self.source, self.target, self.cardinality)


def _mean_cvl(variable: str, choice: _PairChoice, result: Fit) -> dict[str, float]:
    return {variable: float(pair_cvl(sweep_estimate(result), choice.of(result)).mean())}


def monitor(
    function: Callable[[Fit], Any],
    *,
    sweeps: Iterable[int] | None = None,
    every: int | None = None,
    name: str | None = None,
    fields: Iterable[str] | None = None,
) -> Callable[[Fit], dict[str, Any]]:
    """Return a monitor for `fit` that records any measure at chosen sweeps, and NaN at the others.

    Parameters
    ----------
    function
        A function of a one-chain `Fit`. It may return a number or an array, a mapping of those, a
        DataFrame (the means of its float columns are recorded), or a result such as that of
        `adaptation` (its float fields are).
    sweeps, every
        The sweeps to record, or how many lie between them. They must be multiples of the fit's
        ``record_every``. By default, all recorded sweeps.
    name
        The name in the trace of a single value, by default the function's. For several, a prefix.
    fields
        Which columns or fields to record, if the function returns several.
    """
    if not callable(function):
        raise CrosstopicError(f"monitor needs a function of a Fit, not {function!r:.60}")
    if sweeps is not None and every is not None:
        raise CrosstopicError("give sweeps or every, not both")
    if sweeps is not None and not isinstance(sweeps, Iterable):
        raise CrosstopicError(f"sweeps must be a list of sweep numbers, not {sweeps!r}")
    chosen = None if sweeps is None else {whole_number("a sweep", each, 1) for each in sweeps}
    step = None if every is None else whole_number("every", every, 1)
    wanted = None if fields is None else [fields] if isinstance(fields, str) else list(fields)
    return partial(_record, function, chosen, step, name, wanted)


def _record(
    function: Callable[[Fit], Any],
    chosen: set[int] | None,
    step: int | None,
    name: str | None,
    wanted: list[str] | None,
    result: Fit,
) -> dict[str, Any]:
    _check_recorded([step] if step else chosen or (), fit_state(result).options.record_every)
    if result.num_sweeps % (step or 1) or not (chosen is None or result.num_sweeps in chosen):
        return {}
    value = function(result)
    if isinstance(value, Real):
        return {name or _name_of(function): float(value)}
    if isinstance(value, np.ndarray):
        return {name or _name_of(function): value}
    prefix = f"{name}_" if name else ""
    return {prefix + key: number for key, number in _numbers(value, wanted).items()}


def _check_recorded(sweeps: Iterable[int], record_every: int) -> None:
    if missed := [sweep for sweep in sweeps if sweep % record_every]:
        raise CrosstopicError(
            f"a monitor asks for sweep {min(missed)}, but the fit records every {record_every}; "
            "give fit a record_every that divides it"
        )


def _name_of(function: Any) -> str:
    name = str(getattr(getattr(function, "func", function), "__name__", ""))
    if not name.isidentifier():
        raise CrosstopicError("a monitor of a single number needs a name, as in name='retrieval'")
    return name


def _numbers(value: Any, wanted: list[str] | None) -> dict[str, float]:
    if isinstance(value, pd.DataFrame):
        kinds = ["number", "bool"] if wanted else "floating"
        value = value.select_dtypes(kinds).mean()
    elif dataclasses.is_dataclass(value):
        kind = Real if wanted else float
        value = {key: each for key, each in vars(value).items() if isinstance(each, kind)}
    if not isinstance(value, Mapping | pd.Series):
        raise CrosstopicError(f"a monitor cannot record a {type(value).__name__}; return numbers")
    numbers = {str(key): each for key, each in value.items()}
    if lacking := [key for key in wanted or () if key not in numbers]:
        raise CrosstopicError(f"the measure has no {lacking[0]!r}; it has {', '.join(numbers)}")
    return {key: numbers[key] for key in wanted or numbers}
