"""Tests as sets of cells, so that they can be combined with bit operations.

The thresholds on a feature cut its domain into intervals. Each interval is a cell, and so is a missing value. A set of
cells is an int with one bit for each. A test that is not an interval counts as a bool feature of its own, which is
safe but hides how that test relates to the rest.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from xrl_rules.analysis.intervals import Interval, interval_of
from xrl_rules.ir.conditions import Condition, Not, Or, negation
from xrl_rules.ir.policy import Policy

_MISSING_CELL = 0b1  # the intervals follow, from the lowest up
_FALSE_CELL = 0b01  # of a test that counts as a bool feature
_TRUE_CELL = 0b10


class Cells:
    """Cuts the features of a policy into cells, at the thresholds of some tests.

    Features get numbers of their own here. `of_test` maps each test to its feature's number and the cells in which it
    holds, and `whole` lists all the cells of each feature. `bounds` has the tests that are intervals, and `opaque` the
    others.
    """

    def __init__(self, policy: Policy, tests: Iterable[Condition]) -> None:
        self.of_test: dict[Condition, tuple[int, int]] = {}
        self.whole: list[int] = []
        self.bounds: dict[Condition, Interval] = {}
        self.opaque: list[Condition] = []
        features = {feature.name: feature for feature in policy.features}
        by_feature: defaultdict[str, list[Condition]] = defaultdict(list)
        pending = list(dict.fromkeys(tests))
        for test in pending:
            bound = interval_of(test, features)
            if bound is None:
                self.opaque.append(test)
                continue
            self.bounds[test] = bound
            by_feature[bound.feature.name].append(test)
            if isinstance(test, Or):  # shortening may replace it by one of its operands
                pending.extend(test.operands)
        for tests_of_feature in by_feature.values():
            self._add_feature(tests_of_feature)
        self._add_opaque_tests()

    def _add_feature(self, tests: list[Condition]) -> None:
        """Cut one feature into cells, given all the tests on it."""
        number = len(self.whole)
        feature = self.bounds[tests[0]].feature
        ends = {end for test in tests for end in (self.bounds[test].low, self.bounds[test].high)}
        tops = sorted({end for end in ends if feature.least <= end < feature.most} | {feature.most})  # of each cell
        self.whole.append(_cell_set(0, len(tops), missing=feature.missing))
        for test in tests:
            bound = self.bounds[test]
            cells = _cell_set(bisect_right(tops, bound.low), bisect_right(tops, bound.high), missing=bound.missing)
            self.of_test[test] = (number, cells)

    def _add_opaque_tests(self) -> None:
        """Give each opaque test a bool feature, which it shares with its negation."""
        numbers: dict[Condition, int] = {}
        for test in self.opaque:
            is_negated = isinstance(test, Not)
            positive = negation(test) if is_negated else test
            if positive not in numbers:
                numbers[positive] = len(self.whole)
                self.whole.append(_FALSE_CELL | _TRUE_CELL)
            self.of_test[test] = (numbers[positive], _FALSE_CELL if is_negated else _TRUE_CELL)


def _cell_set(start: int, stop: int, *, missing: bool) -> int:
    """Return the set of the intervals in `range(start, stop)`, with the missing value if `missing`."""
    intervals = max((2 << stop) - (2 << start), 0)
    return intervals | _MISSING_CELL if missing else intervals
