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
    """The float32 nearest to `value`. It is infinite past the float32 range."""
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
    """The largest float64 `x` with `round32(x) <= threshold`. Comparing with it spares rounding `x`."""
    if math.isinf(threshold):
        return threshold
    below = floor32(threshold)
    above = next32(below)
    # Past the largest float32, rounding behaves as if the next one were 2**128.
    middle = (max(below, -(2.0**128)) + min(above, 2.0**128)) / 2
    return middle if round32(middle) <= below else math.nextafter(middle, -math.inf)


def shortest32(value: float) -> float:
    """The number with the fewest digits that rounds to the float32 `value`, or `value` itself if it is no float32."""
    for digits in range(9):
        short = float(f"{value:.{digits}e}")
        if round32(short) == value:
            return short
    return value
