"""The steps of a transition system, one after another, as SMT-LIB terms.

A step takes one path through a program, and the encoding meets instructions in the order in which any path would. So
a slot's value is its last write so far, if that was reached, and otherwise its value before that write.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from xrl_rules.ir.features import Feature
from xrl_rules.lowering.program import SUCCESS, Ask, Halted, Program, Write, evaluate_term, is_step
from xrl_rules.lowering.system import TransitionSystem
from xrl_rules.smt.encoding import Encoding, Frame, Outcome, in_arithmetic
from xrl_rules.smt.terms import FALSE, TRUE, all_of, apply, if_then_else, integer, to_float32

Symbols = dict[int, tuple[str, str]]
"""By slot: the term for its value, and the term that says that it is missing."""


@dataclass(slots=True)
class TickTerms:
    """The terms of one step. The first four fields are for the solver to choose, and the others follow from them.

    Attributes:
        inputs: The inputs, before a world overwrites those that it determines.
        action: The action that is drawn.
        answers: The answer to each call of a task and each look at a timer, by the position of its instruction.
        writes: The keys after each call or halt of a task, by the position of its instruction.
        events: For each call, halt and look at a timer, whether it happens.
        state: The state variables after the step, by slot.
        assumed: Whether the assumptions hold in this step and in all before it.
        results: Whether each watched condition holds.
    """

    inputs: Symbols
    action: str
    answers: dict[int, str] = field(default_factory=dict)
    writes: dict[int, Symbols] = field(default_factory=dict)
    events: list[str] = field(default_factory=list)
    state: dict[int, str] = field(default_factory=dict)
    assumed: str = TRUE
    results: list[str] = field(default_factory=list)


def float_slots(system: TransitionSystem) -> set[int]:
    """The slots that an exact encoding needs as floats: those in arithmetic, and all that assignments link to one."""
    found = in_arithmetic(system.programs)
    links = defaultdict(set)
    writes = (write for program in system.programs for write in program.code if isinstance(write, Write))
    for write in writes:
        if write.sources and not _is_exact(write, system.slots):
            found.add(write.target)
        for source in write.sources:
            links[source].add(write.target)
            links[write.target].add(source)
    pending = list(found)
    while pending:
        linked = links[pending.pop()] - found
        found |= linked
        pending += linked
    return found


def _is_exact(write: Write, slots: Sequence[Feature]) -> bool:
    """Whether the write copies a value as it is, or counts a whole one up or down, so that it needs no floats."""
    if write.copied is not None:
        return slots[write.copied].whole == slots[write.target].whole
    return slots[write.target].whole and is_step(write.value, slots)


class Unrolling:
    """One run of a transition system, which `extend` makes a step longer.

    The run starts after a reset or, with `anywhere`, in any state that the state variables can hold. `start` has the
    terms for that state. Each run has a frame of its own, so several can share an encoding and be related by
    further terms. That is how the product of two runs is formed.
    """

    def __init__(self, system: TransitionSystem, encoding: Encoding, *, anywhere: bool = False) -> None:
        self.system = system
        self.encoding = encoding
        self.ticks: list[TickTerms] = []
        self._frame = Frame()
        self._keys = [slot for slot in range(system.input_count) if system.slots[slot].role == "key"]
        for slot, value in system.initial_state.items():
            self._set(slot, encoding.declare(slot) if anywhere else (self.constant(slot, value), FALSE))
        self.start = self._state()

    def constant(self, slot: int, value: float) -> str:
        """A value as a literal of the slot's sort."""
        sort = self.encoding.sort(slot)
        if sort == "Bool":
            return TRUE if value else FALSE
        literal = self.encoding.number(slot, value)
        return to_float32(literal) if sort == "Float32" else literal

    def extend(self) -> TickTerms:
        """Encode one more step, in the parts that `TransitionSystem` describes, and give its terms."""
        system = self.system
        encoding = self.encoding
        inputs = {slot: encoding.declare(slot) for slot in range(system.input_count)}
        action, _ = encoding.declare(system.action)
        tick = TickTerms(inputs, action)
        encoding.frame = self._frame

        self._set_all(dict.fromkeys(system.flags.values(), (FALSE, FALSE)))
        self._set_all(inputs)
        sensing = self._run(system.sense, tick)
        observation = {slot: (self._frame.values[slot], self._frame.missing[slot]) for slot in inputs}
        encoding.require(self._run(system.tick, tick).gives_action(action))

        self._set_all(observation)  # the tick may have written keys, and a spec sees them as they were before
        self._set(system.action, (action, FALSE))
        monitoring = self._run(system.monitor, tick)
        self._run(system.change, tick)
        assumed_before = self.ticks[-1].assumed if self.ticks else TRUE
        tick.assumed = encoding.define(all_of([sensing.stops[SUCCESS], monitoring.stops[SUCCESS], assumed_before]))
        tick.results = [self._frame.values[slot] for slot in system.results]

        self._set(system.last_action, (action, FALSE))
        tick.state = self._state()
        self.ticks.append(tick)
        return tick

    def first_ticks(self, count: int) -> list[TickTerms]:
        """The terms of so many steps from the start. The run is extended as far as that needs."""
        while len(self.ticks) < count:
            self.extend()
        return self.ticks[:count]

    def _run(self, program: Program, tick: TickTerms) -> Outcome:
        return self.encoding.program(program, partial(self._effect, tick, program))

    def _state(self) -> dict[int, str]:
        return {slot: self._frame.values[slot] for slot in self.system.initial_state}

    def _set(self, slot: int, symbols: tuple[str, str]) -> None:
        self._frame.values[slot], self._frame.missing[slot] = symbols

    def _set_all(self, symbols: Symbols) -> None:
        for slot, pair in symbols.items():
            self._set(slot, pair)

    def _set_if(self, reached: str, slot: int, value: str, missing: str) -> None:
        """Give the slot a new value where `reached` holds, and leave it as it is elsewhere."""
        old_value = self._frame.values.get(slot, value)  # the slot of a let has no value until it is first written
        was_missing = self._frame.missing.get(slot, missing)
        if value != old_value:
            value = self.encoding.define(if_then_else(reached, value, old_value), self.encoding.sort(slot))
        if missing != was_missing:
            missing = self.encoding.define(if_then_else(reached, missing, was_missing))
        self._set(slot, (value, missing))

    def _effect(self, tick: TickTerms, program: Program, position: int, reached: str) -> None:
        """Encode a write, a call or a halt. A task may answer anything, and write any key."""
        effect = program.code[position]
        if isinstance(effect, Write):
            unsets = math.isnan(effect.value[0][0])
            if unsets:
                self._set_if(reached, effect.target, self._frame.values[effect.target], TRUE)
            else:
                self._set_if(reached, effect.target, self._written_value(effect), FALSE)
            return
        assert isinstance(effect, Ask | Halted)
        tick.events.append(reached)
        if isinstance(effect, Ask):  # the answer is read at once, so it need not be merged with other answers
            self._set(self.system.answer, self.encoding.declare(self.system.answer))
            tick.answers[position] = self._frame.values[self.system.answer]
        if self.system.is_task(effect.place):
            tick.writes[position] = {slot: self.encoding.declare(slot) for slot in self._keys}
            for slot, symbols in tick.writes[position].items():
                self._set_if(reached, slot, *symbols)

    def _written_value(self, write: Write) -> str:
        """The value of a write, in the sort of its target."""
        if not write.sources:
            return self.constant(write.target, evaluate_term(write.value, float))
        source = write.sources[0]
        source_sort = self.encoding.sort(source)
        target_sort = self.encoding.sort(write.target)
        if write.copied is not None and source_sort == target_sort:
            return self._frame.values[source]
        if not _is_exact(write, self.system.slots) or not {source_sort, target_sort} <= {"Bool", "Int"}:
            return self.encoding.stored(write.value, write.target)
        number = self._frame.values[source]
        if source_sort == "Bool":  # a counter that only reaches 1 is held as a Bool
            number = if_then_else(number, 1, 0)
        for increment, _ in write.value[1:]:
            number = apply("+", number, integer(increment))
        return apply(">", number, 0) if target_sort == "Bool" else number
