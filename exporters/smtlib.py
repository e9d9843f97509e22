"""An SMT-LIB script with the policy and its properties, for any solver to check."""

from xrl_rules.exporters.equations import Equations, in_arithmetic
from xrl_rules.ir import conditions
from xrl_rules.ir.claims import violation
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.policy import Policy
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.lower import lower, lower_test
from xrl_rules.lowering.program import SUCCESS

_HEADER = """\
; One tick of a policy, from xrl-rules. Check it with `z3 FILE` or `cvc5 --incremental FILE`.
; Each property asks for a tick that breaks it: unsat means that it holds, sat that it does not.
; x3 is the feature at position 3, after rounding to its type; m3 says that it is missing.
(set-logic ALL)"""


def export(policy: Policy) -> str:
    printer, spec, program = Printer(policy), policy.spec, lower(policy)
    require_missing_tests(policy)
    assumed = lower_test(policy, conditions.all_of(spec.assumptions))
    broken = [lower_test(policy, violation(claim)) for claim in spec.properties]
    equations = Equations(policy.features, in_arithmetic([program, assumed, *broken]))
    lines = equations.lines
    lines += (f";   {code} is {printer.action(code)}" for code in range(NO_ACTION, len(policy.actions)))
    for at in range(len(policy.features)):
        equations.variable(at)
    lines += ["", "; The policy: each t says that one of its steps is reached."]
    lines.append(f"(assert {equations.program(program).gives_action()})")
    if spec.assumptions:
        lines += ["", *(f"; assume {printer.test(test)}" for test in spec.assumptions)]
        lines.append(f"(assert {equations.program(assumed).stops[SUCCESS]})")
    if spec.assumptions or not broken:
        lines += ["", "; Is there any tick at all? If this is unsat, every answer after it is vacuous.", "(check-sat)"]
    for claim, test in zip(spec.properties, broken, strict=True):
        lines += ["", f"; {printer.property(claim)}", "(push 1)"]
        lines.append(f"(assert {equations.program(test).stops[SUCCESS]})")
        lines += ["(check-sat)", "(pop 1)"]
    return "\n".join([_HEADER, *lines, ""])
