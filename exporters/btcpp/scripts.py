"""Tests and assignments as BehaviorTree.CPP scripts."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.btcpp.requirements import NO_REQUIRE, Requirement
from xrl_rules.exporters.codegen.generator import identifiers
from xrl_rules.importers.btcpp.equality import constant_of, difference_of
from xrl_rules.importers.btcpp.keys import is_stand_in
from xrl_rules.importers.btcpp.scripts import bounds_as_condition, is_set
from xrl_rules.ir import conditions as c
from xrl_rules.ir.comparisons import is_whole
from xrl_rules.ir.conditions import ActionRef, Condition, Each, Ref
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import cut32
from xrl_rules.ir.nodes import Assigned, Assignment, Either, Script, copied_feature
from xrl_rules.ir.policy import Policy, indexed
from xrl_rules.ir.values import FURTHER_OTHER, OTHER
from xrl_rules.language.printer import sum_text
from xrl_rules.language.spelling import number_text

Bindings = dict[str, int]
_NAME = re.compile(r"@?[A-Za-z_][A-Za-z0-9_]*")


def _is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text)) and text not in ("true", "false")


def _unbracketed(text: str) -> str:
    return text[1:-1] if text.startswith("(") else text


class ScriptWriter:
    """Features become keys of the root blackboard. `local` gives a key's name within the subtree being written."""

    def __init__(self, policy: Policy) -> None:
        if policy.variables:
            raise UnsupportedError("BehaviorTree.CPP has no bounded variables; declare a key")
        self.policy, self.features = policy, {feature.name: feature for feature in policy.features}
        self.local: Callable[[str], str] = str
        awkward = [name for name in self.features if not _is_name(name)]
        names = [*(self.features.keys() - awkward), *awkward]
        plain = dict(zip(names, identifiers(names, ""), strict=True))
        self.renamed = {
            name: "key_" * (not plain[name][:1].isalpha() or name in ("true", "false")) + plain[name]
            for name in awkward
        }
        self.used: dict[str, str] = {}
        self.needs = Requirement(c.TRUE)

    def name(self, feature: str) -> str:
        """The key as a port names it. One from XML keeps its name, as the ports of tasks have that too."""
        local = self.local(feature)
        if _is_name(local) or (self.policy.dialect and self.features[feature].role != "feature"):
            return local
        if self.renamed[feature] in self.features:
            raise UnsupportedError(f"'{feature}' is no name for a script, and {self.renamed[feature]} is taken")
        self.used[feature] = self.renamed[feature]
        return self.local(self.renamed[feature])

    def pointer(self, feature: str) -> str:
        return f"{{{self.name(feature)}}}"

    def variable(self, feature: str) -> str:
        if not _is_name(name := self.name(feature)):
            raise UnsupportedError(f"'{feature}' is no name for a script")
        return name

    def key(self, feature: str) -> str:
        """A variable that is read."""
        if not self.needs.take(is_set(feature)) and self.features[feature].missing:
            raise UnsupportedError(f"'{feature}' may be missing, which a script cannot test")
        return self.variable(feature)

    def literal(self, feature: Feature, value: float) -> str:
        if feature.kind is FeatureType.BOOL and value in (0, 1):
            return str(bool(value)).lower()
        if feature.kind is not FeatureType.ENUM:
            return number_text(value) if feature.whole else repr(value)  # `0` would make an int of a real
        member = feature.members[int(value)]
        if is_stand_in(member) or ("'" in member and '"' in member):
            raise UnsupportedError(f"a script cannot spell the member {member!r} of '{feature.name}'")
        return f'"{member}"' if "'" in member else f"'{member}'"

    def script(self, script: Script) -> str:
        texts = []
        needed: Condition = c.TRUE
        for statement in script:
            if isinstance(statement, c.Require):
                needed = c.all_of([needed, statement.operand])
                continue
            with self._needing(needed):
                texts.append(self._assignment(statement))
            needed = c.TRUE
        if needed != c.TRUE:
            raise UnsupportedError(NO_REQUIRE)
        return "; ".join(texts)

    def condition(self, test: Condition, bindings: Bindings | None = None) -> str:
        needed: Condition = c.TRUE
        match test:
            case c.And((c.Require(needed), first, *others)):
                test = c.And((first, *others)) if others else first
        with self._needing(needed):
            return _unbracketed(self._test(test, bindings or {}))

    @contextmanager
    def _needing(self, needed: Condition) -> Iterator[None]:
        """Around a script that has this requirement. The library checks it by reading the keys."""
        self.needs = Requirement(needed)
        yield
        self.needs.require_met()
        self.needs = Requirement(c.TRUE)

    def _assignment(self, assignment: Assignment) -> str:
        """`=` throws if the key is unset, and `:=` makes it."""
        target = self.features[assignment.target]
        value = _unbracketed(self._value(target, assignment.value))
        sign = "=" if self.needs.take(is_set(target.name)) else ":="
        match assignment.value if sign == ":=" or target.missing else None:  # `+=` too throws if the key is unset
            case c.Sum(((1.0, Ref(first)), (factor, ref))) if first == target.name:
                sign, value = "-=" if factor < 0 else "+=", self._value(target, c.Sum(((abs(factor), ref),)))
            case c.Sum(((factor, Ref(first)),)) if first == target.name and factor != 1:
                sign, value = "*=", number_text(factor)
        return f"{self.variable(target.name)} {sign} {value}"

    def _value(self, target: Feature, value: Assigned) -> str:
        if isinstance(value, Either):
            yes, no = self.needs.branches(
                value.test, partial(self._value, target, value.yes), partial(self._value, target, value.no)
            )
            return f"({self._test(value.test, {})} ? {yes} : {no})"
        if value is None:
            raise UnsupportedError(f"a script cannot unset '{target.name}'; give that a set of its own")
        if not isinstance(value, c.Sum):
            return self.literal(target, value)
        if target.has_range:
            raise UnsupportedError(f"a script would not keep '{target.name}' within its range")
        text, source = sum_text(value, lambda ref: self._operand(ref.name)), copied_feature(value)
        if source and self.features[source].kind is FeatureType.INT and target.kind is FeatureType.FLOAT64:
            return f"{text} * 1.0"  # a plain copy would make an int
        return text

    def _operand(self, feature: str) -> str:
        if self.features[feature].kind is FeatureType.FLOAT32:
            raise UnsupportedError(f"a script cannot round '{feature}' to float32 for a sum; declare it float64")
        return self.key(feature)

    def _joined(self, sign: str, texts: list[str]) -> str:
        """Every compound is in brackets: the order of && and || depends on the release."""
        return f"({f' {sign} '.join(texts)})" if len(texts) > 1 else texts[0] if texts else str(sign == "&&").lower()

    def _test(self, test: Condition, bindings: Bindings) -> str:
        def action(ref: ActionRef) -> int:
            return bindings[ref] if isinstance(ref, str) else ref

        def name(ref: Ref) -> str:
            return ref.name if ref.variable is None else indexed(ref.name, self.policy.actions[bindings[ref.variable]])

        def operand(ref: Ref) -> str:
            return self._operand(name(ref))

        def merges_texts(ref: Ref) -> bool:
            members = self.features[name(ref)].members
            return OTHER in members and FURTHER_OTHER.format(2) not in members

        if (equal := constant_of(test)) and self.features[name(equal.feature)].kind is FeatureType.FLOAT64:
            return f"({self.key(name(equal.feature))} == {number_text(equal.value)})"
        if difference := difference_of(test):
            *others, (factor, last) = difference.parts
            sides = c.Sum(tuple(others)), c.Sum(((-factor, last),))
            return "({} == {})".format(*(sum_text(side, operand) for side in sides))
        match test:
            case c.And((c.Implies(condition, yes), c.Implies(c.Not(again), no))) if condition == again:
                branches = self.needs.branches(condition, *(partial(self._test, part, bindings) for part in (yes, no)))
                return "({} ? {} : {})".format(self._test(condition, bindings), *branches)
            case c.Compare(ref, "!=", 0.0) if self.needs.take(*bounds_as_condition(self.features[name(ref)])):
                return self.key(name(ref))
            case c.Linear(c.Sum(((_, Ref() as ref),))) if test.left != test.right and merges_texts(ref):
                raise UnsupportedError(f"a script would tell apart the texts that are all {OTHER} in '{name(ref)}'")
            case c.Linear(left, "==" | "!=" as operator, right) if is_whole(
                (*left.parts, *right.parts), lambda ref: self.features[name(ref)]
            ):
                return f"({sum_text(left, operand)} {operator} {sum_text(right, operand)})"
            case c.Not(c.Compare(ref, "!=", 0.0)) if self.features[name(ref)].kind is FeatureType.FLOAT64:
                return f"(!{self.key(name(ref))})"
            case c.Require():
                raise UnsupportedError(NO_REQUIRE)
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
                if self.features[name(ref)].missing:
                    raise UnsupportedError(f"'{name(ref)}' may be missing, which a script cannot test")
                return "false"
            case c.Compare(ref, operator, value):
                return self._compared(self.features[name(ref)], operator, value)
            case c.Linear(left, operator, right):
                return self._exact(sum_text(left, operand), operator, sum_text(right, operand))
        raise UnsupportedError("a script cannot test last_action")

    def _compared(self, feature: Feature, operator: str, value: float) -> str:
        key = self.key(feature.name)
        if feature.whole and value.is_integer() and operator in ("==", "!="):
            return f"({key} {operator} {self.literal(feature, value)})"
        if feature.kind is not FeatureType.FLOAT32:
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
