"""Recording path finding episodes, and distilling them into trees."""

import numpy as np

import xrl_rules as xrl
from xrl_rules import mapf
from xrl_rules.envs.mapf import episodes
from xrl_rules.learn.mapf.dataset import generate_grid

TEACHER = mapf.load_teacher()
MAPS = mapf.generate(6, 12, [0, 0.2], 4, seed=7)


def test_a_dataset_gives_back_its_episodes_and_splits_them(tmp_path, monkeypatch):
    monkeypatch.setattr(episodes, "AGENTS_PER_BATCH", 16)
    maps = next(generate_grid(10, [9], [0.2], [4]))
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
