"""What a fit records over (chain, draw), and whether its log joints still drift or only wander."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import ignored_warnings
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Floats
from crosstopic.inference.options import KEEPABLE

if TYPE_CHECKING:
    import xarray

Record = dict[str, Any]
RESERVED_NAMES = ("log_joint", *KEEPABLE, "chain", "draw", "topic", "token")


CHECK_EVERY = 50
FEW_DRAWS = 20
FEWEST_SETTLED_SWEEPS = 200  # In a shorter run, a slow climb hides in the noise.
_FEWEST_WITH_PATHS = 500  # These seldom move, so the climb is slower still.
# In nats per token. Chains on real text creep up by about half of this whenever their length
# doubles, for thousands of sweeps, and different modes lie as far apart.
_NEGLIGIBLE_DRIFT = 0.02
# Three times as many sweeps have raised held-out scores by at most about as much as this rise.
_LAST_RISE = 0.01
_LEVEL, _CAUTIOUS_LEVEL = 0.002, 0.05


@dataclass(frozen=True, eq=False)
class History:
    """The recorded sweeps, and each variable with the axes (chain, draw, ...)."""

    draws: NDArray[np.int64]
    variables: Mapping[str, NDArray[Any]]

    @classmethod
    def empty(cls, num_chains: int) -> "History":
        """Return the history before any record."""
        return cls(np.zeros(0, np.int64), {"log_joint": np.zeros((num_chains, 0))})

    def extended(self, records: Sequence[tuple[int, Sequence[Record]]]) -> "History":
        """Append each sweep's records by chain. A variable is NaN wherever it was not recorded."""
        if not records:
            return self
        old_size, num_chains = len(self.draws), len(records[0][1])
        shape = (num_chains, old_size + len(records))
        variables: dict[str, NDArray[Any]] = {}

        def table(name: str, value_shape: tuple[int, ...]) -> NDArray[Any]:
            if name not in variables:
                kind: type
                blank, kind = (-1, np.int32) if name in KEEPABLE else (np.nan, np.float64)
                kind = np.float32 if len(value_shape) > 1 else kind  # a matrix, in half the room
                variables[name] = np.full((*shape, *value_shape), blank, kind)
            return variables[name]

        for name, values in self.variables.items():
            table(name, values.shape[2:])[:, :old_size] = values
        for draw, (_, by_chain) in enumerate(records, start=old_size):
            for chain, record in enumerate(by_chain):
                for name, value in record.items():
                    values = table(name, np.shape(value))
                    if values.shape[2:] != np.shape(value):
                        raise CrosstopicError(
                            f"a monitor returns '{name}' with the shape {np.shape(value)}, but it "
                            f"had {values.shape[2:]} before"
                        )
                    values[chain, draw] = value
        return History(np.append(self.draws, [sweep for sweep, _ in records]), variables)

    def dataset(
        self, attributes: Mapping[str, Any], axes: Mapping[str, tuple[str, ...]]
    ) -> "xarray.Dataset":
        """Return the history for ArviZ, with the parameters' ``axes``. Its arrays are read-only."""
        import xarray

        data = {}
        for name, values in self.variables.items():
            unnamed = tuple(f"{name}_dim_{axis}" for axis in range(values.ndim - 2))
            own = ("token",) if name in KEEPABLE else axes.get(name, unnamed)
            frozen = values.view()
            frozen.flags.writeable = False
            data[name] = (("chain", "draw", *own), frozen)
        coordinates = {"chain": np.arange(len(self.variables["log_joint"])), "draw": self.draws}
        dataset = xarray.Dataset(data, coordinates, dict(attributes))
        if "topic" in dataset.dims:
            dataset = dataset.assign_coords(topic=np.arange(dataset.sizes["topic"]))
        return dataset


def import_arviz() -> Any:
    """Return ArviZ, without the notice about its next version that 0.23 prints on import."""
    with ignored_warnings("arviz", FutureWarning):
        try:
            import arviz
        except OSError:  # 0.23 notes the day of that notice in a cache folder, which may be locked.
            from unittest.mock import patch

            with TemporaryDirectory() as folder, patch("platformdirs.user_cache_dir") as cache:
                cache.return_value = folder
                import arviz
    return arviz


def earliest_stop(layout: Layout) -> int:
    """Return how many sweeps a fit needs before `has_settled` can be trusted."""
    return FEWEST_SETTLED_SWEEPS if layout.forest.is_flat else _FEWEST_WITH_PATHS


def has_settled(log_joints: Floats, layout: Layout, num_sweeps: int) -> bool:
    """Tell whether more sweeps would change little, given a run's (chain, draw) log joints.

    It is not enough that no trend is significant, since noise can hide a steady rise. The chains'
    mean must also have risen by next to nothing, both now and a tenth of the run earlier.
    """
    if num_sweeps < earliest_stop(layout):
        return False
    num_tokens = len(layout.tokens.words)
    mean, size = log_joints.mean(axis=0) / num_tokens, log_joints.shape[1]
    return is_level(log_joints, num_tokens, num_sweeps) and all(
        drift(mean[end // 2 : end])[0] < _LAST_RISE for end in (size, size - size // 10)
    )


def is_level(log_joints: Floats, num_tokens: int, num_sweeps: int) -> bool:
    """Tell whether a run is long enough to judge, and shows not even a weak sign of a trend."""
    if num_sweeps < FEWEST_SETTLED_SWEEPS or log_joints.shape[1] < FEW_DRAWS:
        return False
    return not trends(log_joints, num_tokens, cautious=True)[1]


def trends(
    log_joints: Floats, num_tokens: int, cautious: bool = False
) -> tuple[pd.DataFrame, bool]:
    """Test the second half of each chain, and their mean, in which a shared drift stands out.

    Returns a row for each chain, and whether anything trends.
    """
    per_token = log_joints[:, log_joints.shape[1] // 2 :] / num_tokens
    series = [*per_token, per_token.mean(axis=0)]
    table = pd.DataFrame([drift(values) for values in series], columns=["drift", "p_value"])
    # A handful of draws proves little, and then a missed trend is the worse mistake.
    level = _CAUTIOUS_LEVEL if cautious or 2 * per_token.shape[1] < FEW_DRAWS else _LEVEL
    table["trending"] = (table["p_value"] < level) & (table["drift"].abs() > _NEGLIGIBLE_DRIFT)
    return table.iloc[:-1].rename_axis("chain"), bool(table["trending"].any())


def drift(values: Floats) -> tuple[float, float]:
    """Return a least-squares line's rise from the first value to the last, and its p-value.

    The residuals count as a first-order autoregression, which widens the slope's error by
    √((1 + ρ) / (1 − ρ)). The test is two-sided, and needs at least three evenly spaced values.
    """
    size = len(values)
    steps, centred = np.linspace(-0.5, 0.5, size), values - values.mean()
    rise = float(steps @ centred / (steps @ steps))
    residuals = centred - rise * steps
    squares = float(residuals @ residuals)
    if squares == 0:
        return rise, float(rise == 0)
    correlation = residuals[1:] @ residuals[:-1] / squares
    # Taking out a line biases ρ down by about this much. The cap leaves one effective value.
    correlation = np.clip(correlation + (2 + 5 * correlation) / size, 0, (size - 1) / (size + 1))
    variance = squares / (size - 2) / (steps @ steps) * (1 + correlation) / (1 - correlation)
    return rise, float(2 * scipy.special.stdtr(size - 2, -abs(rise) / np.sqrt(variance)))
