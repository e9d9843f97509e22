"""Searching two programs over the same features for inputs on which they differ."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from xrl_rules.lowering.program import NOWHERE, ONE, SUCCESS, Instruction, Less, Offer, Program, Split, Term
from xrl_rules.runner.interpreter import Interpreter
from xrl_rules.runner.stepper import stateless_tick
from xrl_rules.smt.encoding import Encoding, Outcome
from xrl_rules.smt.terms import all_of, any_of, integer, joined
from xrl_rules.verification.counterexamples.shrink import Point
from xrl_rules.verification.engines.boxes import Box, NeedsSolver, Offers, Range, Walker, point_in, whole_domain

_TRUE_OR_FALSE: Range = (-1.0, 1.0, False)
_FAR = 1e9  # a corner of an unbounded box, at which a sum does not yet overflow

_SumTest = tuple[Term, Term, bool]  # the two sides of a comparison of sums, and whether it is strict
_Region = tuple[tuple[int, int], Box]  # the rules that fire in the two programs, and the inputs on which they do


class Comparison:
    """Finds inputs on which two programs differ: in the chance of an action or, with `statuses`, in their status.

    `keeping` is a lowered test of the action. With it, the second program has to give just those of the first's
    actions that pass the test, in the same proportions. Where none passes, the second may give anything.
    `timeout` is the solver's, in seconds.
    """

    def __init__(
        self, first: Program, second: Program, timeout: float, *, statuses: bool = False, keeping: Program | None = None
    ) -> None:
        self.first = first
        self.second = second
        self.timeout = timeout
        self.statuses = statuses
        self.keeping = keeping
        self._action_slot = len(first.features)  # where a lowered test reads the action

    @cached_property
    def _interpreters(self) -> tuple[Interpreter, Interpreter]:
        return Interpreter(self.first), Interpreter(self.second)

    @cached_property
    def _keeping_interpreter(self) -> Interpreter | None:
        return Interpreter(self.keeping) if self.keeping else None

    def differ_at(self, point: Point) -> bool:
        """Run both programs on one input, and return whether they differ."""
        first, second = (stateless_tick(interpreter, point) for interpreter in self._interpreters)
        if self.statuses and first.status != second.status:
            return True
        expected = self._kept_chances(first.chances, point)
        return bool(expected) and expected != second.chances

    def _kept_chances(self, chances: dict[int, Fraction], point: Point) -> dict[int, Fraction]:
        """Return the chances of the actions that pass `keeping`, scaled to add up to 1."""
        keeping = self._keeping_interpreter
        if keeping is None:
            return chances
        kept = [action for action in chances if stateless_tick(keeping, [*point, action]).status == SUCCESS]
        total = sum(chances[action] for action in kept)
        return {action: chances[action] / total for action in kept}

    def differences(self, within: Program | None = None) -> Iterator[Point]:
        """Yield inputs on which the programs differ, and on which the lowered test `within` holds.

        There is one for each pair of rules if boxes can decide the programs, and else at least one. If none is
        yielded, it is proved that there is none. Raises `Undecided` if the solver cannot tell.
        """
        seen = set()
        with suppress(NeedsSolver):
            for rules, box in self._differing_regions(within, self._whole_box(within)):
                if rules not in seen:
                    seen.add(rules)
                    yield point_in(self.first.features, box)
            return
        if seen or self._agree_whatever_sums_give(within):
            return
        point = self._solve(within)
        if point is not None:
            yield point

    def differences_at_corners(self) -> Iterator[Point]:
        """Yield inputs on which programs with sums differ, at most one for each pair of rules. It may miss any.

        The solver finds one such input at a time. This finds most of them at once, because a sum is largest and
        smallest at a corner of a box.
        """
        sums = self._sum_tests(None)
        if not sums:
            return
        seen = set()
        with suppress(NeedsSolver):
            for rules, box in self._regions_with_sums_as_flags(None):
                if rules in seen:
                    continue
                point = self._corner(box, sums)
                if self.differ_at(point):
                    seen.add(rules)
                    yield point

    def _programs(self, within: Program | None) -> list[Program]:
        return [program for program in (self.first, self.second, self.keeping, within) if program]

    def _whole_box(self, within: Program | None) -> Box:
        widest = within or self.keeping or self.first  # a lowered test has one more feature, the action
        return whole_domain(widest.features)

    def _differing_regions(self, within: Program | None, box: Box) -> Iterator[_Region]:
        """Walk the second program within each end of the first. Each region is the same box, narrowed in place."""
        walker = Walker(self.first, self.second)
        if within is None:
            yield from self._compare_ends(walker, box)
            return
        for status, _, _ in walker.ends(within, box):
            if status == SUCCESS:
                yield from self._compare_ends(walker, box)

    def _compare_ends(self, walker: Walker, box: Box) -> Iterator[_Region]:
        for status, offers, rule in walker.ends(self.first, box):
            for expected in self._kept_offers(walker, box, offers):
                if not expected:
                    continue
                for other_status, other_offers, other_rule in walker.ends(self.second, box):
                    if (self.statuses and status != other_status) or not _same_chances(expected, other_offers):
                        yield (rule, other_rule), box

    def _kept_offers(self, walker: Walker, box: Box, offers: Offers) -> Iterator[Offers]:
        """Yield each subset of the offers that can pass `keeping`, with the box narrowed to where just those do."""
        if not self.keeping or not offers:
            yield offers
            return
        action, _ = offers[0]
        only_action = (action - 1, action, False)
        box[self._action_slot] = only_action
        for status, _, _ in walker.ends(self.keeping, box):
            for others in self._kept_offers(walker, box, offers[1:]):
                yield (offers[0], *others) if status == SUCCESS else others
            box[self._action_slot] = only_action

    def _sum_tests(self, within: Program | None) -> list[_SumTest]:
        """Return the distinct comparisons of sums in all the programs."""
        tests = (test for program in self._programs(within) for test in program.code if isinstance(test, Less))
        return list(dict.fromkeys((test.left, test.right, test.strict) for test in tests))

    def _regions_with_sums_as_flags(self, within: Program | None) -> Iterator[_Region]:
        """Compare the programs as if each comparison of sums were a bool feature of its own, at the end of the box."""
        box = self._whole_box(within)
        flags = {test: slot for slot, test in enumerate(self._sum_tests(within), len(box))}
        comparison = Comparison(
            _with_sums_as_flags(self.first, flags),
            _with_sums_as_flags(self.second, flags),
            self.timeout,
            statuses=self.statuses,
            keeping=_with_sums_as_flags(self.keeping, flags) if self.keeping else None,
        )
        within = _with_sums_as_flags(within, flags) if within else None
        return comparison._differing_regions(within, box + [_TRUE_OR_FALSE] * len(flags))

    def _agree_whatever_sums_give(self, within: Program | None) -> bool:
        """Try for a proof without arithmetic: that the programs agree, whichever of their sums' tests hold."""
        with suppress(NeedsSolver):
            return bool(self._sum_tests(within)) and next(self._regions_with_sums_as_flags(within), None) is None
        return False

    def _corner(self, box: Box, sums: list[_SumTest]) -> Point:
        """Return the point of a box that goes furthest towards the truths that the box's flags give the sums."""
        features = self.first.features
        aims = [0.0] * len(features)
        for (left, right, _), flag in zip(sums, box[-len(sums) :], strict=True):
            if flag == _TRUE_OR_FALSE:
                continue
            _, highest, _ = flag
            is_less = highest > 0
            for term, should_fall in ((left, is_less), (right, not is_less)):
                for coefficient, at in term:
                    if isinstance(at, int) and at != ONE:
                        aims[at] = features[at].floor(-_FAR if should_fall == (coefficient > 0) else _FAR)
        return point_in(features, box, aims)

    def _solve(self, within: Program | None) -> Point | None:
        from xrl_rules.smt.escalation import solve_for_point

        programs = [program for program in (self.first, self.second, within, self.keeping) if program]
        has_draws = any(isinstance(instruction, Offer) for program in programs for instruction in program.code)

        def goal(encoding: Encoding) -> str:
            first = self._kept_outcome(encoding)
            second = encoding.program(self.second)
            actions = sorted(first.weights.keys() | second.weights.keys())
            ways_to_differ = [f"(xor {first.possible(action)} {second.possible(action)})" for action in actions]
            if has_draws:
                ways_to_differ += _different_chances(encoding, first, second, actions)
            if self.statuses:
                ways_to_differ += [f"(xor {one} {other})" for one, other in zip(first.stops, second.stops, strict=True)]
            inside = encoding.program(within).stops[SUCCESS] if within else "true"
            some_is_kept = any_of(map(first.possible, actions)) if self.keeping else "true"
            return all_of([any_of(ways_to_differ), inside, some_is_kept])

        return solve_for_point(self.first.features, programs, goal, self.differ_at, self.timeout)

    def _kept_outcome(self, encoding: Encoding) -> Outcome:
        """Encode the first program, with an action as a candidate only where it passes `keeping`."""
        outcome = encoding.program(self.first)
        if not self.keeping:
            return outcome
        weights = {}
        for action, candidates in outcome.weights.items():
            encoding.frame.values[self._action_slot] = integer(action)
            is_kept = encoding.define(encoding.program(self.keeping).stops[SUCCESS])
            weights[action] = [(all_of([reached, is_kept]), weight) for reached, weight in candidates]
        return Outcome(outcome.stops, weights)


def _with_sums_as_flags(program: Program, flags: dict[_SumTest, int]) -> Program:
    """Return the program with each comparison of sums replaced by a test of the bool feature that stands for it."""

    def as_split(instruction: Instruction) -> Instruction:
        if not isinstance(instruction, Less):
            return instruction
        flag = flags[instruction.left, instruction.right, instruction.strict]
        return Split(flag, threshold=0.0, low=instruction.no, high=instruction.yes, missing=NOWHERE)

    return replace(program, code=[as_split(instruction) for instruction in program.code])


def _same_chances(first: Offers, second: Offers) -> bool:
    """Return whether two lists of weighted actions give each action the same chance."""
    if first == second:
        return True
    first_total = sum(weight for _, weight in first)
    second_total = sum(weight for _, weight in second)
    balance = dict.fromkeys((action for action, _ in first + second), 0)
    for action, weight in first:
        balance[action] += weight * second_total
    for action, weight in second:
        balance[action] -= weight * first_total
    return not any(balance.values())


def _different_chances(encoding: Encoding, first: Outcome, second: Outcome, actions: list[int]) -> list[str]:
    """Return a term for each action that says that its chances differ. Multiplying crosswise keeps it linear."""
    first_total = encoding.define(_scaled_weight(first, list(first.weights), "1"), "Int")
    second_total = encoding.define(_scaled_weight(second, list(second.weights), "1"), "Int")
    return [
        f"(distinct {_scaled_weight(first, [action], second_total)} {_scaled_weight(second, [action], first_total)})"
        for action in actions
    ]


def _scaled_weight(outcome: Outcome, actions: list[int], scale: str) -> str:
    """Return a term for the total weight of the actions, times the term `scale`."""
    candidates = (candidate for action in actions for candidate in outcome.weights.get(action, ()))
    return joined("+", (f"(ite {reached} (* {weight} {scale}) 0)" for reached, weight in candidates), "0")
