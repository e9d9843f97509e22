"""Syntax tree to script: the assignments and requirements of a `set` node, or of a guard."""

import math
from typing import Any

from lark import Tree

from xrl_rules.ir.conditions import Ref, Require, Sum, feature_term
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.nodes import AssignedValue, Assignment, Either, Script
from xrl_rules.ir.policy import MAX_NESTING
from xrl_rules.ir.terms import is_whole
from xrl_rules.language.conditions import build_condition, build_term
from xrl_rules.language.limits import TOO_DEEP
from xrl_rules.language.printer import domain_text
from xrl_rules.language.scope import Scope
from xrl_rules.language.syntax import Syntax, is_token


def build_script(scope: Scope, syntax: Any) -> Script:
    """The statements of a script. Raises `ParseError` if one sets an input, or gives a value of the wrong type."""
    return tuple(_build_statement(scope, statement) for statement in syntax.children)


def build_constant(scope: Scope, feature: Feature, syntax: Syntax) -> float:
    """The number for a literal value of the feature. Raises `ParseError` if it is outside the feature's domain."""
    label = scope.label(syntax)
    if label in feature.members:
        value = float(feature.members.index(label))
    elif isinstance(label, int | float) and not feature.members:
        value = feature.stored(label)
    else:
        value = math.inf  # outside every domain
    _require_in_domain(scope, feature, value, syntax)
    return value


def names_enumeration_to_copy(scope: Scope, target: Feature, syntax: Syntax) -> bool:
    """Whether an enumeration is set to another feature that is an enumeration, and not to one of its own members."""
    return bool(target.members) and scope.is_enumeration(syntax) and scope.label(syntax) not in target.members


def _require_in_domain(scope: Scope, feature: Feature, value: float, place: Syntax) -> None:
    if not feature.contains(value):
        raise scope.error(place, f"this value is outside the domain of {feature.name}, {domain_text(feature)}")


def _build_statement(scope: Scope, syntax: Any) -> Assignment | Require:
    if syntax.data == "required":
        return Require(build_condition(scope, syntax.children[1], "tree"))
    declared, value = syntax.children
    target = scope.target(declared)
    if target.role == "feature":
        raise scope.error(declared, f"{target.name} is an input", "only a variable or a key can be set")
    return Assignment(target.name, _build_value(scope, target, value, 0))


def _build_value(scope: Scope, target: Feature, syntax: Syntax, depth: int) -> AssignedValue:
    """The right side of an assignment to `target`."""
    if depth > MAX_NESTING:
        raise scope.error(syntax, TOO_DEEP)
    if isinstance(syntax, Tree) and syntax.data == "either":
        condition, yes, no = syntax.children
        return Either(
            build_condition(scope, condition, "tree"),
            _build_value(scope, target, yes, depth + 1),
            _build_value(scope, target, no, depth + 1),
        )
    if is_token(syntax, "MISSING"):
        if not target.missing:
            raise scope.error(syntax, f"{target.name} is not declared 'or missing'")
        return None
    if names_enumeration_to_copy(scope, target, syntax):
        _, source = scope.feature(syntax)
        return _build_copy(scope, target, source, syntax)
    if target.members or is_token(syntax, "TRUE", "FALSE"):
        return build_constant(scope, target, syntax)
    return _build_arithmetic(scope, target, syntax)


def _build_arithmetic(scope: Scope, target: Feature, syntax: Syntax) -> float | Sum:
    """A numeric right side: a constant, a copy of one feature, or a sum that the target's type can hold."""
    term = build_term(scope, syntax, "tree")
    match term.parts:
        case [(number, None)]:
            value = target.stored(number)
            _require_in_domain(scope, target, value, syntax)
            return value
        case [(1.0, Ref() as ref)] | [(1.0, Ref() as ref), (0.0, None)]:
            return _build_copy(scope, target, scope.declaration(ref), syntax)
    is_whole_int = target.kind is FeatureType.INT and is_whole(term.parts, scope.declaration)
    if target.kind is not FeatureType.FLOAT64 and not is_whole_int:
        raise scope.error(syntax, "a float64 can be set to any sum, and an int to a sum of whole numbers")
    return term


def _build_copy(scope: Scope, target: Feature, source: Feature, place: Syntax) -> Sum:
    widens = target.kind is FeatureType.FLOAT64 and source.kind is FeatureType.INT
    if (source.kind, source.members) != (target.kind, target.members) and not widens:
        raise scope.error(place, f"{source.name} and {target.name} have different types")
    return feature_term(source.name)
