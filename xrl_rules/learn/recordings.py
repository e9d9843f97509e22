"""Trajectories from users' arrays and files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError, UnsupportedError, located
from xrl_rules.files import AnyPath
from xrl_rules.ir.features import is_missing
from xrl_rules.ir.policy import Label
from xrl_rules.language.reader import read_policy
from xrl_rules.learn.tables import MOST_MEMBERS, Declarations, columns_of, table_of
from xrl_rules.learn.trajectories import FORMAT_VERSION, Trajectories
from xrl_rules.runner.arrays import archive, require_version
from xrl_rules.runner.tables import named_columns

_ROLES = {
    "actions": ("action", "actions"),
    "rewards": ("reward", "rewards"),
    "episodes": ("episode", "episodes", "episode_id", "trajectory"),
    "steps": ("step", "steps", "t", "timestep"),
    "ends": (
        "done",
        "dones",
        "terminal",
        "terminals",
        "terminated",
        "terminations",
        "truncated",
        "truncations",
        "timeouts",
    ),
    "starts": ("episode_start", "episode_starts"),
}
_RESERVED = [name for names in _ROLES.values() for name in names]


def trajectories(
    observations: Any,
    actions: Any,
    episodes: Any,
    rewards: Any = None,
    *,
    feature_names: Sequence[str] | None = None,
    action_names: Sequence[Label] | None = None,
    features: Declarations = None,
) -> Trajectories:
    """One row a step. `episodes` says which episode each is of; within one, they are in order of time.

    `observations` is an array, a data frame or a mapping of columns. With `action_names`, numbers are positions in it.
    """
    table = table_of(columns_of(observations, feature_names), features)
    count, actions = len(table.rows), np.asarray(actions)
    if actions.ndim > 1 and actions.shape[1:] != (1,):
        raise _continuous(f"each has the shape {actions.shape[1:]}")
    given = {"actions": actions, "episodes": episodes, "rewards": np.zeros(count) if rewards is None else rewards}
    actions, episodes, rewards = (_column(name, values, count) for name, values in given.items())
    if rewards.dtype.kind not in "biuf" or not np.isfinite(rewards).all():
        raise InputError("the rewards must be finite numbers")
    labels, taken = _labelled(actions, action_names)
    _, first, episode = np.unique(episodes, return_index=True, return_inverse=True)
    order = np.argsort(first[episode], kind="stable")
    lengths = np.bincount(episode)[np.argsort(first)]
    return Trajectories(table.features, labels, table.rows[order], taken[order], rewards[order].astype(float), lengths)


def load_trajectories(
    path: AnyPath, *, ignore: Sequence[str] = (), decimal: str | None = None, **options: Any
) -> Trajectories:
    """From `xrl record --env`, an `.npz` file of arrays, or a CSV file. It takes the options of `trajectories`."""
    path = Path(path)
    if path.suffix.lower() != ".npz":
        if options.get("feature_names"):
            raise InputError(f"{path}: a CSV file's header names its features")
        columns = named_columns(path, [*_RESERVED, *ignore], decimal)
        with located(path):
            return _assembled(columns, {n: c for n, c in columns.items() if n not in _RESERVED}, ignore, options)
    with archive(path) as arrays:
        require_version(arrays, "trajectories_version", FORMAT_VERSION)
        if not (names := [name for name in ("observations", "obs", "states") if name in arrays]):
            raise InputError(f"it has no array 'observations', only {', '.join(arrays) or 'nothing'}")
        own = options.pop("feature_names", None)
        if "declarations" in arrays:
            header = read_policy(str(arrays["declarations"]), "declarations")
            options = {"action_names": header.actions} | {name: value for name, value in options.items() if value}
            options["features"] = {f.name: f for f in header.features if f.name not in ignore} | options.get(
                "features", {}
            )
            own = [feature.name for feature in header.features]
        return _assembled(arrays, columns_of(arrays[names[0]], own), ignore, options)


def _assembled(parts: Mapping[str, Any], columns: dict[str, Any], ignore: Sequence[str], options: Any) -> Trajectories:
    for name in set(ignore) - columns.keys():
        raise InputError(f"there is no column '{name}' to ignore")
    kept = {name: column for name, column in columns.items() if name not in ignore}
    count = len(next(iter(columns_of(kept).values())))
    roles = {role: [parts[name] for name in names if name in parts] for role, names in _ROLES.items()}
    if not roles["actions"]:
        raise InputError(f"there is no 'action' among {', '.join(list(parts)[:12])}")
    if roles["episodes"]:
        episodes = _column("episodes", roles["episodes"][0], count)
    elif roles["ends"]:
        ends = np.any([_column("ends", flags, count) for flags in roles["ends"]], axis=0)
        episodes = np.cumsum(ends) - ends
    elif roles["starts"]:
        episodes = np.cumsum(_column("starts", roles["starts"][0], count))
    else:
        raise InputError("nothing tells the episodes apart; add 'episode' with their numbers, or 'done' for their ends")
    order = np.arange(count)
    if roles["steps"] and roles["episodes"]:
        _, first, episode = np.unique(episodes, return_index=True, return_inverse=True)
        order = np.lexsort((_column("steps", roles["steps"][0], count), first[episode]))
    actions, rewards = (roles[role][0] if roles[role] else np.zeros(count) for role in ("actions", "rewards"))
    if len(actions) == len(rewards) == count:
        kept, actions, episodes, rewards = (
            {n: c[order] for n, c in kept.items()},
            actions[order],
            episodes[order],
            rewards[order],
        )
    return trajectories(kept, actions, episodes, rewards, **options)


def _column(name: str, values: Any, count: int) -> NDArray[Any]:
    column = np.asarray(values)
    if column.size != count:
        raise InputError(f"there are {count:,} observations and {column.size:,} {name}; each step needs one of both")
    column = column.ravel()
    for row in np.flatnonzero([is_missing(value) for value in column.tolist()] if column.dtype.kind in "fO" else []):
        raise InputError(f"row {row} has no value for {name}")
    return column


def _labelled(actions: NDArray[Any], names: Sequence[Label] | None) -> tuple[tuple[Label, ...], NDArray[np.intp]]:
    if actions.dtype.kind == "f":
        for value in actions[~np.isfinite(actions) | (np.floor(actions) != actions)]:
            raise _continuous(f"one is {value}")
        actions = actions.astype(np.int64)
    used, taken = np.unique(actions, return_inverse=True)
    if names is None:
        if len(used) > MOST_MEMBERS:
            raise _continuous(f"there are {len(used):,} different ones")
        return tuple(used.tolist()), taken
    known = list(range(len(names))) if used.dtype.kind in "iu" else list(names)
    for label in (label for label in used.tolist() if label not in known):
        raise InputError(f"the action {label!r} is not one of the {len(names)} that are named")
    return tuple(names), np.array([known.index(label) for label in used.tolist()])[taken]


def _continuous(sign: str) -> UnsupportedError:
    return UnsupportedError(f"the actions are continuous ({sign}), and a rule gives one of a list")
