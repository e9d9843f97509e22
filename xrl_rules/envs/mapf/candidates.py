"""Real maps that resemble a model from the solver, on which the simulator can try to show the same fault."""

import numpy as np

from xrl_rules.envs.mapf.abstraction import Agent, Cell, Patch, moved
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.smt.solver import Model

MARGIN = 12  # rows and columns around the first agent
MAPS = 300
WITH_THE_MODELS_GOALS = 30  # of those maps
WITH_ITS_DISTANCES = 150


def maps_following(model: Model, patch: Patch, agents: list[Agent]) -> Instances:
    """Many maps with the model's walls and agents: with the model's own goals first, and then with others.

    Of an agent that is only seen by those in the proof, the model gives just the distance to its goal.
    """
    random = np.random.default_rng(0)
    side = 2 * MARGIN + 1
    walls = np.zeros((side, side), bool)
    for place, symbol in patch.walls.items():
        walls[moved(place, (MARGIN, MARGIN))] = model.holds(symbol)
    free = np.argwhere(~walls) - MARGIN
    distances = {place: model.number(symbol) - 1 for place, symbol in patch.standing.items() if model.number(symbol)}
    known = {agent.place: moved(agent.place, (model.number(agent.down), model.number(agent.right))) for agent in agents}
    known = {place: goal for place, goal in known.items() if (free == goal).all(axis=1).any()}

    goals = []
    for attempt in range(MAPS):
        chosen: list[Cell] = []
        for place, distance in distances.items():
            noise = random.random(len(free)) * (1 if attempt < WITH_ITS_DISTANCES else 9)
            misfit = np.abs(np.abs(free - place).sum(axis=1) - distance) + noise
            ranked = list(map(tuple, free[np.argsort(misfit)[: len(distances)]].tolist()))
            if place in known and attempt < WITH_THE_MODELS_GOALS:
                ranked.insert(0, known[place])
            chosen.append(next(goal for goal in ranked if goal not in chosen))
        goals.append(chosen)
    starts = np.tile(list(distances), (MAPS, 1, 1))
    return Instances(
        np.tile(walls, (MAPS, 1, 1)), (starts + MARGIN).astype(np.int32), (np.array(goals) + MARGIN).astype(np.int32)
    )
