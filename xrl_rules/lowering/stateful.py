"""Lowering over time: a tick with tasks and state, and a monitor that follows tests about it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from heapq import heappop, heappush
from typing import NamedTuple

from xrl_rules.analysis.places import Place, meant, name_of, places
from xrl_rules.analysis.usage import reached_atoms
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import NO_ACTION, Condition
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.nodes import Assigned, Assignment, Control, Either, Script, Set, Task, leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.controls import steps as s
from xrl_rules.lowering.controls.definitions import Definitions, seconds_of, test_of
from xrl_rules.lowering.program import (
    ERROR,
    FAILURE,
    ONE,
    RUNNING,
    SKIPPED,
    SUCCESS,
    Ask,
    Halted,
    Program,
    Write,
    is_step,
    total,
)
from xrl_rules.lowering.stateless import Bindings, Lowering

EVENTS = {SUCCESS: "succeeded", FAILURE: "failed", RUNNING: "running", SKIPPED: "skipped"}
THREW = c.Happened("threw", 0)  # the tick ended with the status error

Exits = dict[int, int]
"""Where to go on to, by status."""


@dataclass(frozen=True, slots=True)
class Timed:
    """`tick` and then `monitor` make one step. They share their features: the policy's, then registers.

    `state` has the first value of each register that lasts. `flags` last for one tick, and start at 0. The
    monitor succeeds if the assumptions hold, and leaves each test's truth in its flag in `results`.
    `past` has the registers of operators about the past, and `nearby` those and other state close to the tests.
    `registers` has those of the nodes, by place and name.
    """

    tick: Program
    monitor: Program
    places: list[Place]
    state: dict[int, float]
    flags: dict[tuple[int, str], int]
    results: list[int]
    past: list[int]
    nearby: list[int]
    action: int
    last_action: int
    answer: int
    registers: dict[tuple[int, str], int]

    @property
    def deadlines(self) -> dict[int, int]:
        """The register that each timer writes when it restarts, by place. There are none without `clocks`."""
        return {place: at for (place, name), at in self.registers.items() if name == "deadline"}


def caller_name(timed: Timed, place: int) -> str:
    """What the executors call the task or the timer at a place."""
    node = timed.places[place].node
    return name_of(node) or getattr(node, "kind", "")


@collector_paused()
def lower_timed(
    policy: Policy,
    tests: Sequence[Condition] = (),
    assumed: Condition = c.TRUE,
    *,
    trace: bool = False,
    clocks: bool = False,
) -> Timed:
    """With `trace`, there are flags for what every node did, and not only those that the tests name.

    With `clocks`, a timer that restarts writes its register "deadline", from a slot that stands for the time.
    """
    lowering = _TimedLowering(policy, [*tests, assumed], trace)
    lowering.clock = lowering.slot(Feature("now")) if clocks else None
    entry = lowering.whole_tick()
    tick, lowering.code, lowering.error = lowering.code, lowering.code[: ERROR + 1], None
    results = [lowering.flag(-1, f"result {at}") for at in range(len(tests))]
    monitor = lowering.test(assumed, {}, SUCCESS, FAILURE)
    for test, result in zip(tests, results, strict=True):
        monitor = lowering.test(test, {}, lowering.write(result, 1, monitor), monitor)
    while lowering.updates:  # outer operators first: lowering runs backwards, and inner ones must be up to date
        monitor = heappop(lowering.updates)[-1](monitor)
    features, default = tuple(lowering.features), NO_ACTION if policy.default is None else policy.default
    programs = Program(features, tick, entry, default), Program(features, lowering.code, monitor, NO_ACTION)
    past = [at for key, at in lowering.registers.items() if not isinstance(key[0], int)]
    own = {(key[0], str(key[1])): at for key, at in lowering.registers.items() if isinstance(key[0], int)}
    slots = lowering.action, lowering.last_action, lowering.answer
    return Timed(
        *programs, lowering.places, lowering.state, lowering.flags, results, past, past + lowering.nearby(), *slots, own
    )


class _Site(NamedTuple):
    """One copy of a node's steps. Equal steps that go on to the same place are lowered once."""

    place: Place
    exits: Exits
    known: dict[tuple[object, ...], int]


class _TimedLowering(Lowering):
    def __init__(self, policy: Policy, tests: list[Condition], trace: bool) -> None:
        super().__init__(policy, [*policy.features, *policy.variables])
        self.places = places(policy.root)
        self.definitions = Definitions(self.places)
        first = len(policy.features)
        self.state = {first + at: variable.initial or 0.0 for at, variable in enumerate(policy.variables)}
        self.flags: dict[tuple[int, str], int] = {}
        self.registers: dict[tuple[object, ...], int] = {}
        self.clock: int | None = None
        self.reached: set[int] = set()  # the places that have been lowered, which leaves out a loop of no rounds
        self.updates: list[tuple[int, int, Callable[[int], int]]] = []
        self.action = self.slot(Feature("action", FeatureType.INT, NO_ACTION, len(policy.actions) - 1))
        self.last_action = self.slot(replace(self.features[self.action], name="last_action"))
        self.answer = self.slot(Feature("answer", FeatureType.INT, 0, RUNNING))
        self.state[self.last_action] = NO_ACTION
        for event in (atom for atom in reached_atoms(policy, tests) if isinstance(atom, c.Happened)):
            for place in meant(self.places, event):
                self.flag(place.number, event.event)
        for place in self.places if trace else ():
            for name in (*EVENTS.values(), "halted"):
                self.flag(place.number, name)
        watched = {number for number, _ in self.flags}
        self.plain = [True] * len(self.places)  # no state, and nothing to watch, here or below
        for place in reversed(self.places):
            own = not isinstance(place.node, Task | Set | Control) and place.number not in watched
            self.plain[place.number] = own and all(self.plain[child.number] for child in place.children)
        self.total_rules = len(leaves(policy.root))
        self.error: int | None = self.noting(self.places[0], THREW.event, ERROR)  # a monitor has none
        self.count_step(to_come=self.copies())

    def whole_tick(self) -> int:
        """What the nodes do between ticks, each after those below it, and then the tick of the root."""
        start = self.tick(self.places[0], {status: status for status in EVENTS})
        for place in sorted(self.places, key=lambda place: (place.end, -place.number), reverse=True):
            if (definition := self.definitions.get(place)) and definition.before and place.number in self.reached:
                start = self.block(definition.before, _Site(place, {}, {}), start)
        return start

    def copies(self) -> int:
        """How many nodes there are with loops unrolled. Nested loops multiply, so it pays to know beforehand."""
        counts = [1] * len(self.places)
        for place in reversed(self.places):
            if (definition := self.definitions.get(place)) and not self.plain[place.number]:
                steps = s.reachable(definition.tick, self.definitions.skips_below(place))
                ticked = (place.children[step.child] for step in steps if isinstance(step, s.Tick))
                counts[place.number] += sum(counts[child.number] for child in ticked)
        return counts[0]

    def nearby(self) -> list[int]:
        """The variables, and the registers of watched nodes and of those above them."""
        watched = [number for number, _ in self.flags]
        above = {
            p.number
            for p in self.places
            if not self.plain[p.number] and any(p.number <= n < p.end for n in watched[:100])
        }
        nodes = [at for key, at in self.registers.items() if key[0] in above]
        return [*nodes, *(at for at in self.state if at <= self.last_action)]

    def slot(self, feature: Feature) -> int:
        self.features.append(feature)
        return len(self.features) - 1

    def flag(self, number: int, event: str) -> int:
        if (number, event) not in self.flags:
            self.flags[number, event] = self.slot(_BIT)
        return self.flags[number, event]

    def register(self, *key: object, least: int = 0, most: int = 1) -> int:
        if key not in self.registers:
            is_bit = (least, most) == (0, 1)
            self.registers[key] = self.slot(
                _BIT if is_bit else Feature("register", FeatureType.INT, least, max(most, 0))
            )
            self.state[self.registers[key]] = 0
        return self.registers[key]

    def write(self, slot: int, value: float, then: int, source: int = ONE) -> int:
        """Set a slot to the value, plus another slot if there is a `source`."""
        self.count_step()
        constant, copy = (float(value), ONE), (1.0, source)
        return self.add(Write(slot, (constant,) if source == ONE else (copy, constant) if value else (copy,), then))

    def noting(self, place: Place, event: str, then: int) -> int:
        flag = self.flags.get((place.number, event))
        return then if flag is None else self.write(flag, 1, then)

    def tracks_running(self, place: Place) -> bool:
        """Whether the node needs a register that says if it is running. One with a state of its own has that."""
        is_watched = (place.number, "halted") in self.flags
        return isinstance(place.node, Task) or (is_watched and not self.definitions.states[place.number])

    def tick(self, place: Place, exits: Exits) -> int:
        self.count_step()
        self.reached.add(place.number)
        node, definition = place.node, self.definitions.get(place)
        exits = {status: self.noting(place, EVENTS[status], then) for status, then in exits.items()}
        if self.tracks_running(place):
            running = self.register(place.number, "running")
            exits = {status: self.write(running, status == RUNNING, then) for status, then in exits.items()}
        if isinstance(node, Task):
            finished = self.compare(self.answer, "<=", FAILURE, exits[FAILURE], exits[SUCCESS])
            start = self.add(Ask(place.number, self.compare(self.answer, "<", RUNNING, finished, exits[RUNNING])))
        elif isinstance(node, Set):
            start = self.script(node.script, exits[SUCCESS], exits[FAILURE])
        elif definition is None or self.plain[place.number]:
            after = self.places[place.end : place.end + 1]
            self.rules = self.total_rules - after[0].rules_before if after else 0
            self.running = exits[RUNNING]
            start = self.node(node, exits[SUCCESS], exits[FAILURE])
        else:
            start = self.block(definition.tick, _Site(place, exits, {}), ERROR)
        return self.noting(place, "ticked", start)

    def halt(self, place: Place, then: int) -> int:
        if self.plain[place.number]:
            return then
        self.count_step()
        if self.tracks_running(place):
            running = self.register(place.number, "running")
            stopped = self.noting(place, "halted", self.write(running, 0, then))
            stopped = self.add(Halted(place.number, stopped)) if isinstance(place.node, Task) else stopped
            then = self.compare(running, ">", 0, stopped, then)
        definition = self.definitions.get(place)
        if definition is None:
            return then
        site = _Site(place, {}, {})
        start = self.block(definition.halt, site, then)
        if self.definitions.states[place.number] and (place.number, "halted") in self.flags:
            return self.compare(self.own(site, s.STATE), "==", s.ACTIVE, self.noting(place, "halted", start), start)
        return start

    def block(self, steps: s.Steps, site: _Site, then: int) -> int:
        for step in reversed(steps):
            if isinstance(step, s.Halt):
                # Halting from one child on is the tail of halting from an earlier one, so the tails are shared.
                start = next(
                    (at for at in range(step.start, step.stop) if (at, step.stop, then) in site.known), step.stop
                )
                rest = site.known.get((start, step.stop, then), then)
                for at in reversed(range(step.start, start)):
                    rest = site.known[at, step.stop, then] = self.halt(site.place.children[at], rest)
                then = rest
            elif isinstance(step, s.Let):
                key = step, then
                then = site.known[key] = site.known.get(key) or self.step(step, site, then)
            else:
                then = self.step(step, site, then)
        return then

    def own(self, site: _Site, name: str) -> int:
        place, name = (site.place.children[0], s.STATE) if name == s.CHILD_STATE else (site.place, name)
        definition = self.definitions.get(place)
        assert definition is not None
        least, most = definition.ranges.get(name, (0, 1))
        return self.register(place.number, name, least=least, most=most)

    def step(self, step: s.Step, site: _Site, then: int) -> int:
        place = site.place
        match step:
            case s.Tick(at, success, failure, running, skipped):
                child, blocks = place.children[at], {SUCCESS: success, FAILURE: failure, RUNNING: running}
                blocks |= {SKIPPED: skipped} if self.definitions.skips[child.number] else {}
                return self.tick(child, {status: self.block(steps, site, then) for status, steps in blocks.items()})
            case s.Let(name, value, source):
                return self.write(self.own(site, name), value, then, ONE if source is None else self.own(site, source))
            case s.Return(status):
                return site.exits.get(status, self.error or ERROR)
            case s.Load(name, key, otherwise):
                return self.copy(self.own(site, name), self.positions[key], 0, then, self.block(otherwise, site, then))
            case s.Run(at):
                assert isinstance(place.node, Control)
                return self.script(place.node.scripts[at][1], then, then)
            case s.Restart() if self.clock is not None:
                deadline = self.register(place.number, "deadline")
                self.features[deadline] = self.features[self.clock]
                return self.write(deadline, seconds_of(place.node) or 0.0, then, self.clock)
            case s.Branch(question, yes_steps, no_steps):
                yes, no = self.block(yes_steps, site, then), self.block(no_steps, site, then)
                if isinstance(question, s.Is):
                    return self.register_test(site, question, yes, no)
                if isinstance(question, s.Expired):
                    return self.add(Ask(place.number, self.compare(self.answer, ">", 0, yes, no)))
                yes, no = (
                    self.noting(place, f"true {question.test}", yes),
                    self.noting(place, f"false {question.test}", no),
                )
                return self.test(test_of(place.node, question.test), {}, yes, no)
        return then  # without clocks, a timer that restarts changes nothing: it may expire at any time

    def register_test(self, site: _Site, question: s.Is, yes: int, no: int) -> int:
        register = self.own(site, question.register)
        if isinstance(question.value, int):
            return self.compare(register, question.operator, question.value, yes, no)
        return self.linear(((1.0, register),), question.operator, ((1.0, self.own(site, question.value)),), yes, no)

    def script(self, script: Script, success: int, failure: int) -> int:
        for statement in reversed(script):
            if isinstance(statement, Assignment):
                success = self.assignment(self.positions[statement.target], statement.value, success, failure)
            else:
                success = self.test(statement, {}, success, failure)
        return success

    def assignment(self, target: int, value: Assigned, success: int, failure: int) -> int:
        """It fails, and writes nothing, if a sum has a missing value in it or is outside the target's domain."""
        if isinstance(value, Either):
            yes, no = (self.assignment(target, branch, success, failure) for branch in (value.yes, value.no))
            return self.test(value.test, {}, yes, no)
        if not isinstance(value, c.Sum):
            return self.write(target, math.nan if value is None else value, success)
        write, feature = Write(target, self.term(value, {}), success), self.features[target]
        if write.copied is not None or (feature.whole and is_step(write.value, self.features)):
            step = sum(coefficient for coefficient, _ in write.value[1:])
            return self.copy(target, write.sources[0], step, success, failure)
        start = self.add(write)
        largest = total(tuple((abs(factor), at) for factor, at in write.value), self.largest_size)
        if largest > min(-feature.least, feature.most):
            start = self.linear(write.value, "<=", ((feature.most, ONE),), start, failure)
            return self.linear(write.value, ">=", ((feature.least, ONE),), start, failure)
        for source in write.sources:
            start = self.present(source, start, failure)
        return start

    def largest_size(self, at: int) -> float:
        return max(abs(self.features[at].least), abs(self.features[at].most))

    def copy(self, target: int, source: int, step: float, success: int, failure: int) -> int:
        """Set the target to the source plus a whole step, if that is within its domain."""
        feature = self.features[target]
        start = self.compare(source, "<=", feature.most - step, self.write(target, step, success, source), failure)
        return self.compare(source, ">=", feature.least - step, start, failure)

    def timely(self, test: c.Timely, bindings: Bindings, yes: int, no: int) -> int:
        match test:
            case c.LastActionIs():
                return super().timely(test, bindings, yes, no)
            case c.Require(operand):
                return self.requirement(operand, bindings, yes, no if self.error is None else self.error)
            case c.Happened(event):
                for place in meant(self.places, test):
                    no = self.compare(self.flags[place.number, event], ">", 0, yes, no)
                return no
        key = (test, *sorted(bindings.items()))
        if key not in self.registers:
            nested = len({atom for atom in reached_atoms(self.policy, [test]) if isinstance(atom, c.Past)})
            update: Callable[[int], int] = partial(self.update, test, bindings, key)
            heappush(self.updates, (-nested, len(self.registers), update))
        return self.compare(self.register(*key), ">", 0, yes, no)

    def requirement(self, test: Condition, bindings: Bindings, yes: int, no: int) -> int:
        self.is_required = True
        start = self.test(test, bindings, yes, no)
        self.is_required = False
        return start

    def update(self, test: c.Past, bindings: Bindings, key: tuple[object, ...], then: int) -> int:
        """Bring the register of an operator about the past up to this tick."""
        now = self.register(*key)
        if test.operator == "previously":
            stored = self.register(*key, "stored")
            store = self.test(test.operand, bindings, self.write(stored, 1, then), self.write(stored, 0, then))
            return self.write(now, 0, store, stored)
        lasted = self.test(test.lasting, bindings, then, self.write(now, 0, then))
        return self.test(test.operand, bindings, self.write(now, 1, then), lasted)


_BIT = Feature("register", FeatureType.BOOL)
