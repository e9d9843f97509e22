"""How a comparison of counts is kept in a few whole numbers with bounds.

Counts that start afresh together are added up in one *tally*, so `count(a) - count(b)` stays small as long as the two
keep pace. A tally stops at a *ceiling*. Where nothing is subtracted, that lies just past all that it is compared with,
so stopping changes no comparison. Otherwise a tally could come back from any height, and its ceiling is `MAX_COUNT`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from xrl_rules.analysis.usage import reachable_atoms
from xrl_rules.ir.conditions import Condition, CountComparison, Ref
from xrl_rules.ir.features import Feature
from xrl_rules.ir.policy import MAX_COUNT, Policy, indexed_name
from xrl_rules.ir.terms import largest_magnitude

COUNTS_STAY_SMALL = "no sum or difference of counts reaches 10^15"


class Tally(NamedTuple):
    """A number that is 0 at first and in each tick with `reset`. In other ticks, each step that holds adds its weight.

    The first weight is above 0.
    """

    steps: tuple[tuple[int, Condition], ...]
    reset: Condition

    @property
    def can_fall(self) -> bool:
        """Whether a step subtracts."""
        return any(weight < 0 for weight, _ in self.steps)


def tallies(comparison: CountComparison) -> tuple[list[Tally], list[Tally]]:
    """The tallies that take the place of the counts, on the left side and on the right.

    >>> import xrl_rules as xrl
    >>> (claim,) = xrl.parse("feature a, b: bool; go; always count(a) <= count(b) + 1").spec.properties
    >>> [[[weight for weight, _ in tally.steps] for tally in side] for side in tallies(claim.test)]
    [[[1, -1]], []]
    """
    weights: defaultdict[Condition, Counter[Condition]] = defaultdict(Counter)
    for sign, side in ((1, comparison.left), (-1, comparison.right)):
        for weight, count in side:
            weights[count.reset][count.operand] += sign * weight
    left = []
    right = []
    for reset, by_operand in weights.items():
        operands = sorted(+by_operand | -by_operand, key=repr)  # so that one tally serves however it is written
        if operands and by_operand[operands[0]] > 0:
            left.append(Tally(tuple((by_operand[operand], operand) for operand in operands), reset))
        elif operands:
            right.append(Tally(tuple((-by_operand[operand], operand) for operand in operands), reset))
    return left, right


def ceiling(policy: Policy, comparison: CountComparison) -> int:
    """The value at which the tallies of a comparison may stop.

    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("feature a: bool; go; always count(a) <= 3")
    >>> ceiling(policy, policy.spec.properties[0].test)
    4
    """
    left, right = tallies(comparison)
    if (left and right) or any(tally.can_fall for tally in left + right):
        return MAX_COUNT
    declaration = partial(_widest_declaration, policy)
    largest = sum(largest_magnitude(side, declaration) for side in (comparison.rest.left, comparison.rest.right))
    return int(min(largest + 1, MAX_COUNT))


def _widest_declaration(policy: Policy, ref: Ref) -> Feature:
    """Of the features that a reference can stand for, that with the value furthest from 0."""
    names = {indexed_name(ref.name, label) for label in policy.actions} if ref.variable else {ref.name}
    candidates = (feature for feature in policy.features + policy.variables if feature.name in names)
    return max(candidates, key=lambda feature: max(-feature.least, feature.most))


def count_assumptions(policy: Policy, tests: Iterable[Condition]) -> list[str]:
    """What a proof about these conditions rests on because of their counts, in words.

    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("feature a, b: bool; go; always count(a) <= 3; always count(a) <= count(b)")
    >>> [count_assumptions(policy, [claim.test]) for claim in policy.spec.properties]
    [[], ['no sum or difference of counts reaches 10^15']]
    """
    comparisons = (atom for atom in reachable_atoms(policy, tests) if isinstance(atom, CountComparison))
    return [COUNTS_STAY_SMALL] if any(ceiling(policy, atom) == MAX_COUNT for atom in comparisons) else []
