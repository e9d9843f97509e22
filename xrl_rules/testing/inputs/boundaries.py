"""Boundary-value inputs for a policy without state: one in every leaf, and some on both sides of every threshold."""

import math
from collections.abc import Iterator

from xrl_rules.analysis.state import spans_ticks
from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.ir.conditions import Condition, all_of
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import SUCCESS, Split
from xrl_rules.lowering.stateless import lower, lower_condition
from xrl_rules.testing.inputs.values import values_just_above, values_just_at_most
from xrl_rules.verification.counterexamples.shrink import Point
from xrl_rules.verification.engines.boxes import Box, Branch, End, Guide, Walker, follow_path, point_in, whole_domain

BUDGET_FACTOR = 3  # the search may take this many times the steps of a proof


def is_about_one_tick(policy: Policy, test: Condition) -> bool:
    """Return whether one observation and one action decide the test, with no variable and no earlier tick."""
    variables = {variable.name for variable in policy.variables}
    return not spans_ticks(policy, [test]) and variables.isdisjoint(FreeVariables(policy, [test]).features)


def input_assumptions(policy: Policy) -> list[Condition]:
    """Return those of the policy's assumptions that an observation alone decides."""
    return [test for test in policy.spec.assumptions if is_about_one_tick(policy, test)]


class Boundaries:
    """Finds the regions of input in which a policy acts alike, and the inputs at their edges.

    Raises `HasState` for a policy with state. The searches raise `NeedsSolver` at a sum, or if they take too long.
    """

    def __init__(self, policy: Policy) -> None:
        self._features = policy.features
        self._program = lower(policy)
        self._assumed = lower_condition(policy, all_of(input_assumptions(policy)))
        self._domain = whole_domain(policy.features)
        self._origin = point_in(policy.features, self._domain)
        self._walker = Walker(self._program, self._assumed)
        self._walker.steps *= BUDGET_FACTOR

    def regions(self) -> Iterator[tuple[End, Box]]:
        """Yield each way that a tick can end within the assumptions, with the box of inputs that lead there.

        A box is valid only until the next one is asked for.
        """
        box = list(self._domain)
        for status, _, _ in self._walker.ends(self._assumed, box):
            if status == SUCCESS:
                for end in self._walker.ends(self._program, box):
                    yield end, box

    def point(self, box: Box) -> Point:
        """Return the input in the box that is nearest to zero."""
        point = list(self._origin)
        narrowed = [at for at, values in enumerate(box) if values is not self._domain[at]]  # few, in a wide policy
        for at in narrowed:
            (point[at],) = point_in((self._features[at],), [box[at]])
        return point

    def points(self) -> Iterator[Point]:
        """Yield an input for each way that a tick can end, and inputs on either side of each threshold.

        A threshold that is off by one step shows only where its two sides act differently. So each split is tried
        where it is first met, and again at the first place where its sides do differ.
        """
        reached: set[End] = set()
        tried_missing: set[int] = set()  # these three hold the positions of splits
        tried: set[int] = set()
        tried_where_sides_differ: set[int] = set()
        for end, box in self.regions():
            point = self.point(box)
            if end not in reached:
                reached.add(end)
                yield point
            for position, split in self._splits_on_path(point):
                feature = self._features[split.feature]
                low, high, missing = box[split.feature]
                if missing and position not in tried_missing:
                    tried_missing.add(position)
                    yield _with_value(point, split.feature, math.nan)
                ends_at_threshold = low < high == split.threshold < feature.most
                if position in tried_where_sides_differ or not ends_at_threshold:
                    continue
                beyond = list(box)
                beyond[split.feature] = (split.threshold, feature.above(split.threshold), False)
                if self._narrow_to_difference(beyond, end):
                    tried_where_sides_differ.add(position)
                elif position in tried:
                    continue
                tried.add(position)
                yield from self._points_around(split, self.point(beyond))

    def _splits_on_path(self, point: Point) -> list[tuple[int, Split]]:
        """Return the splits that the input meets, each with its position."""
        guide = _PointGuide(point)
        follow_path(self._program, list(self._domain), guide)
        self._walker.steps -= len(guide.splits)
        return guide.splits

    def _narrow_to_difference(self, box: Box, end: End) -> bool:
        """Narrow the box to a part with another status or other actions than `end`. Return whether there is one."""
        status, offers, _ = end
        other_ends = self._walker.ends(self._program, box)
        return any((other_status, other_offers) != (status, offers) for other_status, other_offers, _ in other_ends)

    def _points_around(self, split: Split, point: Point) -> Iterator[Point]:
        """Yield copies of the input, with the split's feature just on either side of the threshold."""
        feature = self._features[split.feature]
        for value in values_just_at_most(feature, split.threshold) + values_just_above(feature, split.threshold):
            yield _with_value(point, split.feature, value)


class _PointGuide(Guide):
    """Takes the path of one input, and lists the splits on it."""

    def __init__(self, point: Point) -> None:
        self._point = point
        self.splits: list[tuple[int, Split]] = []

    def choose_branch(self, position: int, split: Split, options: list[Branch]) -> Branch:
        self.splits.append((position, split))
        value = self._point[split.feature]
        for option in options:
            _, (low, high, _) = option
            if low < value <= high:
                return option
        return options[-1]  # the value is missing


def _with_value(point: Point, feature: int, value: float) -> Point:
    return [*point[:feature], value, *point[feature + 1 :]]
