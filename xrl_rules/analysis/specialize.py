"""Specializing a condition to one action: what remains of it once the action of the tick is known."""

from xrl_rules.analysis.intervals import opposite
from xrl_rules.analysis.usage import reachable_atoms
from xrl_rules.errors import UnsupportedError
from xrl_rules.ir import conditions
from xrl_rules.ir.conditions import NO_ACTION, ActionIs, ActionRef, Condition, Constant, Use, all_of, any_of
from xrl_rules.ir.policy import Policy


class Specializer:
    """Specializes conditions about one policy to a known action, so that they speak of its features alone."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._features = {feature.name: feature for feature in policy.features + policy.variables}

    def specialize(self, condition: Condition, action: ActionRef, holds: bool) -> Condition:
        """What a condition says if the tick ends with `action`; with `holds=False`, what its negation says.

        For example, `action == go and speed > 1` becomes `speed > 1` for the action `go`, and `false` for any other.
        Negations are moved inwards, to read well. Raises `UnsupportedError` if the condition uses a define that has a
        parameter and tests the action, or a let that tests it.
        """
        match condition:
            case conditions.Not(operand):
                return self.specialize(operand, action, not holds)
            case conditions.And(operands):
                join = all_of if holds else any_of
                return join(self.specialize(operand, action, holds) for operand in operands)
            case conditions.Or(operands):
                join = any_of if holds else all_of
                return join(self.specialize(operand, action, holds) for operand in operands)
            case conditions.Implies(premise, conclusion):
                return self.specialize(conditions.Or((conditions.Not(premise), conclusion)), action, holds)
            case conditions.Quantified(quantifier, each, body):
                inner = self.specialize(body, action, holds)
                if not holds:
                    quantifier = "exists" if quantifier == "forall" else "forall"
                return inner if isinstance(inner, Constant) else conditions.Quantified(quantifier, each, inner)
            case ActionIs(other):
                condition = _same_action(other, action)
            case conditions.Linear() if self._tests_action(condition):
                raise UnsupportedError("write the cases of the let out in the property: one of them tests the action")
            case Use(name) if self._tests_action(condition):
                define = next(define for define in self._policy.defines if define.name == name)
                if define.each:
                    raise UnsupportedError(f"write the define '{name}' out in the property: it tests the action")
                return self.specialize(define.test, action, holds)
        return condition if holds else opposite(condition, self._features)

    def _tests_action(self, condition: Condition) -> bool:
        return any(isinstance(atom, ActionIs) for atom in reachable_atoms(self._policy, [condition]))


def _same_action(first: ActionRef, second: ActionRef) -> Condition:
    """The condition that two actions are the same, as a constant unless it depends on a variable."""
    has_variable = isinstance(first, str) or isinstance(second, str)
    if has_variable and first != second and NO_ACTION not in (first, second):
        return conditions.Same(first, second)
    return Constant(first == second)
