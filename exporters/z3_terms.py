"""A policy as live Z3 expressions, for users' own queries."""

from typing import Any

import z3

from xrl_rules.analysis.state import require_stateless, spans_ticks
from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.features import Value
from xrl_rules.ir.policy import Policy
from xrl_rules.language.reader import read_condition
from xrl_rules.lowering.program import SUCCESS
from xrl_rules.lowering.stateless import lower, lower_condition
from xrl_rules.smt.encoding import ACTION, Encoding, in_arithmetic
from xrl_rules.smt.solver import value_in, z3_sort


class Z3Policy:
    """One tick of a policy in Z3. Add `constraints` to a solver, then ask about `inputs`, `missing` and `action`.

    `action` is a position in `policy.actions`, or -1 for none. With `floats`, every number is an IEEE float,
    which is slower but lets `test` take any arithmetic. Each instance has variables of its own.
    """

    def __init__(self, policy: Policy, *, floats: bool = False) -> None:
        require_stateless(policy, "to_z3")
        self.policy = policy
        program = lower(policy)
        every_feature = range(len(policy.features))
        self._encoding = encoding = Encoding(policy.features, every_feature if floats else in_arithmetic([program]))
        self._symbols = {ACTION: z3.FreshInt(ACTION)}
        for at, feature in enumerate(policy.features):
            self._symbols[encoding.variable(at)] = z3.FreshConst(z3_sort(encoding.sort(at)), f"x{at}")
            if feature.missing:
                self._symbols[f"m{at}"] = z3.FreshBool(f"m{at}")
        self.action: Any = self._symbols[ACTION]
        self.inputs: dict[str, Any] = {f.name: self._symbols[f"x{at}"] for at, f in enumerate(policy.features)}
        self.missing: dict[str, Any] = {
            f.name: self._symbols.get(f"m{at}", z3.BoolVal(False)) for at, f in enumerate(policy.features)
        }
        self.constraints: Any = self._parse(encoding.program(program).gives_action())

    def test(self, text: str) -> Any:
        """A test in the policy language, such as `speed > 1.9 and action == brake`, with its exact meaning."""
        test = read_condition(self.policy, text)
        if spans_ticks(self.policy, [test]):
            raise UnsupportedError("these expressions are for one tick; verify takes tests about nodes and the past")
        program = lower_condition(self.policy, test)
        if any(self._encoding.sort(at) in ("Int", "Real") for at in in_arithmetic([program])):
            raise UnsupportedError("arithmetic on these features needs to_z3(policy, floats=True)")
        return self._parse(self._encoding.program(program).stops[SUCCESS])

    def observation(self, model: Any) -> dict[str, Value]:
        """The inputs in a solver's model, as values that a runner takes."""
        return {
            feature.name: feature.decode(
                value_in(model, feature, self.inputs[feature.name], self.missing[feature.name])
            )
            for feature in self.policy.features
        }

    def _parse(self, term: str) -> Any:
        """The term, with the lines that the encoding has added since the last call, as one Z3 expression."""
        lines = [line for line in self._encoding.lines if not line.startswith("(declare-const")]
        self._encoding.lines.clear()
        return z3.And(*z3.parse_smt2_string("\n".join([*lines, f"(assert {term})"]), decls=self._symbols))
