"""Random numbers, a draw from a row of weights, and a walk over permutations."""

import math

import numpy as np
from numpy.typing import NDArray

from crosstopic.inference.kernels.compiler import Array, inlined, kernel
from crosstopic.inference.kernels.vectors import (
    WIDE,
    ZERO,
    count_up_to,
    folded_product,
    lane,
    load,
    opaque,
    running_sum,
    zeros,
)


@inlined
def scramble(value: np.uint64) -> np.uint64:
    """Mix 64 bits with the output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inlined
def uniform(generators: Array, chain: int) -> np.float32:
    """Draw from [0, 1) with all 24 bits of a float, by Wang Yi's generator wyrand."""
    generators[chain] += np.uint64(0xA0761D6478BD642F)
    bits = folded_product(generators[chain], generators[chain] ^ np.uint64(0xE7037ED1A0B428DB))
    return np.float32(np.int32(bits >> np.uint64(40))) * np.float32(2**-24)


@inlined
def pick(weights: Array, row: tuple[int, ...], length: int, share: np.float32) -> int:
    """Return the position that ``share`` of the way through a row of weights falls on.

    The row is summed lane by lane, so only one lane is searched. Rounding can carry the share past
    the last weight, and then the result is ``length`` or more.
    """
    lane_sums, block = zeros(WIDE), 0
    while block < length:
        lane_sums = lane_sums + load(weights, row + (block,), WIDE)  # noqa: RUF005 (Numba)
        block = opaque(block + WIDE)
    ends = running_sum(lane_sums)
    rest = share * lane(ends, WIDE - 1)
    position: int = min(count_up_to(ends, rest), WIDE - 1)
    rest -= lane(ends, position - 1) if position else ZERO
    while position < length:
        rest -= weights[row + (position,)]  # noqa: RUF005
        if rest < ZERO:
            break
        position += WIDE
    return position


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


def generator_state(generator: np.random.Generator) -> NDArray[np.uint64]:
    """Return a fresh state for a kernel's own generator."""
    return generator.integers(2**64, size=1, dtype=np.uint64)
