"""Lowering the tick of a tree with tasks or memory, and conditions about what its nodes did.

Lowering runs backwards, as in `stateless`: each method is given the positions to go on to, adds its instructions, and
gives the position of the first of them.
"""

from dataclasses import replace
from typing import NamedTuple

from xrl_rules.analysis.places import Place, places, resolve_event
from xrl_rules.analysis.usage import reachable_atoms
from xrl_rules.ir import conditions
from xrl_rules.ir.conditions import NO_ACTION, Condition
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.nodes import Control, Set, Task, leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.controls import steps
from xrl_rules.lowering.controls.definitions import Definitions, condition_of, seconds_of
from xrl_rules.lowering.past import PastLowering
from xrl_rules.lowering.program import ERROR, FAILURE, ONE, RUNNING, SKIPPED, SUCCESS, Ask, Halted, Instruction
from xrl_rules.lowering.scripts import ScriptLowering
from xrl_rules.lowering.stateless import Bindings

EVENTS = {SUCCESS: "succeeded", FAILURE: "failed", RUNNING: "running", SKIPPED: "skipped"}
THREW = conditions.Happened("threw", 0)  # the tick ended with the status error
_BIT = Feature("register", FeatureType.BOOL)

Exits = dict[int, int]
"""The position to go on to, for each status of a node."""


class _Site(NamedTuple):
    """One copy of a node's steps. Equal steps that go on to the same place are lowered once."""

    place: Place
    exits: Exits
    known: dict[tuple[object, ...], int]


class TreeLowering(ScriptLowering):
    """Adds tasks, control nodes and operators about the past to the lowering of stateless nodes and scripts.

    A register of a node is keyed by the node's place and a name.
    """

    def __init__(self, policy: Policy, tests: list[Condition], trace: bool) -> None:
        super().__init__(policy, [*policy.features, *policy.variables])
        self.places = places(policy.root)
        self.definitions = Definitions(self.places)
        first = len(policy.features)
        self.initial_state = {first + at: variable.initial or 0.0 for at, variable in enumerate(policy.variables)}
        self.flags: dict[tuple[int, str], int] = {}
        self.registers: dict[tuple[int, str], int] = {}
        self.clock: int | None = None
        self.reached: set[int] = set()  # the places that have been lowered, which leaves out a loop of no rounds
        self.past = PastLowering(self)
        self.action = self.new_slot(Feature("action", FeatureType.INT, NO_ACTION, len(policy.actions) - 1))
        self.last_action = self.new_slot(replace(self.features[self.action], name="last_action"))
        self.answer = self.new_slot(Feature("answer", FeatureType.INT, 0, RUNNING))
        self.initial_state[self.last_action] = NO_ACTION
        for event in (atom for atom in reachable_atoms(policy, tests) if isinstance(atom, conditions.Happened)):
            for place in resolve_event(self.places, event):
                self.flag(place.number, event.event)
        for place in self.places if trace else ():
            for name in (*EVENTS.values(), "halted"):
                self.flag(place.number, name)
        watched = {number for number, _ in self.flags}
        self.is_plain = [True] * len(self.places)  # no state, and nothing to watch, here or below
        for place in reversed(self.places):
            is_plain = not isinstance(place.node, Task | Set | Control) and place.number not in watched
            self.is_plain[place.number] = is_plain and all(self.is_plain[child.number] for child in place.children)
        self.total_rules = len(leaves(policy.root))
        self.error: int | None = self.set_flag(self.places[0], THREW.event, ERROR)  # a monitor has none
        self.count_step(to_come=self.count_unrolled())

    def whole_tick(self) -> int:
        """What the nodes do between ticks, each after those below it, and then the tick of the root."""
        start = self.tick(self.places[0], {status: status for status in EVENTS})
        for place in sorted(self.places, key=lambda place: (place.end, -place.number), reverse=True):
            if (definition := self.definitions.get(place)) and definition.before and place.number in self.reached:
                start = self.block(definition.before, _Site(place, {}, {}), start)
        return start

    def finish_program(self, entry: int) -> tuple[list[Instruction], int]:
        """Give the code so far with its entry, and begin a new program. Nothing throws in any but the first."""
        code = self.code
        self.code = code[: ERROR + 1]
        self.error = None
        return code, entry

    def count_unrolled(self) -> int:
        """How many nodes there are with loops unrolled. Nested loops multiply, so it pays to know beforehand."""
        counts = [1] * len(self.places)
        for place in reversed(self.places):
            if (definition := self.definitions.get(place)) and not self.is_plain[place.number]:
                reachable = steps.reachable(definition.tick, self.definitions.skips_below(place))
                ticked = (place.children[step.child] for step in reachable if isinstance(step, steps.Tick))
                counts[place.number] += sum(counts[child.number] for child in ticked)
        return counts[0]

    def nearby(self) -> list[int]:
        """The variables, and the registers of watched nodes and of those above them."""
        watched = [number for number, _ in self.flags]
        above = {
            place.number
            for place in self.places
            if not self.is_plain[place.number] and any(place.number <= number < place.end for number in watched[:100])
        }
        of_nodes = [slot for key, slot in self.registers.items() if key[0] in above]
        variables = [slot for slot in self.initial_state if slot <= self.last_action]
        return of_nodes + variables

    def flag(self, place: int, event: str) -> int:
        """The slot that says whether this happened to the node at this place. It is made on first use."""
        if (place, event) not in self.flags:
            self.flags[place, event] = self.new_slot(_BIT)
        return self.flags[place, event]

    def register(self, place: int, name: str, least: int = 0, most: int = 1) -> int:
        """The slot of a state variable of the node at this place. It is made on first use, and starts at 0."""
        key = place, name
        if key not in self.registers:
            is_bit = (least, most) == (0, 1)
            slot = self.new_slot(_BIT if is_bit else Feature("register", FeatureType.INT, least, max(most, 0)))
            self.registers[key] = slot
            self.initial_state[slot] = 0
        return self.registers[key]

    def set_flag(self, place: Place, event: str, then: int) -> int:
        """Record that this happened to the node, if any condition watches for it."""
        flag = self.flags.get((place.number, event))
        return then if flag is None else self.write(flag, 1, then)

    def tracks_running(self, place: Place) -> bool:
        """Whether the node needs a register that says if it is running. One with a state of its own has that."""
        is_watched = (place.number, "halted") in self.flags
        return isinstance(place.node, Task) or (is_watched and not self.definitions.states[place.number])

    def tick(self, place: Place, exits: Exits) -> int:
        """Tick the node at a place, and go on to the exit for its status."""
        self.count_step()
        self.reached.add(place.number)
        node = place.node
        definition = self.definitions.get(place)
        exits = {status: self.set_flag(place, EVENTS[status], then) for status, then in exits.items()}
        if self.tracks_running(place):
            running = self.register(place.number, "running")
            exits = {status: self.write(running, status == RUNNING, then) for status, then in exits.items()}
        if isinstance(node, Task):
            finished = self.compare(self.answer, "<=", FAILURE, exits[FAILURE], exits[SUCCESS])
            start = self.add(Ask(place.number, self.compare(self.answer, "<", RUNNING, finished, exits[RUNNING])))
        elif isinstance(node, Set):
            start = self.script(node.script, exits[SUCCESS], exits[FAILURE])
        elif definition is None or self.is_plain[place.number]:
            after = self.places[place.end : place.end + 1]
            self.rules = self.total_rules - after[0].rules_before if after else 0
            self.running = exits[RUNNING]
            start = self.node(node, exits[SUCCESS], exits[FAILURE])
        else:
            start = self.block(definition.tick, _Site(place, exits, {}), ERROR)
        return self.set_flag(place, "ticked", start)

    def halt(self, place: Place, then: int) -> int:
        """Halt the node at a place, with whatever is running below it."""
        if self.is_plain[place.number]:
            return then
        self.count_step()
        if self.tracks_running(place):
            running = self.register(place.number, "running")
            stopped = self.set_flag(place, "halted", self.write(running, 0, then))
            if isinstance(place.node, Task):
                stopped = self.add(Halted(place.number, stopped))
            then = self.compare(running, ">", 0, stopped, then)
        definition = self.definitions.get(place)
        if definition is None:
            return then
        site = _Site(place, {}, {})
        start = self.block(definition.halt, site, then)
        if self.definitions.states[place.number] and (place.number, "halted") in self.flags:
            return self.compare(
                self.node_register(site, steps.STATE), "==", steps.ACTIVE, self.set_flag(place, "halted", start), start
            )
        return start

    def block(self, block: steps.Steps, site: _Site, then: int) -> int:
        """Carry out some steps of a control node's definition, in order."""
        for step in reversed(block):
            if isinstance(step, steps.Halt):
                then = self.halt_children(step, site, then)
            elif isinstance(step, steps.Let):
                key = step, then
                then = site.known[key] = site.known.get(key) or self.step(step, site, then)
            else:
                then = self.step(step, site, then)
        return then

    def halt_children(self, step: steps.Halt, site: _Site, then: int) -> int:
        """Halting from one child on is the tail of halting from an earlier one, so the tails are shared."""
        children = range(step.start, step.stop)
        first_known = next((child for child in children if (child, step.stop, then) in site.known), step.stop)
        start = site.known.get((first_known, step.stop, then), then)
        for child in reversed(range(step.start, first_known)):
            start = site.known[child, step.stop, then] = self.halt(site.place.children[child], start)
        return start

    def node_register(self, site: _Site, name: str) -> int:
        """The slot of a register that a definition names: the node's own, or the state of its only child."""
        place = site.place
        if name == steps.CHILD_STATE:
            place = place.children[0]
            name = steps.STATE
        definition = self.definitions.get(place)
        assert definition is not None
        least, most = definition.ranges.get(name, (0, 1))
        return self.register(place.number, name, least=least, most=most)

    def step(self, step: steps.ControlStep, site: _Site, then: int) -> int:
        place = site.place
        match step:
            case steps.Tick(at, success, failure, running, skipped):
                child = place.children[at]
                blocks = {SUCCESS: success, FAILURE: failure, RUNNING: running}
                if self.definitions.skips[child.number]:
                    blocks[SKIPPED] = skipped
                return self.tick(child, {status: self.block(block, site, then) for status, block in blocks.items()})
            case steps.Let(name, value, source):
                target = self.node_register(site, name)
                return self.write(target, value, then, ONE if source is None else self.node_register(site, source))
            case steps.Return(status):
                return site.exits.get(status, self.error or ERROR)
            case steps.Load(name, key, otherwise):
                target = self.node_register(site, name)
                return self.copy(target, self.positions[key], 0, then, self.block(otherwise, site, then))
            case steps.RunScript(at):
                assert isinstance(place.node, Control)
                return self.script(place.node.scripts[at][1], then, then)
            case steps.Restart() if self.clock is not None:
                deadline = self.register(place.number, "deadline")
                self.features[deadline] = self.features[self.clock]
                return self.write(deadline, seconds_of(place.node) or 0.0, then, self.clock)
            case steps.Branch(question, yes_steps, no_steps):
                yes = self.block(yes_steps, site, then)
                no = self.block(no_steps, site, then)
                if isinstance(question, steps.Is):
                    return self.register_test(site, question, yes, no)
                if isinstance(question, steps.Expired):
                    return self.add(Ask(place.number, self.compare(self.answer, ">", 0, yes, no)))
                yes = self.set_flag(place, f"true {question.test}", yes)
                no = self.set_flag(place, f"false {question.test}", no)
                return self.test(condition_of(place.node, question.test), {}, yes, no)
        return then  # without clocks, a timer that restarts changes nothing: it may expire at any time

    def register_test(self, site: _Site, question: steps.Is, yes: int, no: int) -> int:
        register = self.node_register(site, question.register)
        if isinstance(question.value, int):
            return self.compare(register, question.operator, question.value, yes, no)
        other = self.node_register(site, question.value)
        return self.linear(((1.0, register),), question.operator, ((1.0, other),), yes, no)

    def timely(self, test: conditions.StatefulAtom, bindings: Bindings, yes: int, no: int) -> int:
        """Test a condition that reads state: the last action, a `require`, an event, or the past."""
        match test:
            case conditions.LastActionIs():
                return super().timely(test, bindings, yes, no)
            case conditions.Require(operand):
                return self.requirement(operand, bindings, yes, no if self.error is None else self.error)
            case conditions.Happened(event):
                for place in resolve_event(self.places, test):
                    no = self.compare(self.flags[place.number, event], ">", 0, yes, no)
                return no
        return self.past.test(test, bindings, yes, no)

    def requirement(self, test: Condition, bindings: Bindings, yes: int, no: int) -> int:
        self.is_required = True
        start = self.test(test, bindings, yes, no)
        self.is_required = False
        return start
