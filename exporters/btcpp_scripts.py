"""Tests and assignments as BehaviorTree.CPP scripts."""

import re
from collections.abc import Callable

from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.coding import identifiers
from xrl_rules.importers.btcpp.scripts import TOLERANCE, near_constant
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import ActionRef, Each, Ref, Test
from xrl_rules.ir.features import OTHER, Feature, Kind
from xrl_rules.ir.floats import cut32
from xrl_rules.ir.nodes import Script
from xrl_rules.ir.policy import Policy, indexed
from xrl_rules.language.printer import sum_text
from xrl_rules.language.spelling import number_text

Bindings = dict[str, int]
_NAME = re.compile(r"@?[A-Za-z_][A-Za-z0-9_]*")


class ScriptWriter:
    """Features become keys of the root blackboard. `local` gives a key's name within the subtree being written."""

    def __init__(self, policy: Policy) -> None:
        if policy.variables:
            raise UnsupportedError("BehaviorTree.CPP has no bounded variables; declare a key")
        self.policy, self.features = policy, {feature.name: feature for feature in policy.features}
        self.local: Callable[[str], str] = str
        awkward = [name for name in self.features if not _NAME.fullmatch(name) or name in ("true", "false")]
        names = [*(self.features.keys() - awkward), *awkward]
        plain = dict(zip(names, identifiers(names, ""), strict=True))
        self.renamed = {
            name: "key_" * (not plain[name][:1].isalpha() or name in ("true", "false")) + plain[name]
            for name in awkward
        }
        self.used: dict[str, str] = {}

    def key(self, name: str) -> str:
        feature, local = self.features[name], self.local(name)
        if feature.missing:
            raise UnsupportedError(f"'{name}' may be missing, which a script cannot test")
        if _NAME.fullmatch(local) and local not in ("true", "false"):
            return local
        if self.renamed[name] in self.features:
            raise UnsupportedError(f"'{name}' is no name for a script, and {self.renamed[name]} is taken")
        self.used[name] = self.renamed[name]
        return self.local(self.renamed[name])

    def literal(self, feature: Feature, value: float) -> str:
        if feature.kind is Kind.BOOL and value in (0, 1):
            return str(bool(value)).lower()
        if feature.kind is not Kind.ENUM:
            return number_text(value)
        if "'" in (member := feature.members[int(value)]) or member == OTHER:
            raise UnsupportedError(f"a script cannot spell the member {member!r} of '{feature.name}'")
        return f"'{member}'"

    def script(self, script: Script) -> str:
        texts = []
        for assignment in script:
            target, value = self.features[assignment.target], assignment.value or 0.0
            if assignment.source is not None and target.has_range:
                raise UnsupportedError(f"a script would not keep '{target.name}' within its range")
            step = f" {'-' if value < 0 else '+'} {number_text(abs(value))}" if value else ""
            text = self.literal(target, value) if assignment.source is None else self.key(assignment.source) + step
            texts.append(f"{self.key(target.name)} := {text}")
        return "; ".join(texts)

    def condition(self, test: Test, bindings: Bindings | None = None) -> str:
        text = self._test(test, bindings or {})
        return text[1:-1] if text.startswith("(") else text

    def _joined(self, sign: str, texts: list[str]) -> str:
        """Every compound is in brackets: the order of && and || depends on the release."""
        return f"({f' {sign} '.join(texts)})" if len(texts) > 1 else texts[0] if texts else str(sign == "&&").lower()

    def _test(self, test: Test, bindings: Bindings) -> str:
        def action(ref: ActionRef) -> int:
            return bindings[ref] if isinstance(ref, str) else ref

        def name(ref: Ref) -> str:
            return ref.name if ref.variable is None else indexed(ref.name, self.policy.actions[bindings[ref.variable]])

        def operand(ref: Ref) -> str:
            if self.features[name(ref)].kind is Kind.FLOAT32:
                raise UnsupportedError(f"a script cannot round '{name(ref)}' to float32 for a sum; declare it float64")
            return self.key(name(ref))

        if (equal := near_constant(test)) and self.features[name(equal.feature)].kind is Kind.FLOAT64:
            return f"({self.key(name(equal.feature))} == {number_text(equal.value)})"
        match test:
            case c.And(
                (c.Linear(c.Sum(((1.0, first), (-1.0, second))) as gap, ">=", low), c.Linear(again, "<=", high))
            ) if (
                first
                and second
                and gap == again
                and (low.parts, high.parts) == (((-TOLERANCE, None),), ((TOLERANCE, None),))
            ):
                return f"({operand(first)} == {operand(second)})"
            case c.And(operands) | c.Or(operands):
                return self._joined(
                    "&&" if isinstance(test, c.And) else "||", [self._test(o, bindings) for o in operands]
                )
            case c.Not(inner):
                return f"(!{self._test(inner, bindings)})"
            case c.Implies(premise, conclusion):
                return self._test(c.Or((c.Not(premise), conclusion)), bindings)
            case c.Quantified(quantifier, each, body):
                texts = [self._test(body, bindings | {each.variable: a}) for a in self.policy.members(each)]
                return self._joined("&&" if quantifier == "forall" else "||", texts)
            case c.Use(called, argument):
                define = next(define for define in self.policy.defines if define.name == called)
                return self._test(define.test, {} if argument is None else bind(define.each, action(argument)))
            case c.IsAllowed(subject):
                forbids = (f for f in self.policy.forbids if action(subject) in self.policy.members(f.action))
                return self._joined("&&", [self._test(c.Not(f.test), bind(f.action, action(subject))) for f in forbids])
            case c.Same(left, right):
                return str(action(left) == action(right)).lower()
            case c.Constant(value):
                return str(value).lower()
            case c.Flag(ref):
                return self.key(name(ref))
            case c.IsMissing(ref):
                return self.key(name(ref)) and "false"
            case c.Compare(ref, operator, value):
                return self._compared(self.features[name(ref)], operator, value)
            case c.Linear(left, operator, right):
                return self._exact(sum_text(left, operand), operator, sum_text(right, operand))
        raise UnsupportedError("a script cannot test last_action")

    def _compared(self, feature: Feature, operator: str, value: float) -> str:
        key = self.key(feature.name)
        if feature.whole and value.is_integer() and operator in ("==", "!="):
            return f"({key} {operator} {self.literal(feature, value)})"
        if feature.kind is not Kind.FLOAT32:
            return self._exact(key, operator, number_text(value))
        # A script has doubles, so it compares with the double at which the rounded value changes sides.
        below, upto = (number_text(min(max(cut32(end), -1e39), 1e39)) for end in (feature.below(value), value))
        single = {"<": f"<= {below}", "<=": f"<= {upto}", ">": f"> {upto}", ">=": f"> {below}"}
        equal = f"(({key} > {below}) && ({key} <= {upto}))"
        return f"({key} {single[operator]})" if operator in single else equal if operator == "==" else f"(!{equal})"

    def _exact(self, left: str, operator: str, right: str) -> str:
        """A script's == has a tolerance."""
        if operator == "==":
            return f"(({left} >= {right}) && ({left} <= {right}))"
        return f"(({left} < {right}) || ({left} > {right}))" if operator == "!=" else f"({left} {operator} {right})"


def bind(target: int | Each | None, action: int) -> Bindings:
    return {target.variable: action} if isinstance(target, Each) else {}
