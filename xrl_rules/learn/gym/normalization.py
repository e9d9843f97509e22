"""Whether a Stable-Baselines3 model needs the statistics of a `VecNormalize`, and whether the given ones fit it.

A saved model does not say that it was trained under `VecNormalize`, but it keeps an "original" observation beside its
last one. An on-policy algorithm does so only under `VecNormalize`, which settles the matter. An off-policy algorithm
always does: under `VecNormalize` the original is the last observation as the environment gave it, and otherwise it is
the observation one step earlier. There, the model is taken to need no statistics only if the one observation can follow
the other, and that is likelier than that it is the other in standard units.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy.spatial import KDTree

from xrl_rules.envs.gym.environment import Environment
from xrl_rules.envs.gym.spaces import Layout
from xrl_rules.errors import InputError
from xrl_rules.learn.data.trajectories import Trajectories, concatenate_trajectories
from xrl_rules.learn.gym.rollouts import play

NO_NORMALIZATION = "none"  # in place of statistics, the user's word that the model needs none

# The keys in a saved model.
LAST_OBSERVATION = "_last_obs"
LAST_ORIGINAL_OBSERVATION = "_last_original_obs"

# To learn what can follow what, the model plays some episodes with random actions mixed in, as it did in training.
NOISE_LEVELS = (0.05, 0.5, 1.0)
EPISODES_PER_LEVEL = 10
MAX_EPISODE_STEPS = 300

NEIGHBOURS = 30  # a step is compared with those from this many similar states
MAX_OUTLIER_SHARE = 0.3  # a step cannot be the environment's if this share of its features change in an unusual way
MIN_STANDARDIZING_ERROR = 0.2  # of a value that is standardized with the statistics of play, and not of training


def resolve_normalization(agent: Any, training_state: Mapping[str, Any], given: Any, environment: Environment) -> Any:
    """Return the `VecNormalize` that a Stable-Baselines3 agent should use, or None if it needs none.

    `given` is what the user passed: a `VecNormalize`, the word "none", or None. `training_state` has the attributes of
    the algorithm. Raises `InputError` if statistics seem needed and are not given, or if the given ones do not fit.
    """
    space = agent.layout.space
    if given == NO_NORMALIZATION:
        return None
    if given is None:
        if _was_normalized(agent, training_state, environment):
            raise InputError(
                "the model shows the signs of having been trained under VecNormalize, and acts wrongly without its "
                "statistics; pass the file that VecNormalize.save wrote as --normalization (normalization=...), "
                f"or '{NO_NORMALIZATION}' if there was no VecNormalize"
            )
        return None
    if not hasattr(given, "normalize_obs"):
        raise InputError(f"the normalization is a {type(given).__name__}, and not a VecNormalize")
    if given.norm_obs and isinstance(space, spaces.Box) and given.obs_rms.mean.shape != space.shape:
        raise InputError(
            f"the normalization is for observations of shape {given.obs_rms.mean.shape}, and the model takes "
            f"{space.shape}; if frames were stacked after normalizing, do both in the environment's own wrappers, "
            f"and give '{NO_NORMALIZATION}' as the normalization"
        )
    for name in ("class_attributes", "returns"):
        vars(given).setdefault(name, None)  # one that was loaded lacks these, and cannot be sent to a worker without
    return given


def _was_normalized(agent: Any, training_state: Mapping[str, Any], environment: Environment) -> bool:
    """Judge from a model's last observation whether it was trained under `VecNormalize`, as the module explains."""
    last_batch = training_state.get(LAST_OBSERVATION)
    original_batch = training_state.get(LAST_ORIGINAL_OBSERVATION)
    if original_batch is None:
        return False
    if "buffer_size" not in training_state:
        return True  # it is on-policy
    if training_state.get("env") is not None or last_batch is None:
        return False  # it has been given its environment, and that has no VecNormalize
    last = _rows(agent.layout, last_batch)
    original = _rows(agent.layout, original_batch)
    if np.array_equal(last, original):
        return False  # at most the rewards were normalized
    if last.shape != original.shape:
        return True  # frames were stacked after normalizing
    if _dtypes(agent.layout, last_batch) != _dtypes(agent.layout, original_batch):
        return True  # normalizing gives float32, whatever the environment gives
    if (_in_bounds(original, environment.layout) & ~_in_bounds(last, environment.layout)).any():
        return True
    runs = []
    for level, noise in enumerate(NOISE_LEVELS):
        seeds = range(level * EPISODES_PER_LEVEL, (level + 1) * EPISODES_PER_LEVEL)
        runs.append(play(agent, environment, seeds, noise=noise, horizon=MAX_EPISODE_STEPS))
    return not _looks_like_next_step(original, last, runs, is_one_array=len(environment.layout.parts) == 1)


def _arrays(layout: Layout, batch: Any) -> list[Any]:
    """Return the arrays in a batch of observations."""
    return [np.asarray(batch[path[0]] if path else batch) for path, _ in layout.parts]


def _dtypes(layout: Layout, batch: Any) -> list[Any]:
    return [part.dtype for part in _arrays(layout, batch)]


def _rows(layout: Layout, batch: Any) -> Any:
    """Return a row of numbers for each copy of the environment in a batch of observations."""
    return np.hstack([part.reshape(len(part), -1) for part in _arrays(layout, batch)], dtype=np.float64)


def _looks_like_next_step(before: Any, after: Any, runs: Sequence[Trajectories], is_one_array: bool) -> bool:
    """Whether each row of `after` seems to be what the environment showed next after that of `before`.

    `is_one_array` says that the observation is a single array, of which all values are normalized or none.
    """
    played = concatenate_trajectories(runs)
    is_count = (played.rows % 1 == 0).all(axis=0) & (np.ptp(played.rows, axis=0) > 0)
    if is_one_array and (before[:, is_count].any() or after[:, is_count].any()):  # a count that was always 0 stays 0
        return bool((after[:, is_count] % 1 == 0).all())  # normalizing makes fractions of whole numbers

    # The row after may be the start of a new episode, or a step like those that were played from similar states.
    starts = played.rows[np.cumsum(played.lengths) - played.lengths]
    is_possible = (np.abs(after - starts.mean(axis=0)) <= np.ptp(starts, axis=0) + 1e-6).all(axis=1)
    share_of_starts = len(starts) / len(played.rows)
    is_informative = (before != 0) | (after != 0)  # a feature that is always 0 looks the same either way
    as_next = _log_likelihood(after, starts[None], is_informative) + np.log(share_of_starts)
    if len(played.rows) - len(starts) >= NEIGHBOURS:
        successors = _plausible_successors(before, played)
        is_possible |= _is_typical(after, successors)
        as_next = np.logaddexp(as_next, _log_likelihood(after, successors, is_informative))

    # In a noisy environment nearly anything is possible, so the two readings are also weighed against each other.
    standardized = np.stack([_standardize(before, run.rows) for run in runs], axis=1)
    as_standardized = _log_likelihood(after, standardized, is_informative, MIN_STANDARDIZING_ERROR)
    return bool(is_possible.all() and as_next.sum() > as_standardized.sum())


def _plausible_successors(rows: Any, played: Trajectories) -> Any:
    """Move each row as the played steps from the most similar states moved. The shape is (rows, steps, features)."""
    within_episode = np.diff(played.episode) == 0
    states = played.rows[:-1][within_episode]
    changes = np.diff(played.rows, axis=0)[within_episode]
    scale = states.std(axis=0) + 1e-12
    _, nearest = KDTree(states / scale).query(rows / scale, NEIGHBOURS)
    return rows[:, None] + changes[nearest]


def _is_typical(rows: Any, examples: Any) -> Any:
    """For each of `rows` [n, features], whether it resembles its own `examples` [n, k, features].

    It does if most of its values are no further from the mean of the examples than those are spread.
    """
    spread = np.ptp(examples, axis=1)
    is_outlier = (np.abs(rows - examples.mean(axis=1)) > spread) & (spread > 0)
    return is_outlier.mean(axis=1) < MAX_OUTLIER_SHARE


def _log_likelihood(rows: Any, examples: Any, is_informative: Any, min_error: float = 1e-3) -> Any:
    """For each row, how well its examples predict the values that `is_informative` marks, by a Laplace distribution."""
    error = examples.std(axis=1) + min_error
    distance = np.abs(rows - examples.mean(axis=1))
    return (-distance / error - np.log(2 * error)).sum(axis=1, where=is_informative)


def _standardize(rows: Any, sample: Any) -> Any:
    """Return the rows as a `VecNormalize` with its default settings shows them after it has seen the sample."""
    deviation = np.sqrt(sample.var(axis=0) + 1e-8)
    return np.clip((rows - sample.mean(axis=0)) / deviation, -10, 10)


def _in_bounds(rows: Any, layout: Layout) -> Any:
    """For each value, whether it is within the bounds of its Box. Other kinds of space are never normalized."""
    lows = []
    highs = []
    for _, part in layout.parts:
        unbounded = np.full(part.shape, np.inf)
        lows.append(np.ravel(part.low if isinstance(part, spaces.Box) else -unbounded))
        highs.append(np.ravel(part.high if isinstance(part, spaces.Box) else unbounded))
    return (np.concatenate(lows) <= rows) & (rows <= np.concatenate(highs))
