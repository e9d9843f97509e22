"""An SMT-LIB script with the policy and its properties, for any solver to check."""

from xrl_rules.analysis.state import spans_ticks, state_of
from xrl_rules.analysis.usage import violation
from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.fingerprint import stamp
from xrl_rules.ir import conditions
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.policy import Policy
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.program import SUCCESS
from xrl_rules.lowering.stateful import lower_timed
from xrl_rules.lowering.stateless import lower, lower_test
from xrl_rules.smt.encoding import Equations, all_of, any_of, in_arithmetic
from xrl_rules.smt.unrolling import Unrolling, floating

_HEADER = """\
; One tick of a policy, from xrl-rules. Check it with `z3 FILE` or `cvc5 --incremental FILE`.
; Each property asks for a tick that breaks it: unsat means that it holds, sat that it does not.
; x3 is the feature at position 3, after rounding to its type; m3 says that it is missing.
(set-logic ALL)"""


TICKS = 10
_BOUNDED_HEADER = f"""\
; The first {TICKS} ticks of a policy after a reset, from xrl-rules.
; Check it with `z3 FILE` or `cvc5 --incremental FILE`.
; Each property asks for a run that breaks it: sat means that there is one, and unsat that there is none this short.
; That is no proof for longer runs: `xrl verify` looks for one.
(set-logic ALL)"""


def export(policy: Policy) -> str:
    require_missing_tests(policy)
    printer, spec = Printer(policy), policy.spec
    for claim in (claim for claim in spec.properties if claim.mode == "eventually"):
        raise UnsupportedError(f"a script cannot ask this: {printer.property(claim)}")
    if state_of(policy) or spans_ticks(policy, [*spec.assumptions, *map(violation, spec.properties)]):
        return _over_time(policy, printer)
    program = lower(policy)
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
    return "\n".join([f"; {stamp(policy)}", _HEADER, *lines, ""])


def _over_time(policy: Policy, printer: Printer) -> str:
    spec = policy.spec
    timed = lower_timed(policy, list(map(violation, spec.properties)), conditions.all_of(spec.assumptions))
    equations = Equations(timed.tick.features, floating(timed))
    lines, run = equations.lines, Unrolling(timed, equations)
    for number in range(TICKS):
        lines += ["", f"; Tick {number + 1}."]
        run.extend()
    if spec.assumptions or not spec.properties:
        lines += ["", *(f"; assume {printer.test(test)}" for test in spec.assumptions)]
        lines += ["; Is there any run this long at all? If not, every answer after this one is vacuous.", "(push 1)"]
        lines += [f"(assert {run.ticks[-1].assumed})", "(check-sat)", "(pop 1)"]
    for at, claim in enumerate(spec.properties):
        broken = any_of(all_of([tick.assumed, tick.results[at]]) for tick in run.ticks)
        lines += ["", f"; {printer.property(claim)}", "(push 1)", f"(assert {broken})", "(check-sat)", "(pop 1)"]
    return "\n".join([f"; {stamp(policy)}", _BOUNDED_HEADER, *lines, ""])
