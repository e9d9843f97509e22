"""The path finding game as a PettingZoo `ParallelEnv`."""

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
    """One instance of the path finding game at a time, as a PettingZoo `ParallelEnv`.

    Each reset generates a square map of this `size` and `density` of walls, or draws one of the given `instances`. An
    episode terminates when all agents are on their goals, and is truncated after `horizon` steps. An agent's info has
    an `action_mask`, with 0 for each move into a blocked cell.

    >>> from xrl_rules.envs.mapf.parallel_env import MapfEnv
    >>> env = MapfEnv(size=8, density=0.1, agents=2)
    >>> observations, infos = env.reset(seed=1)
    >>> observations["agent_0"].shape
    (245,)
    >>> observations, rewards, terminated, truncated, infos = env.step({"agent_0": 0, "agent_1": 0})
    >>> rewards
    {'agent_0': -1.0, 'agent_1': -1.0}
    """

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
        self._size = size
        self._density = density
        self._instances = instances
        self._horizon = horizon
        self._random = np.random.default_rng(0)
        agent_count = agents if instances is None else instances.agents
        self.possible_agents = [f"agent_{number}" for number in range(agent_count)]
        self.agents: list[str] = []
        high = np.array([feature.most for feature in FEATURES], np.float32)
        self.observation_spaces = {agent: spaces.Box(np.zeros_like(high), high) for agent in self.possible_agents}
        self.action_spaces: dict[str, Any] = {agent: spaces.Discrete(len(ACTIONS)) for agent in self.possible_agents}

    def observation_space(self, agent: str) -> Any:
        """Return the agent's observation space, a `Box` of the window's 245 features."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """Return the agent's action space, in which 0 to 4 stand for wait, north, south, west and east."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        """Start an episode on a new instance, and return the observations and the infos, each by agent."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        drawn = int(self._random.integers(2**62))
        if self._instances is None:
            instance = generate(1, self._size, self._density, len(self.possible_agents), seed=drawn)
        else:
            instance = self._instances[[drawn % len(self._instances)]]
        self._simulator = Simulator(instance)
        self._simulator.active = np.arange(1)  # even if all start on their goals, the episode has one step
        self._time = 0
        self.agents = list(self.possible_agents)
        return self._observe()

    def step(self, actions: dict[str, int]) -> tuple[dict[str, Any], ...]:
        """Move all agents at once. Return the observations, rewards, terminations, truncations and infos by agent.

        Raises `InputError` if no episode is running, or unless there is exactly one action for each agent.
        """
        if not self.agents:
            raise InputError("call reset first")
        if actions.keys() != set(self.agents):
            raise InputError("a step takes an action for every agent")
        outcome = self._simulator.step([actions[agent] for agent in self.agents])
        self._time += 1
        terminated = not len(self._simulator.active)
        truncated = not terminated and self._time >= self._horizon

        observations, infos = self._observe()
        rewards = dict(zip(self.agents, outcome.rewards[0].astype(float).tolist(), strict=True))
        terminations = dict.fromkeys(self.agents, terminated)
        truncations = dict.fromkeys(self.agents, truncated)
        if terminated or truncated:
            self.agents = []
        return observations, rewards, terminations, truncations, infos

    def render(self) -> str:
        """Return the map as text, in which `#` is a wall, `A` the first agent, and `a` that agent's goal."""
        instance = self._simulator.instances
        return grid_text(instance.obstacles[0], self._simulator.positions[0], instance.goals[0])

    def _observe(self) -> tuple[dict[str, Any], dict[str, Any]]:
        rows = self._simulator.observe(np.arange(1)).copy()
        observations = dict(zip(self.agents, rows, strict=True))
        masks = (rows[:, BLOCKED_MOVES] == 0).astype(np.int8, order="C")
        infos = {agent: {"action_mask": mask} for agent, mask in zip(self.agents, masks, strict=True)}
        return observations, infos
