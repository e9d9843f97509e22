"""The inputs that a tick can still read after it has called or halted a task.

A call or a halt cannot be taken back. So before its first one, every executor checks these inputs, and a tick that
would be refused later is refused before any task hears of it.
"""

from collections import defaultdict
from dataclasses import dataclass

from xrl_rules.ir.nodes import Task
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import Ask, Halted, Write, features_read, successors
from xrl_rules.lowering.stateful import Timed


@dataclass(frozen=True, slots=True)
class ReadsAhead:
    """The positions of the features and keys that can be read after a call, and after a halt, by the task's place."""

    calls: dict[int, list[int]]
    halts: dict[int, list[int]]

    def after(self, event: Ask | Halted) -> list[int]:
        """Those that can be read after this call or halt."""
        return (self.calls if isinstance(event, Ask) else self.halts)[event.place]


def reads_ahead(policy: Policy, timed: Timed) -> ReadsAhead:
    """Find the live inputs at each call and halt of a task. A key that the tree first writes is not live."""
    inputs = len(policy.features)
    calls, halts = defaultdict[int, int](int), defaultdict[int, int](int)
    live_before: list[int] = []  # for each instruction, a bit for each live input
    for instruction in timed.tick.code:
        live = 0
        for successor in successors(instruction):
            live |= live_before[successor]
        if isinstance(instruction, Halted):
            halts[instruction.place] |= live
        elif isinstance(instruction, Ask) and isinstance(timed.places[instruction.place].node, Task):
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
