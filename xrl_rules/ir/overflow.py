"""Whether a term can overflow to infinity, and whether it can then come to no number at all.

Both answers rest on the ranges of the features, and may be yes where the truth is no. Lets must be written out.
"""

import math
from functools import reduce

from xrl_rules.ir.conditions import Operand, Product, Sum
from xrl_rules.ir.terms import Declaration, value_range

_Range = tuple[float, float]
"""The least and the greatest value. Both are NaN if the value may be."""

_NOT_A_NUMBER = math.nan, math.nan


def may_overflow(term: Sum, declaration: Declaration) -> bool:
    """Whether a term can be infinite or NaN although all its features are finite."""
    return not all(map(math.isfinite, _sum_range(term, declaration)))


def may_be_nan(term: Sum, declaration: Declaration) -> bool:
    """Whether computing a term can come to infinity minus infinity, or to infinity times zero."""
    return _sum_range(term, declaration) is _NOT_A_NUMBER


def _sum_range(term: Sum, declaration: Declaration) -> _Range:
    parts = [_multiply((factor, factor), _operand_range(operand, declaration)) for factor, operand in term.parts]
    return reduce(_add, parts)


def _operand_range(operand: Operand | None, declaration: Declaration) -> _Range:
    if not isinstance(operand, Product):
        return value_range(Sum(((1.0, operand),)), declaration)
    ranges = [_sum_range(factor, declaration) for factor in operand.factors]
    if len(ranges) == 2 and operand.factors[0] == operand.factors[1]:
        return _square(ranges[0])
    return reduce(_multiply, ranges)


def _add(left: _Range, right: _Range) -> _Range:
    return _hull([first + second for first in left for second in right])


def _multiply(left: _Range, right: _Range) -> _Range:
    return _hull([first * second for first in _ends_and_zero(left) for second in _ends_and_zero(right)])


def _square(values: _Range) -> _Range:
    return _hull([value * value for value in _ends_and_zero(values)])


def _ends_and_zero(values: _Range) -> list[float]:
    """The values in a range that decide what a product can be: its ends, and zero if that lies between them."""
    low, high = values
    return [low, 0.0, high] if low < 0 < high else [low, high]


def _hull(values: list[float]) -> _Range:
    return _NOT_A_NUMBER if any(map(math.isnan, values)) else (min(values), max(values))
