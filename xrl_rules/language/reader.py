"""Policies, specs, conditions and feature declarations from text.

Every function here raises `ParseError` for a mistake. Its message gives the file, the line and the column.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.conditions import Condition
from xrl_rules.ir.features import Feature
from xrl_rules.ir.policy import Forbid, Policy, Spec
from xrl_rules.language.comments import find_remarks
from xrl_rules.language.conditions import build_condition
from xrl_rules.language.declarations import build_feature, declare, policy_scope, require_distinct_names
from xrl_rules.language.scope import Scope
from xrl_rules.language.specs import with_spec
from xrl_rules.language.syntax import SourceText, Statements, group_statements
from xrl_rules.language.trees import TreeBuilder, bind_target

_SINGLE_STATEMENTS = {"title": "name", "actions": "actions", "default": "default", "dialect": "dialect"}
"""The rules of which a policy has at most one statement, with what a message calls each."""


@collector_paused()
def read_policy(text: str, file: str) -> Policy:
    """The policy that a text describes, as a tree or as a list of rules. `file` is the text's name in error messages.

    A text that declares no actions, or no features, gets them from their use in its tree.
    """
    source = SourceText(text, file)
    syntax = source.parse("policy")
    statements = group_statements(syntax)
    for rule, word in _SINGLE_STATEMENTS.items():
        if len(statements[rule]) > 1:
            raise source.error(statements[rule][1], f"a policy has one {word} line")
    if not statements["body"]:
        raise source.error(syntax, "there is no tree and no rule here", "a spec needs a policy to go with it")

    scope = _declarations_of(source, statements)
    forbids = tuple(_build_forbid(scope, statement) for statement in statements["forbid"])
    tree_builder = TreeBuilder(scope, statements["subtree"])
    root = tree_builder.root(statements["body"])
    default = scope.action(statements["default"][0].children[0]) if statements["default"] else None
    require_distinct_names(scope, statements)  # again, for the names that were inferred since
    # A slip in a property must not invent a name.
    scope.infers_actions = False
    scope.infers_features = False

    subtree_names = [statement.children[0] for statement in statements["subtree"]]
    unused_subtrees = [token.start_pos for token in subtree_names if not tree_builder.has_used(scope.name(token))]
    titles = _names_in(scope, statements["title"])
    dialects = _names_in(scope, statements["dialect"])
    policy = Policy(
        features=tuple(feature for feature in scope.features.values() if feature.role != "variable"),
        actions=tuple(scope.actions),
        root=root,
        name=titles[0] if titles else None,
        forbids=forbids,
        default=default,
        variables=tuple(feature for feature in scope.features.values() if feature.role == "variable"),
        dialect=dialects[0] if any(dialects) else None,
        models=_names_in(scope, statements["model"]),
        remarks=find_remarks(source.text, unused_subtrees),
    )
    return with_spec(policy, scope, statements)


def read_spec(policy: Policy, text: str, file: str) -> Policy:
    """The policy with the groups, defines, assumptions and properties of a spec's text added to its own."""
    source = SourceText(text, file)
    statements = group_statements(source.parse("spec"))
    scope = policy_scope(policy, source)
    declare(scope, statements)
    return with_spec(policy, scope, statements)


def with_given_spec(policy: Policy, texts: Sequence[tuple[str, str]]) -> Policy:
    """The policy with the specs in `texts` in place of its own spec. If there are no texts, it keeps its own.

    Each item of `texts` is the text of a spec, and the name that error messages call it by.
    """
    if texts:
        policy = replace(policy, spec=Spec())
    for text, name in texts:
        policy = read_spec(policy, text, name)
    return policy


def read_condition(policy: Policy, text: str) -> Condition:
    """One condition on the features of a policy. Like a property, it may also speak of the action and of the past."""
    source = SourceText(text, "<test>")
    scope = policy_scope(policy, source)
    return build_condition(scope, source.parse("condition").children[0], "property")


def read_feature(name: str, domain: str) -> Feature:
    """The feature with this name and the domain that a text such as `int in [0, 9] or missing` gives."""
    source = SourceText(domain, f"the declaration of {name}")
    return build_feature(Scope(source), name, source.parse("domain"))


def _declarations_of(source: SourceText, statements: Statements) -> Scope:
    """A scope with all that the text of a policy declares. It infers actions or features if the text declares none."""
    scope = Scope(source)
    scope.infers_actions = not statements["actions"]
    scope.infers_features = not statements["feature"]
    for statement in statements["actions"]:
        for label in statement.children[0].children:
            scope.declare_action(label)
    declare(scope, statements)
    return scope


def _build_forbid(scope: Scope, statement: Any) -> Forbid:
    target, _, condition = statement.children
    with bind_target(scope, target) as action:
        return Forbid(action, build_condition(scope, condition, "forbid"))


def _names_in(scope: Scope, statements: list[Any]) -> tuple[str, ...]:
    """The name or string that follows the keyword of each statement."""
    return tuple(scope.name(statement.children[0]) for statement in statements)
