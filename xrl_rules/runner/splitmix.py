"""SplitMix64, the one generator behind every `choose`.

Tick `t` of a stream uses the generator's `t`-th number whether it draws or not, so rows of a batch can be
decided in any order.
"""

from typing import Any

GAMMA = 0x9E3779B97F4A7C15
MASK = 2**64 - 1


def mix(state: Any) -> Any:
    """The output for a state: a Python int, or an array of uint64."""
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & MASK
    state = (state ^ state >> 27) * 0x94D049BB133111EB & MASK
    return state ^ state >> 31


def start(seed: int, stream: Any) -> Any:
    """The state before the first tick. Stream 0 starts at the seed itself."""
    return ((seed & MASK) + mix(stream & MASK)) & MASK


def draw(state: Any, tick: Any) -> Any:
    """The 63 bits that a tick draws with. The first tick is 1."""
    return mix((state + (tick * GAMMA & MASK)) & MASK) >> 1
