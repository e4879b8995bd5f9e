"""The knots and the period of a spline, where formulaic's own choice gives another model."""

from typing import Any

import numpy as np

from crosstopic.models.features.covariates import Floats

NAMES = ("bs", "cr", "cc")
# Quarters, weekdays, months, hours, days of a month, weeks, minutes, degrees and days of a year.
_CYCLES = (4, 7, 12, 24, 31, 52, 53, 60, 360, 365, 366)


def place_knots(
    name: str, values: Floats, options: dict[str, Any], state: dict[str, Any], *, is_date: bool
) -> None:
    """Fill a new spline's ``state``, from which formulaic takes its knots ever after."""
    from formulaic.transforms import TRANSFORMS

    options, distinct = dict(options), np.unique(values)
    if name == "cc":
        options |= _cycle(distinct, options, is_date)
        lower, upper = options["lower_bound"], options["upper_bound"]
        values = lower + (values - lower) % (upper - lower)
        distinct = np.unique(values)
    if options.get("knots") is not None:
        options["knots"] = sorted(np.ravel(options["knots"]).tolist())
        lower, upper = (
            options.get("lower_bound", distinct[0]),
            options.get("upper_bound", distinct[-1]),
        )
        if outside := [knot for knot in options["knots"] if not lower < knot < upper]:
            raise ValueError(f"the knot {outside[0]:g} is not between {lower:g} and {upper:g}")
    TRANSFORMS[name](values, _state=state, **options)
    # Knots lie at quantiles, which coincide where many values are equal, as a count's zeros are.
    degree = options.get("degree", 3) if name == "bs" else 0
    knots = state["knots"][degree : len(state["knots"]) - degree]
    if options.get("df") and len(set(knots)) < len(knots):
        state.clear()
        TRANSFORMS[name](distinct, _state=state, **options)


def _cycle(distinct: Floats, options: dict[str, Any], is_date: bool) -> dict[str, float]:
    """Return the bounds of one period. Its end is its start again, so January is not December."""
    lower, upper = options.get("lower_bound"), options.get("upper_bound")
    if is_date:
        lower = np.floor(distinct[0]) if lower is None else lower
        return {"lower_bound": lower, "upper_bound": lower + 1 if upper is None else upper}
    lower = distinct[0] if lower is None else lower
    if upper is None:
        upper = distinct[-1] + np.median(np.diff(distinct)) if len(distinct) > 1 else lower + 1
        if (distinct == distinct.round()).all():
            upper = distinct[-1] + 1
            if upper - lower not in _CYCLES:
                raise ValueError(
                    f"its values run from {lower:g} to {distinct[-1]:g}, which is no whole week, "
                    "year or the like; give the period, as lower_bound=1, upper_bound=13 for months"
                )
    return {"lower_bound": lower, "upper_bound": upper}
