"""The Hamiltonian step that updates the coefficients of labels and of features (Neal, 2011)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crosstopic.inference.arrays.priors import Floats


def hamiltonian_step(
    log_density: Callable[[Floats], tuple[Any, Floats]],
    start: Floats,
    times_root: Callable[[Floats], Floats],
    times_transpose: Callable[[Floats], Floats],
    step_sizes: Floats,
    num_steps: int,
    generator: np.random.Generator,
) -> Floats:
    """Move each block of a position along a leapfrog path, or leave it where it is.

    Blocks lie along the first axis. They are independent, and each has its own Metropolis test.

    Parameters
    ----------
    log_density
        Returns a position's (block,) log densities, and their gradient.
    times_root, times_transpose
        Multiply by R and by Rᵀ, where Rᵀ R is the inverse of the mass matrix.
    step_sizes : (block,) array
        Neither these nor R may depend on ``start``.
    """
    within = tuple(range(1, start.ndim))
    steps, position = np.expand_dims(step_sizes, within), start
    momentum = generator.standard_normal(start.shape)
    density, gradient = log_density(position)
    level = density - (momentum**2).sum(within) / 2
    for _ in range(num_steps):
        momentum += steps / 2 * times_root(gradient)
        position = position + steps * times_transpose(momentum)
        density, gradient = log_density(position)
        momentum += steps / 2 * times_root(gradient)
    level -= generator.standard_exponential(len(start))
    accepted = density - (momentum**2).sum(within) / 2 > level
    return np.where(np.expand_dims(accepted, within), position, start)
