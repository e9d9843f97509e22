"""Recording how the conditions and assignments in a tree's scripts use blackboard keys."""

from xrl_rules.importers.btcpp.syntax import (
    ARITHMETIC,
    EQUALITIES,
    LOGIC,
    Expression,
    Key,
    Operation,
    Statement,
    branches_of,
)
from xrl_rules.importers.btcpp.uses import KeyUse, UseTable


def record_condition(table: UseTable, condition: Expression) -> None:
    """Record in the table how an expression that serves as a condition uses each of its keys."""
    _record_expression(table, condition, KeyUse.BOOL, KeyUse.OPERAND)


def record_statement(table: UseTable, statement: Statement) -> None:
    """Record in the table how an assignment uses its target and the keys in its value."""
    _record_expression(table, statement.value)
    target = table.record(statement.target, KeyUse.ASSIGNED)
    if statement.operator == ":=":
        table.record(target.name, KeyUse.CREATED)
    elif statement.operator == "=":
        table.record(target.name, KeyUse.UPDATED)
    # An entry that a port has declared starts out empty, so it too takes the type of the first value.
    sets_type = statement.operator == ":=" or target.port_type is not None
    for value in branches_of(statement.value):
        if value not in (0, 1) and not _is_test(value):
            table.record(target.name, KeyUse.BEYOND_BOOL)
        if isinstance(value, Key):
            table.record_flow(target, table.record(value.name, KeyUse.OPERAND), passes_type=sets_type)
            continue
        _record_value(table, target.name, value)
        source_keys = _arithmetic_keys(value)
        if sets_type and type(value) is int:
            table.record(target.name, KeyUse.INT)
        elif sets_type and target.name not in source_keys:
            table.record(target.name, KeyUse.CREATED_AS_REAL)
        target.sources += [table.record(key) for key in source_keys]


def uses_implied_by(value: Expression) -> tuple[KeyUse, ...]:
    """Return the uses that a key has because it is given this value or compared with it. The value is not a key."""
    if isinstance(value, str):
        return (KeyUse.TEXT,)
    if isinstance(value, bool) or _is_test(value):
        return (KeyUse.BOOL,)
    if isinstance(value, float) and not value.is_integer():
        return (KeyUse.NUMBER, KeyUse.FRACTION)
    return (KeyUse.NUMBER,)


def _record_expression(table: UseTable, expression: Expression, *result_uses: KeyUse) -> None:
    """Record the uses within an expression. A key that is the expression's result gets `result_uses`."""
    if isinstance(expression, Key):
        table.record(expression.name, *result_uses)
    if not isinstance(expression, Operation):
        return
    operator = expression.operator
    operands = expression.operands
    if operator == "?":
        record_condition(table, operands[0])
        operands = operands[1:]
        operand_uses = result_uses
    elif operator in LOGIC:
        operand_uses = (KeyUse.BOOL, KeyUse.OPERAND)
    elif operator in ARITHMETIC:
        operand_uses = (KeyUse.NUMBER, KeyUse.OPERAND)
    else:
        operand_uses = () if operator in EQUALITIES else (KeyUse.NUMBER,)
        for left in branches_of(operands[0]):
            for right in branches_of(operands[1]):
                _record_comparison(table, left, operator, right)
    for operand in operands:
        _record_expression(table, operand, *operand_uses)


def _record_comparison(table: UseTable, left: Expression, operator: str, right: Expression) -> None:
    if isinstance(left, Key) and isinstance(right, Key):
        # The library would compare two texts by their letters, so both keys are taken to be numbers.
        table.record(left.name, KeyUse.OPERAND)
        table.record(right.name, KeyUse.OPERAND)
        if operator in EQUALITIES:
            table.record_equality(left.name, right.name)
    elif isinstance(left, Key):
        _record_value(table, left.name, right)
    elif isinstance(right, Key):
        _record_value(table, right.name, left)


def _record_value(table: UseTable, key: str, value: Expression) -> None:
    """Record that a key is given, or compared with, a value that is not itself a key."""
    text = value if isinstance(value, str) else None
    table.record(key, *uses_implied_by(value), text=text)


def _is_test(value: Expression) -> bool:
    """Whether the value is an operation other than arithmetic, such as a comparison."""
    return isinstance(value, Operation) and value.operator not in ARITHMETIC


def _arithmetic_keys(value: Expression) -> list[str]:
    """List the keys that a number is computed from, without those that only choose a branch of a `?:`."""
    if isinstance(value, Key):
        return [value.name]
    if not isinstance(value, Operation) or value.operator not in ARITHMETIC:
        return []
    branches = [branch for operand in value.operands for branch in branches_of(operand)]
    return [key for branch in branches for key in _arithmetic_keys(branch)]
