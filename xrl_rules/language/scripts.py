"""Syntax tree to the assignments of a `set`."""

from typing import Any

from lark import Token

from xrl_rules.ir.features import Feature, Kind
from xrl_rules.ir.nodes import Assignment, Script
from xrl_rules.language.expressions import read_parts
from xrl_rules.language.printer import domain_text
from xrl_rules.language.scope import Scope
from xrl_rules.language.syntax import Syntax


def read_script(scope: Scope, syntax: Any) -> Script:
    return tuple(_assignment(scope, *assignment.children) for assignment in syntax.children)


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


def _assignment(scope: Scope, declared: Any, value: Any) -> Assignment:
    target = scope.target(declared)
    if target.role == "feature":
        raise scope.error(declared, f"{target.name} is an input", "only a variable or a key can be set")
    if isinstance(value, Token) and value.type == "MISSING":
        if not target.missing:
            raise scope.error(value, f"{target.name} is not declared 'or missing'")
        return Assignment(target.name, None)
    if target.members and scope.is_enumeration(value) and scope.label(value) not in target.members:
        source, step = scope.feature(value)[1], 0.0
    elif target.members or (isinstance(value, Token) and value.type in ("TRUE", "FALSE")):
        return Assignment(target.name, read_value(scope, target, value))
    else:
        match read_parts(scope, value):
            case [(number, None)]:
                return Assignment(target.name, _within(scope, target, target.stored(number), value))
            case [(1.0, ref), *rest] if ref and (not rest or (len(rest) == 1 and rest[0][1] is None)):
                source, step = scope.declaration(ref), rest[0][0] if rest else 0.0
            case _:
                raise scope.error(value, "set takes a value, a feature, or an int plus a whole number")
    if (source.kind, source.members) != (target.kind, target.members):
        raise scope.error(value, f"{source.name} and {target.name} have different types")
    if step and not (target.kind is Kind.INT and step.is_integer() and abs(step) < 2**31):
        raise scope.error(value, "only an int can be counted up or down, by a whole number")
    return Assignment(target.name, step + 0.0, source.name)
