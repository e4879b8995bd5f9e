"""A model's parameters: their roles, their priors, and the slice sampling of concentrations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.arrays.checks import require
from crosstopic.models.internal import (
    LARGEST_PRIOR,
    POSITIVE_FAMILIES,
    SMALLEST_PRIOR,
    Hyperprior,
    positive_array,
)

Floats = NDArray[np.float64]
Values = Mapping[str, Floats]
"""The value of each parameter, by its name or by its role."""

LogDensity = Callable[[Floats], Any]

# The log density of u = log x, so with the Jacobian, up to a constant.
_LOG_PRIORS: dict[str, Callable[..., Floats]] = {
    "Gamma": lambda u, concentration, rate: concentration * u - rate * np.exp(u),
    "LogNormal": lambda u, loc, scale: -(((u - loc) / scale) ** 2) / 2,
    "Exponential": lambda u, rate: u - rate * np.exp(u),
    "HalfNormal": lambda u, scale: u - (np.exp(u) / scale) ** 2 / 2,
    "InverseGamma": lambda u, concentration, rate: -concentration * u - rate * np.exp(-u),
}
_MEDIANS: dict[str, Callable[..., Floats]] = {
    "Gamma": lambda concentration, rate: scipy.special.gammaincinv(concentration, 0.5) / rate,
    "LogNormal": lambda loc, scale: np.exp(loc),
    "Exponential": lambda rate: np.log(2) / rate,
    "HalfNormal": lambda scale: scale * scipy.special.ndtri(0.75),
    "InverseGamma": lambda concentration, rate: (
        rate / scipy.special.gammaincinv(concentration, 0.5)
    ),
}

_LOG_LIMITS = np.log(SMALLEST_PRIOR), np.log(LARGEST_PRIOR)


@dataclass(frozen=True)
class Role:
    """A part that a parameter plays in a factor. By default, one positive concentration.

    Attributes
    ----------
    shape
        What a fixed value broadcasts to.
    sampled_shapes
        The shapes that a sampled value may have.
    families
        The priors that it can be sampled under.
    sliced
        Whether it is slice-sampled against the factor's term. If not, the factor draws it.
    start
        The limits of the value that a chain starts from.
    axes
        The names of a sampled value's axes.
    """

    shape: tuple[int, ...] = ()
    sampled_shapes: tuple[tuple[int, ...], ...] = ((),)
    families: tuple[str, ...] = POSITIVE_FAMILIES
    sliced: bool = True
    start: tuple[float, float] = (SMALLEST_PRIOR, LARGEST_PRIOR)
    axes: tuple[str, ...] = ("topic",)

    @property
    def positive(self) -> bool:
        """Whether its values must be positive. If not, they must have the whole ``shape``."""
        return "Normal" not in self.families

    def start_under(self, prior: Hyperprior) -> Floats:
        """Return the value that a chain starts from: near the prior's median."""
        if prior.family == "Normal":
            return np.array(prior.parameters["loc"])
        return np.asarray(np.clip(_MEDIANS[prior.family](**prior.parameters), *self.start))

    def check_fixed(self, name: str, value: Floats) -> None:
        """Refuse a fixed value that cannot play this role."""
        require(value.dtype == np.float64, name)
        if self.positive:
            positive_array(name, value)
            sizes = zip(value.shape[::-1], self.shape[::-1], strict=False)
            fits = all(size in (1, full) for size, full in sizes)
            require(value.ndim <= len(self.shape) and fits, name)
        elif np.isfinite(value).all():
            require(value.shape == self.shape, name)
        else:
            raise CrosstopicError(f"{name} must hold finite numbers")

    def check_sampled(self, name: str, prior: Hyperprior) -> None:
        """Refuse a prior that this role cannot be sampled under."""
        if prior.family not in self.families:
            raise CrosstopicError(
                f"site '{name}' has a {prior.family} prior, but the sampler knows only "
                f"{', '.join(self.families)}"
            )
        shapes = {each.shape for each in prior.parameters.values()}
        require(len(shapes) == 1, f"prior of {name}")
        if prior.shape not in self.sampled_shapes:
            wanted = " or ".join(
                f"the shape {each}" if each else "one value" for each in self.sampled_shapes
            )
            raise CrosstopicError(
                f"site '{name}' has the shape {prior.shape}; sample {wanted} instead"
            )


@dataclass(frozen=True, eq=False)
class Priors:
    """The name of the parameter that plays each role. Each is either ``fixed`` or ``sampled``."""

    roles: Mapping[str, str]
    fixed: Values
    sampled: Mapping[str, Hyperprior]

    def parameters(self, sampled: Values) -> dict[str, Floats]:
        """Return the value of each role that is fixed, or among a chain's sampled values."""
        values = {**sampled, **self.fixed}
        return {role: values[name] for role, name in self.roles.items() if name in values}

    def hyperprior(self, role: str) -> Hyperprior | None:
        """Return the prior of the parameter that plays a role, or None if that is fixed."""
        return self.sampled.get(self.roles[role])

    def roles_of(self, name: str) -> list[str]:
        """Return the roles that a parameter plays."""
        return [role for role, player in self.roles.items() if player == name]

    def check_values(self, values: Values) -> None:
        """Refuse a chain's sampled values unless they fit their priors."""
        require(set(values) == set(self.sampled), "sampled parameters")
        for name, prior in self.sampled.items():
            value = values[name]
            require(value.dtype == np.float64 and value.shape == prior.shape, name)
            require(np.isfinite(value) & ((value > 0) | (prior.family == "Normal")), name)


def draw_concentration(
    prior: Hyperprior, likelihood: LogDensity, value: Floats, generator: np.random.Generator
) -> Floats:
    """Return the next value of a positive parameter, given its log likelihood."""
    return np.asarray(np.exp(slice_sample(_posterior(prior, likelihood), np.log(value), generator)))


def slice_sample(log_density: LogDensity, start: Floats, generator: np.random.Generator) -> Floats:
    """Update independent coordinates by stepping out and shrinking (Neal, 2003)."""
    shape = np.shape(start)
    level = log_density(start) - generator.standard_exponential(shape)
    low = start - generator.random(shape)
    high = low + 1
    while np.any(inside := log_density(low) > level):
        low = low - inside
    while np.any(inside := log_density(high) > level):
        high = high + inside
    result, pending = start, np.ones(shape, bool)
    while pending.any():
        point = np.where(pending, low + (high - low) * generator.random(shape), result)
        # An interval that has shrunk to the start ends the search even under a degenerate density.
        accepted = pending & ((log_density(point) > level) | (high - low < 1e-12))
        result, pending = np.where(accepted, point, result), pending & ~accepted
        low, high = np.where(point < start, point, low), np.where(point < start, high, point)
    return result


def _posterior(prior: Hyperprior, likelihood: LogDensity) -> LogDensity:
    def log_density(logs: Floats) -> Any:
        density = _LOG_PRIORS[prior.family](logs, **prior.parameters) + likelihood(np.exp(logs))
        return np.where((logs >= _LOG_LIMITS[0]) & (logs <= _LOG_LIMITS[1]), density, -np.inf)

    return log_density
