"""An SMT-LIB script with the policy and its properties, for any solver to check."""

from xrl_rules.analysis.state import spans_ticks, state_of
from xrl_rules.analysis.temporal import breach
from xrl_rules.analysis.usage import violation
from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.fingerprint import stamp
from xrl_rules.ir import conditions
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.policy import Policy
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.program import SUCCESS
from xrl_rules.lowering.stateful import lower_stateful
from xrl_rules.lowering.stateless import lower, lower_condition
from xrl_rules.smt.encoding import Encoding, in_arithmetic
from xrl_rules.smt.terms import all_of, any_of
from xrl_rules.smt.unrolling import Unrolling, float_slots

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
    """A script that asks, for each property, whether it can be broken. With state, it covers the first ticks only."""
    require_missing_tests(policy)
    printer = Printer(policy)
    spec = policy.spec
    about_runs = [claim for claim in spec.properties if not claim.is_safety or (claim.within or 0) >= TICKS]
    if about_runs:
        text = printer.property(about_runs[0])
        raise UnsupportedError(f"a script cannot ask this: {text}; it asks only what {TICKS} ticks can break")
    if state_of(policy) or spans_ticks(policy, [*spec.assumptions, *map(breach, spec.properties)]):
        lines = [_BOUNDED_HEADER, *_first_ticks(policy, printer)]
    else:
        lines = [_HEADER, *_one_tick(policy, printer)]
    return "\n".join([f"; {stamp(policy)}", *lines, ""])


def _one_tick(policy: Policy, printer: Printer) -> list[str]:
    spec = policy.spec
    program = lower(policy)
    assumed = lower_condition(policy, conditions.all_of(spec.assumptions))
    violations = [lower_condition(policy, violation(claim)) for claim in spec.properties]
    encoding = Encoding(policy.features, in_arithmetic([program, assumed, *violations]))
    lines = encoding.lines
    lines += (f";   {code} is {printer.action(code)}" for code in range(NO_ACTION, len(policy.actions)))
    for at in range(len(policy.features)):
        encoding.variable(at)
    lines += ["", "; The policy: each t says that one of its steps is reached."]
    encoding.require(encoding.program(program).gives_action())
    if spec.assumptions:
        lines += ["", *(f"; assume {printer.test(test)}" for test in spec.assumptions)]
        encoding.require(encoding.program(assumed).stops[SUCCESS])
    if spec.assumptions or not violations:
        lines += ["", "; Is there any tick at all? If this is unsat, every answer after it is vacuous.", "(check-sat)"]
    for claim, broken in zip(spec.properties, violations, strict=True):
        lines += ["", f"; {printer.property(claim)}", "(push 1)"]
        encoding.require(encoding.program(broken).stops[SUCCESS])
        lines += ["(check-sat)", "(pop 1)"]
    return lines


def _first_ticks(policy: Policy, printer: Printer) -> list[str]:
    spec = policy.spec
    breaches = [breach(claim) for claim in spec.properties]
    system = lower_stateful(policy, breaches, conditions.all_of(spec.assumptions))
    encoding = Encoding(system.slots, float_slots(system))
    lines = encoding.lines
    run = Unrolling(system, encoding)
    for number in range(1, TICKS + 1):
        lines += ["", f"; Tick {number}."]
        run.extend()
    if spec.assumptions or not spec.properties:
        lines += ["", *(f"; assume {printer.test(test)}" for test in spec.assumptions)]
        lines += ["; Is there any run this long at all? If not, every answer after this one is vacuous."]
        lines += _question(run.ticks[-1].assumed)
    for number, claim in enumerate(spec.properties):
        broken = any_of(all_of([tick.assumed, tick.results[number]]) for tick in run.ticks)
        lines += ["", f"; {printer.property(claim)}", *_question(broken)]
    return lines


def _question(term: str) -> list[str]:
    """The commands that ask whether the term can hold, and then forget it."""
    return ["(push 1)", f"(assert {term})", "(check-sat)", "(pop 1)"]
