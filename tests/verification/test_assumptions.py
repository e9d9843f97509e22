"""No proof rests on an assumption that it does not list, or holds because the assumptions end every run."""

import pytest
import z3

import xrl_rules as xrl
from xrl_rules.errors import Undecided
from xrl_rules.verification.runs import PolicyRuns

GO = "actions stop, go; feature b: bool; go"
CORRIDOR = """world corridor
state battery: int in [0, 9]
state pos: int in [0, 20]
input gust: bool
start battery == 3 and pos == 0
next battery = battery - 1 when action == go and battery > 0
next pos = pos + 1 when action == go and battery > 0 and not gust
"""
COUNTER = "feature b: bool; variable n: int in [0, 9] = 0; sequence { force_success { set n = n + 1 }; task A }"


def results(policy, spec=None, world=None):
    return {result.name: result for result in xrl.verify(xrl.parse(policy), spec, world)}


def verdicts(policy, spec=None, world=None):
    return [result.verdict for result in results(policy, spec, world).values()]


@pytest.mark.parametrize("claim", ["eventually false", "never n == 5", "always n < 3"])
@pytest.mark.parametrize(
    "assumption",
    [
        "assume n < 3",
        "assume not previously previously true",
        "assume b; assume previously b implies not b",
        "assume n > 2 implies not ticked(A)",
    ],
)
def test_assumptions_that_end_every_run_prove_nothing(assumption, claim):
    (result,) = xrl.verify(xrl.parse(COUNTER), f"{assumption}; {claim}")
    assert result.verdict == "vacuous" and "end every run" in result.reason


def test_assumptions_that_end_only_some_runs_are_listed():
    (result,) = xrl.verify(xrl.parse(COUNTER.replace("set n", "when b: set n")), "assume n < 3; never n == 5")
    assert result and "n < 3" in result.assumptions


@pytest.mark.usefixtures("solver_alone")
def test_assumptions_that_may_end_every_run_later_prove_nothing_either():
    (result,) = xrl.verify(xrl.parse(COUNTER.replace("9", "900")), "assume n < 500; never n == 600", ticks=12)
    assert result.verdict == "bounded" and "may end every run" in result.reason


@pytest.mark.parametrize("assumption", ["b", "not running(A)", "previously b implies not b"])
def test_an_assumption_about_inputs_needs_no_loop_through_a_long_count(assumption):
    assert xrl.verify(xrl.parse(COUNTER.replace("9", "900")), f"assume {assumption}; always n > 0", ticks=5)


def test_ruling_out_every_outcome_of_a_later_task_ends_every_run():
    policy = "variable n: int in [0, 2] = 0; selector { set n = n + 1; task A }"
    spec = "assume not running(A) and not failed(A) and not succeeded(A); never ticked(A)"
    assert verdicts(policy, spec) == ["vacuous"]


def test_a_world_cannot_assume_its_way_out_of_a_flat_battery():
    world = CORRIDOR.replace(" and battery > 0", "") + "assume battery > 0; eventually pos == 20; eventually false"
    found = {name: result.verdict for name, result in results(GO, world=world).items()}
    assert found == {
        "eventually pos == 20": "unknown",
        "eventually false": "unknown",
        "always battery > 0": "refuted",
        "ranges": "refuted",
    }


@pytest.mark.parametrize("assumption", ["battery > 0", "battery > 0 or gust and not gust", "gust and battery > 0"])
def test_an_assumption_about_state_is_proved_and_not_given(assumption):
    claim, assumed, ranges = results(GO, world=f"{CORRIDOR}assume {assumption}; never battery == 0").values()
    assert (claim.verdict, assumed.verdict, ranges.verdict) == ("refuted", "refuted", "proved")
    assert not any("battery" in text for text in claim.assumptions)


def test_an_assumption_about_inputs_is_given_and_listed():
    claim = "eventually pos == 3"
    assert results(GO, claim, CORRIDOR)[claim].verdict == "refuted"
    calm = results(GO, claim, CORRIDOR + "assume not gust")[claim]
    assert calm and "not gust" in calm.assumptions


def test_a_start_and_an_assumption_can_end_every_run_together():
    world = CORRIDOR + "start gust; assume not previously gust"
    assert verdicts(GO, "never pos == 1", world) == ["vacuous", "vacuous"]


BLIND = "actions stop, go; feature range: int in [0, 9] or missing; if range <= 1 { stop } else { go }"
WALL = """world wall
state d: int in [0, 9]
start d == 5
sense range = d
next d = d - 1 when action == go and d > 0
property no_crash: never d == 0
"""


def test_a_sensor_that_may_be_missing_fails_in_a_world_too():
    crash = results(BLIND, world=WALL)["no_crash"]
    assert crash.verdict == "refuted" and crash.counterexample[-2].inputs["range"] is None
    assert results(BLIND.replace("range <= 1", "range <= 1 or range is missing"), world=WALL)["no_crash"]
    trusting = results(BLIND, world=WALL + "assume range is not missing")["no_crash"]
    assert trusting and "range is not missing" in trusting.assumptions


def test_a_bool_sensor_can_fail_as_well():
    policy = "actions stop, go; feature near: bool or missing; if near { stop } else { go }"
    assert results(policy, world=WALL.replace("range = d", "near = d <= 1"))["no_crash"].verdict == "refuted"


def test_a_proof_in_a_world_lists_the_stable_keys():
    policy = "stable key k: bool; actions go; sequence { check k; task A; check k; go }"
    claim = "always succeeded(A) implies action == go"
    result = results(policy, claim, "world w; state s: bool")[claim]
    assert result and "stable (no task writes it): k" in result.assumptions


@pytest.mark.parametrize("low", [5_000_000_000_000_000, -5_000_000_000_000_009])
def test_a_range_far_from_zero_is_checked_like_any_other(low):
    world = f"world clock; state t: int in [{low}, {low + 9}]; state n: bool; start not n; next n = true; never n\n"
    with pytest.raises(xrl.ParseError, match="never within the range of t"):
        results(GO, world=world + "next t = 0")
    assert verdicts(GO, world=world + "next t = 0 when action == go") == ["unknown", "refuted"]


def test_a_measure_that_overflows_does_not_count_as_falling():
    world = "world w; state x, y: int in [5, 9]"
    assert verdicts(GO, "eventually x == 0 decreases 1e308 * x - 1e308 * y", world)[0] == "refuted"


def test_a_warning_that_cannot_be_decided_says_so(monkeypatch):
    def give_up(*_):
        raise Undecided("the solver ran out of time")

    monkeypatch.setattr(PolicyRuns, "can_hold", give_up)
    (result,) = xrl.verify(xrl.parse(GO), "always b implies action == go")
    assert result.warnings[0] == "it is not known whether the premise can hold: b"


def test_the_script_for_a_tree_with_state_shows_that_every_run_ends():
    script = xrl.export(xrl.parse(f"{COUNTER}; assume n < 3; never n == 5"), "smt2")
    assert "; assume n < 3" in script
    assert z3.Z3_eval_smtlib2_string(z3.Context().ref(), script).split() == ["unsat", "unsat"]


def test_lint_names_the_assumptions_that_a_finding_rests_on():
    (finding, _) = xrl.lint(xrl.parse("feature x: int; if x > 5 { a } else { b }; assume x < 3"))
    assert finding.assumptions == ("x < 3",) and "assuming x < 3" in str(finding)


@pytest.mark.parametrize("policy", ["feature x: int; a; assume x > 1 and x < 0", COUNTER + "; assume n < 3"])
def test_lint_proves_nothing_from_assumptions_that_end_every_run(policy):
    (finding,) = xrl.lint(xrl.parse(policy))
    assert finding.kind == "undecided" and "assumptions" in finding.text


def test_a_given_spec_names_the_own_properties_that_it_leaves_out():
    policy = xrl.parse("actions a, b; feature x: bool; a; property wrong: never action == a; never action == b")
    assert xrl.verify(policy).unchecked == ()
    assert xrl.verify(policy, "property right: never action == b").unchecked == ("wrong",)
    narrower = xrl.verify(policy, "assume x; never action == b")
    assert narrower.unchecked == ("wrong", "never action == b")
    assert "not checked  the policy's own property wrong" in str(narrower)


def test_a_start_that_narrows_an_input_is_listed():
    found = results(GO, "always once b", CORRIDOR + "start b")["always once b"]
    assert found and found.assumptions == ("the world is corridor", "in the first tick: b", "b is any bool")


@pytest.mark.parametrize("assumption", ["n < 1000", "n > 0 and b", "last_action == none"])
def test_an_assumption_about_state_that_holds_anyway_needs_no_loop_through_a_long_count(assumption):
    assert xrl.verify(xrl.parse(COUNTER.replace("9", "900")), f"assume {assumption}; always n > 0", ticks=5)
