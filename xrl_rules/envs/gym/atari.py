"""An Atari game as a Gymnasium environment whose observations are named features, and not pixels."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.gym.atari_games import GAMES
from xrl_rules.errors import optional_import

with optional_import("ale-py", "atari"):
    import ale_py
    from ale_py import roms

FRAME_SKIP = 4
STICKY_ACTION_PROBABILITY = 0.25
MAX_STEPS = 4500  # five minutes of play
MAX_NOOP_STEPS = 8  # a game starts with a random number of idle steps below this
RAM_BYTES = 128


class Atari(gymnasium.Env[Any, Any]):
    """The game with this name in `GAMES`, observed through the features that are read from the console's memory.

    A step is four frames, each of which repeats the last action with probability 0.25. A game is cut after 5 minutes.
    """

    def __init__(self, game: str) -> None:
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self.console = ale_py.ALEInterface()
        self.console.setInt("frame_skip", FRAME_SKIP)
        self.console.setFloat("repeat_action_probability", STICKY_ACTION_PROBABILITY)
        self._game = GAMES[game]
        self._joystick_positions = [getattr(ale_py.Action, position) for position in self._game.actions.values()]
        self._steps = 0
        self._is_loaded = False
        self._ram = [0] * RAM_BYTES

        features = self._game.features(self._ram, self._ram)  # blank memory is enough to learn their names and types
        self.feature_names = list(features)
        self.action_names = list(self._game.actions)
        is_flag = np.array([isinstance(value, bool) for value in features.values()])
        unbounded = np.iinfo(np.int32).max
        low = np.where(is_flag, 0, -unbounded)
        high = np.where(is_flag, 1, unbounded)
        self.observation_space = gymnasium.spaces.Box(low, high, dtype=np.int64)
        self.action_space = gymnasium.spaces.Discrete(len(self.action_names))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start a new game, and return its first observation and an info with the number of `lives`."""
        super().reset(seed=seed)
        if seed is not None or not self._is_loaded:  # the console takes a seed only as it loads a game
            self.console.setInt("random_seed", int(self.np_random.integers(2**31)))
            self.console.loadROM(str(roms.get_rom_path(self._game.rom)))
            self._is_loaded = True
        self.console.reset_game()
        for _ in range(self.np_random.integers(MAX_NOOP_STEPS)):
            self.console.act(ale_py.Action.NOOP)
        self._steps = 0
        self._ram = self.console.getRAM().tolist()
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Hold the joystick for one step, and return Gymnasium's five values. The reward is the points scored."""
        reward = self.console.act(self._joystick_positions[action])
        self._steps += 1
        observation, info = self._observe()
        return observation, reward, self.console.game_over(), self._steps >= MAX_STEPS, info

    def _observe(self) -> tuple[NDArray[np.int64], dict[str, Any]]:
        previous_ram = self._ram
        self._ram = self.console.getRAM().tolist()
        features = self._game.features(self._ram, previous_ram)
        return np.array(list(features.values()), np.int64), {"lives": self.console.lives()}
