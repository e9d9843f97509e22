"""The figures that distilling and evaluating print, and the arguments that those commands refuse."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy.stats import binomtest
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl
from xrl_rules import gym, mapf, mining
from xrl_rules.envs.mapf.binding import BoundPolicy
from xrl_rules.learn.statistics import estimate, rate
from xrl_rules.learn.trees.columns import Columns, Split
from xrl_rules.learn.trees.grow import Branch
from xrl_rules.learn.trees.rounding import shortest_near_middle
from xrl_rules.learn.trees.tuning import tuned_splits
from xrl_rules.reporting.figures import tables

EXAMPLES = Path(__file__).parents[2] / "examples"
POLE = "--env", "CartPole-v1"
QUICK = "--leaves", 2, "--rounds", 2, "--rows", 200, "--tuning", 0
BALANCE = "act = lambda seen: int(seen[2] + 0.3 * seen[3] > 0)"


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


def test_steps_lengthens_the_episodes_and_a_cut_is_named(cli):
    command = "evaluate", EXAMPLES / "gym/cartpole.xrl", "--episodes", 2
    assert "The environment's time limit cut 2 of 2 episodes at 500 steps" in cli(*command, *POLE)[1]
    figures = json.loads(cli(*command, *POLE, "--steps", 600, "--json")[1])
    assert (figures["return"], figures["truncated"]) == (600, 2)
    Path("mine.py").write_text("import gymnasium\nmake = lambda: gymnasium.make('CartPole-v1')")
    assert "time limit cut 2 of 2 episodes at 500" in cli(*command, "--env", "mine.py:make", "--steps", 600)[1]
    assert "cut" not in cli("evaluate", "random", *POLE, "--episodes", 2)[1]


@pytest.mark.parametrize("spec", [(), ("-p", "never action == left")])
def test_the_last_return_that_distill_prints_is_the_written_policys(cli, spec):
    Path("mine.py").write_text(BALANCE)
    printed = cli("distill", "mine.py:act", *POLE, *QUICK, *spec, "-o", "pole.xrl")[2]
    last = re.findall(r"return ([\d.]+)", printed)[-1]
    assert last == f"{gym.evaluate(xrl.load('pole.xrl'), 'CartPole-v1').mean:.1f}"


def test_the_last_completion_that_distill_prints_is_the_written_policys(cli, monkeypatch):
    monkeypatch.setattr("xrl_rules.learn.mapf.dagger.distill", lambda *_, **__: xrl.load(EXAMPLES / "mapf/tree.xrl"))
    printed = cli("distill", "-p", "never action == north", "-o", "tree.xrl")[2]
    measured = json.loads(cli("evaluate", "tree.xrl", "--json")[1])["completion"]
    assert re.findall(r"completion ([\d.]+)", printed)[-1] == f"{measured:.3f}"


def test_a_policy_remembers_the_names_that_it_was_learned_under(cli):
    Path("mine.py").write_text(BALANCE)
    names = "--feature-names", "x,position,a,w", "--action-names", "right,left"
    cli("distill", "mine.py:act", *POLE, *QUICK, *names, "-o", "distilled.xrl")
    cli("record", "mine.py:act", *POLE, *names, "--episodes", 5, "--steps", 40, "--noise", 0.2, "-o", "runs.npz")
    playing = *POLE, "--episodes", 3, "--steps", 50
    status, _, error = cli("mine", "runs.npz", "--scorer", "jump", *playing, "-o", "mined.xrl")
    assert status == 0, error
    for file in ("distilled.xrl", "mined.xrl"):
        assert cli("evaluate", file, *playing) == cli("evaluate", file, *playing, *names)
        assert json.loads(cli("evaluate", file, *playing, "--json")[1])["return"] > 30
    unnamed = re.sub(r"policy .*learned in.*", "", Path("distilled.xrl").read_text())
    Path("other.xrl").write_text(re.sub(r"# policy hash.*", "", unnamed))
    assert "feature 'x' is not in the observations" in cli("evaluate", "other.xrl", *playing)[2]


def test_a_policy_that_was_learned_in_another_environment_is_matched_by_name():
    text = """policy "learned in mirror.py:make"
    feature angular_velocity: float32
    feature angle: float32
    feature velocity: float32
    feature position: float32
    actions right, left
    if angle + angular_velocity > 0 { right } else { left }
    """
    assert gym.evaluate(xrl.parse(text), "CartPole-v1", range(2), horizon=100).mean == 100


def test_the_features_that_move_the_model_and_are_not_in_the_rules_are_named(cli):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"income": random.uniform(0, 100, 3000), "group": random.random(3000) < 0.1})
    frame["shoe"] = random.normal(size=3000)
    model = DecisionTreeClassifier().fit(frame, frame.income > 50 + 6 * frame.group)
    flipped = np.mean(model.predict(frame) != model.predict(frame.assign(group=~frame.group)))
    assert mining.approximate(model, frame, leaves=2).omitted == {"group": flipped} and 0.05 < flipped < 0.07
    assert mining.approximate(model, frame, leaves=8).omitted == {}
    skops.io.dump(model, "model.skops")
    frame.to_csv("rows.csv", index=False)
    remark = cli("distill", "model.skops", "--data", "rows.csv", "--leaves", 2)[2]
    assert f"group {100 * flipped:.3g}%" in remark and "shoe" not in remark


def test_the_distance_has_an_importance_map_of_its_own():
    policy = xrl.parse("feature distance: int; if distance > 3 { choose north, west } else { choose south, east }")
    page = xrl.report(policy, world="mapf", instances=mapf.generate(3, 10, 0, 2)).html
    assert "<b>distance</b> 100.0%" in page and "<b>heading</b> 0.0%" in page


def test_what_is_sensed_beyond_the_window_takes_its_share_of_the_importance():
    route = BoundPolicy(xrl.load(EXAMPLES / "mapf/route.xrl"))
    assert 0 < mapf.importance(route, mapf.collect(route, mapf.generate(3, 12, 0.2, 4), 300)).sum() < 0.9


@pytest.mark.parametrize("value", [-1.2, 0.07, 4100.3])
def test_a_tuned_threshold_is_short_where_the_rows_hardly_differ(value):
    tree = Branch(np.ones(3))
    tree.split, tree.children = Split(((1.0, 0),), value), [Branch(np.ones(3)), Branch(np.ones(3))]
    values = np.full((1001, 1), value)
    values[0] = np.nextafter(value, 0)
    columns = Columns([xrl.Feature("x", "float64")])
    for tuned in tuned_splits(
        tree, columns, values, 1, lambda tree, _: tree.split.threshold, 9, np.random.default_rng(0)
    ):
        assert tuned.split.threshold == round(tuned.split.threshold, 2)


def test_a_threshold_between_rounding_errors_is_short():
    assert shortest_near_middle(-1.2, -1.1999999999999922) == -1.2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("distill --plain --rounds 3", "--rounds does not apply with --plain"),
        ("distill --plain --tuning 0", "--tuning does not apply with --plain"),
        ("distill --rules 2", "--rules does not apply to a path finding tree"),
        ("distill --steps 2", "--steps does not apply to a path finding tree"),
        ("distill --words route --rounds 2", "--rounds does not apply to a rule list"),
        ("distill --words route --curve curve.xrl", "must end in .png"),
        ("distill model.skops --data rows.csv --conditions 2", "--conditions does not apply to a table"),
        ("distill model.skops --data rows.csv --feature-names b", "--feature-names does not apply to a model"),
        ("distill model.skops --data rows.npy --decimal ,", "--decimal does not apply to a NumPy file"),
        ("distill other.npz --plain --data dataset.npz", "leave out other.npz"),
        ("distill model.skops --data typo.csv", "typo.csv: cannot read it"),
        ("distill --data typo.npz", "typo.npz: cannot read it"),
        ("distill typo.pkl --data rows.csv", "typo.pkl: cannot read it"),
        ("evaluate typo.zip --env CartPole-v1", "typo.zip: cannot read it"),
        ("evaluate mine.py:act --env CartPole-v1 --normalization typo.pkl", "typo.pkl: cannot read it"),
        ("evaluate random --env CartPole-v1 --normalization none", "--normalization does not apply to random play"),
        ("evaluate teacher --episode 0", "--episode does not apply without --animation"),
        ("record typo.pt", "typo.pt: cannot read it"),
        ("mine typo.csv", "typo.csv: cannot read it"),
        ("mine runs.npz --decimal ,", "--decimal does not apply to a NumPy file"),
        ("train -o typo/teacher.npz", "there is no folder typo"),
        (f"evaluate {EXAMPLES}/gym/cartpole.xrl", "give --env"),
        (f"record {EXAMPLES}/atari/pong.npz -o out.npz", "give --env"),
        ("evaluate numbered.xrl", "give --env"),
        ("evaluate model.zip", "give --env"),
        ("evaluate random", "give --env"),
        ("evaluate mine.py:act", "give --env"),
        ("distill model.skops", "give --data"),
    ],
)
def test_an_argument_that_cannot_be_used_is_named(cli, arguments, cause):
    write_inputs()
    status, _, error = cli(*arguments.split())
    assert status == 2 and cause in error


@pytest.mark.parametrize(
    ("arguments", "claim"),
    [
        ("distill mine.py:act --env CartPole-v1", "never angle > 0.2"),
        ("distill model.skops --data rows.csv", "never a > 1"),
        ("distill", "never distance > 9"),
        ("distill --plain", "never distance > 9"),
        ("mine runs.npz", "never angle > 0.2"),
    ],
)
def test_a_property_about_state_is_refused_before_the_work_starts(cli, monkeypatch, arguments, claim):
    write_inputs()
    for work in (
        "gym.viper.distill",
        "surrogate.best_tree",
        "mapf.dagger.teacher_decisions",
        "mining.miner.step_impacts",
    ):
        monkeypatch.setattr(f"xrl_rules.learn.{work}", lambda *_, **__: pytest.fail("the work has started"))
    status, _, error = cli(*arguments.split(), "-p", claim)
    assert status == 2 and "state" in error and "world" in error


def write_inputs():
    frame = pd.DataFrame({"a": np.arange(20.0)})
    skops.io.dump(DecisionTreeClassifier().fit(frame, frame.a > 9), "model.skops")
    frame.to_csv("rows.csv", index=False)
    np.save("rows.npy", frame)
    np.savez("dataset.npz", dataset_version=1)
    gym.play(None, "CartPole-v1", range(5)).save("runs.npz")
    Path("mine.py").write_text(BALANCE)
    Path("numbered.xrl").write_text("feature feat0: float32; feature feat1: float32; if feat1 > 0 { 1 } else { 0 }")
