"""A world's dynamics as conditions, so that a policy in a world is an ordinary transition system.

The world's states become inputs, history variables keep their values of the tick before, and an assumption ties each
tick to the last. A run ends where a value would leave its range. That this never happens is a property of its own, on
which the others rest.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from xrl_rules.ir.conditions import (
    TRUE,
    Compare,
    Condition,
    Flag,
    Implies,
    IsMissing,
    Linear,
    Not,
    Past,
    Ref,
    Sum,
    all_of,
    any_of,
    feature_term,
    negation,
)
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Assignment, Sequence, Set
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.world import WorldDescription

AFTER_FIRST_TICK = Past("previously", TRUE)
PLACES_ADDED = 2  # the sequence and the set that `with_history` puts before the tree


def with_history(policy: Policy, names: Iterable[str]) -> Policy:
    """The policy with history variables for the present and the previous value of each of these features.

    Their names have a NUL in them, so no text can refer to them.
    """
    known = {feature.name: feature for feature in policy.features + policy.variables}
    variables = list(policy.variables)
    script = []
    for name in dict.fromkeys(names):
        now = f"{name}\0now"
        before = _previous_name(name)
        variable = replace(known[name], role="variable", initial=known[name].least)
        variables += [replace(variable, name=now), replace(variable, name=before)]
        script += [Assignment(before, feature_term(now)), Assignment(now, feature_term(name))]
    return replace(policy, variables=tuple(variables), root=Sequence((Set(tuple(script)), policy.root)))


def previous_value(term: Sum) -> Sum:
    """The term's value in the tick before. The policy must be `with_history` of the term's features."""
    return Sum(tuple((factor, ref and Ref(_previous_name(ref.name))) for factor, ref in term.parts))


def _previous_name(name: str) -> str:
    return f"{name}\0before"


class Dynamics(NamedTuple):
    """A world as three conditions on a tick.

    `laws` holds in every tick: the start, what the features sense, and how the states changed. The other two are to be
    proved. They say that each sensed value, and each state's next value, is within its range.
    """

    laws: Condition
    sensed_in_range: Condition
    next_in_range: Condition


def encode_dynamics(world: WorldDescription, policy: Policy) -> Dynamics:
    """The conditions that describe a world. The policy must declare the world's states as features."""
    features = {feature.name: feature for feature in policy.features}
    laws: list[Condition] = [Implies(Not(AFTER_FIRST_TICK), world.start)]
    sensed_in_range = []
    for name, value in world.senses:
        laws.append(_senses(features[name], value))
        if isinstance(value, Sum):
            sensed_in_range.append(_fits(value, features[name]))
    next_in_range = []
    for state in world.states:
        cases = [(change.test, change.value) for change in world.changes if change.state == state.name]
        stays = (TRUE, feature_term(state.name))
        earlier_cases_fail: list[Condition] = []
        for condition, value in [*cases, stays]:
            applies = all_of([*earlier_cases_fail, condition])
            next_in_range.append(Implies(applies, _fits(value, state)))
            laws.append(
                Implies(Past("previously", applies), Linear(feature_term(state.name), "==", previous_value(value)))
            )
            earlier_cases_fail.append(negation(condition))
    return Dynamics(all_of(laws), all_of(sensed_in_range), all_of(next_in_range))


def _senses(feature: Feature, value: Sum | Condition) -> Condition:
    """The feature has this value, if that is within its range. One that may be missing can always be missing."""
    ref = Ref(feature.name)
    if isinstance(value, Sum):
        has_value: Condition = Implies(_fits(value, feature), Linear(feature_term(feature.name), "==", value))
    else:
        has_value = all_of([Implies(value, Flag(ref)), Implies(Not(value), Compare(ref, "==", 0.0))])
    return any_of([IsMissing(ref), has_value]) if feature.missing else has_value


def _fits(value: Sum, feature: Feature) -> Condition:
    least = Sum(((feature.least, None),))
    most = Sum(((feature.most, None),))
    return all_of([Linear(value, ">=", least), Linear(value, "<=", most)])
