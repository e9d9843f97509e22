"""What is known of a chance, and how that is put into words. This module does not load numba."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context
from fractions import Fraction

from xrl_rules.ir.policy import ChanceBound
from xrl_rules.ir.terms import HOLDS

CHANCE_DIGITS = 10
LARGEST_DENOMINATOR_SHOWN = 10**12


@dataclass(frozen=True, slots=True)
class Chance:
    """Bounds on the chance that a property speaks of. They are equal if it is known exactly.

    `has_choices` says that there are several starts or inputs, of which this is for the worst. `worst_start` has the
    world's states in the first tick of such a run, in words, or is empty.
    """

    low: Fraction
    high: Fraction
    has_choices: bool = False
    worst_start: str = ""

    def meets(self, bound: ChanceBound) -> bool | None:
        """Whether the chance is as claimed, or None if the bounds leave that open."""
        at_low = HOLDS[bound.operator](self.low, bound.limit)
        return bool(at_low) if at_low == HOLDS[bound.operator](self.high, bound.limit) else None

    @property
    def enclosure(self) -> tuple[float, float]:
        """The bounds, rounded outwards to floats."""
        low = float(self.low)
        high = float(self.high)
        if low > self.low:
            low = math.nextafter(low, 0)
        if high < self.high:
            high = math.nextafter(high, 1)
        return low, high

    def __str__(self) -> str:
        if self.low < self.high:
            value = f"between {_decimal(self.low, ROUND_FLOOR)} and {_decimal(self.high, ROUND_CEILING)}"
        elif Fraction(_decimal(self.low)) == self.low:
            value = _decimal(self.low)
        elif self.low.denominator <= LARGEST_DENOMINATOR_SHOWN:
            value = f"{self.low}, about {_decimal(self.low)}"
        else:
            value = f"about {_decimal(self.low)}"
        start = f", from {self.worst_start}" if self.worst_start else ""
        return f"{'at worst, ' if self.has_choices else ''}the chance is {value}{start}"


def _decimal(chance: Fraction, rounding: str = ROUND_HALF_EVEN) -> str:
    """A chance with ten significant digits. One near 1 gets a further digit for each leading 9."""
    nines = int(math.log10(int(1 / (1 - chance)))) if chance < 1 else 0
    context = Context(prec=CHANCE_DIGITS + min(nines, 2 * CHANCE_DIGITS), rounding=rounding)
    return format(context.divide(chance.numerator, chance.denominator).normalize(context), "g")
