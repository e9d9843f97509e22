"""Solving a comparison such as `battery / 100 > 0.2` for the value of the key at which its result changes.

Each operation with a constant keeps or reverses the order of floats, so a bisection finds that value exactly.
"""

import math
from collections.abc import Callable
from functools import reduce
from operator import add, mul, truediv

from xrl_rules.importers.btcpp.arithmetic import Terms
from xrl_rules.importers.btcpp.syntax import ARITHMETIC, Expression, Operation, keys_in
from xrl_rules.ir.conditions import Condition, Constant, Operator
from xrl_rules.ir.floats import FLOAT64_MAX
from xrl_rules.ir.terms import make_comparison
from xrl_rules.language.spelling import number_text

Formula = Callable[[float], float]
_BINARY_OPERATORS = {"+": add, "*": mul, "/": truediv}


def split_off_formula(expression: Expression) -> tuple[Expression, Formula]:
    """Split an expression into an inner expression and the monotonic formula that is applied to it.

    `(a + b) / 100 - 1` gives `a + b`, and a function that divides by 100 and subtracts 1. An expression with no outer
    operation by a constant gives itself and the identity.
    """
    if not isinstance(expression, Operation) or expression.operator not in ARITHMETIC:
        return expression, float
    operator = expression.operator
    operands = expression.operands
    constants = {index: float(operand) for index, operand in enumerate(operands) if isinstance(operand, int | float)}
    variable_indexes = [index for index in range(len(operands)) if index not in constants]
    if len(variable_indexes) != 1 or not any(keys_in(expression)):
        return expression, float
    has_zero_factor = operator in ("*", "/") and 0 in constants.values()
    divides_by_variable = operator == "/" and variable_indexes != [0]
    if has_zero_factor or divides_by_variable:
        return expression, float
    inner_expression, inner_formula = split_off_formula(operands[variable_indexes[0]])

    def formula(value: float) -> float:
        values = [constants[index] if index in constants else inner_formula(value) for index in range(len(operands))]
        return -values[0] if operator == "-" else float(reduce(_BINARY_OPERATORS[operator], values))

    return inner_expression, formula


def solve_threshold(terms: Terms, holds: Callable[[float], bool], largest: float) -> Condition:
    """Return a comparison of a sum with a constant that is true for just those values of the sum that `holds` accepts.

    The answer of `holds` must change at most once as the value grows. `largest` bounds the size of the sum, and may be
    infinite.
    """
    low = -largest
    high = largest
    holds_below = holds(low)
    if holds_below == holds(high):
        return Constant(holds_below)
    while math.nextafter(low, high) != high:
        middle = max(low, -FLOAT64_MAX) / 2 + min(high, FLOAT64_MAX) / 2
        middle = max(middle, math.nextafter(low, high))
        if holds(middle) == holds_below:
            low = middle
        else:
            high = middle
    # The two floats are neighbors, so both comparisons mean the same. Take the one that is shorter to write.
    options: list[tuple[Operator, float]] = [("<=", low), ("<", high)] if holds_below else [(">", low), (">=", high)]
    operator, bound = min(options, key=lambda option: (math.isinf(option[1]), len(number_text(option[1]))))
    return make_comparison(terms, operator, [(bound + 0.0, None)])
