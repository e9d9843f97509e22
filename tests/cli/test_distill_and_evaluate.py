"""The figures that distilling and evaluating print, and the arguments that those commands refuse."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl
from xrl_rules import gym, mining

EXAMPLES = Path(__file__).parents[2] / "examples"
POLE = "--env", "CartPole-v1"
QUICK = "--leaves", 2, "--rounds", 2, "--rows", 200, "--tuning", 0
BALANCE = "act = lambda seen: int(seen[2] + 0.3 * seen[3] > 0)"


def write_inputs():
    frame = pd.DataFrame({"a": np.arange(20.0)})
    skops.io.dump(DecisionTreeClassifier().fit(frame, frame.a > 9), "model.skops")
    frame.to_csv("rows.csv", index=False)
    np.save("rows.npy", frame)
    np.savez("dataset.npz", dataset_version=1)
    gym.play(None, "CartPole-v1", range(5)).save("runs.npz")
    Path("mine.py").write_text(BALANCE)
    Path("numbered.xrl").write_text("feature feat0: float32; feature feat1: float32; if feat1 > 0 { 1 } else { 0 }")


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
