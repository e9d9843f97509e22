"""Exact float32 arithmetic on Python floats."""

import math
import struct
import sys

FLOAT32_MAX = (2 - 2**-23) * 2.0**127
FLOAT64_MAX = sys.float_info.max
INT_MAX = 2.0**53 - 1  # every whole number up to here is a float64

_FLOAT = struct.Struct("<f")
_BITS = struct.Struct("<i")


def round32(value: float) -> float:
    """The nearest float32, which is infinite past the float32 range."""
    try:
        rounded: float = _FLOAT.unpack(_FLOAT.pack(value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)
    return rounded


def next32(value: float) -> float:
    """The float32 just above the float32 `value`."""
    (bits,) = _BITS.unpack(_FLOAT.pack(value + 0.0))  # the addition turns -0.0 into 0.0
    following: float = _FLOAT.unpack(_BITS.pack(bits + 1 if value >= 0 else bits - 1))[0]
    return following + 0.0 if value < math.inf else value


def floor32(value: float) -> float:
    """The largest float32 that is not above `value`."""
    rounded = round32(value)
    return rounded if rounded <= value else 0.0 - next32(-rounded)


def cut32(threshold: float) -> float:
    """The largest float64 `x` with `round32(x) <= threshold`: comparing with it spares the rounding."""
    if math.isinf(threshold):
        return threshold
    below = floor32(threshold)
    middle = (max(below, -(2.0**128)) + min(next32(below), 2.0**128)) / 2
    return middle if round32(middle) <= below else math.nextafter(middle, -math.inf)


def shortest32(value: float) -> float:
    """The number with the fewest digits that rounds to the float32 `value`; else `value` itself."""
    for digits in range(9):
        short = float(f"{value:.{digits}e}")
        if round32(short) == value:
            return short
    return value
