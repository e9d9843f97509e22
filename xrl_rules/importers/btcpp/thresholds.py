"""A comparison such as `battery / 100 > 0.2`, solved for the value at which it changes.

Each step of such a formula keeps or reverses the order of floats, so a search finds that value exactly.
"""

import math
from collections.abc import Callable
from functools import reduce
from operator import add, mul, truediv

from xrl_rules.importers.btcpp.syntax import ARITHMETIC, Expression, Operation, keys_in
from xrl_rules.ir.comparisons import Part, compared
from xrl_rules.ir.conditions import Condition, Constant, Operator
from xrl_rules.ir.floats import FLOAT64_MAX
from xrl_rules.language.spelling import number_text

Formula = Callable[[float], float]
_STEPS = {"+": add, "*": mul, "/": truediv}


def peeled(expression: Expression) -> tuple[Expression, Formula]:
    """What is left without the outer steps by a constant, and the formula that those steps make."""
    if not isinstance(expression, Operation) or expression.sign not in ARITHMETIC:
        return expression, float
    sign, operands = expression.sign, expression.operands
    numbers = {at: float(operand) for at, operand in enumerate(operands) if isinstance(operand, int | float)}
    open_ones = [at for at in range(len(operands)) if at not in numbers]
    keeps_order = sign in ("+", "-") or (all(numbers.values()) and (sign == "*" or open_ones == [0]))
    if len(open_ones) != 1 or not keeps_order or not any(keys_in(expression)):
        return expression, float
    core, inner = peeled(operands[open_ones[0]])

    def formula(value: float) -> float:
        values = [numbers[at] if at in numbers else inner(value) for at in range(len(operands))]
        return -values[0] if sign == "-" else float(reduce(_STEPS[sign], values))

    return core, formula


def solved(parts: list[Part], holds: Callable[[float], bool]) -> Condition:
    """The test that a sum has a value for which this holds. It is to change at most once as the value grows."""
    low, high = -FLOAT64_MAX, FLOAT64_MAX
    holds_below = holds(low)
    if holds_below == holds(high):
        return Constant(holds_below)
    while math.nextafter(low, high) != high:
        middle = max(low / 2 + high / 2, math.nextafter(low, high))
        low, high = (middle, high) if holds(middle) == holds_below else (low, middle)
    options: list[tuple[Operator, float]] = [("<=", low), ("<", high)] if holds_below else [(">", low), (">=", high)]
    sign, bound = min(options, key=lambda option: len(number_text(option[1])))
    return compared(parts, sign, [(bound + 0.0, None)])
