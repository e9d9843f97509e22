"""Worlds from text."""

from dataclasses import replace
from typing import Any

from lark import Token

from xrl_rules.analysis.usage import Mentions
from xrl_rules.ir.conditions import TRUE, Condition, Linear, Sum, all_of
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import INT_MAX
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.world import Change, World
from xrl_rules.language import reader
from xrl_rules.language.expressions import read_parts, read_test
from xrl_rules.language.printer import domain_text
from xrl_rules.language.scope import Scope
from xrl_rules.language.scripts import read_value
from xrl_rules.language.syntax import Source

_EXACT = {FeatureType.FLOAT32: 2.0**24}  # up to where a kind holds every whole number


def read_world(policy: Policy, text: str, file: str) -> tuple[World, Policy]:
    """The world, and the policy with its states and inputs as further features, and with its properties.

    A state that is named like a feature is that feature: the policy senses it directly.
    """
    source = Source(text, file)
    statements, scope = reader.sorted_statements(source.parse("world")), reader.scope_of(policy, source)
    own: dict[str, dict[str, Feature]] = {"STATE": {}, "INPUT": {}}
    for role, *declared, domain in (statement.children for statement in statements["state"]):
        for token, name in reader.declared_names(scope, declared):
            state = reader.feature_of(scope, name, *domain.children)
            if (
                not state.whole
                or state.missing
                or (state.kind is FeatureType.INT and state.most - state.least >= INT_MAX)
            ):
                raise scope.error(domain, "a world has bools, enumerations and ints with a range, never missing")
            known = scope.features.get(name)
            if any(name in found for found in own.values()) or name in scope.defines or (known and known != state):
                hint = "to be a feature too, it must be declared just as in the policy; else rename it, and sense it"
                raise scope.error(token, f"'{name}' already has a meaning", hint)
            scope.features[name] = own[role.type][name] = state
    reader.declare(scope, statements)
    names = own["STATE"].keys() | own["INPUT"].keys()

    senses: dict[str, Sum | Condition] = {}
    for declared, value in (statement.children for statement in statements["sense"]):
        feature = scope.target(declared)
        if feature.name in names or feature.name in senses or feature.role == "variable":
            raise scope.error(declared, f"'{feature.name}' is not a feature that is still to be sensed")
        senses[feature.name] = (
            read_test(scope, value, "forbid")
            if feature.kind is FeatureType.BOOL
            else _value(scope, feature, value, names)
        )
        _require_state(scope, policy, senses[feature.name], names, value)
    changes: list[Change] = []
    for declared, value, _, test in (statement.children for statement in statements["next"]):
        if (state := scope.target(declared)).name not in own["STATE"]:
            raise scope.error(declared, f"'{state.name}' is not a state")
        term = _value(scope, state, value, names)
        if test is None and all(change.state != state.name for change in changes):
            _require_reachable_range(scope, state, term, value)
        changes.append(Change(state.name, term, read_test(scope, test, "property") if test else TRUE))

    start = all_of(read_test(scope, statement.children[0], "assume") for statement in statements["start"])
    added = tuple(state for found in own.values() for state in found.values() if state not in policy.features)
    extended = reader.with_spec(replace(policy, features=policy.features + added), scope, statements)
    kept = len(policy.spec.assumptions)
    title = next((scope.name(statement.children[0]) for statement in statements["world_title"]), file)
    states, inputs = (tuple(found.values()) for found in own.values())
    world = World(title, states, inputs, start, tuple(senses.items()), tuple(changes), extended.spec.assumptions[kept:])
    return world, replace(extended, spec=replace(extended.spec, assumptions=policy.spec.assumptions))


def _require_state(scope: Scope, policy: Policy, value: Sum | Condition, names: set[str], place: Any) -> None:
    """Otherwise a feature could be defined by itself, and no run would exist to break a property."""
    test = Linear(value, "<", value) if isinstance(value, Sum) else value
    with_defines = replace(
        policy, groups=tuple(scope.groups.values()), defines=tuple(d.define for d in scope.defines.values())
    )
    for name in sorted(Mentions(with_defines, [test]).features - names):
        raise scope.error(place, f"'{name}' is not a state or an input of the world")


def _require_reachable_range(scope: Scope, state: Feature, term: Sum, place: Any) -> None:
    """Refuse a next value that applies in every tick and never fits, as no run would have a second tick."""
    least = most = 0.0
    for coefficient, ref in term.parts:
        ends = (scope.declaration(ref).least, scope.declaration(ref).most) if ref else (1.0,)
        least += min(coefficient * end for end in ends)
        most += max(coefficient * end for end in ends)
    if most < state.least or least > state.most:
        raise scope.error(place, f"this is never within the range of {state.name}, {domain_text(state)}")


def _value(scope: Scope, target: Feature, syntax: Any, names: set[str]) -> Sum:
    """A whole number that follows from the state. A bool counts as 0 or 1, and a member by its position."""
    is_truth = isinstance(syntax, Token) and syntax.type in ("TRUE", "FALSE")
    if target.members and scope.is_enumeration(syntax) and scope.label(syntax) not in target.members:
        ref, source = scope.feature(syntax)
        if source.members != target.members or source.name not in names:
            raise scope.error(syntax, f"expected a member of {target.name}, or a state with the same members")
        return Sum(((1.0, ref),))
    if target.members or is_truth:
        return Sum(((read_value(scope, target, syntax), None),))
    parts, largest = read_parts(scope, syntax), 0.0
    for coefficient, part in parts:
        if not coefficient.is_integer() or (part and part.name not in names):
            raise scope.error(syntax, "a world computes with whole numbers, from its own states and inputs")
        source = scope.declaration(part) if part else Feature("", FeatureType.BOOL)
        largest += abs(coefficient) * max(abs(source.least), abs(source.most))
    if largest > _EXACT.get(target.kind, INT_MAX / 2):
        raise scope.error(syntax, f"this can be too large for {target.kind} to hold exactly")
    return Sum(tuple(parts))
