"""Scoring the impact of each step: how much it stands out in its trajectory."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError, optional_import
from xrl_rules.learn.data.trajectories import Trajectories

Scorer = Literal["jump", "encoder"]


def step_impacts(scorer: Scorer, data: Trajectories, values: NDArray[Any], seed: int) -> Any:
    """Return how much each recorded step stands out in its episode. `values` has the steps' encoded observations.

    The scorer "jump" measures how far the step changes the observation. "encoder" measures how much worse an
    autoencoder does without the step, and raises `UnsupportedError` if torch is not installed.
    """
    if scorer == "jump":
        return _jump_lengths(data, values)
    if scorer != "encoder":
        raise InputError(f"the scorer is 'jump' or 'encoder', not {scorer!r}")
    with optional_import("torch, unless the scorer is 'jump'", "train"):
        from xrl_rules.learn.mining.encoder import masking_impacts

    steps = np.column_stack([values, data.one_hot_actions(), data.rewards])
    return masking_impacts(_standardize(steps), data.episode, seed)


def _jump_lengths(data: Trajectories, values: NDArray[Any]) -> Any:
    """Return the length of the change that each step makes, with each column in units of its usual change."""
    same_episode = np.diff(data.episode) == 0
    changes = np.zeros(values.shape, np.float32)
    changes[:-1][same_episode] = np.nan_to_num(np.diff(values, axis=0)[same_episode])
    usual = np.sqrt((changes**2).mean(axis=0))
    return np.linalg.norm(changes / np.where(usual > 0, usual, 1), axis=1)


def _standardize(values: NDArray[Any]) -> NDArray[np.float32]:
    """Scale each column to mean 0 and variance 1. Missing values become 0, and constant columns are dropped."""
    known = np.ma.masked_invalid(values)
    scaled: NDArray[np.float32] = ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0).astype(np.float32)
    return scaled[:, scaled.any(axis=0)]
