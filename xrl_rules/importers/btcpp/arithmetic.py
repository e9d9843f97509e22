"""Rewriting a script's arithmetic as a weighted sum of keys, which is all that a policy can compute.

An expression is rearranged only where the result rounds exactly as the library's does. Anything else raises
`UnsupportedError`.
"""

import math
from collections.abc import Callable, Mapping
from functools import reduce

from xrl_rules.importers.btcpp.syntax import unsupported
from xrl_rules.ir.features import Feature
from xrl_rules.ir.terms import Part, add_part, is_whole

Terms = list[Part]
"""A sum that is added up from the left. Each term is a factor and a key, or a constant and None."""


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


def add(left: Terms, right: Terms) -> Terms:
    """Add two sums. Only one may have several terms, since floating-point addition is not associative."""
    longer, shorter = (right, left) if len(right) > 1 else (left, right)
    if len(shorter) > 1:
        raise unsupported("adding up two sums in brackets")
    total = list(longer)
    add_part(total, shorter[0])
    return total


def negate(terms: Terms) -> Terms:
    """Change the sign of every term of a sum."""
    return [(0.0 - factor, key) for factor, key in terms]  # unlike `-factor`, this never gives -0.0


def _multiply(left: Terms, right: Terms) -> Terms:
    """Multiply a sum by a constant. Moving the constant inside is exact if it, or the one factor, is a power of two."""
    terms, constant_side = (left, right) if constant_value(left) is None else (right, left)
    multiplier = constant_value(constant_side)
    if multiplier is None:
        raise unsupported("multiplying two keys")
    first_factor, first_key = terms[0]
    rounds_once = len(terms) == 1 and (first_key is None or _is_power_of_two(first_factor))
    if not (rounds_once or _is_power_of_two(multiplier)):
        raise unsupported("multiplying a sum or a product by other than a power of two")
    return [(factor * multiplier + 0.0, key) for factor, key in terms]


def _divide(left: Terms, right: Terms) -> Terms:
    dividend = constant_value(left)
    divisor = constant_value(right)
    if not divisor:
        raise unsupported("dividing by a key or by zero")
    if dividend is not None:
        return [(dividend / divisor, None)]
    if not _is_power_of_two(divisor):
        raise unsupported("dividing a key by other than a power of two")
    return _multiply(left, [(1 / divisor, None)])


def _is_power_of_two(number: float) -> bool:
    mantissa, _ = math.frexp(number)
    return abs(mantissa) == 0.5


_BINARY_OPERATORS: dict[str, Callable[[Terms, Terms], Terms]] = {"+": add, "*": _multiply, "/": _divide}
