"""Conditions and values as expressions in BehaviorTree.CPP's scripting language."""

from functools import partial

from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.btcpp.keys import KeyNames
from xrl_rules.exporters.btcpp.requirements import CANNOT_REQUIRE, Requirement
from xrl_rules.importers.btcpp.equality import recognize_constant_equality, recognize_sum_equality
from xrl_rules.importers.btcpp.keys import is_stand_in
from xrl_rules.importers.btcpp.scripts import is_set, truth_value_bounds
from xrl_rules.ir import conditions
from xrl_rules.ir.conditions import (
    OPPOSITE,
    ActionRef,
    And,
    Compare,
    Condition,
    Each,
    Implies,
    Let,
    Linear,
    Not,
    Operator,
    Or,
    Ref,
    Sum,
)
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import cut32
from xrl_rules.ir.nodes import AssignedValue, Either, copied_feature
from xrl_rules.ir.overflow import may_be_nan, may_overflow
from xrl_rules.ir.policy import indexed_name
from xrl_rules.ir.terms import has_products, is_whole, written_out
from xrl_rules.ir.values import FURTHER_OTHER, OTHER
from xrl_rules.language.condition_text import ConditionPrinter, sum_text
from xrl_rules.language.spelling import number_text

Bindings = dict[str, int]
"""The index of the action that each action variable stands for."""

_BEYOND_FLOAT32 = 1e39  # stands in for infinity, which a script cannot spell
_EQUALITIES = ("==", "!=")


def bind(target: int | Each | None, action: int) -> Bindings:
    """Return the bindings in which the variable of `d in group` stands for the action. Other targets bind nothing."""
    return {target.variable: action} if isinstance(target, Each) else {}


def script_number(number: float) -> str:
    """Return the literal of a number. From 2^53 on it is a real, as the library throws on so large an int."""
    return number_text(number) if abs(number) < 2**53 else repr(number)


class ExpressionWriter:
    """Writes the expressions of one script statement, and tells `requirement` which keys they read.

    A script has no groups, defines, lets or forbids, so those are expanded. Every compound condition is in brackets,
    as the precedence of `&&` and `||` depends on the library's release. The methods raise UnsupportedError for whatever
    a script cannot express exactly.
    """

    def __init__(self, keys: KeyNames, requirement: Requirement) -> None:
        self.keys = keys
        self.policy = keys.policy
        self.requirement = requirement

    def value(self, target: Feature, value: AssignedValue) -> str:
        """Return the expression for a value that is assigned to the key `target`."""
        if isinstance(value, Either):
            write_yes = partial(self.value, target, value.yes)
            write_no = partial(self.value, target, value.no)
            yes, no = self.requirement.write_branches(value.test, write_yes, write_no)
            return f"({self.test(value.test, {})} ? {yes} : {no})"
        if value is None:
            raise UnsupportedError(f"a script cannot unset '{target.name}'; give that a set of its own")
        if not isinstance(value, Sum):
            return _literal(target, value)
        if target.has_range:
            raise UnsupportedError(f"a script would not keep '{target.name}' within its range")
        value = written_out(value)
        match value.parts:
            case ((number, None),):
                return _literal(target, number)
        # The set would fail, where a script stores infinity. A tree that came from XML has done so all along.
        if has_products(value) and not self.policy.dialect and may_overflow(value, partial(self._feature, bindings={})):
            text = ConditionPrinter(self.policy).term(value)
            raise UnsupportedError(f"{text[:80]} can overflow in a script; give its features ranges")
        text = self._sum(value, {})
        source = copied_feature(value)
        if source and self.keys.features[source].kind is not target.kind:
            return f"{text} * 1.0"  # a plain copy would give the key the type of its source
        return f"({text})" if text.startswith("(") else text  # so that a first bracket closes only at the end

    def test(self, test: Condition, bindings: Bindings) -> str:
        """Return the expression for a condition."""
        if idiom := self._idiom(test, bindings):
            return idiom
        match test:
            case Compare(ref, operator, value):
                return self._comparison(self._feature(ref, bindings), operator, value)
            case Linear():
                return self._linear_comparison(test, bindings)
            case And(operands):
                return _join("&&", [self.test(operand, bindings) for operand in operands])
            case Or(operands):
                return _join("||", [self.test(operand, bindings) for operand in operands])
            case Not(operand):
                return f"(!{self.test(operand, bindings)})"
            case Implies(premise, conclusion):
                return self.test(Or((Not(premise), conclusion)), bindings)
            case conditions.Quantified(quantifier, each, body):
                texts = [self.test(body, bindings | bind(each, action)) for action in self.policy.members(each)]
                return _join("&&" if quantifier == "forall" else "||", texts)
            case conditions.Use(name, argument):
                define = next(define for define in self.policy.defines if define.name == name)
                own_bindings = {} if argument is None else bind(define.each, _action(argument, bindings))
                return self.test(define.test, own_bindings)
            case conditions.IsAllowed(action):
                return self._is_allowed(_action(action, bindings))
            case conditions.Same(left, right):
                return _bool_literal(_action(left, bindings) == _action(right, bindings))
            case conditions.Constant(truth):
                return _bool_literal(truth)
            case conditions.Flag(ref):
                return self._read(self._feature(ref, bindings))
            case conditions.IsMissing(ref):
                _require_present(self._feature(ref, bindings))
                return "false"
            case conditions.Require():
                raise UnsupportedError(CANNOT_REQUIRE)
        raise UnsupportedError("a script cannot test last_action")

    def _idiom(self, test: Condition, bindings: Bindings) -> str | None:
        """Return the script's own form of a condition that the importer expands, or None for any other condition.

        These are `==` with its tolerance, `?:`, an order that holds for NaN, and a number that is used as a condition.
        """
        if equality := recognize_constant_equality(test):
            feature = self._feature(equality.feature, bindings)
            if feature.kind is FeatureType.FLOAT64:
                return f"({self._read(feature)} == {script_number(equality.value)})"
        if difference := recognize_sum_equality(test):
            *others, (coefficient, last) = difference.parts
            left = self._sum(Sum(tuple(others)), bindings)
            right = self._sum(Sum(((-coefficient, last),)), bindings)
            return f"({left} == {right})"
        match test:
            case And((Implies(condition, if_true), Implies(Not(negated), if_false))) if condition == negated:
                write_yes = partial(self.test, if_true, bindings)
                write_no = partial(self.test, if_false, bindings)
                yes, no = self.requirement.write_branches(condition, write_yes, write_no)
                return f"({self.test(condition, bindings)} ? {yes} : {no})"
            case Not(Linear(first, sign, second) as order) if sign not in _EQUALITIES:
                if self._may_be_nan(order, bindings):
                    return f"({self._sum(first, bindings)} {OPPOSITE[sign]} {self._sum(second, bindings)})"
            case Compare(ref, "!=", 0.0):
                feature = self._feature(ref, bindings)
                if self.requirement.claim(*truth_value_bounds(feature)):
                    return self._read(feature)
            case Not(Compare(ref, "!=", 0.0)):
                feature = self._feature(ref, bindings)
                if feature.kind is FeatureType.FLOAT64:
                    return f"(!{self._read(feature)})"
        return None

    def _is_allowed(self, action: int) -> str:
        forbids = [forbid for forbid in self.policy.forbids if action in self.policy.members(forbid.action)]
        return _join("&&", [self.test(Not(forbid.test), bind(forbid.action, action)) for forbid in forbids])

    def _comparison(self, feature: Feature, operator: str, value: float) -> str:
        key = self._read(feature)
        if feature.whole and value.is_integer() and operator in _EQUALITIES:
            return f"({key} {operator} {_literal(feature, value)})"
        if feature.kind is FeatureType.FLOAT32:
            return _float32_comparison(feature, key, operator, value)
        return _exact_comparison(key, operator, script_number(value))

    def _linear_comparison(self, test: Linear, bindings: Bindings) -> str:
        match test.left.parts:
            case ((_, Ref() as ref),) if test.left != test.right:
                feature = self._feature(ref, bindings)
                if OTHER in feature.members and FURTHER_OTHER.format(2) not in feature.members:
                    raise UnsupportedError(
                        f"a script would tell apart the texts that are all {OTHER} in '{feature.name}'"
                    )
        left = self._sum(test.left, bindings)
        right = self._sum(test.right, bindings)
        if self._may_be_nan(test, bindings):
            return _comparison_false_for_nan(left, test.operator, right)
        if test.operator in _EQUALITIES and self._is_between_integers(test, bindings):
            return f"({left} {test.operator} {right})"  # between whole numbers the tolerance changes nothing
        return _exact_comparison(left, test.operator, right)

    def _may_be_nan(self, test: Linear, bindings: Bindings) -> bool:
        """Whether a side may be NaN. In a tree from XML, plain sums are taken to be finite, as they are on import."""
        sides = written_out(test.left), written_out(test.right)
        if self.policy.dialect and not any(map(has_products, sides)):
            return False
        return any(may_be_nan(side, partial(self._feature, bindings=bindings)) for side in sides)

    def _is_between_integers(self, test: Linear, bindings: Bindings) -> bool:
        declaration = partial(self._feature, bindings=bindings)
        sides = written_out(test.left), written_out(test.right)
        return all(is_whole(side.parts, declaration) and not may_overflow(side, declaration) for side in sides)

    def _sum(self, term: Sum, bindings: Bindings) -> str:
        def operand(ref: Ref | Let) -> str:
            assert isinstance(ref, Ref)  # as the lets are written out
            feature = self._feature(ref, bindings)
            if feature.kind is FeatureType.FLOAT32:
                raise UnsupportedError(
                    f"a script cannot round '{feature.name}' to float32 for a sum; declare it float64"
                )
            return self._read(feature)

        return sum_text(written_out(term), operand, script_number)

    def _feature(self, ref: Ref, bindings: Bindings) -> Feature:
        if ref.variable is None:
            return self.keys.features[ref.name]
        return self.keys.features[indexed_name(ref.name, self.policy.actions[bindings[ref.variable]])]

    def _read(self, feature: Feature) -> str:
        """Return the variable that reads a feature. One that may be missing has to be required, as the read throws."""
        if not self.requirement.claim(is_set(feature.name)):
            _require_present(feature)
        return self.keys.variable(feature.name)


def _require_present(feature: Feature) -> None:
    if feature.missing:
        raise UnsupportedError(f"'{feature.name}' may be missing, which a script cannot test")


def _action(action: ActionRef, bindings: Bindings) -> int:
    return bindings[action] if isinstance(action, str) else action


def _bool_literal(truth: bool) -> str:
    return "true" if truth else "false"


def _literal(feature: Feature, value: float) -> str:
    if feature.kind is FeatureType.BOOL and value in (0, 1):
        return _bool_literal(bool(value))
    if feature.kind is not FeatureType.ENUM:
        return script_number(value) if feature.whole else repr(value)  # `0` would make an int of a real
    member = feature.members[int(value)]
    if is_stand_in(member) or ("'" in member and '"' in member):
        raise UnsupportedError(f"a script cannot spell the member {member!r} of '{feature.name}'")
    return f'"{member}"' if "'" in member else f"'{member}'"


def _join(operator: str, operands: list[str]) -> str:
    """Join any number of operands with `&&` or `||`."""
    if not operands:
        return _bool_literal(operator == "&&")
    if len(operands) == 1:
        return operands[0]
    return "(" + f" {operator} ".join(operands) + ")"


def _exact_comparison(left: str, operator: str, right: str) -> str:
    """Compare two doubles without `==` or `!=`, which have a tolerance in a script."""
    if operator == "==":
        return f"(({left} >= {right}) && ({left} <= {right}))"
    if operator == "!=":
        return f"(({left} < {right}) || ({left} > {right}))"
    return f"({left} {operator} {right})"


def _comparison_false_for_nan(left: str, operator: Operator, right: str) -> str:
    """Compare two doubles that may be NaN. A script's `<`, `<=`, `>` and `>=` hold for NaN, so deny the opposite."""
    return f"(!{_exact_comparison(left, OPPOSITE[operator], right)})"


def _float32_comparison(feature: Feature, key: str, operator: str, value: float) -> str:
    """Compare a float32 feature, which a script holds as a double, at the doubles where rounding changes sides."""
    low = _rounding_boundary(feature.below(value))
    high = _rounding_boundary(value)
    equal = f"(({key} > {low}) && ({key} <= {high}))"
    return {
        "<": f"({key} <= {low})",
        "<=": f"({key} <= {high})",
        ">": f"({key} > {high})",
        ">=": f"({key} > {low})",
        "==": equal,
        "!=": f"(!{equal})",
    }[operator]


def _rounding_boundary(value: float) -> str:
    """Return the literal of the largest double that rounds to a float32 of at most this value."""
    return script_number(min(max(cut32(value), -_BEYOND_FLOAT32), _BEYOND_FLOAT32))
