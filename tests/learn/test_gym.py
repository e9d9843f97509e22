"""Training, distilling and evaluating in Gymnasium environments."""

import inspect
import json
from dataclasses import fields
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl
from xrl_rules import gym
from xrl_rules.learn.gym.actor_critic import Settings
from xrl_rules.learn.gym.running_moments import RunningMoments

EXAMPLES = Path(__file__).parents[2] / "examples/gym"


def balance(observation):
    return int(observation[2] + 0.3 * observation[3] > 0)


class Corridor(gymnasium.Env):
    """Walk to the target. Its actions are numbered from -1."""

    observation_space = spaces.Dict(
        {"place": spaces.Discrete(21, start=-10), "target": spaces.Box(-9, 9, (1,)), "lit": spaces.MultiBinary(2)}
    )
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.target, self.time = 0, self.np_random.integers(-9, 10, 1).astype(np.float32), 0
        return self.step(0)[0], {}

    def step(self, action):
        assert action in self.action_space
        self.place, self.time = int(np.clip(self.place + action, -10, 10)), self.time + 1
        seen = {"place": self.place, "target": self.target, "lit": self.np_random.integers(2, size=2, dtype=np.int8)}
        return seen, -abs(self.place - self.target[0]), False, self.time > 12, {}


def walk(seen):
    return int(np.sign(seen["target"][0] - seen["place"]))


def stock_returns(act, name, seeds):
    with gymnasium.make(name) as env:
        for seed in seeds:
            (observation, _), total, over = env.reset(seed=seed), 0, False
            while not over:
                observation, reward, terminated, truncated, _ = env.step(act(observation))
                total, over = total + reward, terminated or truncated
            yield total


@pytest.mark.filterwarnings("ignore:builtin type")
@pytest.mark.parametrize(
    ("file", "name", "least", "rules"),
    [
        ("cartpole", "CartPole-v1", 499, 3),
        ("acrobot", "Acrobot-v1", -82, 4),
        ("lunarlander", "LunarLander-v3", 230, 16),
    ],
)
def test_the_examples_reach_their_returns_in_a_plain_gymnasium_loop(file, name, least, rules):
    policy = xrl.load(EXAMPLES / f"{file}.xrl")
    runner, size = xrl.Runner(policy), xrl.size(policy)
    returns = list(stock_returns(lambda seen: policy.actions.index(runner.act(seen)), name, range(200)))
    assert np.mean(returns) >= least and size.rules <= rules and size.conditions <= 3 * rules
    assert gym.evaluate(policy, name, range(5)).returns.tolist() == pytest.approx(returns[:5])


def test_a_difference_of_features_gives_the_exact_policy_on_dictionary_observations():
    policy = gym.distill(walk, Corridor, leaves=3, terms=2, rounds=3, rows=1500, tuning=0)
    assert policy.actions == (-1, 0, 1) and xrl.size(policy).conditions == 2
    assert gym.evaluate(policy, Corridor, teacher=walk).fidelity == 1
    plain = gym.distill(walk, Corridor, leaves=3, rounds=3, rows=1500, tuning=0)
    assert gym.evaluate(plain, Corridor).mean < gym.evaluate(policy, Corridor).mean - 5


def test_the_same_seed_gives_the_same_policy():
    first, second = (gym.distill(walk, Corridor, leaves=5, terms=2, rounds=2, rows=200, tuning=5, seed=3) for _ in "ab")
    assert first == second


def test_every_kind_of_teacher_gives_the_same_actions():
    linear = torch.nn.Linear(4, 2, bias=False)
    linear.weight.data = torch.tensor([[0, 0, 0, 0], [0, 0, 1, 0.3]])
    module = torch.nn.Sequential(torch.nn.Dropout(0.5), linear)
    played = gym.play(balance, "CartPole-v1", [0], horizon=60, noise=0.2)
    wanted = [balance(row) for row in played.rows]
    teachers = [
        module,
        lambda seen: ("left", "right")[balance(seen)],
        lambda seen: (np.array(balance(seen)), 17.0),
        lambda seen: [0.3, 0.7] if balance(seen) else [0.6, 0.4],
        DecisionTreeClassifier().fit(played.rows, wanted),
        xrl.parse("if feat2 + 0.3 * feat3 > 0 { right } else { left }"),
    ]
    for teacher in teachers:
        assert (
            gym.Teacher(teacher, gym.Environment("CartPole-v1")).scores(played.rows).argmax(axis=1).tolist() == wanted
        )
    assert module.training


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
def test_a_stable_baselines3_model_goes_from_file_to_rules_to_proof(cli, algorithm):
    import stable_baselines3
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    env = VecNormalize(make_vec_env("CartPole-v1", 8 if algorithm == "PPO" else 1, seed=0))
    quick = {"learning_rate": 2e-3, "target_update_interval": 100}
    options = {"n_steps": 64, "batch_size": 256, "learning_rate": 2e-3} if algorithm == "PPO" else quick
    model = getattr(stable_baselines3, algorithm)("MlpPolicy", env, seed=0, **options)
    model.learn(12_000 if algorithm == "PPO" else 1500).save("model.zip")
    env.save("statistics.pkl")
    rows = gym.play(None, "CartPole-v1", range(20)).rows.astype(np.float32)
    theirs = model.predict(env.normalize_obs(rows), deterministic=True)[0]
    assert (theirs != model.predict(rows, deterministic=True)[0]).any()
    loaded = gym.load_teacher("model.zip", "CartPole-v1", normalization="statistics.pkl", trust_pickle=True)
    for teacher in (loaded, gym.Teacher(model, loaded.environment)):
        assert np.array_equal(teacher.scores(rows).argmax(axis=1), theirs)

    command = (
        "distill",
        "model.zip",
        "--env",
        "CartPole-v1",
        "-o",
        "pole.xrl",
        "--rounds",
        3,
        "--rows",
        2000,
        "--tuning",
        0,
    )
    assert "--trust-pickle" in cli(*command)[2]
    assert "trained under VecNormalize" in cli(*command, "--trust-pickle")[2]
    trusting = "--trust-pickle", "--normalization", "statistics.pkl"
    assert "4 inputs and 2 actions" in cli("evaluate", "model.zip", "--env", "Acrobot-v1", *trusting)[2]
    claim = "never angle > 0.1 and angular_velocity > 0.5 and action == left"
    assert cli(*command, *trusting, "--leaves", 4, "--terms", 2, "-p", claim)[0] == 0
    assert cli("verify", "pole.xrl")[0] == 0
    figures = json.loads(cli("evaluate", "pole.xrl", "--env", "CartPole-v1", "--episodes", 10, "--json")[1])
    assert figures["return"] > (200 if algorithm == "PPO" else 5)


def test_training_learns_and_resumes(cli):
    def interrupt(done, epoch):
        if done == 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gym.train("CartPole-v1", "pole.npz", steps=40_000, progress=interrupt)
    assert "this unfinished run has steps 40000" in cli("train", "--env", "CartPole-v1", "-o", "pole.npz")[2]
    assert cli("train", "--env", "CartPole-v1", "-o", "pole.npz", "--steps", 40_000)[0] == 0
    returns = [
        json.loads(cli("evaluate", subject, "--env", "CartPole-v1", "--episodes", 10, "--json")[1])["return"]
        for subject in ("random", "pole.npz")
    ]
    assert returns[0] < 40 and returns[1] > 400
    assert sorted(path.name for path in Path().iterdir()) == ["pole.npz", "pole.png"]


def test_train_has_every_setting_with_its_default():
    parameters = inspect.signature(gym.train).parameters
    defaults = [parameter.default for name, parameter in parameters.items() if name not in ("env", "path", "progress")]
    assert defaults == [field.default for field in fields(Settings) if field.name != "environment"]


def test_running_moments_are_numpys():
    values, moments = np.random.default_rng(0).normal(5, 3, (100, 2)), RunningMoments(2)
    for part in np.split(values, [7, 60]):
        moments.add(torch.from_numpy(part))
    assert np.allclose([moments.mean, moments.std], [values.mean(axis=0), values.std(axis=0)])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("evaluate random --env Pendulum-v1", "actions are continuous"),
        ("evaluate random --env minigrid:MiniGrid-Empty-5x5-v0", "is an image of shape (7, 7, 3)"),
        ("evaluate random --env Cartpole-v1", "Did you mean: `CartPole`"),
        ("evaluate random --env mine.py:nothing", "gives a NoneType"),
        (f"evaluate {EXAMPLES}/acrobot.xrl --env CartPole-v1", "feature 'cos_upper' is not in the observations"),
        ("evaluate jump.xrl --env CartPole-v1", "action jump is none of left, right"),
        ("evaluate mine.py:seven --env CartPole-v1", "gives 7, and the actions are 0 to 1"),
        ("evaluate mine.py:broken --env CartPole-v1", "the model failed: ZeroDivisionError"),
        ("evaluate weights.pt --env CartPole-v1 --trust-pickle", "weights alone"),
        ("evaluate random --env CartPole-v1 --agents 3", "--agents does not apply with --env"),
        ("distill random --env CartPole-v1", "nothing to teach"),
        ("distill --env CartPole-v1", "the shipped teacher is for path finding"),
        ("record random --env CartPole-v1 --feature-names a,b", "2 feature names, and an observation has 4"),
        ("distill mine.py:seven --env CartPole-v1 -o mine.py", "this is an input"),
        ("distill jump.xrl --env mine.py:nothing -o mine.py", "this is an input"),
        ("mine runs.npz --env mine.py:nothing -o mine.py", "this is an input"),
        ("train --steps 5", "--steps does not apply without --env"),
    ],
)
def test_errors_name_their_cause(cli, arguments, cause):
    Path("mine.py").write_text("seven = lambda seen: 7\nbroken = lambda seen: 1 / 0\nnothing = lambda: None")
    Path("jump.xrl").write_text("jump")
    torch.save(torch.nn.Linear(4, 2).state_dict(), "weights.pt")
    status, _, error = cli(*arguments.split())
    assert status == 2 and cause in error
