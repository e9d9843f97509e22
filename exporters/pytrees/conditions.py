"""Tests as Python expressions over the inputs `x`, in which a missing value is NaN."""

from typing import assert_never

from xrl_rules.exporters.codegen.generator import identifiers, require_short
from xrl_rules.exporters.codegen.python_source import string
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import ActionRef, Condition, Ref, Sum
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import AND, NOT, OR, Groups, Printer, bound, sum_text
from xrl_rules.language.spelling import number_text


class PythonTests:
    def __init__(self, policy: Policy) -> None:
        self.printer = Printer(policy)
        groups, defines = [group.name for group in policy.groups], [define.name for define in policy.defines]
        self.groups = dict(zip(groups, identifiers(groups, "group_"), strict=True))
        self.defines = dict(zip(defines, identifiers(defines, "define_"), strict=True))

    def variable(self, name: str, groups: Groups) -> str:
        """`d` for the outermost variable, then `d2`, `d3`, ..."""
        depth = list(groups).index(name)
        return f"d{depth + 1}" if depth else "d"

    def action(self, action: ActionRef, groups: Groups) -> str:
        return self.variable(action, groups) if isinstance(action, str) else string(self.printer.labels[action])

    def test(self, test: Condition, groups: Groups, within: int = OR) -> str:
        level = NOT
        match test:
            case c.Compare(ref, operator, value):
                feature = self.printer.declared(ref, groups)
                literal = (
                    string(feature.members[int(value)]) if feature.kind is FeatureType.ENUM else number_text(value)
                )
                text = _compared(self._read(ref, groups), operator, literal)
            case c.Linear(left, operator, right):
                text = _compared(self.sum(left, groups), operator, self.sum(right, groups))
            case c.Require(operand):
                text = f"require({self.test(operand, groups)})"
            case c.Flag(ref):
                text = f"{self._read(ref, groups)} == 1"
            case c.IsMissing(ref):
                text = f"is_nan({self._read(ref, groups)})"
            case c.And(operands):
                level, text = AND, " and ".join([self.test(operand, groups, AND) for operand in operands])
            case c.Or(operands):
                level, text = OR, " or ".join([self.test(operand, groups, OR) for operand in operands])
            case c.Not(operand):
                text = f"not {self.test(operand, groups, NOT)}"
            case c.Implies(premise, conclusion):
                return self.test(c.Or((c.Not(premise), conclusion)), groups, within)
            case c.Quantified(quantifier, each, body):
                inner = bound(groups, each)
                loop = f"for {self.variable(each.variable, inner)} in {self.groups[each.group]}"
                text = f"{'all' if quantifier == 'forall' else 'any'}({self.test(body, inner)} {loop})"
            case c.Use(name, argument):
                text = f"{self.defines[name]}(x{'' if argument is None else ', ' + self.action(argument, groups)})"
            case c.IsAllowed(action):
                text = f"not x.forbids({self.action(action, groups)})"
            case c.Same(first, second):
                text = f"{self.action(first, groups)} == {self.action(second, groups)}"
            case c.Constant(truth):
                text = str(truth)
            case c.LastActionIs(action):
                text = f"x.controller.last_action == {None if action == c.NO_ACTION else self.action(action, groups)}"
            case c.ActionIs() | c.Happened() | c.Past():
                raise AssertionError("only a spec has these")
            case _:
                assert_never(test)
        return f"({text})" if level < within else text

    def _read(self, ref: Ref, groups: Groups) -> str:
        index = "" if ref.variable is None else f", {self.variable(ref.variable, groups)}"
        return f"x[{string(ref.name)}{index}]"

    def sum(self, term: Sum, groups: Groups) -> str:
        require_short(len(term.parts))
        return sum_text(term, lambda ref: self._read(ref, groups))


def _compared(left: str, operator: str, right: str) -> str:
    return f"unequal({left}, {right})" if operator == "!=" else f"{left} {operator} {right}"
