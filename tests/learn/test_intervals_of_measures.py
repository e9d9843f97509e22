"""The 95% intervals of rates and means, wherever they are shown."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import xrl_rules as xrl
from xrl_rules import gym, mining
from xrl_rules.learn.statistics import estimate, rate
from xrl_rules.reporting.figures import tables

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(("hits", "count"), [(25, 25), (0, 25), (1, 1), (3, 10), (411, 500)])
def test_a_rate_has_the_exact_binomial_interval(hits, count):
    found = rate(np.arange(count) < hits)
    assert (found.low, found.high) == pytest.approx(tuple(binomtest(hits, count).proportion_ci()))


def test_the_interval_of_shares_covers_their_mean_and_is_students_for_many():
    random = np.random.default_rng(0)
    samples = np.where(random.random((400, 25)) < 0.05, random.random((400, 25)), 1)
    assert np.mean([found.low <= 0.975 <= found.high for found in map(rate, samples)]) >= 0.95
    many = random.random(5000)
    assert rate(many).margin == pytest.approx(estimate(many).margin, rel=0.03)


def test_25_in_25_reaches_down_to_86_percent_wherever_it_is_shown(cli):
    command = "evaluate", EXAMPLES / "mapf/route.xrl", "--size", 8, "--density", 0, "--agents", 2, "--count", 25
    figures = json.loads(cli(*command, "--json")[1])
    for name in ("completion", "success"):
        assert re.search(rf"{name} +1.000 \(0.863 to 1.000\)", cli(*command)[1])
        assert (figures[name], figures[f"{name}_high"]) == (1, 1)
        assert figures[f"{name}_low"] == pytest.approx(1 - figures[f"{name}_margin"]) == 0.025 ** (1 / 25)
        assert [name, "1.00 (0.86 to 1.00)"] in next(tables(figures)).rows
    rows = np.arange(125.0)[:, None] % 2
    assert "1.000 (0.863 to 1.000) on 25" in str(mining.approximate(lambda rows: rows[:, 0] > 0, rows))
    heading = "method,correct,questions,mental,physical,temporal,performance,effort,frustration\n"
    Path("answers.csv").write_text(heading + "tree,4,4,9,9,9,9,9,9\n" * 25)
    assert "100.0 (86.3 to 100.0)" in cli("study", "answers.csv")[1]


def test_returns_of_0_or_1_and_the_fidelity_are_rates():
    lost = gym.evaluate(xrl.parse("3"), "FrozenLake-v1", range(25), teacher=lambda seen: 3)
    assert re.search(r"return +0.000 \(0.000 to 0.137\)", str(lost))
    assert lost.as_dict()["fidelity"] == 1 and lost.as_dict()["fidelity_low"] == pytest.approx(0.863, abs=0.001)
