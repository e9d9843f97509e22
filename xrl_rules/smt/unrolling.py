"""Several ticks in a row, as SMT-LIB terms.

One path is taken through a program, and instructions are met in the order in which any path would meet them. So
a register's value is its last write so far, if that was reached, and otherwise its value before that.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Task
from xrl_rules.lowering.program import SUCCESS, Ask, Halted, Program, Write, is_step, total
from xrl_rules.lowering.stateful import Timed
from xrl_rules.smt.encoding import Equations, all_of, in_arithmetic, integer

Symbols = dict[int, tuple[str, str]]
"""By feature: its value, and whether it is missing."""


@dataclass(slots=True)
class TickTerms:
    """What a tick leaves open, with answers and writes by the position of their instruction; and what follows."""

    inputs: Symbols
    action: str
    answers: dict[int, str] = field(default_factory=dict)
    writes: dict[int, Symbols] = field(default_factory=dict)
    events: list[str] = field(default_factory=list)  # when each call, halt or look at a timer happens
    state: dict[int, str] = field(default_factory=dict)  # when the tick is over
    assumed: str = "true"  # in this tick and all before it
    results: list[str] = field(default_factory=list)


def floating(timed: Timed) -> set[int]:
    """The features in arithmetic, and with them all that are linked to one by assignments."""
    found, features = in_arithmetic([timed.tick, timed.monitor]), timed.tick.features
    links = defaultdict(set)
    for write in (step for step in timed.tick.code if isinstance(step, Write)):
        if write.sources and not _is_exact(write, features):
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


def _is_exact(write: Write, features: Sequence[Feature]) -> bool:
    """Whether the write copies a value or counts a whole one up or down, so that nothing is rounded."""
    return write.copied is not None or (features[write.target].whole and is_step(write.value, features))


class Unrolling:
    """Starts after a reset or, with `anywhere`, in any state that the registers can hold."""

    def __init__(self, timed: Timed, equations: Equations, *, anywhere: bool = False) -> None:
        self.timed, self.equations = timed, equations
        self.ticks: list[TickTerms] = []
        roles = [feature.role for feature in timed.tick.features[: timed.action]]
        self._inputs = [at for at, role in enumerate(roles) if role != "variable"]
        self._keys = [at for at, role in enumerate(roles) if role == "key"]
        for at, value in timed.state.items():
            self._set(at, equations.declare(at) if anywhere else (self.constant(at, value), "false"))

    def constant(self, at: int, value: float) -> str:
        sort = self.equations.sort(at)
        term = str(bool(value)).lower() if sort == "Bool" else self.equations.number(at, value)
        return f"((_ to_fp 8 24) RNE {term})" if sort == "Float32" else term

    def extend(self) -> TickTerms:
        timed, equations = self.timed, self.equations
        tick = TickTerms({at: equations.declare(at) for at in self._inputs}, equations.declare(timed.action)[0])
        for at in timed.flags.values():
            self._set(at, ("false", "false"))
        for at, symbols in tick.inputs.items():
            self._set(at, symbols)
        outcome = equations.program(timed.tick, lambda at, reached: self._effect(timed.tick, at, reached, tick))
        equations.lines.append(f"(assert {outcome.gives_action(tick.action)})")
        for at, symbols in (tick.inputs | {timed.action: (tick.action, "false")}).items():
            self._set(at, symbols)  # a spec sees a key as it was when the tick began
        outcome = equations.program(timed.monitor, lambda at, reached: self._effect(timed.monitor, at, reached, tick))
        tick.assumed = equations.define(all_of([outcome.stops[SUCCESS], *(t.assumed for t in self.ticks[-1:])]))
        tick.results = [equations.current[at] for at in timed.results]
        self._set(timed.last_action, (tick.action, "false"))
        tick.state = {at: equations.current[at] for at in timed.state}
        self.ticks.append(tick)
        return tick

    def _set(self, at: int, symbols: tuple[str, str]) -> None:
        self.equations.current[at], self.equations.absent[at] = symbols

    def _set_if(self, reached: str, at: int, value: str, missing: str) -> None:
        equations = self.equations
        old, was_missing = equations.current[at], equations.absent[at]
        value = equations.define(f"(ite {reached} {value} {old})", equations.sort(at)) if value != old else old
        self._set(
            at,
            (
                value,
                missing if missing == was_missing else equations.define(f"(ite {reached} {missing} {was_missing})"),
            ),
        )

    def _effect(self, program: Program, position: int, reached: str, tick: TickTerms) -> None:
        equations, step = self.equations, program.code[position]
        if isinstance(step, Write):
            if math.isnan(step.value[0][0]):
                self._set_if(reached, step.target, equations.current[step.target], "true")
            else:
                self._set_if(reached, step.target, self._written(step), "false")
            return
        assert isinstance(step, Ask | Halted)
        tick.events.append(reached)
        if isinstance(step, Ask):  # it is read at once, so it need not be merged with other answers
            self._set(self.timed.answer, equations.declare(self.timed.answer))
            tick.answers[position] = equations.current[self.timed.answer]
        if isinstance(self.timed.places[step.place].node, Task):
            tick.writes[position] = {at: equations.declare(at) for at in self._keys}
            for at, symbols in tick.writes[position].items():
                self._set_if(reached, at, *symbols)

    def _written(self, write: Write) -> str:
        """The value of a write, in the sort of its target."""
        equations, target = self.equations, write.target
        if not write.sources:
            return self.constant(target, total(write.value, float))
        source, wanted = write.sources[0], equations.sort(target)
        if write.copied is not None and equations.sort(source) == wanted:
            return equations.current[source]
        if not _is_exact(write, equations.features) or not {equations.sort(source), wanted} <= {"Bool", "Int"}:
            return equations.stored(write.value, target)
        number = equations.current[source]
        if equations.sort(source) == "Bool":  # a counter that only reaches 1 is held as a Bool
            number = f"(ite {number} 1 0)"
        for step, _ in write.value[1:]:
            number = f"(+ {number} {integer(step)})"
        return f"(> {number} 0)" if wanted == "Bool" else number
