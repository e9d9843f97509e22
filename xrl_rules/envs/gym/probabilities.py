"""From the floats in a transition table to exact fractions, and to one random input that serves all of its rows."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from xrl_rules.errors import InputError
from xrl_rules.ir.world import whole_weights

DECIMALS = 15  # to which probabilities are rounded if they are no simple fractions; 10^15 is still exact in a float
_ROUNDING_STEPS = 4  # by how many steps of its type a computed probability may be off
_SUM_TOLERANCE = 1e-9

Chances = tuple[Any, ...]
"""The probabilities above 0 in one row of a table, as the environment holds them."""


class Draw(NamedTuple):
    """A random whole number from 0 up, with the given `weights`, that picks the outcome in any row of a table.

    Its values are the intervals between all the rows' cumulative probabilities. For each row, `firsts` has the first
    value that picks each outcome. `is_exact` says that no probability had to be rounded.
    """

    weights: tuple[int, ...]
    firsts: dict[Chances, list[int]]
    is_exact: bool


def require_distribution(chances: Chances) -> None:
    """Raise `InputError` unless these numbers are probabilities that add up to 1, but for rounding."""
    if not all(chance >= 0 for chance in chances):
        raise InputError(f"{min(chances)} is no probability")
    total = math.fsum(chances)
    if not abs(total - 1) <= max(_SUM_TOLERANCE, sum(map(_rounding_error, chances))):
        raise InputError(f"the probabilities add up to {total:.12g}, and not to 1")


def common_draw(rows: Iterable[Chances]) -> Draw:
    """Return the draw for these rows, each of which adds up to 1.

    >>> draw = common_draw([(0.33333333333333337, 0.6666666666666666), (0.5, 0.5)])
    >>> draw.weights, list(draw.firsts.values())
    ((2, 1, 3), [[0, 1], [0, 2]])
    """
    rows = list(rows)
    bounds = _exact_bounds(rows) or {}
    is_exact = bool(bounds)
    if not is_exact:
        bounds = {row: _rounded_bounds(row) for row in rows}
    cuts = sorted({bound for row_bounds in bounds.values() for bound in row_bounds})
    numbers = {cut: number for number, cut in enumerate(cuts)}
    firsts = {row: [numbers[bound] for bound in row_bounds[:-1]] for row, row_bounds in bounds.items()}
    return Draw(whole_weights([high - low for low, high in pairwise(cuts)]), firsts, is_exact)


def _exact_bounds(rows: Sequence[Chances]) -> dict[Chances, list[Fraction]] | None:
    """Return each row's cumulative probabilities from 0 to 1, or None unless all are fractions of one small unit."""
    bounds = {}
    denominator = 1
    for row in rows:
        fractions = [_simple_fraction(chance) for chance in row]
        denominator = math.lcm(denominator, *(fraction.denominator for fraction in fractions))
        if sum(fractions) != 1 or denominator > 10**DECIMALS:
            return None
        bounds[row] = list(accumulate(fractions, initial=Fraction(0)))
    return bounds


def _rounded_bounds(row: Chances) -> list[Fraction]:
    """Return a row's cumulative probabilities, rounded so that even the rarest outcome can still happen."""
    total = math.fsum(row)
    units = [max(1, round(float(chance) / total * 10**DECIMALS)) for chance in row]
    units[units.index(max(units))] += 10**DECIMALS - sum(units)
    return [Fraction(bound, 10**DECIMALS) for bound in accumulate(units, initial=0)]


def _simple_fraction(chance: Any) -> Fraction:
    """Return the fraction that a computed probability stands for, such as 1/3 for 0.33333333333333337."""
    exact = Fraction(float(chance))
    for digits in range(1, DECIMALS + 1):
        simple = exact.limit_denominator(10**digits)
        if simple > 0 and abs(simple - exact) <= _rounding_error(chance):
            return simple
    return exact


def _rounding_error(chance: Any) -> float:
    return _ROUNDING_STEPS * float(np.finfo(np.float32 if isinstance(chance, np.float32) else np.float64).epsneg)
