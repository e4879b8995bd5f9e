"""A Metropolis walk over permutations."""

import math

from crosstopic.inference.kernels.compiling import Array, kernel
from crosstopic.inference.kernels.draws import uniform


@kernel
def walk(scores: Array, numbers: Array, generator: Array, num_steps: int) -> None:
    """Swap pairs of ``numbers``, reversibly for the density exp Σ_j scores[j, numbers[j]]."""
    size = len(numbers)
    for _ in range(num_steps):
        one = int(float(uniform(generator, 0)) * size)
        other = int(float(uniform(generator, 0)) * size)
        gain = scores[one, numbers[other]] + scores[other, numbers[one]]
        gain -= scores[one, numbers[one]] + scores[other, numbers[other]]
        # Below -17, the chance is less than a uniform draw of 24 bits can tell from none.
        if gain >= 0 or (gain > -17 and uniform(generator, 0) < math.exp(gain)):
            numbers[one], numbers[other] = numbers[other], numbers[one]
