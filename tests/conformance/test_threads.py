"""One executor of a policy without state, shared between threads."""

import copy
import pickle
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import xrl_rules as xrl
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.runner import batch_engine

AVOIDING = xrl.parse("""
    actions left, right; group moves = left, right; feature blocked[moves]: bool
    forbid d in moves when blocked[d]
    choose d in moves""")
DICE = xrl.parse("feature x: bool; if x { choose 1, 2, 3, 4, 5, 6, 7, 8 } else { choose 1, 2 }")
CALLS = 4000


@pytest.fixture(autouse=True)
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(before)


def ways_to_ask(policy):
    runner = xrl.Runner(policy)
    return {
        "act": runner.act,
        "tick": lambda row: runner.tick(row).action,
        "explain": lambda row: runner.explain(row).action,
        "predict": lambda row: runner.predict([row]).item(),
        "python": controller_class(xrl.export(policy, "python"))().tick,
    }


def in_threads(job, arguments):
    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(job, arguments))


@pytest.mark.parametrize("way", ["act", "tick", "explain", "predict", "python"])
def test_no_thread_gets_an_action_from_another_threads_row(way):
    ask = ways_to_ask(AVOIDING)[way]
    found = in_threads(lambda row: {ask(row) for _ in range(CALLS)}, [[True, False], [False, True]] * 2)
    assert found == [{"right"}, {"left"}] * 2


@pytest.mark.parametrize("way", ["act", "tick", "predict", "python"])
def test_the_threads_use_each_draw_once(way):
    ask = ways_to_ask(DICE)[way]
    counts = in_threads(lambda _: Counter(ask([True]) for _ in range(CALLS)), range(4))
    expected = xrl.Runner(DICE).predict(np.ones((4 * CALLS + 20, 1))).tolist()
    assert sum(counts, Counter()) == Counter(expected[:-20])
    assert [ask([True]) for _ in range(20)] == expected[-20:]


def test_the_change_to_compiled_code_may_come_in_any_thread(monkeypatch):
    monkeypatch.setattr(batch_engine, "PYTHON_STEPS", 20_000)
    runner = xrl.Runner(xrl.parse("feature x, y: float64; if x + y > 1 { over } else { under }"))

    def agrees(seed):
        batches = np.random.default_rng(seed).random((20, 500, 2))
        return all((runner.predict(rows) == np.where(rows.sum(axis=1) > 1, "over", "under")).all() for rows in batches)

    assert in_threads(agrees, range(4)) == [True] * 4
    assert "_compiled_program" in vars(runner._batch._engine)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda runner: pickle.loads(pickle.dumps(runner))])
def test_a_copy_of_a_runner_goes_on_with_the_same_draws(duplicate):
    runner, rows = xrl.Runner(DICE), [[True]] * 20
    runner.predict(rows)
    runner.explain(rows[0])
    other = duplicate(runner)
    assert list(map(other.act, rows)) == list(map(runner.act, rows))
