"""A tick that is refused, or that fails half way, leaves no trace in any executor."""

import subprocess
from contextlib import suppress
from random import Random

import py_trees
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from py_trees.common import Status

import xrl_rules as xrl
from xrl_rules import testing
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.testing.inputs.stimuli import OUTCOMES
from xrl_rules.testing.subjects.compiled import FLAGS

EXECUTORS = {
    "runner": xrl.Runner,
    "python": lambda policy, seed=0: controller_class(xrl.export(policy, "python"))(seed),
    "c": lambda policy, seed=0: testing.CompiledC(policy, seed, flags=("-O0",)),
    "py_trees": xrl.to_py_trees,
}
FEW = settings(max_examples=settings.default.max_examples // 3)
DRIVE = xrl.parse("""
    feature estop: bool; feature temp: int in [0, 90]
    sequence { check not estop; parallel { task Drive; check temp < 80; task Log } }""")


@pytest.fixture(params=EXECUTORS)
def make(request):
    return EXECUTORS[request.param]


class Broken(Exception):
    pass


def play(executor, observation, seed, breaks_at=None):
    """One tick with seeded tasks, some of which write a key. The call numbered `breaks_at` raises or gives nothing.

    It gives the calls and halts in order, and the action, the status and the keys; or None for those after an error.
    """
    random, events = Random(seed), []

    def task(name):
        if random.random() < 0.2 and "k" in executor.blackboard:
            executor.blackboard["k"] = random.random() < 0.5
        breaks = breaks_at == sum(event != "halted" for _, event in events)
        events.append((name, None if breaks else random.choice(OUTCOMES)))
        if breaks and seed % 2:
            raise Broken
        return events[-1][1]

    with suppress(ValueError, Broken):
        tick = executor.tick(observation, task, halts=lambda name: events.append((name, "halted")))
        action, status = (tick.action, tick.status) if isinstance(executor, xrl.Runner) else (tick, executor.status)
        return events, (action, status, dict(executor.blackboard))
    return events, None


def observations(random, spoiled):
    """Forty observations for a policy with memory. That share of their values is outside the domain."""
    for number in range(40):
        names = "abk" if number == 0 or random.random() < 0.5 else "ab"
        yield {name: 7 if number and random.random() < spoiled else random.random() < 0.5 for name in names}


def with_long_timers(policy):
    """No timer runs out within a test."""
    return xrl.parse(xrl.export(policy, "xrl").replace("seconds=9", "seconds=9000").replace("hz=0.1", "hz=0.0001"))


@FEW
@given(testing.policies(memory=True).map(with_long_timers), st.integers(0, 2**32))
def test_a_run_with_refused_ticks_equals_the_run_without_them(policy, seed):
    ticks = list(enumerate(observations(Random(seed), spoiled=0.2), seed))
    stories = []
    for make in EXECUTORS.values():
        executor = make(policy, seed)
        stories.append([play(executor, observation, number) for number, observation in ticks])
    assert all(story == stories[0] for story in stories)
    assert all(events == [] for events, result in stories[0] if result is None)
    completed = [(tick, told) for tick, told in zip(ticks, stories[0], strict=True) if told[1] is not None]
    clean = xrl.Runner(policy, seed)
    assert all(play(clean, observation, number) == told for (number, observation), told in completed)


@FEW
@given(testing.policies(memory=True).map(with_long_timers), st.integers(0, 2**32))
def test_a_tick_whose_task_fails_halts_what_it_started_and_leaves_no_other_trace(policy, seed):
    random, running = Random(seed), set()
    executors, clean = [make(policy, seed) for make in EXECUTORS.values()], xrl.Runner(policy, seed)
    for number, observation in enumerate(observations(random, spoiled=0), seed):
        breaks_at = random.choice([None, None, 0, 1, 2])
        told, *others = (play(executor, observation, number, breaks_at) for executor in executors)
        assert all(other == told for other in others)
        events, result = told
        last_events = dict(events)
        left_running = {name for name, event in last_events.items() if event in ("running", None)}
        if result is None:
            assert left_running <= running
        else:
            assert play(clean, observation, number) == told
            running = running.difference(last_events) | left_running


@FEW
@given(testing.policies(), st.integers(0, 2**32))
def test_a_refused_tick_without_state_uses_no_draw(policy, seed):
    random = Random(seed)
    rows = [[random.choice([0, 1, 0, 1, 0, 1, 9]) for _ in policy.features] for _ in range(40)]

    def completed(tick, rows):
        for row in rows:
            with suppress(ValueError):
                result = tick(row)
                yield row, getattr(result, "action", result)

    stories = [list(completed(make(policy, seed).tick, rows)) for make in EXECUTORS.values()]
    clean = list(completed(xrl.Runner(policy, seed).tick, [row for row, _ in stories[0]]))
    assert all(story == clean for story in stories)


@pytest.mark.parametrize("observation", [{"estop": False, "temp": 95}, {"estop": False}, [False]])
def test_a_refused_input_starts_no_task(make, observation):
    assert play(make(DRIVE), observation, 0) == ([], None)


def test_a_value_that_cannot_be_read_does_not_keep_a_task_from_being_halted(make):
    executor, halted = make(DRIVE), []
    executor.tick({"estop": False, "temp": 20}, lambda _: "running")
    executor.tick({"estop": True, "temp": 95}, halts=halted.append)
    assert halted == ["Drive", "Log"]


def test_a_refused_input_halts_no_task(make):
    policy = xrl.parse("feature near: bool; feature x: int in [0, 1]; if not near { task Drive } else { check x > 0 }")
    executor = make(policy)
    executor.tick([False, 0], lambda _: "running")
    assert play(executor, [True, 7], 0) == ([], None)
    assert play(executor, [True, 1], 0)[0] == [("Drive", "halted")]


def test_a_refused_input_changes_no_variable_and_no_key(make):
    policy = xrl.parse("""feature x: int in [0, 1]; key given, written: int = 0; variable n: int in [0, 3] = 0
        sequence { set n = n + 1, written = 5; check x >= 0; if n == 1 { first } else { later } }""")
    executor = make(policy)
    assert play(executor, {"x": 7, "given": 3}, 0) == ([], None)
    assert executor.blackboard == {"given": 0, "written": 0}
    assert play(executor, {"x": 0}, 0)[1] == ("first", "running", {"given": 0, "written": 5})


def test_an_unset_key_is_refused_ahead_only_if_nothing_can_write_it(make):
    text = "key ok: bool; sequence { task Plan; check ok; go }"
    assert play(make(xrl.parse("stable " + text)), {}, 0) == ([], None)
    executor = make(xrl.parse(text))
    executor.tick({}, lambda _: executor.blackboard.update(ok=True) or "success")
    assert executor.blackboard == {"ok": True}
    executor = make(xrl.parse("stable " + text.replace("check ok", "set ok = true; check ok")))
    executor.tick({}, lambda _: "success")
    assert executor.blackboard == {"ok": True}


@pytest.mark.parametrize("name", ["runner", "python", "py_trees"])
@pytest.mark.parametrize(("estop", "halted"), [(True, ["Drive", "Log"]), (False, [])])
def test_halts_that_nobody_heard_are_listed_by_the_next_tick(name, estop, halted):
    executor = EXECUTORS[name](DRIVE)
    with pytest.raises(ValueError, match="'Log' gave None"):
        executor.tick([False, 20], {"Drive": "running"}.get)
    tick = executor.tick([estop, 20], lambda _: "running")
    assert (tick or executor).halted == halted


def test_a_tree_of_your_own_around_the_root_gets_whole_ticks_too():
    class Faulty(py_trees.behaviour.Behaviour):
        def update(self):
            raise Broken

    motors = py_trees.behaviours.Running("motors")
    controller = xrl.to_py_trees(DRIVE, bindings={"Drive": motors, "Log": Faulty("log")})
    outer = py_trees.composites.Sequence("outer", False, [controller.root])
    controller.observe([False, 20])
    with pytest.raises(Broken):
        outer.tick_once()
    assert controller.halted == ["Drive", "Log"]
    assert motors.status == controller.root.status == Status.INVALID


KEYS_IN_C = """
#include <stdio.h>
#include "policy.c"
int main(void) {
    double inputs[policy_inputs] = {7};
    policy_state state;
    policy_result result;
    policy_start(&state, 0, 0);
    result = policy_tick(&state, inputs, NULL);
    printf("%s %g", result.refused, state.keys[policy_key_count]);
    return 0;
}
"""


@pytest.mark.parametrize(("last", "printed"), [("go", "x 1"), ("timeout seconds=1 { go }", "hooks->now 1")])
def test_c_puts_its_keys_back_and_refuses_timers_without_a_clock(tmp_path, last, printed):
    text = f"feature x: bool; key count: int = 1; sequence {{ set count = 2; check x; {last} }}"
    xrl.save(xrl.parse(text), tmp_path / "policy.c")
    (tmp_path / "main.c").write_text(KEYS_IN_C)
    subprocess.run(["cc", *FLAGS, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "main"], text=True) == printed


@pytest.mark.parametrize(("method", "test"), [("predict", "x"), ("run", "x"), ("run", "x and last_action != a")])
def test_a_batch_that_fails_half_way_does_not_count(method, test):
    policy = xrl.parse(f"feature x: bool; if {test} {{ choose a, b, c }} else {{ d }}")
    runner, rows = xrl.Runner(policy), [[True]] * 30
    with pytest.raises(xrl.InputError, match="row 30"):
        getattr(runner, method)([*rows, [7]])
    assert list(getattr(runner, method)(rows)) == list(map(xrl.Runner(policy).act, rows))


def test_explain_sees_what_a_task_writes_and_keeps_none_of_it():
    runner = xrl.Runner(xrl.parse("key found: bool = false; sequence { task Look; if found { grab } else { wait } }"))
    assert runner.explain({}, lambda _: runner.blackboard.update(found=True) or "success").action == "grab"
    assert runner.blackboard == {"found": False}


class Hasty:
    """A port of `DRIVE` that calls its task before it looks at the temperature."""

    def __init__(self):
        self.runner = xrl.Runner(DRIVE)

    def tick(self, observation, tasks):
        if observation["estop"] is False and observation["temp"] not in range(91):
            tasks("Drive")
        return self.runner.tick(observation, tasks)


class Forgetful(Hasty):
    """A port of `DRIVE` that loses its memory at a refusal."""

    def tick(self, observation, tasks):
        try:
            return self.runner.tick(observation, tasks)
        except ValueError:
            self.runner.reset()
            raise


@pytest.mark.parametrize(("subject", "message"), [(Hasty, "Drive before it refuses"), (Forgetful, "halts|task calls")])
def test_the_harness_finds_a_refusal_that_leaves_a_trace(subject, message):
    testing.assert_agrees(DRIVE, subject, ticks=500)
    with pytest.raises(AssertionError, match=message):
        testing.assert_agrees(DRIVE, subject, refusals=True, ticks=2000)
