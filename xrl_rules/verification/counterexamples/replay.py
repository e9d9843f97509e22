"""Replaying a run that the solver proposed, shrinking it, and putting it into words."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import STOPS, Ask, Halted
from xrl_rules.lowering.stateful import lower_stateful
from xrl_rules.lowering.system import TransitionSystem
from xrl_rules.lowering.tree import EVENTS
from xrl_rules.runner.explanation import Explainer
from xrl_rules.runner.stepper import State, Stepper, TickResult, Transition
from xrl_rules.verification.counterexamples.shrink import Point, inputs_by_name, notable_features, shrink
from xrl_rules.verification.counterexamples.ticks import CounterexampleTick, Event


class TickInputs(NamedTuple):
    """All that the policy does not decide in one tick: the observation, what tasks and timers do, and the draw.

    `answers` and the keys that tasks write go by the position of the call or the halt in the program.
    """

    inputs: Point
    answers: dict[int, int]
    writes: dict[int, dict[int, float]]
    action: int


Run = list[TickInputs]
"""The ticks of a run, from a reset."""


class ReplayedTick(NamedTuple):
    """What a tick did. `events` has the positions of its calls and halts in the program, in order.

    `observation` has its inputs, with those that the world determines filled in.
    """

    observation: Point
    result: TickResult
    events: list[int]
    transition: Transition


class Replayer:
    """Takes a transition system through given runs, with the stepper that a `Runner` uses."""

    def __init__(self, policy: Policy, system: TransitionSystem) -> None:
        self.policy = policy
        self.system = system
        self._stepper = Stepper(system)

    def replay(self, run: Run) -> Iterator[ReplayedTick]:
        """What each tick of the run does."""
        state = self._stepper.initial
        for tick in run:
            replayed = self._replay_tick(state, tick)
            state = replayed.transition.state
            yield replayed

    def true_conditions(self, run: Run) -> set[int]:
        """The watched conditions that hold in the run's last tick. There are none if the run cannot happen."""
        true_conditions: list[int] = []
        for tick, replayed in zip(run, self.replay(run), strict=True):
            if not replayed.transition.meets_assumptions or tick.action not in replayed.result.chances:
                return set()
            true_conditions = replayed.transition.true_conditions
        return set(true_conditions)

    def count_events(self, run: Run) -> int:
        """How many calls, halts and looks at a timer the run has."""
        return sum(len(replayed.events) for replayed in self.replay(run))

    def shrink(self, run: Run, wanted: set[int]) -> Run:
        """A run that still ends with all the wanted conditions true, with only the writes it needs and round inputs."""
        run = [
            tick._replace(writes={at: dict(tick.writes[at]) for at in replayed.events if at in tick.writes})
            for tick, replayed in zip(run, self.replay(run), strict=True)
        ]
        for writes in [writes for tick in run for writes in tick.writes.values()]:
            for key in list(writes):
                value = writes.pop(key)
                if not self.true_conditions(run) >= wanted:
                    writes[key] = value
        for number in range(len(run)):
            run[number] = self._shrink_inputs(run, number, wanted)
        return run

    def describe(self, run: Run, shown: set[str]) -> list[CounterexampleTick]:
        """The run in the policy's own words. The features in `shown` are displayed whatever their values are."""
        features = self.policy.features
        explainer = Explainer(self.policy)
        tracer = Tracer(self.policy)
        described = []
        for given, (observation, result, events, _) in zip(run, self.replay(run), strict=True):
            tick = given._replace(inputs=observation)
            explanation = explainer.explain({}, tick.action, result.rule, {})
            described.append(
                CounterexampleTick(
                    inputs=inputs_by_name(features, tick.inputs),
                    notable=notable_features(features, tick.inputs, shown),
                    action=explanation.action,
                    chance=result.chances.get(tick.action, Fraction(0)),
                    rule=explanation.rule,
                    rule_text=explanation.rule_text,
                    status=STOPS[result.status].status,
                    events=tuple(self._describe_event(position, tick) for position in events),
                    nodes=tracer.tick(tick, events),
                )
            )
        return described

    def _replay_tick(self, state: State, tick: TickInputs) -> ReplayedTick:
        slots = self._stepper.begin(state, tick.inputs)
        is_admitted = self._stepper.sense(slots)
        observation = slots[: self.system.input_count]
        events = []

        def respond(position: int, _event: Ask | Halted) -> int:
            events.append(position)
            return _respond_as_recorded(tick, position, slots)

        result = self._stepper.tick(slots, respond)
        transition = self._stepper.finish(slots, observation, tick.action)
        if not is_admitted:
            transition = transition._replace(meets_assumptions=False)
        return ReplayedTick(observation, result, events, transition)

    def _shrink_inputs(self, run: Run, number: int, wanted: set[int]) -> TickInputs:
        tick = run[number]

        def still_shows(inputs: Point) -> bool:
            return self.true_conditions([*run[:number], tick._replace(inputs=inputs), *run[number + 1 :]]) >= wanted

        return tick._replace(inputs=shrink(self.policy.features, tick.inputs, still_shows))

    def _describe_event(self, position: int, tick: TickInputs) -> Event:
        event = self.system.tick.code[position]
        assert isinstance(event, Ask | Halted)
        answer = tick.answers.get(position, 0)
        if isinstance(event, Halted):
            outcome = "halted"
        elif self.system.is_task(event.place):
            outcome = STOPS[answer].status.value
        else:
            outcome = "expired" if answer else "waiting"
        keys = self.policy.features
        writes = {keys[slot].name: keys[slot].decode(value) for slot, value in tick.writes.get(position, {}).items()}
        return Event(self.system.caller_name(event.place), outcome, writes)


class Tracer:
    """Replays ticks with every node watched, to mark them in a picture."""

    def __init__(self, policy: Policy) -> None:
        self._stepper = Stepper(lower_stateful(policy, trace=True))
        self.reset()

    def reset(self) -> None:
        """Go back to the state before the first tick."""
        self._state = self._stepper.initial

    def tick(self, tick: TickInputs, events: list[int]) -> dict[int, str]:
        """Take the next tick, and say what became of each node that was ticked or halted, by its place.

        `events` are those of the tick's `ReplayedTick`. They are needed because this program has other positions.
        """
        slots = self._stepper.begin(self._state, tick.inputs)
        positions = iter(events)
        self._stepper.tick(slots, lambda _position, _event: _respond_as_recorded(tick, next(positions), slots))
        self._state = self._stepper.finish(slots, tick.inputs, tick.action).state
        happened: dict[int, list[str]] = {}
        for (place, event), flag in self._stepper.system.flags.items():
            if slots[flag] and event in (*EVENTS.values(), "halted"):
                happened.setdefault(place, []).append(event)
        return {place: ", ".join(names) for place, names in happened.items()}


def _respond_as_recorded(tick: TickInputs, position: int, slots: list[float]) -> int:
    """Make the writes of the call or the halt at this position, and give its answer."""
    for slot, value in tick.writes.get(position, {}).items():
        slots[slot] = value
    return tick.answers.get(position, 0)
