"""Timers follow the clock by default in every executor, and rows of a table need a period."""

import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import xrl_rules as xrl
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.testing import CompiledC, Outcomes, assert_export_agrees, policies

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


def tree_with(decorator, tmp_path):
    tag = decorator.split()[0]
    tree = f"<PipelineSequence><Open/><{decorator}><Drive/></{tag}></PipelineSequence>"
    xml = f'<root BTCPP_format="4"><BehaviorTree ID="Main">{tree}</BehaviorTree></root>'
    (tmp_path / "tree.xml").write_text(xml)
    policy = xrl.load(tmp_path / "tree.xml", dialect="nav2", nodes={"Patient": "Timeout"})
    return xrl.parse(xrl.export(policy, "xrl"))


def every_tick_method(policy):
    python = controller_class(xrl.export(policy, "python"))()
    return [xrl.Runner(policy).tick, python.tick, xrl.to_py_trees(policy).tick, CompiledC(policy).tick]


@pytest.mark.parametrize(
    "decorator",
    ['Timeout msec="{limit}"', 'Timeout msec="="', 'RateController hz="{rate}"', "Patient", 'Patient hz="5"'],
)
def test_a_timer_whose_length_is_not_in_the_tree_does_not_follow_the_clock(decorator, tmp_path):
    policy = tree_with(decorator, tmp_path)
    assert_export_agrees(policy, "btcpp", ticks=50)
    assert "that the tree does not give" in xrl.export(policy, "rules")
    with pytest.raises(xrl.InputError, match="^the length of the timer"):
        xrl.Runner(policy).run([{}])
    assert xrl.Runner(policy).explain({}, lambda _: "success", timers=lambda _: False).action is None
    for tick in every_tick_method(policy):
        called = []
        with pytest.raises(ValueError, match="length of the timer|hooks->expired"):
            tick({}, called.append)
        assert called == []
        tick({}, lambda name, called=called: called.append(name) or "running", timers=lambda _: False)
        assert called == ["Open"]


@pytest.mark.parametrize("decorator", ['Timeout msec="1000"', 'Patient msec="1000"', 'Patient hz="{rate}" msec="1000"'])
def test_a_timer_of_one_second_follows_the_clock_and_keeps_its_port(decorator, tmp_path):
    policy = tree_with(decorator, tmp_path)
    assert f"<{decorator}>" in xrl.export(policy, "btcpp")
    for tick in every_tick_method(policy):
        tick({}, lambda _: "running")
