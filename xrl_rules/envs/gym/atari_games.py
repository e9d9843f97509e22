"""All that is known about each Atari game: its actions, and its named features, read from the console's memory.

Positions are the centres of objects, in pixels right and down from the screen's corner. Speeds are in pixels a step.
"""

from collections.abc import Callable
from typing import NamedTuple

Memory = list[int]
FAR = 100  # the offset of an object that is not there
LOOK_AHEAD = 20  # steps


class Game(NamedTuple):
    """`actions` gives the joystick's position for each name. `features` takes the memory now and a step ago."""

    rom: str
    actions: dict[str, str]
    features: Callable[[Memory, Memory], dict[str, int]]


def _signed(byte: int) -> int:
    return (byte + 128) % 256 - 128


def _pong(ram: Memory, before: Memory) -> dict[str, int]:
    in_play, paddle = ram[54] > 0 and ram[49] > 49, ram[51] - 5
    ball = ram[54] - 12 if in_play else 114
    return {
        "ball_x": ram[49] - 48 if in_play else 0,
        "ball_y": ball,
        "ball_vx": -4 * _signed(ram[58]) * in_play,
        "ball_vy": 4 * _signed(ram[56]) * in_play,
        "paddle_y": paddle,
        "paddle_vy": ram[51] - before[51],
        "opponent_y": ram[50] - 7,
        "ball_below": ball - paddle,
    }


def _boxing(ram: Memory, _before: Memory) -> dict[str, int]:
    return {
        "x": ram[32] + 12,
        "y": ram[34] + 61,
        "opponent_right": ram[33] - ram[32],
        "opponent_below": ram[35] - ram[34],
        "opponent_distance": abs(ram[33] - ram[32]),
        "upper_arm": ram[55],
        "lower_arm": ram[57],
        "opponent_upper_arm": ram[59],
        "opponent_lower_arm": ram[61],
    }


def _breakout(ram: Memory, before: Memory) -> dict[str, int]:
    in_play, paddle = ram[101] > 0, ram[72] - 40
    ball = ram[99] - 48 if in_play else 80
    return {
        "ball_in_play": in_play,
        "ball_x": ball,
        "ball_y": ram[101] + 11 if in_play else 0,
        "ball_vx": -(4 * _signed(ram[105]) + ram[106] // 64) * in_play,
        "ball_vy": (4 * _signed(ram[103]) + ram[104] // 64) * in_play,
        "paddle_x": paddle,
        "paddle_vx": ram[72] - before[72],
        "ball_right": ball - paddle,
        "bricks": sum(map(int.bit_count, ram[:36])) // 2 - 12,
    }


def _freeway(ram: Memory, _before: Memory) -> dict[str, int]:
    lane, within = divmod(ram[14] - 14, 16)

    def car(lane: int) -> int:
        """Steps until the lane's car is level with the chicken; negative just after it has passed."""
        if not 0 <= lane < 10:
            return LOOK_AHEAD
        gap = (51 - ram[108 + lane]) * (1 if lane < 5 else -1)
        return min(((gap + 16) % 160 - 16) * (5 - min(lane, 9 - lane)) // 4, LOOK_AHEAD)

    return {
        "y": 199 - ram[14],
        "lane": lane,
        "into_lane": within,
        "stunned": ram[106] > 0,
        "car_behind": car(lane - 1),
        "car_here": car(lane),
        "car_next": car(lane + 1),
        "car_after_next": car(lane + 2),
    }


def _bowling(ram: Memory, before: Memory) -> dict[str, int]:
    standing = [row for row in ram[57:67] if row != 255]
    return {
        "ball_x": ram[30] + 9,
        "ball_y": 168 - 2 * ram[41],
        "ball_vx": ram[30] - before[30],
        "ball_vy": 2 * (before[41] - ram[41]),
        "pins": len(standing),
        "frame": ram[36] - 6 * (ram[36] > 9),
    }


def _space_invaders(ram: Memory, _before: Memory) -> dict[str, int]:
    cannon, rows = ram[28], ram[18:24]
    alive = rows[0] | rows[1] | rows[2] | rows[3] | rows[4] | rows[5]
    columns = {ram[26] + 16 * at - cannon: at for at in range(6) if alive >> at & 1} or {0: 0}
    nearest, bottom = min(columns, key=abs), 126 + 2 * (ram[16] % 32)
    falling = [(ram[83 + at] - 5 - cannon, 2 * ram[81 + at] + 8) for at in (0, 1) if ram[81 + at] < 96]
    bombs = [*sorted(falling, key=lambda bomb: abs(bomb[0])), (FAR, 0), (FAR, 0)]
    return {
        "cannon_x": cannon + 3,
        "shot_in_flight": ram[85] != 246,
        "invaders": ram[17],
        "marching_right": ram[24] >> 1 & 1 > 0,
        "lowest_y": bottom - 18 * next((at for at, row in enumerate(rows) if row), 0),
        "column_right": nearest,
        "column_y": bottom - 18 * next((at for at, row in enumerate(rows) if row >> columns[nearest] & 1), 0),
        "first_column_right": min(columns),
        "last_column_right": max(columns),
        "bomb_right": bombs[0][0],
        "bomb_y": bombs[0][1],
        "other_bomb_right": bombs[1][0],
        "other_bomb_y": bombs[1][1],
        "ship_right": ram[30] - cannon if ram[30] < 160 else FAR,
    }


def _joystick(*names: str) -> dict[str, str]:
    return {name: "NOOP" if name == "stay" else name.upper().replace("_", "") for name in names}


_WAYS = ("up", "right", "left", "down", "up_right", "up_left", "down_right", "down_left")
_PADDLE = {
    "stay": "NOOP",
    "up": "RIGHT",
    "down": "LEFT",
    "fire": "FIRE",
    "up_fire": "RIGHTFIRE",
    "down_fire": "LEFTFIRE",
}

GAMES = {
    "Pong": Game("pong", _PADDLE, _pong),
    "Freeway": Game("freeway", _joystick("stay", "up", "down"), _freeway),
    "Breakout": Game("breakout", _joystick("stay", "fire", "right", "left"), _breakout),
    "SpaceInvaders": Game(
        "space_invaders", _joystick("stay", "fire", "right", "left", "right_fire", "left_fire"), _space_invaders
    ),
    "Bowling": Game("bowling", {"throw": "FIRE", "curve_up": "UPFIRE", "curve_down": "DOWNFIRE"}, _bowling),
    "Boxing": Game("boxing", _joystick("stay", "fire", *_WAYS, *(f"{way}_fire" for way in _WAYS)), _boxing),
}
