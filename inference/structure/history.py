"""What a run records, as an xarray Dataset over (chain, draw)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import ignored_warnings

if TYPE_CHECKING:
    import xarray

Record = dict[str, Any]
KEEPABLE = ("assignments", "paths")
RESERVED_NAMES = ("log_joint", *KEEPABLE, "chain", "draw", "topic", "token")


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
            view = values.view()
            view.flags.writeable = False
            data[name] = (("chain", "draw", *own), view)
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
