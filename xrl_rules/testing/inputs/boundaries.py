"""Inputs for a policy without state, found by walking it: in every leaf, and on both sides of every threshold."""

import math
from collections.abc import Iterator

from xrl_rules.analysis.state import spans_ticks
from xrl_rules.analysis.usage import Mentions
from xrl_rules.ir.conditions import Condition, all_of
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import SUCCESS, Draw, Emit, Offer, Split
from xrl_rules.lowering.stateless import lower, lower_test
from xrl_rules.testing.inputs.steps import first_values, last_values
from xrl_rules.verification.counterexamples.shrink import Point
from xrl_rules.verification.engines.boxes import Box, End, Walker, point_in, whole_domain

WALKS = 3  # as many steps as this many of a prover's walks


def of_one_tick(policy: Policy, test: Condition) -> bool:
    """Whether the test needs nothing but one observation and one action."""
    variables = {variable.name for variable in policy.variables}
    return not spans_ticks(policy, [test]) and not variables & Mentions(policy, [test]).features


def input_assumptions(policy: Policy) -> list[Condition]:
    """The assumptions that an observation alone decides."""
    return [test for test in policy.spec.assumptions if of_one_tick(policy, test)]


class Boundaries:
    """Raises `HasState` for a policy with state. Its walks raise `NeedsSolver` at arithmetic, or if they are long."""

    def __init__(self, policy: Policy) -> None:
        self.features, self.program = policy.features, lower(policy)
        self.assumed = lower_test(policy, all_of(input_assumptions(policy)))
        self.domain = whole_domain(policy.features)
        self.neutral = point_in(policy.features, self.domain)
        self.walker = Walker(self.program, self.assumed)
        self.walker.steps *= WALKS

    def regions(self) -> Iterator[tuple[End, Box]]:
        """Each way that a tick can end within the assumptions. The box is good until the next is asked for."""
        box = list(self.domain)
        for status, _, _ in self.walker.ends(self.assumed, box):
            if status == SUCCESS:
                yield from ((end, box) for end in self.walker.ends(self.program, box))

    def point(self, box: Box) -> Point:
        point = list(self.neutral)
        for at in [at for at, part in enumerate(box) if part is not self.domain[at]]:
            (point[at],) = point_in(self.features[at : at + 1], box[at : at + 1])
        return point

    def points(self) -> Iterator[Point]:
        """A threshold that is off by one step shows only where the two sides end differently, so look for that."""
        crossed, settled, missed = set[int](), set[int](), set[int]()
        reached: set[End] = set()
        for end, box in self.regions():
            point = self.point(box)
            if end not in reached:
                reached.add(end)
                yield point
            for position, split in self._path(point):
                self.walker.steps -= 1
                at, threshold = split.feature, split.threshold
                feature, (low, high, missing) = self.features[at], box[at]
                if missing and position not in missed:
                    missed.add(position)
                    yield [*point[:at], math.nan, *point[at + 1 :]]
                if position in settled or not low < high == threshold < feature.most:
                    continue
                beyond = list(box)
                beyond[at] = threshold, feature.above(threshold), False
                if any(other[:2] != end[:2] for other in self.walker.ends(self.program, beyond)):
                    settled.add(position)  # and `beyond` stays narrowed to where they differ
                if position in settled or position not in crossed:
                    crossed.add(position)
                    near = self.point(beyond)
                    for value in (*last_values(feature, threshold), *first_values(feature, threshold)):
                        yield [*near[:at], value, *near[at + 1 :]]

    def _path(self, point: Point) -> Iterator[tuple[int, Split]]:
        """The splits that a point meets, up to where an action is settled."""
        at, offered = self.program.entry, False
        while True:
            match step := self.program.code[at]:
                case Split(feature, threshold, low, high, missing):
                    yield at, step
                    at = missing if math.isnan(point[feature]) else low if point[feature] <= threshold else high
                case Emit() | Offer():
                    at, offered = step.then, True
                case Draw() if not offered:
                    at = step.empty
                case _:
                    return
