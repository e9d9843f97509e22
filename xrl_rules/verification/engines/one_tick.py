"""The one question behind every verdict: is there a tick in which this test holds?"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from random import Random

from xrl_rules.ir.conditions import Condition
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import SUCCESS, Program, features_read
from xrl_rules.lowering.stateless import lower, lower_test
from xrl_rules.runner.interpreter import Interpreter
from xrl_rules.smt.encoding import Equations, all_of
from xrl_rules.verification.counterexamples.shrink import Point, plainest, replay
from xrl_rules.verification.engines.boxes import Box, NeedsSolver, Range, Walker, point_in, whole_domain

MOST_DOUBTS, TRIES = 50, 20
AIMS = (0.0, *(sign * size for sign in (1, -1) for size in (0.125, 1.0, 10.0, 100.0, 10_000.0)))


class Search:
    def __init__(self, policy: Policy, timeout: float) -> None:
        self.policy, self.timeout = policy, timeout
        self.program = lower(policy)
        self.domain = whole_domain(policy.features)

    @cached_property
    def machine(self) -> Interpreter:
        return Interpreter(self.program)

    def find(self, test: Condition) -> Point | None:
        """Inputs on which the test can hold, or None if it never does. Raises `Undecided` otherwise."""
        return next(self.find_all(test), None)

    def find_all(self, test: Condition) -> Iterator[Point]:
        """Such inputs: for each way through the policy where a walk can tell them apart, and else one."""
        question = lower_test(self.policy, test)
        walker, random, doubts, found = Walker(self.program, question, guessing=True), Random(0), 0, False
        machine = cache(partial(Interpreter, question))
        with suppress(NeedsSolver):
            for box in self._walk(walker, question):
                if not walker.guessed:
                    yield point_in(self.policy.features, box)
                elif point := self._lucky(machine(), box, random):
                    found = True
                    yield point
                elif (doubts := doubts + 1) > MOST_DOUBTS:
                    break
            if not doubts:
                return
        if not found and (point := self._solve(question)) is not None:
            yield point

    def _lucky(self, question: Interpreter, box: Box, random: Random) -> Point | None:
        """Past a sum, a box only may hold an answer. Trying a few points is far quicker than the solver."""
        features = self.policy.features
        aims = ([f.floor(random.choice(AIMS)) for f in features] if attempt else None for attempt in range(TRIES))
        points = (point_in(features, box, aim) for aim in aims)
        return next((point for point in points if self._action(question, point) is not None), None)

    def plainest(self, test: Condition, point: Point) -> tuple[Point, int | None]:
        """Plainer inputs on which the test holds, and the action that makes it; None if it does not replay."""
        question = Interpreter(lower_test(self.policy, test))
        if self._action(question, point) is not None:
            point = plainest(self.policy.features, point, lambda other: self._action(question, other) is not None)
        return point, self._action(question, point)

    def _action(self, question: Interpreter, point: Point) -> int | None:
        chances = replay(self.machine, point).chances
        likeliest_first = sorted(chances, key=lambda action: -chances[action])
        return next((a for a in likeliest_first if replay(question, [*point, a]).status == SUCCESS), None)

    def _walk(self, walker: Walker, question: Program) -> Iterator[Box]:
        """Find the boxes in which some action would make the test hold, then look for that action in each."""
        action = len(self.domain)
        read = sorted({at for step in question.code for at in features_read(step)} - {action})
        box = [*self.domain, *whole_domain(question.features[action:])]
        wanted: defaultdict[tuple[Range, ...], set[int]] = defaultdict(set)
        for status, _, _ in walker.ends(question, box):
            if status == SUCCESS:
                if box[action][1] - box[action][0] > len(self.policy.actions):  # whatever the action is
                    yield box
                    continue
                actions = range(int(box[action][0]) + 1, int(box[action][1]) + 1)
                wanted[tuple([box[at] for at in read])].update(actions)
        for ranges, actions_there in wanted.items():
            for at, narrowed in zip(read, ranges, strict=True):
                box[at] = narrowed
            for _ in walker.ends(self.program, box, actions_there):
                yield box

    def _solve(self, question: Program) -> Point | None:
        from xrl_rules.smt.solver import solve

        machine = Interpreter(question)
        programs = [question, self.program] if len(self.domain) in machine.features_read else [question]

        def goal(equations: Equations) -> str:
            holds = equations.program(question).stops[SUCCESS]
            return all_of([holds, *(equations.program(policy).gives_action() for policy in programs[1:])])

        def replays(point: Point) -> bool:
            return self._action(machine, point) is not None

        return solve(self.policy.features, programs, goal, replays, self.timeout)
