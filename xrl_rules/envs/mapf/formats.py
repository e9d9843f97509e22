"""Instances from files: NumPy archives, and MovingAI maps and scenarios."""

import os
import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from xrl_rules.envs.mapf.instances import Instances, find_misplacement, make_instances, place_agents, require_size
from xrl_rules.errors import InputError, errors_at
from xrl_rules.files import AnyPath, read_text
from xrl_rules.tables.arrays import open_arrays

FREE_TERRAIN = ".GSE"  # the League of Robot Runners marks free cells of its warehouses with S and E
WALL_TERRAIN = "@OTW"
DEFAULT_AGENTS = 8
DEFAULT_COUNT = 100

_MAP_SIZE = re.compile(r"^(height|width)\s+(\d{1,9})$", re.MULTILINE)
_UNKNOWN_TERRAIN = re.compile(f"[^{FREE_TERRAIN}{WALL_TERRAIN}]", re.IGNORECASE | re.ASCII)
_SCENARIO_FIELDS = "bucket, map, width, height, start x, start y, goal x, goal y, length"
_SCENARIO_LINE = re.compile(r"\d++\s++(.*?\S)" + r"\s++(\d{1,9})" * 6 + r"\s++\S+")
_MAX_SCENARIO_LINE = 1000  # characters


def load_instances(
    path: AnyPath, *, map: AnyPath | None = None, agents: int | None = None, count: int | None = None, seed: int = 0
) -> Instances:
    """Read path finding instances from an `.npz` archive, or from a MovingAI `.scen` or `.map` file.

    From an archive or a scenario, the first `agents` agents are kept, and from an archive the first `count` instances.
    A scenario is one instance, and its map is at `map` or else beside it. A `.map` file has no agents, so `count`
    instances (100) of `agents` agents (8) are generated on it from the `seed`.

    Raises `InputError`, with the file and the line or the array, if the file does not hold valid instances.

    >>> from pathlib import Path
    >>> from xrl_rules import mapf
    >>> _ = Path("room.map").write_text("type octile\\nheight 2\\nwidth 3\\nmap\\n..@\\n...\\n")
    >>> instances = mapf.load_instances("room.map", agents=2, count=5)
    >>> len(instances), instances.agents, instances.obstacles[0].tolist()
    (5, 2, [[False, False, True], [False, False, False]])
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".scen":
        return _read_scenario(path, None if map is None else Path(map), agents)
    if map is not None:
        raise InputError(f"{path}: only a .scen file takes a separate map")
    if suffix == ".map":
        return _generate_on_map(path, agents or DEFAULT_AGENTS, count or DEFAULT_COUNT, seed)
    return _read_archive(path, agents, count)


def _read_archive(path: Path, agents: int | None, count: int | None) -> Instances:
    with open_arrays(path) as arrays:
        absent = [name for name in ("obstacles", "starts", "goals") if name not in arrays]
        if absent:
            raise InputError(f"it has no array '{absent[0]}'; instances need obstacles, starts and goals")
        stored = make_instances(arrays["obstacles"], arrays["starts"], arrays["goals"], arrays.get("density"))
        if agents and agents > stored.agents:
            raise InputError(f"it has {stored.agents} agents, not {agents}")
    kept = stored[:count]
    return Instances(kept.obstacles, kept.starts[:, :agents], kept.goals[:, :agents], kept.density)


def _generate_on_map(path: Path, agents: int, count: int, seed: int) -> Instances:
    walls = _read_map(path)
    require_size(count, *walls.shape)
    obstacles = np.repeat(walls[None], count, axis=0)
    with errors_at(path):
        starts, goals = place_agents(obstacles, agents, np.random.default_rng(seed))
    return Instances(obstacles, starts, goals)


class _Line(NamedTuple):
    number: int
    text: str


def _nonblank_lines(path: Path) -> list[_Line]:
    stripped = (line.strip() for line in read_text(path).splitlines())
    return [_Line(number, text) for number, text in enumerate(stripped, 1) if text]


def _read_map(path: Path) -> NDArray[np.bool_]:
    """Return the walls of a MovingAI map, as [height, width]."""
    lines = _nonblank_lines(path)
    header_length = next((index for index, line in enumerate(lines) if line.text.lower() == "map"), 0)
    header = "\n".join(line.text.lower() for line in lines[:header_length])
    size = {name: int(value) for name, value in _MAP_SIZE.findall(header)}
    height = size.get("height")
    width = size.get("width")
    if not height or not width:
        raise InputError(f"{path}: a map starts with the lines 'type octile', 'height H', 'width W' and 'map'")

    rows = lines[header_length + 1 :]
    for row in rows[:height]:
        _require_map_row(row.text, width, place=f"{path}:{row.number}")
    if len(rows) != height:
        fault = "is cut short" if len(rows) < height else "is too long"
        place = f"{path}:{lines[-1].number}"
        raise InputError(f"{place}: the map {fault}: it has {len(rows)} rows, and its height is {height}")
    terrain = np.frombuffer("".join(row.text for row in rows).upper().encode(), np.uint8)
    return np.isin(terrain, list(WALL_TERRAIN.encode())).reshape(height, width)


def _require_map_row(row: str, width: int, place: str) -> None:
    if unknown := _UNKNOWN_TERRAIN.search(row):
        known = f"{FREE_TERRAIN} are free and {WALL_TERRAIN} are walls"
        raise InputError(f"{place}: unknown terrain {unknown[0]!r}; {known}")
    if len(row) != width:
        fault = "is cut short" if len(row) < width else "is too long"
        raise InputError(f"{place}: this row {fault}: it has {len(row)} cells, and the width is {width}")


class _ScenarioAgent(NamedTuple):
    """One line of a scenario. The shape is (height, width), and positions are (row, column)."""

    line_number: int
    map_name: str
    map_shape: tuple[int, int]
    start: tuple[int, int]
    goal: tuple[int, int]


def _read_scenario(path: Path, map_path: Path | None, agents: int | None) -> Instances:
    lines = [line for line in _nonblank_lines(path) if not line.text.lower().startswith(("version", "#"))]
    if len(lines) < (agents or 1):
        wanted = f", not {agents}" if agents else ""
        raise InputError(f"{path}: it lists {len(lines)} agents{wanted}")
    entries = [_parse_scenario_line(path, line) for line in lines[:agents]]

    map_path = map_path or path.parent / entries[0].map_name
    if not os.path.isfile(map_path):  # unlike Path.is_file, this takes any name
        raise InputError(f"{path}: its map is not at {map_path}; say where it is with --map")
    walls = _read_map(map_path)
    for entry in entries:
        if entry.map_name.casefold() != map_path.name.casefold() or entry.map_shape != walls.shape:
            expected = _map_text(entry.map_name, entry.map_shape)
            given = _map_text(map_path.name, walls.shape)
            raise InputError(f"{path}:{entry.line_number}: this scenario is for another map: {expected}, not {given}")

    starts = np.array([entry.start for entry in entries], np.int32)
    goals = np.array([entry.goal for entry in entries], np.int32)
    if fault := find_misplacement(walls[None], starts[None], goals[None]):
        raise InputError(f"{path}:{entries[fault.agent].line_number}: {fault.cause}")
    regions, _ = ndimage.label(~walls)
    unreachable = regions[tuple(starts.T)] != regions[tuple(goals.T)]
    if unreachable.any():
        raise InputError(
            f"{path}:{entries[unreachable.argmax()].line_number}: no path on {map_path.name} leads from the start to "
            "the goal; is this scenario for another version of it?"
        )
    return Instances(walls[None], starts[None], goals[None])


def _parse_scenario_line(path: Path, line: _Line) -> _ScenarioAgent:
    fields = _SCENARIO_LINE.fullmatch(line.text) if len(line.text) <= _MAX_SCENARIO_LINE else None
    if not fields:
        raise InputError(f"{path}:{line.number}: expected nine fields: {_SCENARIO_FIELDS}")
    map_file, *numbers = fields.groups()
    width, height, start_x, start_y, goal_x, goal_y = map(int, numbers)
    map_name = PureWindowsPath(map_file).name  # this drops folders with either kind of slash
    return _ScenarioAgent(line.number, map_name, (height, width), start=(start_y, start_x), goal=(goal_y, goal_x))


def _map_text(name: str, shape: tuple[int, ...]) -> str:
    height, width = shape
    return f"{name} ({height}x{width})"
