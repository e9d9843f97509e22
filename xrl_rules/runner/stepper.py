"""Driving the machine through a tick that has effects."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.floats import round32
from xrl_rules.lowering.program import NO_RULE, Ask, Halted, Program, Write, total
from xrl_rules.runner.interpreter import PAUSED, REFUSED, Interpreter, step


class Ending(NamedTuple):
    """If the status is `REFUSED`, `action` is the feature whose value was."""

    status: int
    action: int
    rule: int
    chances: dict[int, Fraction]


class Driver:
    def __init__(self, program: Program, answer: int) -> None:
        self.program, self.machine, self.answer = program, Interpreter(program), answer

    def run(
        self,
        values: Any,
        outside: Callable[[int, Ask | Halted], int],
        random: int = 0,
        copy: Callable[[int, int], None] | None = None,
    ) -> Ending:
        """`values` is read and written by position. `outside` gets each call and halt, and answers a call.

        If `copy(target, source)` is given, it makes the writes that only copy a value.
        """
        machine, offers = self.machine, [0] * self.machine.most_offers
        at, action, rule, drawn = machine.entry, machine.default, NO_RULE, 0
        while True:
            status, action, fired, offered = step(machine.cells, at, values, action, random, offers)
            rule, drawn = fired or rule, offered or drawn
            if status > PAUSED:
                return Ending(
                    status, action, rule, {} if status == REFUSED else machine.chances(action, offers[:drawn])
                )
            effect = self.program.code[PAUSED - status]
            assert isinstance(effect, Write | Ask | Halted)
            if copy and isinstance(effect, Write) and (source := effect.copied) is not None:
                copy(effect.target, source)
            elif isinstance(effect, Write):
                value = total(effect.value, values.__getitem__)
                single = self.program.features[effect.target].kind is FeatureType.FLOAT32
                values[effect.target] = round32(value) if single else value
            else:
                values[self.answer] = outside(PAUSED - status, effect)
            at = effect.then
