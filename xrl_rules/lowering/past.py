"""Lowering `previously`, `once`, `since` and `count`, which keep what they know of the past in registers.

A test only reads such a register. The monitor brings all of them up to date before it tests anything.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from heapq import heappop, heappush

from xrl_rules.analysis.counts import Tally, ceiling, tallies
from xrl_rules.analysis.usage import reachable_atoms
from xrl_rules.ir.conditions import Condition, CountComparison, MemoryAtom, Past, Sum
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.terms import term_of
from xrl_rules.lowering.program import Term
from xrl_rules.lowering.scripts import ScriptLowering
from xrl_rules.lowering.stateless import Bindings

_BIT = Feature("register", FeatureType.BOOL)
_TALLY = Feature("count", FeatureType.INT, 0, 0)

_Update = Callable[[int], int]
"""Lowers the update of a register. It is given the position to go on to, and gives that of its first instruction."""


class PastLowering:
    """Adds the operators about the past to a lowering. `registers` has the slots that they need, which start at 0."""

    def __init__(self, lowering: ScriptLowering) -> None:
        self.registers: list[int] = []
        self._lowering = lowering
        self._known: dict[tuple[object, ...], int] = {}
        self._updates: list[tuple[int, int, _Update]] = []

    def test(self, atom: MemoryAtom, bindings: Bindings, yes: int, no: int) -> int:
        """Lower a condition about the past, and give the position of its first instruction."""
        lowering = self._lowering
        if isinstance(atom, Past):
            return lowering.compare(self._register(atom, bindings), ">", 0, yes, no)
        rest = atom.rest
        left, right = tallies(atom)
        left_term = self._side(atom, left, rest.left, bindings)
        right_term = self._side(atom, right, rest.right, bindings)
        return lowering.prepare([rest.left, rest.right], lowering.linear(left_term, rest.operator, right_term, yes, no))

    def update_all(self, then: int) -> int:
        """Bring every register up to this tick. No test about the past can be lowered after this."""
        while self._updates:  # outer operators first: lowering runs backwards, and inner ones must be up to date
            _, _, update = heappop(self._updates)
            then = update(then)
        return then

    def _side(self, comparison: CountComparison, side: list[Tally], rest: Sum, bindings: Bindings) -> Term:
        """One side of a comparison. Comparisons share a tally's register, which gets the highest ceiling of any."""
        features = self._lowering.features
        parts = []
        for tally in side:
            slot = self._register(tally, bindings)
            most = max(features[slot].most, ceiling(self._lowering.policy, comparison))
            features[slot] = replace(_TALLY, low=-most if tally.can_fall else 0, high=most)
            parts.append((1.0, slot))
        return tuple(parts) if parts and rest == term_of(0.0) else (*parts, *self._lowering.term(rest, bindings))

    def _register(self, kept: Past | Tally, bindings: Bindings) -> int:
        """The slot with the present value of an operator or a tally. It is made on first use."""
        key = (kept, *sorted(bindings.items()))
        if key not in self._known:
            if isinstance(kept, Past):
                slot = self._new_register(_BIT)
                operands = [kept.operand, kept.lasting]
                update = partial(self._update_past, kept, bindings, slot)
            else:
                slot = self._new_register(_TALLY)
                operands = [kept.reset, *(operand for _, operand in kept.steps)]
                update = partial(self._update_tally, kept, bindings, slot)
            self._known[key] = slot
            entry: tuple[int, int, _Update] = (-self._count_inner(operands), slot, update)
            heappush(self._updates, entry)
        return self._known[key]

    def _new_register(self, feature: Feature) -> int:
        self.registers.append(self._lowering.new_slot(feature))
        return self.registers[-1]

    def _count_inner(self, operands: Iterable[Condition]) -> int:
        """How many operators about the past are within the operands. An operator has more than any within it."""
        return len({atom for atom in reachable_atoms(self._lowering.policy, operands) if isinstance(atom, MemoryAtom)})

    def _update_past(self, test: Past, bindings: Bindings, now: int, then: int) -> int:
        lowering = self._lowering
        write = lowering.write
        if test.operator == "previously":
            stored = self._new_register(_BIT)
            store = lowering.test(test.operand, bindings, write(stored, 1, then), write(stored, 0, then))
            return write(now, 0, store, stored)
        lasted = lowering.test(test.lasting, bindings, then, write(now, 0, then))
        return lowering.test(test.operand, bindings, write(now, 1, then), lasted)

    def _update_tally(self, tally: Tally, bindings: Bindings, slot: int, then: int) -> int:
        lowering = self._lowering
        register = lowering.features[slot]
        start = then
        for weight, operand in reversed(tally.steps):
            stop = lowering.write(slot, register.most if weight > 0 else register.least, start)
            start = lowering.test(operand, bindings, lowering.copy(slot, slot, weight, start, stop), start)
        return lowering.test(tally.reset, bindings, lowering.write(slot, 0, then), start)
