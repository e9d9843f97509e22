"""Path finding teachers: the shipped one, and users' own weights."""

from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch

import xrl_rules as xrl
from xrl_rules import mapf
from xrl_rules.learn.mapf.teacher import teacher_from_arrays
from xrl_rules.learn.models.mlp import sample

TREE = Path(__file__).parents[2] / "examples/mapf/tree.xrl"
TEACHER = mapf.load_teacher()
MAPS = mapf.generate(6, 12, [0, 0.2], 4, seed=7)


def test_the_published_actor_gives_its_recorded_probabilities(shared):
    teacher = mapf.load_teacher(shared / "data/cactus/actor.npz")
    with np.load(shared / "data/cactus/decisions.npz") as data:
        assert np.abs(teacher.probabilities(data["observations"]) - data["probabilities"]).max() < 1e-3


def test_the_shipped_teacher_and_tree_reach_their_levels(shared):
    instances, tree = mapf.load_instances(shared / "data/primal/size40_agents8.npz"), xrl.load(TREE)
    assert xrl.size(tree).rules <= 16 and xrl.size(tree).conditions <= 48 and xrl.verify(tree)
    for subject, levels in ((TEACHER, [0.995, 0.99, 0.92, 0.64]), (tree, [0.99, 0.98, 0.86, 0.57])):
        result = mapf.evaluate(subject, instances, seeds=range(10))
        assert (np.array([group["completion"].mean for group in result.by_density().values()]) >= levels).all()
        assert result["bumps"].mean == 0


def test_sampling_follows_the_probabilities_and_never_draws_the_impossible():
    draws = np.r_[0, 2**63 - 1, np.random.default_rng(0).integers(2**63, size=9998)]
    counts = np.bincount(sample(np.tile(np.float32([0, 0.3, 0, 0.7, 0]), (10_000, 1)), draws), minlength=6)
    assert counts[[0, 2, 4, 5]].sum() == 0 and 2850 < counts[1] < 3150


@pytest.mark.parametrize("name", ["own.npz", "own.safetensors", "own.pt"])
def test_own_weights_load_and_agree_with_torch(tmp_path, name):
    network = torch.nn.Sequential(
        torch.nn.Linear(245, 7), torch.nn.ELU(), *[torch.nn.Identity()] * 8, torch.nn.Linear(7, 5)
    )
    arrays = {key: tensor.numpy() for key, tensor in network.state_dict().items()}
    np.savez(tmp_path / "own.npz", **arrays)
    safetensors.numpy.save_file(arrays, tmp_path / "own.safetensors")
    torch.save(network.state_dict(), tmp_path / "own.pt")
    seen = mapf.Simulator(MAPS).observe()
    expected = network(torch.from_numpy(seen)).detach().exp().numpy() * (seen[:, [122, 115, 129, 121, 123]] == 0)
    found = mapf.load_teacher(tmp_path / name).probabilities(seen)
    assert np.allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"w0": np.zeros((245, 8))}, r"w0 has the shape \(245, 8\), not \(8, 245\)"),
        ({"w1": np.zeros((4, 8)), "b1": np.zeros(4)}, r"w1 has the shape \(4, 8\), not \(5, 8\)"),
        ({"b1": np.full(5, np.nan)}, "finite"),
        ({"w2": np.zeros((5, 5))}, "no biases b2"),
    ],
)
def test_weights_of_the_wrong_shape_are_named(arrays, message):
    good = {"w0": np.zeros((8, 245)), "b0": np.zeros(8), "w1": np.zeros((5, 8)), "b1": np.zeros(5)}
    with pytest.raises(xrl.InputError, match=message):
        teacher_from_arrays(good | arrays)


def test_a_trained_teacher_turns_with_the_map():
    size = MAPS.obstacles.shape[1]
    turned = [np.stack([places[..., 1], size - 1 - places[..., 0]], axis=-1) for places in (MAPS.starts, MAPS.goals)]
    clockwise = mapf.make_instances(np.rot90(MAPS.obstacles, -1, (1, 2)), *turned)
    before, after = (TEACHER.probabilities(mapf.Simulator(maps).observe()) for maps in (MAPS, clockwise))
    assert np.allclose(before, after[:, [0, 4, 3, 1, 2]], atol=1e-5)
