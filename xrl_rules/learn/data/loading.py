"""Trajectories from users' arrays and files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError, UnsupportedError
from xrl_rules.files import AnyPath
from xrl_rules.ir.features import is_missing
from xrl_rules.ir.policy import Label, distinct
from xrl_rules.language.reader import read_policy
from xrl_rules.learn.data.trajectories import FORMAT_VERSION, Trajectories
from xrl_rules.tables.arrays import archive, require_version
from xrl_rules.tables.sheets import Sheet
from xrl_rules.tables.typed import MOST_MEMBERS, Declarations, columns_of, declarations, selected, table_of

Place = Callable[[Any], str]

_ROLES = {
    "actions": ("action", "actions"),
    "rewards": ("reward", "rewards"),
    "episodes": ("episode", "episodes"),
    "steps": ("step",),
    "ends": ("done", "dones", "terminals", "terminated", "truncated", "timeouts"),
    "starts": ("episode_start", "episode_starts"),
}
_RESERVED = [name for names in _ROLES.values() for name in names]


def trajectories(
    observations: Any,
    actions: Any,
    episodes: Any,
    rewards: Any = None,
    *,
    steps: Any = None,
    feature_names: Sequence[str] | None = None,
    action_names: Sequence[Label] | None = None,
    features: Declarations = None,
    place: Place = "row {}".format,
) -> Trajectories:
    """One row a step. `episodes` says which episode each is of. Without `steps`, its rows are together, in order.

    `observations` is an array, a data frame or a mapping of columns. With `action_names`, numbers are positions in it.
    """
    table = table_of(columns_of(observations, feature_names), features, place)
    count, actions = len(table.rows), np.asarray(actions)
    if actions.ndim > 1 and actions.shape[1:] != (1,):
        if actions.ndim > 2 or not (np.isin(actions, (0, 1)).all() and (actions.sum(axis=1) == 1).all()):
            raise _continuous(f"each has the shape {actions.shape[1:]}")
        actions = actions.argmax(axis=1)
    labels, taken = _labelled(_column("actions", actions, count, place), action_names)
    rewards = np.zeros(count) if rewards is None else _numbers("rewards", rewards, count, place)
    _, first, episode = np.unique(_column("episodes", episodes, count, place), return_index=True, return_inverse=True)
    time = np.arange(count) if steps is None else _numbers("steps", steps, count, place)
    order = np.lexsort((time, first[episode]))
    within, gaps = np.diff(episode[order]) == 0, np.diff(time[order])
    for at in np.flatnonzero(within & (gaps > 1 if steps is None else gaps == 0)):
        cause = "comes back after others; give each row its 'step', or" if steps is None else "has this step twice;"
        raise InputError(f"{place(order[at + 1])}: the episode {cause} give each episode a number of its own")
    lengths = np.bincount(episode)[np.argsort(first)]
    return Trajectories(table.features, labels, table.rows[order], taken[order], rewards[order], lengths)


def load_trajectories(
    path: AnyPath,
    *,
    feature_names: Sequence[str] | None = None,
    action_names: Sequence[Label] | None = None,
    features: Declarations = None,
    ignore: Sequence[str] = (),
    decimal: str | None = None,
) -> Trajectories:
    """From `xrl record --env`, an `.npz` file of arrays, or a CSV file, in which `feature_names` picks columns."""
    path, declared = Path(path), declarations(features)
    if path.suffix.lower() != ".npz":
        sheet = Sheet(path, [*_RESERVED, *ignore, *(feature_names or ())], decimal, declared)
        own = feature_names or [name for name in sheet if name in declared or name not in _RESERVED]
        parts = {n: _role(sheet, n) for n in _RESERVED if n in sheet and n not in own and n not in ignore}
        columns = selected(sheet, _without(own, ignore, sheet, f"{path}: "), f"{path}: ")
        return _assembled(parts, columns, f"{path}: ", action_names=action_names, features=declared, place=sheet.place)
    with archive(path) as arrays:
        if decimal:
            raise InputError("--decimal does not apply to a NumPy file")
        require_version(arrays, "trajectories_version", FORMAT_VERSION)
        if not (names := [name for name in ("observations", "obs", "states") if name in arrays]):
            raise InputError(f"it has no array 'observations', only {', '.join(arrays) or 'nothing'}")
        name = None
        if "declarations" in arrays:
            if feature_names:
                raise InputError("it names its own features; give xrl record the names instead")
            header = read_policy(str(arrays["declarations"]), "declarations")
            name = header.name
            feature_names, action_names = [feature.name for feature in header.features], action_names or header.actions
            declared = {feature.name: feature for feature in header.features if feature.name not in ignore} | declared
        columns = columns_of(arrays[names[0]], feature_names)
        columns = selected(columns, _without(list(columns), ignore, columns, ""))
        loaded = _assembled(arrays, columns, "", action_names=action_names, features=declared, place="row {}".format)
        return replace(loaded, name=name)


def _role(sheet: Sheet, name: str) -> NDArray[Any]:
    """Episodes are told apart by their text. Actions are numbers only if all are."""
    if name in _ROLES["episodes"]:
        return sheet.labels(name)
    if name in _ROLES["actions"] and any(text and text[0].isalpha() for text in sheet.labels(name)):
        return sheet.labels(name)
    return sheet[name]


def _without(names: Sequence[str], ignore: Sequence[str], known: Mapping[str, Any], file: str) -> list[str]:
    for name in (name for name in ignore if name not in known):
        raise InputError(f"{file}there is no column '{name}' to ignore")
    if not (kept := [name for name in names if name not in ignore]):
        raise InputError(f"{file}no column is left as a feature")
    return kept


def _assembled(parts: Mapping[str, Any], columns: dict[str, Any], file: str, **options: Any) -> Trajectories:
    count, place = len(next(iter(columns.values()))), options["place"]
    roles = {role: [parts[name] for name in names if name in parts] for role, names in _ROLES.items()}
    if not roles["actions"]:
        raise InputError(f"{file}there is no 'action' among {', '.join([*parts, *columns][:12])}")
    ends = np.any(
        [_numbers("the ends of episodes", flags, count, place) for flags in roles["ends"]] or [np.zeros(count)], 0
    )
    if roles["episodes"]:
        episodes = _column("episodes", roles["episodes"][0], count, place)
        for row in np.flatnonzero(ends[:-1] & (episodes[:-1] == episodes[1:])) if not roles["steps"] else ():
            raise InputError(f"{place(row)}: the episode is done here, and the next row has its number")
    elif roles["ends"]:
        episodes = np.cumsum(ends) - ends
    elif roles["starts"]:
        episodes = np.cumsum(_numbers("the starts of episodes", roles["starts"][0], count, place))
    else:
        raise InputError(
            f"{file}nothing tells the episodes apart; add 'episode' with their numbers, or 'done' for their ends"
        )
    actions, rewards, steps = (next(iter(roles[role]), None) for role in ("actions", "rewards", "steps"))
    return trajectories(columns, actions, episodes, rewards, steps=steps, **options)


def _column(name: str, values: Any, count: int, place: Place) -> NDArray[Any]:
    column = np.asarray(values).ravel()
    if column.size != count:
        raise InputError(f"there are {count:,} observations and {column.size:,} {name}; each step needs one of both")
    for row in np.flatnonzero(list(map(is_missing, column.tolist())) if column.dtype.kind in "fO" else []):
        raise InputError(f"{place(row)}: there is no value for {name}")
    return column


def _numbers(name: str, values: Any, count: int, place: Place) -> NDArray[np.float64]:
    column = _column(name, values, count, place)
    for row in np.flatnonzero(~np.isfinite(column)) if column.dtype.kind in "biuf" else [0]:
        raise InputError(f"{place(row)}: {name} must be finite numbers, or TRUE and FALSE, and not {column[row]}")
    return column.astype(np.float64)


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
    return distinct(names, len(names)), np.array([known.index(label) for label in used.tolist()])[taken]


def _continuous(sign: str) -> UnsupportedError:
    return UnsupportedError(f"the actions are continuous ({sign}), and a rule gives one of a list")
