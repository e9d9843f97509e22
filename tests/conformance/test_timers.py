"""Timers follow the clock by default in every executor, and rows of a table need a period."""

import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import xrl_rules as xrl
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.testing import CompiledC, Outcomes, policies

TIMEOUT = xrl.parse("feature b: bool; selector { timeout seconds=0.01 { drive }; stop }")
BLINKING = "feature on: bool; selector { when on: timeout seconds=0.3 { lit }; dark }"


def test_a_timeout_expires_by_default():
    python = controller_class(xrl.export(TIMEOUT, "python"))()
    ticks = [xrl.Runner(TIMEOUT).act, python.tick, xrl.to_py_trees(TIMEOUT).tick, CompiledC(TIMEOUT).tick]
    assert [tick([True]) for tick in ticks] == ["drive"] * 4
    time.sleep(0.02)
    assert [tick([True]) for tick in ticks] == ["stop"] * 4


@settings(max_examples=settings.default.max_examples // 3)
@given(policies(memory=True), st.lists(st.sampled_from([0, 1, 4.5, 9, 10]), min_size=30, max_size=30))
def test_the_runner_reads_a_clock_as_the_python_export_does(policy, pauses):
    runner, python, now = xrl.Runner(policy), controller_class(xrl.export(policy, "python"))(), 0.0
    runner.clock = python.clock = lambda: now
    for number, pause in enumerate(pauses):
        now += pause
        tasks = Outcomes({f"t{at}": ["running" if (number + at) % 5 else "success"] for at in range(30)})
        tick, action = runner.tick([True, False, True], tasks), python.tick([True, False, True], tasks)
        assert (tick.action, tick.status, tick.ticked, tick.halted) == (
            action,
            python.status,
            python.ticked,
            python.halted,
        )


def test_rows_are_a_period_apart(cli, monkeypatch):
    monkeypatch.setattr("xrl_rules.tables.csv_files.CHARACTERS_A_BLOCK", 10)
    Path("blink.xrl").write_text(BLINKING)
    Path("rows.csv").write_text("on\n" + "1\n" * 200)
    code, out, _ = cli("run", "blink.xrl", "rows.csv", "--period", 0.1)
    assert (code, out.split()[1:]) == (0, ["lit", "lit", "lit", "dark"] * 50)


@pytest.mark.parametrize(("period", "message"), [(None, "has timers.*--period"), (0, "above 0"), (float("nan"), "nan")])
def test_rows_without_a_period_are_refused_where_there_are_timers(period, message):
    with pytest.raises(xrl.InputError, match=message):
        xrl.Runner(xrl.parse(BLINKING)).run([[True]], period=period)
