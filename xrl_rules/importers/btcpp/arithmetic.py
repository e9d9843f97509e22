"""Rewriting a script's arithmetic as a policy's term, and comparing two such terms as the library does.

An expression is rearranged only where the result rounds as the library's does. A division that a policy cannot express
raises `UnsupportedError`.
"""

import math
from collections.abc import Callable, Mapping
from functools import reduce

from xrl_rules.importers.btcpp.syntax import unsupported
from xrl_rules.ir.conditions import OPPOSITE, Condition, Not, Operator, Sum
from xrl_rules.ir.features import Feature
from xrl_rules.ir.overflow import may_be_nan, may_overflow
from xrl_rules.ir.terms import Part, add_part, has_products, is_whole, make_comparison
from xrl_rules.language.terms import as_one_part, product_of

Terms = list[Part]
"""A sum that is added up from the left. Each term is a factor and a key or a product, or a constant and None."""


def apply_operator(operator: str, operands: list[Terms]) -> Terms:
    """Return the sum that results from `+`, `*`, `/` or unary `-` on these sums."""
    terms = negate(operands[0]) if operator == "-" else reduce(_BINARY_OPERATORS[operator], operands)
    if not all(math.isfinite(factor) for factor, _ in terms):
        raise unsupported("so large a number")
    return terms


def constant_value(terms: Terms) -> float | None:
    """Return the value of a sum that is just one constant, and None for any other sum."""
    if len(terms) != 1:
        return None
    factor, key = terms[0]
    return factor if key is None else None


def is_whole_sum(terms: Terms, features: Mapping[str, Feature]) -> bool:
    """Whether a sum is a whole number for all values of its keys."""
    return is_whole(terms, lambda ref: features[ref.name])


def is_plain_sum(terms: Terms) -> bool:
    """Whether a sum has neither products nor brackets."""
    return not has_products(Sum(tuple(terms)))


def is_finite_sum(terms: Terms, features: Mapping[str, Feature]) -> bool:
    """Whether a sum is finite for all values of its keys. A plain sum is taken to be, as each proof states."""
    return is_plain_sum(terms) or not may_overflow(Sum(tuple(terms)), lambda ref: features[ref.name])


def ordered(left: Terms, operator: Operator, right: Terms, features: Mapping[str, Feature]) -> Condition:
    """Return the condition that a script's `<`, `<=`, `>` or `>=` holds between two sums.

    The library takes `a < b` to mean "not `a >= b`", which is true for NaN. So a product that may be NaN gets that
    form.
    """
    sides = (Sum(tuple(side)) for side in (left, right))
    if not is_plain_sum(left + right) and any(may_be_nan(side, lambda ref: features[ref.name]) for side in sides):
        return Not(make_comparison(left, OPPOSITE[operator], right))
    return make_comparison(left, operator, right)


def add(left: Terms, right: Terms) -> Terms:
    """Add two sums. If both have several terms, the second keeps its brackets, as addition is not associative."""
    if len(left) == 1 and len(right) > 1:
        left, right = right, left
    total = list(left)
    first_factor, _ = right[0]
    if first_factor < 0:  # this gives `- (a + b)` and not `+ (-a - b)`
        add_part(total, *negate([as_one_part(negate(right))]))
    else:
        add_part(total, as_one_part(right))
    return total


def negate(terms: Terms) -> Terms:
    """Change the sign of every term of a sum."""
    return [(0.0 - factor, key) for factor, key in terms]  # unlike `-factor`, this never gives -0.0


def _multiply(left: Terms, right: Terms) -> Terms:
    """Multiply two sums. A constant moves inside the other where that rounds alike."""
    terms, other = (left, right) if constant_value(left) is None else (right, left)
    multiplier = constant_value(other)
    if multiplier is None or not _can_move_inside(multiplier, terms):
        terms, multiplier = [product_of(left, right)], 1.0
    return [(factor * multiplier + 0.0, operand) for factor, operand in terms]  # adding 0.0 turns -0.0 into 0.0


def _can_move_inside(multiplier: float, terms: Terms) -> bool:
    """Whether each factor of a sum can take up the multiplier. It can if that, or the one factor, is a power of two."""
    if not is_plain_sum(terms):
        return abs(multiplier) == 1
    first_factor, first_key = terms[0]
    rounds_once = len(terms) == 1 and (first_key is None or _is_power_of_two(first_factor))
    return rounds_once or _is_power_of_two(multiplier)


def _divide(left: Terms, right: Terms) -> Terms:
    dividend = constant_value(left)
    divisor = constant_value(right)
    if not divisor:
        raise unsupported("dividing by a key or by zero")
    if dividend is not None:
        return [(dividend / divisor, None)]
    if not _is_power_of_two(divisor):
        raise unsupported("dividing a key by other than a power of two")
    return _multiply(left, apply_operator("/", [[(1.0, None)], right]))


def _is_power_of_two(number: float) -> bool:
    mantissa, _ = math.frexp(number)
    return abs(mantissa) == 0.5


_BINARY_OPERATORS: dict[str, Callable[[Terms, Terms], Terms]] = {"+": add, "*": _multiply, "/": _divide}
