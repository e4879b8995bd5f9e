"""One exact update of the weights Λ of a multinomial logistic regression on table counts l.

Given u_r ~ Gamma(Σ_k l_rk) / Σ_k exp(η_rk), with η = X Λᵀ, the topics are independent Poisson
regressions: Σ_r l_rk η_rk − u_r exp(η_rk). Each takes a Hamiltonian step with its own Metropolis
test. Its mass matrix Σ_r l_rk x_r x_rᵀ is close to its curvature, and does not depend on Λ.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosstopic.inference.structure.factors.features.kernels import add_information
from crosstopic.inference.structure.model import Floats

Singles = NDArray[np.float32]

LEAPFROG_STEPS = 3
CELLS_PER_FEATURE = 24  # of a topic's counts, that its mass matrix is estimated from
_CELLS_AT_ONCE = 65_536
# A quarter turn gives an independent draw. Shorter steps get a chain out of the tails.
_STEP_SIZES, _STEP_SHARES = np.array([0.5, 0.25, 0.06]), np.array([0.8, 0.15, 0.05])


def generator_state(generator: np.random.Generator) -> NDArray[np.uint64]:
    """Return a fresh state for a kernel's own generator."""
    return generator.integers(2**64, size=1, dtype=np.uint64)


@dataclass(frozen=True, eq=False)
class Regression:
    """A (row, feature) matrix, and the (topic, feature) Normal prior of its weights.

    Sums over the rows are in single precision, like the sweeps' α.
    """

    matrix: Singles
    sizes: Singles  # (row,) squared lengths, with the columns on one scale
    gram: Floats  # (feature, feature) the rows' mean outer product
    location: Floats
    precision: Floats

    @classmethod
    def of(cls, matrix: Floats, location: Floats, scale: Floats) -> "Regression":
        """Prepare what all updates have in common."""
        gram = matrix.T @ matrix / len(matrix)
        sizes = np.einsum("rf,rf,f->r", matrix, matrix, 1 / np.maximum(np.diag(gram), 1e-300))
        return cls(matrix.astype(np.float32), sizes.astype(np.float32), gram, location, scale**-2)

    def update(
        self, weights: Floats, offsets: Floats, tables: Singles, generator: np.random.Generator
    ) -> Floats:
        """Return the next weights, given (row, topic) table counts and (topic,) offsets of η."""
        with np.errstate(all="ignore"):  # a step that overflows is rejected
            exposures = np.log(generator.gamma(tables.sum(axis=1, dtype=np.float64)))
            exposures -= self._log_totals(weights, offsets)
            poisson = _Poisson(self, exposures.astype(np.float32), offsets, self._moments(tables))
            weights = poisson.hamiltonian_step(weights, self._root(tables, generator), generator)
        return weights + self._common_shift(weights, generator)

    def pieces(self) -> list[slice]:
        """Cut the rows so that a (row, topic) array stays in the processor's cache."""
        step = max(16, _CELLS_AT_ONCE // len(self.location))
        return [slice(start, start + step) for start in range(0, len(self.matrix), step)]

    def _log_totals(self, weights: Floats, offsets: Floats) -> Floats:
        totals, singles = np.empty(len(self.matrix)), weights.astype(np.float32)
        for piece in self.pieces():
            logits = singles @ self.matrix[piece].T
            logits += offsets.astype(np.float32)[:, None]
            logits -= (peaks := logits.max(axis=0))
            totals[piece] = peaks + np.log(np.exp(logits, out=logits).sum(axis=0))
        return totals

    def _moments(self, tables: Singles) -> Floats:
        moments = np.zeros(self.location.shape)
        for piece in self.pieces():
            moments += tables[piece].T @ self.matrix[piece]
        return moments

    def _root(self, tables: Singles, generator: np.random.Generator) -> Floats:
        """Return each topic's R, such that Rᵀ R is the inverse of its mass matrix."""
        num_topics, size = self.location.shape
        information = np.zeros((num_topics, size, size))
        rates = CELLS_PER_FEATURE * max(size, 16) / np.maximum(self.sizes @ tables, 1.0)
        state = generator_state(generator)
        add_information(tables, self.matrix, self.sizes, rates, state, information)
        information += self.gram  # a topic without tables has some curvature too
        diagonal = np.einsum("kff->kf", information)
        diagonal += 1e-6 * diagonal + self.precision
        return np.asarray(np.linalg.inv(np.linalg.cholesky(information)), np.float64)

    def _common_shift(self, weights: Floats, generator: np.random.Generator) -> Floats:
        """Draw what may be added to all topics' weights, which only the prior can tell."""
        total = self.precision.sum(axis=0)
        mean = (self.precision * (self.location - weights)).sum(axis=0) / total
        return np.asarray(mean + generator.standard_normal(len(total)) / np.sqrt(total))


@dataclass(frozen=True, eq=False)
class _Poisson:
    """The topics' independent posteriors, given the (row,) log u."""

    regression: Regression
    exposures: Singles
    offsets: Floats
    moments: Floats

    def hamiltonian_step(
        self, weights: Floats, root: Floats, generator: np.random.Generator
    ) -> Floats:
        """Move each topic along a path, in coordinates in which its mass is 1, or leave it."""
        steps = generator.choice(_STEP_SIZES, (len(weights), 1), p=_STEP_SHARES)
        momentum, position = generator.standard_normal(weights.shape), weights
        density, gradient = self._density(position)
        level = density - (momentum**2).sum(axis=1) / 2
        for _ in range(LEAPFROG_STEPS):
            momentum += steps / 2 * np.einsum("kij,kj->ki", root, gradient)
            position = position + steps * np.einsum("kij,ki->kj", root, momentum)
            density, gradient = self._density(position)
            momentum += steps / 2 * np.einsum("kij,kj->ki", root, gradient)
        level -= generator.standard_exponential(len(weights))
        accepted = density - (momentum**2).sum(axis=1) / 2 > level
        return np.where(accepted[:, None], position, weights)

    def _density(self, weights: Floats) -> tuple[Any, Any]:
        """Return each topic's log density, and its gradient."""
        regression, singles = self.regression, weights.astype(np.float32)
        total, expected = np.zeros(len(weights)), np.zeros(weights.shape)
        offsets = self.offsets.astype(np.float32)[:, None]
        for piece in regression.pieces():
            means = singles @ regression.matrix[piece].T
            means += self.exposures[piece]
            means += offsets
            np.exp(means, out=means)
            total += means.sum(axis=1)
            expected += means @ regression.matrix[piece]
        away = weights - regression.location
        # Both large terms take the rounded weights, so that the rounding cancels.
        density = (self.moments * singles - regression.precision * away**2 / 2).sum(axis=1) - total
        return density, self.moments - expected - regression.precision * away
