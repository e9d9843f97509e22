"""Instances from files: NumPy archives, and MovingAI maps and scenarios."""

import os
import re
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from xrl_rules.envs.mapf.instances import Instances, checked, misplaced, populate, require_size
from xrl_rules.errors import InputError, located
from xrl_rules.files import AnyPath, read_text
from xrl_rules.tables.arrays import archive

FREE, WALLS = ".GSE", "@OTW"  # the League of Robot Runners marks free cells of its warehouses with S and E
DEFAULT_AGENTS, DEFAULT_COUNT = 8, 100


def load_instances(
    path: AnyPath, *, map: AnyPath | None = None, agents: int | None = None, count: int | None = None, seed: int = 0
) -> Instances:
    """The instances of an `.npz` or `.scen` file, or generated agents on a `.map`.

    `agents` and `count` keep the first so many of a file's own. A scenario's map is looked for beside it.
    """
    path, suffix = Path(path), Path(path).suffix.lower()
    if map is not None and suffix != ".scen":
        raise InputError(f"{path}: only a .scen file takes a separate map")
    if suffix == ".map":
        walls = read_map(path)
        require_size(count or DEFAULT_COUNT, *walls.shape)
        obstacles = np.repeat(walls[None], count or DEFAULT_COUNT, axis=0)
        with located(path):
            return Instances(obstacles, *populate(obstacles, agents or DEFAULT_AGENTS, np.random.default_rng(seed)))
    if suffix == ".scen":
        return read_scenario(path, None if map is None else Path(map), agents)
    with archive(path) as arrays:
        if absent := [name for name in ("obstacles", "starts", "goals") if name not in arrays]:
            raise InputError(f"it has no array '{absent[0]}'; instances need obstacles, starts and goals")
        found = checked(arrays["obstacles"], arrays["starts"], arrays["goals"], arrays.get("density"))[:count]
        if (agents or 0) > found.agents:
            raise InputError(f"it has {found.agents} agents, not {agents}")
    return Instances(found.obstacles, found.starts[:, :agents], found.goals[:, :agents], found.density)


def _lines(path: Path) -> list[tuple[int, str]]:
    return [(number, text) for number, line in enumerate(read_text(path).splitlines(), 1) if (text := line.strip())]


def read_map(path: Path) -> NDArray[np.bool_]:
    lines = _lines(path)
    end = next((at for at, (_, text) in enumerate(lines) if text.lower() == "map"), 0)
    header = dict(re.findall(r"^(height|width)\s+(\d{1,9})$", "\n".join(t.lower() for _, t in lines[:end]), re.M))
    if len(header) < 2 or not all(int(value) for value in header.values()):
        raise InputError(f"{path}: a map starts with the lines 'type octile', 'height H', 'width W' and 'map'")
    height, width, rows = int(header["height"]), int(header["width"]), lines[end + 1 :]
    for number, row in rows[:height]:
        if stray := re.search(f"[^{FREE}{WALLS}]", row, re.IGNORECASE | re.ASCII):
            raise InputError(f"{path}:{number}: unknown terrain {stray[0]!r}; {FREE} are free and {WALLS} are walls")
        if len(row) != width:
            fault = "is cut short" if len(row) < width else "is too long"
            raise InputError(f"{path}:{number}: this row {fault}: it has {len(row)} cells, and the width is {width}")
    if len(rows) != height:
        fault = "is cut short" if len(rows) < height else "is too long"
        raise InputError(f"{path}:{lines[-1][0]}: the map {fault}: it has {len(rows)} rows, and its height is {height}")
    terrain = np.frombuffer("".join(row for _, row in rows).upper().encode(), np.uint8)
    return np.isin(terrain, list(WALLS.encode())).reshape(height, width)


_ENTRY = re.compile(r"\d++\s++(.*?\S)" + r"\s++(\d{1,9})" * 6 + r"\s++\S+")


def read_scenario(path: Path, map_path: Path | None, agents: int | None) -> Instances:
    lines = [(number, text) for number, text in _lines(path) if not text.lower().startswith(("version", "#"))]
    if len(lines) < (agents or 1):
        raise InputError(f"{path}: it lists {len(lines)} agents" + (f", not {agents}" if agents else ""))
    entries: list[tuple[Any, ...]] = []
    for number, text in lines[:agents]:
        if len(text) > 1000 or not (entry := _ENTRY.fullmatch(text)):
            fields = "bucket, map, width, height, start x, start y, goal x, goal y, length"
            raise InputError(f"{path}:{number}: expected nine fields: {fields}")
        entries.append((number, PureWindowsPath(entry[1]).name, *(int(field) for field in entry.groups()[1:])))
    map_path = map_path or path.parent / entries[0][1]
    if not os.path.isfile(map_path):  # unlike Path.is_file, this takes any name
        raise InputError(f"{path}: its map is not at {map_path}; say where it is with --map")
    walls = read_map(map_path)
    for number, name, width, height, *_ in entries:
        if name.casefold() != map_path.name.casefold() or (height, width) != walls.shape:
            given = f"{map_path.name} ({walls.shape[0]}x{walls.shape[1]})"
            raise InputError(
                f"{path}:{number}: this scenario is for another map: {name} ({height}x{width}), not {given}"
            )
    places = np.array([entry[4:] for entry in entries], np.int32)[None]
    starts, goals = places[..., [1, 0]], places[..., [3, 2]]  # x is the column
    if fault := misplaced(walls[None], starts, goals):
        raise InputError(f"{path}:{entries[fault[1]][0]}: {fault[2]}")
    regions = ndimage.label(~walls)[0]
    for agent in np.flatnonzero(regions[tuple(starts[0].T)] != regions[tuple(goals[0].T)]):
        cause = (
            f"no path on {map_path.name} leads from the start to the goal; is this scenario for another version of it?"
        )
        raise InputError(f"{path}:{entries[agent][0]}: {cause}")
    return Instances(walls[None], starts, goals)
