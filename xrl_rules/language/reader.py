"""Whole policies, specs and feature declarations from text."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from lark import Token, Tree

from xrl_rules.analysis.places import meant, places
from xrl_rules.errors import XrlError, did_you_mean
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.conditions import Condition, Sum
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.nodes import Node
from xrl_rules.ir.policy import MAX_NODES, Forbid, Group, Policy, Property, Spec, indexed
from xrl_rules.language.comments import remarks_of
from xrl_rules.language.expressions import read_define, read_parts, read_test
from xrl_rules.language.lexer import TOO_MANY
from xrl_rules.language.printer import Printer
from xrl_rules.language.scope import Scope
from xrl_rules.language.scripts import read_value
from xrl_rules.language.spelling import keyword_of, name_text
from xrl_rules.language.syntax import Source
from xrl_rules.language.trees import TreeReader, read_target

Statements = defaultdict[str, list[Any]]

_KINDS = ("bool", "int", "float32", "float64")
_BODY = {"act", "options", "check", "when", "chain", "control", "named", "set", "rule", "last_rule"}


@collector_paused()
def read_policy(text: str, file: str) -> Policy:
    source = Source(text, file)
    tree, scope = source.parse("policy"), Scope(source)
    statements = sorted_statements(tree)
    for section in ("title", "actions", "default", "dialect"):
        if len(statements[section]) > 1:
            raise scope.error(statements[section][1], f"a policy has one {section.replace('title', 'name')} line")
    if not statements["body"]:
        raise scope.error(tree, "there is no tree and no rule here", "a spec needs a policy to go with it")

    scope.infers_actions, scope.infers_features = not statements["actions"], not statements["feature"]
    for statement in statements["actions"]:
        for label in statement.children[0].children:
            scope.declare_action(label)
    declare(scope, statements)
    forbids = tuple(_forbid(scope, *statement.children) for statement in statements["forbid"])
    trees = TreeReader(scope, statements["subtree"])
    root = _body(trees, statements["body"])
    subtree_names = (statement.children[0] for statement in statements["subtree"])
    unused_subtrees = [name for name in subtree_names if scope.name(name) not in trees.expanded]
    default = next((scope.action(statement.children[0]) for statement in statements["default"]), None)
    _require_distinct(scope, statements)  # again, for the names that were inferred since
    scope.infers_actions = scope.infers_features = False  # a slip in a property must not invent a name

    name, dialect, models = (
        [scope.name(s.children[0]) for s in statements[key]] for key in ("title", "dialect", "model")
    )
    policy = Policy(
        tuple(feature for feature in scope.features.values() if feature.role != "variable"),
        tuple(scope.actions),
        root,
        next(iter(name), None),
        forbids=forbids,
        default=default,
        variables=tuple(feature for feature in scope.features.values() if feature.role == "variable"),
        dialect=next(filter(None, dialect), None),
        models=tuple(models),
        remarks=remarks_of(source.text, [name.start_pos for name in unused_subtrees]),
    )
    return with_spec(policy, scope, statements)


def read_spec(policy: Policy, text: str, file: str) -> Policy:
    """The policy with the statements of a spec added to its own."""
    source = Source(text, file)
    statements, scope = sorted_statements(source.parse("spec")), scope_of(policy, source)
    declare(scope, statements)
    return with_spec(policy, scope, statements)


def with_given_spec(policy: Policy, texts: Sequence[tuple[str, str]]) -> Policy:
    """The policy with a given spec in place of its own, if there is one. Each text comes with its name for errors."""
    if texts:
        policy = replace(policy, spec=Spec())
    for text, name in texts:
        policy = read_spec(policy, text, name)
    return policy


def read_condition(policy: Policy, text: str) -> Condition:
    """One test, which may speak of the action."""
    source = Source(text, "<test>")
    return read_test(scope_of(policy, source), source.parse("condition").children[0], "property")


def read_feature(name: str, domain: str) -> Feature:
    """A feature from the text after its colon, such as `int in [0, 9] or missing`."""
    source = Source(domain, f"the declaration of {name}")
    return feature_of(Scope(source), name, *source.parse("domain").children)


def scope_of(policy: Policy, source: Source) -> Scope:
    scope = Scope(source)
    for label in policy.actions:
        scope.add_action(label)
    scope.features = {feature.name: feature for feature in policy.features + policy.variables}
    scope.groups = {group.name: group for group in policy.groups}
    if policy.defines:  # read again, to learn how deep each nests and what it tests
        own = Source("\n".join(map(Printer(policy).define, policy.defines)), source.file)
        scope.reads_again = True  # a world's state may have taken the name of a variable since
        declare(scope, sorted_statements(own.parse("spec")))
        scope.reads_again = False
    return scope


def sorted_statements(tree: Tree[Any]) -> Statements:
    statements: Statements = defaultdict(list)
    for statement in tree.children:
        if isinstance(statement, Tree):
            statements["body" if statement.data in _BODY else str(statement.data)].append(statement)
    return statements


def declare(scope: Scope, statements: Statements) -> None:
    for token, labels in (statement.children for statement in statements["group"]):
        name = scope.new_name(token)
        actions = tuple(map(scope.action, labels.children))
        if scope.groups.get(name, Group(name, actions)).actions != actions:
            raise scope.error(token, f"there is already a group called {name_text(name)}")
        if len(set(actions)) < len(actions):
            raise scope.error(token, f"the group {name_text(name)} lists an action twice")
        scope.groups[name] = Group(name, actions)
    for role, *declared, domain, initial in (statement.children for statement in statements["feature"]):
        for token, name in declared_names(scope, declared):
            if name in scope.features:
                raise scope.error(token, f"the feature '{name}' is declared twice")
            scope.features[name] = _in_role(scope, feature_of(scope, name, *domain.children), role, initial)
    for token, each, test in (statement.children for statement in statements["define"]):
        name = scope.new_name(token)
        with ExitStack() as stack:
            defined = read_define(scope, name, each and stack.enter_context(scope.binding(each)), test)
        if scope.defines.setdefault(name, defined).define != defined.define:
            raise scope.error(token, f"there is already a define called {name_text(name)}")
    _require_distinct(scope, statements)


def _require_distinct(scope: Scope, statements: Statements) -> None:
    for token in (statement.children[0] for statement in statements["group"]):
        if (name := scope.name(token)) in scope.actions:
            raise scope.error(token, f"there is also an action called {name_text(name)}")
    for token in (statement.children[0] for statement in statements["define"]):
        name = scope.name(token)
        if name in scope.features or any(indexed(name, label) in scope.features for label in scope.actions):
            hint = "a define can use only those above it" if scope.infers_features else ""
            raise scope.error(token, f"there is also a feature called {name_text(name)}", hint)


def declared_names(scope: Scope, declared: list[Any]) -> list[tuple[Token, str]]:
    """The features that a list such as `speed, blocked[moves]` stands for, each with its place."""
    found = []
    for token, index in (item.children for item in declared):
        name = scope.new_name(token)
        if index is None:
            found.append((token, name))
        else:
            is_group = isinstance(label := scope.label(index), str) and label not in scope.actions
            actions = scope.group(index).actions if is_group else (scope.action(index),)
            found += [(token, indexed(name, scope.actions[action])) for action in actions]
        if len(scope.features) + len(found) > MAX_NODES:
            raise scope.error(token, TOO_MANY.format("features"))
    return found


def feature_of(scope: Scope, name: str, kind: Any, low: Any, high: Any, missing: Any) -> Feature:
    members: tuple[Any, ...] = tuple(map(scope.label, kind.children[0].children)) if isinstance(kind, Tree) else ()
    if not members and kind.lower() not in _KINDS:
        hint = "the types are bool, int, float32, float64 and enumerations such as {slow, fast}"
        raise scope.error(kind, f"unknown type '{kind}'", f"{did_you_mean(kind, _KINDS)} {hint}".strip())
    ends = (-math.inf, math.inf) if low is None else (_bound(scope, *low.children), _bound(scope, *high.children))
    try:
        return Feature(
            name, FeatureType.ENUM if members else FeatureType(kind.lower()), *ends, missing is not None, members
        )
    except XrlError as error:
        raise scope.error(low or kind, str(error)) from None


def _in_role(scope: Scope, feature: Feature, token: Any, initial: Any) -> Feature:
    role: Any = keyword_of(token)
    if role == "feature":
        if initial is not None:
            raise scope.error(initial, "a feature has no first value", "declare a variable")
        return feature
    if role == "variable" and (
        initial is None or (feature.kind is FeatureType.INT and math.isinf(feature.high - feature.low))
    ):
        raise scope.error(token, "a variable has bounds and a first value", "as in: variable tries: int in [0, 3] = 0")
    if role == "variable" and feature.missing:
        raise scope.error(token, "a variable is never missing")
    return replace(feature, role=role, initial=None if initial is None else read_value(scope, feature, initial))


def _bound(scope: Scope, sign: Token | None, token: Token) -> float:
    if token.type == "NAME" and token.lower() != "inf":
        raise scope.error(token, "a bound is a number, inf or -inf")
    size = math.inf if token.type == "NAME" else scope.number(token)
    return -size if sign == "-" else size


def _forbid(scope: Scope, target: Any, _when: Token, test: Any) -> Forbid:
    with read_target(scope, target) as action:
        return Forbid(action, read_test(scope, test, "forbid"))


def _body(reader: TreeReader, body: list[Any]) -> Node:
    if all(statement.data in ("rule", "last_rule") for statement in body):
        return reader.rules(body)
    root = reader.node(body[0]) if body[0].data not in ("rule", "last_rule") else None
    if root is None or len(body) > 1:
        stray = body[1] if root else next(item for item in body if item.data not in ("rule", "last_rule"))
        hint = "put several nodes in a selector or a sequence; a name with a space in it goes in `backticks`"
        raise reader.error(stray, "a policy has one tree, or one list of rules", hint)
    return root


def with_spec(policy: Policy, scope: Scope, statements: Statements) -> Policy:
    assumptions = [read_test(scope, statement.children[0], "assume") for statement in statements["assume"]]
    properties, names = list(policy.spec.properties), {claim.name for claim in policy.spec.properties}
    for token, foralls, mode, test, measure in (statement.children for statement in statements["property"]):
        name = None if token is None else scope.name(token)
        if name is not None and name in names:
            raise scope.error(token, f"there is already a property called {name_text(name)}")
        names.add(name)
        with ExitStack() as stack:
            forall = tuple(stack.enter_context(scope.binding(each)) for each in foralls.children[1::2])
            if (measure is not None) > (mode.type == "EVENTUALLY") or (forall and mode.type == "EVENTUALLY"):
                raise scope.error(mode, "only eventually takes a measure, and it takes no forall in front")
            claim = read_test(scope, test, "property")
            properties.append(Property(name, mode.type.lower(), claim, forall, measure and _measure(scope, measure)))
    everywhere = places(policy.root) if scope.events else []
    for syntax, event in scope.events:
        try:
            meant(everywhere, event)
        except XrlError as error:
            raise scope.error(syntax, str(error)) from None
    return replace(
        policy,
        groups=tuple(scope.groups.values()),
        defines=tuple(defined.define for defined in scope.defines.values()),
        spec=Spec((*policy.spec.assumptions, *assumptions), tuple(properties)),
    )


def _measure(scope: Scope, syntax: Any) -> Sum:
    parts = read_parts(scope, syntax)
    for coefficient, ref in parts:
        if not coefficient.is_integer() or (
            ref and (scope.declaration(ref).missing or not scope.declaration(ref).whole)
        ):
            raise scope.error(syntax, "a measure is a whole number: ints that are never missing, times whole numbers")
    return Sum(tuple(parts))
