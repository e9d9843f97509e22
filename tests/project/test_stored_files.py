"""Files that the first release wrote still open. The expected values are those that the first release gives."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import xrl_rules as xrl
from xrl_rules import gym, mapf, mining
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.learn import cactus, training

STORED = Path(__file__).parents[1] / "data/version_1"
POLE_ROWS = np.array([[0, 0, 0.1, 0], [1, -0.5, -0.1, 0.5]])
TRAINING_TOLERANCE = 1e-3  # another processor may round differently


@pytest.fixture(scope="module")
def stored_decisions():
    return mapf.Dataset(STORED / "dataset.npz").sample("all", rows=1000)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cartpole.xrl", "d8239c5af0a03d546aa6ee7210d50eebc0b0341abbc5cf117384b8a0c1bc69aa"),
        ("cartpole.txt", "d8239c5af0a03d546aa6ee7210d50eebc0b0341abbc5cf117384b8a0c1bc69aa"),
        ("lift.xrl", "19a7c907db2c5e225a10322c08029c84155f10483b75fe5d1a737a1df8f1c1c3"),
        ("navigate.xrl", "b6bf4af5e305e8ca1a1a4470fce1d741be0104000829357adb43257a66c02e74"),
        ("route.xrl", "46fa64667450a835fd97468d7e4e70fdf382df103660c7980de6b1eed65782ad"),
        ("warehouse.xrl", "7235bd2dc372531d3a4f0711879b9ac805ccb26637eacfb90208b718f057b184"),
        # Rule text is flat, so this one reads back as an equivalent policy with a hash of its own.
        ("warehouse.txt", "cde7f4cf5548da4c7a8c6c88d5d213ca21f0960199019f54b61db89fd6b76edf"),
    ],
)
def test_a_policy_keeps_its_hash(name, expected):
    assert policy_hash(xrl.load(STORED / name)) == expected


def test_rule_text_gives_the_same_actions():
    runner = xrl.Runner(xrl.load(STORED / "cartpole.txt"))
    rows = [[0, 0, 0.1, 0], [0, 0, -0.1, 0], [1, 0, 0, 0]]
    assert [runner.act(row) for row in rows] == ["right", "left", "right"]


def test_a_world_gives_the_same_verdicts():
    results = xrl.verify(xrl.load(STORED / "lift.xrl"), world=STORED / "lift_world.xrl")
    assert [result.name for result in results] == ["shut_in_motion", "arrives", "ranges"]
    assert all(result.verdict == xrl.Verdict.PROVED for result in results)


def test_a_dataset_gives_back_all_its_decisions(stored_decisions):
    dataset = mapf.Dataset(STORED / "dataset.npz")
    assert (dataset.count("train"), dataset.count("test")) == (272, 40)
    assert [batch.lengths.tolist() for batch in dataset.episodes()] == [[14, 21, 18, 10, 15]]
    assert stored_decisions.observations.shape == (312, 245)
    assert stored_decisions.observations.sum(dtype=float) == pytest.approx(10141.809686)
    totals = stored_decisions.probabilities.sum(axis=0, dtype=float)
    assert totals == pytest.approx([121.690713, 41.979101, 43.092806, 56.588886, 48.652616])


def test_trajectories_keep_their_names_and_steps():
    recorded = mining.load_trajectories(STORED / "trajectories.npz")
    assert [feature.name for feature in recorded.features] == ["position", "velocity", "angle", "angular_velocity"]
    assert recorded.actions == ("left", "right")
    assert recorded.lengths.tolist() == recorded.returns.tolist() == [9, 10, 10, 10, 9]
    assert recorded.taken.tolist() == [0] * 48
    assert recorded.rows.sum(axis=0) == pytest.approx([-3.016046, -40.016695, 2.878279, 62.426539])


def test_a_gymnasium_teacher_gives_the_same_scores():
    teacher = gym.load_teacher(STORED / "pole_teacher.npz", "CartPole-v1")
    expected = [[0.227621, -0.180632], [1.579254, -1.360684]]
    np.testing.assert_allclose(teacher.scores(POLE_ROWS), expected, atol=1e-5)


def test_a_path_finding_teacher_gives_the_same_probabilities(stored_decisions):
    teacher = mapf.load_teacher(STORED / "mapf_teacher.npz")
    expected = [[0.400590, 0, 0, 0.298539, 0.300871], [0.307542, 0.231792, 0, 0.232397, 0.228269]]
    np.testing.assert_allclose(teacher.probabilities(stored_decisions.observations[:2]), expected, atol=1e-5)


def test_a_ppo_checkpoint_resumes(tmp_path):
    shutil.copy(STORED / "unfinished_pole.checkpoint", tmp_path / "pole.checkpoint")
    with pytest.raises(xrl.InputError, match=r"this unfinished run has \w+ 0\.9;"):
        gym.train("CartPole-v1", tmp_path / "pole.npz", steps=6000, width=8)
    epochs = {}
    teacher = gym.train(
        "CartPole-v1", tmp_path / "pole.npz", steps=6000, width=8, trace=0.9, progress=epochs.setdefault
    )
    assert epochs == {2: (4096, 22.0625), 3: (6144, 17.4375)}
    expected = [[0.221488, -0.172306], [-0.760292, 0.931553]]
    np.testing.assert_allclose(teacher.scores(POLE_ROWS), expected, atol=TRAINING_TOLERANCE)


def test_a_cactus_checkpoint_resumes(tmp_path, stored_decisions):
    shutil.copy(STORED / "unfinished_mapf.checkpoint", tmp_path / "mapf.checkpoint")
    settings = cactus.Settings(epochs=3, sizes=(10,), densities=(0.1,), episodes=2, far_episodes=1, width=8)
    trainer = cactus.Cactus(settings)
    epochs = {}
    teacher = training.train(tmp_path / "mapf.npz", trainer, epochs.setdefault)
    assert list(epochs) == [2, 3]
    assert trainer.history == [(2, 0, 0, 672), (2, 0, 0, 672), (2, 0.0625, 0.0625, 672)]
    expected = [[0.409944, 0, 0, 0.293836, 0.296219], [0.315467, 0.229168, 0, 0.229818, 0.225547]]
    found = teacher.probabilities(stored_decisions.observations[:2])
    np.testing.assert_allclose(found, expected, atol=TRAINING_TOLERANCE)
