"""An Atari game that shows its named features."""

from typing import Any

import gymnasium
import numpy as np

from xrl_rules.envs.gym.atari_games import GAMES
from xrl_rules.errors import optional_import

with optional_import("ale-py", "atari"):
    import ale_py
    from ale_py import roms

FRAME_SKIP, STICKY, MOST_STEPS, MOST_IDLE_STEPS = 4, 0.25, 4500, 8


class Atari(gymnasium.Env[Any, Any]):
    """A step is four frames, each of which repeats the last action with chance 0.25. A game ends after 5 minutes."""

    def __init__(self, game: str) -> None:
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self._game, self.console = GAMES[game], ale_py.ALEInterface()
        self.console.setInt("frame_skip", FRAME_SKIP)
        self.console.setFloat("repeat_action_probability", STICKY)
        self._moves = [getattr(ale_py.Action, move) for move in self._game.actions.values()]
        self._steps, self._loaded, self._memory = 0, False, [0] * 128
        shown = self._game.features(self._memory, self._memory)
        self.feature_names, self.action_names = list(shown), list(self._game.actions)
        flags, wide = np.array([isinstance(value, bool) for value in shown.values()]), np.iinfo(np.int32).max
        self.observation_space = gymnasium.spaces.Box(
            np.where(flags, 0, -wide), np.where(flags, 1, wide), dtype=np.int64
        )
        self.action_space = gymnasium.spaces.Discrete(len(self._moves))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or not self._loaded:  # the console takes a seed only as it loads a game
            self.console.setInt("random_seed", int(self.np_random.integers(2**31)))
            self.console.loadROM(str(roms.get_rom_path(self._game.rom)))
        self.console.reset_game()
        for _ in range(self.np_random.integers(MOST_IDLE_STEPS)):
            self.console.act(ale_py.Action.NOOP)
        self._steps, self._loaded, self._memory = 0, True, self.console.getRAM().tolist()
        return self._shown()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, self._steps = self.console.act(self._moves[action]), self._steps + 1
        observation, info = self._shown()
        return observation, reward, self.console.game_over(), self._steps >= MOST_STEPS, info

    def _shown(self) -> tuple[Any, dict[str, Any]]:
        before, self._memory = self._memory, self.console.getRAM().tolist()
        features = self._game.features(self._memory, before)
        return np.array(list(features.values()), np.int64), {"lives": self.console.lives()}
