"""Maps and episodes as text and as pictures."""

import colorsys
from string import ascii_lowercase
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from xrl_rules.envs.mapf.sensors import MOVES
from xrl_rules.files import AnyPath, replacing

PICTURE_SIDE = 560
FRAME_MILLISECONDS = 120
TRAIL = 6
_FLOOR, _WALL, _GRID, _ALARM = (248, 250, 252), (51, 65, 85), (226, 232, 240), (220, 38, 38)


def grid_text(obstacles: Any, positions: Any, goals: Any) -> str:
    """`#` is a wall, `A` an agent, and `a` its goal."""
    grid = np.where(obstacles, "#", ".")
    letters = np.resize(list(ascii_lowercase), len(positions))
    grid[tuple(goals.T)] = letters
    grid[tuple(positions.T)] = np.char.upper(letters)
    return "\n".join(" ".join(row) for row in grid)


class _Canvas:
    """Agents are discs, and their goals squares of the same colour."""

    def __init__(self, obstacles: Any, goals: Any) -> None:
        self.scale = scale = min(max(PICTURE_SIDE // max(obstacles.shape), 3), 96)
        hues = (at * 0.618 + 0.58 for at in range(len(goals)))  # the golden angle keeps neighbours apart
        self.colours = [tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue % 1, 0.8, 0.85)) for hue in hues]
        pixels = np.full((*np.multiply(obstacles.shape, scale), 3), _FLOOR, np.uint8)
        if scale >= 8:
            pixels[::scale] = pixels[:, ::scale] = _GRID
        pixels[obstacles.repeat(scale, axis=0).repeat(scale, axis=1)] = _WALL
        self.background = Image.fromarray(pixels)
        for goal, colour in zip(goals, self.colours, strict=True):
            ImageDraw.Draw(self.background).rectangle(self.box(goal), outline=colour, width=max(scale // 7, 1))

    def box(self, place: Any, margin: float = 0.08) -> list[float]:
        return [(place[axis] + edge) * self.scale - (edge > 0.5) for edge in (margin, 1 - margin) for axis in (1, 0)]

    def centre(self, place: Any) -> tuple[float, float]:
        return (place[1] + 0.5) * self.scale, (place[0] + 0.5) * self.scale

    def frame(self, recent: Any) -> Image.Image:
        """`recent` is [steps, agents, 2], and ends with the present."""
        image = self.background.copy()
        draw = ImageDraw.Draw(image)
        for trail, colour in zip(recent.swapaxes(0, 1), self.colours, strict=True):
            draw.line([self.centre(place) for place in trail], colour, max(self.scale // 7, 1))
            draw.ellipse(self.box(trail[-1], 0.12), colour)
        return image


def save_animation(path: AnyPath, obstacles: Any, positions: Any, goals: Any) -> None:
    """A GIF of one episode. `positions` is [steps + 1, agents, 2]."""
    canvas = _Canvas(obstacles, goals)
    first, *rest = (canvas.frame(positions[max(at - TRAIL, 0) : at + 1]).quantize(64) for at in range(len(positions)))
    durations = [FRAME_MILLISECONDS] * len(rest) + [1500]
    with replacing(path) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def save_moves(path: AnyPath, obstacles: Any, positions: Any, goals: Any, actions: Any) -> None:
    """A PNG of agents with their trails, and an arrow for each move that is asked for."""
    canvas = _Canvas(obstacles, goals)
    draw = ImageDraw.Draw(image := canvas.frame(positions))
    for position, move in (
        (place, np.array(MOVES[action])) for place, action in zip(positions[-1], actions, strict=True) if action
    ):
        neck = position + 0.6 * move
        draw.line([canvas.centre(position), canvas.centre(neck)], _ALARM, canvas.scale // 8)
        head = (position + 0.95 * move, neck + 0.22 * move[::-1], neck - 0.22 * move[::-1])
        draw.polygon([canvas.centre(corner) for corner in head], _ALARM)
    with replacing(path) as file:
        image.save(file, "PNG")
