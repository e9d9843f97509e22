"""The SMT-LIB script, checked by a second solver, and the live Z3 expressions."""

import cvc5
import pytest
import z3
from hypothesis import given, settings

import xrl_rules as xrl
from xrl_rules.testing.strategies.inputs import writers
from xrl_rules.testing.strategies.policy_text import SMALL

ROVER = xrl.parse("""
    policy rover; feature gap: float32; feature wall: bool; forbid go when wall; default wait
    selector { when gap < 1.9: stop; when gap < 50: go }""")


def cvc5_answers(script):
    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("incremental", "true")
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "policy")
    output = ""
    while not (command := parser.nextCommand()).isNull():
        output += command.invoke(solver, parser.getSymbolManager())
    return output.split()


@settings(max_examples=40)
@given(writers)
def test_another_solver_reaches_the_same_verdict(writer):
    writer.arithmetic = False
    policy = xrl.parse(writer.policy(SMALL) + "\n" + writer.spec())
    (result,) = xrl.verify(policy)
    consistent = ["unsat" if result.verdict == "vacuous" else "sat"] * len(policy.spec.assumptions)
    assert cvc5_answers(xrl.export(policy, "smt2")) == [*consistent, "sat" if result.verdict == "refuted" else "unsat"]


def test_the_script_computes_in_floats():
    policy = xrl.parse("""
        feature x: float32; feature `a|b`: int in [0, 9]; if x + 1 > x { 0 } else { 1 }
        always action == 0; always x < 100 and x > 0 implies action == 0; never 0.1 * `a|b` == 0.3""")
    script = xrl.export(policy, "smt2")
    assert cvc5_answers(script) == ["sat", "unsat", "unsat"]
    assert z3.Z3_eval_smtlib2_string(z3.Context().ref(), script).split() == ["sat", "unsat", "unsat"]


def test_a_query_of_ones_own():
    terms, other = xrl.to_z3(ROVER), xrl.to_z3(ROVER)
    solver = z3.Solver()
    solver.add(terms.constraints, other.constraints)
    assert solver.check(terms.test("gap >= 1.9 and action == stop")) == z3.unsat
    assert solver.check(terms.inputs["gap"] == other.inputs["gap"], terms.action != other.action) == z3.sat
    rows = [side.observation(solver.model()) for side in (terms, other)]
    assert sorted(xrl.Runner(ROVER).act(row) for row in rows) == ["go", "wait"]
    with pytest.raises(xrl.UnsupportedError, match="floats=True"):
        terms.test("2 * gap > 1")
    exact = xrl.to_z3(ROVER, floats=True)
    assert z3.Solver().check(exact.constraints, exact.test("2 * gap > 4 and action == stop")) == z3.unsat


def test_the_script_asks_about_counts_and_about_deadlines_within_its_ticks():
    lock = "feature wanted: bool; if last_action == take { give } elif wanted { take } else { idle };"
    spec = """whenever action == take then action == give within 1; whenever action == take then action == give within 0
        always count(action == take) <= 5; always count(action == take) <= 4; eventually wanted within 9"""
    assert cvc5_answers(xrl.export(xrl.parse(lock + spec), "smt2")) == ["unsat", "sat", "unsat", "sat", "sat"]
    for spec in ("eventually wanted within 10", "eventually always wanted"):
        with pytest.raises(xrl.UnsupportedError, match="only what 10 ticks can break"):
            xrl.export(xrl.parse(lock + spec), "smt2")
