"""Moving a script's conditional expressions, `c ? a : b`, out of sums and comparisons, where a policy has none."""

import math

from xrl_rules.importers.btcpp.syntax import ARITHMETIC, COMPARISONS, Expression, Operation, unsupported

MOST_BRANCHES = 200  # of one expression, once its conditionals have been moved to the outside
_NUMERIC_OPERATORS = {*ARITHMETIC, *COMPARISONS}  # those whose operands are numbers


def as_number(expression: Expression) -> Expression:
    """Rewrite a test that is used as a number to `test ? true : false`. Any other expression is returned as it is."""
    if isinstance(expression, Operation) and expression.operator != "?" and expression.operator not in ARITHMETIC:
        return Operation("?", (expression, True, False))
    return expression


def lift_conditional(expression: Expression) -> Expression:
    """Move the first conditional within a sum or comparison to the outside.

    `(a ? 1 : 2) + x` becomes `a ? 1 + x : 2 + x`. The branches may still hold further conditionals.
    """
    if not isinstance(expression, Operation) or expression.operator not in _NUMERIC_OPERATORS:
        return expression
    operator = expression.operator
    operands = tuple(lift_conditional(as_number(operand)) for operand in expression.operands)
    for index, operand in enumerate(operands):
        if isinstance(operand, Operation) and operand.operator == "?":
            condition, *branches = operand.operands
            before = operands[:index]
            after = operands[index + 1 :]
            lifted_branches = [Operation(operator, (*before, branch, *after)) for branch in branches]
            return Operation("?", (condition, *lifted_branches))
    return Operation(operator, operands)


def require_few_branches(expression: Expression) -> None:
    """Raise `UnsupportedError` if lifting an expression's conditionals would give over `MOST_BRANCHES` branches."""
    if _most_copies(expression) > MOST_BRANCHES:
        raise unsupported("an expression with so many branches")


def _most_copies(expression: Expression) -> int:
    """Return an upper bound on how often any piece of an expression is repeated once it is compiled."""
    if not isinstance(expression, Operation):
        return 1
    if expression.operator == "?":
        condition, if_true, if_false = map(_most_copies, expression.operands)
        return max(2 * condition, if_true + if_false)  # the condition is tested once for each branch
    if expression.operator in _NUMERIC_OPERATORS:
        return math.prod(_most_copies(as_number(operand)) for operand in expression.operands)
    return max(map(_most_copies, expression.operands))
