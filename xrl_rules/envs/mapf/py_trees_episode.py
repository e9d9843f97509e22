"""One episode of path finding in which each agent runs a policy's py_trees export, as a robot would."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.binding import action_number, feature_column, required_sensing
from xrl_rules.envs.mapf.episodes import play
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.simulator import Simulator
from xrl_rules.exporters.pytrees.writer import to_py_trees
from xrl_rules.ir.policy import Policy


class PyTreesEpisode(NamedTuple):
    """How an episode went. `positions` is [steps + 1, agents, 2], and `arrived` counts the agents that end on goals."""

    positions: NDArray[Any]
    arrived: int
    bumps: int
    conflicts: int

    @property
    def steps(self) -> int:
        return len(self.positions) - 1


def play_with_py_trees(policy: Policy, instance: Instances, seed: int) -> PyTreesEpisode:
    """Play a single instance with one behavior tree for each agent, until all are on their goals or time is up."""
    controllers = [to_py_trees(policy, seed, stream=agent) for agent in range(instance.agents)]
    columns = [feature_column(feature.name) for feature in policy.features]

    def tick_controllers(observations: NDArray[np.float32], draws: NDArray[np.int64]) -> NDArray[Any]:
        pairs = zip(controllers, observations[:, columns], strict=True)  # each controller makes its own draws
        return np.array([action_number(controller.tick(row)) for controller, row in pairs])

    simulator = Simulator(instance, required_sensing(policy))
    positions = [instance.starts[0]]
    bumps = conflicts = 0
    for step in play(simulator, tick_controllers, seed):
        positions.append(simulator.positions[0])
        bumps += int(step.outcome.bumps.sum())
        conflicts += int(step.outcome.conflicts.sum())
    return PyTreesEpisode(np.array(positions), int(simulator.on_goal.sum()), bumps, conflicts)
