"""What a runner remembers from tick to tick, and how one tick meets the tasks, the keys and the clock."""

from collections.abc import Callable
from copy import copy
from fractions import Fraction
from typing import Any, NamedTuple

from xrl_rules.errors import InputError
from xrl_rules.ir.controls import unknown_time_message
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.values import OTHER, is_missing
from xrl_rules.lowering.controls.definitions import seconds_of
from xrl_rules.lowering.program import Ask, Halted, code_of
from xrl_rules.lowering.reads import reads_ahead
from xrl_rules.lowering.stateful import lower_stateful
from xrl_rules.runner.interpreter import REFUSED
from xrl_rules.runner.journal import Journal, write_key
from xrl_rules.runner.keys import KeyReader
from xrl_rules.runner.observations import Observation, Row, absence, encode, refusal
from xrl_rules.runner.stepper import Stepper, TickResult

Callback = Callable[[str], Any] | None
Clock = Callable[[], float | Fraction]


class Outside(NamedTuple):
    """What a tick meets outside the policy. The callbacks are those of `Runner.tick`."""

    blackboard: dict[str, Any]
    clock: Clock
    tasks: Callback = None
    halts: Callback = None
    timers: Callback = None


def key_reader(policy: Policy) -> KeyReader:
    """The object that says what a value on the blackboard stands for, for each key of this policy."""
    members = {feature.name: feature.members for feature in policy.features if feature.role != "feature"}
    return KeyReader(members, takes_text=policy.dialect is not None)


class Memory:
    """A policy with state, between two ticks.

    `state` is the state of its transition system, `timer_starts` has the time at which each timer last started, and
    `blackboard` has the keys as users see them.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.system = lower_stateful(policy, clocks=True)
        self.stepper = Stepper(self.system)
        self.reads_ahead = reads_ahead(self.system)
        self.keys = [slot for slot, feature in enumerate(policy.features) if feature.role != "feature"]
        self.key_reader = key_reader(policy)
        self.timer_places = {slot: place for place, slot in self.system.deadlines.items()}
        # As fractions, so that a clock which counts in tenths of a second reaches 0.3 after exactly three.
        self.durations = {
            place: Fraction(str(seconds_of(self.system.places[place].node))) for place in self.system.deadlines
        }
        self.unknown_timers = self.system.unknown_timers
        self.blackboard: dict[str, Any] = {}
        self.reset()

    def reset(self) -> None:
        """Go back to the state before the first tick."""
        keys = [self.policy.features[slot] for slot in self.keys]
        self.state = self.stepper.initial
        self.timer_starts: dict[int, float | Fraction] = dict.fromkeys(self.durations, 0.0)
        self.journal = Journal([key.name for key in keys], InputError)
        self.blackboard.clear()
        self.blackboard |= {key.name: key.decode(key.initial) for key in keys if key.initial is not None}

    def fork(self) -> "Memory":
        """A second memory in the same state. Ticks of one do not change the other, but they share the blackboard."""
        forked = copy(self)
        forked.journal = copy(self.journal)
        return forked

    def adopt(self, forked: "Memory") -> None:
        """Take the state that a fork has reached."""
        self.state = forked.state
        self.timer_starts = forked.timer_starts
        self.journal = forked.journal


class PendingTick:
    """One tick in progress, which changes the memory only when it is committed.

    It serves as the stepper's slots, so that an input is converted and checked only when the tick reads it, and a key
    is read from the blackboard and written to it.
    """

    def __init__(self, memory: Memory, observation: Observation, outside: Outside) -> None:
        self.memory = memory
        self.outside = outside
        self.journal = memory.journal
        self.features = memory.policy.features
        self.blackboard = outside.blackboard
        self.row = Row(self.features, observation)
        self.slots = memory.stepper.begin(memory.state)
        self.timer_starts = dict(memory.timer_starts)
        self._input_count = len(self.features)

    def run(self, random: int) -> TickResult:
        """Run the tick. If it fails, what it did to the tasks and the keys is rolled back, and the error is raised."""
        if self.memory.unknown_timers and not self.outside.timers:
            raise InputError(unknown_time_message(self.memory.unknown_timers[0]))
        self.journal.begin(self.blackboard, self.outside.halts)
        try:
            self._copy_observed_keys()
            result = self.memory.stepper.tick(self, self._respond, random, self._copy)
            if result.status == REFUSED:
                raise refusal(self.features[result.action], self._given(result.action))
        except BaseException:
            self.journal.roll_back()
            raise
        return result

    def commit(self, action: int) -> None:
        """Keep what the tick did, with this as its action."""
        self.memory.state = self.memory.stepper.finish(self.slots, (), action).state
        self.memory.timer_starts = self.timer_starts
        self.journal.commit()

    def __getitem__(self, slot: int) -> float:
        if slot >= self._input_count:
            return self.slots[slot]
        feature = self.features[slot]
        read = self.row.read
        if slot not in read or feature.role == "key":  # only a key can change within a tick
            read[slot] = encode(feature, self._given(slot))
        return read[slot]

    def __setitem__(self, slot: int, value: float) -> None:
        if slot in self.memory.timer_places:  # the clock's own values are kept, as they may be fractions
            self.timer_starts[self.memory.timer_places[slot]] = self.outside.clock()
        elif slot >= self._input_count:
            self.slots[slot] = value
        else:
            self._write_key(slot, self.features[slot].decode(value))
            self.row.read[slot] = value

    def _copy(self, target: int, source: int) -> None:
        """Copy one slot to another. A value that the policy knows only as "(other)" is copied as it really is."""
        if max(target, source) >= self._input_count or OTHER not in self.features[source].members:
            self[target] = self.memory.system.slots[target].stored(self[source])
        elif self.features[source].role == "feature":
            self._write_key(target, self.row.given(source))
        else:
            self._write_key(target, self.blackboard[self.features[source].name])

    def _write_key(self, slot: int, value: Any) -> None:
        """Write a key, and forget what was read of it and of the keys whose meaning depends on it."""
        name = self.features[slot].name
        write_key(self.blackboard, name, value)
        self.row.read.pop(slot, None)
        if peers := self.memory.key_reader.peers(name):
            for key in self.memory.keys:
                if self.features[key].name in peers:
                    self.row.read.pop(key, None)

    def _copy_observed_keys(self) -> None:
        for slot in self.memory.keys:
            name = self.features[slot].name
            if not self.row.by_name or name in self.row.observation:
                write_key(self.blackboard, name, self.row.given(slot))

    def _given(self, slot: int) -> Any:
        """The value of a feature or a key, as the user gave it."""
        feature = self.features[slot]
        if feature.role == "feature":
            return self.row.given(slot)
        if feature.name not in self.blackboard:
            if feature.missing:
                return None
            raise absence(feature.name, self.blackboard, "the blackboard")
        if is_missing(self.blackboard[feature.name]):
            raise InputError(f"the key '{feature.name}' is None or NaN, which no proof covers; delete it to unset it")
        return self.memory.key_reader.read(feature.name, self.blackboard[feature.name], self.blackboard)

    def _respond(self, _position: int, event: Ask | Halted) -> int:
        """Call or halt a task, or look at a timer, and give the answer as the program reads it."""
        name = self.memory.system.caller_name(event.place)
        if not self.memory.system.is_task(event.place):
            return self._has_expired(event.place, name)
        if not self.journal.ticked and not self.journal.halted:
            self._check_ahead(event)
        if isinstance(event, Halted):
            self.journal.halt(event.place, name)
            return 0
        if not callable(self.outside.tasks):
            raise InputError(
                f"the policy calls the task '{name}'; only tick(observation, tasks=...) in Python can answer it"
            )
        return code_of(self.journal.call(event.place, name, self.outside.tasks))

    def _has_expired(self, place: int, name: str) -> bool:
        if self.outside.timers:
            return bool(self.outside.timers(name))
        return self.outside.clock() >= self.timer_starts[place] + self.memory.durations[place]

    def _check_ahead(self, event: Ask | Halted) -> None:
        """Refuse now any input that the rest of the tick could refuse, before a task hears of this tick."""
        for slot in self.memory.reads_ahead.after(event):
            feature = self.features[slot]
            if feature.role == "key" and feature.name not in self.blackboard:
                continue  # a task may yet write it
            value = self._given(slot)
            if not self.memory.stepper.interpreter.accepts(slot, encode(feature, value)):
                raise refusal(feature, value)
