"""BehaviorTree.CPP's scripts as tests and assignments.

The library reads every operand of `&&` and `||`, and throws if a key is unset. So a test or an assignment starts with a
requirement for whatever could make it throw.
"""

import math
from collections.abc import Iterable, Iterator
from typing import cast

from xrl_rules.errors import UnsupportedError
from xrl_rules.importers.btcpp.arithmetic import Parts, added, computed, constant_in, negated
from xrl_rules.importers.btcpp.equality import equals, is_small
from xrl_rules.importers.btcpp.keys import Keys
from xrl_rules.importers.btcpp.survey import WRITES, Use
from xrl_rules.importers.btcpp.syntax import (
    ARITHMETIC,
    COMPARISONS,
    Expression,
    Key,
    Operation,
    Statement,
    refusal,
    sign_of,
)
from xrl_rules.importers.btcpp.thresholds import peeled, solved
from xrl_rules.ir import conditions as c
from xrl_rules.ir.comparisons import HOLDS, compared, is_whole
from xrl_rules.ir.conditions import TRUE, Compare, Condition, Operator, Ref, Require, Sum, all_of, negation
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.nodes import Assigned, Assignment, Either, Script
from xrl_rules.ir.values import TOLERANCE

MOST_BRANCHES = 200  # of one expression, once each `?:` within a sum or a comparison is moved to the outside


def choice(condition: Condition, yes: Condition, no: Condition) -> Condition:
    """`condition ? yes : no`. No other script gives an implication, so the export knows it again."""
    return c.And((c.Implies(condition, yes), c.Implies(c.Not(condition), no)))


def is_set(key: str) -> Condition:
    return c.Not(c.IsMissing(Ref(key)))


def bounds_as_condition(feature: Feature) -> list[Condition]:
    """The library throws on a number as a condition unless it is within these."""
    low, high = Compare(Ref(feature.name), ">=", 0.0), Compare(Ref(feature.name), "<=", 1.0)
    return [low, high] if feature.kind is FeatureType.INT else [low]


class Scripts:
    def __init__(self, keys: Keys) -> None:
        self.features, self.entries = keys.features, keys.entries

    def condition(self, expression: Expression) -> Condition:
        _require_few_branches(expression)
        needed, test = _joined(self._needs(expression, as_bool=True)), self._test(expression)
        return test if needed == TRUE else c.And((Require(needed), *(c.conjuncts(test) or [test])))

    def script(self, statements: Iterable[Statement]) -> Script:
        steps: list[Assignment | Require] = []
        for statement in statements:
            _require_few_branches(statement.value)
            target = statement.target
            must_exist = statement.sign == "=" and self.entries[target].declared is None
            needed = _joined([*([is_set(target)] if must_exist else []), *self._needs(statement.value)])
            steps += [] if needed == TRUE else [Require(needed)]
            steps.append(Assignment(target, self._assigned(self.features[target], statement.value)))
        return tuple(steps)

    def _needs(self, expression: Expression, as_bool: bool = False, may_be_passed: bool = False) -> Iterator[Condition]:
        """What has to hold if the library is not to throw.

        A key that cannot be missing is checked wherever it is read. It is named here only if it is the tree's job to
        set it, and if our test may be decided without it.
        """
        if isinstance(expression, Key):
            feature = self.features[expression.name]
            if feature.missing or (may_be_passed and self.entries[feature.name].has(*WRITES)):
                yield is_set(feature.name)
            if as_bool and feature.kind is FeatureType.INT:
                entry = self.entries[feature.name]
                may_be_real = any(source.has(Use.MADE_REAL) for source in (entry, *entry.sources))
                if not entry.has(Use.INT) or (may_be_real and entry.has(Use.BEYOND_BOOL)):
                    raise refusal(f"'{feature.name}' as a condition, where it may be an int or a real,")
            if as_bool and feature.kind is not FeatureType.BOOL:
                yield from bounds_as_condition(feature)
        elif isinstance(expression, Operation) and expression.sign == "?":
            condition, *branches = expression.operands
            yield from self._needs(condition, False, may_be_passed)
            holds = self._test(condition)
            for premise, branch in zip((holds, c.Not(holds)), branches, strict=True):
                if (needed := _joined(self._needs(branch, as_bool, may_be_passed))) != TRUE:
                    yield c.Implies(premise, needed)
        elif isinstance(expression, Operation):
            is_logic = expression.sign in ("&&", "||")
            for at, operand in enumerate(expression.operands):
                yield from self._needs(operand, is_logic, may_be_passed or (is_logic and at > 0))
        elif as_bool and expression not in (0, 1):
            raise refusal(f"{expression!r} as a condition")

    def _test(self, expression: Expression) -> Condition:
        match _lifted(expression):
            case Key(name):
                return (
                    c.Flag(Ref(name)) if self.features[name].kind is FeatureType.BOOL else Compare(Ref(name), "!=", 0.0)
                )
            case Operation("!", (operand,)):
                return negation(self._test(operand))
            case Operation("&&" | "||" as sign, operands):
                return (c.And if sign == "&&" else c.Or)(tuple(map(self._test, operands)))
            case Operation("?", operands):
                return choice(*map(self._test, operands))
            case Operation("!=", (left, right)):
                return negation(self._comparison(left, "==", right))
            case Operation(sign, (left, right)) if sign in COMPARISONS:
                return self._comparison(left, cast(Operator, sign), right)
            case int() | float() as number:
                return c.Constant(bool(number))
        raise refusal("text or arithmetic as a condition")

    def _comparison(self, left: Expression, sign: Operator, right: Expression) -> Condition:
        try:
            if sign == "==":
                return self._equality(left, right)
            return compared(self._parts(left), sign, self._parts(right))
        except UnsupportedError:  # it is no sum, but may still come to a threshold
            if isinstance(right, int | float):
                return self._threshold(left, sign, right)
            if isinstance(left, int | float):
                return self._threshold(right, c.MIRRORED[sign], left)
            raise

    def _threshold(self, expression: Expression, sign: Operator, number: float) -> Condition:
        core, formula = peeled(expression)
        parts = self._parts(core)
        if sign != "==":
            return solved(parts, lambda value: HOLDS[sign](formula(value), number))
        at_least = solved(parts, lambda value: formula(value) - number >= -TOLERANCE)
        return c.And((at_least, solved(parts, lambda value: formula(value) - number <= TOLERANCE)))

    def _equality(self, left: Expression, right: Expression) -> Condition:
        left, right = (right, left) if isinstance(right, Key) and not isinstance(left, Key) else (left, right)
        match left, right:
            case str(), str():
                return c.Constant(left == right)
            case Key(name), str(text):
                return Compare(Ref(name), "==", float(self.features[name].members.index(text)))
            case Key(first), Key(second) if self.features[first].members:
                return c.Linear(c.alone(first), "==", c.alone(second))
        return self.numbers_equal(self._parts(left), self._parts(right))

    def numbers_equal(self, left: Parts, right: Parts) -> Condition:
        match left, right:
            case [(first, None)], [(second, None)]:
                return c.Constant(abs(first - second) <= TOLERANCE)
            case [(1.0, Ref(name))], [(value, None)]:
                return equals(self.features[name], value)
        if self._is_whole(left) and self._is_whole(right):
            return compared(left, "==", right)
        longer, shorter = (left, right) if len(left) >= len(right) else (right, left)
        return is_small(Sum(tuple(added(longer, negated(shorter)))))

    def _is_whole(self, parts: Parts) -> bool:
        return is_whole(parts, lambda ref: self.features[ref.name])

    def _parts(self, expression: Expression) -> Parts:
        match expression:
            case Key(name):
                return [(1.0, Ref(name))]
            case Operation(sign, operands):
                return computed(sign, [self._parts(operand) for operand in operands])
            case int() | float():
                return [(float(expression), None)]
        raise refusal("ordering text, computing with it, or comparing it with a number")

    def _assigned(self, target: Feature, expression: Expression) -> Assigned:
        match value := _lifted(_as_number(expression)):
            case Operation("?", (condition, yes, no)):
                return Either(self._test(condition), self._assigned(target, yes), self._assigned(target, no))
            case str(text):
                return float(target.members.index(text))
        parts = self._parts(value)
        if target.kind is FeatureType.INT and not self._is_whole(parts):
            cause = "the library throws when an int is given a fraction; write 0.0, not 0, to make a real"
            raise UnsupportedError(f"'{target.name}' is an int, and {cause}")
        if (constant := constant_in(parts)) is None:
            if target.has_range:
                raise UnsupportedError(f"'{target.name}' counts the rounds of a loop, and takes only constants")
            is_copy = parts[0][0] == 1 and parts[1:] == [(0.0, None)]
            return Sum(tuple(parts[:1] if is_copy else parts))
        if not target.least <= constant <= target.most:
            raise refusal(f"giving '{target.name}' the value {constant:g}")
        return constant + 0.0


def _joined(tests: Iterable[Condition]) -> Condition:
    return all_of(dict.fromkeys(tests))


def _as_number(expression: Expression) -> Expression:
    """A test has the value 1 or 0."""
    is_test = sign_of(expression) not in ("", "?", *ARITHMETIC)
    return Operation("?", (expression, True, False)) if is_test else expression


def _lifted(expression: Expression) -> Expression:
    """`(a ? 1 : 2) + x` as `a ? 1 + x : 2 + x`, and likewise within a comparison."""
    if not isinstance(expression, Operation) or expression.sign not in (*ARITHMETIC, *COMPARISONS):
        return expression
    sign, operands = expression.sign, tuple(_lifted(_as_number(operand)) for operand in expression.operands)
    for at, operand in enumerate(operands):
        if isinstance(operand, Operation) and operand.sign == "?":
            condition, *branches = operand.operands
            each = (Operation(sign, (*operands[:at], branch, *operands[at + 1 :])) for branch in branches)
            return Operation("?", (condition, *each))
    return Operation(sign, operands)


def _require_few_branches(expression: Expression) -> None:
    def copies(part: Expression) -> int:
        """At most how often any piece of it is repeated."""
        if not isinstance(part, Operation):
            return 1
        if part.sign == "?":
            return max(2 * copies(part.operands[0]), copies(part.operands[1]) + copies(part.operands[2]))
        if part.sign in (*ARITHMETIC, *COMPARISONS):
            return math.prod(copies(_as_number(operand)) for operand in part.operands)
        return max(map(copies, part.operands))

    if copies(expression) > MOST_BRANCHES:
        raise refusal("an expression with so many branches")
