"""The path finding simulator, which steps many instances together."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf import kernels
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.routes import Routes
from xrl_rules.envs.mapf.sensors import ACTIONS, LAST_ACTION, OBSERVATION_SIZES, VIEW_RADIUS, Sensing
from xrl_rules.envs.mapf.trails import Trails
from xrl_rules.errors import InputError
from xrl_rules.ir.conditions import NO_ACTION

HORIZON = 256  # the steps after which an episode is cut


class Outcome(NamedTuple):
    """What one step did to each agent. Each array is [instances that were active, agents].

    The reward is +1 for arriving on the goal, 0 for staying on it, and -1 otherwise. A bump is a move that a wall
    stopped, and a conflict is a move that another agent stopped.
    """

    rewards: NDArray[np.int8]
    bumps: NDArray[np.bool_]
    conflicts: NDArray[np.bool_]


class Simulator:
    """Plays a set of path finding instances together, one step at a time.

    `active` lists the instances in which some agent is off its goal. Only those are observed and stepped. `sensing`
    says how much an observation holds; by default it is the window's 245 features.

    >>> from xrl_rules import mapf
    >>> simulator = mapf.Simulator(mapf.make_instances([[0, 0]], starts=[(0, 0)], goals=[(0, 1)]))
    >>> simulator.observe().shape
    (1, 245)
    >>> simulator.step([mapf.ACTIONS.index("east")]).rewards.tolist()
    [[1]]
    >>> simulator.positions.tolist(), len(simulator.active)
    ([[[0, 1]]], 0)
    """

    def __init__(self, instances: Instances, sensing: Sensing = Sensing.WINDOW) -> None:
        self.instances = instances
        self.sensing = sensing

        # The module `kernels` describes these arrays.
        count, _, width = instances.obstacles.shape
        border = (VIEW_RADIUS, VIEW_RADIUS)
        bordered = np.pad(instances.obstacles, [(0, 0), border, border], constant_values=True)
        self._stride = width + 2 * VIEW_RADIUS
        self._cells = np.ascontiguousarray(bordered.reshape(count, -1), np.uint8)
        self._positions, self._occupants = self._mark_cells(instances.starts, kernels.HAS_AGENT)
        self._goals, self._goal_owners = self._mark_cells(instances.goals, kernels.HAS_GOAL)

        self._observations = np.empty((count * instances.agents, OBSERVATION_SIZES[sensing]), np.float32)
        self._last_actions = np.full(self._positions.shape, NO_ACTION, np.int8)
        self._trails: Trails | None = None
        self._routes: Routes | None = None
        if sensing >= Sensing.TRAIL:
            self._trails = Trails(self._positions.shape, self._stride)
        if sensing >= Sensing.ROUTE:
            self._routes = Routes(self._cells, self._goals, self._positions, self._stride)
        self.active: NDArray[np.intp] = np.flatnonzero(~self.on_goal.all(axis=1))

    def _mark_cells(self, positions: NDArray[np.int32], bit: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Set a bit in the cell at each agent's position. Return the cell of each agent, and the agent of each cell."""
        cell_of_agent = np.ascontiguousarray((positions + VIEW_RADIUS) @ (self._stride, 1), np.int32)
        instances = np.arange(len(positions))[:, None]
        agent_of_cell = np.full(self._cells.shape, kernels.NOBODY, np.int32)
        agent_of_cell[instances, cell_of_agent] = np.arange(positions.shape[1])
        self._cells[instances, cell_of_agent] |= bit
        return cell_of_agent, agent_of_cell

    @property
    def positions(self) -> NDArray[np.int32]:
        """The row and the column of every agent, as [instances, agents, 2]."""
        with_border = np.stack(np.divmod(self._positions, self._stride), axis=-1)
        return np.asarray(with_border - VIEW_RADIUS, np.int32)

    @property
    def on_goal(self) -> NDArray[np.bool_]:
        """Whether each agent stands on its goal, as [instances, agents]."""
        return np.asarray(self._positions == self._goals)

    def observe(self, which: NDArray[np.intp] | None = None) -> NDArray[np.float32]:
        """Return a row of features for each agent of the active instances, or of the instances that `which` picks.

        The next call overwrites the array, so copy what you keep.
        """
        which = self.active if which is None else np.arange(len(self.instances))[which]
        row_count = len(which) * self.instances.agents
        if row_count > len(self._observations):
            raise InputError("an instance can be observed only once in a call")
        out = self._observations[:row_count]
        state = (self._cells, self._occupants, self._goal_owners, self._positions, self._goals, self._stride)
        kernels.observe(which, *state, out)
        if self.sensing >= Sensing.MEMORY:
            out[:, LAST_ACTION] = self._last_actions[which].ravel()
        if self._trails:
            self._trails.sense(which, self._positions, out)
        if self._routes:
            self._routes.sense(which, self._positions, out)
        return out

    def step(self, actions: Any) -> Outcome:
        """Take one action for each agent of the active instances, in the order of `observe`, and return the outcome.

        Raises `InputError` unless there is a whole number from 0 to 4 for each of those agents.
        """
        actions = self._validate(np.asarray(actions))
        if self.sensing >= Sensing.MEMORY:
            self._last_actions[self.active] = actions
        if self._trails:
            self._trails.count_visits(self.active, self._positions)
        out = np.empty((2, *actions.shape), np.int8)
        state = (self._cells, self._occupants, self._positions, self._goals, self._stride)
        kernels.step(self.active, *state, actions, out)
        rewards = out[0]
        results = out[1]
        self.active = self.active[(rewards < 0).any(axis=1)]
        return Outcome(rewards, bumps=results == kernels.BUMPED, conflicts=results == kernels.CONFLICTED)

    def _validate(self, actions: NDArray[Any]) -> NDArray[np.uint8]:
        """Check a step's actions, and return them as [active instances, agents]."""
        expected = len(self.active) * self.instances.agents
        if actions.size != expected or actions.dtype.kind not in "iu":
            raise InputError(f"a step takes {expected} whole numbers: one for each active agent")
        if actions.size and not 0 <= actions.min() <= actions.max() < len(ACTIONS):
            raise InputError(f"an action is a number from 0 to {len(ACTIONS) - 1}: {', '.join(ACTIONS)}")
        return np.ascontiguousarray(actions.reshape(len(self.active), self.instances.agents), np.uint8)

    def path_lengths(self) -> NDArray[np.int32]:
        """Return the length of each agent's shortest path to its goal, or -1 if it has none, as [instances, agents].

        Paths avoid walls, and ignore other agents.
        """
        lengths = np.empty(self._positions.shape, np.int32)
        kernels.path_lengths(self._cells, self._positions, self._goals, self._stride, lengths)
        return lengths
