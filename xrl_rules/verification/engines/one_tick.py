"""The search for a policy without state: is there a tick in which a condition holds?"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from random import Random

from xrl_rules.analysis.places import places
from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.errors import Undecided
from xrl_rules.ir import conditions
from xrl_rules.ir.conditions import Condition
from xrl_rules.ir.nodes import Leaf
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import SUCCESS, Program, features_read
from xrl_rules.lowering.stateless import lower, lower_condition
from xrl_rules.runner.interpreter import Interpreter
from xrl_rules.runner.runner import Runner
from xrl_rules.runner.stepper import stateless_tick
from xrl_rules.smt.encoding import Encoding
from xrl_rules.smt.terms import all_of
from xrl_rules.verification.counterexamples.shrink import Point, inputs_by_name, notable_features, shrink
from xrl_rules.verification.counterexamples.ticks import CounterexampleTick
from xrl_rules.verification.engines.boxes import Box, NeedsSolver, Range, Walker, point_in, whole_domain

MOST_DOUBTFUL_BOXES = 50  # before the solver takes over
SAMPLES = 20  # in each of them
SAMPLE_VALUES = (0.0, *(sign * size for sign in (1, -1) for size in (0.125, 1.0, 10.0, 100.0, 10_000.0)))
MOST_SHOWN = 8  # of the features that a property mentions


class OneTickSearch:
    """Finds inputs on which a condition holds: by walking boxes where that decides it, and otherwise with the solver.

    Raises `HasState` for a policy with state. `timeout` is in seconds, for each question to the solver.
    """

    def __init__(self, policy: Policy, timeout: float) -> None:
        self.policy = policy
        self.timeout = timeout
        self.program = lower(policy)
        self.domain = whole_domain(policy.features)

    def find(self, condition: Condition) -> Point | None:
        """Inputs on which the condition can hold, or None if it never does. Raises `Undecided` otherwise."""
        return next(self.find_all(condition), None)

    def find_all(self, condition: Condition) -> Iterator[Point]:
        """Inputs on which the condition can hold: one for each path that a walk tells apart, or else at least one."""
        question = lower_condition(self.policy, condition)
        walker = Walker(self.program, question, guessing=True)
        interpreter = cache(partial(Interpreter, question))
        random = Random(0)
        doubtful_boxes = 0
        has_sampled_one = False
        with suppress(NeedsSolver):
            for box in self._boxes(walker, question):
                if not walker.guessed:
                    yield point_in(self.policy.features, box)
                elif point := self._sample(interpreter(), box, random):
                    has_sampled_one = True
                    yield point
                else:
                    doubtful_boxes += 1
                    if doubtful_boxes > MOST_DOUBTFUL_BOXES:
                        break
            if not doubtful_boxes:
                return
        if not has_sampled_one and (point := self._solve(question)) is not None:
            yield point

    def counterexample(self, assumed: Condition, broken: Condition) -> CounterexampleTick | None:
        """A tick in which both conditions hold, shrunk and replayed in a `Runner`; or None if there is none."""
        condition = conditions.all_of([assumed, broken])
        point = self.find(condition)
        if point is None:
            return None
        features = self.policy.features
        question = Interpreter(lower_condition(self.policy, condition))
        if self._action(question, point) is not None:
            point = shrink(features, point, lambda other: self._action(question, other) is not None)
        action = self._action(question, point)
        if action is None:
            raise Undecided("a candidate counterexample did not replay")

        inputs = inputs_by_name(features, point)
        explanation = Runner(self.policy).explain(inputs)
        label = self.policy.label(action)
        chances = [chance for drawn, chance in explanation.chances if type(drawn) is type(label) and drawn == label]
        if not chances:
            raise Undecided("a candidate counterexample did not replay")
        mentioned = FreeVariables(self.policy, [broken]).features
        shown = notable_features(features, point, mentioned if len(mentioned) <= MOST_SHOWN else set())
        nodes = {
            place.number: "running"
            for place in places(self.policy.root)
            if isinstance(place.node, Leaf) and place.rules_before + 1 == explanation.rule
        }
        return CounterexampleTick(
            inputs, shown, label, chances[0], explanation.rule, explanation.rule_text, nodes=nodes
        )

    @cached_property
    def _interpreter(self) -> Interpreter:
        return Interpreter(self.program)

    def _sample(self, question: Interpreter, box: Box, random: Random) -> Point | None:
        """Try a few points of a box that may hold no answer, as it lies past a sum. That is quicker than the solver."""
        features = self.policy.features
        for attempt in range(SAMPLES):
            near = [feature.floor(random.choice(SAMPLE_VALUES)) for feature in features] if attempt else None
            point = point_in(features, box, near)
            if self._action(question, point) is not None:
                return point
        return None

    def _action(self, question: Interpreter, point: Point) -> int | None:
        """The likeliest action with which the question succeeds at this point, or None if there is none."""
        chances = stateless_tick(self._interpreter, point).chances
        for action in sorted(chances, key=lambda action: -chances[action]):
            if stateless_tick(question, [*point, action]).status == SUCCESS:
                return action
        return None

    def _boxes(self, walker: Walker, question: Program) -> Iterator[Box]:
        """Find the boxes in which some action would make the question succeed, then look for that action in each."""
        action_slot = len(self.domain)
        read = sorted({at for step in question.code for at in features_read(step)} - {action_slot})
        box = [*self.domain, *whole_domain(question.features[action_slot:])]
        wanted_actions: defaultdict[tuple[Range, ...], set[int]] = defaultdict(set)
        for status, _, _ in walker.ends(question, box):
            if status != SUCCESS:
                continue
            below, highest, _ = box[action_slot]
            if highest - below > len(self.policy.actions):  # whatever the action is
                yield box
            else:
                wanted_actions[tuple([box[at] for at in read])].update(range(int(below) + 1, int(highest) + 1))
        for ranges, actions in wanted_actions.items():
            for at, narrowed in zip(read, ranges, strict=True):
                box[at] = narrowed
            for _ in walker.ends(self.program, box, actions):
                yield box

    def _solve(self, question: Program) -> Point | None:
        from xrl_rules.smt.escalation import solve_for_point

        interpreter = Interpreter(question)
        tests_action = len(self.domain) in interpreter.features_read

        def goal(encoding: Encoding) -> str:
            holds = encoding.program(question).stops[SUCCESS]
            return all_of([holds, encoding.program(self.program).gives_action()]) if tests_action else holds

        def replays(point: Point) -> bool:
            return self._action(interpreter, point) is not None

        programs = [question, self.program] if tests_action else [question]
        return solve_for_point(self.policy.features, programs, goal, replays, self.timeout)
