"""The Atari games, their named features and the shipped trees."""

from pathlib import Path

import numpy as np
import pytest

import xrl_rules as xrl
from xrl_rules import gym
from xrl_rules.envs.gym import atari
from xrl_rules.envs.gym.atari_games import GAMES

EXAMPLES = Path(__file__).parents[2] / "examples/atari"
ALL = slice(None)

# An object's colour, the rows and columns where nothing else has it, and where the features put it.
OBJECTS = {
    "Pong": [
        ((236, 236, 236), slice(36, 192), ALL, lambda f: (f["ball_x"], f["ball_y"])),
        ((92, 186, 92), slice(34, 194), ALL, lambda f: (142, np.clip(f["paddle_y"], 37, 191))),
        ((213, 130, 74), slice(34, 194), ALL, lambda f: (18, np.clip(f["opponent_y"], 37, 191))),
    ],
    "Breakout": [
        ((200, 72, 72), slice(95, 186), slice(8, 152), lambda f: (f["ball_x"], f["ball_y"])),
        ((200, 72, 72), slice(189, 193), slice(8, 152), lambda f: (f["paddle_x"], 191)),
    ],
    "Freeway": [((252, 252, 84), slice(108, 195), slice(40, 56), lambda f: (47, f["y"]))],
    "Boxing": [
        ((214, 214, 214), slice(36, 178), ALL, lambda f: (f["x"], f["y"])),
        (
            (0, 0, 0),
            slice(36, 178),
            slice(9, 160),
            lambda f: (f["x"] + f["opponent_right"], f["y"] + f["opponent_below"]),
        ),
    ],
    "Bowling": [((45, 50, 184), slice(106, 170), slice(45, 115), lambda f: (f["ball_x"], f["ball_y"]))],
    "SpaceInvaders": [
        ((50, 132, 50), slice(185, 195), ALL, lambda f: (f["cannon_x"], 190)),
        ((142, 142, 142), slice(20, 195), ALL, lambda f: (f["cannon_x"] + f["bomb_right"], f["bomb_y"])),
    ],
}


def frames(game, count, moves=None):
    """Features and screens of random play that holds each action for a while."""
    env, random = atari.Atari(game), np.random.default_rng(0)
    env.reset(seed=0)
    for action in np.repeat(random.choice(moves or env.action_space.n, count // 15), 15):
        observation, _, over, _, _ = env.step(action)
        yield dict(zip(env.feature_names, observation.tolist(), strict=True)), env.console.getScreenRGB()
        if over:
            env.reset()


@pytest.mark.parametrize("game", GAMES)
def test_positions_are_those_on_the_screen(game, monkeypatch):
    monkeypatch.setattr(atari, "FRAME_SKIP", 3)  # bombs are drawn only in every other frame
    errors = [[] for _ in OBJECTS[game]]
    for features, screen in frames(game, 600, [0, 2, 3] if game == "SpaceInvaders" else None):
        for own, (colour, rows, columns, place) in zip(errors, OBJECTS[game], strict=True):
            shown = np.zeros(screen.shape[:2], bool)
            shown[rows, columns] = (screen[rows, columns] == colour).all(axis=2)
            if shown.any() and not features.get("other_bomb_y"):
                own.append(np.abs(np.median(np.argwhere(shown), axis=0)[::-1] - place(features)).max())
    assert all(len(own) > 15 and np.quantile(own, 0.8) <= 5 for own in errors), [
        np.quantile(own, 0.8) for own in errors
    ]


@pytest.mark.parametrize("game", ["Pong", "Breakout"])
def test_a_balls_speed_is_the_change_in_its_position(game):
    seen = [features for features, _ in frames(game, 450)]
    for axis in "xy":
        places, speeds = (np.array([features[f"ball_{name}"] for features in seen]) for name in (axis, f"v{axis}"))
        assert (np.diff(places) == speeds[1:])[speeds[1:] != 0].mean() > 0.8


def test_the_invaders_are_counted_and_placed_as_on_the_screen():
    from scipy.ndimage import binary_dilation, find_objects, label

    right = []
    for features, screen in list(frames("SpaceInvaders", 900))[40::10]:
        blobs = find_objects(label(binary_dilation((screen == (134, 134, 29)).all(axis=2), iterations=2))[0])
        x, y = np.array([[(part.start + part.stop) / 2 for part in blob[::-1]] for blob in blobs]).T
        ours = [features[f"{end}_column_right"] + features["cannon_x"] for end in ("first", "last")]
        right.append(np.allclose([*ours, features["lowest_y"]], [x.min(), x.max(), y.max()], atol=3))
        right.append(len(blobs) == features["invaders"])
    assert np.mean(right) > 0.8  # an explosion is drawn where the invader was


def test_a_seed_repeats_a_game_whatever_was_played_before():
    alone, after = (gym.play(None, "xrl/Pong-v0", seeds, horizon=150).rows[-150:] for seeds in ([4], [3, 4]))
    assert np.array_equal(alone, after)


@pytest.mark.parametrize("game", GAMES)
def test_the_examples_are_small_and_play_better_than_chance(game):
    env, stem = gym.Environment(f"xrl/{game}-v0"), EXAMPLES / game.lower()
    policies = [xrl.load(f"{stem}{suffix}.xrl") for suffix in ("", "_mined")]
    assert all(xrl.size(policy).rules <= 64 and policy.features == env.features for policy in policies)
    subjects = None, gym.load_teacher(f"{stem}.npz", env), policies[0]
    chance, *others = (gym.evaluate(subject, env, [0], horizon=700).mean for subject in subjects)
    assert min(others) > chance
