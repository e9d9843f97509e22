"""A path finding counterexample, tick by tick, in the coordinates of a drawing with one unit a cell."""

from typing import NamedTuple

from xrl_rules.envs.mapf.scenes import Scene
from xrl_rules.envs.mapf.sensors import ACTIONS, MOVES


class Agent(NamedTuple):
    """Places and moves are (down, right)."""

    letter: str
    place: list[int]
    goal: list[int]
    action: str
    move: tuple[int, int]
    faulty: bool


class Grid(NamedTuple):
    """`follows` is the agent whose tick the tree shows."""

    height: int
    width: int
    walls: list[tuple[int, int]]
    agents: list[Agent]
    follows: str


def grid(scene: Scene, tick: int) -> Grid:
    last = tick == len(scene.actions) - 1
    arrays = (scene.positions[tick], scene.goals, scene.actions[tick], scene.faulty)
    agents = [
        Agent(letter, place, goal, ACTIONS[action], MOVES[action], last and bool(faulty))
        for letter, place, goal, action, faulty in zip(
            scene.letters, *(array.tolist() for array in arrays), strict=True
        )
    ]
    walls = list(zip(*(axis.tolist() for axis in scene.obstacles.nonzero()), strict=True))
    height, width = scene.obstacles.shape
    return Grid(height, width, walls, agents, scene.letters[scene.culprit])


def moves_asked(scene: Scene) -> dict[str, list[list[str]]]:
    """A column for each agent."""
    pairs = zip(scene.letters, scene.actions.T.tolist(), strict=True)
    return {f"{letter} asks for": [[ACTIONS[action]] for action in actions] for letter, actions in pairs}
