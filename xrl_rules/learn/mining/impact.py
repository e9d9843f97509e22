"""How much each step stands out in its trajectory."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError, optional_import
from xrl_rules.learn.data.trajectories import Trajectories

Scorer = Literal["jump", "encoder"]


def impacts(scorer: Scorer, data: Trajectories, values: NDArray[Any], seed: int) -> Any:
    if scorer == "jump":
        return jumps(data, values)
    if scorer != "encoder":
        raise InputError(f"the scorer is 'jump' or 'encoder', not {scorer!r}")
    with optional_import("torch, unless the scorer is 'jump'", "train"):
        from xrl_rules.learn.mining.encoder import masking_losses

    steps = np.column_stack([values, np.eye(len(data.actions))[data.taken], data.rewards])
    return masking_losses(standardised(steps), data.episode, seed)


def jumps(data: Trajectories, values: NDArray[Any]) -> NDArray[Any]:
    """The length of the change that a step makes, with each feature in units of its usual change."""
    within, changes = np.diff(data.episode) == 0, np.zeros(values.shape, np.float32)
    changes[:-1][within] = np.nan_to_num(np.diff(values, axis=0)[within])
    usual = np.sqrt((changes**2).mean(axis=0))
    lengths: NDArray[Any] = np.linalg.norm(changes / np.where(usual > 0, usual, 1), axis=1)
    return lengths


def standardised(values: NDArray[Any]) -> NDArray[np.float32]:
    """Without the columns that never change. A missing value becomes the mean."""
    known = np.ma.masked_invalid(values)
    scaled: NDArray[np.float32] = ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0).astype(np.float32)
    return scaled[:, scaled.any(axis=0)]
