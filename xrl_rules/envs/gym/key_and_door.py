"""Two MiniGrid tasks with known subgoals, seen through named features."""

from typing import Any

import gymnasium
import numpy as np

from xrl_rules.errors import optional_import

with optional_import("minigrid", "gym"):
    from minigrid.core.actions import Actions
    from minigrid.envs import DoorKeyEnv

SIZE, MOST_STEPS = 8, 100
DETOUR_SHARE, FLAG_CHANCE = 0.4, 0.06

_ACTIONS = {name: Actions[name] for name in ("left", "right", "forward", "pickup", "toggle")}


class DoorKey(gymnasium.Env[Any, Any]):
    """MiniGrid's DoorKey: fetch the key, open the door, reach the goal. Offsets are from the agent, as it faces."""

    def __init__(self) -> None:
        self.world: Any = DoorKeyEnv(size=SIZE, max_steps=MOST_STEPS)
        self.world.gen_obs = lambda: None  # its pictures take most of a step's time
        self.action_names, self.action_space = list(_ACTIONS), gymnasium.spaces.Discrete(len(_ACTIONS))
        flag, offset = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(2 * SIZE + 1, start=-SIZE)
        self.reset(seed=0)
        shown = [(name, flag if isinstance(value, bool) else offset) for name, value in self._features().items()]
        self.observation_space = gymnasium.spaces.Dict(shown)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.world.reset(seed=int(self.np_random.integers(2**62)))
        self.things = {thing.type: thing for thing in self.world.grid.grid if thing}
        self._arrange()
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        _, reward, terminated, truncated, _ = self.world.step(_ACTIONS[self.action_names[action]])
        return self._observation(), reward, terminated, truncated, {}

    def _arrange(self) -> None:
        pass

    def _observation(self) -> dict[str, int]:
        return {name: int(value) for name, value in self._features().items()}

    def _features(self) -> dict[str, int]:
        world, door = self.world, self.things["door"]
        ahead, key = world.grid.get(*world.front_pos), self.things.get("key")
        return {
            "has_key": world.carrying is not None,
            "door_open": bool(door.is_open),
            "blocked": ahead is not None and not ahead.can_overlap(),
            "past_wall": bool(world.agent_pos[0] > door.cur_pos[0]),
            **self._offsets("key", key.cur_pos if key and not world.carrying else None),
            **self._offsets("door", door.cur_pos),
            **self._offsets("goal", self.things["goal"].cur_pos),
        }

    def _offsets(self, name: str, place: Any) -> dict[str, int]:
        way = np.zeros(2) if place is None else np.subtract(place, self.world.agent_pos)
        return {f"{name}_ahead": int(way @ self.world.dir_vec), f"{name}_right": int(way @ self.world.right_vec)}


class DoorOrDetour(DoorKey):
    """In 40% of the layouts there is no key, and a gap in the wall instead. Two flags mean nothing.

    `lamp` goes on and off at random. `alarm` goes on at random and stays on, as a subgoal would.
    """

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.lamp ^= bool(self.np_random.random() < FLAG_CHANCE)
        self.alarm |= bool(self.np_random.random() < FLAG_CHANCE)
        return super().step(action)

    def _arrange(self) -> None:
        self.gap: Any = None
        self.lamp = self.alarm = False
        if self.np_random.random() < DETOUR_SHARE:
            column, door_row = self.things["door"].cur_pos
            self.gap = column, self.np_random.choice([row for row in range(1, SIZE - 1) if row != door_row])
            self.world.grid.set(*self.gap, None)
            self.world.grid.set(*self.things.pop("key").cur_pos, None)

    def _features(self) -> dict[str, int]:
        flags = {"has_gap": self.gap is not None, "lamp": self.lamp, "alarm": self.alarm}
        return super()._features() | self._offsets("gap", self.gap) | flags
