"""The report's view of the map in a path finding counterexample. Positions and moves are (row, column)."""

from typing import NamedTuple

from xrl_rules.envs.mapf.counterexamples import Scene
from xrl_rules.envs.mapf.sensors import MOVES


class AgentView(NamedTuple):
    """One agent in one tick, with the action and the move that it asks for. A `faulty` one breaks the property."""

    letter: str
    position: list[int]
    goal: list[int]
    action: str
    move: tuple[int, int]
    faulty: bool


class GridView(NamedTuple):
    """The map in one tick. `agent_in_focus` is the letter of the agent whose decision is marked on the tree."""

    height: int
    width: int
    walls: list[tuple[int, int]]
    agents: list[AgentView]
    agent_in_focus: str


def grid_view(scene: Scene, tick: int) -> GridView:
    """Return what to draw for one tick of a counterexample, counted from 0. Agents are at fault only in the last."""
    is_last = tick == len(scene.actions) - 1
    agents = [
        AgentView(
            letter=letter,
            position=scene.positions[tick][agent].tolist(),
            goal=scene.goals[agent].tolist(),
            action=scene.asked[tick][agent],
            move=MOVES[int(scene.actions[tick][agent])],
            faulty=is_last and bool(scene.faulty[agent]),
        )
        for agent, letter in enumerate(scene.letters)
    ]
    rows, columns = scene.obstacles.nonzero()
    walls = list(zip(rows.tolist(), columns.tolist(), strict=True))
    height, width = scene.obstacles.shape
    return GridView(height, width, walls, agents, scene.letters[scene.culprit])


def move_columns(scene: Scene) -> dict[str, list[list[str]]]:
    """Return a column of the overview table for each agent, with the action that the agent asks for in each tick."""
    return {
        f"{letter} asks for": [[actions[agent]] for actions in scene.asked]
        for agent, letter in enumerate(scene.letters)
    }
