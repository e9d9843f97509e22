"""Many instances, stepped together."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf import kernels
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.routes import Routes
from xrl_rules.envs.mapf.sensors import ACTIONS, LAST_ACTION, REACH, WIDTHS, Sensing
from xrl_rules.envs.mapf.trails import Trails
from xrl_rules.errors import InputError
from xrl_rules.ir.conditions import NO_ACTION

HORIZON = 256


class Outcome(NamedTuple):
    """[instances that were active, agents]. A bump is a move into a wall; a conflict, one that an agent stopped."""

    rewards: NDArray[np.int8]
    bumps: NDArray[np.bool_]
    conflicts: NDArray[np.bool_]


class Simulator:
    """`active` lists the instances in which some agent is off its goal. Only those are observed and stepped."""

    def __init__(self, instances: Instances, sensing: Sensing = Sensing.WINDOW) -> None:
        self.instances, self.sensing = instances, sensing
        count, _, width = instances.obstacles.shape
        self._stride = width + 2 * REACH
        bordered = np.pad(instances.obstacles, [(0, 0), (REACH, REACH), (REACH, REACH)], constant_values=True)
        self._cells = np.ascontiguousarray(bordered.reshape(count, -1), np.uint8)
        self._positions, self._standing = self._placed(instances.starts, kernels.TAKEN)
        self._goals, self._owners = self._placed(instances.goals, kernels.WANTED)
        self._observations = np.empty((count * instances.agents, WIDTHS[sensing]), np.float32)
        self._last = np.full(self._positions.shape, NO_ACTION, np.int8)
        self._trails = Trails(self._positions.shape, self._stride) if sensing >= Sensing.TRAIL else None
        self._routes = (
            Routes(self._cells, self._goals, self._positions, self._stride) if sensing >= Sensing.ROUTE else None
        )
        self.active: NDArray[np.intp] = np.flatnonzero(~self.on_goal.all(axis=1))

    def _placed(self, places: NDArray[np.int32], bit: int) -> tuple[Any, Any]:
        """The cell of each agent, and the agent of each cell."""
        cells = np.ascontiguousarray((places + REACH) @ (self._stride, 1), np.int32)
        rows, agents = np.arange(len(cells))[:, None], np.full(self._cells.shape, kernels.NOBODY, np.int32)
        agents[rows, cells] = np.arange(cells.shape[1])
        self._cells[rows, cells] |= bit
        return cells, agents

    @property
    def positions(self) -> NDArray[np.int32]:
        """[instances, agents, 2]."""
        return np.asarray(np.stack(np.divmod(self._positions, self._stride), axis=-1) - REACH, np.int32)

    @property
    def on_goal(self) -> NDArray[np.bool_]:
        return np.asarray(self._positions == self._goals)

    def observe(self, which: NDArray[np.intp] | None = None) -> NDArray[np.float32]:
        """One row for each agent of the active instances, or of `which`. The next call reuses the memory."""
        which = self.active if which is None else np.arange(len(self.instances))[which]
        out = self._observations[: len(which) * self.instances.agents]
        if len(out) < len(which) * self.instances.agents:
            raise InputError("an instance can be observed only once in a call")
        state = self._cells, self._standing, self._owners, self._positions, self._goals
        kernels.observe(which, *state, self._stride, out)
        if self.sensing:
            out[:, LAST_ACTION] = self._last[which].ravel()
        if self._trails:
            self._trails.sense(which, self._positions, out)
        if self._routes:
            self._routes.sense(which, self._positions, out)
        return out

    def step(self, actions: Any) -> Outcome:
        """Take one action for each agent of the active instances, in the order of `observe`."""
        actions, shape = np.asarray(actions), (len(self.active), self.instances.agents)
        if actions.size != shape[0] * shape[1] or actions.dtype.kind not in "iu":
            raise InputError(f"a step takes {shape[0] * shape[1]} whole numbers: one for each active agent")
        if actions.size and not 0 <= actions.min() <= actions.max() < len(ACTIONS):
            raise InputError(f"an action is a number from 0 to {len(ACTIONS) - 1}: {', '.join(ACTIONS)}")
        out, requested = np.empty((2, *shape), np.int8), np.ascontiguousarray(actions.reshape(shape), np.uint8)
        if self.sensing:
            self._last[self.active] = requested
        if self._trails:
            self._trails.extend(self.active, self._positions)
        kernels.step(
            self.active, self._cells, self._standing, self._positions, self._goals, self._stride, requested, out
        )
        self.active = self.active[(out[0] < 0).any(axis=1)]
        return Outcome(out[0], out[1] == kernels.BUMPED, out[1] == kernels.CONFLICTED)

    def path_lengths(self) -> NDArray[np.int32]:
        """[instances, agents]: the shortest way from each agent to its goal on the bare map, or -1 if there is none."""
        lengths = np.empty(self._positions.shape, np.int32)
        kernels.path_lengths(self._cells, self._positions, self._goals, self._stride, lengths)
        return lengths
