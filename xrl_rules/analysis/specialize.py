"""What a test about the action says once the action is known."""

from xrl_rules.analysis.intervals import opposite
from xrl_rules.analysis.usage import reached_atoms
from xrl_rules.errors import UnsupportedError
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import NO_ACTION, ActionRef, Condition, all_of, any_of
from xrl_rules.ir.policy import Policy


class Given:
    def __init__(self, policy: Policy) -> None:
        self.policy, self.features = policy, {feature.name: feature for feature in policy.features + policy.variables}

    def test(self, test: Condition, action: ActionRef, holds: bool) -> Condition:
        """That the test holds, or does not, given the action; with negations moved inwards for reading."""
        match test:
            case c.Not(operand):
                return self.test(operand, action, not holds)
            case c.And(operands) | c.Or(operands):
                return (all_of if isinstance(test, c.And) == holds else any_of)(
                    self.test(o, action, holds) for o in operands
                )
            case c.Implies(premise, conclusion):
                return self.test(c.Or((c.Not(premise), conclusion)), action, holds)
            case c.Quantified(quantifier, each, body):
                inner = self.test(body, action, holds)
                kind = quantifier if holds else "exists" if quantifier == "forall" else "forall"
                return inner if isinstance(inner, c.Constant) else c.Quantified(kind, each, inner)
            case c.ActionIs(other):
                are_both_named = isinstance(other, int) and isinstance(action, int)
                known = are_both_named or other == action or NO_ACTION in (other, action)
                test = c.Constant(other == action) if known else c.Same(other, action)
            case c.Use(name) if any(isinstance(atom, c.ActionIs) for atom in reached_atoms(self.policy, [test])):
                if (define := next(define for define in self.policy.defines if define.name == name)).each:
                    raise UnsupportedError(f"write the define '{name}' out in the property: it tests the action")
                return self.test(define.test, action, holds)
        return test if holds else opposite(test, self.features)
