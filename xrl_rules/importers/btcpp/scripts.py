"""Compiling parsed BehaviorTree.CPP scripts to a policy's conditions and assignments.

The library reads every operand of `&&` and `||`, and throws if a key is unset. So each condition and assignment starts
with a `Require` for whatever could make the library throw.
"""

import math
from collections.abc import Iterable, Iterator
from typing import cast

from xrl_rules.errors import UnsupportedError
from xrl_rules.importers.btcpp.arithmetic import (
    Terms,
    apply_operator,
    constant_value,
    is_finite_sum,
    is_plain_sum,
    is_whole_sum,
    ordered,
)
from xrl_rules.importers.btcpp.conditionals import as_number, lift_conditional, require_few_branches
from xrl_rules.importers.btcpp.equality import sums_equal
from xrl_rules.importers.btcpp.keys import Keys
from xrl_rules.importers.btcpp.syntax import COMPARISONS, Expression, Key, Operation, Statement, unsupported
from xrl_rules.importers.btcpp.thresholds import solve_threshold, split_off_formula
from xrl_rules.importers.btcpp.uses import WRITES, Entry, KeyUse
from xrl_rules.ir.conditions import (
    MIRRORED,
    TRUE,
    And,
    Compare,
    Condition,
    Constant,
    Flag,
    Implies,
    IsMissing,
    Linear,
    Not,
    Operator,
    Or,
    Ref,
    Require,
    Sum,
    all_of,
    conjuncts,
    feature_term,
    negation,
)
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import FLOAT64_MAX
from xrl_rules.ir.nodes import AssignedValue, Assignment, Either, Script
from xrl_rules.ir.terms import HOLDS
from xrl_rules.ir.values import TOLERANCE


def is_set(key: str) -> Condition:
    """Return the condition that a blackboard key has a value."""
    return Not(IsMissing(Ref(key)))


def truth_value_bounds(feature: Feature) -> list[Condition]:
    """Return the bounds within which a script can use a numeric key as a condition. Beyond them the library throws.

    An int must be 0 or 1, and a real must not be negative.
    """
    bounds: list[Condition] = [Compare(Ref(feature.name), ">=", 0.0)]
    if feature.kind is FeatureType.INT:
        bounds.append(Compare(Ref(feature.name), "<=", 1.0))
    return bounds


class ScriptCompiler:
    """Compiles the scripts of a tree whose keys have their types. What cannot be exact raises `UnsupportedError`."""

    def __init__(self, keys: Keys) -> None:
        self._features = keys.features
        self._entries = keys.entries

    def compile_condition(self, expression: Expression) -> Condition:
        """Return the condition that an expression is true, preceded by a `Require` if evaluating it can throw."""
        require_few_branches(expression)
        requirement = _all_distinct(self._requirements(expression, as_bool=True))
        condition = self._condition(expression)
        if requirement == TRUE:
            return condition
        return And((Require(requirement), *(conjuncts(condition) or [condition])))

    def compile_script(self, statements: Iterable[Statement]) -> Script:
        """Return the assignments that the statements make, each preceded by a `Require` if it can throw."""
        steps: list[Assignment | Require] = []
        for statement in statements:
            require_few_branches(statement.value)
            target = statement.target
            requirements = []
            if statement.operator == "=" and self._entries[target].port_type is None:  # unlike `:=`, it creates no key
                requirements.append(is_set(target))
            requirements += self._requirements(statement.value)
            requirement = _all_distinct(requirements)
            if requirement != TRUE:
                steps.append(Require(requirement))
            steps.append(Assignment(target, self._assigned_value(self._features[target], statement.value)))
        return tuple(steps)

    def _requirements(
        self, expression: Expression, *, as_bool: bool = False, may_be_skipped: bool = False
    ) -> Iterator[Condition]:
        """Yield the conditions that must hold for the library to evaluate an expression without throwing.

        `as_bool` says that the value is converted to a bool. `may_be_skipped` says that the policy's own `and` or `or`
        may be decided before it gets to this expression, while the library evaluates it regardless.
        """
        if isinstance(expression, Key):
            yield from self._key_requirements(expression.name, as_bool=as_bool, may_be_skipped=may_be_skipped)
        elif isinstance(expression, Operation) and expression.operator == "?":
            test, if_true, if_false = expression.operands
            yield from self._requirements(test, may_be_skipped=may_be_skipped)
            holds = self._condition(test)
            for premise, branch in ((holds, if_true), (Not(holds), if_false)):
                requirement = _all_distinct(self._requirements(branch, as_bool=as_bool, may_be_skipped=may_be_skipped))
                if requirement != TRUE:
                    yield Implies(premise, requirement)
        elif isinstance(expression, Operation):
            is_logic = expression.operator in ("&&", "||")
            for index, operand in enumerate(expression.operands):
                is_skippable = may_be_skipped or (is_logic and index > 0)
                yield from self._requirements(operand, as_bool=is_logic, may_be_skipped=is_skippable)
        elif as_bool and expression not in (0, 1):
            raise unsupported(f"{expression!r} as a condition")

    def _key_requirements(self, key: str, *, as_bool: bool, may_be_skipped: bool) -> Iterator[Condition]:
        """Yield the conditions that must hold for the library to read a key without throwing.

        A key that cannot be missing is checked anyway wherever the policy reads it. It needs a requirement only if the
        tree itself is to set it, and the policy may skip the read.
        """
        feature = self._features[key]
        entry = self._entries[key]
        if feature.missing or (may_be_skipped and entry.has(*WRITES)):
            yield is_set(key)
        if not as_bool or feature.kind is FeatureType.BOOL:
            return
        if feature.kind is FeatureType.INT and _may_be_stored_as_real(entry):
            raise unsupported(f"'{key}' as a condition, where it may be an int or a real,")
        yield from truth_value_bounds(feature)

    def _condition(self, expression: Expression) -> Condition:
        match lift_conditional(expression):
            case Key(name) if self._features[name].kind is FeatureType.BOOL:
                return Flag(Ref(name))
            case Key(name):
                return Compare(Ref(name), "!=", 0.0)
            case Operation("!", (operand,)):
                return negation(self._condition(operand))
            case Operation("&&", operands):
                return And(tuple(map(self._condition, operands)))
            case Operation("||", operands):
                return Or(tuple(map(self._condition, operands)))
            case Operation("?", operands):
                # No other script compiles to an implication, so an export can recognize this and write `?:` again.
                test, if_true, if_false = map(self._condition, operands)
                return And((Implies(test, if_true), Implies(Not(test), if_false)))
            case Operation("!=", (left, right)):
                return negation(self._comparison(left, "==", right))
            case Operation(operator, (left, right)) if operator in COMPARISONS:
                return self._comparison(left, cast(Operator, operator), right)
            case int() | float() as number:
                return Constant(bool(number))
        raise unsupported("text or arithmetic as a condition")

    def _comparison(self, left: Expression, operator: Operator, right: Expression) -> Condition:
        if isinstance(right, int | float) and self._needs_solving(left):
            return self._threshold(left, operator, right)
        if isinstance(left, int | float) and self._needs_solving(right):
            return self._threshold(right, MIRRORED[operator], left)
        if operator == "==":
            return self._equality(left, right)
        return ordered(self._terms(left), operator, self._terms(right), self._features)

    def _needs_solving(self, expression: Expression) -> bool:
        """Whether an expression is no term as it stands, or has brackets that solving for a threshold removes."""
        try:
            terms = self._terms(expression)
        except UnsupportedError:
            return True
        inner_expression, _ = split_off_formula(expression)
        return not is_plain_sum(terms) and is_plain_sum(self._terms(inner_expression))

    def _threshold(self, expression: Expression, operator: Operator, number: float) -> Condition:
        """Compile a comparison of a number with a monotonic formula of a sum, as bounds on that sum."""
        inner_expression, formula = split_off_formula(expression)
        terms = self._terms(inner_expression)
        largest = FLOAT64_MAX if is_finite_sum(terms, self._features) else math.inf
        if operator == "==":
            at_least = solve_threshold(terms, lambda value: formula(value) - number >= -TOLERANCE, largest)
            at_most = solve_threshold(terms, lambda value: formula(value) - number <= TOLERANCE, largest)
            return And((at_least, at_most))
        bound = solve_threshold(terms, lambda value: HOLDS[operator](formula(value), number), largest)
        if isinstance(bound, Linear):
            return ordered(terms, bound.operator, list(bound.right.parts), self._features)
        return bound

    def _equality(self, left: Expression, right: Expression) -> Condition:
        if isinstance(right, Key) and not isinstance(left, Key):
            left, right = right, left
        match left, right:
            case str(), str():
                return Constant(left == right)
            case Key(name), str(text):
                return Compare(Ref(name), "==", float(self._features[name].members.index(text)))
            case Key(first), Key(second) if self._features[first].members:
                return Linear(feature_term(first), "==", feature_term(second))
        return sums_equal(self._terms(left), self._terms(right), self._features)

    def _terms(self, expression: Expression) -> Terms:
        """Rewrite a numeric expression as the parts of a term."""
        match expression:
            case Key(name):
                return [(1.0, Ref(name))]
            case Operation(operator, operands):
                return apply_operator(operator, [self._terms(operand) for operand in operands])
            case int() | float():
                return [(float(expression), None)]
        raise unsupported("ordering text, computing with it, or comparing it with a number")

    def _assigned_value(self, target: Feature, expression: Expression) -> AssignedValue:
        """Compile the right side of an assignment to a constant, a sum, or a choice between such values."""
        value = lift_conditional(as_number(expression))
        match value:
            case Operation("?", (test, if_true, if_false)):
                condition = self._condition(test)
                return Either(condition, self._assigned_value(target, if_true), self._assigned_value(target, if_false))
            case str(text):
                return float(target.members.index(text))
        terms = self._terms(value)
        if target.kind is FeatureType.INT and not is_whole_sum(terms, self._features):
            cause = "the library throws when an int is given a fraction; write 0.0, not 0, to make a real"
            raise UnsupportedError(f"'{target.name}' is an int, and {cause}")
        constant = constant_value(terms)
        if constant is not None:
            if not target.least <= constant <= target.most:
                raise unsupported(f"giving '{target.name}' the value {constant:g}")
            return constant + 0.0  # the addition turns -0.0 into 0.0
        if target.has_range:
            raise UnsupportedError(f"'{target.name}' counts the rounds of a loop, and takes only constants")
        is_key_plus_zero = terms[0][0] == 1 and terms[1:] == [(0.0, None)]
        return Sum(tuple(terms[:1] if is_key_plus_zero else terms))


def _may_be_stored_as_real(entry: Entry) -> bool:
    """Whether the library may hold a key that is an int here as a real, and so convert it to a bool by another rule."""
    if not entry.has(KeyUse.INT):
        return True
    is_created_as_real = any(source.has(KeyUse.CREATED_AS_REAL) for source in (entry, *entry.sources))
    return is_created_as_real and entry.has(KeyUse.BEYOND_BOOL)


def _all_distinct(conditions: Iterable[Condition]) -> Condition:
    """Join conditions with `and`, leaving out repeats."""
    return all_of(dict.fromkeys(conditions))
