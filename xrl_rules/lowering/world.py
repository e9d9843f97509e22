"""Lowering a world to the two programs that stand before and after a policy's tick.

The policy declares the world's states as features, so each has an input slot. That is free in the first tick, where
`start` narrows it. In every later tick it is filled from a state variable, which the `next` statements write.
"""

import math
from dataclasses import replace

from xrl_rules.analysis.state import is_about_states, spans_ticks
from xrl_rules.ir.conditions import Condition, IsMissing, Ref, Sum, all_of, conjuncts
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.nodes import AssignedValue, Either
from xrl_rules.ir.world import WorldDescription
from xrl_rules.lowering.program import FAILURE, SUCCESS, Write
from xrl_rules.lowering.scripts import ScriptLowering


class WorldLowering:
    """Adds a world's instructions to a lowering. Each method gives the position of the first that it has added.

    `initial_state` has the state variables that the world needs, by slot. One of them is `out_of_range`, which becomes
    1 when a value leaves its range, and ends the run.
    """

    def __init__(self, world: WorldDescription, lowering: ScriptLowering) -> None:
        self._world = world
        self._lowering = lowering
        self.initial_state: dict[int, float] = {}
        self._kept = {state.name: self._new_variable(state) for state in world.states}
        self._has_started = self._new_variable(Feature("started", FeatureType.BOOL))
        self.out_of_range = self._new_variable(Feature("out of range", FeatureType.BOOL))

        policy = lowering.policy
        parts = conjuncts(world.start)
        early = [part for part in parts if is_about_states(policy, part, world) and not spans_ticks(policy, [part])]
        self._start_of_states = all_of(early)
        self._rest_of_start = all_of(part for part in parts if part not in early)

    def sense(self) -> int:
        """Fill the inputs that the world determines. It fails for a state that is no start, and after a run's end."""
        lowering = self._lowering
        senses = SUCCESS
        for name, value in reversed(self._world.senses):
            senses = self._sense_feature(name, value, senses)
        first_tick = senses
        later_tick = senses
        for name, kept in reversed(self._kept.items()):
            first_tick = lowering.write(kept, 0, first_tick, source=lowering.positions[name])
            later_tick = lowering.write(lowering.positions[name], 0, later_tick, source=kept)
        first_tick = lowering.test(self._start_of_states, {}, first_tick, FAILURE)
        start = self._if_set(self._has_started, later_tick, first_tick)
        return self._if_set(self.out_of_range, FAILURE, start)

    def require_start(self, yes: int, no: int) -> int:
        """For the monitor: test, in the first tick, those parts of `start` that are not just about the states."""
        in_first_tick = self._lowering.test(self._rest_of_start, {}, yes, no)
        first_tick = self._lowering.write(self._has_started, 1, in_first_tick)
        return self._if_set(self._has_started, yes, first_tick)

    def if_in_range(self, yes: int, no: int) -> int:
        """For the monitor: test that every sensed value is within its range."""
        return self._if_set(self.out_of_range, no, yes)

    def change(self) -> int:
        """Write the next value of each state. A state to which no `next` applies keeps its value."""
        start = SUCCESS
        for name, kept in reversed(self._kept.items()):
            done = start
            overflow = self._lowering.write(self.out_of_range, 1, done)
            for change in reversed(self._world.changes):
                if change.state == name:
                    applies = self._store(kept, change.value, done, overflow)
                    start = self._lowering.test(change.test, {}, applies, start)
        return start

    def _new_variable(self, declared: Feature) -> int:
        slot = self._lowering.new_slot(replace(declared, role="variable"))
        self.initial_state[slot] = declared.least
        return slot

    def _if_set(self, slot: int, yes: int, no: int) -> int:
        return self._lowering.compare(slot, ">", 0, yes, no)

    def _sense_feature(self, name: str, value: AssignedValue | Condition, then: int) -> int:
        """Give a feature its value. If the input for it is missing, the sensor has failed, and it stays missing."""
        lowering = self._lowering
        slot = lowering.positions[name]
        if not isinstance(value, AssignedValue):
            value = Either(value, 1.0, 0.0)
        overflow = lowering.write(self.out_of_range, 1, then)
        works = self._store(slot, value, then, overflow)
        if not lowering.features[slot].missing:
            return works
        fails = self._store(slot, value, lowering.write(slot, math.nan, then), overflow)
        return lowering.test(IsMissing(Ref(name)), {}, fails, works)

    def _store(self, slot: int, value: AssignedValue, then: int, overflow: int) -> int:
        """Write a value, or go to `overflow` if it is outside the slot's range. One that always fits is not tested."""
        lowering = self._lowering
        if isinstance(value, Either):
            yes = self._store(slot, value.yes, then, overflow)
            no = self._store(slot, value.no, then, overflow)
            return lowering.test(value.test, {}, yes, no)
        if isinstance(value, Sum):
            least, most = lowering.range_of(value)
            target = lowering.features[slot]
            if target.least <= least and most <= target.most:
                return lowering.prepare([value], lowering.add(Write(slot, lowering.term(value, {}), then)))
        return lowering.assignment(slot, value, then, overflow)
