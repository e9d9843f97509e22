"""Maps and episodes as text and as pictures. In a picture, an agent is a disc and its goal a square of its colour."""

import colorsys
from string import ascii_lowercase
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from xrl_rules.envs.mapf.sensors import MOVES, WAIT
from xrl_rules.files import AnyPath, atomic_write

PICTURE_PIXELS = 560  # along the map's longer side, as far as the limits on a cell allow
MIN_CELL_PIXELS = 3
MAX_CELL_PIXELS = 96
FRAME_MILLISECONDS = 120
LAST_FRAME_MILLISECONDS = 1500
TRAIL_STEPS = 6

_FLOOR_COLOUR = (248, 250, 252)
_WALL_COLOUR = (51, 65, 85)
_GRID_COLOUR = (226, 232, 240)
_ARROW_COLOUR = (220, 38, 38)


def grid_text(obstacles: Any, positions: Any, goals: Any) -> str:
    """Return one map as lines of text, in which `#` is a wall, `A` the first agent, and `a` that agent's goal.

    `obstacles` is [height, width]. `positions` and `goals` are [agents, 2].
    """
    grid = np.where(obstacles, "#", ".")
    letters = np.resize(list(ascii_lowercase), len(positions))
    grid[tuple(goals.T)] = letters
    grid[tuple(positions.T)] = np.char.upper(letters)
    return "\n".join(" ".join(row) for row in grid)


def save_animation(path: AnyPath, obstacles: Any, positions: Any, goals: Any) -> None:
    """Write a GIF of one episode, with a frame for each step. `positions` is [steps + 1, agents, 2]."""
    canvas = _Canvas(obstacles, goals)
    frames = []
    for time in range(len(positions)):
        trails = positions[max(time - TRAIL_STEPS, 0) : time + 1]
        frames.append(canvas.draw_agents(trails).quantize(64))
    durations = [FRAME_MILLISECONDS] * (len(frames) - 1) + [LAST_FRAME_MILLISECONDS]
    with atomic_write(path) as file:
        frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


def save_moves(path: AnyPath, obstacles: Any, positions: Any, goals: Any, actions: Any) -> None:
    """Write a PNG of the agents with their trails, and an arrow for each agent whose next action is a move.

    `positions` is [steps, agents, 2], and ends with the present. `actions` has one action for each agent.
    """
    canvas = _Canvas(obstacles, goals)
    image = canvas.draw_agents(positions)
    for position, action in zip(positions[-1], actions, strict=True):
        if action != WAIT:
            canvas.draw_arrow(image, position, np.array(MOVES[action]))
    with atomic_write(path) as file:
        image.save(file, "PNG")


class _Canvas:
    """The picture of a map with its goals, on copies of which agents are drawn."""

    def __init__(self, obstacles: Any, goals: Any) -> None:
        scale = min(max(PICTURE_PIXELS // max(obstacles.shape), MIN_CELL_PIXELS), MAX_CELL_PIXELS)
        self._scale = scale
        self._line_width = max(scale // 7, 1)
        self._colours = [_agent_colour(agent) for agent in range(len(goals))]

        height, width = obstacles.shape
        pixels = np.full((height * scale, width * scale, 3), _FLOOR_COLOUR, np.uint8)
        if scale >= 8:  # grid lines would hide smaller cells
            pixels[::scale] = _GRID_COLOUR
            pixels[:, ::scale] = _GRID_COLOUR
        pixels[obstacles.repeat(scale, axis=0).repeat(scale, axis=1)] = _WALL_COLOUR
        self._background = Image.fromarray(pixels)
        draw = ImageDraw.Draw(self._background)
        for goal, colour in zip(goals, self._colours, strict=True):
            draw.rectangle(self._box(goal, margin=0.08), outline=colour, width=self._line_width)

    def draw_agents(self, trails: Any) -> Image.Image:
        """Return a new picture with the agents on it. `trails` is [steps, agents, 2], and ends with the present."""
        image = self._background.copy()
        draw = ImageDraw.Draw(image)
        for trail, colour in zip(trails.swapaxes(0, 1), self._colours, strict=True):
            draw.line([self._centre(position) for position in trail], colour, self._line_width)
            draw.ellipse(self._box(trail[-1], margin=0.12), colour)
        return image

    def draw_arrow(self, image: Image.Image, position: Any, move: Any) -> None:
        draw = ImageDraw.Draw(image)
        neck = position + 0.6 * move
        tip = position + 0.95 * move
        sideways = 0.22 * move[::-1]
        draw.line([self._centre(position), self._centre(neck)], _ARROW_COLOUR, self._scale // 8)
        draw.polygon([self._centre(corner) for corner in (tip, neck + sideways, neck - sideways)], _ARROW_COLOUR)

    def _box(self, position: Any, margin: float) -> list[float]:
        """Return the pixel bounds of a cell, less a margin that is given as a share of its side."""
        row, column = position
        near = margin
        far = 1 - margin
        scale = self._scale
        return [(column + near) * scale, (row + near) * scale, (column + far) * scale - 1, (row + far) * scale - 1]

    def _centre(self, position: Any) -> tuple[float, float]:
        row, column = position
        return (column + 0.5) * self._scale, (row + 0.5) * self._scale


def _agent_colour(agent: int) -> tuple[int, ...]:
    hue = (agent * 0.618 + 0.58) % 1  # the golden angle keeps the colours of successive agents apart
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.8, 0.85))
