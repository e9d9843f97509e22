"""Searching two programs over the same features for inputs on which they part."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from xrl_rules.exporters.equations import Equations, Outcome, all_of, any_of, joined
from xrl_rules.lowering.program import SUCCESS, Offer, Program
from xrl_rules.runner.machine import Machine
from xrl_rules.verify.boxes import Box, NeedsSolver, Offers, Walker, point_in, whole_domain
from xrl_rules.verify.witness import Point, replay


class Comparison:
    """Programs part where their actions have different chances or, with `statuses`, their statuses differ."""

    def __init__(self, first: Program, second: Program, timeout: float, statuses: bool = False) -> None:
        self.first, self.second, self.timeout, self.statuses = first, second, timeout, statuses

    @cached_property
    def _machines(self) -> tuple[Machine, Machine]:
        return Machine(self.first), Machine(self.second)

    def part_at(self, point: Point) -> bool:
        first, second = (replay(machine, point) for machine in self._machines)
        return first[:2] != second[:2] if self.statuses else first.chances != second.chances

    def points(self, within: Program | None = None) -> Iterator[Point]:
        """Inputs on which they part and `within` succeeds: one for each pair of rules, or at least one.

        Raises `Undecided` if it can neither find one nor show that there is none.
        """
        seen = set()
        with suppress(NeedsSolver):
            for rules, box in self._walk(within):
                if rules not in seen:
                    seen.add(rules)
                    yield point_in(self.first.features, box)
            return
        if not seen and (point := self._solve(within)) is not None:
            yield point

    def _walk(self, within: Program | None) -> Iterator[tuple[tuple[int, int], Box]]:
        walker = Walker(self.first, self.second)
        box = whole_domain((within or self.first).features)
        for inside, _, _ in walker.ends(within, box) if within else [(SUCCESS, (), 0)]:
            for status, offers, rule in walker.ends(self.first, box) if inside == SUCCESS else ():
                for other_status, others, other_rule in walker.ends(self.second, box):
                    if (self.statuses and status != other_status) or not _alike(offers, others):
                        yield (rule, other_rule), box

    def _solve(self, within: Program | None) -> Point | None:
        from xrl_rules.verify.solver import solve

        programs = [self.first, self.second, *([within] if within else [])]

        def goal(equations: Equations) -> str:
            first, second, *guards = map(equations.program, programs)
            actions = sorted(first.weights.keys() | second.weights.keys())
            ways = [f"(xor {first.possible(action)} {second.possible(action)})" for action in actions]
            if any(isinstance(step, Offer) for program in programs for step in program.code):
                totals = [equations.define(_weight(side, list(side.weights), "1"), "Int") for side in (first, second)]
                ways += [
                    f"(distinct {_weight(first, [a], totals[1])} {_weight(second, [a], totals[0])})" for a in actions
                ]
            if self.statuses:
                ways += [f"(xor {one} {other})" for one, other in zip(first.stops, second.stops, strict=True)]
            return all_of([any_of(ways), *(guard.stops[SUCCESS] for guard in guards)])

        return solve(self.first.features, programs, goal, self.part_at, self.timeout)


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
