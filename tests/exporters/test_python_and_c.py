"""The Python and C exports, beyond the conformance suite: state, input checks, clocks, and users' own builds."""

import math
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import xrl_rules as xrl
from xrl_rules.exporters.codegen import structure
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.language.spelling import quote_text
from xrl_rules.testing import CompiledC, Outcomes, assert_export_agrees, policies
from xrl_rules.testing.inputs.stimuli import OUTCOMES
from xrl_rules.testing.subjects.compiled import FLAGS, compile_library

EXAMPLES = Path(__file__).parents[2] / "examples"
WAREHOUSE = xrl.load(EXAMPLES / "warehouse.xrl")
FEW = settings(max_examples=settings.default.max_examples // 6)


def in_python(policy, *arguments, **options):
    return controller_class(xrl.export(policy, "python"))(*arguments, **options)


def in_c(policy, *arguments):
    return CompiledC(policy, *arguments, flags=("-O0",))


@FEW
@given(policies(memory=True), st.integers(0, 2**64), st.sampled_from([0, 1, structure.MAX_NESTING]))
def test_every_kind_of_node_ticks_as_in_the_runner(policy, seed, max_nesting):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(structure, "MAX_NESTING", max_nesting)  # so that small trees have jumps too
        subjects = xrl.Runner(policy, seed, stream=3), in_python(policy, seed, stream=3), in_c(policy, seed, 3)

    def story(subject):
        random, told = Random(seed), []

        def task(name):
            if random.random() < 0.2:
                subject.blackboard["k"] = random.random() < 0.5
            told.append(name)
            return random.choice(OUTCOMES)

        hooks = {"halts": lambda name: told.append(f"halt {name}"), "timers": lambda _: random.random() < 0.4}
        for number in range(60):
            if number == 40:
                subject.reset()
            tick = subject.tick(
                {name: random.random() < 0.5 for name in "abk"[: 2 if number % 4 else 3]}, task, **hooks
            )
            action, status = (tick.action, tick.status) if isinstance(subject, xrl.Runner) else (tick, subject.status)
            told.append((action, status, dict(subject.blackboard)))
        return told

    assert story(subjects[1]) == story(subjects[0]) == story(subjects[2])


@pytest.mark.parametrize("format", ["python", "c"])
def test_long_lists_of_rules_and_steps_compile(format):
    rules = "; ".join(f"when x == {at} and (y < {at} or y > {2 * at}): {'ab'[at % 2]}" for at in range(150))
    arms = "\nelif ".join(f"x == {at} {{ check y > {at} }}" for at in range(150))
    for tree in (f"selector {{ {rules} }}", f"sequence {{ if {arms}; choose a, b }}"):
        assert_export_agrees(xrl.parse(f"feature x, y: int; {tree}"), format, ticks=30)


KINDS = xrl.parse("""
    feature f: float32 in [0, 2]; feature d: float64 or missing; feature n: int in [0, 9]; feature e: {lo, hi}
    feature unread: bool
    if f <= 0.1 { a } elif d <= 0.1 { b } elif n > 4 { c } elif e == hi { d } else { e }""")
ODD = [None, math.nan, math.inf, -1, 0.1, 2.0000001, 2.5, 7, True, "1", "hi", b"x", [1], 10**400, pd.NA, 1j]
ODD += [np.float16(0.1), np.float32(0.1), np.float64(0.1), np.int8(1), np.bool_(True)]


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except ValueError:
        return "refused"


@pytest.mark.parametrize("make", [in_python, in_c])
def test_a_value_is_refused_just_where_the_runner_refuses_it(make):
    controller, runner, usual = make(KINDS), xrl.Runner(KINDS), [1.0, 1.0, 1, "lo", False]
    rows = [[*usual[:at], value, *usual[at + 1 :]] for at in range(5) for value in ODD]
    expected = [outcome(runner.act, row) for row in rows]
    assert [outcome(controller.tick, row) for row in rows] == expected
    assert set(expected) == {"refused", *"abcde"} and set(expected[-len(ODD) :]) == {"e"}


def test_an_observation_takes_any_of_the_usual_forms():
    tick, row = in_python(KINDS).tick, [1, 0.1, 0, 1, 0]
    named = dict(zip(["f", "d", "n", "e", "unread"], row, strict=True))
    arrays = [np.array(row, kind) for kind in ("f8", "f4", ">f8", "f2", object)]
    forms = [row, tuple(row), named, pd.Series(named), pd.Series(row), np.repeat(row, 2)[::2], *arrays]
    for form in forms:
        assert tick(form) == tick(form) == xrl.Runner(KINDS).act(form)
    tick(np.array(row))
    for wrong, message in [
        (row[1:], "4 values"),
        (np.zeros(6), "6 values"),
        (np.zeros((5, 5)), "one row"),
        ({}, "'f'"),
    ]:
        with pytest.raises(ValueError, match=message):
            tick(wrong)


@pytest.mark.parametrize("make", [in_python, in_c])
def test_a_refused_tick_calls_nothing_and_does_not_count(make):
    policy = xrl.parse("feature x: int in [0, 1]; sequence memory { task A; check x > 0; task B; choose a, b, c }")
    controller, calls = make(policy, 5), []
    with pytest.raises(ValueError, match="'x'"):
        controller.tick([7], lambda name: calls.append(name) or "success")
    with pytest.raises(ValueError, match="'A'"):
        controller.tick([1], lambda _: "done")
    runner = xrl.Runner(policy, 5)
    assert calls == []
    assert [controller.tick([1], Outcomes({})) for _ in range(9)] == [
        runner.tick([1], Outcomes({})).action for _ in range(9)
    ]


def test_actions_and_tasks_can_be_bound():
    done = []
    policy = xrl.parse("actions 1, true; feature x: bool; if x { 1 } else { true }")
    controller = in_python(policy, bindings={True: lambda: done.append("true")})
    assert [controller.tick([x]) for x in (1, 0, 1)] == [1, True, 1] and done == ["true"]
    policy = xrl.parse("sequence { task Move as left; task Move as right }")
    controller = in_python(policy, bindings={"left": lambda: "success", "Move": lambda: "running"})
    assert (controller.tick(), controller.status, controller.ticked) == (None, "running", ["left", "right"])
    with pytest.raises(ValueError, match="cannot bind 'Mvoe'"):
        in_python(policy, bindings={"Mvoe": print})


TIMERS = xrl.parse("""
    policy timers
    selector { timeout seconds=3 { task A }; pipeline { rate hz=0.25 { delay seconds=2 { task B } }; task C } }""")
MAIN = """
#include <stdio.h>
#define timers_declarations_only
#include "timers.c"
static double now(void *context) { return *(int *)context; }
static int tick(void *context, int task) {
    printf("%s ", timers_name_of_task(task));
    return task == timers_task_B ? timers_success : *(int *)context % 9 < 6 ? timers_running : timers_failure;
}
int main(void) {
    int second;
    timers_hooks hooks = {NULL, tick, NULL, now, NULL};
    timers_state state;
    hooks.context = &second;
    timers_start(&state, 0, 0);
    for (second = 0; second < 60; second++) printf("%d\\n", timers_tick(&state, NULL, &hooks).status);
    return 0;
}
"""


def test_timers_follow_the_clock_as_in_py_trees(tmp_path, monkeypatch):
    def story(controller):
        for second in range(60):
            monkeypatch.setattr(time, "monotonic", lambda second=second: second)
            controller.clock, outcome = time.monotonic, "running" if second % 9 < 6 else "failure"
            controller.tick(tasks=Outcomes({"A": [outcome], "C": [outcome]}))
            status = controller.root.status.value.lower() if hasattr(controller, "root") else controller.status
            yield " ".join([*controller.ticked, str(["failure", "success", "running"].index(status))])

    expected = list(story(xrl.to_py_trees(TIMERS)))
    assert list(story(in_python(TIMERS))) == expected and any("B" in line for line in expected)
    monkeypatch.undo()
    xrl.save(TIMERS, tmp_path / "timers.c")
    (tmp_path / "main.c").write_text(MAIN)
    subprocess.run(["cc", *FLAGS, "main.c", "timers.c", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "main"], text=True).splitlines() == expected


def test_the_c_file_needs_no_library_and_has_no_writable_data(tmp_path):
    for policy in (WAREHOUSE, TIMERS, xrl.load(EXAMPLES / "navigate.xml")):
        xrl.save(policy, tmp_path / "p.c")
        strict = ["-Wconversion", "-Wshadow", "-Wmissing-prototypes", "-O2", "-fno-pic", "-fno-stack-protector"]
        subprocess.run(["cc", *FLAGS, *strict, "-c", "p.c"], cwd=tmp_path, check=True)
        symbols = subprocess.check_output(["nm", "-P", "p.o"], cwd=tmp_path, text=True).splitlines()
        assert {line.split()[1] for line in symbols} <= set("Ttr")


def test_c_never_fuses_a_product_with_a_sum():
    """Unfused, 0.1 * 10 rounds to 1 and the sum is 0. Fused, it is 5.6e-17."""
    policy = xrl.parse("feature x, y: float64; if 0.1 * x - y > 0 { fused } else { apart }")
    has_fma = " fma " in Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else False
    assert CompiledC(policy, flags=("-ffp-contract=fast", *["-mfma"] * has_fma)).tick([10, 1]) == "apart"
    with pytest.raises(xrl.XrlError, match="fast math"):
        compile_library(xrl.export(policy, "c"), "-ffast-math")


def test_the_python_module_needs_only_the_standard_library(tmp_path):
    xrl.save(WAREHOUSE, tmp_path / "plain.py", "python")
    xrl.save(TIMERS, tmp_path / "timed.py", "python")
    script = "import plain, timed; print(plain.Controller().tick([0, None, 0, 0, 0, 0]))\n"
    script += "c = timed.Controller(); c.tick(tasks=lambda name: 'success'); print(c.status)"
    assert subprocess.check_output([sys.executable, "-ESc", script], cwd=tmp_path, text=True) == "stop\nsuccess\n"


@pytest.mark.parametrize("name", ["<script>", "*/", '"""', "=1+1", "a|b", "??/", "9", "\\\n#error"])
def test_any_text_can_name_a_policy_a_task_a_timer_a_key_or_a_member(name):
    bare, text = quote_text(name, "`"), quote_text(name)
    policy = xrl.parse(f"""policy {bare}; key {bare}: {{{text}, other}}
        sequence memory {{ check {bare} == other; timeout seconds=1 {text} {{ task {bare} }}; set {bare} = {text} }}""")
    for format in ("python", "c"):
        assert assert_export_agrees(policy, format, ticks=40).tasks == (1, 1)


def test_a_build_that_cannot_be_loaded_is_refused():
    with pytest.raises(xrl.UnsupportedError, match="cannot load what"):
        CompiledC(WAREHOUSE, flags=("-c", "-O0"))
