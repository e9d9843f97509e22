"""Tests as Python expressions over the inputs `x`, in which a missing value is NaN."""

import re
from collections.abc import Iterable
from typing import assert_never

from xrl_rules.errors import LimitError
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import ActionRef, Ref, Sum, Test
from xrl_rules.ir.features import Kind
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import AND, NOT, OR, Groups, Printer, bound, sum_text
from xrl_rules.language.spelling import number_text

MOST_PARTS = 1_000


def string(text: str) -> str:
    """A Python literal in double quotes where that is simple, so that users' text can only be text."""
    return f'"{text}"' if text.isprintable() and '"' not in text and "\\" not in text else repr(text)


def identifiers(names: Iterable[str], prefix: str) -> dict[str, str]:
    """A distinct Python name for each. The prefix keeps them apart from the module's own names."""
    found: dict[str, str] = {}
    for name in names:
        plain = prefix + re.sub(r"[^A-Za-z0-9]+", "_", name)[:40]
        found[name] = plain if plain not in found.values() else f"{plain}__{len(found)}"
    return found


class PythonTests:
    def __init__(self, policy: Policy) -> None:
        self.printer = Printer(policy)
        self.groups = identifiers((group.name for group in policy.groups), "group_")
        self.defines = identifiers((define.name for define in policy.defines), "define_")

    def variable(self, name: str, groups: Groups) -> str:
        """`d` for the outermost variable, then `d2`, `d3`, ..."""
        depth = list(groups).index(name)
        return f"d{depth + 1}" if depth else "d"

    def action(self, action: ActionRef, groups: Groups) -> str:
        return self.variable(action, groups) if isinstance(action, str) else string(self.printer.labels[action])

    def test(self, test: Test, groups: Groups, within: int = OR) -> str:
        level = NOT
        match test:
            case c.Compare(ref, operator, value):
                feature = self.printer.declared(ref, groups)
                literal = string(feature.members[int(value)]) if feature.kind is Kind.ENUM else number_text(value)
                text = _compared(self._read(ref, groups), operator, literal)
            case c.Linear(left, operator, right):
                text = _compared(self._sum(left, groups), operator, self._sum(right, groups))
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

    def _sum(self, term: Sum, groups: Groups) -> str:
        if len(term.parts) > MOST_PARTS:
            raise LimitError(f"Python cannot compile a sum of {len(term.parts):,} parts; the limit is {MOST_PARTS:,}")
        return sum_text(term, lambda ref: self._read(ref, groups))


def _compared(left: str, operator: str, right: str) -> str:
    return f"unequal({left}, {right})" if operator == "!=" else f"{left} {operator} {right}"
