"""Random ticks that are steered to a chosen instruction.

A tick is walked before its inputs are known. Each test narrows the range of a feature to the side that is taken, and
values are drawn from what is left. So a rare path is as easy to reach as a common one, with state or without.
"""

from collections.abc import Container
from functools import lru_cache
from random import Random

from xrl_rules.analysis.usage import violation
from xrl_rules.ir.conditions import all_of
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.floats import round32
from xrl_rules.lowering import program as p
from xrl_rules.lowering.stateless import lower_test
from xrl_rules.testing.inputs.boundaries import input_assumptions, of_one_tick
from xrl_rules.testing.inputs.steps import Step
from xrl_rules.testing.inputs.values import turning_point, value_in
from xrl_rules.testing.reference import Model
from xrl_rules.verification.engines.boxes import ONLY_MISSING, Range, whole_domain

ATTEMPTS = 20  # at meeting the assumptions


class Route:
    """A program, and from which instructions there is a way to another."""

    def __init__(self, program: p.Program) -> None:
        self.program = program
        self._sources: list[list[int]] = [[] for _ in program.code]
        for at, step in enumerate(program.code):
            for target in p.successors(step):
                self._sources[target].append(at)
        self.towards = lru_cache(maxsize=64)(self._towards)

    def _towards(self, goal: int) -> set[int]:
        found, pending = {goal}, [goal]
        while pending:
            new = [at for at in self._sources[pending.pop()] if at not in found]
            found.update(new)
            pending += new
        return found


class Steering:
    """Draws the next step for the state that the model is in. `goals` are the instructions worth steering to.

    No one step can be steered to break a claim over time, so steps go to its comparisons of inputs, in `watched`.
    """

    def __init__(self, model: Model, *, keeps: bool = False, writes: bool = False) -> None:
        """With `keeps` an observation may leave keys out, and with `writes` tasks may set them."""
        policy, self.model, self.keeps = model.policy, model, keeps
        self.domain = whole_domain(policy.features)
        self.writable = [at for at in model.keys if writes and policy.features[at].role == "key"]
        self.tick = Route(model.timed.tick)
        self.assumed = Route(lower_test(policy, all_of(input_assumptions(policy))))
        breaches = (test for test in map(violation, model.claims) if of_one_tick(policy, test))
        self.breaches = [Route(lower_test(policy, test)) for test in breaches]
        self.watched = [
            step
            for step in (model.timed.monitor.code if len(self.breaches) < len(model.claims) else ())
            if isinstance(step, p.Split | p.Less) and all(at < len(self.domain) for at in p.features_read(step))
        ]
        self.goals = [
            at
            for at, step in enumerate(model.timed.tick.code)
            if isinstance(step, p.Emit | p.Draw | p.Ask | p.Less)
            or (isinstance(step, p.Split) and step.feature < model.timed.action)
        ] or [p.SUCCESS]

    def step(self, random: Random, goal: int | None) -> Step:
        """The step may still break an assumption that is about more than the observation."""
        for _ in range(ATTEMPTS):
            walk = _Walk(self, random)
            if walk.test(self.assumed):
                break
        if self.breaches and random.random() < 0.5:
            walk.test(random.choice(self.breaches))
        elif self.watched and random.random() < 0.5:
            walk.approach(random.choices(self.watched, k=random.randint(1, 3)))
        walk.tick(goal)
        return walk.step()


class _Walk:
    """`ranges` has what is left of each open slot, and `known` the values of all others."""

    def __init__(self, steering: Steering, random: Random) -> None:
        self.steering, self.model, self.random = steering, steering.model, random
        self.width, keeps = len(steering.domain), steering.keeps and self.model.ticks
        self.kept = frozenset(at for at in self.model.keys if keeps and random.random() < 0.4)
        self.ranges = {at: part for at, part in enumerate(steering.domain) if at not in self.kept}
        self.known = {at: self.model.values[at] for at in self.kept}
        self.inputs = list(self.model.values[: self.width])
        self.features = self.model.timed.tick.features
        self.outcomes: dict[str, list[str]] = {}
        self.timers: dict[str, bool] = {}
        self.writes: dict[str, dict[int, float]] = {}

    def step(self) -> Step:
        for at in list(self.ranges):
            self.settle(at)
        expired = frozenset(name for name, up in self.timers.items() if up)
        return Step(self.inputs, self.outcomes, expired, self.kept, self.writes)

    def test(self, route: Route) -> bool:
        """Try to make a test hold, for whichever action."""
        self.features = route.program.features
        (self.ranges[self.width],) = whole_domain(self.features[self.width :])
        holds = self.follow(route.program, route.towards(p.SUCCESS), None) == p.SUCCESS
        del self.ranges[self.width]
        return holds

    def approach(self, comparisons: list[p.Split | p.Less]) -> None:
        """Come close to each threshold, on either side."""
        self.features = self.model.timed.tick.features
        for step in comparisons:
            if isinstance(step, p.Split):
                self.split(step, (), at_goal=True)
            else:
                self.less(step, ())

    def tick(self, goal: int | None) -> None:
        route, self.features = self.steering.tick, self.model.timed.tick.features
        self.follow(route.program, () if goal is None else route.towards(goal), goal)

    def follow(self, program: p.Program, towards: Container[int], goal: int | None) -> int:
        at, offered = program.entry, False
        while True:
            match step := program.code[at]:
                case p.Split():
                    at = self.split(step, towards, at == goal)
                case p.Write(target, value, then):
                    self.put(target, p.total(value, self.value))
                    at = then
                case p.Stop():
                    return at
                case p.Less():
                    at = self.less(step, towards)
                case p.Draw(_, then, empty):
                    at = then if offered else empty
                case p.Ask(place, then):
                    self.ask(program, place, then, towards)
                    at = then
                case _:
                    at, offered = step.then, offered or isinstance(step, p.Offer)

    def pick(self, targets: list[int], towards: Container[int]) -> int:
        """The position in the list of one that leads to the goal, if any does."""
        leading = [at for at, target in enumerate(targets) if target in towards]
        return self.random.choice(leading or range(len(targets)))

    def value(self, at: int) -> float:
        if at in self.ranges:
            self.settle(at)
        return self.known[at] if at in self.known else self.model.values[at]

    def settle(self, at: int) -> None:
        self.inputs[at] = value_in(self.features[at], self.ranges.pop(at), self.random)
        self.put(at, self.inputs[at])

    def put(self, at: int, value: float) -> None:
        if at in self.ranges:
            self.settle(at)
        self.known[at] = round32(value) if self.features[at].kind is FeatureType.FLOAT32 else value

    def split(self, split: p.Split, towards: Container[int], at_goal: bool) -> int:
        at, threshold, feature = split.feature, split.threshold, self.features[split.feature]
        if at not in self.ranges:
            value = self.value(at)
            return split.low if value <= threshold else split.high if value > threshold else split.missing
        low, high, missing = self.ranges[at]
        below: Range = (low, min(high, threshold), False)
        above: Range = (max(low, threshold), high, False)
        if at_goal and low < threshold < high:
            below, above = (feature.below(threshold), threshold, False), (threshold, feature.above(threshold), False)
        sides = [(target, part) for target, part in ((split.low, below), (split.high, above)) if part[0] < part[1]]
        sides = sides * 3 + [(split.missing, ONLY_MISSING)] if missing else sides
        target, self.ranges[at] = sides[self.pick([target for target, _ in sides], towards)]
        return target

    def less(self, less: p.Less, towards: Container[int]) -> int:
        """Settle all of its features but one, and cut that one's range where the comparison turns."""
        read = dict.fromkeys(p.features_read(less))
        free = [at for at in read if at in self.ranges and self.ranges[at][0] < self.ranges[at][1]]
        chosen = self.random.choice(free) if free else None
        values = {at: self.value(at) for at in read if at != chosen} | {p.ONE: 1.0}
        if chosen is not None:
            feature, (low, high, _) = self.features[chosen], self.ranges[chosen]

            def truth(value: float) -> bool:
                return _holds(less, values | {chosen: value})

            if (first := truth(feature.above(low))) != truth(high):
                cut = turning_point(feature, feature.above(low), high, truth)
                targets = [less.yes, less.no] if first else [less.no, less.yes]
                side = self.pick(targets, towards)
                self.ranges[chosen] = (cut, high, False) if side else (low, cut, False)
                return targets[side]
            values[chosen] = self.value(chosen)
        return less.yes if _holds(less, values) else less.no

    def ask(self, program: p.Program, place: int, then: int, towards: Container[int]) -> None:
        model, answer = self.model, self.model.timed.answer
        targets = []
        for value in range(2 if place in model.timers else 3):
            at = then
            while isinstance(step := program.code[at], p.Split) and step.feature == answer:
                at = step.low if value <= step.threshold else step.high
            targets.append(at)
        choice = self.pick(targets, towards)
        if place in model.timers:
            choice = self.timers.setdefault(model.timers[place], bool(choice))
        else:
            self.called(model.tasks[place], p.STOPS[choice].status.value)
        self.known[answer] = choice

    def called(self, name: str, outcome: str) -> None:
        if name not in self.outcomes and self.steering.writable and self.random.random() < 0.2:
            key = self.random.choice(self.steering.writable)
            self.writes[name] = {key: value_in(self.features[key], self.steering.domain[key], self.random)}
        self.outcomes.setdefault(name, []).append(outcome)
        for key, value in self.writes.get(name, {}).items():
            self.put(key, value)


def _holds(less: p.Less, values: dict[int, float]) -> bool:
    left = right = 0.0
    for coefficient, at in less.left:
        left += coefficient * values[at]
    for coefficient, at in less.right:
        right += coefficient * values[at]
    return left < right if less.strict else left <= right
