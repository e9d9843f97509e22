"""The rules of the game and the observation, compiled.

A map is one flat array with a border of walls as wide as an agent can see, so no access needs a bounds check.
`active` lists the instances to work on, and row `i` of an input or output belongs to instance `active[i]`.
"""

import math
from typing import Any

import numpy as np

from xrl_rules.envs.mapf.sensors import AGENT, BLOCKED, CENTRE, CLAIMED, GOAL, HEADING, REACH, SIDE, WAIT, WIDTH
from xrl_rules.runner.kernel import kernel

WALL, TAKEN, WANTED = 1, 2, 4  # the bits of a cell: an obstacle, an agent, an agent's goal
NOBODY, SEVERAL = -1, -2
MOVED, BUMPED, CONFLICTED = range(3)


@kernel
def observe(
    active: Any, cells: Any, standing: Any, owners: Any, positions: Any, goals: Any, stride: int, out: Any
) -> None:
    agents = positions.shape[1]
    downs, rights = np.empty(agents, np.int32), np.empty(agents, np.int32)
    distances = np.empty(agents, np.float32)
    for slot in range(len(active)):
        at = active[slot]
        bits = cells[at]
        for agent in range(agents):
            here, goal = positions[at, agent], goals[at, agent]
            downs[agent], rights[agent] = goal // stride - here // stride, goal % stride - here % stride
            distances[agent] = abs(downs[agent]) + abs(rights[agent])
        for agent in range(agents):
            seen, here = out[slot * agents + agent], positions[at, agent]
            for column in range(WIDTH):
                seen[column] = 0
            for row in range(SIDE):
                first = np.uint64(here + (row - REACH) * stride - REACH)
                for column in range(SIDE):
                    place, index = first + np.uint64(column), np.uint64(row * SIDE + column)
                    content = bits[place]
                    seen[np.uint64(BLOCKED) + index] = content & WALL
                    if content > WALL:
                        if content & TAKEN and standing[at, place] != agent:
                            seen[np.uint64(BLOCKED) + index] = 1
                            seen[np.uint64(AGENT) + index] = distances[standing[at, place]] + 1
                        if content & WANTED:
                            own = owners[at, place] == agent
                            seen[np.uint64(GOAL) + index] = own
                            seen[np.uint64(CLAIMED) + index] = distances[owners[at, place]] + (not own)
            down, right = downs[agent], rights[agent]
            seen[HEADING + CENTRE] = distances[agent]
            length = math.sqrt(float(down) * down + float(right) * right)
            if down and not bits[here + np.sign(down) * stride] & TAKEN:
                seen[HEADING + CENTRE + np.sign(down) * SIDE] = abs(down) / length
            if right and not bits[here + np.sign(right)] & TAKEN:
                seen[HEADING + CENTRE + np.sign(right)] = abs(right) / length


@kernel
def step(
    active: Any, cells: Any, standing: Any, positions: Any, goals: Any, stride: int, actions: Any, out: Any
) -> None:
    """Move every agent at once. `out` gets [reward, MOVED or BUMPED or CONFLICTED] for each."""
    agents = positions.shape[1]
    moves, targets = np.array([0, -stride, stride, -1, 1]), np.empty(agents, np.int32)
    claims = np.full(cells.shape[1], NOBODY, np.int32)
    for slot in range(len(active)):
        at = active[slot]
        places, occupant, outcomes = positions[at], standing[at], out[1, slot]
        for agent in range(agents):
            target = places[agent] + moves[actions[slot, agent]]
            outcomes[agent] = BUMPED if cells[at, target] & WALL else MOVED
            targets[agent] = target = places[agent] if outcomes[agent] == BUMPED else target
            claims[target] = agent if claims[target] == NOBODY else SEVERAL
        for agent in range(agents):
            other = occupant[targets[agent]]
            if other != agent and (
                claims[targets[agent]] == SEVERAL or (other >= 0 and targets[other] == places[agent])
            ):
                stopped = agent  # it stays, so whoever was following it stays too, and so on
                while stopped >= 0 and outcomes[stopped] == MOVED:
                    outcomes[stopped] = CONFLICTED
                    stopped = claims[places[stopped]]
        for agent in range(agents):
            claims[targets[agent]] = occupant[places[agent]] = NOBODY
            cells[at, places[agent]] &= WALL | WANTED
        for agent in range(agents):
            moved = outcomes[agent] == MOVED and actions[slot, agent] != WAIT
            places[agent] = targets[agent] if moved else places[agent]
            occupant[places[agent]] = agent
            cells[at, places[agent]] |= TAKEN
            out[0, slot, agent] = moved if places[agent] == goals[at, agent] else -1


@kernel
def path_lengths(cells: Any, positions: Any, goals: Any, stride: int, out: Any) -> None:
    """The length of each agent's shortest path on the bare map, or -1, by breadth-first search."""
    queue, lengths = np.empty(cells.shape[1], np.int32), np.full(cells.shape[1], -1, np.int32)
    for at in range(len(cells)):
        for agent in range(positions.shape[1]):
            queue[0], head, tail = positions[at, agent], 0, 1
            lengths[queue[0]] = 0
            while head < tail and lengths[goals[at, agent]] < 0:
                for move in (-stride, stride, -1, 1):
                    neighbour = queue[head] + move
                    if lengths[neighbour] < 0 and not cells[at, neighbour] & WALL:
                        lengths[neighbour], queue[tail] = lengths[queue[head]] + 1, neighbour
                        tail += 1
                head += 1
            out[at, agent] = lengths[goals[at, agent]]
            for visited in range(tail):
                lengths[queue[visited]] = -1
