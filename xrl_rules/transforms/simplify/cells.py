"""Tests as sets of cells, one bit a cell.

The thresholds on a feature cut its domain into cells, and a missing value is one more. Any other test counts
as a bool feature of its own, which is safe but hides how it relates to the rest.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from xrl_rules.analysis.intervals import Bound, bound_of
from xrl_rules.ir.conditions import Condition, Not, Or, negation
from xrl_rules.ir.policy import Policy

MISSING = 1


class Cells:
    """`of_test` gives a test's feature and cells, and `whole` all the cells of each feature."""

    def __init__(self, policy: Policy, tests: Iterable[Condition]) -> None:
        features = {feature.name: feature for feature in policy.features}
        self.of_test: dict[Condition, tuple[int, int]] = {}
        self.whole: list[int] = []
        self.bounds: dict[Condition, Bound] = {}
        self.opaque: list[Condition] = []
        on_feature: defaultdict[str, list[Condition]] = defaultdict(list)
        pending = list(dict.fromkeys(tests))
        for test in pending:  # the list grows: an `or` may be replaced by one of its operands
            if bound := bound_of(test, features):
                self.bounds[test] = bound
                on_feature[bound.feature.name].append(test)
                pending += test.operands if isinstance(test, Or) else ()
            else:
                self.opaque.append(test)
        for parts in on_feature.values():
            self._cut(parts)
        flags: dict[Condition, int] = {}
        for test in self.opaque:
            negated = isinstance(test, Not)
            if (flag := flags.setdefault(negation(test) if negated else test, len(self.whole))) == len(self.whole):
                self.whole.append(0b11)
            self.of_test[test] = flag, 0b01 if negated else 0b10

    def _cut(self, tests: list[Condition]) -> None:
        feature = self.bounds[tests[0]].feature
        ends = {end for test in tests for end in (self.bounds[test].low, self.bounds[test].high)}
        tops = sorted({end for end in ends if feature.least <= end < feature.most} | {feature.most})
        for test in tests:
            bound = self.bounds[test]
            first, past = bisect_right(tops, bound.low), bisect_right(tops, bound.high)
            self.of_test[test] = len(self.whole), max((2 << past) - (2 << first), 0) | MISSING * bound.missing
        self.whole.append((2 << len(tops)) - 2 | MISSING * feature.missing)
