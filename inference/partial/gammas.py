"""Counter-based random streams, and exact Gamma draws from them."""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from crosstopic.inference.kernels.compiler import Array, inlined
from crosstopic.inference.kernels.draws import scramble
from crosstopic.inference.kernels.vectors import WIDE, ZERO, folded_product, load, nonzero_lanes
from crosstopic.inference.partial.arrays import Scratch

STRIDE = 0xA0761D6478BD642F
"""What wyrand adds to its counter for each draw."""

EDGES, NODES, GROUPS = range(3)
"""The families of streams."""

NEGLIGIBLE = 1e-30
"""Smaller weights are stored as zero, since their products would be slow subnormal numbers."""

_MOST_EXPONENTIALS = 8  # summing more is slower than one draw by rejection
_LOW_BITS = 2**31 - 1
_SQRT_HALF_BITS = 0x3F3504F3
_ONE, _LOG_TWO = np.float32(1), np.float32(math.log(2))
_ATANH = tuple(np.float32(2 / power) for power in (9, 7, 5, 3, 1))
_EXP = tuple(np.float32(1 / math.factorial(power)) for power in range(6, -1, -1))


@inlined
def open_stream(stream: Array, generator: np.uint64, family: int, number: int) -> None:
    """Start the stream that a sweep has for one edge, node or group, whichever thread asks."""
    stream[0] = scramble(scramble(generator + np.uint64(family)) + np.uint64(number))


@inlined
def _bits_at(counter: np.uint64) -> np.uint64:
    bits: np.uint64 = folded_product(counter, counter ^ np.uint64(0xE7037ED1A0B428DB))
    return bits


@inlined
def open_uniform(stream: Array) -> float:
    """Draw from (0, 1) with 32 bits, so that minus its logarithm is at least 1e-10."""
    stream[0] += np.uint64(STRIDE)
    return float((np.int64(_bits_at(stream[0]) >> np.uint64(32)) + 0.5) * 2.0**-32)


@inlined
def two_uniforms(stream: Array) -> tuple[np.float32, np.float32]:
    """Draw twice from [0, 1), each time with all 24 bits of a float."""
    stream[0] += np.uint64(STRIDE)
    bits, unit = _bits_at(stream[0]), np.float32(2**-24)
    high, low = np.int32(bits >> np.uint64(40)), np.int32(bits & np.uint64(2**24 - 1))
    return np.float32(high) * unit, np.float32(low) * unit


@inlined
def large_gamma(stream: Array, shape: float) -> float:
    """Draw with a shape of at least 1 (Marsaglia and Tsang, 2000), from polar normals."""
    centre = shape - 1 / 3
    while True:
        across, up = 2 * open_uniform(stream) - 1, 2 * open_uniform(stream) - 1
        radius = across * across + up * up
        if radius >= 1:
            continue
        square = -2 * math.log(radius) / radius * across * across
        root = 1 + math.copysign(math.sqrt(square / (9 * centre)), across)
        if root <= 0:
            continue
        cube, chance = root * root * root, open_uniform(stream)
        if chance < 1 - 0.0331 * square * square:
            return centre * cube
        if math.log(chance) < square / 2 + centre * (1 - cube + math.log(cube)):
            return centre * cube


@inlined
def log_gamma(stream: Array, shape: float) -> float:
    """Return the logarithm of a draw of any shape. It cannot underflow."""
    return math.log(large_gamma(stream, shape + 1)) + math.log(open_uniform(stream)) / shape


@inlined
def whole_gamma(stream: Array, count: int) -> float:
    """Draw with a whole number as the shape."""
    if count > _MOST_EXPONENTIALS:
        return large_gamma(stream, float(count))
    product = open_uniform(stream)
    for _ in range(1, count):
        product *= open_uniform(stream)
    return -math.log(product)


@inlined
def _power(gap: np.float32, exponent: np.float32) -> np.float32:
    """Return (1 - gap) ** exponent, at most 1, in plain arithmetic that LLVM can vectorise."""
    bits = np.float32(max(_ONE - gap, np.float32(2**-24))).view(np.int32)
    octave = np.int32(np.int32(bits - _SQRT_HALF_BITS) >> 23)
    reduced = np.int32(bits - (octave << 23)).view(np.float32) - _ONE
    excess = -gap if octave == 0 else reduced  # 1 - gap has lost a small gap's digits
    ratio, series = excess / (excess + np.float32(2)), ZERO
    for term in _ATANH:
        series = series * (ratio * ratio) + term
    log = (series * ratio + np.float32(octave) * _LOG_TWO) * exponent
    log = min(max(log, np.float32(-75)), ZERO)
    octave = np.int32(log * np.float32(1 / math.log(2)) - np.float32(0.5))
    rest, series = log - np.float32(octave) * _LOG_TWO, ZERO
    for term in _EXP:
        series = series * rest + term
    return np.float32(series * np.int32((octave + 127) << 23).view(np.float32))


@inlined
def _settle(stream: Array, shape: float, first_bits: int, second_bits: int) -> float:
    """Test a doubtful proposal in full, and draw afresh if it fails."""
    share = ((first_bits & _LOW_BITS) + 0.5) * 2.0**-31 * (1 + shape / math.e)
    chance = 1 - ((second_bits & _LOW_BITS) + 0.5) * 2.0**-31
    if share < shape / math.e:
        value = -math.log(share / shape)
        log_ratio = (shape - 1) * math.log(value)
    else:
        value = math.exp(math.log1p(shape / math.e - share) / shape)
        log_ratio = -value
    return value if math.log(chance) <= log_ratio else math.exp(log_gamma(stream, shape))


@inlined
def small_gammas(scratch: Scratch, shape: float, table: Array, row: int) -> None:
    """Fill a row with draws of a shape below 1, by algorithm GS of Ahrens and Dieter (1974).

    All are proposed at once, and all but about 1.4 times ``shape`` of them pass a quick test.
    """
    width, counter = table.shape[1], scratch.stream[0]
    for topic in range(width):
        counter += np.uint64(STRIDE)
        scratch.bits[topic] = _bits_at(counter)
    scratch.stream[0] = counter
    tail, exponent = np.float32(shape / math.e), np.float32(1 / shape)
    unit, firsts, seconds = np.float32(2**-31), scratch.halves[:width], scratch.halves[width:]
    for topic in range(width):
        share = (np.float32(np.int32(firsts[topic] & _LOW_BITS)) + np.float32(0.5)) * unit
        chance = np.float32(np.int32(seconds[topic] & _LOW_BITS)) * unit
        gap = share * (_ONE + tail) - tail
        value = _power(gap, exponent)
        table[row, topic] = value if value > np.float32(NEGLIGIBLE) else ZERO
        scratch.doubtful[topic] = (gap < ZERO) | (chance < value)
    for block in range(0, width, WIDE):
        lanes = nonzero_lanes(load(scratch.doubtful, (block,), WIDE))
        while lanes:
            topic, lanes = block + trailing_zeros(lanes), lanes & (lanes - 1)
            drawn = _settle(scratch.stream, shape, firsts[topic], seconds[topic])
            table[row, topic] = drawn if drawn > NEGLIGIBLE else 0.0
