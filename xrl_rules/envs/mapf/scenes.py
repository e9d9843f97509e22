"""A counterexample as a place on a real map."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from xrl_rules.envs.mapf.binding import BoundPolicy, action_number, column
from xrl_rules.envs.mapf.drawing import grid_text
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.sensors import ACTIONS, BLOCKED, CELLS, REACH, SIDE, WIDTH
from xrl_rules.envs.mapf.simulator import Simulator
from xrl_rules.ir.features import Value
from xrl_rules.ir.policy import Label, Policy

FURTHEST = 12  # rows or columns from the agent to a goal


class Scene(NamedTuple):
    """One agent, about to take `action`."""

    instance: Instances
    action: int

    def __str__(self) -> str:
        obstacles, starts, goals = self.instance.obstacles[0], self.instance.starts[0], self.instance.goals[0]
        return f"{grid_text(obstacles, starts, goals)}\nAgent A, with its goal at a, moves {ACTIONS[self.action]}."


def bump_scene(policy: Policy, inputs: Mapping[str, Value], action: Label) -> Scene | None:
    """A map with the counterexample's walls on which the policy can take the action, and the simulator sees a bump.

    A proof takes features to be independent, so its inputs need not be those of any map. This keeps the walls,
    and tries each goal, the nearest first. It gives None if none will do.
    """
    seen = np.zeros(WIDTH)
    seen[[column(name) for name in inputs]] = list(inputs.values())
    walls = np.pad(seen[BLOCKED : BLOCKED + CELLS].reshape(SIDE, SIDE) > 0.5, FURTHEST - REACH)
    walls[FURTHEST, FURTHEST] = False
    goals = np.argwhere(~walls).astype(np.int32)
    goals = goals[np.argsort(np.abs(goals - FURTHEST).sum(axis=1), kind="stable"), None]
    simulator = Simulator(Instances(np.repeat(walls[None], len(goals), axis=0), np.full_like(goals, FURTHEST), goals))
    number, reachable = action_number(action), simulator.path_lengths()[:, 0] >= 0
    simulator.active = np.arange(len(goals))
    possible = BoundPolicy(policy).probabilities(simulator.observe())[:, number] > 0
    found = np.flatnonzero(possible & simulator.step(np.full(len(goals), number)).bumps[:, 0])
    if not len(found):
        return None
    goal = goals[found[np.argmax(reachable[found])]]
    reach = max(REACH, int(np.abs(goal - FURTHEST).max()))  # crop to what the agent sees, and its goal
    view = slice(FURTHEST - reach, FURTHEST + reach + 1)
    return Scene(
        Instances(walls[None, view, view], np.full((1, 1, 2), reach, np.int32), goal[None] - view.start), number
    )
