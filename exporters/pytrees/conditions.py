"""Printing a policy's conditions as Python expressions. In those, `x` holds the inputs, and a missing value is NaN."""

from typing import assert_never

from xrl_rules.exporters.codegen.python_source import string_literal
from xrl_rules.exporters.codegen.source_text import identifiers, require_short_sum
from xrl_rules.ir import conditions
from xrl_rules.ir.conditions import NO_ACTION, ActionRef, Condition, Let, Ref, Sum
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.terms import written_size
from xrl_rules.language.condition_text import AND, NOT, OR, Groups, sum_text, with_variable
from xrl_rules.language.printer import Printer
from xrl_rules.language.spelling import number_text


class PythonConditionPrinter:
    """Prints the conditions, sums and actions of one policy as Python expressions.

    `group_names`, `define_names` and `let_names` give the Python identifier of each name. The argument `groups` of
    the methods maps each action variable that is in scope to the group that it ranges over, outermost first.
    """

    def __init__(self, policy: Policy) -> None:
        self.printer = Printer(policy)
        groups = [group.name for group in policy.groups]
        defines = [define.name for define in policy.defines]
        lets = [let.name for let in policy.lets]
        self.let_names = dict(zip(lets, identifiers(lets, "let_"), strict=True))
        self.group_names = dict(zip(groups, identifiers(groups, "group_"), strict=True))
        self.define_names = dict(zip(defines, identifiers(defines, "define_"), strict=True))

    def action(self, action: ActionRef, groups: Groups) -> str:
        """Return the expression for an action, which is given by its index or by an action variable."""
        if isinstance(action, str):
            return _variable(action, groups)
        return string_literal(self.printer.labels[action])

    def test(self, test: Condition, groups: Groups, within: int = OR) -> str:
        """Return the expression for a condition, in brackets if it binds less tightly than the operator `within`."""
        precedence = NOT
        match test:
            case conditions.Compare(ref, operator, value):
                text = _comparison(self._read(ref, groups), operator, self._literal(ref, value, groups))
            case conditions.Linear(left, operator, right):
                text = _comparison(self.sum(left, groups), operator, self.sum(right, groups))
            case conditions.Require(operand):
                text = f"require({self.test(operand, groups)})"
            case conditions.Flag(ref):
                text = f"{self._read(ref, groups)} == 1"
            case conditions.IsMissing(ref):
                text = f"is_nan({self._read(ref, groups)})"
            case conditions.And(operands):
                precedence = AND
                text = " and ".join([self.test(operand, groups, AND) for operand in operands])
            case conditions.Or(operands):
                precedence = OR
                text = " or ".join([self.test(operand, groups, OR) for operand in operands])
            case conditions.Not(operand):
                text = f"not {self.test(operand, groups, NOT)}"
            case conditions.Implies(premise, conclusion):
                return self.test(conditions.Or((conditions.Not(premise), conclusion)), groups, within)
            case conditions.Quantified(quantifier, each, body):
                inner = with_variable(groups, each)
                function = "all" if quantifier == "forall" else "any"
                loop = f"for {_variable(each.variable, inner)} in {self.group_names[each.group]}"
                text = f"{function}({self.test(body, inner)} {loop})"
            case conditions.Use(name, argument):
                arguments = "x" if argument is None else f"x, {self.action(argument, groups)}"
                text = f"{self.define_names[name]}({arguments})"
            case conditions.IsAllowed(action):
                text = f"not x.forbids({self.action(action, groups)})"
            case conditions.Same(first, second):
                text = f"{self.action(first, groups)} == {self.action(second, groups)}"
            case conditions.Constant(truth):
                text = str(truth)
            case conditions.LastActionIs(action):
                expected = "None" if action == NO_ACTION else self.action(action, groups)
                text = f"x.controller.last_action == {expected}"
            case conditions.ActionIs() | conditions.Happened() | conditions.Past() | conditions.CountComparison():
                raise AssertionError("only a spec has these")
            case _:
                assert_never(test)
        return f"({text})" if precedence < within else text

    def sum(self, term: Sum, groups: Groups) -> str:
        """Return the expression for a weighted sum. Raises LimitError if it has too many parts to compile."""
        require_short_sum(written_size(term))
        return sum_text(term, lambda ref: self._read(ref, groups))

    def _read(self, ref: Ref | Let, groups: Groups) -> str:
        if isinstance(ref, Let):
            return f"{self.let_names[ref.name]}(x)"
        if ref.variable is None:
            return f"x[{string_literal(ref.name)}]"
        return f"x[{string_literal(ref.name)}, {_variable(ref.variable, groups)}]"

    def _literal(self, ref: Ref, value: float, groups: Groups) -> str:
        feature = self.printer.declared(ref, groups)
        if feature.kind is FeatureType.ENUM:
            return string_literal(feature.members[int(value)])
        return number_text(value)


def _variable(name: str, groups: Groups) -> str:
    """Return the Python name of an action variable: `d` for the outermost, then `d2`, `d3` and so on."""
    depth = list(groups).index(name)
    return f"d{depth + 1}" if depth else "d"


def _comparison(left: str, operator: str, right: str) -> str:
    if operator == "!=":
        return f"unequal({left}, {right})"  # Python's own != is true for NaN
    return f"{left} {operator} {right}"
