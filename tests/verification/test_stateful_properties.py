"""Proofs and `lint` over many ticks, against exhaustive search."""

import itertools
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
import z3
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import xrl_rules as xrl
from xrl_rules.ir.policy import Spec
from xrl_rules.testing.strategies.inputs import policies, stateful_writers
from xrl_rules.verification import lint
from xrl_rules.verification.engines import model_checker

OUTCOMES = ["success", "failure", "running"]


def every_tick(runner, state):
    """Each way that a tick can go from this state: an input, the calls and outcomes, the tick, the new state."""
    for a, b, k in itertools.product([False, True], repeat=3):
        pending = [[]]
        while pending:
            choices, calls, used = pending.pop(), [], itertools.count()

            def pick(count, choices=choices, used=used, pending=pending):
                if (at := next(used)) == len(choices):
                    pending += [[*choices, other] for other in range(1, count)]
                    choices.append(0)
                return choices[at]

            def task(name, pick=pick, calls=calls):
                calls.append((name, OUTCOMES[pick(3)]))
                return calls[-1][1]

            runner._memory.state = state
            tick = runner.tick({"a": a, "b": b, "k": k}, task, timers=lambda _, pick=pick: pick(2))
            yield a, calls, tick, runner._memory.state


# Each is a property, and the same as a function from the past and this tick to the new past and whether it is broken.
def claims(first, second):
    def did(calls, name, outcome=None):
        return any(called == name and outcome in (None, given) for called, given in calls)

    return {
        f"never ticked({first}) and running({second})": lambda past, a, calls, tick: (
            past, did(calls, first) and did(calls, second, "running")),
        f"always ticked({second}) implies once succeeded({first})": lambda past, a, calls, tick: (
            (now := past or did(calls, first, "success")), did(calls, second) and not now),
        f"never halted({first}) and previously not running({first})": lambda past, a, calls, tick: (
            not did(calls, first, "running"), first in tick.halted and past),
        f"never failed({second}) and (not ticked({first}) since a and failed({first}))": lambda past, a, calls, tick: (
            (now := (a and did(calls, first, "failure")) or (past and not did(calls, first))),
            did(calls, second, "failure") and now),
    }  # fmt: skip


def shortest_violation(policy, monitor, ticks):
    frontier = seen = {(xrl.Runner(policy)._memory.state, False)}
    length = 0
    while frontier:
        length += 1
        steps = [(after, monitor(past, *rest)) for state, past in frontier for *rest, after in ticks(state)]
        if any(broken for _, (_, broken) in steps):
            return length
        frontier = {(after, past) for after, (past, _) in steps} - seen
        seen = seen | frontier
    return None


@settings(max_examples=settings.default.max_examples // 3)
@given(stateful_writers)
def test_verdicts_and_shortest_traces_equal_an_exhaustive_search(writer):
    text = writer.policy(2).replace("key k", "stable key k").replace("choose go, stop", "go")
    assume(2 <= len(writer.tasks) <= 4)
    policy, known = xrl.parse(text), {}
    runner = xrl.Runner(policy)

    def ticks(state):
        return known.get(state) or known.setdefault(state, list(every_tick(runner, state)))

    for claim, monitor in claims(*writer.random.sample(writer.tasks, 2)).items():
        (result,), length = xrl.verify(policy, claim, timeout=4), shortest_violation(policy, monitor, ticks)
        assert (result.verdict, len(result.counterexample)) == (("refuted", length) if length else ("proved", 0))
        runner.reset()
        for step in result.counterexample:
            answers = iter([event.outcome for event in step.events if event.outcome != "halted"])
            tick = runner.tick(
                step.inputs, lambda _, a=answers: next(a), timers=lambda _, a=answers: next(a) == "expired"
            )
            assert (tick.status, tick.action, list(answers)) == (step.status, step.action, [])


def result_of(text, **options):
    (result,) = xrl.verify(xrl.parse(text), **options)
    return result


COUNTER = "variable n: int in [0, 40] = 0; selector { set n = n + 1; task Alarm }\n"


@pytest.mark.usefixtures("solver_alone")
def test_a_deep_violation_is_found_and_never_called_proved():
    assert len(result_of(COUNTER + "never ticked(Alarm)").counterexample) == 41
    result = result_of(COUNTER + "never ticked(Alarm)", ticks=10)
    assert result.verdict == "bounded" and not result and "10 ticks" in result.reason


@pytest.mark.usefixtures("solver_alone")
def test_spacer_proves_what_induction_cannot(monkeypatch):
    text = "variable i, j: int in [0, 90] = 0; selector { when go: set i = i + 1, j = j + 1; check true }"
    text = text.replace("variable", "feature go: bool; variable") + "; never i == 20 and j == 25"
    assert result_of(text)
    monkeypatch.setattr("xrl_rules.verification.engines.induction.is_unreachable", lambda *_: False)
    assert result_of(text, ticks=8).verdict == "bounded"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("if last_action == a { b } else { a }; never action == a and previously action == a", "proved"),
        ("choose a, b; never action == a and last_action == b", "refuted"),
        ("actions a; a; always last_action == a", "refuted"),
        ("feature x: bool; if x { a } else { b }; always action == a implies once x", "proved"),
        ('feature x: bool; selector "top" { when x: a }; always failed(top) implies not x', "proved"),
        ("sequence { task A; task B }; assume not running(A); never halted(A)", "proved"),
        ("task A; assume failed(A) and running(A); never ticked(A)", "vacuous"),
        ("timeout seconds=5 { task A }; never halted(A)", "refuted"),
        ("pipeline { rate hz=1 { task A }; task B }; always ticked(B) implies ticked(A)", "refuted"),
        ("sequence { rate hz=1 { task A }; task B }; always ticked(B) implies ticked(A)", "proved"),
        (
            "key x: float64; sequence { task A; check x + 1 > x; task B }; always succeeded(A) implies ticked(B)",
            "refuted",
        ),
        ("key x: float32 in [0, 9]; sequence { set x = 0.1; check 2 * x > 0.2; task B }; always ticked(B)", "proved"),
        (
            "subtree S { task A }; sequence { use S as one; use S as two }; never ticked(two/A) and failed(one/A)",
            "proved",
        ),
        ("sequence { task Go as a; task Go as b }; always ticked(any(Go))", "proved"),
    ],
)
def test_a_verdict_over_time(text, verdict):
    assert result_of(text).verdict == verdict


def test_a_premise_that_never_holds_is_named():
    result = result_of("sequence { check false; task A }; always ticked(A) implies false")
    assert result and result.warnings == ("the premise can never hold: ticked(A)",)


DOOR = """feature near: bool
sequence memory "enter" { check not near; task Open; task Drive }
always ticked(Drive) implies once succeeded(Open); never ticked(Drive) and near"""


def test_a_counterexample_is_a_table_and_is_marked_on_the_picture(cli):
    Path("door.xrl").write_text(DOOR)
    code, out, _ = cli("verify", "door.xrl", "--picture", "door.dot")
    rows = [line.split() for line in out.splitlines() if line[:3] in ("  1", "  2")]
    assert code == 1 and [row[:4] for row in rows] == [["1", "near", "=", "false"], ["2", "near", "=", "true"]]
    check, drive = (
        next(line for line in Path("door.dot").read_text().splitlines() if name in line)
        for name in ("not near", "Drive")
    )
    assert "tick 1: succeeded" in check and "tick 2" not in check and "tick 2" in drive and "penwidth" in drive
    assert cli("verify", "door.xrl", "--json")[0] == 1


def test_the_script_for_a_tree_with_state_checks_its_first_ticks():
    assert z3.Z3_eval_smtlib2_string(z3.Context().ref(), xrl.export(xrl.parse(DOOR), "smt2")).split() == [
        "unsat",
        "sat",
    ]


def test_lint_finds_dead_nodes_constant_conditions_and_skipped_guards():
    policy = xrl.parse("""
        feature speed: int in [0, 9]; feature near: bool
        selector {
          when speed > 9: task Brake
          sequence memory "drive" { check not near; check speed >= 0; retry times=9 { task Go } }
          force_success { task Wait }
          sequence "spare" { task Never }
        }""")
    assert [(finding.kind, finding.text) for finding in xrl.lint(policy)] == [
        ("never ticked", "Brake"),
        ("never ticked", "spare"),
        ("never varies", "speed > 9 is never true, in when speed > 9: task Brake"),
        ("skipped guard", "a later step goes on although check not near under drive would stop it"),
        ("never varies", "speed >= 0 is never false, in check speed >= 0 under drive"),
    ]
    assert not xrl.lint(xrl.parse(DOOR.replace("memory ", ""))) and not xrl.lint(xrl.parse(COUNTER))


@settings(max_examples=40)
@given(policies(), st.booleans())
def test_lint_finds_the_same_by_a_walk_as_by_the_solver(policy, assuming):
    if assuming and policy.forbids and isinstance(policy.forbids[0].action, int):
        policy = replace(policy, spec=Spec((policy.forbids[0].test,)))
    found = xrl.lint(policy)
    with mock.patch.object(lint, "_answer_by_walking", return_value=None):
        assert xrl.lint(policy) == found


@pytest.mark.parametrize("summed", ["x + y", "x + n"])
def test_a_wide_int_may_be_copied_and_summed(summed):
    policy = xrl.parse(f"""
        variable m: int in [0, 5] = 0; feature n: int; feature x, y: float64 in [0, 1]; default b
        sequence {{ set m = n; if {summed} > 1.5 {{ a }} else {{ b }} }}""")
    assert [result.verdict for result in xrl.verify(policy, "never m > 5; never action == a")] == ["proved", "refuted"]
    assert xrl.lint(policy) == []


def test_lint_needs_no_solver_for_a_large_tree(monkeypatch):
    monkeypatch.delattr(model_checker, "ModelChecker")
    arms = " el".join(f"if x <= {at - 7 * (at == 500)} {{ {at} }}" for at in range(1000))
    findings = xrl.lint(xrl.parse(f"assume x <= 998; {arms}"))
    texts = {finding.text.partition(",")[0] for finding in findings}
    assert texts == {"x <= 493 is never true", "x <= 998 is never false", "rule 501 (500)", "rule 1000 (999)"}


def test_the_runner_keeps_state_until_it_is_reset(cli):
    runner = xrl.Runner(policy := xrl.parse("feature x: bool; if x and last_action != a { a } else { b }"))
    assert [runner.act([True]), runner.explain([True]).action, runner.act([True]), runner.act([True])] == list("abba")
    runner.reset()
    assert runner.act([True]) == "a"
    for job in (lambda: runner.predict([[True]]), lambda: xrl.simplify(policy), lambda: xrl.to_z3(policy)):
        with pytest.raises(xrl.UnsupportedError, match="without state.*last_action"):
            job()
    xrl.save(policy, "flip.xrl")
    Path("rows.csv").write_text("x\n1\n1\n1\n")
    assert cli("run", "flip.xrl", "rows.csv")[1].split() == ["action", "a", "b", "a"]


@pytest.mark.parametrize(("tasks", "message"), [(None, "calls the task 'Open'"), (lambda _: True, "'Open' gave True")])
def test_a_task_needs_an_outcome(tasks, message):
    with pytest.raises(xrl.InputError, match=message):
        xrl.Runner(xrl.parse(DOOR)).tick([False], tasks)


@given(stateful_writers)
def test_the_outline_and_the_picture_name_every_task(writer):
    policy = xrl.parse(writer.policy(3))
    outline, picture = xrl.export(policy, "rules"), xrl.exporters.export_bytes(policy, "dot", max_nodes=999).decode()
    assert all(f"run the task {name}\n" in outline and f'"{name}\\n"' in picture for name in writer.tasks)


def formulas(random, depth):
    """A formula as text, and as a function from a trace of `a` to its truth in each tick."""
    kind = random.choice(["not", "once", "previously", "since", "and", "or"]) if depth else "a"
    if kind == "a":
        return "a", lambda trace: list(trace)
    (left, first), (right, second) = (formulas(random, random.randrange(depth)) for _ in range(2))

    def truths(trace):
        p, q, ticks = first(trace), second(trace), range(len(trace))
        return {
            "not": [not p[t] for t in ticks],
            "once": [any(p[: t + 1]) for t in ticks],
            "previously": [t > 0 and p[t - 1] for t in ticks],
            "since": [any(q[s] and all(p[s + 1 : t + 1]) for s in range(t + 1)) for t in ticks],
            "and": [p[t] and q[t] for t in ticks],
            "or": [p[t] or q[t] for t in ticks],
        }[kind]

    return f"({left} {kind} {right})" if kind in ("since", "and", "or") else f"{kind} {left}", truths


@given(st.randoms(use_true_random=True))
def test_nested_and_repeated_operators_mean_what_they_do_on_a_trace(random):
    (inner, first), (other, second) = formulas(random, 3), formulas(random, 3)
    claim = f"once not {inner} and {other} and ({inner} or previously {inner})"

    def breaks(trace):
        p = first(trace)
        return not all(p) and second(trace)[-1] and any(p[-2:])

    traces = (trace for length in range(1, 8) for trace in itertools.product([False, True], repeat=length))
    assert len(result_of(f"feature a: bool; task T; never {claim}").counterexample) == len(
        next(filter(breaks, traces), ())
    )
