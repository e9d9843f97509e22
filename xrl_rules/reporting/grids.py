"""A path finding counterexample, tick by tick, in the coordinates of a drawing with one unit a cell."""

from typing import NamedTuple

from xrl_rules.envs.mapf.counterexamples import Scene
from xrl_rules.envs.mapf.sensors import MOVES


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
        Agent(letter, place, goal, name, MOVES[action], last and bool(faulty))
        for letter, name, place, goal, action, faulty in zip(
            scene.letters, scene.asked[tick], *(array.tolist() for array in arrays), strict=True
        )
    ]
    walls = list(zip(*(axis.tolist() for axis in scene.obstacles.nonzero()), strict=True))
    height, width = scene.obstacles.shape
    return Grid(height, width, walls, agents, scene.letters[scene.culprit])


def moves_asked(scene: Scene) -> dict[str, list[list[str]]]:
    """A column for each agent."""
    ticks = scene.asked
    return {f"{letter} asks for": [[tick[agent]] for tick in ticks] for agent, letter in enumerate(scene.letters)}
