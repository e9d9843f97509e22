"""Lowering the statements of a `set`, which write variables and keys, and the cases of a `let`."""

import math
from collections.abc import Iterable

from xrl_rules.ir import conditions
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.nodes import AssignedValue, Assignment, Either, Script
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.terms import lets_in, value_range
from xrl_rules.lowering.program import ONE, Write, evaluate_term, is_step, map_parts
from xrl_rules.lowering.stateless import Lowering


class ScriptLowering(Lowering):
    """Adds writes to the lowering of stateless nodes. Each method gives the position of its first instruction."""

    def __init__(self, policy: Policy, features: Iterable[Feature]) -> None:
        super().__init__(policy, features)
        self._let_slots: dict[str, int] = {}
        self._has_cases = any(let.cases for let in policy.lets)
        self._prepared: set[str] = set()  # the lets that are computed just before the code that is being lowered

    def new_slot(self, feature: Feature) -> int:
        """Add a slot with this name and domain, and give its number."""
        self.features.append(feature)
        return len(self.features) - 1

    def slot_of_let(self, let: conditions.Let) -> int:
        if let.name not in self._let_slots:
            least, most = self.range_of(conditions.Sum(((1.0, let),)))
            self._let_slots[let.name] = self.new_slot(Feature(let.name, FeatureType.INT, least, most))
        return self._let_slots[let.name]

    def prepare(self, terms: list[conditions.Sum], then: int) -> int:
        if not self._has_cases:
            return then
        lets = [let for let in lets_in(terms) if let.cases and let.name not in self._prepared]
        self._prepared.update(let.name for let in lets)
        for let in reversed(lets):
            self._prepared.remove(let.name)
            slot = self.slot_of_let(let)
            start = self.add(Write(slot, self.term(let.value, {}), then))
            for case in reversed(let.cases):
                start = self.test(case.test, {}, self.add(Write(slot, self.term(case.value, {}), then)), start)
            then = start
        return then

    def range_of(self, term: conditions.Sum) -> tuple[float, float]:
        """A lower and an upper bound on the value of a term."""
        return value_range(term, lambda ref: self.features[self.position(ref, {})])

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
        return self.prepare([value], self._checked_write(Write(target, self.term(value, {}), success), failure))

    def _checked_write(self, write: Write, failure: int) -> int:
        feature = self.features[write.target]
        if not write.sources:
            return self.add(write) if feature.contains(evaluate_term(write.value, float)) else failure
        if write.copied is not None or (feature.whole and is_step(write.value, self.features)):
            step = sum(coefficient for coefficient, _ in write.value[1:])
            return self.copy(write.target, write.sources[0], step, write.then, failure)
        start = self.add(write)
        largest = evaluate_term(map_parts(write.value, abs, int), self.largest_size)
        if math.isnan(largest) or largest > min(-feature.least, feature.most):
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
