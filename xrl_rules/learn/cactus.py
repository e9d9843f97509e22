"""CACTUS (Phan et al., AAMAS 2024): PPO with a QMIX critic, on goals that move away as the agents grow confident."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from xrl_rules.envs.mapf import sensors
from xrl_rules.envs.mapf.episodes import play
from xrl_rules.envs.mapf.instances import Instances, generate
from xrl_rules.envs.mapf.simulator import HORIZON, Simulator
from xrl_rules.learn.mapf.teacher import Teacher
from xrl_rules.learn.plots import save_learning_curve
from xrl_rules.learn.ppo import Run, at, clipped_gain

ACTIONS = len(sensors.ACTIONS)


@dataclass(frozen=True, slots=True)
class Settings:
    seed: int = 0
    epochs: int = 500
    agents: int = 8
    sizes: tuple[int, ...] = (10, 40, 80)
    densities: tuple[float, ...] = (0.0, 0.1, 0.2, 0.3)
    episodes: int = 10  # in an epoch, for each size and density
    far_episodes: int = 2  # with goals anywhere: the radius never grows enough to show large distances
    steps_a_radius: int = 14  # an episode is no longer than its radius needs
    confidence: float = 0.75
    deviations: float = 2.0
    width: int = 64
    learning_rate: float = 2e-3
    clip: float = 0.1
    discount: float = 0.97
    trace: float = 0.87
    doubt: float = 0.01
    passes: int = 2
    minibatch: int = 256  # joint steps
    local_loss: float = 10.0
    reward_scale: float = 0.05
    distance_scale: float = 0.02


class Epoch(NamedTuple):
    radius: int
    completion: float
    deviation: float
    decisions: int


class Turnable(nn.Module):
    """A linear layer whose weights are tied so that turning the map a quarter turns its outputs too.

    `inputs` and `outputs` say where a quarter turn takes each unit. Every decision then teaches four directions.
    """

    def __init__(self, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        super().__init__()
        pairs = np.add.outer(np.multiply(outputs, len(inputs)), inputs).ravel()
        self.orbits = _orbits(pairs).view(len(outputs), -1), _orbits(np.array(outputs))
        start = nn.Linear(len(inputs), len(outputs))
        self.weights, self.biases = nn.Parameter(start.weight.detach().flatten()), start.bias

    def arrays(self) -> tuple[Tensor, Tensor]:
        return self.weights.take(self.orbits[0]), self.biases.take(self.orbits[1])

    def forward(self, values: Tensor) -> Tensor:
        return functional.linear(values, *self.arrays())


def _orbits(turn: Any) -> Tensor:
    """For each position, the first that it reaches by turning."""
    return torch.from_numpy(np.min([np.arange(len(turn)), turn, turn[turn], turn[turn][turn]], axis=0))


def network(width: int) -> nn.Sequential:
    cells = [sensors.cell(right, -down) for down, right in sensors.OFFSETS]
    features = [channel + cell for channel in range(0, sensors.WIDTH, sensors.CELLS) for cell in cells]
    actions = [sensors.MOVES.index((right, -down)) for down, right in sensors.MOVES]
    hidden = [unit - unit % 4 + (unit + 1) % 4 for unit in range(width)]
    first, second, last = Turnable(features, hidden), Turnable(hidden, hidden), Turnable(hidden, actions)
    return nn.Sequential(first, nn.ELU(), second, nn.ELU(), last)


class Mixer(nn.Module):
    """QMIX: the team's value, rising in each agent's, with weights that depend on all the observations."""

    def __init__(self, agents: int, width: int) -> None:
        super().__init__()
        self.sizes = [agents * width, width, width, 1]
        self.hyper = nn.Sequential(
            nn.Linear(agents * sensors.WIDTH, width), nn.ELU(), nn.Linear(width, sum(self.sizes))
        )

    def forward(self, values: Tensor, observations: Tensor) -> Tensor:
        first, bias, second, offset = self.hyper(observations.flatten(1)).split(self.sizes, dim=1)
        hidden = functional.elu((values[..., None] * first.abs().unflatten(1, (values.shape[1], -1))).mean(1) + bias)
        team: Tensor = (hidden * second.abs()).mean(1) + offset[:, 0]
        return team


class Experience(NamedTuple):
    """[joint steps, agents, ...]"""

    observations: Tensor
    actions: Tensor
    log_chances: Tensor
    returns: Tensor
    advantages: Tensor


class Cactus(Run[Experience, Epoch]):
    """All that training changes. Each epoch has a seed of its own, so a resumed run repeats an unbroken one."""

    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, Epoch)
        with torch.random.fork_rng():
            torch.manual_seed(settings.seed)
            self.actor, self.critic = network(settings.width), network(settings.width)
            self.mixer = Mixer(settings.agents, settings.width)
        self.optimizer = torch.optim.Adam(self.parameters(), settings.learning_rate, fused=True)
        # Distances run to 160, and the other inputs to 1. `teacher` folds this scale into the first layer.
        self.scale = torch.tensor([settings.distance_scale if f.kind == "int" else 1.0 for f in sensors.FEATURES])

    @torch.no_grad()
    def teacher(self) -> Teacher:
        layers = [layer.arrays() for layer in self.actor if isinstance(layer, Turnable)]
        layers[0] = layers[0][0] * self.scale, layers[0][1]
        return Teacher(tuple((weights.numpy().copy(), biases.numpy().copy()) for weights, biases in layers))

    def save_curve(self, path: Path) -> None:
        save_learning_curve(path, [epoch[:3] for epoch in self.history])

    def radius(self) -> int:
        """The curriculum: goals move one cell further once completion is high with confidence."""
        if not self.history:
            return 2
        last, settings = self.history[-1], self.settings
        confident = last.completion - settings.deviations * last.deviation >= settings.confidence
        return min(last.radius + confident, max(settings.sizes))

    def epoch(self) -> Epoch:
        settings, radius = self.settings, self.radius()
        random = np.random.default_rng([settings.seed, len(self.history)])
        experience, completions = self._play(self._instances(radius, random), radius, int(random.integers(2**62)))
        self.improve(experience, random)
        decisions = experience.actions.numel()
        self.history.append(Epoch(radius, float(completions.mean()), float(completions.std()), decisions))
        return self.history[-1]

    def _instances(self, radius: int, random: np.random.Generator) -> Instances:
        """The curriculum's, and then the far ones. Smaller maps are walled up, which looks the same from inside."""
        settings, parts = self.settings, []
        for (count, reach), size in product(
            [(settings.episodes, radius), (settings.far_episodes, None)], settings.sizes
        ):
            made = generate(count, size, settings.densities, settings.agents, int(random.integers(2**62)), reach)
            border = (0, max(settings.sizes) - size)
            parts.append(
                (np.pad(made.obstacles, [(0, 0), border, border], constant_values=True), made.starts, made.goals)
            )
        return Instances(*map(np.concatenate, zip(*parts, strict=True)))

    def _policy(self, observations: Tensor) -> Tensor:
        """The log of each action's chance, from scaled observations."""
        return functional.log_softmax(self.actor(observations) - 1e9 * observations[..., sensors.BLOCKED_MOVES], dim=-1)

    @torch.no_grad()
    def _play(self, instances: Instances, radius: int, seed: int) -> tuple[Experience, Any]:
        settings, simulator = self.settings, Simulator(instances)
        horizon = min(HORIZON, settings.steps_a_radius * radius)
        seen, steps = np.empty(((horizon + 1) * len(instances) * settings.agents, sensors.WIDTH), np.float32), []
        filled = 0
        for step in play(simulator, self.teacher().act, seed, horizon=horizon):
            seen[filled : filled + len(step.observations)] = step.observations
            filled += len(step.observations)
            steps.append(step)
        last = simulator.observe()  # of the episodes that were cut short, to estimate the rest of their return
        seen[filled : filled + len(last)] = last
        observations = (
            torch.from_numpy(seen[: filled + len(last)]).mul_(self.scale).view(-1, settings.agents, sensors.WIDTH)
        )
        log_chances = self._policy(observations)
        values = (log_chances.exp() * self.critic(observations)).sum(-1).numpy()

        end = filled // settings.agents
        returns, ahead = np.empty_like(values[:end]), np.zeros((len(instances), settings.agents), np.float32)
        ahead[simulator.active] = values[end:]
        for step in reversed(steps):
            rows = slice(end - len(step.active), end)
            costs = np.minimum(step.outcome.rewards, 0)  # with the +1 for arriving, leaving a goal would be free
            returns[rows] = settings.reward_scale * costs + settings.discount * ahead[step.active]
            ahead[step.active] = settings.trace * returns[rows] + (1 - settings.trace) * values[rows]
            end = rows.start
        count, actions = len(returns), torch.from_numpy(np.concatenate([step.actions for step in steps]))
        advantages = torch.from_numpy(returns - values[:count])  # the return less the policy's mean local Q
        taken, normalised = at(log_chances[:count], actions), advantages / (advantages.std() + 1e-8)
        experience = Experience(observations[:count], actions, taken, torch.from_numpy(returns), normalised)
        near = settings.episodes * len(settings.sizes) * len(settings.densities)
        return experience, simulator.on_goal[:near].mean(axis=1)

    def loss(self, batch: Experience) -> Tensor:
        settings, log_chances = self.settings, self._policy(batch.observations)
        gain = clipped_gain(at(log_chances, batch.actions), batch.log_chances, batch.advantages, settings.clip)
        # Two agents that are sure of one cell block each other for ever. An entropy bonus fades as a chance nears
        # zero; this pull towards every open move does not. It spares agents that are on their goals.
        under_way = batch.observations[..., sensors.HEADING + sensors.CENTRE, None] > 0
        doubt = (log_chances * (under_way & (batch.observations[..., sensors.BLOCKED_MOVES] == 0))).mean()
        local = at(self.critic(batch.observations), batch.actions)
        team_loss = functional.mse_loss(self.mixer(local, batch.observations), batch.returns.mean(1))
        # The team's loss alone fixes neither the scale nor the offset of a local Q, and the advantage needs both.
        local_loss = functional.mse_loss(local, batch.returns)
        return team_loss + settings.local_loss * local_loss - gain - settings.doubt * doubt
