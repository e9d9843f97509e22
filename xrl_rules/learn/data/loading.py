"""Building trajectories from users' arrays and files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError, UnsupportedError
from xrl_rules.files import AnyPath
from xrl_rules.ir.features import Feature
from xrl_rules.ir.policy import Label, require_distinct_labels
from xrl_rules.ir.values import is_missing
from xrl_rules.language.reader import read_policy
from xrl_rules.learn.data.trajectories import FORMAT_VERSION, Trajectories
from xrl_rules.tables.arrays import open_arrays, require_version
from xrl_rules.tables.sheets import Sheet
from xrl_rules.tables.typed import (
    MAX_MEMBERS,
    Declarations,
    RowPlace,
    columns_of,
    parse_declarations,
    select_columns,
    table_of,
)

# The names of the columns and arrays that are not features, by what they hold.
_ROLES = {
    "actions": ("action", "actions"),
    "rewards": ("reward", "rewards"),
    "episodes": ("episode", "episodes"),
    "steps": ("step",),
    "ends": ("done", "dones", "terminals", "terminated", "truncated", "timeouts"),
    "starts": ("episode_start", "episode_starts"),
}
_RESERVED_NAMES = [name for names in _ROLES.values() for name in names]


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
    place: RowPlace = "row {}".format,
) -> Trajectories:
    """Build `Trajectories` from arrays that have one entry for each step.

    `observations` is an array of rows, a data frame or a mapping of columns, and `features` may declare the columns'
    types. `actions` has labels or one-hot rows; with `action_names`, integers are positions among those names.
    `episodes` says which episode each step belongs to. An episode's rows must stand together and in order, unless
    `steps` numbers them. `place` turns a row's position into the words that locate it in an error message.

    Raises `InputError` if the arrays do not fit together, and `UnsupportedError` for continuous actions or images.

    >>> from xrl_rules import mining
    >>> data = mining.trajectories({"gap": [3.0, 1.0, 2.5]}, ["go", "stop", "go"], episodes=[0, 0, 1])
    >>> data.actions, data.lengths.tolist()
    (('go', 'stop'), [2, 1])
    """
    table = table_of(columns_of(observations, feature_names), features, place)
    count = len(table.rows)
    actions = _step_values("actions", _decode_one_hot(np.asarray(actions)), count, place)
    labels, taken = _encode_actions(actions, action_names)
    rewards = np.zeros(count) if rewards is None else _step_numbers("rewards", rewards, count, place)
    order, lengths = _order_steps(_step_values("episodes", episodes, count, place), steps, place)
    return Trajectories(
        features=table.features,
        actions=labels,
        rows=table.rows[order],
        taken=taken[order],
        rewards=rewards[order],
        lengths=lengths,
    )


def load_trajectories(
    path: AnyPath,
    *,
    feature_names: Sequence[str] | None = None,
    action_names: Sequence[Label] | None = None,
    features: Declarations = None,
    ignore: Sequence[str] = (),
    decimal: str | None = None,
) -> Trajectories:
    r"""Read `Trajectories` from a file of `xrl record --env`, an `.npz` file of your own arrays, or a CSV file.

    A CSV file has a row for each step, with the columns `action` and either `episode` or `done`; `reward` and `step`
    are optional. Every other column is a feature, unless it is in `ignore`. `feature_names` picks the features of a
    CSV file, and names the columns of an `.npz` file's `observations`. `features` may declare their types. Raises
    `InputError` if the file lacks something or holds a value that does not fit.

    >>> from pathlib import Path
    >>> from xrl_rules import mining
    >>> _ = Path("steps.csv").write_text("episode,gap,action\n1,3.0,go\n1,0.5,stop\n2,4.0,go\n")
    >>> data = mining.load_trajectories("steps.csv")
    >>> [feature.name for feature in data.features], data.lengths.tolist()
    (['gap'], [2, 1])
    """
    path = Path(path)
    declared = parse_declarations(features)
    if path.suffix.lower() == ".npz":
        with open_arrays(path) as arrays:
            if decimal:
                raise InputError("--decimal does not apply to a NumPy file")
            return _from_arrays(arrays, declared, ignore, feature_names=feature_names, action_names=action_names)
    sheet = Sheet(path, [*_RESERVED_NAMES, *ignore, *(feature_names or ())], decimal, declared)
    return _from_sheet(sheet, declared, ignore, feature_names=feature_names, action_names=action_names)


def _from_sheet(
    sheet: Sheet,
    declared: dict[str, Feature],
    ignore: Sequence[str],
    *,
    feature_names: Sequence[str] | None,
    action_names: Sequence[Label] | None,
) -> Trajectories:
    prefix = f"{sheet.path}: "
    feature_names = feature_names or [name for name in sheet if name in declared or name not in _RESERVED_NAMES]
    reserved = {
        name: _read_reserved_column(sheet, name)
        for name in _RESERVED_NAMES
        if name in sheet and name not in feature_names and name not in ignore
    }
    columns = _feature_columns(sheet, feature_names, ignore, prefix)
    return _assemble(reserved, columns, declared, action_names=action_names, prefix=prefix, place=sheet.place)


def _from_arrays(
    arrays: Mapping[str, Any],
    declared: dict[str, Feature],
    ignore: Sequence[str],
    *,
    feature_names: Sequence[str] | None,
    action_names: Sequence[Label] | None,
) -> Trajectories:
    require_version(arrays, "trajectories_version", FORMAT_VERSION)
    key = next((name for name in ("observations", "obs", "states") if name in arrays), None)
    if key is None:
        raise InputError(f"it has no array 'observations', only {', '.join(arrays) or 'nothing'}")
    policy_name = None
    if "declarations" in arrays:
        if feature_names:
            raise InputError("it names its own features; give xrl record the names instead")
        stored = read_policy(str(arrays["declarations"]), "declarations")
        policy_name = stored.name
        feature_names = [feature.name for feature in stored.features]
        action_names = action_names or stored.actions
        declared = {feature.name: feature for feature in stored.features if feature.name not in ignore} | declared
    columns = columns_of(arrays[key], feature_names)
    columns = _feature_columns(columns, list(columns), ignore)
    return replace(_assemble(arrays, columns, declared, action_names=action_names), name=policy_name)


def _read_reserved_column(sheet: Sheet, name: str) -> NDArray[Any]:
    """Read a column that is no feature. Episodes are always text, and so are actions if any starts with a letter."""
    if name in _ROLES["episodes"]:
        return sheet.labels(name)
    if name in _ROLES["actions"] and any(text and text[0].isalpha() for text in sheet.labels(name)):
        return sheet.labels(name)
    return sheet[name]


def _feature_columns(
    columns: Mapping[str, Any], names: Sequence[str], ignore: Sequence[str], prefix: str = ""
) -> dict[str, NDArray[Any]]:
    """Return the columns that are in `names` and not in `ignore`. `prefix` starts the message of any error."""
    for name in ignore:
        if name not in columns:
            raise InputError(f"{prefix}there is no column '{name}' to ignore")
    kept = [name for name in names if name not in ignore]
    if not kept:
        raise InputError(f"{prefix}no column is left as a feature")
    return select_columns(columns, kept, prefix)


def _assemble(
    reserved: Mapping[str, Any],
    columns: dict[str, Any],
    declared: dict[str, Feature],
    *,
    action_names: Sequence[Label] | None,
    prefix: str = "",
    place: RowPlace = "row {}".format,
) -> Trajectories:
    """Build trajectories from a file's feature columns, and from its arrays with reserved names such as "action"."""
    by_role = {role: [reserved[name] for name in names if name in reserved] for role, names in _ROLES.items()}
    if not by_role["actions"]:
        raise InputError(f"{prefix}there is no 'action' among {', '.join([*reserved, *columns][:12])}")
    if not (by_role["episodes"] or by_role["ends"] or by_role["starts"]):
        raise InputError(
            f"{prefix}nothing tells the episodes apart; add 'episode' with their numbers, or 'done' for their ends"
        )
    count = len(next(iter(columns.values())))
    first = {role: arrays[0] for role, arrays in by_role.items() if arrays}
    return trajectories(
        observations=columns,
        actions=first["actions"],
        episodes=_find_episodes(by_role, count, place),
        rewards=first.get("rewards"),
        steps=first.get("steps"),
        action_names=action_names,
        features=declared,
        place=place,
    )


def _find_episodes(by_role: Mapping[str, list[Any]], count: int, place: RowPlace) -> Any:
    """Return each step's episode: as the file gives it, or else counted from the flags at episodes' ends or starts."""
    ends = np.zeros(count, bool)
    for flags in by_role["ends"]:
        ends |= _step_numbers("the ends of episodes", flags, count, place) != 0
    if by_role["episodes"]:
        episodes = _step_values("episodes", by_role["episodes"][0], count, place)
        ends_early = ends[:-1] & (episodes[:-1] == episodes[1:])
        if ends_early.any() and not by_role["steps"]:
            raise InputError(f"{place(ends_early.argmax())}: the episode is done here, and the next row has its number")
        return episodes
    if by_role["ends"]:
        return np.cumsum(ends) - ends
    return np.cumsum(_step_numbers("the starts of episodes", by_role["starts"][0], count, place))


def _order_steps(episodes: NDArray[Any], steps: Any, place: RowPlace) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the order that sorts the rows by episode and then by step, and the length of each episode.

    Episodes keep the order in which they first appear.
    """
    count = len(episodes)
    _, first_rows, episode = np.unique(episodes, return_index=True, return_inverse=True)
    time = np.arange(count) if steps is None else _step_numbers("steps", steps, count, place)
    order = np.lexsort((time, first_rows[episode]))
    same_episode = np.diff(episode[order]) == 0
    if steps is None:
        faulty = same_episode & (np.diff(time[order]) > 1)
        cause = "comes back after others; give each row its 'step', or"
    else:
        faulty = same_episode & (np.diff(time[order]) == 0)
        cause = "has this step twice;"
    if faulty.any():
        row = order[faulty.argmax() + 1]
        raise InputError(f"{place(row)}: the episode {cause} give each episode a number of its own")
    return order, np.bincount(episode)[np.argsort(first_rows)]


def _step_values(name: str, values: Any, count: int, place: RowPlace) -> NDArray[Any]:
    """Return the values as a flat array. Raises `InputError` unless each of `count` steps has one."""
    column = np.asarray(values).ravel()
    if column.size != count:
        raise InputError(f"there are {count:,} observations and {column.size:,} {name}; each step needs one of both")
    if column.dtype.kind in "fO":
        missing = list(map(is_missing, column.tolist()))
        if any(missing):
            raise InputError(f"{place(missing.index(True))}: there is no value for {name}")
    return column


def _step_numbers(name: str, values: Any, count: int, place: RowPlace) -> NDArray[np.float64]:
    """Return the values as floats. Raises `InputError` unless each of `count` steps has a finite number or a bool."""
    column = _step_values(name, values, count, place)
    finite = np.isfinite(column) if column.dtype.kind in "biuf" else np.zeros(count, bool)
    if not finite.all():
        row = finite.argmin()
        raise InputError(f"{place(row)}: {name} must be finite numbers, or TRUE and FALSE, and not {column[row]}")
    return column.astype(np.float64)


def _decode_one_hot(actions: NDArray[Any]) -> Any:
    """Turn one-hot rows into positions, and leave a single column as it is. Any other shape is a continuous action."""
    if actions.ndim <= 1 or actions.shape[1:] == (1,):
        return actions
    is_one_hot = actions.ndim == 2 and np.isin(actions, (0, 1)).all() and (actions.sum(axis=1) == 1).all()
    if not is_one_hot:
        raise _continuous_actions_error(f"each has the shape {actions.shape[1:]}")
    return actions.argmax(axis=1)


def _encode_actions(actions: NDArray[Any], names: Sequence[Label] | None) -> tuple[tuple[Label, ...], NDArray[np.intp]]:
    """Return the labels of the actions, and the position among them of each step's action."""
    if actions.dtype.kind == "f":
        fractional = ~np.isfinite(actions) | (np.floor(actions) != actions)
        if fractional.any():
            raise _continuous_actions_error(f"one is {actions[fractional][0]}")
        actions = actions.astype(np.int64)
    used, taken = np.unique(actions, return_inverse=True)
    if names is None:
        if len(used) > MAX_MEMBERS:
            raise _continuous_actions_error(f"there are {len(used):,} different ones")
        return tuple(used.tolist()), taken
    known = list(range(len(names))) if used.dtype.kind in "iu" else list(names)
    for label in used.tolist():
        if label not in known:
            raise InputError(f"the action {label!r} is not one of the {len(names)} that are named")
    positions = np.array([known.index(label) for label in used.tolist()])
    return require_distinct_labels(names, len(names)), positions[taken]


def _continuous_actions_error(evidence: str) -> UnsupportedError:
    return UnsupportedError(f"the actions are continuous ({evidence}), and a rule gives one of a list")
