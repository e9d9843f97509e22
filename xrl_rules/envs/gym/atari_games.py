"""All that is known about each Atari game: its actions, and its named features, read from the console's memory.

Positions are the centres of objects, in pixels right and down from the screen's corner. Speeds are in pixels a step.
To add a game, write a function that reads its features, and give it an entry in `GAMES`.
"""

from collections.abc import Callable
from typing import NamedTuple

Ram = list[int]
"""The 128 bytes of the console's memory."""

ABSENT_OFFSET = 100  # the offset that is reported for an object that is not on the screen
LOOK_AHEAD_STEPS = 20  # in Freeway, a car that is further away is reported as this far


class Game(NamedTuple):
    """How one Atari game is loaded, played and observed.

    `rom` is the game's name in ale-py. `actions` maps the name of each action to ale-py's name for a position of the
    joystick. `features` takes the memory now and one step ago, and returns the value of each feature by name.
    """

    rom: str
    actions: dict[str, str]
    features: Callable[[Ram, Ram], dict[str, int]]


def _signed(byte: int) -> int:
    """Read a byte as a number from -128 to 127."""
    return (byte + 128) % 256 - 128


def _pong(ram: Ram, previous: Ram) -> dict[str, int]:
    in_play = ram[54] > 0 and ram[49] > 49
    paddle_y = ram[51] - 5
    ball_y = ram[54] - 12 if in_play else 114
    return {
        "ball_x": ram[49] - 48 if in_play else 0,
        "ball_y": ball_y,
        "ball_vx": -4 * _signed(ram[58]) if in_play else 0,
        "ball_vy": 4 * _signed(ram[56]) if in_play else 0,
        "paddle_y": paddle_y,
        "paddle_vy": ram[51] - previous[51],
        "opponent_y": ram[50] - 7,
        "ball_below": ball_y - paddle_y,
    }


def _boxing(ram: Ram, _previous: Ram) -> dict[str, int]:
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


def _breakout(ram: Ram, previous: Ram) -> dict[str, int]:
    in_play = ram[101] > 0
    paddle_x = ram[72] - 40
    ball_x = ram[99] - 48 if in_play else 80
    return {
        "ball_in_play": in_play,
        "ball_x": ball_x,
        "ball_y": ram[101] + 11 if in_play else 0,
        "ball_vx": -(4 * _signed(ram[105]) + ram[106] // 64) if in_play else 0,
        "ball_vy": 4 * _signed(ram[103]) + ram[104] // 64 if in_play else 0,
        "paddle_x": paddle_x,
        "paddle_vx": ram[72] - previous[72],
        "ball_right": ball_x - paddle_x,
        "bricks": sum(map(int.bit_count, ram[:36])) // 2 - 12,
    }


def _freeway(ram: Ram, _previous: Ram) -> dict[str, int]:
    lane, into_lane = divmod(ram[14] - 14, 16)
    return {
        "y": 199 - ram[14],
        "lane": lane,
        "into_lane": into_lane,
        "stunned": ram[106] > 0,
        "car_behind": _steps_until_car(ram, lane - 1),
        "car_here": _steps_until_car(ram, lane),
        "car_next": _steps_until_car(ram, lane + 1),
        "car_after_next": _steps_until_car(ram, lane + 2),
    }


def _steps_until_car(ram: Ram, lane: int) -> int:
    """Return the steps until the car in a lane of Freeway is level with the chicken; negative just after it passed."""
    if not 0 <= lane < 10:
        return LOOK_AHEAD_STEPS
    direction = 1 if lane < 5 else -1
    gap = (51 - ram[108 + lane]) * direction
    pixels = (gap + 16) % 160 - 16  # a car that leaves the screen comes back on the other side
    frames_per_pixel = 5 - min(lane, 9 - lane)
    return min(pixels * frames_per_pixel // 4, LOOK_AHEAD_STEPS)


def _bowling(ram: Ram, previous: Ram) -> dict[str, int]:
    standing_pins = [row for row in ram[57:67] if row != 255]
    return {
        "ball_x": ram[30] + 9,
        "ball_y": 168 - 2 * ram[41],
        "ball_vx": ram[30] - previous[30],
        "ball_vy": 2 * (previous[41] - ram[41]),
        "pins": len(standing_pins),
        "frame": ram[36] - 6 if ram[36] > 9 else ram[36],  # it is stored in binary-coded decimal
    }


def _space_invaders(ram: Ram, _previous: Ram) -> dict[str, int]:
    cannon_x = ram[28]
    rows = ram[18:24]  # from the bottom up, with a bit for each column that has an invader
    occupied = rows[0] | rows[1] | rows[2] | rows[3] | rows[4] | rows[5]
    column_at_offset = {ram[26] + 16 * column - cannon_x: column for column in range(6) if occupied >> column & 1}
    if not column_at_offset:
        column_at_offset = {0: 0}
    nearest_offset = min(column_at_offset, key=abs)
    nearest_column = column_at_offset[nearest_offset]

    bottom_y = 126 + 2 * (ram[16] % 32)
    lowest_row = next((row for row, bits in enumerate(rows) if bits), 0)
    lowest_row_in_column = next((row for row, bits in enumerate(rows) if bits >> nearest_column & 1), 0)

    bombs = [(ram[83 + bomb] - 5 - cannon_x, 2 * ram[81 + bomb] + 8) for bomb in (0, 1) if ram[81 + bomb] < 96]
    bombs.sort(key=lambda bomb: abs(bomb[0]))
    bombs += [(ABSENT_OFFSET, 0)] * (2 - len(bombs))
    (bomb_right, bomb_y), (other_bomb_right, other_bomb_y) = bombs
    return {
        "cannon_x": cannon_x + 3,
        "shot_in_flight": ram[85] != 246,
        "invaders": ram[17],
        "marching_right": bool(ram[24] & 2),
        "lowest_y": bottom_y - 18 * lowest_row,
        "column_right": nearest_offset,
        "column_y": bottom_y - 18 * lowest_row_in_column,
        "first_column_right": min(column_at_offset),
        "last_column_right": max(column_at_offset),
        "bomb_right": bomb_right,
        "bomb_y": bomb_y,
        "other_bomb_right": other_bomb_right,
        "other_bomb_y": other_bomb_y,
        "ship_right": ram[30] - cannon_x if ram[30] < 160 else ABSENT_OFFSET,
    }


def _joystick(*names: str) -> dict[str, str]:
    """Map names of actions such as `up_fire` to ale-py's, such as `UPFIRE`."""
    return {name: "NOOP" if name == "stay" else name.upper().replace("_", "") for name in names}


_DIRECTIONS = ("up", "right", "left", "down", "up_right", "up_left", "down_right", "down_left")
_BOXING_ACTIONS = _joystick("stay", "fire", *_DIRECTIONS, *(f"{direction}_fire" for direction in _DIRECTIONS))
_INVADERS_ACTIONS = _joystick("stay", "fire", "right", "left", "right_fire", "left_fire")
_PONG_ACTIONS = {
    "stay": "NOOP",
    "up": "RIGHT",
    "down": "LEFT",
    "fire": "FIRE",
    "up_fire": "RIGHTFIRE",
    "down_fire": "LEFTFIRE",
}

GAMES = {
    "Pong": Game("pong", _PONG_ACTIONS, _pong),
    "Freeway": Game("freeway", _joystick("stay", "up", "down"), _freeway),
    "Breakout": Game("breakout", _joystick("stay", "fire", "right", "left"), _breakout),
    "SpaceInvaders": Game("space_invaders", _INVADERS_ACTIONS, _space_invaders),
    "Bowling": Game("bowling", {"throw": "FIRE", "curve_up": "UPFIRE", "curve_down": "DOWNFIRE"}, _bowling),
    "Boxing": Game("boxing", _BOXING_ACTIONS, _boxing),
}
