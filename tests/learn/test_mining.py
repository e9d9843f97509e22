"""Mining behavior trees from trajectories."""

import json
import math
import runpy
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import xrl_rules as xrl
from xrl_rules import gym, mapf, mining
from xrl_rules.learn.mining.baselines import cloned_network, flat_tree

NAVIGATOR = Path(__file__).parents[2] / "examples/gym/navigator.py"
TASKS = "xrl/DoorKey-v0", "xrl/DoorOrDetour-v0"
ORDER = "never action == toggle and not has_key"


@cache
def recorded(task):
    return gym.play(runpy.run_path(NAVIGATOR)["act"], task, range(5000, 5100), noise=0.1)


def successes(policy, task):
    return (gym.evaluate(policy, task).returns > 0).mean()


@pytest.mark.parametrize("scorer", ["jump", "encoder"])
@pytest.mark.parametrize("task", TASKS)
def test_the_subgoals_are_found_and_the_tree_beats_a_flat_one(task, scorer):
    mined = mining.mine(recorded(task), scorer=scorer)
    found = {subgoal.name: subgoal for subgoal in mined.subgoals}
    assert {"has key", "door open"} <= found.keys() <= {"has key", "door open", "past wall"}
    assert any(subgoal.guard_accuracy for subgoal in mined.subgoals) == (task == TASKS[1])
    flat = flat_tree(mined.training, xrl.size(mined.policy).conditions)
    assert xrl.size(flat).conditions == xrl.size(mined.policy).conditions
    assert successes(mined.policy, task) > max(successes(flat, task), 0.9)
    pruned, whole = (mining.proxies(policy, mined.held_out) for policy in (mined.policy, mined.unpruned))
    assert pruned.nodes <= whole.nodes / 2
    assert mining.coverage(mined.policy, mined.held_out)[0] >= 0.95 * mining.coverage(mined.unpruned, mined.held_out)[0]


def test_a_mined_tree_is_an_ordinary_policy(cli):
    assert cli("record", f"{NAVIGATOR}:act", "--env", TASKS[1], "--noise", 0.1, "-o", "runs.npz")[0] == 0
    options = "--env", TASKS[1], "--episodes", 20, "--baselines", "--stability", 2
    figures = json.loads(cli("mine", "runs.npz", "-o", "door.xrl", *options, "--json")[1])
    assert figures["mined"]["return"] > 0.8 and figures["converted tree"]["nodes"] <= figures["mined"]["nodes"]
    assert figures["stability"]["decisions"] > 0.9 and figures["cloned network"]["agreement"] > 0.6
    assert cli("verify", "door.xrl", "-p", ORDER)[0] == 0
    assert cli("verify", "door.xrl", "-p", "never action == toggle")[0] == 1
    policy, rows = xrl.load("door.xrl"), recorded(TASKS[1]).rows[:200]
    for format in ("rules", "btcpp", "dot", "smt2"):
        assert xrl.export(policy, format)
    assert xrl.diff(policy, xrl.parse(xrl.export(policy, "rules"))).equivalent
    assert list(map(xrl.to_py_trees(policy).tick, rows)) == xrl.Runner(policy).predict(rows).tolist()
    assert "subgoal: has key" in Path("door.xrl").read_text()


def test_arrays_and_spreadsheets_give_the_same_trajectories(tmp_path):
    data = recorded(TASKS[0]).only(np.arange(100) < 8)
    names, last = [feature.name for feature in data.features], np.diff(data.episode, append=-1) != 0
    frame = pd.DataFrame(data.rows, columns=names).astype({"has_key": bool})
    frame = frame.assign(Action=np.array(data.actions)[data.taken], Reward=data.rewards)
    data.save(tmp_path / "own.npz")
    np.savez(tmp_path / "plain.npz", observations=data.rows, actions=data.taken, rewards=data.rewards, terminals=last)
    frame.assign(done=last).to_csv(tmp_path / "ends.csv")
    steps = frame.assign(Episode=[f"run {at}" for at in data.episode], Step=frame.groupby(data.episode).cumcount())
    text = (
        steps.sort_values(["Step", "Episode"])
        .to_csv(sep=";", decimal=",", index=False)
        .replace("True", "TRUE")
        .replace("-", "−")
    )
    (tmp_path / "sheet.csv").write_text(f"Runs;;\n\n{text}\n;;;\n", encoding="utf-8-sig", newline="\r\n")
    for path in tmp_path.iterdir():
        options = {"feature_names": names} if path.name == "plain.npz" else {}
        read = mining.load_trajectories(path, action_names=data.actions, **options)
        assert [feature.name for feature in read.features] == names
        assert all(
            np.array_equal(getattr(read, part), getattr(data, part)) for part in ("rows", "taken", "rewards", "lengths")
        )
    assert mining.load_trajectories(tmp_path / "own.npz").features == data.features


def test_columns_are_read_as_declared_and_only_if_used(tmp_path):
    lines = [
        "episode,T,key,gear,note,action",
        f"{2**60},9,yes,1,7,1",
        f"{2**60},3,no,R,see 7,R",
        f"{2**60 + 1},5,no,1,8,1",
    ]
    (tmp_path / "runs.csv").write_text("\n".join(lines))
    read = mining.load_trajectories(
        tmp_path / "runs.csv", features={"key": "{yes, no}", "gear": '{R, "1"}'}, ignore=["note"]
    )
    assert read.rows.tolist() == [[9, 0, 1], [3, 1, 0], [5, 1, 1]]
    assert read.actions == ("1", "R") and read.lengths.tolist() == [2, 1]


def test_the_cloned_network_plays_by_names():
    data = recorded(TASKS[0])
    columns = {feature.name: column for feature, column in zip(data.features[::-1], data.rows.T[::-1], strict=True)}
    renamed = mining.trajectories(columns, np.array(data.actions)[data.taken], data.episode)
    assert renamed.actions != data.actions and successes(cloned_network(renamed), TASKS[0]) > 0.5


def test_coverage_follows_the_papers_formulas():
    actions, rewards = [0, 0, 1, 1, 1, 0, 1], [0, 1, 0, 0, 3, 0, 1]
    data = mining.trajectories(np.zeros((7, 1)), actions, [0, 0, 1, 1, 1, 2, 2], rewards)
    policy = xrl.parse("actions 0, 1 choose 0 weight 3, 1")
    distances = [math.sqrt(2) * (0.25, 0.75)[action] for action in actions]
    closeness = [math.exp(math.log(len(part)) - logsumexp(part)) for part in np.split(distances, [2, 5])]
    weights = [(0.9 + 0.81) / 2, 1, (0.9 + 0.81) / 2]  # two episodes tie
    total = np.dot(weights, closeness)
    assert mining.coverage(policy, data, 0.9) == pytest.approx((total, total / 2.71, np.mean(closeness), 3.25 / 7))
    assert mining.coverage(policy, replace(data, taken=data.taken * 0)).unranked == pytest.approx(
        math.exp(-(2**0.5) / 4)
    )


def test_proxies_and_steadiness_are_counted():
    data = mining.trajectories({"x": np.array([-5, 0.01, 1, 5] * 250)}, [0, 1] * 500, np.arange(1000) // 10)
    policy = xrl.parse("actions 0, 1 if x < 0 { 0 } elif x < 3 { 1 } else { 0 }")
    assert mining.proxies(policy, data) == (3, 2, 6, 3, 1.75)
    assert mining.steadiness(policy, data) == pytest.approx(0.88, abs=0.03)


def test_a_limit_on_rules_and_a_judge_steer_the_pruning():
    data = recorded(TASKS[0])
    assert [xrl.size(mining.mine(data, rules=rules).policy).rules <= rules for rules in (1, 6)] == [True, True]
    fond = mining.mine(data, judge=lambda policy: xrl.size(policy).rules, keep=1)
    assert fond.policy == fond.unpruned


def test_a_repeating_task_is_cut_at_its_rewards():
    random, rows, actions, rewards = np.random.default_rng(0), [], [], []
    for _ in range(200):
        for loaded in (False, True):
            for place in random.normal(size=5):
                rows.append((loaded, place)), actions.append(int((place > 0) == loaded)), rewards.append(0)
        rewards[-1] = 1
    frame = pd.DataFrame(rows, columns=["loaded", "place"])
    data = mining.trajectories(frame, actions, np.arange(2000) // 200, rewards)
    assert not mining.mine(data, scorer="jump").subgoals
    mined = mining.mine(data, scorer="jump", segments="rewards")
    assert [subgoal.name for subgoal in mined.subgoals] == ["loaded"] and mined.impact["loaded"].shape == (160,)


def test_path_finding_trajectories_give_a_tree_that_runs_and_is_proved(cli):
    assert cli("record", "--size", 12, "--density", 0.1, "--agents", 4, "--count", 30, "-o", "runs.npz")[0] == 0
    assert cli("mine", "runs.npz", "--draw", "--leaves", 12, "-o", "agent.xrl")[0] == 0
    assert cli("verify", "agent.xrl")[0] == 0
    assert mapf.evaluate(xrl.load("agent.xrl"), mapf.generate(20, 12, 0.1, 4, seed=9))["completion"].mean > 0.8


def test_a_study_gives_the_papers_ratio(cli):
    head = "Method;Correct;Questions;Mental;Physical;Temporal;Performance;Effort;Frustration"
    Path("answers.csv").write_text(
        f"{head}\nours;16;20;60;0;30;30;60;30\nours;18;20;45;45;45;45;45;45\ntree;7;10;50;50;50;50;50;50"
    )
    figures = json.loads(cli("study", "answers.csv", "--json")[1])
    assert (figures["ours"]["ratio"], figures["tree"]["ratio"]) == (85 / 40, 70 / 50)
    weights = ";".join(f"{scale} weight" for scale in head.split(";")[3:])
    Path("weighted.csv").write_text(f"{head};{weights}\na;1;2;90;0;0;0;0;30;5;0;1;2;3;4")
    assert mining.cost_effectiveness("weighted.csv")["a"].effort.mean == (90 * 5 + 30 * 4) / 15
    Path("answers.csv").write_text(f"{head}\nours;21;20;60;0;30;30;60;30")
    assert "'correct' is 21, and not from 0 to 20" in cli("study", "answers.csv")[2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"actions": np.linspace(0, 1, 60)}, "the actions are continuous"),
        ({"actions": np.zeros((60, 2))}, "the actions are continuous"),
        ({"observations": np.zeros((60, 84, 84))}, "is an image"),
        ({"episodes": np.arange(60)}, "every episode has length one"),
        ({"episodes": np.arange(60) // 30}, "at least 5 episodes"),
        ({"rewards": np.zeros(59)}, "60 observations and 59 rewards"),
        ({"episodes": None}, "nothing tells the episodes apart"),
        ({"trajectories_version": 2}, "format version 2"),
        ("episode,action,x\n0,a,1\n0,a,2\n0,b,one\n", "runs.csv:4: 'x' is 'one', among numbers"),
        ("episode,action,x\n0,a,1\n0,a\n", "runs.csv:3: this row has 2 cells"),
        ("episode,move,x\n0,a,1\n", "there is no 'action'"),
        ("episode,action,x\n0,a,1\n0,,1\n", "runs.csv:3: there is no value for actions"),
        ("episode,action,x\n0,a,1\n0,NA,1\n", "runs.csv:3: there is no value for actions"),
        ("episode,action,x\n0,a,1\n0,A,1\n", "runs.csv:3: 'action' is both 'a' and 'A'"),
        ("episode,action,x\n0,a,1\n1,a,1\n0,a,1\n", "runs.csv:4: the episode comes back"),
        ("episode,step,action,x\n0,0,a,1\n0,0,a,1\n", "runs.csv:3: the episode has this step twice"),
        ("episode,done,action,x\n0,1,a,1\n0,0,a,1\n", "runs.csv:2: the episode is done here"),
        ("done,action,x\nN,a,1\nY,a,1\n", "runs.csv:2: the ends of episodes must be"),
        ('episode,action,x\n0,a,"1,234.5"\n', "remove thousands separators"),
        ("0,1,2\n3,4,5\n", "the columns have no names"),
        ({"rewards": 1.0}, "60 observations and 1 rewards"),
    ],
)
def test_errors_name_their_cause(cli, change, cause):
    if isinstance(change, str):
        Path("runs.csv").write_text(change)
    else:
        arrays = {
            "observations": np.zeros((60, 2)),
            "actions": np.zeros(60, int),
            "episodes": np.arange(60) // 6,
        } | change
        np.savez("runs.npz", **{name: array for name, array in arrays.items() if array is not None})
    status, _, error = cli("mine", next(Path().iterdir()))
    assert status == 2 and cause in error


def test_mining_cuts_its_episodes_after_the_given_steps(cli):
    gym.play(None, "CartPole-v1", range(6), horizon=30).save("runs.npz")
    options = "mine", "runs.npz", "--scorer", "jump", "--steps", 5, "--json"
    assert json.loads(cli(*options, "--env", "CartPole-v1")[1])["mined"]["return"] == 5
    assert "--steps does not apply without --env" in cli(*options)[2]
