"""Training a path finding teacher by CACTUS."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import xrl_rules as xrl
from xrl_rules import mapf
from xrl_rules.learn import cactus
from xrl_rules.learn.training import train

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
