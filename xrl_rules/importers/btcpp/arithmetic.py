"""A script's arithmetic as sums. Only what rounds exactly as the library does is rearranged."""

import math
from collections.abc import Callable
from functools import reduce

from xrl_rules.importers.btcpp.syntax import refusal
from xrl_rules.ir.comparisons import Part, add_part

Parts = list[Part]


def constant_in(parts: Parts) -> float | None:
    return parts[0][0] if len(parts) == 1 and parts[0][1] is None else None


def added(left: Parts, right: Parts) -> Parts:
    """A sum is added up from the left, so only one side may be a sum itself."""
    longer, shorter = (right, left) if len(right) > 1 else (left, right)
    if len(shorter) > 1:
        raise refusal("adding up two sums in brackets")
    add_part(total := list(longer), shorter[0])
    return total


def negated(parts: Parts) -> Parts:
    return [(0.0 - factor, ref) for factor, ref in parts]


def multiplied(left: Parts, right: Parts) -> Parts:
    parts, factor = (left, constant_in(right)) if constant_in(left) is None else (right, constant_in(left))
    if factor is None:
        raise refusal("multiplying two keys")
    is_one_product = len(parts) == 1 and (parts[0][1] is None or _is_power_of_two(parts[0][0]))
    if not (is_one_product or _is_power_of_two(factor)):
        raise refusal("multiplying a sum or a product by other than a power of two")
    return [(own * factor + 0.0, ref) for own, ref in parts]


def divided(left: Parts, right: Parts) -> Parts:
    dividend, divisor = constant_in(left), constant_in(right)
    if not divisor:
        raise refusal("dividing by a key or by zero")
    if dividend is not None:
        return [(dividend / divisor, None)]
    if not _is_power_of_two(divisor):
        raise refusal("dividing a key by other than a power of two")
    return multiplied(left, [(1 / divisor, None)])


def computed(sign: str, operands: list[Parts]) -> Parts:
    parts = negated(operands[0]) if sign == "-" else reduce(_OPERATIONS[sign], operands)
    if not all(math.isfinite(factor) for factor, _ in parts):
        raise refusal("so large a number")
    return parts


_OPERATIONS: dict[str, Callable[[Parts, Parts], Parts]] = {"+": added, "*": multiplied, "/": divided}


def _is_power_of_two(number: float) -> bool:
    return abs(math.frexp(number)[0]) == 0.5
