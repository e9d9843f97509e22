"""The game as a PettingZoo `ParallelEnv`."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from xrl_rules.envs.mapf.drawing import grid_text
from xrl_rules.envs.mapf.instances import Instances, generate
from xrl_rules.envs.mapf.sensors import ACTIONS, BLOCKED_MOVES, FEATURES
from xrl_rules.envs.mapf.simulator import HORIZON, Simulator
from xrl_rules.errors import InputError


class MapfEnv(ParallelEnv):  # type: ignore[misc]
    """Each reset generates an instance, or draws one of the given `instances`. `render` gives the map as text."""

    metadata = {"name": "xrl_mapf_v0", "render_modes": ["ansi"]}  # noqa: RUF012
    render_mode = "ansi"

    def __init__(
        self,
        size: int = 40,
        density: float = 0.2,
        agents: int = 8,
        *,
        instances: Instances | None = None,
        horizon: int = HORIZON,
    ) -> None:
        self._settings, self._instances, self._horizon = (size, density, agents), instances, horizon
        self._random = np.random.default_rng(0)
        self.possible_agents = [f"agent_{at}" for at in range(agents if instances is None else instances.agents)]
        self.agents: list[str] = []
        most = np.array([feature.most for feature in FEATURES], np.float32)
        self.observation_spaces = {agent: spaces.Box(np.zeros_like(most), most) for agent in self.possible_agents}
        self.action_spaces: dict[str, Any] = {agent: spaces.Discrete(len(ACTIONS)) for agent in self.possible_agents}

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        self._random = self._random if seed is None else np.random.default_rng(seed)
        number = int(self._random.integers(2**62))
        given = self._instances
        self._simulator = Simulator(
            generate(1, *self._settings, number) if given is None else given[[number % len(given)]]
        )
        self._simulator.active = np.arange(1)  # even if all start on their goals, the episode has one step
        self.agents, self._time = list(self.possible_agents), 0
        return self._observed()

    def step(self, actions: dict[str, int]) -> tuple[dict[str, Any], ...]:
        if not self.agents or actions.keys() != set(self.agents):
            raise InputError("a step takes an action for every agent" if self.agents else "call reset first")
        outcome = self._simulator.step([actions[agent] for agent in self.agents])
        self._time += 1
        solved = not len(self._simulator.active)
        late = not solved and self._time >= self._horizon
        agents, (observations, infos) = self.agents, self._observed()
        self.agents = [] if solved or late else agents
        rewards = dict(zip(agents, outcome.rewards[0].astype(float).tolist(), strict=True))
        return observations, rewards, dict.fromkeys(agents, solved), dict.fromkeys(agents, late), infos

    def render(self) -> str:
        instance = self._simulator.instances
        return grid_text(instance.obstacles[0], self._simulator.positions[0], instance.goals[0])

    def _observed(self) -> tuple[dict[str, Any], dict[str, Any]]:
        rows = dict(zip(self.agents, self._simulator.observe(np.arange(1)).copy(), strict=True))
        return rows, {agent: {"action_mask": (row[BLOCKED_MOVES] == 0).astype(np.int8)} for agent, row in rows.items()}
