"""Building the assumptions and properties of a spec from their parsed syntax."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from xrl_rules.analysis.places import places, resolve_event
from xrl_rules.errors import XrlError
from xrl_rules.ir.conditions import Sum
from xrl_rules.ir.policy import Policy, Property, Spec
from xrl_rules.ir.terms import features_in, is_whole
from xrl_rules.language.conditions import build_condition
from xrl_rules.language.scope import Scope
from xrl_rules.language.spelling import name_text
from xrl_rules.language.syntax import Statements, Syntax
from xrl_rules.language.terms import build_term


def with_spec(policy: Policy, scope: Scope, statements: Statements) -> Policy:
    """The policy with the assumptions and properties of a text after its own, and with the scope's groups and defines.

    Raises `ParseError` if two properties have one name, or if a condition names a node that the tree lacks.
    """
    assumptions = list(policy.spec.assumptions)
    for statement in statements["assume"]:
        assumptions.append(build_condition(scope, statement.children[0], "assume"))
    properties = list(policy.spec.properties)
    names = {claim.name for claim in properties}
    for statement in statements["property"]:
        claim = _build_property(scope, statement, names)
        properties.append(claim)
        names.add(claim.name)
    _require_known_nodes(policy, scope)
    return replace(with_definitions(policy, scope), spec=Spec(tuple(assumptions), tuple(properties)))


def with_definitions(policy: Policy, scope: Scope) -> Policy:
    """The policy with the groups and defines of the scope in place of its own."""
    defines = tuple(declared.define for declared in scope.defines.values())
    return replace(policy, groups=tuple(scope.groups.values()), defines=defines)


def _build_property(scope: Scope, statement: Any, taken_names: set[str | None]) -> Property:
    token, foralls, mode, written_condition, written_measure = statement.children
    name = None if token is None else scope.name(token)
    if name is not None and name in taken_names:
        raise scope.error(token, f"there is already a property called {name_text(name)}")
    with ExitStack() as bindings:
        forall = tuple(bindings.enter_context(scope.bind(each)) for each in foralls.children[1::2])
        is_misplaced = bool(forall) if mode.type == "EVENTUALLY" else written_measure is not None
        if is_misplaced:
            raise scope.error(mode, "only eventually takes a measure, and it takes no forall in front")
        condition = build_condition(scope, written_condition, "property")
        measure = None if written_measure is None else _build_measure(scope, written_measure)
    return Property(name, mode.type.lower(), condition, forall, measure)


def _build_measure(scope: Scope, syntax: Syntax) -> Sum:
    """The term after `decreases`."""
    measure = build_term(scope, syntax)
    may_be_missing = any(scope.declaration(ref).missing for ref in features_in(measure))
    if may_be_missing or not is_whole(measure.parts, scope.declaration):
        raise scope.error(syntax, "a measure is a whole number: ints that are never missing, times whole numbers")
    return measure


def _require_known_nodes(policy: Policy, scope: Scope) -> None:
    """Refuse an event such as `ticked(Name)` whose name picks out no node of the tree, or more than one."""
    if not scope.events:
        return
    all_places = places(policy.root)
    for syntax, event in scope.events:
        try:
            resolve_event(all_places, event)
        except XrlError as error:
            raise scope.error(syntax, str(error)) from None
