"""Syntax tree to declarations: groups of actions, features, keys, variables, defines and lets."""

import math
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from lark import Token, Tree

from xrl_rules.errors import ParseError, XrlError, did_you_mean
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.policy import MAX_NODES, Group, Policy, indexed_name
from xrl_rules.language.conditions import build_define, build_let
from xrl_rules.language.limits import too_many
from xrl_rules.language.printer import Printer
from xrl_rules.language.scope import Scope
from xrl_rules.language.scripts import build_constant
from xrl_rules.language.spelling import keyword_of, name_text
from xrl_rules.language.syntax import SourceText, Statements, group_statements, is_token

_TYPE_NAMES = ("bool", "int", "float32", "float64")


def policy_scope(policy: Policy, source: SourceText) -> Scope:
    """A scope for reading a further text about a policy, in which all that the policy declares is known."""
    scope = Scope(source)
    for label in policy.actions:
        scope.add_action(label)
    scope.features = {feature.name: feature for feature in policy.features + policy.variables}
    scope.groups = {group.name: group for group in policy.groups}
    scope.lets = {let.name: let for let in policy.lets}
    if policy.defines:
        # They are printed and read again, to learn how deep each nests and what it speaks of.
        defines = SourceText("\n".join(map(Printer(policy).define, policy.defines)), source.file)
        scope.allows_shadowing = True  # a world's state may have taken the name of a variable since
        declare(scope, group_statements(defines.parse("spec")))
        scope.allows_shadowing = False
    return scope


def declare(scope: Scope, statements: Statements) -> None:
    """Add the groups, features, defines and lets of a text to the scope. Raises `ParseError` if two names clash."""
    for statement in statements["group"]:
        _declare_group(scope, statement)
    for statement in statements["feature"]:
        _declare_features(scope, statement)
    cases: list[Any] = []  # the statements so far of a let that has cases
    for statement in sorted(statements["define"] + statements["let"], key=lambda item: item.children[0].start_pos):
        if statement.data == "define":
            _declare_define(scope, statement)
        elif is_token(statement.children[-2], "WHEN"):
            cases.append(statement)
        else:
            _declare_let(scope, cases, statement)
            cases = []
    if cases:
        raise _unfinished_let(scope, cases[-1])
    require_distinct_names(scope, statements)


def require_distinct_names(scope: Scope, statements: Statements) -> None:
    """Raise `ParseError` for a group that is named like an action, or a define or a let whose name is taken."""
    for statement in statements["group"]:
        token = statement.children[0]
        name = scope.name(token)
        if name in scope.actions:
            raise scope.error(token, f"there is also an action called {name_text(name)}")
    for statement in statements["define"]:
        token = statement.children[0]
        name = scope.name(token)
        if name in scope.features or any(indexed_name(name, label) in scope.features for label in scope.actions):
            hint = "a define can use only those above it" if scope.infers_features else ""
            raise scope.error(token, f"there is also a feature called {name_text(name)}", hint)
    for statement in statements["let"]:
        token = statement.children[1]
        name = scope.name(token)
        if name in scope.features:
            hint = "a let can be used only below its line" if scope.infers_features else ""
            raise scope.error(token, f"there is also a feature called {name_text(name)}", hint)
        if name in scope.defines:
            raise scope.error(token, f"there is also a define called {name_text(name)}")


def expand_names(scope: Scope, declared: list[Any]) -> list[tuple[Token, str]]:
    """The features that a list such as `speed, blocked[moves]` declares: for each, its token and its full name."""
    names = []
    for item in declared:
        token, index = item.children
        name = scope.new_name(token)
        if index is None:
            names.append((token, name))
        else:
            label = scope.label(index)
            is_group = isinstance(label, str) and label not in scope.actions
            actions = scope.group(index).actions if is_group else (scope.action(index),)
            names += [(token, indexed_name(name, scope.actions[action])) for action in actions]
        if len(scope.features) + len(names) > MAX_NODES:
            raise scope.error(token, too_many("features"))
    return names


def build_feature(scope: Scope, name: str, domain: Any) -> Feature:
    """The feature with this name and a domain such as `int in [0, 9]`. Raises `ParseError` for a bad domain."""
    written_type, written_low, written_high, missing = domain.children
    members: tuple[Any, ...] = ()
    if isinstance(written_type, Tree):
        feature_type = FeatureType.ENUM
        members = tuple(map(scope.label, written_type.children[0].children))
    else:
        feature_type = _build_type(scope, written_type)
    low = -math.inf if written_low is None else _build_bound(scope, written_low)
    high = math.inf if written_high is None else _build_bound(scope, written_high)
    try:
        return Feature(name, feature_type, low, high, missing=missing is not None, members=members)
    except XrlError as error:
        raise scope.error(written_low or written_type, str(error)) from None


def _declare_group(scope: Scope, statement: Any) -> None:
    token, labels = statement.children
    name = scope.new_name(token)
    group = Group(name, tuple(map(scope.action, labels.children)))
    if scope.groups.get(name, group) != group:
        raise scope.error(token, f"there is already a group called {name_text(name)}")
    if len(set(group.actions)) < len(group.actions):
        raise scope.error(token, f"the group {name_text(name)} lists an action twice")
    scope.groups[name] = group


def _declare_features(scope: Scope, statement: Any) -> None:
    keyword, *declared, domain, initial = statement.children
    for token, name in expand_names(scope, declared):
        if name in scope.features:
            raise scope.error(token, f"the feature '{name}' is declared twice")
        scope.features[name] = _with_role(scope, build_feature(scope, name, domain), keyword, initial)


def _declare_define(scope: Scope, statement: Any) -> None:
    token, parameter, condition = statement.children
    name = scope.new_name(token)
    if name in scope.lets:
        raise scope.error(token, f"there is also a let called {name_text(name)}")
    with nullcontext() if parameter is None else scope.bind(parameter) as each:
        declared = build_define(scope, name, each, condition)
    if scope.defines.setdefault(name, declared).define != declared.define:
        raise scope.error(token, f"there is already a define called {name_text(name)}")


def _declare_let(scope: Scope, cases: list[Any], last: Any) -> None:
    """Declare a let, from the statements that give its cases with `when`, and the last one, which has no `when`."""
    _, token, value, *_ = last.children
    name = scope.new_name(token)
    for case in cases:
        if scope.name(case.children[1]) != name:
            raise _unfinished_let(scope, case)
    if isinstance(value, Tree) and value.data not in ("sum", "product", "signed", "indexed", "count"):
        raise scope.error(value, "a let names a number, and this is a test", f"write define {name_text(name)} = ...")
    let = build_let(scope, name, [(case.children[2], case.children[4]) for case in cases], value)
    if scope.lets.setdefault(name, let) != let:
        raise scope.error(token, f"there is already a let called {name_text(name)}")


def _unfinished_let(scope: Scope, case: Any) -> ParseError:
    token = case.children[1]
    name = name_text(scope.name(token))
    hint = f"follow its cases with the value for when none applies: let {name} = ..."
    return scope.error(token, f"the last case of {name} must have no when", hint)


def _with_role(scope: Scope, feature: Feature, keyword: Token, initial: Any) -> Feature:
    """The feature as the input, key or variable that its keyword makes it, with its first value if it has one."""
    role: Any = keyword_of(keyword)
    if role == "feature" and initial is not None:
        raise scope.error(initial, "a feature has no first value", "declare a variable")
    if role == "variable":
        is_unbounded = feature.kind is FeatureType.INT and math.isinf(feature.high - feature.low)
        if initial is None or is_unbounded:
            hint = "as in: variable tries: int in [0, 3] = 0"
            raise scope.error(keyword, "a variable has bounds and a first value", hint)
        if feature.missing:
            raise scope.error(keyword, "a variable is never missing")
    if role == "feature":
        return feature
    return replace(feature, role=role, initial=None if initial is None else build_constant(scope, feature, initial))


def _build_type(scope: Scope, token: Token) -> FeatureType:
    if token.lower() not in _TYPE_NAMES:
        hint = "the types are bool, int, float32, float64 and enumerations such as {slow, fast}"
        raise scope.error(token, f"unknown type '{token}'", f"{did_you_mean(token, _TYPE_NAMES)} {hint}".strip())
    return FeatureType(token.lower())


def _build_bound(scope: Scope, syntax: Any) -> float:
    sign, token = syntax.children
    if token.type == "NAME" and token.lower() != "inf":
        raise scope.error(token, "a bound is a number, inf or -inf")
    magnitude = math.inf if token.type == "NAME" else scope.number(token)
    return -magnitude if sign == "-" else magnitude
