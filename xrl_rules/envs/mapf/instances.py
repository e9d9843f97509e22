"""Path finding instances, which are maps with a start and a goal for each agent: checking them, and generating them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from xrl_rules.errors import InputError, LimitError

MAX_CELLS = 200_000_000  # in all the maps of one set
Seed = int | Sequence[int]


@dataclass(frozen=True, slots=True, eq=False)
class Instances:
    """A set of path finding problems, all with the same size of map and the same number of agents.

    `obstacles` is [instances, height, width], and true for a wall. `starts` and `goals` are [instances, agents, 2],
    each a row and a column. `density` optionally labels each instance, to group results by. The constructor checks
    nothing: get instances from `generate`, `load_instances` or `make_instances`.

    >>> from xrl_rules import mapf
    >>> instances = mapf.generate(count=5, size=8, density=0.1, agents=3)
    >>> len(instances), instances.agents, instances[:2].starts.shape
    (5, 3, (2, 3, 2))
    """

    obstacles: NDArray[np.bool_]
    starts: NDArray[np.int32]
    goals: NDArray[np.int32]
    density: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.obstacles)

    def __getitem__(self, which: Any) -> "Instances":
        """Return the instances that a slice, a mask or a list of positions picks."""
        density = None if self.density is None else self.density[which]
        return Instances(self.obstacles[which], self.starts[which], self.goals[which], density)

    @property
    def agents(self) -> int:
        """The number of agents in each instance."""
        return int(self.starts.shape[1])


def make_instances(obstacles: Any, starts: Any, goals: Any, density: Any = None) -> Instances:
    """Check arrays or nested lists, in the shapes that `Instances` has, and return them as instances.

    A single instance may come without the first axis. Raises `InputError` for a wrong shape or type, and for a start or
    a goal that is off the map, on a wall, or shared by two agents.

    >>> from xrl_rules import mapf
    >>> mapf.make_instances([[0, 0, 0], [0, 1, 0]], starts=[(0, 0)], goals=[(1, 2)]).obstacles.shape
    (1, 2, 3)
    >>> mapf.make_instances([[0, 0, 0], [0, 1, 0]], starts=[(0, 0)], goals=[(1, 1)])
    Traceback (most recent call last):
    xrl_rules.errors.InputError: instance 0, agent 0: the goal at row 1, column 1 is on a wall
    """
    obstacles, starts, goals = map(np.asarray, (obstacles, starts, goals))
    if obstacles.ndim == starts.ndim == goals.ndim == 2:
        obstacles, starts, goals = (array[None] for array in (obstacles, starts, goals))
    if obstacles.ndim != 3 or not obstacles.size:
        raise InputError(f"obstacles has the shape {obstacles.shape}, not [instances, height, width]")
    if obstacles.dtype.kind not in "biuf" or not np.isin(obstacles, (0, 1)).all():
        raise InputError("obstacles must hold only 0 and 1, or false and true")
    count = len(obstacles)
    for name, positions in (("starts", starts), ("goals", goals)):
        if positions.ndim != 3 or positions.shape != (count, starts.shape[1], 2) or not positions.size:
            raise InputError(f"{name} has the shape {positions.shape}, not [{count} instances, agents, 2]")
        if positions.dtype.kind not in "iuf" or (positions != np.round(positions)).any():
            raise InputError(f"{name} must hold whole numbers: a row and a column")
    if density is not None:
        density = _density_labels(density, count)

    obstacles = obstacles.astype(bool)
    fewest_free_cells = int((~obstacles).sum(axis=(1, 2)).min())
    _require_room(fewest_free_cells, agents=starts.shape[1])
    if fault := find_misplacement(obstacles, starts, goals):
        raise InputError(f"instance {fault.instance}, agent {fault.agent}: {fault.cause}")
    return Instances(obstacles, starts.astype(np.int32), goals.astype(np.int32), density)


def _density_labels(density: Any, count: int) -> NDArray[np.float64]:
    labels: NDArray[Any] = np.atleast_1d(density)
    if labels.shape != (count,) or labels.dtype.kind not in "iuf" or not np.isfinite(labels).all():
        raise InputError(f"density must hold one number for each of the {count} instances")
    return labels.astype(str).astype(np.float64)  # by way of text, so that a float32 0.1 stays 0.1


class Misplacement(NamedTuple):
    """An agent whose start or goal is impossible, and a sentence that says why."""

    instance: int
    agent: int
    cause: str


def find_misplacement(obstacles: NDArray[np.bool_], starts: Any, goals: Any) -> Misplacement | None:
    """Find a start or a goal that is off the map, on a wall, or shared by two agents. Return None if there is none."""
    count, height, width = obstacles.shape
    for name, positions in (("start", starts), ("goal", goals)):
        outside = ((positions < 0) | (positions >= (height, width))).any(axis=2)
        cells = np.where(outside[..., None], 0, positions).astype(np.int64) @ (width, 1)
        faults = {
            f"is outside the {height}x{width} map": outside,
            "is on a wall": np.take_along_axis(obstacles.reshape(count, -1), cells, axis=1),
            f"is another agent's {name} too": _repeats_earlier_value(cells),
        }
        for cause, is_faulty in faults.items():
            if is_faulty.any():
                instance, agent = np.argwhere(is_faulty)[0].tolist()
                row, column = positions[instance, agent].tolist()
                return Misplacement(instance, agent, f"the {name} at row {row}, column {column} {cause}")
    return None


def _repeats_earlier_value(values: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Flag each value of a table that also stands earlier in its row."""
    order = np.argsort(values, axis=1, kind="stable")
    equals_previous = np.diff(np.take_along_axis(values, order, axis=1)) == 0
    repeats = np.zeros(values.shape, bool)
    np.put_along_axis(repeats, order[:, 1:], equals_previous, axis=1)
    return repeats


def generate(
    count: int, size: int, density: float | Sequence[float], agents: int, seed: Seed = 0, radius: int | None = None
) -> Instances:
    """Generate `count` random square maps for each density, with exactly that share of walls.

    Starts are distinct, and so are goals, and each goal can be reached from its start. With a `radius`, a goal lies
    within so many rows and columns of its start, wherever that is possible.

    Raises `InputError` if the agents do not fit, and `LimitError` if the maps have over 200 million cells in all.

    >>> from xrl_rules import mapf
    >>> instances = mapf.generate(count=2, size=10, density=[0.1, 0.3], agents=4, seed=1)
    >>> instances.obstacles.sum(axis=(1, 2)).tolist()
    [10, 10, 30, 30]
    """
    densities = np.repeat(np.asarray(density, dtype=float), count)
    if min(count, size, agents, len(densities)) < 1 or not ((densities >= 0) & (densities <= 1)).all():
        raise InputError("the count, the size and the agents must be at least 1, and a density from 0 to 1")
    require_size(len(densities), size, size)
    random = np.random.default_rng(seed)
    wall_counts = np.round(densities * size * size)
    walls_first = np.arange(size * size) < wall_counts[:, None]
    obstacles = random.permuted(walls_first, axis=1).reshape(-1, size, size)
    starts, goals = place_agents(obstacles, agents, random, radius)
    return Instances(obstacles, starts, goals, densities)


def place_agents(
    obstacles: NDArray[np.bool_], agents: int, random: np.random.Generator, radius: int | None = None
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Draw distinct starts and distinct, reachable goals on each map. Return both as [instances, agents, 2].

    With a `radius`, a goal lies within so many rows and columns of its start, wherever that is possible.
    """
    starts = np.empty((len(obstacles), agents, 2), np.int32)
    goals = np.empty_like(starts)
    for instance, walls in enumerate(obstacles):
        regions, _ = ndimage.label(~walls)  # the connected region of each free cell, counted from 1
        free_cells = np.argwhere(~walls)
        _require_room(len(free_cells), agents)
        drawn = random.choice(free_cells, agents, replace=False)
        starts[instance] = drawn
        if radius is None:
            goals[instance] = _draw_goals_anywhere(regions, free_cells, drawn, random)
        else:
            goals[instance] = _draw_goals_nearby(regions, drawn, radius, random)
    return starts, goals


def _draw_goals_anywhere(regions: Any, free_cells: Any, starts: Any, random: np.random.Generator) -> Any:
    goals = np.empty_like(starts)
    region_of_cell = regions[tuple(free_cells.T)]
    region_of_agent = regions[tuple(starts.T)]
    for region in np.unique(region_of_agent):
        in_region = region_of_agent == region
        goals[in_region] = random.choice(free_cells[region_of_cell == region], in_region.sum(), replace=False)
    return goals


def _draw_goals_nearby(regions: Any, starts: Any, radius: int, random: np.random.Generator) -> Any:
    goals = np.empty_like(starts)
    available = regions.copy()  # a cell that becomes a goal is set to 0, like a wall
    for agent, (row, column) in enumerate(starts):
        for reach in (radius, max(regions.shape)):  # if no cell is left nearby, the whole map is searched
            top = max(row - reach, 0)
            left = max(column - reach, 0)
            window = available[top : row + reach + 1, left : column + reach + 1]
            options = np.argwhere(window == regions[row, column])
            if len(options):
                down, right = options[random.integers(len(options))]
                goals[agent] = (top + down, left + right)
                available[top + down, left + right] = 0
                break
    return goals


def require_size(count: int, height: int, width: int) -> None:
    """Raise `LimitError` if so many maps of this size have more than `MAX_CELLS` cells in all."""
    if count * height * width > MAX_CELLS:
        raise LimitError(f"{count:,} maps of {height}x{width} have more cells than the limit of {MAX_CELLS:,}")


def _require_room(free_cells: int, agents: int) -> None:
    if agents > free_cells:
        raise InputError(f"there are more agents ({agents:,}) than free cells ({free_cells:,})")
