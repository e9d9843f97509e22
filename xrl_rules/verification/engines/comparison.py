"""Searching two programs over the same features for inputs on which they part."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from xrl_rules.lowering.program import NOWHERE, ONE, SUCCESS, Less, Offer, Program, Split, Term
from xrl_rules.runner.interpreter import Interpreter
from xrl_rules.smt.encoding import Equations, Outcome, all_of, any_of, integer, joined
from xrl_rules.verification.counterexamples.shrink import Point, replay
from xrl_rules.verification.engines.boxes import Box, NeedsSolver, Offers, Range, Walker, point_in, whole_domain

_EITHER_TRUTH: Range = (-1.0, 1.0, False)
_FAR = 1e9  # a corner of an unbounded box, at which a sum does not yet overflow

_SumTest = tuple[Term, Term, bool]


class Comparison:
    """Programs part where their actions have different chances or, with `statuses`, their statuses differ.

    `keeping` is a lowered test of the action. With it, the second program is to give just those of the first's
    actions that pass the test, in the same proportions. Where none passes, the second may give anything.
    """

    def __init__(
        self, first: Program, second: Program, timeout: float, statuses: bool = False, keeping: Program | None = None
    ) -> None:
        self.first, self.second, self.timeout, self.statuses = first, second, timeout, statuses
        self.keeping = keeping
        self._action_slot = len(first.features)

    @cached_property
    def _machines(self) -> list[Interpreter]:
        return [Interpreter(program) for program in (self.first, self.second, self.keeping) if program]

    def part_at(self, point: Point) -> bool:
        first, second = (replay(machine, point) for machine in self._machines[:2])
        if self.statuses and first.status != second.status:
            return True
        expected = self._kept_chances(first.chances, point) if self.keeping else first.chances
        return bool(expected) and expected != second.chances

    def _kept_chances(self, chances: dict[int, Fraction], point: Point) -> dict[int, Fraction]:
        kept = [action for action in chances if replay(self._machines[2], [*point, action]).status == SUCCESS]
        total = sum(chances[action] for action in kept)
        return {action: chances[action] / total for action in kept}

    def points(self, within: Program | None = None) -> Iterator[Point]:
        """Inputs on which they part and `within` succeeds: one for each pair of rules, or at least one.

        Raises `Undecided` if it can neither find one nor show that there is none.
        """
        seen = set()
        with suppress(NeedsSolver):
            for rules, box in self._walk(within, self._whole_box(within)):
                if rules not in seen:
                    seen.add(rules)
                    yield point_in(self.first.features, box)
            return
        if not seen and not self._alike_whatever_sums_give(within) and (point := self._solve(within)) is not None:
            yield point

    def _whole_box(self, within: Program | None) -> Box:
        return whole_domain((within or self.keeping or self.first).features)

    def corner_points(self) -> Iterator[Point]:
        """Inputs on which programs with sums part, at most one for each pair of rules. It may miss some, or all.

        The solver finds one such input at a time. This finds most of them at once, as a sum is largest and smallest
        at a corner of a box.
        """
        if not (sums := self._sums(None)):
            return
        seen = set()
        with suppress(NeedsSolver):
            for rules, box in self._walk_past_sums(None):
                if rules not in seen and self.part_at(point := self._corner(box, sums)):
                    seen.add(rules)
                    yield point

    def _corner(self, box: Box, sums: list[_SumTest]) -> Point:
        """The point of a box from `_walk_past_sums` that goes furthest towards the truths that it gives the sums."""
        features = self.first.features
        aims = [0.0] * len(features)
        for (left, right, _), truth in zip(sums, box[-len(sums) :], strict=True):
            if truth == _EITHER_TRUTH:
                continue
            is_less = truth[1] > 0
            for term, is_to_fall in ((left, is_less), (right, not is_less)):
                for coefficient, at in (part for part in term if part[1] != ONE):
                    aims[at] = features[at].floor(-_FAR if is_to_fall == (coefficient > 0) else _FAR)
        return point_in(features, box, aims)

    def _alike_whatever_sums_give(self, within: Program | None) -> bool:
        """Whether `_walk_past_sums` finds no difference. That is a proof which needs no arithmetic."""
        with suppress(NeedsSolver):
            return bool(self._sums(within)) and next(self._walk_past_sums(within), None) is None
        return False

    def _sums(self, within: Program | None) -> list[_SumTest]:
        """The different comparisons of sums in all the programs."""
        programs = [program for program in (self.first, self.second, self.keeping, within) if program]
        steps = (step for program in programs for step in program.code if isinstance(step, Less))
        return list(dict.fromkeys((step.left, step.right, step.strict) for step in steps))

    def _walk_past_sums(self, within: Program | None) -> Iterator[tuple[tuple[int, int], Box]]:
        """A walk in which each comparison of sums is taken for a bool feature of its own, at the end of the box."""
        box = self._whole_box(within)
        slots = {test: slot for slot, test in enumerate(self._sums(within), len(box))}

        def as_split(step: Less) -> Split:
            return Split(slots[step.left, step.right, step.strict], 0.0, step.no, step.yes, NOWHERE)

        def opaque(program: Program) -> Program:
            return replace(program, code=[as_split(step) if isinstance(step, Less) else step for step in program.code])

        keeping, within = self.keeping and opaque(self.keeping), within and opaque(within)
        comparison = Comparison(opaque(self.first), opaque(self.second), self.timeout, self.statuses, keeping)
        return comparison._walk(within, box + [_EITHER_TRUTH] * len(slots))

    def _walk(self, within: Program | None, box: Box) -> Iterator[tuple[tuple[int, int], Box]]:
        walker = Walker(self.first, self.second)
        for inside, _, _ in walker.ends(within, box) if within else [(SUCCESS, (), 0)]:
            for status, offers, rule in walker.ends(self.first, box) if inside == SUCCESS else ():
                for expected in filter(None, self._kept_offers(walker, box, offers)):
                    for other_status, others, other_rule in walker.ends(self.second, box):
                        if (self.statuses and status != other_status) or not _alike(expected, others):
                            yield (rule, other_rule), box

    def _kept_offers(self, walker: Walker, box: Box, offers: Offers) -> Iterator[Offers]:
        """Each set of the offers that can be kept, with the box narrowed to the inputs on which it is."""
        if not self.keeping or not offers:
            yield offers
            return
        action, _ = offers[0]
        box[self._action_slot] = only_action = (action - 1, action, False)
        for status, _, _ in walker.ends(self.keeping, box):
            for others in self._kept_offers(walker, box, offers[1:]):
                yield (offers[0], *others) if status == SUCCESS else others
            box[self._action_slot] = only_action

    def _solve(self, within: Program | None) -> Point | None:
        from xrl_rules.smt.solver import solve

        programs = [program for program in (self.first, self.second, within, self.keeping) if program]

        def goal(equations: Equations) -> str:
            first, second = self._kept_outcome(equations), equations.program(self.second)
            actions = sorted(first.weights.keys() | second.weights.keys())
            ways = [f"(xor {first.possible(action)} {second.possible(action)})" for action in actions]
            if any(isinstance(step, Offer) for program in programs for step in program.code):
                totals = [equations.define(_weight(side, list(side.weights), "1"), "Int") for side in (first, second)]
                ways += [
                    f"(distinct {_weight(first, [a], totals[1])} {_weight(second, [a], totals[0])})" for a in actions
                ]
            if self.statuses:
                ways += [f"(xor {one} {other})" for one, other in zip(first.stops, second.stops, strict=True)]
            inside = equations.program(within).stops[SUCCESS] if within else "true"
            some_is_kept = any_of(map(first.possible, actions)) if self.keeping else "true"
            return all_of([any_of(ways), inside, some_is_kept])

        return solve(self.first.features, programs, goal, self.part_at, self.timeout)

    def _kept_outcome(self, equations: Equations) -> Outcome:
        """The outcome of the first program, in which an action is a candidate only where it is kept."""
        outcome = equations.program(self.first)
        if not self.keeping:
            return outcome
        weights = {}
        for action, candidates in outcome.weights.items():
            equations.current[self._action_slot] = integer(action)
            is_kept = equations.define(equations.program(self.keeping).stops[SUCCESS])
            weights[action] = [(all_of([reached, is_kept]), weight) for reached, weight in candidates]
        return Outcome(outcome.stops, weights)


def _weight(outcome: Outcome, actions: list[int], scale: str) -> str:
    """The weight of the actions, times `scale`. Chances are compared crosswise, which keeps them linear."""
    candidates = (candidate for action in actions for candidate in outcome.weights.get(action, ()))
    return joined("+", (f"(ite {reached} (* {weight} {scale}) 0)" for reached, weight in candidates), "0")


def _alike(first: Offers, second: Offers) -> bool:
    if first == second:
        return True
    totals = [sum(weight for _, weight in offers) for offers in (first, second)]
    balance = dict.fromkeys((action for action, _ in first + second), 0)
    for offers, scale in ((first, totals[1]), (second, -totals[0])):
        for action, weight in offers:
            balance[action] += weight * scale
    return not any(balance.values())
