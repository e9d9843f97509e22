"""Syntax tree to the assignments of a `set`."""

from typing import Any

from lark import Token, Tree

from xrl_rules.ir.comparisons import is_whole
from xrl_rules.ir.conditions import Ref, Require, Sum, alone
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.nodes import Assigned, Assignment, Either, Script
from xrl_rules.ir.policy import MAX_NESTING
from xrl_rules.language.expressions import read_parts, read_test
from xrl_rules.language.lexer import TOO_DEEP
from xrl_rules.language.printer import domain_text
from xrl_rules.language.scope import Scope
from xrl_rules.language.syntax import Syntax


def read_script(scope: Scope, syntax: Any) -> Script:
    return tuple(_statement(scope, statement) for statement in syntax.children)


def read_value(scope: Scope, feature: Feature, syntax: Syntax) -> float:
    """A constant in the feature's domain."""
    label = scope.label(syntax)
    if feature.members:
        value = float(feature.members.index(label)) if label in feature.members else -1.0
    else:
        value = feature.stored(label) if isinstance(label, int | float) else float("inf")
    return _within(scope, feature, value, syntax)


def _within(scope: Scope, feature: Feature, value: float, place: Syntax) -> float:
    if not feature.least <= value <= feature.most or feature.floor(value) != value:
        raise scope.error(place, f"this value is outside the domain of {feature.name}, {domain_text(feature)}")
    return value


def _statement(scope: Scope, syntax: Any) -> Assignment | Require:
    if syntax.data == "required":
        return Require(read_test(scope, syntax.children[1], "tree"))
    declared, value = syntax.children
    target = scope.target(declared)
    if target.role == "feature":
        raise scope.error(declared, f"{target.name} is an input", "only a variable or a key can be set")
    return Assignment(target.name, _assigned(scope, target, value, 0))


def _assigned(scope: Scope, target: Feature, value: Any, depth: int) -> Assigned:
    if depth > MAX_NESTING:
        raise scope.error(value, TOO_DEEP)
    if isinstance(value, Tree) and value.data == "either":
        test, *branches = value.children
        return Either(read_test(scope, test, "tree"), *(_assigned(scope, target, b, depth + 1) for b in branches))
    if isinstance(value, Token) and value.type == "MISSING":
        if not target.missing:
            raise scope.error(value, f"{target.name} is not declared 'or missing'")
        return None
    if target.members and scope.is_enumeration(value) and scope.label(value) not in target.members:
        return _copy(scope, target, scope.feature(value)[1], value)
    if target.members or (isinstance(value, Token) and value.type in ("TRUE", "FALSE")):
        return read_value(scope, target, value)
    match parts := read_parts(scope, value):
        case [(number, None)]:
            return _within(scope, target, target.stored(number), value)
        case [(1.0, Ref() as ref)] | [(1.0, Ref() as ref), (0.0, None)]:
            return _copy(scope, target, scope.declaration(ref), value)
    if target.kind is not FeatureType.FLOAT64 and not (
        target.kind is FeatureType.INT and is_whole(parts, scope.declaration)
    ):
        raise scope.error(value, "a float64 can be set to any sum, and an int to a sum of whole numbers")
    return Sum(tuple(parts))


def _copy(scope: Scope, target: Feature, source: Feature, place: Syntax) -> Sum:
    widens = target.kind is FeatureType.FLOAT64 and source.kind is FeatureType.INT
    if (source.kind, source.members) != (target.kind, target.members) and not widens:
        raise scope.error(place, f"{source.name} and {target.name} have different types")
    return alone(source.name)
