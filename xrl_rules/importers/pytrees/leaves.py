"""Converting the stock leaves of py_trees that return a fixed status, test the blackboard, or write a constant to it.

The functions here return None where a leaf is not plainly one of these. The caller then makes it a task.
"""

import math
import operator
from typing import Any

from xrl_rules.importers.pytrees.keys import KeyTypes
from xrl_rules.ir.conditions import FALSE, TRUE, Compare, Condition, IsMissing, Not, Operator, Ref, all_of, any_of
from xrl_rules.ir.controls import control
from xrl_rules.ir.floats import INT_MAX
from xrl_rules.ir.nodes import Assignment, Check, Node, Set

_OPERATORS: dict[Any, Operator] = {
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
    operator.eq: "==",
    operator.ne: "!=",
}
# The qualified names of the lambdas in which py_trees wraps a constant.
_CONSTANT_WRAPPERS = (
    "ComparisonExpression.__init__.<locals>.<lambda>",
    "SetBlackboardVariable.__init__.<locals>.<lambda>",
)


def read_leaf(leaf: Any, class_name: str, keys: KeyTypes) -> Node | None:
    """Convert a leaf of the stock class with this name, and record the blackboard keys that it uses in `keys`.

    Returns None if the leaf's effect is not known from the tree alone.
    """
    match class_name:
        case "Success":
            return Check(TRUE)
        case "Failure":
            return Check(FALSE)
        case "Running" | "Dummy":
            return control("success_is_running", [Check(TRUE)])
        case "SetBlackboardVariable":
            return _set_variable(leaf, keys)
        case "UnsetBlackboardVariable":
            key = _written_key(leaf, leaf.key, keys)
            return Set((Assignment(key, None),)) if key else None
        case "CheckBlackboardVariableValue" | "WaitForBlackboardVariableValue":
            condition = _comparison(leaf, leaf.check, keys)
        case "CheckBlackboardVariableExists" | "WaitForBlackboardVariable":
            key = _key(leaf, leaf.variable_name, keys)
            condition = Not(IsMissing(Ref(key))) if key else None
        case "CheckBlackboardVariableValues":
            condition = _combined_comparisons(leaf, keys)
        case _:
            return None
    if condition is None:
        return None
    if class_name.startswith("Wait"):
        return control("failure_is_running", [Check(condition)])
    return Check(condition)


def _constant(generator: Any) -> bool | float | str | None:
    """Return the constant behind a value generator, or None if it has none that a policy can hold exactly.

    A generator of the user's own has none, as it may give another value at each call.
    """
    if getattr(generator, "__qualname__", "") not in _CONSTANT_WRAPPERS:
        return None
    value = generator()
    if type(value) is int:
        return value if abs(value) <= INT_MAX else None
    if type(value) is float:
        return value if math.isfinite(value) else None
    return value if type(value) in (bool, str) else None


def _key(leaf: Any, variable: str, keys: KeyTypes) -> str | None:
    """Record and return the key that a leaf's variable stands for.

    Returns None for a variable such as `name` or `id`, for which py_trees reads an attribute of its blackboard client.
    """
    first_part = variable.partition(".")[0]
    if first_part in vars(leaf.blackboard) or hasattr(type(leaf.blackboard), first_part):
        return None
    key = variable.removeprefix("/")
    keys.add(key)
    return key


def _written_key(leaf: Any, variable: str, keys: KeyTypes) -> str | None:
    """Record and return the key that a leaf writes, or None if the write could change another key too.

    That is so for an attribute such as `pose.x`, and for `pose` if the tree uses `pose.x`.
    """
    attribute_prefix = variable.removeprefix("/") + "."
    if "." in variable or any(key.startswith(attribute_prefix) for key in keys.types):
        return None
    return _key(leaf, variable, keys)


def _set_variable(leaf: Any, keys: KeyTypes) -> Node | None:
    constant = _constant(leaf.variable_value_generator)
    if constant is None or not leaf.overwrite:
        return None
    key = _written_key(leaf, leaf.variable_name, keys)
    return Set((Assignment(key, keys.encode(key, constant)),)) if key else None


def _comparison(leaf: Any, check: Any, keys: KeyTypes) -> Condition | None:
    """Convert a `ComparisonExpression` that compares a key with a constant. Text can only be tested for equality."""
    sign = next((sign for function, sign in _OPERATORS.items() if function is check.operator), None)
    constant = _constant(check.value_generator)
    if sign is None or constant is None:
        return None
    if isinstance(constant, str) and sign not in ("==", "!="):
        return None
    key = _key(leaf, check.variable, keys)
    return Compare(Ref(key), sign, keys.encode(key, constant)) if key else None


def _combined_comparisons(leaf: Any, keys: KeyTypes) -> Condition | None:
    """Convert a `CheckBlackboardVariableValues` that joins its comparisons with `and` or `or`."""
    conditions = [_comparison(leaf, check, keys) for check in leaf.checks]
    comparisons = [condition for condition in conditions if isinstance(condition, Compare)]
    if len(comparisons) < len(conditions) or leaf.blackboard_results:
        return None
    if leaf.operator is operator.and_:
        return all_of(comparisons)
    if leaf.operator is operator.or_:
        # The leaf fails if any of its keys is unset, even where another comparison holds.
        all_set = dict.fromkeys(Not(IsMissing(comparison.feature)) for comparison in comparisons)
        return all_of([*all_set, any_of(comparisons)])
    return None
