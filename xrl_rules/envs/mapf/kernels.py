"""The rules of the game and the observation, compiled by numba.

A map is one flat array with a border of walls as wide as an agent can see, so no access needs a bounds check. A cell
is an index into that array, and the cell below it is `stride` further on. The kernels share these arguments:

- `cells` [instances, cells]: the bits WALL, HAS_AGENT and HAS_GOAL of each cell.
- `occupants` and `goal_owners` [instances, cells]: the agent that stands on a cell, and the agent whose goal it is.
- `positions` and `goals` [instances, agents]: the cell of each agent, and of its goal.
- `active`: the instances to work on. Row `slot` of an input or output belongs to instance `active[slot]`.
"""

import math
from typing import Any

import numpy as np

from xrl_rules.envs.mapf.sensors import (
    AGENT,
    BLOCKED,
    CLAIMED,
    DISTANCE,
    FEATURE_COUNT,
    GOAL,
    VIEW_RADIUS,
    WAIT,
    WINDOW_SIDE,
)
from xrl_rules.runner.kernel import kernel

WALL = 1
HAS_AGENT = 2
HAS_GOAL = 4

# These stand in the place of an agent's number.
NOBODY = -1
SEVERAL = -2

# What became of an action: it was carried out, a wall stopped it, or another agent stopped it.
SUCCEEDED, BUMPED, CONFLICTED = range(3)


@kernel
def observe(
    active: Any, cells: Any, occupants: Any, goal_owners: Any, positions: Any, goals: Any, stride: int, out: Any
) -> None:
    """Write the window of each agent of the active instances into its row of `out`."""
    agents = positions.shape[1]
    rows_to_goal = np.empty(agents, np.int32)
    columns_to_goal = np.empty(agents, np.int32)
    distances = np.empty(agents, np.float32)
    for slot in range(len(active)):
        instance = active[slot]
        contents = cells[instance]
        for agent in range(agents):
            here = positions[instance, agent]
            goal = goals[instance, agent]
            rows_to_goal[agent] = goal // stride - here // stride
            columns_to_goal[agent] = goal % stride - here % stride
            distances[agent] = abs(rows_to_goal[agent]) + abs(columns_to_goal[agent])

        for agent in range(agents):
            observation = out[slot * agents + agent]
            here = positions[instance, agent]
            for column in range(FEATURE_COUNT):
                observation[column] = 0

            # Indices are unsigned, which spares numba its test for negative ones.
            for row in range(WINDOW_SIDE):
                row_start = np.uint64(here + (row - VIEW_RADIUS) * stride - VIEW_RADIUS)
                for column in range(WINDOW_SIDE):
                    cell = row_start + np.uint64(column)
                    index = np.uint64(row * WINDOW_SIDE + column)
                    content = contents[cell]
                    observation[np.uint64(BLOCKED) + index] = content & WALL
                    if content > WALL:
                        if content & HAS_AGENT and occupants[instance, cell] != agent:
                            observation[np.uint64(BLOCKED) + index] = 1
                            observation[np.uint64(AGENT) + index] = distances[occupants[instance, cell]] + 1
                        if content & HAS_GOAL:
                            owner = goal_owners[instance, cell]
                            observation[np.uint64(GOAL) + index] = owner == agent
                            observation[np.uint64(CLAIMED) + index] = distances[owner] + (owner != agent)

            # The heading channel has the distance at its centre, and the unit vector to the goal on two neighbours.
            down = rows_to_goal[agent]
            right = columns_to_goal[agent]
            observation[DISTANCE] = distances[agent]
            length = math.sqrt(float(down) * down + float(right) * right)
            if down and not contents[here + np.sign(down) * stride] & HAS_AGENT:
                observation[DISTANCE + np.sign(down) * WINDOW_SIDE] = abs(down) / length
            if right and not contents[here + np.sign(right)] & HAS_AGENT:
                observation[DISTANCE + np.sign(right)] = abs(right) / length


@kernel
def step(
    active: Any, cells: Any, occupants: Any, positions: Any, goals: Any, stride: int, actions: Any, out: Any
) -> None:
    """Move every agent of the active instances at once, updating `cells`, `occupants` and `positions`.

    `actions` is [active instances, agents]. In the same shape, `out[0]` gets the rewards, and `out[1]` gets SUCCEEDED,
    BUMPED or CONFLICTED.
    """
    agents = positions.shape[1]
    moves = np.array([0, -stride, stride, -1, 1])
    targets = np.empty(agents, np.int32)
    claimants = np.full(cells.shape[1], NOBODY, np.int32)  # who wants to be on each cell after the step
    for slot in range(len(active)):
        instance = active[slot]
        position = positions[instance]
        occupant = occupants[instance]
        results = out[1, slot]

        # Each agent claims the cell that it moves to, or its own if it waits or bumps into a wall.
        for agent in range(agents):
            target = position[agent] + moves[actions[slot, agent]]
            results[agent] = BUMPED if cells[instance, target] & WALL else SUCCEEDED
            target = position[agent] if results[agent] == BUMPED else target
            targets[agent] = target
            claimants[target] = agent if claimants[target] == NOBODY else SEVERAL

        # A move fails if its cell is claimed by several agents, or if two agents would swap cells.
        for agent in range(agents):
            other = occupant[targets[agent]]
            if other == agent:
                continue
            if claimants[targets[agent]] == SEVERAL or (other >= 0 and targets[other] == position[agent]):
                stopped = agent  # it stays, so whoever was following it stays too, and so on
                while stopped >= 0 and results[stopped] == SUCCEEDED:
                    results[stopped] = CONFLICTED
                    stopped = claimants[position[stopped]]

        # All agents leave the map before any is put back, so that one can follow another.
        for agent in range(agents):
            claimants[targets[agent]] = NOBODY
            occupant[position[agent]] = NOBODY
            cells[instance, position[agent]] &= WALL | HAS_GOAL
        for agent in range(agents):
            moved = results[agent] == SUCCEEDED and actions[slot, agent] != WAIT
            position[agent] = targets[agent] if moved else position[agent]
            occupant[position[agent]] = agent
            cells[instance, position[agent]] |= HAS_AGENT
            on_goal = position[agent] == goals[instance, agent]
            out[0, slot, agent] = moved if on_goal else -1  # +1 for arriving, 0 for staying on the goal


@kernel
def path_lengths(cells: Any, positions: Any, goals: Any, stride: int, out: Any) -> None:
    """Write the length of each agent's shortest path into `out`, or -1 if it has none. Other agents are ignored."""
    queue = np.empty(cells.shape[1], np.int32)
    distances = np.full(cells.shape[1], -1, np.int32)
    for instance in range(len(cells)):
        for agent in range(positions.shape[1]):
            goal = goals[instance, agent]
            queue[0] = positions[instance, agent]
            distances[queue[0]] = 0
            head = 0
            tail = 1
            while head < tail and distances[goal] < 0:  # breadth-first search
                for move in (-stride, stride, -1, 1):
                    neighbour = queue[head] + move
                    if distances[neighbour] < 0 and not cells[instance, neighbour] & WALL:
                        distances[neighbour] = distances[queue[head]] + 1
                        queue[tail] = neighbour
                        tail += 1
                head += 1
            out[instance, agent] = distances[goal]
            for visited in range(tail):
                distances[queue[visited]] = -1
