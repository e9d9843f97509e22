"""Dropping the tests and rules that cannot matter from a first-match list.

Sets of cells (see `cells`) and sets of rules are both ints, with one bit for each member.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from fractions import Fraction
from itertools import groupby

from xrl_rules.ir.conditions import TRUE, Condition, Or
from xrl_rules.ir.nodes import Act, Check, Choose
from xrl_rules.ir.policy import Policy
from xrl_rules.transforms.simplify.cells import Cells
from xrl_rules.transforms.simplify.order import Outcome, Rule

_Region = dict[int, int]
"""A set of inputs, as a set of cells for each feature. A feature that is left out can have any value."""


class RuleList:
    """A first-match list of rules, which `shorten` makes smaller without changing what it does.

    If `is_exact`, every test is an interval and every outcome is plain, so whatever `shorten` keeps is needed.
    """

    def __init__(self, policy: Policy, rules: list[Rule]) -> None:
        cells = Cells(policy, (test for rule in rules for test in rule.tests))
        self._cells_of_test = cells.of_test
        self._all_cells = cells.whole
        self._bounds = cells.bounds
        self._outcomes = [rule.outcome for rule in rules]
        self._same_outcome = _rules_with_same_outcome(policy, self._outcomes)
        are_plain = all(_outcome_key(outcome) is not None for outcome in self._outcomes)
        self.is_exact = are_plain and not (cells.opaque or policy.forbids or policy.defines)

        self._kept = (1 << len(rules)) - 1
        self._tests: list[list[Condition]] = [[] for _ in rules]
        self._regions: list[_Region] = [{} for _ in rules]  # where each rule's tests hold
        self._cells_by_rule: list[dict[int, int]] = [{} for _ in cells.whole]  # the same, indexed by feature first
        self._overlap_cache: list[dict[int, tuple[int, int]]] = [{} for _ in cells.whole]
        self._witnesses: dict[Hashable, _Region] = {}  # where a rule or a test was last seen to matter
        for at, rule in enumerate(rules):
            self._set_tests(at, list(dict.fromkeys(rule.tests)))

    def shorten(self, *, keep_shared_tests: bool) -> list[Rule]:
        """Drop every rule and test that can go, and return the rules that are left. A later call goes on from there.

        With `keep_shared_tests`, neighbouring rules that start with the same tests lose one only if all of them can.
        """
        while True:
            kept_before = self._kept
            tests_before = list(self._tests)
            self._drop_rules()
            self._drop_tests(keep_shared_tests)
            if self._kept == kept_before and self._tests == tests_before:
                return [Rule(tuple(self._tests[at]), self._outcomes[at]) for at in _members(self._kept)]

    def _drop_rules(self) -> None:
        all_but_last = list(_members(self._kept))[:-1]
        for at in reversed(all_but_last):
            if not self._matters(at, self._regions[at], question=at):
                self._kept ^= 1 << at

    def _drop_tests(self, keep_shared_tests: bool) -> None:
        pending = [(list(_members(self._kept)), 0)]  # rules, and the index of the test to try next in each
        while pending:
            rules, index = pending.pop()
            test_of = {at: self._tests[at][index] if index < len(self._tests[at]) else None for at in rules}
            if keep_shared_tests:
                groups = [list(group) for _, group in groupby(rules, test_of.get)]
            else:
                groups = [[at] for at in rules]
            for group in groups:
                test = test_of[group[0]]
                if test is not None:
                    changed = any(self._try_replacing(group, index, other) for other in self._shorter_tests(test))
                    pending.append((group, index if changed else index + 1))

    def _shorter_tests(self, test: Condition) -> tuple[Condition, ...]:
        """Return what might stand for a test: nothing, or one half of `x > 1 or x is missing`."""
        if isinstance(test, Or) and test in self._bounds:
            return (TRUE, *test.operands)
        return (TRUE,)

    def _try_replacing(self, rules: list[int], index: int, new: Condition) -> bool:
        """Put a new test at this index in all of the rules, unless that changes an outcome. Return whether it did."""
        undo: list[tuple[int, list[Condition]]] = []
        for at in rules:
            tests = self._tests[at]
            old = tests[index]
            others = tests[:index] + tests[index + 1 :]
            feature, old_cells = self._cells_of_test[old]
            new_cells = self._all_cells[feature] if new == TRUE else self._cells_of_test[new][1]
            affected = self._region_of(others)
            affected[feature] = affected.get(feature, self._all_cells[feature]) & (old_cells ^ new_cells)
            if self._matters(at, affected, question=(at, old, new)):
                for changed, original in undo:
                    self._set_tests(changed, original)
                return False
            undo.append((at, tests))
            self._set_tests(at, others if new == TRUE else [*tests[:index], new, *tests[index + 1 :]])
        return True

    def _region_of(self, tests: list[Condition]) -> _Region:
        region: _Region = {}
        for test in tests:
            feature, cells = self._cells_of_test[test]
            region[feature] = region.get(feature, cells) & cells
        return region

    def _set_tests(self, at: int, tests: list[Condition]) -> None:
        old = self._regions[at]
        new = self._region_of(tests)
        self._tests[at] = tests
        self._regions[at] = new
        for feature in old.keys() | new.keys():
            if old.get(feature) != new.get(feature):
                self._cells_by_rule[feature][at] = new.get(feature, self._all_cells[feature])
                self._overlap_cache[feature].clear()

    def _matters(self, at: int, region: _Region, question: Hashable) -> bool:
        """Return whether, without this rule, some input in the region would end at a later rule with another outcome.

        The same `question` comes up in each round, so the inputs that answered it last time are tried first.
        """
        earlier = self._kept & _rules_before(at)
        later = self._kept & ~_rules_before(at + 1)
        later_alike = later & self._same_outcome[at]
        parts = [region]
        if question in self._witnesses:
            parts.insert(0, _intersect(region, self._witnesses[question]))
        for part in parts:
            if not all(part.values()):  # it is empty
                continue
            disjoint, _, _ = self._overlaps(part)
            for other in _members(later & ~later_alike & ~disjoint):
                in_the_way = earlier | (later_alike & _rules_before(other))
                witness = self._unmatched_part(_intersect(part, self._regions[other]), in_the_way)
                if witness is not None:
                    self._witnesses[question] = witness
                    return True
        return False

    def _unmatched_part(self, region: _Region, rules: int) -> _Region | None:
        """Search for a part of the region that none of the rules matches, by backtracking as a SAT solver does."""
        pending = [region]
        while pending:
            region = pending.pop()
            disjoint, avoidable, avoidable_twice = self._overlaps(region)
            overlapping = rules & ~disjoint
            if not overlapping:
                return region
            if overlapping & ~avoidable:  # some rule matches the whole region
                continue
            forced = overlapping & ~avoidable_twice  # a rule with one way out leaves no choice, so it goes first
            rule = next(_members(forced or overlapping))
            for feature, cells in self._regions[rule].items():
                within = region.get(feature, self._all_cells[feature])
                if within & ~cells:
                    if not forced:
                        pending.append({**region, feature: within & cells})
                    pending.append({**region, feature: within & ~cells})
                    break
        return None

    def _overlaps(self, region: _Region) -> tuple[int, int, int]:
        """Return three sets of rules, by how they lie to a region.

        The first match none of it. The second fail on a part of it by at least one feature, and the third by two.
        """
        disjoint = avoidable = avoidable_twice = 0
        for feature, cache in enumerate(self._overlap_cache):
            within = region.get(feature, self._all_cells[feature])
            if within not in cache:
                cells_by_rule = self._cells_by_rule[feature].items()
                cache[within] = (
                    sum(1 << at for at, cells in cells_by_rule if not within & cells),
                    sum(1 << at for at, cells in cells_by_rule if within & ~cells),
                )
            disjoint_here, avoidable_here = cache[within]
            disjoint |= disjoint_here
            avoidable_twice |= avoidable & avoidable_here
            avoidable |= avoidable_here
        return disjoint, avoidable, avoidable_twice


def _members(bits: int) -> Iterator[int]:
    """Yield the members of a set, from the lowest up."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def _rules_before(at: int) -> int:
    return (1 << at) - 1


def _intersect(first: _Region, second: _Region) -> _Region:
    return first | {feature: cells & first.get(feature, cells) for feature, cells in second.items()}


def _rules_with_same_outcome(policy: Policy, outcomes: list[Outcome]) -> list[int]:
    """Return, for each rule, the set of the rules whose outcome is known to act as its own does."""
    keys = [outcome if policy.forbids else _outcome_key(outcome) or outcome for outcome in outcomes]
    rules_by_key: defaultdict[Hashable, int] = defaultdict(int)
    for at, key in enumerate(keys):
        rules_by_key[key] |= 1 << at
    return [rules_by_key[key] for key in keys]


def _outcome_key(outcome: Outcome) -> Hashable | None:
    """Return a key that is equal for outcomes that act alike if nothing is forbidden; None unless it is plain.

    A plain outcome is a check, one action, or a draw among distinct actions without tests.
    """
    if isinstance(outcome, Check):
        return outcome
    if isinstance(outcome, Act):
        return frozenset({(outcome.action, Fraction(1))})
    weights = {option.action: option.weight for option in outcome.options}
    is_unconditional = all(isinstance(option.action, int) and option.where == TRUE for option in outcome.options)
    if isinstance(outcome, Choose) and is_unconditional and len(weights) == len(outcome.options):
        return frozenset((action, Fraction(weight, sum(weights.values()))) for action, weight in weights.items())
    return None
