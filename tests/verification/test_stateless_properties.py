"""Proofs about one tick, against brute force."""

import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from oracles.semantics import Oracle, behavior, every_input
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl
from xrl_rules.cli import heartbeat
from xrl_rules.testing.strategies.inputs import writers
from xrl_rules.testing.strategies.policy_text import SMALL, PolicyWriter
from xrl_rules.verification.engines import boxes


def give_up(*_):
    raise boxes.NeedsSolver


@pytest.fixture(params=["boxes", "solver"], scope="module")
def engine(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "solver":
            patch.setattr(boxes.Walker, "ends", give_up)
        yield


def verdicts(text, spec=None):
    return [result.verdict for result in xrl.verify(xrl.parse(text), spec)]


def brute_force(policy):
    oracles = [Oracle(policy, inputs) for inputs in every_input(policy)]
    admitted = [oracle for oracle in oracles if all(oracle.holds(test, {}) for test in policy.spec.assumptions)]
    broken = any(o.breaks(policy.spec.properties[0], action) for o in admitted for action in o.outcome()[1])
    return "refuted" if broken else "proved" if admitted else "vacuous"


@given(writers)
def test_verdicts_equal_brute_force(engine, writer):
    text = writer.policy(SMALL)
    for _ in range(4):
        policy = xrl.parse(text + "\n" + writer.spec())
        (result,) = xrl.verify(policy)
        assert result.verdict == brute_force(policy)
        assert bool(result) == (result.verdict == "proved")
        for tick in result.counterexample:
            oracle, action = Oracle(policy, tick.inputs), [*policy.actions, None].index(tick.action)
            action = -1 if tick.action is None else action
            assert tick.inputs in every_input(policy) and oracle.outcome()[1][action] == tick.chance
            assert oracle.breaks(policy.spec.properties[0], action)
            assert all(oracle.holds(test, {}) for test in policy.spec.assumptions)


@given(writers)
def test_diff_equals_brute_force(engine, writer):
    first = xrl.parse(writer.policy(SMALL))
    others = [
        replace(first, forbids=first.forbids[1:]),
        replace(first, default=0),
        xrl.parse(xrl.export(first, "rules")),
    ]
    for second in [*others, xrl.parse(PolicyWriter(writer.random).policy(SMALL))]:
        result = xrl.diff(first, second)
        assert result.equivalent == ([c for _, c in behavior(first)] == [c for _, c in behavior(second)])
        assert result.equivalent != bool(result.differences)
        for difference in result.differences:
            assert Oracle(first, difference.inputs).outcome()[1] != Oracle(second, difference.inputs).outcome()[1]


@pytest.mark.parametrize(
    ("declarations", "claim", "verdict"),
    [
        ("x: float64", "always x + 1 > x", "refuted"),
        ("x: float64 in [-1000, 1000]", "always x + 1 > x", "proved"),
        ("x: float64", "never x > 1 and x < 1.0000000000000002", "proved"),
        ("x: float32", "never x > 1 and x < 1.0000001", "proved"),
        ("x: float64", "never x > 1 and x < 1.0000001", "refuted"),
        ("x: float32", "never x == 0.1", "refuted"),
        ("x: float32", "never x + 0 == 0.1", "proved"),
        ("x: int", "never x > 2.1 and x < 2.9", "proved"),
        ("x: int in [0, 9]", "never 0.1 * x == 0.3", "proved"),
        ("x: int in [0, 9]", "never 0.1 * x == 0.30000000000000004", "refuted"),
        ("x, y: float64", "always x - y > 0 implies x > y", "proved"),
        ("x, y: float64", "always 2 * x - 2 * y <= 0 or 2 * x - 2 * y > 0", "refuted"),
        ("x, y: float64 in [0, 0.5]", "always x + y <= 1", "proved"),
        ("x: float64", "always x > 0 implies 0.25 * x > 0", "refuted"),
        ("x: float64 or missing", "always x <= 1 or x > 1 or x is missing", "proved"),
        ("x: float64 or missing", "always x != 1 or x == 1 or (x is missing and false)", "refuted"),
        ("x: float64", "assume x > 1; assume x < 0; always false", "vacuous"),
    ],
)
def test_proofs_hold_for_floats_and_not_only_for_reals(engine, declarations, claim, verdict):
    assert verdicts(f"feature {declarations}\n0", claim) == [verdict]


def test_a_threshold_that_scikit_learn_rounds_gives_no_false_proof(engine):
    model = DecisionTreeClassifier().fit([[1.8], [2.0]], [0, 1])
    (result,) = xrl.verify(xrl.from_sklearn(model), "always feat0 >= 1.9 implies action == 1")
    assert result.counterexample[-1].inputs == {"feat0": 1.9} and model.predict([[1.9]]) == 0


def test_a_counterexample_is_typed_round_and_names_its_rule(engine):
    policy = xrl.parse("""
        feature a, b: float32; feature count: int in [3, 9]; feature on: bool; feature mode: {x, y}
        feature lost: float64 or missing
        if a <= 0.5523 { stop } elif a <= 0.734 and on and mode == y and lost is missing { go } else { stop }""")
    (tick,) = xrl.verify(policy, "never action == go")[0].counterexample
    assert tick.inputs == {"a": 0.6, "b": 0, "count": 3, "on": True, "mode": "y", "lost": None}
    assert [type(value) for value in tick.inputs.values()] == [float, float, int, bool, str, type(None)]
    assert (tick.action, tick.rule, tick.notable) == ("go", 2, ("a", "on", "mode", "lost"))
    assert tick.rule_text == "IF a <= 0.734 AND on AND mode == y AND lost IS MISSING THEN action = go"


def test_a_rare_draw_and_an_unsafe_default_are_found(engine):
    (tick,) = xrl.verify(xrl.parse("choose a weight 999999999, b"), "never action == b")[0].counterexample
    assert float(tick.chance) == 1e-9
    policy = xrl.parse("feature wall: bool; forbid go when wall; default go; go")
    (tick,) = xrl.verify(policy, "never wall and action == go")[0].counterexample
    assert tick.rule is None and "default" in tick.rule_text


DEAD_SENSOR = "feature gap: float32 or missing; define near = gap < 1; if gap < 1 { stop } else { go }"


@pytest.mark.parametrize("spec", ["never gap < 1 and action == go", "always near implies action == stop"])
def test_a_dead_sensor_cannot_make_a_property_true(spec):
    with pytest.raises(xrl.XrlError, match=r"(?s)or gap is missing.*and gap is not missing"):
        verdicts(DEAD_SENSOR, spec)
    with pytest.raises(xrl.XrlError, match="may be missing"):
        xrl.export(xrl.parse(f"{DEAD_SENSOR}\n{spec}"), "smt2")


def test_both_rewrites_and_an_assumption_settle_a_missing_value():
    spec = "never (near or gap is missing) and action == go; never near and gap is not missing and action == go"
    assert verdicts(DEAD_SENSOR, spec) == ["refuted", "proved"]
    (result,) = xrl.verify(xrl.parse(DEAD_SENSOR), "assume gap is not missing; never near and action == go")
    assert result and result.assumptions == ("gap is not missing", "present (never missing): gap")


def test_an_assumption_that_rules_out_a_missing_value_says_so():
    (result,) = xrl.verify(xrl.parse(DEAD_SENSOR), "assume gap < 1; always action == stop")
    assert result and "present (never missing): gap" in result.assumptions


def test_warnings_name_an_impossible_premise_and_an_action_that_never_occurs(engine):
    policy = xrl.parse("actions a, b, c; feature x: int in [0, 5]; if x > 2 { a } else { b }")
    results = xrl.verify(
        policy, "always x > 7 implies action == b; never action == c; always x > 2 implies action == a"
    )
    assert [r.warnings for r in results] == [("the premise can never hold: x > 7",), ("the action c never occurs",), ()]


def test_no_property_is_an_error_and_not_an_empty_success():
    with pytest.raises(xrl.XrlError, match="no property"):
        xrl.verify(xrl.parse("a"))


def test_a_given_spec_leaves_the_policys_assumptions_behind():
    text = "feature x: int; if x > 3 { a } else { b }; assume x > 5; always action == a"
    assert verdicts(text) + verdicts(text, "always action == a") == ["proved", "refuted"]


def pigeonhole(holes):
    """A property that holds, and takes a solver far too long."""
    pigeons = range(holes + 1)
    apart = " and ".join(f"p{i} != p{j}" for i in pigeons for j in range(i))
    return f"feature {', '.join(f'p{i}' for i in pigeons)}: int in [1, {holes}]; 0; never {apart}"


def test_a_solver_that_gives_up_proves_nothing():
    (result,) = xrl.verify(xrl.parse(pigeonhole(16)), timeout=0.2)
    assert result.verdict == "unknown" and not result and "time" in result.reason


def test_ctrl_c_stops_a_proof(tmp_path):
    (tmp_path / "hard.xrl").write_text(pigeonhole(16))
    command = [sys.executable, "-m", "xrl_rules", "verify", tmp_path / "hard.xrl", "--timeout", "600"]
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=restore) as process:
        time.sleep(4)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 130 and not out and b"Traceback" not in err


def test_diff_compares_draws_as_distributions(engine):
    def same(first, second):
        return xrl.diff(xrl.parse(first), xrl.parse(second)).equivalent

    assert same("choose a, b weight 2", "choose b weight 3, a weight 2, b")
    assert not same("choose a, b weight 2", "choose a, b weight 3")
    assert not same("1", "true") and not same("1", '"1"')


def test_diff_knows_that_two_thresholds_can_be_one_split(engine):
    first, second = (xrl.from_sklearn(DecisionTreeClassifier().fit(x, [0, 1])) for x in ([[0.1], [0.3]], [[0], [0.4]]))
    assert xrl.diff(first, second).equivalent


def test_diff_matches_features_by_name_across_types(engine):
    single = xrl.parse("feature y: bool; feature x: float32 or missing; if x <= 0.5 { a } else { b }")
    result = xrl.diff(single, xrl.parse("IF x > 0.5 THEN action = b. ELSE action = a."))
    assert not result.equivalent and np.float32(result.differences[0].inputs["x"]) == 0.5
    result = xrl.diff(single, xrl.parse("IF x > 0.5000000298023224 THEN action = b. ELSE action = a."))
    assert result.equivalent and "float32 or missing" in result.assumptions[0]
    with pytest.raises(xrl.UnsupportedError, match="cannot compare 'x'"):
        xrl.diff(single, xrl.parse("feature x: {p, q}; a"))
    with pytest.raises(TypeError, match="equivalent"):
        bool(result)


def test_the_list_of_results_is_true_only_if_all_are_proved():
    policy = xrl.parse("actions a, b; a")
    assert xrl.verify(policy, "always action == a") and not xrl.verify(policy, "never action == b; never action == a")
    with pytest.raises(TypeError, match="expected a policy"):
        xrl.verify("policy.xrl")


def test_a_long_proof_says_what_it_is_working_on(cli, monkeypatch):
    monkeypatch.setattr(heartbeat, "FIRST_SECONDS", 0.01)
    monkeypatch.setattr(heartbeat, "LATER_SECONDS", 0.1)
    Path("hard.xrl").write_text(pigeonhole(16).replace("never", "property apart: never"))
    code, out, err = cli("verify", "hard.xrl", "--timeout", 2)
    assert code == 3 and " s: deciding apart" in err and "deciding" not in out
