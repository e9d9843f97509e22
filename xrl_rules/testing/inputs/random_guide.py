"""The guide that leads the box walker through one tick at random, and records its choices as the tick's inputs."""

import math
from collections.abc import Callable, Container
from functools import lru_cache
from itertools import pairwise
from random import Random

from xrl_rules.lowering.program import STOPS, SUCCESS, Ask, Less, Multiply, Program, Split, features_read, successors
from xrl_rules.testing.inputs.stimuli import OUTCOMES, Stimulus
from xrl_rules.testing.inputs.values import draw_value, find_turning_point
from xrl_rules.testing.reference import Model
from xrl_rules.verification.engines.boxes import (
    ONLY_MISSING,
    Box,
    Branch,
    End,
    Guide,
    branches,
    comparison_holds,
    follow_path,
    only_value,
    skip_splits,
    whole_domain,
)

KEEP_KEY_CHANCE = 0.4
WRITE_KEY_CHANCE = 0.2
PROBES = 12  # values at which a comparison with a product is tried, in search of one where it turns
PRESENT_TO_MISSING = 3  # the odds of each side of a threshold against a missing value


class Reachability:
    """A program, with `leading_to(goal)`: the positions of the instructions from which that one can be reached."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._predecessors: list[list[int]] = [[] for _ in program.code]
        for at, instruction in enumerate(program.code):
            for target in successors(instruction):
                self._predecessors[target].append(at)
        self.leading_to = lru_cache(maxsize=64)(self._search_backwards)

    def _search_backwards(self, goal: int) -> set[int]:
        found = {goal}
        pending = [goal]
        while pending:
            new = [at for at in self._predecessors[pending.pop()] if at not in found]
            found.update(new)
            pending += new
        return found


class RandomGuide(Guide):
    """Makes the choices of one tick at random, among those that lead to a goal, and records them.

    The box has a range for each input that is still open, and a single value for all other inputs and for the state.
    `domain` has the ranges of the inputs. With `keeps` the observation may leave keys out, and tasks may set the
    `writable_keys`.
    """

    def __init__(self, model: Model, domain: Box, random: Random, *, keeps: bool, writable_keys: list[int]) -> None:
        self._domain = domain
        self._writable_keys = writable_keys
        self._model = model
        self._random = random
        self._features = model.system.slots
        self._width = len(domain)
        may_keep = keeps and model.ticks > 0
        self._kept = frozenset(at for at in model.keys if may_keep and random.random() < KEEP_KEY_CHANCE)
        self._open = set(range(self._width)) - self._kept
        self._box = [*domain, *map(only_value, model.values[self._width :])]
        for key in self._kept:
            self._box[key] = only_value(model.values[key])
        self._inputs = list(model.values[: self._width])
        self._outcomes: dict[str, list[str]] = {}
        self._has_expired: dict[str, bool] = {}
        self._writes: dict[str, dict[int, float]] = {}
        self._goal: int | None = None
        self._leads_to_goal: Container[int] = ()

    def satisfy(self, test: Reachability) -> bool:
        """Try to narrow the inputs so that a lowered test holds for some action. Return whether it does."""
        action = self._width  # a lowered test reads the action from here, where the tick keeps something else
        displaced = self._box[action]
        (self._box[action],) = whole_domain(test.program.features[action:])
        self._open.add(action)
        self._leads_to_goal = test.leading_to(SUCCESS)
        status, _, _ = follow_path(test.program, self._box, self)
        self._leads_to_goal = ()
        self._open.remove(action)
        self._box[action] = displaced
        return status == SUCCESS

    def approach(self, tests: list[Split | Less]) -> None:
        """Narrow the inputs to one side or the other of each test, close to its threshold."""
        for test in tests:
            if isinstance(test, Less):
                self.decide_comparison(test)
            elif test.feature in self._open:
                options = branches(test, self._box[test.feature])
                _, self._box[test.feature] = self._draw_branch(self._next_to_threshold(test, options))

    def run_tick(self, tick: Reachability, goal: int | None) -> End:
        """Walk the policy's tick, towards the instruction at the position `goal` if any, and return how it ends."""
        self._goal = goal
        self._leads_to_goal = () if goal is None else tick.leading_to(goal)
        return follow_path(tick.program, self._box, self)

    def finish(self) -> Stimulus:
        """Draw the inputs that are still open, and return all the choices."""
        for feature in sorted(self._open):
            self._draw_input(feature)
        expired = frozenset(name for name, has_expired in self._has_expired.items() if has_expired)
        return Stimulus(self._inputs, outcomes=self._outcomes, expired=expired, kept=self._kept, writes=self._writes)

    def choose_branch(self, position: int, split: Split, options: list[Branch]) -> Branch:
        if split.feature not in self._open:
            return options[0]
        return self._draw_branch(self._next_to_threshold(split, options) if position == self._goal else options)

    def decide_comparison(self, comparison: Less) -> bool:
        """Fix all of the comparison's features but one, and cut that one's range where the comparison turns."""
        read = dict.fromkeys(features_read(comparison))
        candidates = [at for at in read if at in self._open and self._box[at] != ONLY_MISSING]
        free = self._random.choice(candidates) if candidates else None
        values = {at: self.fix_value(at) for at in read if at != free}
        if free is None:
            return comparison_holds(comparison, values)

        def holds_at(value: float) -> bool:
            return comparison_holds(comparison, values | {free: value})

        if any(isinstance(operand, Multiply) for _, operand in comparison.left + comparison.right):
            self._move_to_a_turn(comparison, free, holds_at)
            return holds_at(self.fix_value(free))
        low, high, _ = self._box[free]
        least = self._features[free].above(low)
        truths = [holds_at(least), holds_at(high)]
        if truths[0] == truths[1]:
            return holds_at(self.fix_value(free))
        cut = find_turning_point(self._features[free], least, high, holds_at)
        side = self._draw_index([comparison.yes if truth else comparison.no for truth in truths])
        self._box[free] = (low, cut, False) if side == 0 else (cut, high, False)
        return truths[side]

    def fix_value(self, feature: int) -> float:
        if feature in self._open:
            self._draw_input(feature)
        _, value, missing = self._box[feature]
        return math.nan if missing else value

    def answer(self, call: Ask) -> None:
        model = self._model
        register = model.system.answer
        is_timer = call.place in model.timers
        answers = range(2 if is_timer else len(OUTCOMES))
        answer = self._draw_index([skip_splits(model.system.tick, call.then, register, value) for value in answers])
        if is_timer:
            answer = self._has_expired.setdefault(model.timers[call.place], bool(answer))
        else:
            self._record_call(model.tasks[call.place], STOPS[answer].status.value)
        self._box[register] = only_value(answer)

    def _record_call(self, task: str, outcome: str) -> None:
        """Note a task's outcome. At its first call the task may get a key to write, which it then does at each call."""
        if task not in self._outcomes and self._writable_keys and self._random.random() < WRITE_KEY_CHANCE:
            key = self._random.choice(self._writable_keys)
            self._writes[task] = {key: draw_value(self._features[key], self._domain[key], self._random)}
        self._outcomes.setdefault(task, []).append(outcome)
        for key, value in self._writes.get(task, {}).items():
            self.fix_value(key)  # the observation still needs a value for it
            self._box[key] = only_value(self._features[key].stored(value))

    def _move_to_a_turn(self, comparison: Less, at: int, holds_at: Callable[[float], bool]) -> None:
        """Narrow a feature to one value beside a place where a comparison turns, or further off, if one is found.

        A product may rise and fall again, so the ends of a range tell nothing about the values between them.
        """
        feature = self._features[at]
        low, high, _ = self._box[at]
        least = feature.above(low)
        drawn = [feature.stored(draw_value(feature, (low, high, False), self._random)) for _ in range(PROBES)]
        truths = {value: holds_at(value) for value in sorted({least, min(max(0.0, least), high), high, *drawn})}
        turns = [(first, last) for first, last in pairwise(truths) if truths[first] != truths[last]]
        if not turns:
            return
        first, last = self._random.choice(turns)
        cut = find_turning_point(feature, first, last, holds_at)
        values = self._random.choice([(cut, feature.above(cut)), (first, last)])
        value = values[self._draw_index([comparison.yes if truths[end] else comparison.no for end in (first, last)])]
        self._box[at] = (feature.below(value), value, False)

    def _draw_input(self, at: int) -> None:
        self._open.remove(at)
        self._inputs[at] = draw_value(self._features[at], self._box[at], self._random)
        self._box[at] = only_value(self._features[at].stored(self._inputs[at]))

    def _draw_index(self, targets: list[int]) -> int:
        """Return a random index into a list of positions, among those that lead to the goal if any does."""
        leading = [index for index, target in enumerate(targets) if target in self._leads_to_goal]
        return self._random.choice(leading or range(len(targets)))

    def _draw_branch(self, options: list[Branch]) -> Branch:
        if options[-1][1] == ONLY_MISSING:
            options = options[:-1] * PRESENT_TO_MISSING + options[-1:]
        return options[self._draw_index([target for target, _ in options])]

    def _next_to_threshold(self, split: Split, options: list[Branch]) -> list[Branch]:
        """If both sides of a split are options, narrow each to the one value that is next to the threshold."""
        low, high, _ = self._box[split.feature]
        threshold = split.threshold
        if not low < threshold < high:
            return options
        feature = self._features[split.feature]
        below = (feature.below(threshold), threshold, False)
        above = (threshold, feature.above(threshold), False)
        return [(split.low, below), (split.high, above), *options[2:]]
