"""Random numbers, and a draw from a row of weights."""

import numpy as np

from crosstopic.inference.kernels.compiling import Array, inlined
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
