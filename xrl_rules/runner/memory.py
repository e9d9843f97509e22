"""What a runner remembers from tick to tick, and how it meets the tasks and the clock outside."""

from collections.abc import Callable
from copy import copy
from fractions import Fraction
from typing import Any, NamedTuple

from xrl_rules.errors import InputError
from xrl_rules.ir.nodes import Task
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.values import OTHER, is_missing
from xrl_rules.lowering.controls.definitions import seconds_of
from xrl_rules.lowering.program import Ask, Halted, code_of
from xrl_rules.lowering.reads import reads_ahead
from xrl_rules.lowering.stateful import caller_name, lower_timed
from xrl_rules.runner.interpreter import REFUSED
from xrl_rules.runner.journal import Journal, write_key
from xrl_rules.runner.keys import KeyReader
from xrl_rules.runner.observations import Observation, Row, absence, encode, refusal
from xrl_rules.runner.stepper import Driver, Ending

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
    members = {feature.name: feature.members for feature in policy.features if feature.role != "feature"}
    return KeyReader(members, takes_text=policy.dialect is not None)


class Memory:
    """`state` has the registers and the variables by slot, and `timer_starts` the time at which each timer started."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.timed = timed = lower_timed(policy, clocks=True)
        self.driver = Driver(timed.tick, timed.answer)
        self.reads_ahead = reads_ahead(policy, timed)
        self.keys = [at for at, feature in enumerate(policy.features) if feature.role != "feature"]
        self.key_reader = key_reader(policy)
        self.timer_places = {slot: place for place, slot in timed.deadlines.items()}
        # As fractions, so that a clock which counts in tenths of a second reaches 0.3 after exactly three.
        self.durations = {place: Fraction(str(seconds_of(timed.places[place].node))) for place in timed.deadlines}
        self.blackboard: dict[str, Any] = {}
        self.reset()

    def reset(self) -> None:
        """Go back to the state before the first tick."""
        keys = [self.policy.features[at] for at in self.keys]
        self.state = {slot: value for slot, value in self.timed.state.items() if slot not in self.timer_places}
        self.timer_starts: dict[int, float | Fraction] = dict.fromkeys(self.durations, 0.0)
        self.journal = Journal([key.name for key in keys], InputError)
        self.blackboard.clear()
        self.blackboard |= {key.name: key.decode(key.initial) for key in keys if key.initial is not None}

    def fork(self) -> "Memory":
        """A memory in the same state, which later ticks of this one leave as it is. It shares the blackboard."""
        forked = copy(self)
        forked.journal = copy(self.journal)
        return forked

    def adopt(self, forked: "Memory") -> None:
        """Take the state that a fork has reached."""
        self.state, self.timer_starts, self.journal = forked.state, forked.timer_starts, forked.journal


class Turn:
    """One tick in progress. It works on copies of the registers, and the journal notes what it does outside."""

    def __init__(self, memory: Memory, observation: Observation, outside: Outside) -> None:
        self.memory, self.outside, self.journal = memory, outside, memory.journal
        self.features, self.blackboard = memory.policy.features, outside.blackboard
        self.row = Row(self.features, observation)
        self.state, self.timer_starts = dict(memory.state), dict(memory.timer_starts)

    def run(self, random: int) -> Ending:
        """Run the tick, which `commit` then makes count. If it fails, it is rolled back and the error is raised."""
        self.journal.begin(self.blackboard, self.outside.halts)
        try:
            self._copy_keys()
            ending = self.memory.driver.run(self, self._meet, random, self._copy)
            if ending.status == REFUSED:
                raise refusal(self.features[ending.action], self._given(ending.action))
        except BaseException:
            self.journal.roll_back()
            raise
        return ending

    def commit(self, action: int) -> None:
        """Keep what the tick did, with this as its action."""
        self.state[self.memory.timed.last_action] = action
        self.memory.state, self.memory.timer_starts = self.state, self.timer_starts
        self.journal.commit()

    def __getitem__(self, at: int) -> float:
        if at >= len(self.features):
            return self.state.get(at, 0.0)  # the slot of the time is not in the state: timers keep their own
        feature, read = self.features[at], self.row.read
        if at not in read or feature.role == "key":  # only a key can change within a tick
            read[at] = encode(feature, self._given(at))
        return read[at]

    def __setitem__(self, at: int, value: float) -> None:
        if at in self.memory.timer_places:
            self.timer_starts[self.memory.timer_places[at]] = self.outside.clock()
        elif at >= len(self.features):
            self.state[at] = value
        else:
            self._write_key(at, self.features[at].decode(value))
            self.row.read[at] = value

    def _copy(self, target: int, source: int) -> None:
        """A key that stands for "(other)" is copied with the value that it really has."""
        if max(target, source) < len(self.features) and OTHER in self.features[source].members:
            is_key = self.features[source].role != "feature"
            self._write_key(target, self.blackboard[self.features[source].name] if is_key else self.row.given(source))
        else:
            self[target] = self.memory.timed.tick.features[target].stored(self[source])

    def _write_key(self, at: int, value: Any) -> None:
        name = self.features[at].name
        write_key(self.blackboard, name, value)
        changed = (name, *self.memory.key_reader.peers(name))
        for key in self.memory.keys if len(changed) > 1 else [at]:
            if self.features[key].name in changed:
                self.row.read.pop(key, None)

    def _copy_keys(self) -> None:
        for at in self.memory.keys:
            name = self.features[at].name
            if not self.row.by_name or name in self.row.observation:
                write_key(self.blackboard, name, self.row.given(at))

    def _given(self, at: int) -> Any:
        """The value of a feature or a key, as the user gave it."""
        feature = self.features[at]
        if feature.role == "feature":
            return self.row.given(at)
        if feature.name not in self.blackboard:
            if feature.missing:
                return None
            raise absence(feature.name, self.blackboard, "the blackboard")
        if is_missing(self.blackboard[feature.name]):
            raise InputError(f"the key '{feature.name}' is None or NaN, which no proof covers; delete it to unset it")
        return self.memory.key_reader.read(feature.name, self.blackboard[feature.name], self.blackboard)

    def _meet(self, _: int, event: Ask | Halted) -> int:
        """Call or halt a task, or look at a timer, and give the answer as the program reads it."""
        name = caller_name(self.memory.timed, event.place)
        if not isinstance(self.memory.timed.places[event.place].node, Task):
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
        """Refuse now what the rest of the tick could refuse. A key that is unset may yet be written by a task."""
        for at in self.memory.reads_ahead.after(event):
            feature = self.features[at]
            if feature.role == "key" and feature.name not in self.blackboard:
                continue
            value = self._given(at)
            if not self.memory.driver.machine.accepts(at, encode(feature, value)):
                raise refusal(feature, value)
