"""Users' models as teachers, against the libraries that they come from."""

import json
import pickle
import sys
import zipfile
from functools import partial
from pathlib import Path
from types import ModuleType

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from sklearn.tree import DecisionTreeClassifier
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import xrl_rules as xrl
from xrl_rules import gym, mining

POLE = "CartPole-v1"
ROWS = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)


class Valve(gymnasium.Env):
    """One step, which pays 1 for the action 1 if the reading is positive, and for the action 0 if it is not."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(3, start=-1)
    action_names = ("close", "hold", "open")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.reading = self.np_random.choice([-1, 1], 1).astype(np.float32)
        return self.reading, {}

    def step(self, action):
        return self.reading, float(action == (self.reading[0] > 0)), True, False, {}


class Shop(gymnasium.Env):
    """One step, in which the purse allows the items up to its own number. A dearer item pays more."""

    observation_space = spaces.Box(0, 2, (1,), np.int64)
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.purse = int(self.np_random.integers(3))
        return np.array([self.purse]), {}

    def action_masks(self):
        return np.arange(3) <= self.purse

    def step(self, action):
        return np.array([self.purse]), float(action if action <= self.purse else -10), True, False, {}


class LegacyValve(Valve):
    """It hands its seed to NumPy's legacy generator, and to something that takes a 32-bit signed integer."""

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            np.random.RandomState(np.int32(seed))
        return super().reset(seed=seed)


def actions_of(model, rows=ROWS, env=POLE):
    teacher = model if isinstance(model, gym.Teacher) else gym.Teacher(model, gym.Environment(env))
    return teacher.scores(rows).argmax(axis=1).tolist()


def best_actions(model, rows=ROWS):
    actions = model.predict(rows, deterministic=True)[0].tolist()
    assert len(set(actions)) > 1
    return actions


def with_output_biases(model, biases):
    model.policy.action_net.bias.data = torch.tensor(biases)
    return model


class Sensors(gymnasium.Env):
    """Four noisy readings that have nothing to do with the ones before, and two unused inputs."""

    action_space = spaces.Discrete(2)

    def __init__(self, length, dtype):
        self.length = length
        self.observation_space = spaces.Box(-np.inf, np.inf, (6,), dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.readings(), {}

    def step(self, action):
        self.steps += 1
        return self.readings(), 0.0, self.steps == self.length, False, {}

    def readings(self):
        return np.append(self.np_random.normal(3, 2, 4), [0, 0]).astype(self.observation_space.dtype)


class OneHot(torch.nn.Linear):
    def forward(self, state):
        return super().forward(torch.nn.functional.one_hot(state.flatten(), self.in_features).float())


@pytest.fixture
def old_gym(monkeypatch):
    """A module named as the old Gym library is, with spaces that have its attributes."""
    for name in ("gym", "gym.spaces"):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
    sys.modules["gym"].__version__ = "0.21.0"

    def space(kind, **attributes):
        setattr(sys.modules["gym.spaces"], kind, type(kind, (), {"__module__": "gym.spaces"}))
        made = getattr(sys.modules["gym.spaces"], kind)()
        vars(made).update(attributes)
        return made

    return space


@pytest.mark.parametrize("algorithm", [PPO, A2C, DQN, QRDQN, TRPO, ARS])
def test_a_model_its_parts_and_its_file_all_give_its_best_action(tmp_path, algorithm):
    model = algorithm("MlpPolicy", POLE, seed=1, **({"zero_policy": False} if algorithm is ARS else {}))
    model.save(tmp_path / "model.zip")
    loaded = gym.load_teacher(tmp_path / "model.zip", POLE, trust_pickle=True)
    rows = 30 * ROWS
    wanted = best_actions(model, rows)
    for teacher in (model, model.predict, model.policy, model.policy.predict, loaded):
        assert actions_of(teacher, rows) == wanted


@pytest.mark.parametrize("name", [POLE, "Acrobot-v1", "MountainCar-v0", "FrozenLake-v1"])
@pytest.mark.parametrize("steps", [8, 20, 200])
def test_a_dqn_that_has_learned_without_normalization_is_a_teacher(tmp_path, name, steps):
    model = DQN("MlpPolicy", name, buffer_size=200, seed=steps).learn(steps)
    model.save(path := tmp_path / "dqn.zip")
    rows = gym.play(None, name, range(2), horizon=20).rows
    wanted = model.predict(gym.Environment(name).layout.observations(rows), deterministic=True)[0].tolist()
    for teacher in (model, DQN.load(path), gym.load_teacher(path, name, trust_pickle=True)):
        assert actions_of(teacher, rows, name) == wanted


@pytest.mark.parametrize("name", [POLE, "Acrobot-v1", "MountainCar-v0"])
@pytest.mark.parametrize(("algorithm", "steps"), [(DQN, 8), (DQN, 20), (DQN, 200), (A2C, 5)])
def test_a_model_that_has_learned_with_normalization_is_refused_without_it(tmp_path, name, algorithm, steps):
    model = algorithm("MlpPolicy", VecNormalize(make_vec_env(name, seed=steps)), seed=0).learn(steps)
    model.save(path := tmp_path / "model.zip")
    with pytest.raises(xrl.InputError, match="trained under VecNormalize"):
        gym.load_teacher(path, name, trust_pickle=True)
    with pytest.raises(xrl.InputError, match="trained under VecNormalize"):
        gym.Teacher(algorithm.load(path), gym.Environment(name))
    assert gym.load_teacher(path, name, normalization="none", trust_pickle=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [1, 30])
@pytest.mark.parametrize("seed", range(2))
def test_normalization_is_found_where_any_observation_can_follow_any_other(tmp_path, seed, length, dtype):
    make = partial(Sensors, length, dtype)
    options = {"buffer_size": 200, "learning_starts": 200, "seed": seed}
    DQN("MlpPolicy", make_vec_env(make), **options).learn(100).save(tmp_path / "plain.zip")
    DQN("MlpPolicy", VecNormalize(make_vec_env(make)), **options).learn(100).save(tmp_path / "normalized.zip")
    assert gym.load_teacher(tmp_path / "plain.zip", make, trust_pickle=True)
    with pytest.raises(xrl.InputError, match="trained under VecNormalize"):
        gym.load_teacher(tmp_path / "normalized.zip", make, trust_pickle=True)


def test_normalized_rewards_need_no_statistics(tmp_path):
    model = DQN("MlpPolicy", VecNormalize(make_vec_env(POLE), norm_obs=False), seed=1).learn(5)
    model.save(path := tmp_path / "model.zip")
    assert actions_of(gym.load_teacher(path, POLE, trust_pickle=True)) == best_actions(model)


def test_a_masked_model_is_asked_with_its_masks():
    model = with_output_biases(MaskablePPO("MlpPolicy", Shop(), seed=0), [0.0, 2.0, 4.0])
    policy = gym.distill(model, Shop, leaves=4, rounds=2, rows=100, tuning=0)
    assert [xrl.Runner(policy).act([purse]) for purse in range(3)] == [0, 1, 2]
    assert gym.evaluate(policy, Shop, teacher=model).fidelity == 1
    assert gym.evaluate(xrl.parse("2"), Shop, teacher=model).fidelity < 0.5
    assert gym.evaluate(model, Shop).returns.min() == 0
    with pytest.raises(xrl.InputError, match="has no method action_masks"):
        gym.evaluate(MaskablePPO("MlpPolicy", POLE), POLE)


@pytest.mark.filterwarnings("ignore:Evaluation environment")
def test_a_model_sends_the_action_numbers_that_it_sent_in_training():
    model = PPO("MlpPolicy", Valve(), n_steps=128, learning_rate=3e-3, seed=0).learn(640)
    assert gym.evaluate(model, Valve).mean == evaluate_policy(model, Valve(), 50)[0] == 1
    with pytest.raises(xrl.InputError, match="gives the action 2, and its actions are -1 to 1"):
        gym.evaluate(with_output_biases(model, [0.0, 0.0, 99.0]), Valve)


def test_numbers_are_the_environments_own_whether_or_not_its_actions_have_names():
    tree = DecisionTreeClassifier().fit([[-1], [1]], [0, 1])
    unnamed = type("Unnamed", (Valve,), {"action_names": ()})
    for env in (Valve, unnamed):
        for subject in (tree, tree.predict, xrl.from_sklearn(tree)):
            assert gym.evaluate(subject, env).mean == 1
        with pytest.raises(xrl.InputError, match="action 2 is none of"):
            gym.evaluate(xrl.parse("2"), env)


def test_every_kind_of_learning_gives_an_environment_seeds_of_31_bits(cli):
    env = f"{__file__}:LegacyValve"
    policy = gym.distill(lambda seen: int(seen[0] > 0), LegacyValve, leaves=2, rounds=1, rows=50, tuning=2)
    assert gym.evaluate(policy, LegacyValve).mean == 1
    assert cli("train", "--env", env, "--steps", 1)[0] == 0
    assert cli("record", "random", "--env", env, "--episodes", 3)[0] == 0
    Path("runs.csv").write_text(
        "episode,feat0,action\n" + "".join(f"{at // 2},{at % 2},{at % 2}\n" for at in range(20))
    )
    assert cli("mine", "runs.csv", "--scorer", "jump", "--env", env, "--baselines", "--seed", 2**40)[0] == 0


def test_each_part_of_a_module_is_left_in_its_mode():
    module = torch.nn.Sequential(torch.nn.BatchNorm1d(4).eval(), torch.nn.Dropout(), torch.nn.Linear(4, 2))
    actions_of(module)
    assert [part.training for part in module.modules()] == [True, False, True, True]
    model = PPO("MlpPolicy", POLE)
    model.policy.set_training_mode(True)
    actions_of(model)
    assert model.policy.training


def test_a_module_gets_whole_numbers_in_the_type_that_it_takes():
    torch.manual_seed(0)
    states = np.arange(16)[:, None]
    table, embedding, linear = OneHot(16, 4), torch.nn.Embedding(16, 4), torch.nn.Linear(1, 3)
    wanted = table(torch.arange(16)).argmax(dim=1).tolist()
    assert actions_of(table, states, "FrozenLake-v1") == wanted
    assert actions_of(embedding, states, "FrozenLake-v1") == embedding.weight.argmax(dim=1).tolist()
    assert actions_of(linear, states[:3], Shop) == linear(torch.arange(3.0)[:, None]).argmax(dim=1).tolist()
    assert xrl.Runner(mining.approximate(table, states.repeat(9, 0)).policy).predict(states).tolist() == wanted


def test_a_tuple_of_scores_is_not_taken_for_an_action():
    assert actions_of(lambda seen: (1.0, 0.0), ROWS[:1]) == [0]


def test_a_policy_teaches_its_likeliest_action_and_must_have_no_state():
    assert set(actions_of(xrl.parse("choose left weight 2, right weight 3"))) == {1}
    with pytest.raises(xrl.UnsupportedError, match="without state"):
        actions_of(xrl.parse("if last_action == left { right } else { left }"))


@pytest.mark.parametrize("shape", ["shape", "_shape"])
def test_the_folder_of_a_zoo_agent_with_gyms_spaces_loads_without_gym(cli, old_gym, shape):
    env = VecNormalize(make_vec_env(POLE, seed=0))
    model = A2C("MlpPolicy", env, policy_kwargs={"net_arch": {"pi": [8], "vf": [8]}}, seed=0).learn(5)
    wanted = best_actions(model, env.normalize_obs(ROWS))
    model.observation_space = env.observation_space = old_gym("Box", **{shape: (4,)})
    model.action_space = env.action_space = old_gym("Discrete", n=2)
    model.lr_schedule = old_gym("Schedule")
    model.policy_kwargs["net_arch"] = [model.policy_kwargs["net_arch"]]
    run = Path("a2c/CartPole-v1_1")
    (run / POLE).mkdir(parents=True)
    model.save(run / f"{POLE}.zip")
    model.save(run / "best_model.zip")
    env.save(run / POLE / "vecnormalize.pkl")
    del sys.modules["gym"], sys.modules["gym.spaces"]
    with pytest.raises(ModuleNotFoundError):
        pickle.loads((run / POLE / "vecnormalize.pkl").read_bytes())

    assert actions_of(gym.load_teacher(run, POLE, trust_pickle=True)) == wanted
    options = "--env", POLE, "--episodes", 2, "--trust-pickle"
    assert json.loads(cli("evaluate", run, *options, "--json")[1])["episodes"] == 2
    assert "--trust-pickle" in cli("evaluate", run, "--env", POLE)[2]
    assert "not the folder of one agent" in cli("evaluate", "a2c", *options)[2]
    (run / POLE / "config.yml").write_text("env_wrapper: gymnasium.wrappers.NormalizeObservation")
    assert "trained with an env_wrapper" in cli("evaluate", run, *options)[2]


def test_a_stack_of_frames_is_named_and_the_advice_gives_the_models_own_play():
    stacked = VecFrameStack(make_vec_env(POLE), 3)
    model = PPO("MlpPolicy", stacked, seed=0)
    with pytest.raises(xrl.InputError, match=r"stack of 3 frames.*FrameStackObservation\(env, 3, padding_type='zero'"):
        gym.evaluate(model, POLE)
    played = gym.play(model, lambda: wrappers.FrameStackObservation(gymnasium.make(POLE), 3, padding_type="zero"), [7])
    stacked.seed(7)
    observations = stacked.reset()
    for row, action in zip(played.rows, played.taken, strict=True):
        assert row.tolist() == observations[0].tolist()
        assert action == model.predict(observations, deterministic=True)[0][0]
        observations, *_ = stacked.step([action])


def test_a_model_that_cannot_teach_is_refused_with_the_cause(cli):
    RecurrentPPO("MlpLstmPolicy", POLE).save("recurrent.zip")
    PPO("MlpPolicy", POLE).save("model.zip")
    VecNormalize(make_vec_env("Acrobot-v1")).save("other.pkl")
    zipfile.ZipFile("empty.zip", "w").close()
    for arguments, cause in [
        ("recurrent.zip", "is recurrent"),
        ("empty.zip", "not a Stable-Baselines3 model"),
        ("model.zip --normalization other.pkl", "for observations of shape (6,), and the model takes (4,)"),
    ]:
        status, _, error = cli("evaluate", *arguments.split(), "--env", POLE, "--trust-pickle")
        assert status == 2 and cause in error
    with pytest.raises(xrl.UnsupportedError, match="in its environment"):
        mining.approximate(PPO("MlpPolicy", POLE).policy, ROWS)


def test_a_policy_with_timers_is_not_scored_by_the_wall_clock():
    with pytest.raises(xrl.UnsupportedError, match="has timers"):
        gym.evaluate(xrl.parse("actions 0, 1; selector { timeout seconds=1 { 0 }; 1 }"), POLE)
