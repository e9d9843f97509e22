"""Whether a Stable-Baselines3 model needs the statistics of a `VecNormalize`, and whether the given ones fit it.

A saved model does not say that it was trained under `VecNormalize`, but it keeps an "original" observation beside its
last one. An on-policy algorithm does so only under `VecNormalize`, which settles the matter. An off-policy algorithm
always does: under `VecNormalize` the original is the last observation as the environment gave it, and otherwise it is
the observation one step earlier. There, the question is whether one can follow the other.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy.spatial import KDTree

from xrl_rules.envs.gym.environment import Environment
from xrl_rules.envs.gym.spaces import Layout
from xrl_rules.errors import InputError
from xrl_rules.learn.gym.episodes import play
from xrl_rules.learn.trajectories import Trajectories, joined

NONE = "none"  # in place of statistics, the user's word that the model needs none
SEEN, ORIGINAL = "_last_obs", "_last_original_obs"  # the keys in a saved model
EPISODES, STEPS, NOISES = (
    10,
    300,
    (0.05, 0.5, 1.0),
)  # the model plays so many episodes at each chance of a random action
NEIGHBOURS = 30  # a step is compared with those from this many similar states
ODD_SHARE = 0.3  # a step cannot be the environment's if this share of its features change in an unusual way


def statistics_for(agent: Any, training: Mapping[str, Any], given: Any, environment: Environment) -> Any:
    """Return the `VecNormalize` for an agent that has none yet, or None if it needs none."""
    space = agent.layout.space
    if given == NONE:
        return None
    if given is None:
        if _was_normalized(agent, training, environment):
            raise InputError(
                "the model shows the signs of having been trained under VecNormalize, and acts wrongly without its "
                "statistics; pass the file that VecNormalize.save wrote as --normalization (normalization=...), "
                f"or '{NONE}' if there was no VecNormalize"
            )
        return None
    if not hasattr(given, "normalize_obs"):
        raise InputError(f"the normalization is a {type(given).__name__}, and not a VecNormalize")
    if given.norm_obs and isinstance(space, spaces.Box) and given.obs_rms.mean.shape != space.shape:
        raise InputError(
            f"the normalization is for observations of shape {given.obs_rms.mean.shape}, and the model takes "
            f"{space.shape}; if frames were stacked after normalizing, do both in the environment's own wrappers, "
            f"and give '{NONE}' as the normalization"
        )
    for name in ("class_attributes", "returns"):
        vars(given).setdefault(name, None)  # one that was loaded lacks these, and cannot be sent to a worker without
    return given


def _was_normalized(agent: Any, training: Mapping[str, Any], environment: Environment) -> bool:
    if training.get(ORIGINAL) is None:
        return False
    if "buffer_size" not in training:
        return True  # it is on-policy
    if training.get("env") is not None or training.get(SEEN) is None:
        return False  # it has been given its environment, and that has no VecNormalize
    seen = _rows(agent.layout, training[SEEN])
    original = _rows(agent.layout, training[ORIGINAL])
    if np.array_equal(seen, original):
        return False  # at most the rewards were normalized
    if seen.shape != original.shape:
        return True  # frames were stacked after normalizing
    if (_in_bounds(original, environment.layout) & ~_in_bounds(seen, environment.layout)).any():
        return True
    seeds = np.arange(len(NOISES) * EPISODES).reshape(-1, EPISODES).tolist()
    runs = [play(agent, environment, own, noise=noise, horizon=STEPS) for own, noise in zip(seeds, NOISES, strict=True)]
    return not _can_follow(original, seen, joined(runs), one_array=len(environment.layout.parts) == 1)


def _rows(layout: Layout, batch: Any) -> Any:
    """Return a row of numbers for each copy of the environment in a batch of observations."""
    parts = [batch[path[0]] if path else batch for path, _ in layout.parts]
    return np.hstack([np.reshape(part, (len(part), -1)) for part in parts], dtype=np.float64)


def _can_follow(before: Any, after: Any, played: Trajectories, one_array: bool) -> bool:
    """Whether each row of `after` can be what the environment shows next after that of `before`.

    `one_array` says that the observation is a single array, of which all values are normalized or none.
    """
    is_count = (played.rows % 1 == 0).all(axis=0) & (np.ptp(played.rows, axis=0) > 0)
    if one_array and (before[:, is_count].any() or after[:, is_count].any()):  # a count that was always 0 stays 0
        return bool((after[:, is_count] % 1 == 0).all())  # normalizing makes fractions of whole numbers
    return bool((_is_step(before, after, played) | _is_start(after, played)).all())


def _is_step(before: Any, after: Any, played: Trajectories) -> Any:
    """For each row, whether it changes much as the played steps from the most similar states do."""
    within_episode = np.diff(played.episode) == 0
    states = played.rows[:-1][within_episode]
    changes = np.diff(played.rows, axis=0)[within_episode]
    if len(states) < NEIGHBOURS:
        return np.zeros(len(after), bool)
    scale = states.std(axis=0) + 1e-12
    _, nearest = KDTree(states / scale).query(before / scale, NEIGHBOURS)
    usual = changes[nearest].mean(axis=1)
    spread = np.ptp(changes[nearest], axis=1)
    is_odd = (np.abs(after - before - usual) > spread) & (spread > 0)
    return is_odd.mean(axis=1) < ODD_SHARE


def _is_start(rows: Any, played: Trajectories) -> Any:
    """For each row, whether it lies among the first observations of the played episodes."""
    starts = played.rows[np.cumsum(played.lengths) - played.lengths]
    return (np.abs(rows - starts.mean(axis=0)) <= np.ptp(starts, axis=0) + 1e-6).all(axis=1)


def _in_bounds(rows: Any, layout: Layout) -> Any:
    """For each value, whether it is within the bounds of its Box. Other kinds of space are never normalized."""
    lows, highs = [], []
    for _, part in layout.parts:
        unbounded = np.full(part.shape, np.inf)
        lows.append(np.ravel(part.low if isinstance(part, spaces.Box) else -unbounded))
        highs.append(np.ravel(part.high if isinstance(part, spaces.Box) else unbounded))
    return (np.concatenate(lows) <= rows) & (rows <= np.concatenate(highs))
