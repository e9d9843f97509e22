"""A policy and a world as one policy over time, so that the ordinary proofs apply.

The world's states become inputs, variables keep their values of the tick before, and an assumption ties each tick
to the last. A run ends where a value would leave its range; that this never happens is a property of its own, on which
the others rest.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import (
    TRUE,
    Condition,
    Implies,
    IsMissing,
    Linear,
    Not,
    Past,
    Ref,
    Sum,
    all_of,
    alone,
    any_of,
    negation,
)
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Assignment, Sequence, Set
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.world import World
from xrl_rules.verification.assumptions import excluded_outcome, is_about_inputs

LATER = Past("previously", TRUE)
PLACES_ADDED = 2  # the sequence and the set that `remembering` puts before the tree


def before(term: Sum) -> Sum:
    """The term's value in the tick before. Its features must be remembered."""
    return Sum(tuple((factor, ref and Ref(f"{ref.name}\0before")) for factor, ref in term.parts))


def remembering(policy: Policy, names: Iterable[str]) -> Policy:
    """The policy with variables for these features' present and previous values. No text can name them."""
    known = {feature.name: feature for feature in policy.features + policy.variables}
    variables, script = list(policy.variables), []
    for feature in (known[name] for name in dict.fromkeys(names)):
        now, earlier = (f"{feature.name}\0{time}" for time in ("now", "before"))
        variables += [replace(feature, name=name, role="variable", initial=feature.least) for name in (now, earlier)]
        script += [Assignment(earlier, alone(now)), Assignment(now, alone(feature.name))]
    return replace(policy, variables=tuple(variables), root=Sequence((Set(tuple(script)), policy.root)))


def split_assumptions(world: World, policy: Policy) -> tuple[tuple[Condition, ...], tuple[Condition, ...]]:
    """The assumptions that are taken as given, and those that are to be proved.

    Only the world's own about inputs and task outcomes are given. One about state would merely hide the runs that
    break it.
    """
    given, owed = [], list(policy.spec.assumptions)
    for test in world.assumptions:
        about_state = []
        for part in c.conjuncts(test):
            if is_about_inputs(policy, part, world) or excluded_outcome(policy, part):
                given.append(part)
            else:
                about_state.append(part)
        if about_state:
            owed.append(all_of(about_state))
    return tuple(given), tuple(test for test in dict.fromkeys(owed) if test not in given)


class Laws(NamedTuple):
    """`facts` holds in every tick. The other two are to be proved.

    They say that what each feature senses in this tick, and each state's next value, is within its range.
    """

    facts: Condition
    sensed_in_range: Condition
    next_in_range: Condition


def laws(world: World, policy: Policy) -> Laws:
    features = {feature.name: feature for feature in policy.features}
    facts: list[Condition] = [Implies(Not(LATER), world.start)]
    sensed_in_range, next_in_range = [], []
    for name, value in world.senses:
        if isinstance(value, Sum):
            sensed_in_range.append(fits := _fits(value, features[name]))
            reads_truly: Condition = Implies(fits, Linear(alone(name), "==", value))
        else:
            is_true, is_false = c.Flag(Ref(name)), c.Compare(Ref(name), "==", 0.0)
            reads_truly = all_of([Implies(value, is_true), Implies(Not(value), is_false)])
        facts.append(any_of([IsMissing(Ref(name)), reads_truly]) if features[name].missing else reads_truly)
    for state in world.states:
        passed: list[Condition] = []
        cases = [(change.test, change.value) for change in world.changes if change.state == state.name]
        for test, value in [*cases, (TRUE, alone(state.name))]:
            applies = all_of([*passed, test])
            next_in_range.append(Implies(applies, _fits(value, state)))
            facts.append(Implies(Past("previously", applies), Linear(alone(state.name), "==", before(value))))
            passed.append(negation(test))
    return Laws(all_of(facts), all_of(sensed_in_range), all_of(next_in_range))


def _fits(value: Sum, feature: Feature) -> Condition:
    least, most = Sum(((feature.least, None),)), Sum(((feature.most, None),))
    return all_of([Linear(value, ">=", least), Linear(value, "<=", most)])
