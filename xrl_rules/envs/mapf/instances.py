"""Maps with starts and goals: checked, and generated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from xrl_rules.errors import InputError, LimitError

MAX_CELLS = 200_000_000
Seed = int | Sequence[int]


@dataclass(frozen=True, slots=True, eq=False)
class Instances:
    """`obstacles` is [instances, height, width]; `starts` and `goals` are [instances, agents, 2].

    `density` labels each instance, to group results by.
    """

    obstacles: NDArray[np.bool_]
    starts: NDArray[np.int32]
    goals: NDArray[np.int32]
    density: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.obstacles)

    def __getitem__(self, which: Any) -> "Instances":
        """The instances that a slice, a mask or a list of positions picks."""
        density = None if self.density is None else self.density[which]
        return Instances(self.obstacles[which], self.starts[which], self.goals[which], density)

    @property
    def agents(self) -> int:
        return int(self.starts.shape[1])


def checked(obstacles: Any, starts: Any, goals: Any, density: Any = None) -> Instances:
    """Instances from users' arrays. One instance may come without the first axis."""
    obstacles, starts, goals = map(np.asarray, (obstacles, starts, goals))
    if obstacles.ndim == starts.ndim == goals.ndim == 2:
        obstacles, starts, goals = obstacles[None], starts[None], goals[None]
    if obstacles.ndim != 3 or not obstacles.size:
        raise InputError(f"obstacles has the shape {obstacles.shape}, not [instances, height, width]")
    if obstacles.dtype.kind not in "biuf" or not np.isin(obstacles, (0, 1)).all():
        raise InputError("obstacles must hold only 0 and 1, or false and true")
    for name, places in (("starts", starts), ("goals", goals)):
        if places.ndim != 3 or places.shape != (len(obstacles), starts.shape[1], 2) or not places.size:
            raise InputError(f"{name} has the shape {places.shape}, not [{len(obstacles)} instances, agents, 2]")
        if places.dtype.kind not in "iuf" or (places != np.round(places)).any():
            raise InputError(f"{name} must hold whole numbers: a row and a column")
    if density is not None:
        density = np.atleast_1d(density)
        if density.shape != (len(obstacles),) or density.dtype.kind not in "iuf" or not np.isfinite(density).all():
            raise InputError(f"density must hold one number for each of the {len(obstacles)} instances")
        density = density.astype(str).astype(np.float64)  # by way of text, so that a float32 0.1 stays 0.1
    obstacles = obstacles.astype(bool)
    _require_room(int((~obstacles).sum(axis=(1, 2)).min()), starts.shape[1])
    if fault := misplaced(obstacles, starts, goals):
        raise InputError("instance {}, agent {}: {}".format(*fault))
    return Instances(obstacles, starts.astype(np.int32), goals.astype(np.int32), density)


def misplaced(obstacles: NDArray[np.bool_], starts: Any, goals: Any) -> tuple[int, int, str] | None:
    """The instance and the agent of the first start or goal that cannot be, and why."""
    count, height, width = obstacles.shape
    for name, places in (("start", starts), ("goal", goals)):
        outside = ((places < 0) | (places >= (height, width))).any(axis=2)
        cells = np.where(outside[..., None], 0, places).astype(np.int64) @ (width, 1)
        on_wall = np.take_along_axis(obstacles.reshape(count, -1), cells, axis=1)
        order, repeated = np.argsort(cells, axis=1, kind="stable"), np.zeros_like(outside)
        np.put_along_axis(repeated, order[:, 1:], np.diff(np.take_along_axis(cells, order, axis=1)) == 0, axis=1)
        causes = (f"is outside the {height}x{width} map", "is on a wall", f"is another agent's {name} too")
        for faults, cause in zip((outside, on_wall, repeated), causes, strict=True):
            for instance, agent in np.argwhere(faults)[:1].tolist():
                row, column = places[instance, agent].tolist()
                return instance, agent, f"the {name} at row {row}, column {column} {cause}"
    return None


def generate(
    count: int, size: int, density: float | Sequence[float], agents: int, seed: Seed = 0, radius: int | None = None
) -> Instances:
    """`count` square maps for each density, with exactly that share of obstacles, and agents from `populate`."""
    densities = np.repeat(np.asarray(density, dtype=float), count)
    if min(count, size, agents, len(densities)) < 1 or not ((densities >= 0) & (densities <= 1)).all():
        raise InputError("the count, the size and the agents must be at least 1, and a density from 0 to 1")
    require_size(len(densities), size, size)
    random = np.random.default_rng(seed)
    walls = np.arange(size * size) < np.round(densities * size * size)[:, None]
    obstacles = random.permuted(walls, axis=1).reshape(-1, size, size)
    return Instances(obstacles, *populate(obstacles, agents, random, radius), densities)


def populate(
    obstacles: NDArray[np.bool_], agents: int, random: np.random.Generator, radius: int | None = None
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Distinct starts, and distinct goals that can be reached: within `radius` rows and columns if possible."""
    places = np.empty((2, len(obstacles), agents, 2), np.int32)
    for at, walls in enumerate(obstacles):
        regions, free = ndimage.label(~walls)[0], np.argwhere(~walls)
        _require_room(len(free), agents)
        starts = places[0, at] = random.choice(free, agents, replace=False)
        places[1, at] = (
            _anywhere(regions, free, starts, random) if radius is None else _near(regions, starts, radius, random)
        )
    return places[0], places[1]


def _anywhere(regions: Any, free: Any, starts: Any, random: np.random.Generator) -> Any:
    goals, region_of_free, homes = np.empty_like(starts), regions[tuple(free.T)], regions[tuple(starts.T)]
    for region in np.unique(homes):
        goals[homes == region] = random.choice(free[region_of_free == region], (homes == region).sum(), replace=False)
    return goals


def _near(regions: Any, starts: Any, radius: int, random: np.random.Generator) -> Any:
    goals, untaken = np.empty_like(starts), regions.copy()
    for agent, start in enumerate(starts):
        for reach in (radius, max(regions.shape)):
            top, left = corner = np.maximum(start - reach, 0)
            window = untaken[top : start[0] + reach + 1, left : start[1] + reach + 1]
            if len(options := np.argwhere(window == regions[tuple(start)])):
                goals[agent] = corner + options[random.integers(len(options))]
                untaken[tuple(goals[agent])] = 0
                break
    return goals


def require_size(count: int, height: int, width: int) -> None:
    if count * height * width > MAX_CELLS:
        raise LimitError(f"{count:,} maps of {height}x{width} have more cells than the limit of {MAX_CELLS:,}")


def _require_room(free: int, agents: int) -> None:
    if agents > free:
        raise InputError(f"there are more agents ({agents:,}) than free cells ({free:,})")
