"""Writing a node's conditions and assignments as BehaviorTree.CPP scripts."""

from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.btcpp.expressions import Bindings, ExpressionWriter, script_number
from xrl_rules.exporters.btcpp.keys import KeyNames
from xrl_rules.exporters.btcpp.requirements import CANNOT_REQUIRE, Requirement
from xrl_rules.importers.btcpp.scripts import is_set
from xrl_rules.ir.conditions import TRUE, And, Condition, Ref, Require, Sum, all_of
from xrl_rules.ir.nodes import Assignment, Script


def condition_script(keys: KeyNames, test: Condition, bindings: Bindings | None = None) -> str:
    """Return the script that evaluates a condition, which may start with a `require`.

    `bindings` gives the action of each free action variable. Raises UnsupportedError if no script means the same.
    """
    required: Condition = TRUE
    match test:
        case And((Require(required), first, *others)):
            test = And((first, *others)) if others else first
    requirement = Requirement(required)
    text = ExpressionWriter(keys, requirement).test(test, bindings or {})
    requirement.require_all_claimed()
    return _without_outer_brackets(text)


def assignment_script(keys: KeyNames, script: Script) -> str:
    """Return the script that executes the assignments. Each `require` must be one that the next assignment checks.

    Raises UnsupportedError if no script means the same.
    """
    texts = []
    required: Condition = TRUE
    for statement in script:
        if isinstance(statement, Require):
            required = all_of([required, statement.operand])
            continue
        requirement = Requirement(required)
        texts.append(_assignment(keys, statement, requirement))
        requirement.require_all_claimed()
        required = TRUE
    if required != TRUE:
        raise UnsupportedError(CANNOT_REQUIRE)
    return "; ".join(texts)


def _assignment(keys: KeyNames, assignment: Assignment, requirement: Requirement) -> str:
    """Return one assignment. The operator `:=` creates its key, while `=`, `+=` and the like throw if it is unset."""
    writer = ExpressionWriter(keys, requirement)
    target = keys.features[assignment.target]
    value = _without_outer_brackets(writer.value(target, assignment.value))
    operator = "=" if requirement.claim(is_set(target.name)) else ":="
    if operator == ":=" or target.missing:
        match assignment.value:
            case Sum(((1.0, Ref(first)), (coefficient, ref))) if first == target.name:
                operator = "-=" if coefficient < 0 else "+="
                value = writer.value(target, Sum(((abs(coefficient), ref),)))
            case Sum(((coefficient, Ref(first)),)) if first == target.name and coefficient != 1:
                operator = "*="
                value = script_number(coefficient)
    return f"{keys.variable(target.name)} {operator} {value}"


def _without_outer_brackets(expression: str) -> str:
    return expression[1:-1] if expression.startswith("(") else expression
