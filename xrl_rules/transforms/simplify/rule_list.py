"""Dropping the tests and rules that cannot matter from a first-match list.

A box is a set of cells for each feature. Sets of cells and sets of rules are both ints, one bit a member.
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

Box = dict[int, int]


def _members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


class RuleList:
    """`exact` says that nothing was treated as opaque, so whatever this keeps is needed."""

    def __init__(self, policy: Policy, rules: list[Rule]) -> None:
        self.outcomes = [rule.outcome for rule in rules]
        self.tests = [list(dict.fromkeys(rule.tests)) for rule in rules]
        cells = Cells(policy, (test for rule in rules for test in rule.tests))
        self.cells, self.whole, self.bounds = cells.of_test, cells.whole, cells.bounds
        kinds = [_kind(outcome) for outcome in self.outcomes]
        self.exact = not cells.opaque and not (policy.forbids or policy.defines) and None not in kinds
        alike: defaultdict[Hashable, int] = defaultdict(int)
        for at, outcome in enumerate(self.outcomes):
            alike[outcome if policy.forbids else kinds[at] or outcome] |= 1 << at
        self.alike = {at: bits for bits in alike.values() for at in _members(bits)}
        self.kept = (1 << len(rules)) - 1
        self.boxes: list[Box] = [{} for _ in rules]
        self.users: list[dict[int, int]] = [{} for _ in self.whole]  # by feature: the cells of each rule on it
        self.known: list[dict[int, tuple[int, int]]] = [{} for _ in self.whole]
        self.witnesses: dict[Hashable, Box] = {}
        for at, tests in enumerate(self.tests):
            self._set(at, tests)

    def shortened(self, shared: bool) -> list[Rule]:
        """Drop all that can go. With `shared`, a test goes only from all the rules that start alike up to it."""
        while True:
            before = self.kept, [list(tests) for tests in self.tests]
            for at in reversed(list(_members(self.kept))[:-1]):
                if not self._matters(at, self.boxes[at], at):
                    self.kept ^= 1 << at
            self._shorten(shared)
            if before == (self.kept, self.tests):
                return [Rule(tuple(self.tests[at]), self.outcomes[at]) for at in _members(self.kept)]

    def _shorten(self, shared: bool) -> None:
        pending = [(list(_members(self.kept)), 0)]
        while pending:
            rules, depth = pending.pop()
            heads = {at: self.tests[at][depth : depth + 1] for at in rules}
            runs = [list(run) for _, run in groupby(rules, heads.get)] if shared else [[at] for at in rules]
            for run in runs:
                for test in heads[run[0]]:
                    weaker = (TRUE, *test.operands) if isinstance(test, Or) and test in self.bounds else (TRUE,)
                    changed = any(self._replace(run, depth, other) for other in weaker)
                    pending.append((run, depth + (not changed)))

    def _replace(self, run: list[int], depth: int, other: Condition) -> bool:
        """Put another test at this depth in all of the rules, if that changes no outcome."""
        done: list[tuple[int, list[Condition]]] = []
        for at in run:
            tests = self.tests[at]
            rest, (feature, cells) = tests[:depth] + tests[depth + 1 :], self.cells[tests[depth]]
            region = self._box(rest)
            changing = cells ^ (self.whole[feature] if other == TRUE else self.cells[other][1])
            region[feature] = region.get(feature, self.whole[feature]) & changing
            if self._matters(at, region, (at, tests[depth], other)):
                for undone, original in done:
                    self._set(undone, original)
                return False
            done.append((at, tests))
            self._set(at, rest if other == TRUE else [*tests[:depth], other, *tests[depth + 1 :]])
        return True

    def _box(self, tests: list[Condition]) -> Box:
        box: Box = {}
        for feature, cells in map(self.cells.__getitem__, tests):
            box[feature] = box.get(feature, cells) & cells
        return box

    def _set(self, at: int, tests: list[Condition]) -> None:
        old, new = self.boxes[at], self._box(tests)
        self.tests[at], self.boxes[at] = tests, new
        for feature in old.keys() | new.keys():
            if old.get(feature) != new.get(feature):
                self.users[feature][at] = new.get(feature, self.whole[feature])
                self.known[feature].clear()

    def _matters(self, at: int, region: Box, question: Hashable) -> bool:
        """Whether some input in the region gets past the earlier rules, to a later one with another outcome."""
        earlier = self.kept & (1 << at) - 1
        later = self.kept >> at + 1 << at + 1
        last_time = [self._both(region, self.witnesses[question])] if question in self.witnesses else []
        for box in filter(lambda box: all(box.values()), [*last_time, region]):
            for other in _members(later & ~self.alike[at] & ~self._relation(box)[0]):
                in_the_way = earlier | later & self.alike[at] & (1 << other) - 1
                if (witness := self._escape(self._both(box, self.boxes[other]), in_the_way)) is not None:
                    self.witnesses[question] = witness
                    return True
        return False

    def _both(self, first: Box, second: Box) -> Box:
        return first | {feature: cells & first.get(feature, cells) for feature, cells in second.items()}

    def _escape(self, box: Box, rules: int) -> Box | None:
        """A part of the box that none of the rules matches."""
        pending = [box]
        while pending:
            box = pending.pop()
            excluded, open_once, open_twice = self._relation(box)
            if not (alive := rules & ~excluded):
                return box
            if alive & ~open_once:
                continue
            rule = next(_members(alive & ~open_twice or alive))  # a rule with one way out leaves no choice
            for feature, cells in self.boxes[rule].items():
                if outside := (within := box.get(feature, self.whole[feature])) & ~cells:
                    pending += [{**box, feature: within & cells}] if open_twice >> rule & 1 else []
                    pending.append({**box, feature: outside})
                    break
        return None

    def _relation(self, box: Box) -> tuple[int, int, int]:
        """The rules that miss the box; those that do not cover it on some feature; and on more than one."""
        excluded = once = twice = 0
        for feature, known in enumerate(self.known):
            within = box.get(feature, self.whole[feature])
            if within not in known:
                users = self.users[feature].items()
                known[within] = (
                    sum(1 << at for at, cells in users if not within & cells),
                    sum(1 << at for at, cells in users if within & ~cells),
                )
            misses, open_here = known[within]
            excluded, twice, once = excluded | misses, twice | once & open_here, once | open_here
        return excluded, once, twice


def _kind(outcome: Outcome) -> Hashable | None:
    """The same for outcomes that act alike where nothing is forbidden; None where that takes more thought."""
    if isinstance(outcome, Check):
        return outcome
    if isinstance(outcome, Act):
        return frozenset({(outcome.action, Fraction(1))})
    weights = {option.action: option.weight for option in outcome.options}
    plain = all(isinstance(option.action, int) and option.where == TRUE for option in outcome.options)
    if isinstance(outcome, Choose) and plain and len(weights) == len(outcome.options):
        return frozenset((action, Fraction(weight, sum(weights.values()))) for action, weight in weights.items())
    return None
