"""What a prior may be: a number, an array, or one of a few distributions."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus import CrosstopicError

Prior: TypeAlias = Any
"""A number, an array, a NumPyro distribution, or the value of one of the program's own sites."""

MAX_TOPICS = 10_000
SMALLEST_PRIOR, LARGEST_PRIOR = 1e-10, 1e10
"""Within these, a product of two priors over a count stays inside single precision."""

FAMILIES = {
    "Gamma": ("concentration", "rate"),
    "LogNormal": ("loc", "scale"),
    "Exponential": ("rate",),
    "HalfNormal": ("scale",),
    "InverseGamma": ("concentration", "rate"),
    "Normal": ("loc", "scale"),
}
POSITIVE_FAMILIES = tuple(family for family in FAMILIES if family != "Normal")


@dataclass(frozen=True, eq=False)
class Hyperprior:
    """A distribution by name and parameters, which all have the shape of its value."""

    family: str
    parameters: Mapping[str, NDArray[np.float64]]

    def __post_init__(self) -> None:
        if tuple(self.parameters) != FAMILIES.get(self.family):
            raise CrosstopicError(f"{self.family} with {list(self.parameters)} is no known prior")
        for name, values in self.parameters.items():
            if not np.all(np.isfinite(values) & ((values > 0) | (name == "loc"))):
                kind = "finite" if name == "loc" else "positive and finite"
                raise CrosstopicError(f"the {name} of a {self.family} prior must be {kind}")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a value."""
        return next(iter(self.parameters.values())).shape


def check_num_topics(num_topics: Any) -> None:
    """Refuse a number of topics that is not a whole number within the limits."""
    whole = isinstance(num_topics, numbers.Integral) and not isinstance(num_topics, bool)
    if not whole or not 1 <= num_topics <= MAX_TOPICS:
        raise CrosstopicError(
            f"num_topics must be a whole number from 1 to {MAX_TOPICS:,}, not {num_topics!r}"
        )


def positive_array(name: str, value: Any) -> NDArray[np.float64]:
    """Return a fixed prior as an array, or refuse it."""
    try:
        values = np.array(value, np.float64)
    except OverflowError:
        values = np.array(np.inf)
    except (TypeError, ValueError):
        values = None
    if values is None or values.size == 0 or isinstance(value, str | bool | None):
        raise CrosstopicError(
            f"{name} must be a positive number, an array of them or a NumPyro distribution, "
            f"not {value!r}"
        )
    outside = values[~((values >= SMALLEST_PRIOR) & (values <= LARGEST_PRIOR))]
    if outside.size:
        raise CrosstopicError(
            f"{name} must be positive, from {SMALLEST_PRIOR:g} to {LARGEST_PRIOR:g}, "
            f"not {outside[0]:g}"
        )
    return values
