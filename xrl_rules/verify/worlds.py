"""A policy and a world as one policy over time, so that the ordinary proofs apply.

The world's states become inputs, variables keep their values of the tick before, and an assumption ties each tick
to the last. Where a value would leave its range the assumption says nothing, so that no run is lost; that it never
does is a property of its own.
"""

from collections.abc import Iterable
from dataclasses import replace

from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import TRUE, Implies, Linear, Not, Past, Ref, Sum, Test, all_of, negation
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Assignment, Sequence, Set
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.world import World

LATER = Past("previously", TRUE)
PLACES_ADDED = 2  # the sequence and the set that `remembering` puts before the tree


def alone(name: str) -> Sum:
    return Sum(((1.0, Ref(name)),))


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
        script += [Assignment(earlier, 0.0, now), Assignment(now, 0.0, feature.name)]
    return replace(policy, variables=tuple(variables), root=Sequence((Set(tuple(script)), policy.root)))


def laws(world: World, policy: Policy) -> tuple[Test, Test]:
    """What holds in every tick; and that all values stay within their ranges, which is to be proved."""
    features = {feature.name: feature for feature in policy.features}
    facts, ranges = [Implies(Not(LATER), world.start), *world.assumptions], []
    for name, value in world.senses:
        if isinstance(value, Sum):
            ranges.append(fits := _fits(value, features[name]))
            facts.append(Implies(fits, Linear(alone(name), "==", value)))
        else:
            facts += [Implies(value, c.Flag(Ref(name))), Implies(Not(value), c.Compare(Ref(name), "==", 0.0))]
    for state in world.states:
        passed: list[Test] = []
        cases = [(change.test, change.value) for change in world.changes if change.state == state.name]
        for test, value in [*cases, (TRUE, alone(state.name))]:
            applies = all_of([*passed, test])
            ranges.append(Implies(applies, _fits(value, state)))
            happened = Past("previously", all_of([applies, _fits(value, state)]))
            facts.append(Implies(happened, Linear(alone(state.name), "==", before(value))))
            passed.append(negation(test))
    return all_of(facts), all_of(ranges)


def _fits(value: Sum, feature: Feature) -> Test:
    ends = ((">=", feature.least), ("<=", feature.most))
    return all_of(Linear(value, sign, Sum(((end, None),))) for sign, end in ends if abs(end) < 2.0**52)  # type: ignore[arg-type]
