"""Parsing the text of a world, and adding the world's states and inputs to the policy."""

from dataclasses import replace
from typing import Any

from xrl_rules.analysis.size import count_text
from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.ir.conditions import TRUE, Condition, Sum, all_of
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import INT_MAX
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.terms import features_in, is_whole, largest_magnitude, term_of, value_range
from xrl_rules.ir.world import Change, Distribution, WorldDescription, whole_weights
from xrl_rules.language.conditions import Usage, build_condition, build_term
from xrl_rules.language.declarations import build_feature, declare, expand_names, policy_scope
from xrl_rules.language.printer import domain_text
from xrl_rules.language.scope import Scope
from xrl_rules.language.scripts import build_constant, names_enumeration_to_copy
from xrl_rules.language.specs import build_fraction, with_definitions, with_spec
from xrl_rules.language.syntax import SourceText, Syntax, group_statements, is_token

_EXACT_IN_FLOAT32 = 2.0**24  # a float32 holds every whole number up to here
_EXACT_IN_INT = INT_MAX / 2


def read_world(policy: Policy, text: str, file: str) -> tuple[WorldDescription, Policy]:
    """The world that a text describes, and the policy extended to act in it. Raises `ParseError` for a mistake.

    The extended policy has the world's states and inputs as further features, and the text's properties after its own.
    A state that is named like a feature is that feature: the policy senses it directly.
    """
    source = SourceText(text, file)
    statements = group_statements(source.parse("world"))
    scope = policy_scope(policy, source)
    builder = _WorldBuilder(policy, scope)
    for statement in statements["state"]:
        keyword, *declared, domain = statement.children
        builder.declare(declared, domain, builder.states if keyword.type == "STATE" else builder.inputs)
    for statement in statements["random"]:
        builder.declare_random(statement)
    declare(scope, statements)
    for statement in statements["let"]:
        builder.require_exact_let(statement.children[1])
    for statement in statements["sense"]:
        builder.add_sense(statement)
    for statement in statements["next"]:
        builder.add_change(statement)
    start = all_of(build_condition(scope, statement.children[0], "assume") for statement in statements["start"])

    states = tuple(builder.states.values())
    inputs = tuple(builder.inputs.values())
    new_features = tuple(feature for feature in states + inputs if feature not in policy.features)
    extended = with_spec(replace(policy, features=policy.features + new_features), scope, statements)
    titles = statements["world_title"]
    world = WorldDescription(
        name=scope.name(titles[0].children[0]) if titles else file,
        states=states,
        inputs=inputs,
        start=start,
        senses=tuple(builder.senses.items()),
        changes=tuple(builder.changes),
        assumptions=extended.spec.assumptions[len(policy.spec.assumptions) :],
        distributions=tuple(builder.distributions),
    )
    # The text's assumptions belong to the world, and not to the policy.
    spec = replace(extended.spec, assumptions=policy.spec.assumptions)
    return world, replace(extended, spec=spec)


class _WorldBuilder:
    """Collects the states, inputs, senses and changes of a world, a statement at a time."""

    def __init__(self, policy: Policy, scope: Scope) -> None:
        self._policy = policy
        self._scope = scope
        self._error = scope.error
        self._own_names: set[str] = set()  # of the states and the inputs
        self._exact_lets: set[str] = set()
        self.states: dict[str, Feature] = {}
        self.inputs: dict[str, Feature] = {}
        self.senses: dict[str, Sum | Condition] = {}
        self.changes: list[Change] = []
        self.distributions: list[Distribution] = []

    def declare(self, declared: list[Any], domain: Any, collection: dict[str, Feature]) -> list[Feature]:
        """Add the names of one statement to the states or to the inputs, and give their declarations."""
        features = []
        for token, name in expand_names(self._scope, declared):
            feature = build_feature(self._scope, name, domain)
            is_unbounded = feature.kind is FeatureType.INT and feature.most - feature.least >= INT_MAX
            if not feature.whole or feature.missing or is_unbounded:
                raise self._error(domain, "a world has bools, enumerations and ints with a range, never missing")
            differs_from_policy = self._scope.features.get(name, feature) != feature
            is_defined = name in self._scope.defines or name in self._scope.lets
            if name in self._own_names or is_defined or differs_from_policy:
                hint = "to be a feature too, it must be declared just as in the policy; else rename it, and sense it"
                raise self._error(token, f"'{name}' already has a meaning", hint)
            self._own_names.add(name)
            self._scope.features[name] = feature
            collection[name] = feature
            features.append(feature)
        return features

    def declare_random(self, statement: Any) -> None:
        _, *declared, domain, written_weights = statement.children
        for feature in self.declare(declared, domain, self.inputs):
            weights = () if written_weights is None else self._build_weights(feature, written_weights)
            self.distributions.append(Distribution(feature.name, weights))

    def _build_weights(self, feature: Feature, syntax: Any) -> tuple[int, ...]:
        """The weights of a random input, scaled to whole numbers."""
        keyword, *numbers = syntax.children
        count = int(feature.most - feature.least) + 1
        if len(numbers) != count:
            cause = f"{feature.name} has {count_text(count, 'value')}, but there {'is' if len(numbers) == 1 else 'are'}"
            hint = f"give one weight for each value of {domain_text(feature)}, in order"
            raise self._error(keyword, f"{cause} {count_text(len(numbers), 'weight')}", hint)
        weights = [build_fraction(self._scope, number) for number in numbers]
        for weight, number in zip(weights, numbers, strict=True):
            if weight <= 0:
                raise self._error(number, "a weight is above 0", "leave a value that is never drawn out of the domain")
        whole = whole_weights(weights)
        if sum(whole) > INT_MAX:
            raise self._error(keyword, "as whole numbers, these weights add up to 2^53 or more", "use fewer digits")
        return whole

    def require_exact_let(self, token: Any) -> None:
        """Refuse a let of the world unless it is always a whole number, which is computed without rounding."""
        scope = self._scope
        name = scope.name(token)
        if name in self._exact_lets:
            return
        term = Sum(((1.0, scope.lets[name]),))
        if any(scope.declaration(ref).missing for ref in features_in(term)) or not is_whole(
            term.parts, scope.declaration
        ):
            raise self._error(token, "a world computes with whole numbers that are never missing")
        if largest_magnitude(term, scope.declaration) > _EXACT_IN_INT:
            raise self._error(token, "this can be too large for int to hold exactly")
        self._exact_lets.add(name)

    def add_sense(self, statement: Any) -> None:
        declared, syntax = statement.children
        feature = self._scope.target(declared)
        if feature.name in self._own_names or feature.name in self.senses or feature.role == "variable":
            raise self._error(declared, f"'{feature.name}' is not a feature that is still to be sensed")
        value: Sum | Condition
        if feature.kind is FeatureType.BOOL:
            value = build_condition(self._scope, syntax, "forbid")
        else:
            value = self._build_value(feature, syntax, "forbid")
        # Otherwise a feature could be defined by itself, and no run would exist to break a property.
        foreign = FreeVariables(with_definitions(self._policy, self._scope), [value]).features - self._own_names
        if foreign:
            raise self._error(syntax, f"'{min(foreign)}' is not a state or an input of the world")
        self.senses[feature.name] = value

    def add_change(self, statement: Any) -> None:
        declared, syntax, _, written_condition = statement.children
        state = self._scope.target(declared)
        if state.name not in self.states:
            raise self._error(declared, f"'{state.name}' is not a state")
        value = self._build_value(state, syntax, "property")
        if written_condition is None and all(change.state != state.name for change in self.changes):
            self._require_may_fit(state, value, syntax)
        condition = TRUE if written_condition is None else build_condition(self._scope, written_condition, "property")
        self.changes.append(Change(state.name, value, condition))

    def _require_may_fit(self, state: Feature, value: Sum, place: Syntax) -> None:
        """Refuse a next value that applies in every tick and never fits, as no run would have a second tick."""
        least, most = value_range(value, self._scope.declaration)
        if most < state.least or least > state.most:
            raise self._error(place, f"this is never within the range of {state.name}, {domain_text(state)}")

    def _build_value(self, target: Feature, syntax: Syntax, usage: Usage) -> Sum:
        """A whole number that follows from the states and inputs. A bool counts as 0 or 1, and a member by position."""
        scope = self._scope
        if names_enumeration_to_copy(scope, target, syntax):
            ref, source = scope.feature(syntax)
            if source.members != target.members or source.name not in self._own_names:
                raise self._error(syntax, f"expected a member of {target.name}, or a state with the same members")
            return term_of(ref)
        if target.members or is_token(syntax, "TRUE", "FALSE"):
            return term_of(build_constant(scope, target, syntax))

        term = build_term(scope, syntax, usage)
        is_own = all(ref.name in self._own_names for ref in features_in(term))
        if not is_own or not is_whole(term.parts, scope.declaration):
            raise self._error(syntax, "a world computes with whole numbers, from its own states and inputs")
        largest_exact = _EXACT_IN_FLOAT32 if target.kind is FeatureType.FLOAT32 else _EXACT_IN_INT
        if largest_magnitude(term, scope.declaration) > largest_exact:
            raise self._error(syntax, f"this can be too large for {target.kind} to hold exactly")
        return term
