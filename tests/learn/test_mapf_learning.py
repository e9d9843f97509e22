import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.optimize import minimize
from sklearn.tree import DecisionTreeRegressor

import xrl_rules as xrl
from xrl_rules import mapf
from xrl_rules.envs.mapf import episodes
from xrl_rules.envs.mapf.binding import BoundPolicy
from xrl_rules.ir.nodes import Act
from xrl_rules.learn import cactus
from xrl_rules.learn.evolution import tuned
from xrl_rules.learn.mapf.dataset import grid
from xrl_rules.learn.mapf.teacher import teacher_from_arrays
from xrl_rules.learn.models.mlp import sample
from xrl_rules.learn.training import train
from xrl_rules.learn.trees import grow, histogram, rounding
from xrl_rules.learn.trees.leaves import drawing

TREE = Path(__file__).parents[2] / "examples/mapf/tree.xrl"
TEACHER = mapf.load_teacher()
MAPS = mapf.generate(6, 12, [0, 0.2], 4, seed=7)
GREEDY = xrl.parse("""
    IF feat17 > 0 THEN action = 1. IF feat31 > 0 THEN action = 2.
    IF feat23 > 0 THEN action = 3. IF feat25 > 0 THEN action = 4. ELSE action = 0.""")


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


SHORT = cactus.Settings(epochs=24, episodes=6, sizes=(10,), minibatch=64)


def test_training_learns_and_a_resumed_run_equals_an_unbroken_one(tmp_path):
    def interrupt(done, epoch):
        if done == 13:
            raise KeyboardInterrupt

    history = []
    whole = train(tmp_path / "whole.npz", cactus.Cactus(SHORT), lambda done, epoch: history.append(epoch))
    assert history[0].completion < 0.6 < 0.8 < history[-1].completion
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "parts.npz", cactus.Cactus(SHORT), interrupt)
    with pytest.raises(xrl.InputError, match="this unfinished run has seed 0"):
        train(tmp_path / "parts.npz", cactus.Cactus(replace(SHORT, seed=1)))
    resumed = []
    train(tmp_path / "parts.npz", cactus.Cactus(SHORT), lambda done, epoch: resumed.append(epoch))
    assert resumed == history[10:]
    for ours, theirs in zip(whole.layers, mapf.load_teacher(tmp_path / "parts.npz").layers, strict=True):
        assert all(map(np.array_equal, ours, theirs))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["parts.npz", "parts.png", "whole.npz", "whole.png"]


def test_the_curriculum_needs_confidence_and_the_mixer_is_monotonic():
    run = cactus.Cactus(SHORT)
    for deviation, radius in ((0.07, 4), (0.08, 3)):
        run.history = [cactus.Epoch(3, 0.9, deviation, 0)]
        assert run.radius() == radius
    values = torch.randn(50, 8, requires_grad=True)
    run.mixer(values, torch.randn(50, 8, 245)).sum().backward()
    assert (values.grad > 0).all()


def test_a_trained_teacher_turns_with_the_map():
    size = MAPS.obstacles.shape[1]
    turned = [np.stack([places[..., 1], size - 1 - places[..., 0]], axis=-1) for places in (MAPS.starts, MAPS.goals)]
    clockwise = mapf.make_instances(np.rot90(MAPS.obstacles, -1, (1, 2)), *turned)
    before, after = (TEACHER.probabilities(mapf.Simulator(maps).observe()) for maps in (MAPS, clockwise))
    assert np.allclose(before, after[:, [0, 4, 3, 1, 2]], atol=1e-5)


def test_measures_on_a_case_worked_by_hand():
    corridor = [[0, 0, 0, 0, 1, 0]]
    instances = mapf.make_instances([corridor] * 2, [[(0, 0), (0, 3)]] * 2, [[(0, 2), (0, 3)], [(0, 3), (0, 5)]])
    found = {name: values[0].tolist() for name, values in mapf.evaluate(GREEDY, instances, horizon=10).episodes.items()}
    assert found == {
        "completion": [1, 0],
        "success": [1, 0],
        "total_reward": [0, -20],
        "flowtime": [2, 20],
        "flowtime_bound": [2, 13],
        "conflicts": [0, 0],
        "bumps": [0, 10],
    }
    result = mapf.evaluate(GREEDY, instances)
    assert result["completion"] == pytest.approx((0.5, 1 - 0.975**0.5, 0.975**0.5))
    first, second = result.episodes["flowtime"][0]
    assert result["flowtime"] == pytest.approx(((first + second) / 2, 12.706 * abs(first - second) / 2), rel=1e-4)


def test_a_result_does_not_depend_on_batching_and_agents_draw_as_runners_do(monkeypatch):
    tree = xrl.load(TREE)
    played = mapf.paths(tree, MAPS, seed=5)
    monkeypatch.setattr(episodes, "AGENTS_PER_BATCH", 20)
    assert all(map(np.array_equal, played, mapf.paths(tree, MAPS, seed=5)))
    simulator, names = mapf.Simulator(MAPS[[9]]), [feature.name for feature in mapf.FEATURES]
    runners = [xrl.Runner(tree, seed=5, stream=9 * 4 + agent) for agent in range(4)]
    for time in range(played.lengths[9]):
        seen = (dict(zip(names, row, strict=True)) for row in simulator.observe())
        actions = [mapf.ACTIONS.index(runner.act(row)) for runner, row in zip(runners, seen, strict=True)]
        assert actions == played.actions[9, time].tolist()
        simulator.step(actions)


def test_probabilities_are_the_runners_chances():
    tree, seen = xrl.load(TREE), mapf.collect(TEACHER, MAPS, 200).observations
    for row, found in zip(seen, BoundPolicy(tree).probabilities(seen), strict=True):
        chances = dict(xrl.Runner(tree).explain(dict(zip((f.name for f in mapf.FEATURES), row, strict=True))).chances)
        assert found == pytest.approx([float(chances.get(action, 0)) for action in mapf.ACTIONS])


def test_evaluate_writes_paths_that_follow_from_the_actions(cli):
    np.savez("maps.npz", obstacles=MAPS.obstacles, starts=MAPS.starts, goals=MAPS.goals, density=MAPS.density)
    pictures = ["--importance", "maps.png", "--animation", "run.gif", "--episode", 7]
    code, out, _ = cli(
        "evaluate", TREE, "--instances", "maps.npz", "--paths", "out.npz", "--json", "--teacher", "teacher", *pictures
    )
    figures, played, simulator = json.loads(out), np.load("out.npz"), mapf.Simulator(MAPS)
    assert code == 0 and played["positions"].shape == (12, 257, 4, 2) and played["actions"].shape == (12, 256, 4)
    for time in range(256):
        assert not np.delete(played["actions"][:, time], simulator.active, axis=0).any()
        simulator.step(played["actions"][simulator.active, time])
        assert np.array_equal(simulator.positions, played["positions"][:, time + 1])
    assert figures["completion"] == simulator.on_goal.mean() and figures["fidelity"]["accuracy"] > 0.5
    assert [group["density"] for group in figures["by_density"]] == [0, 0.2]
    assert Image.open("run.gif").n_frames > 5 and Image.open("maps.png").width == 1200


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("IF blocked_2x > 0 THEN wait. ELSE north.", "'blocked_2x' is not in the game's observation; did you mean"),
        ("jump", "jump is not one of the game's"),
        ("IF distance > 3 THEN north.", "no rule gives an action"),
        ("feature distance: int in [0, 3]; check distance > 0; default wait", "outside its declared domain"),
    ],
)
def test_a_policy_that_does_not_fit_the_game_is_named(cli, text, message):
    Path("policy.xrl").write_text(text)
    code, _, err = cli("evaluate", "policy.xrl", "--count", 2)
    assert code == 2 and message in err


def test_fidelity_and_importance():
    decisions = mapf.collect(BoundPolicy(GREEDY), MAPS, 500)
    same, idle = mapf.fidelity(GREEDY, decisions), mapf.fidelity(xrl.parse("wait"), decisions)
    waits = decisions.probabilities[:, 0].mean()
    assert (same.accuracy, same.overlap) == (1, 1) and idle.accuracy == pytest.approx(waits)
    assert idle.actions["wait"][:2] == pytest.approx((waits, 1)) and idle.actions["north"].recall == 0
    assert np.flatnonzero(mapf.importance(GREEDY, decisions)).tolist() == [17, 23, 25, 31]


def test_a_dataset_gives_back_its_episodes_and_splits_them(tmp_path, monkeypatch):
    monkeypatch.setattr(episodes, "AGENTS_PER_BATCH", 16)
    maps = next(grid(10, [9], [0.2], [4]))
    dataset, played = mapf.record(TEACHER, maps, tmp_path / "data.npz", seed=3), mapf.paths(TEACHER, maps, seed=3)
    assert np.array_equal(np.concatenate([part.lengths for part in dataset.episodes()]), played.lengths)
    first = next(dataset.episodes())
    for time, simulator in first.replay():
        assert np.array_equal(simulator.positions, played.positions[:4, time])
    train_maps, test_maps = (
        {m.tobytes() for p in dataset.episodes(s) for m in p.instances.obstacles} for s in ("train", "test")
    )
    assert (len(train_maps), len(test_maps), train_maps & test_maps) == (8, 2, set())
    observations, probabilities = dataset.sample("train", 10**6)
    assert len(observations) == dataset.count("train") == 4 * played.lengths.sum() - dataset.count("test")
    assert np.allclose(TEACHER.probabilities(observations), probabilities, atol=1e-3)


def test_record_then_distill_from_the_command_line(cli):
    assert cli("record", "--size", 10, "--agents", 4, "--count", 10, "-o", "data.npz")[1].startswith("40 episodes")
    assert cli("distill", "--plain", "--depth", 3, "--data", "data.npz", "-o", "plain.xrl")[0] == 0
    assert xrl.size(xrl.load("plain.xrl")).rules <= 8
    assert "no weights" in cli("distill", "data.npz")[2]
    np.savez("later.npz", dataset_version=2, decisions=[])
    assert "format version 2" in cli("distill", "--data", "later.npz")[2]


def test_the_default_tree_is_proved_repeats_and_beats_the_plain_one():
    options = {"leaves": 8, "rounds": 2, "rows": 8000, "maps": 3, "tuning": 2, "seed": 1}
    safe, maps = mapf.distill(TEACHER, **options), mapf.generate(20, 20, 0.2, 8, seed=9)
    assert xrl.verify(safe) and xrl.size(safe).rules <= 8
    assert safe == mapf.distill(TEACHER, **options) == xrl.parse(xrl.export(safe, "xrl"))
    plain = mapf.plain_tree(mapf.collect(TEACHER, MAPS, 8000), depth=3).policy
    assert mapf.evaluate(safe, maps)["completion"].mean > mapf.evaluate(plain, maps)["completion"].mean + 0.3


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 4))
def test_without_a_mask_the_fit_is_scikit_learns_least_cross_entropy(seed, depth):
    random = np.random.default_rng(seed)
    rows, targets = (
        random.integers(0, 9, (400, 4)).astype(np.float32),
        random.dirichlet([0.5] * 3, 400).astype(np.float32),
    )
    binned, unmasked = histogram.Bins([xrl.Feature(f"x{at}", "int") for at in range(4)], rows), np.ones((1, 3), bool)
    examples = grow.Examples(binned.of(rows), targets, np.zeros(400, np.uint8))
    pending, loss = ([grow.grow(grow.binned(examples, binned, unmasked), 400, None, depth)], 0)
    for branch in pending:
        pending += branch.children
        loss += (
            0
            if branch.children
            else grow.cross_entropy(branch.totals, grow.best_weights(branch.totals, unmasked), unmasked)
        )
    theirs = DecisionTreeRegressor(criterion="poisson", max_depth=depth).fit(rows, targets + 1e-9).predict(rows)
    assert loss == pytest.approx(-(targets * np.log(theirs)).sum(), rel=1e-5)


def test_with_a_mask_a_leafs_weights_are_those_of_a_general_optimiser():
    allowed = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 0]], bool)
    totals = np.array([9.0, 31, 20, 10, 20, 30])
    best = minimize(lambda logs: grow.cross_entropy(totals, np.exp(logs), allowed), np.zeros(3))
    assert grow.best_weights(totals, allowed, 200) == pytest.approx(np.exp(best.x) / np.exp(best.x).sum(), abs=1e-4)


@pytest.mark.parametrize(("low", "high", "short"), [(0.512, 0.634, 0.6), (-1, 0.5, 0), (3, 4, 3), (118, 131, 120)])
def test_a_threshold_is_the_shortest_number_in_its_gap(low, high, short):
    assert rounding.shortest_between(low, high) == short


def test_tuning_raises_the_score():
    def share_of_a(policy, seed):
        return float(dict(xrl.Runner(policy).explain([]).chances)["a"])

    assert share_of_a(tuned(xrl.parse("choose a, b, c"), share_of_a, 150, np.random.default_rng(0)), 0) > 0.8


def test_a_leaf_never_shuns_its_likeliest_action():
    for share in np.linspace(0.6, 0.999, 60):
        branch = SimpleNamespace(totals=1000 * np.array([share, *[(1 - share) / 2] * 2, 1]))
        leaf = drawing(branch, np.ones((1, 3), bool), sharpness=3, shunned=0)
        assert leaf == Act(0) or leaf.options[0].action == 0
