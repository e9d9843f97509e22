"""Replaying a run that the solver proposed, and making it plain to read."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from xrl_rules.analysis.places import name_of
from xrl_rules.ir.nodes import Task
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import STOPS, SUCCESS, Ask, Halted
from xrl_rules.lowering.stateful import EVENTS, Timed, lower_timed
from xrl_rules.runner.explanation import Explainer
from xrl_rules.runner.stepper import Driver, Ending
from xrl_rules.verification.counterexamples.shrink import Point, named, notable, plainest
from xrl_rules.verification.results import CounterexampleTick, Event


class TickInputs(NamedTuple):
    """All that is open in one tick. Answers and writes go by the position of the call or halt in the program."""

    inputs: Point
    answers: dict[int, int]
    writes: dict[int, dict[int, float]]
    action: int


class Played(NamedTuple):
    ending: Ending
    events: list[int]
    values: list[float]
    assumed: bool


class Replayer:
    """It drives the same machine as a `Runner`."""

    def __init__(self, policy: Policy, timed: Timed) -> None:
        self.policy, self.timed = policy, timed
        self._tick, self._monitor = Driver(timed.tick, timed.answer), Driver(timed.monitor, timed.answer)

    def play(self, run: list[TickInputs]) -> Iterator[Played]:
        timed = self.timed
        values = [timed.state.get(at, 0.0) for at in range(len(timed.tick.features))]
        for moment in run:
            events: list[int] = []

            def outside(at: int, _: Ask | Halted, moment: TickInputs = moment, events: list[int] = events) -> int:
                events.append(at)
                for key, value in moment.writes.get(at, {}).items():
                    values[key] = value
                return moment.answers.get(at, 0)

            for flag in timed.flags.values():
                values[flag] = 0
            values[: len(moment.inputs)] = moment.inputs
            ending = self._tick.run(values, outside)
            values[: len(moment.inputs)], values[timed.action] = moment.inputs, moment.action
            assumed = self._monitor.run(values, outside).status == SUCCESS
            yield Played(ending, events, values, assumed and moment.action in ending.chances)
            values[timed.last_action] = moment.action

    def truths(self, run: list[TickInputs]) -> set[int]:
        """The tests that hold in the last tick; none, if the run cannot happen."""
        values: list[float] = []
        for played in self.play(run):
            if not played.assumed:
                return set()
            values = played.values
        return {at for at, flag in enumerate(self.timed.results) if values[flag]}

    def count_events(self, run: list[TickInputs]) -> int:
        return sum(len(played.events) for played in self.play(run))

    def plainest(self, run: list[TickInputs], wanted: set[int]) -> list[TickInputs]:
        """The run with only the writes that it needs, and with round inputs."""
        reached = [played.events for played in self.play(run)]
        run = [
            m._replace(writes={at: dict(m.writes[at]) for at in e if at in m.writes})
            for m, e in zip(run, reached, strict=True)
        ]
        for writes in (writes for moment in run for writes in moment.writes.values()):
            for key in list(writes):
                value = writes.pop(key)
                if not self.truths(run) >= wanted:
                    writes[key] = value
        for at, moment in enumerate(run):

            def shows(inputs: Point, at: int = at) -> bool:
                return self.truths([*run[:at], run[at]._replace(inputs=inputs), *run[at + 1 :]]) >= wanted

            run[at] = moment._replace(inputs=plainest(self.policy.features, moment.inputs, shows))
        return run

    def described(
        self, run: list[TickInputs], mentioned: set[str], wanted: set[int], keep: bool = False
    ) -> list[CounterexampleTick]:
        run, policy = run if keep else self.plainest(run, wanted), self.policy
        explainer, tracer, ticks = Explainer(policy), Tracer(policy), []
        for moment, played in zip(run, self.play(run), strict=True):
            chance = played.ending.chances.get(moment.action, Fraction(0))
            why = explainer.explain({}, moment.action, played.ending.rule, {})
            inputs, shown = named(policy.features, moment.inputs), notable(policy.features, moment.inputs, mentioned)
            events = tuple(self._event(at, moment) for at in played.events)
            nodes = tracer.tick(moment, played.events)
            status = STOPS[played.ending.status].status
            ticks.append(
                CounterexampleTick(inputs, shown, why.action, chance, why.rule, why.rule_text, status, events, nodes)
            )
        return ticks

    def _event(self, at: int, moment: TickInputs) -> Event:
        step, features = self.timed.tick.code[at], self.policy.features
        assert isinstance(step, Ask | Halted)
        node, answer = self.timed.places[step.place].node, moment.answers.get(at, 0)
        outcome = STOPS[answer].status.value if isinstance(node, Task) else "expired" if answer else "waiting"
        writes = {features[key].name: features[key].decode(value) for key, value in moment.writes.get(at, {}).items()}
        return Event(
            name_of(node) or getattr(node, "kind", ""), "halted" if isinstance(step, Halted) else outcome, writes
        )


class Tracer:
    """Plays the same ticks again with every node watched, for marking a picture."""

    def __init__(self, policy: Policy) -> None:
        self.timed = timed = lower_timed(policy, trace=True)
        self._driver = Driver(timed.tick, timed.answer)
        self.reset()

    def reset(self) -> None:
        self._values = [self.timed.state.get(at, 0.0) for at in range(len(self.timed.tick.features))]

    def tick(self, moment: TickInputs, events: list[int]) -> dict[int, str]:
        """What became of each node that was ticked or halted, by its place."""
        values, pending = self._values, iter(events)

        def outside(_at: int, _step: Ask | Halted) -> int:
            for key, value in moment.writes.get(at := next(pending), {}).items():
                values[key] = value
            return moment.answers.get(at, 0)

        for flag in self.timed.flags.values():
            values[flag] = 0
        values[: len(moment.inputs)] = moment.inputs
        self._driver.run(values, outside)
        values[self.timed.last_action] = moment.action
        found: dict[int, list[str]] = {}
        for (place, event), flag in self.timed.flags.items():
            if values[flag] and event in (*EVENTS.values(), "halted"):
                found.setdefault(place, []).append(event)
        return {place: ", ".join(events) for place, events in found.items()}
