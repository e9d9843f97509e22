"""The inputs that a tick can still read after it has called or halted a task.

A call or a halt cannot be taken back. So before its first one, every executor checks these inputs, and a tick that
would be refused later is refused before any task hears of it.
"""

from collections import defaultdict
from dataclasses import dataclass

from xrl_rules.lowering.program import Ask, Halted, Write, features_read, successors
from xrl_rules.lowering.system import TransitionSystem


@dataclass(frozen=True, slots=True)
class ReadsAhead:
    """The positions of the features and keys that can be read after a call, and after a halt, by the task's place."""

    calls: dict[int, list[int]]
    halts: dict[int, list[int]]

    def after(self, event: Ask | Halted) -> list[int]:
        """The positions of the inputs that the tick can read after this call or halt."""
        return (self.calls if isinstance(event, Ask) else self.halts)[event.place]


def reads_ahead(system: TransitionSystem) -> ReadsAhead:
    """Find the inputs that can be read after each call and halt of a task, by a standard liveness analysis.

    A key that the tree is sure to write before it reads it does not count.
    """
    inputs = system.input_count
    calls: defaultdict[int, int] = defaultdict(int)
    halts: defaultdict[int, int] = defaultdict(int)
    live_before: list[int] = []  # for each instruction, a bit for each live input
    for instruction in system.tick.code:
        live = 0
        for successor in successors(instruction):
            live |= live_before[successor]
        if isinstance(instruction, Halted):
            halts[instruction.place] |= live
        elif isinstance(instruction, Ask) and system.is_task(instruction.place):
            calls[instruction.place] |= live
        elif isinstance(instruction, Write) and instruction.target < inputs:
            live &= ~(1 << instruction.target)
        for feature in features_read(instruction):
            if feature < inputs:
                live |= 1 << feature
        live_before.append(live)
    return ReadsAhead(_positions(calls), _positions(halts))


def _positions(bit_sets: dict[int, int]) -> dict[int, list[int]]:
    return {place: [at for at in range(bits.bit_length()) if bits >> at & 1] for place, bits in bit_sets.items()}
