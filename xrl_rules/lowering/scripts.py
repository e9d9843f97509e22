"""Lowering the statements of a `set`, which write variables and keys."""

import math

from xrl_rules.ir import conditions
from xrl_rules.ir.nodes import AssignedValue, Assignment, Either, Script
from xrl_rules.lowering.program import ONE, Write, evaluate_term, is_step
from xrl_rules.lowering.stateless import Lowering


class ScriptLowering(Lowering):
    """Adds writes to the lowering of stateless nodes. Each method gives the position of its first instruction."""

    def write(self, slot: int, value: float, then: int, source: int = ONE) -> int:
        """Set a slot to the value, plus another slot if there is a `source`."""
        self.count_step()
        parts = [] if source == ONE else [(1.0, source)]
        if value or not parts:
            parts.append((float(value), ONE))
        return self.add(Write(slot, tuple(parts), then))

    def script(self, script: Script, success: int, failure: int) -> int:
        """Run the statements in order. The script fails at the first assignment or condition that does."""
        for statement in reversed(script):
            if isinstance(statement, Assignment):
                success = self.assignment(self.positions[statement.target], statement.value, success, failure)
            else:
                success = self.test(statement, {}, success, failure)
        return success

    def assignment(self, target: int, value: AssignedValue, success: int, failure: int) -> int:
        """Write a value. That fails, and writes nothing, if it reads a missing value or leaves the target's domain."""
        if isinstance(value, Either):
            yes = self.assignment(target, value.yes, success, failure)
            no = self.assignment(target, value.no, success, failure)
            return self.test(value.test, {}, yes, no)
        if not isinstance(value, conditions.Sum):
            return self.write(target, math.nan if value is None else value, success)
        write = Write(target, self.term(value, {}), success)
        feature = self.features[target]
        if write.copied is not None or (feature.whole and is_step(write.value, self.features)):
            step = sum(coefficient for coefficient, _ in write.value[1:])
            return self.copy(target, write.sources[0], step, success, failure)
        start = self.add(write)
        largest = evaluate_term(tuple((abs(factor), at) for factor, at in write.value), self.largest_size)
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
