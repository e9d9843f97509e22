"""Two MiniGrid tasks with known subgoals, seen through named features."""

from typing import Any

import gymnasium
import numpy as np

from xrl_rules.errors import optional_import

with optional_import("minigrid", "gym"):
    from minigrid.core.actions import Actions
    from minigrid.envs import DoorKeyEnv

SIZE = 8
MAX_STEPS = 100
DETOUR_SHARE = 0.4
DISTRACTOR_PROBABILITY = 0.06  # that a meaningless flag changes in a step

_ACTIONS = {name: Actions[name] for name in ("left", "right", "forward", "pickup", "toggle")}


class DoorKey(gymnasium.Env[Any, Any]):
    """MiniGrid's DoorKey task: fetch the key, open the door, and reach the goal.

    An observation has flags such as `has_key`, and for each object the cells that it lies ahead and right of the agent.
    """

    def __init__(self) -> None:
        self.minigrid: Any = DoorKeyEnv(size=SIZE, max_steps=MAX_STEPS)
        self.minigrid.gen_obs = lambda: None  # its pictures take most of a step's time
        self.action_names = list(_ACTIONS)
        self.action_space = gymnasium.spaces.Discrete(len(_ACTIONS))
        self.reset(seed=0)  # a first layout shows the features' names and types
        flag = gymnasium.spaces.Discrete(2)
        offset = gymnasium.spaces.Discrete(2 * SIZE + 1, start=-SIZE)
        parts = [(name, flag if isinstance(value, bool) else offset) for name, value in self._features().items()]
        self.observation_space = gymnasium.spaces.Dict(parts)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Generate a new layout, and return its first observation and an empty info."""
        super().reset(seed=seed)
        self.minigrid.reset(seed=int(self.np_random.integers(2**62)))
        self.objects = {item.type: item for item in self.minigrid.grid.grid if item}
        self._adjust_layout()
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take the action at this position in `action_names`, and return Gymnasium's five values."""
        _, reward, terminated, truncated, _ = self.minigrid.step(_ACTIONS[self.action_names[action]])
        return self._observation(), reward, terminated, truncated, {}

    def _adjust_layout(self) -> None:
        """Change the layout that MiniGrid has just generated. The plain task leaves it as it is."""

    def _observation(self) -> dict[str, int]:
        return {name: int(value) for name, value in self._features().items()}

    def _features(self) -> dict[str, int]:
        minigrid = self.minigrid
        door = self.objects["door"]
        key = self.objects.get("key")
        ahead = minigrid.grid.get(*minigrid.front_pos)
        return {
            "has_key": minigrid.carrying is not None,
            "door_open": bool(door.is_open),
            "blocked": ahead is not None and not ahead.can_overlap(),
            "past_wall": bool(minigrid.agent_pos[0] > door.cur_pos[0]),
            **self._offsets("key", key.cur_pos if key and not minigrid.carrying else None),
            **self._offsets("door", door.cur_pos),
            **self._offsets("goal", self.objects["goal"].cur_pos),
        }

    def _offsets(self, name: str, position: Any) -> dict[str, int]:
        """Return the features `NAME_ahead` and `NAME_right` of an object. Both are 0 if it has no position."""
        offset = np.zeros(2) if position is None else np.subtract(position, self.minigrid.agent_pos)
        ahead = int(offset @ self.minigrid.dir_vec)
        right = int(offset @ self.minigrid.right_vec)
        return {f"{name}_ahead": ahead, f"{name}_right": right}


class DoorOrDetour(DoorKey):
    """DoorKey with two plans: 40% of the layouts have no key, and a gap in the wall instead.

    Two flags are distractors that mean nothing. `lamp` goes on and off at random. `alarm` goes on at random and stays
    on, as a subgoal would.
    """

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Let the distractors change at random, and then take a step as in DoorKey."""
        self.lamp ^= bool(self.np_random.random() < DISTRACTOR_PROBABILITY)
        self.alarm |= bool(self.np_random.random() < DISTRACTOR_PROBABILITY)
        return super().step(action)

    def _adjust_layout(self) -> None:
        self.gap: Any = None
        self.lamp = False
        self.alarm = False
        if self.np_random.random() < DETOUR_SHARE:
            column, door_row = self.objects["door"].cur_pos
            wall_rows = [row for row in range(1, SIZE - 1) if row != door_row]
            self.gap = (column, self.np_random.choice(wall_rows))
            self.minigrid.grid.set(*self.gap, None)
            self.minigrid.grid.set(*self.objects.pop("key").cur_pos, None)

    def _features(self) -> dict[str, int]:
        flags = {"has_gap": self.gap is not None, "lamp": self.lamp, "alarm": self.alarm}
        return super()._features() | self._offsets("gap", self.gap) | flags
