"""PPO for one agent, with generalised advantage estimation, in any environment."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from xrl_rules.envs.gym.environment import Environment
from xrl_rules.learn.gym.rollouts import FIRST_SEED
from xrl_rules.learn.gym.teachers import Network
from xrl_rules.learn.models.mlp import sample
from xrl_rules.learn.plots import save_return_curve
from xrl_rules.learn.ppo import Run, at, clipped_gain

COPIES, STRETCH = 16, 128  # an epoch plays this many steps in each of this many environments
SHARPNESS = 3.0  # of the first layer. With the usual small weights, narrow conditions take far longer to learn


@dataclass(frozen=True, slots=True)
class Settings:
    environment: str
    seed: int = 0
    steps: int = 300_000
    discount: float = 0.99
    entropy: float = 0.01  # it fades to nothing, so that the likeliest action is a good one
    width: int = 64
    trace: float = 0.95
    learning_rate: float = 1.5e-3
    clip: float = 0.2
    passes: int = 4
    minibatch: int = 256
    leaning: float = 1.0  # early episodes each lean to some actions, which finds rewards that dithering never meets
    leaning_share: float = 0.15  # of the run

    @property
    def epochs(self) -> int:
        return -(-self.steps // (COPIES * STRETCH))


class Epoch(NamedTuple):
    steps: int
    mean_return: float


class Experience(NamedTuple):
    observations: Tensor
    leanings: Tensor
    actions: Tensor
    log_chances: Tensor
    returns: Tensor
    advantages: Tensor


class Moments(nn.Module):
    """The mean and the spread of all the values so far."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        for name in ("count", "mean", "variance"):
            self.register_buffer(name, torch.zeros(shape, dtype=torch.float64))

    def add(self, values: Tensor) -> None:
        self.count += len(values)
        share, shift = len(values) / self.count, values.mean(0) - self.mean
        self.mean += share * shift
        self.variance += share * (values.var(0, correction=0) + (1 - share) * shift**2 - self.variance)

    @property
    def spread(self) -> Tensor:
        return torch.where(self.variance > 1e-12, self.variance.sqrt(), 1.0)


class ActorCritic(Run[Experience, Epoch]):
    """A resumed run starts fresh episodes. Losing one of `info["lives"]` ends an episode, as far as learning goes."""

    settings: Settings

    def __init__(self, environment: Environment, settings: Settings) -> None:
        super().__init__(settings, Epoch)
        self.environment, features = environment, len(environment.features)
        with torch.random.fork_rng():
            torch.manual_seed(settings.seed)
            self.actor = _network(features, settings.width, len(environment.actions), 0.01)
            self.critic = _network(features, settings.width, 1, 1.0)
        self.optimizer = torch.optim.Adam(self.parameters(), settings.learning_rate, eps=1e-5, fused=True)
        self.inputs, self.gains = Moments(features), Moments()
        self.least_spread = torch.tensor([0.25 * feature.whole for feature in environment.features])
        self.copies: list[_Copy] = []
        self.latest: deque[float] = deque(maxlen=2 * COPIES)

    @torch.no_grad()
    def teacher(self) -> Network:
        layers: list[Any] = [(layer.weight, layer.bias) for layer in self.actor if isinstance(layer, nn.Linear)]
        first = layers[0][0] / self._spread()
        layers[0] = first, layers[0][1] - first @ self.inputs.mean
        return Network(tuple((w.float().numpy().copy(), b.float().numpy().copy()) for w, b in layers))

    def save_curve(self, path: Path) -> None:
        save_return_curve(path, self.history)

    def epoch(self) -> Epoch:
        random = np.random.default_rng([self.settings.seed, len(self.history)])
        self.copies = self.copies or [_Copy(self.environment, random) for _ in range(COPIES)]
        self.improve(self._play(random), random)
        mean = sum(self.latest) / len(self.latest) if self.latest else float("nan")
        self.history.append(Epoch((len(self.history) + 1) * COPIES * STRETCH, mean))
        return self.history[-1]

    def _spread(self) -> Tensor:
        return torch.maximum(self.inputs.spread, self.least_spread)

    @torch.no_grad()
    def _play(self, random: np.random.Generator) -> Experience:
        settings, teacher, steps = self.settings, self.teacher(), []
        strength = settings.leaning * max(1 - (1 - self.remaining) / settings.leaning_share, 0)
        for _ in range(STRETCH):
            rows, leanings = (
                np.array([c.row for c in self.copies]),
                strength * np.array([c.leaning for c in self.copies]),
            )
            chances = teacher.probabilities(rows) * np.exp(leanings)
            actions = sample(chances, random.integers(2**63, size=COPIES))
            taken = np.log(chances[np.arange(COPIES), actions] / chances.sum(axis=1))
            outcomes = [
                c.step(a, settings.discount, self.latest) for c, a in zip(self.copies, actions.tolist(), strict=True)
            ]
            steps.append((rows, leanings, actions, taken, *zip(*outcomes, strict=True)))
        before, leaning, action, log_chance, after, reward, gain, lost, over = (
            torch.from_numpy(np.array(part)) for part in zip(*steps, strict=True)
        )
        self.inputs.add(before.flatten(0, 1))
        self.gains.add(gain.flatten())
        before, after = (((rows - self.inputs.mean) / self._spread()).float() for rows in (before, after))
        values, ahead = self.critic(before)[..., 0], self.critic(after)[..., 0] * ~lost
        advantages = (reward / self.gains.spread).clamp(-10, 10) + settings.discount * ahead - values
        for time in reversed(range(STRETCH - 1)):
            advantages[time] += settings.discount * settings.trace * ~over[time] * advantages[time + 1]
        normalised = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        normalised *= self.gains.variance > 0  # until there is a reward, they are only the critic's noise
        parts = before, leaning.float(), action, log_chance.float(), (advantages + values).float(), normalised.float()
        return Experience(*(part.flatten(0, 1) for part in parts))

    def loss(self, batch: Experience) -> Tensor:
        own = functional.log_softmax(self.actor(batch.observations), dim=-1)
        log_chances = functional.log_softmax(own + batch.leanings, dim=-1)
        gain = clipped_gain(at(log_chances, batch.actions), batch.log_chances, batch.advantages, self.settings.clip)
        entropy = -(own.exp() * own).sum(-1).mean()  # that of the leaning policy would teach it to cancel the leaning
        error = functional.mse_loss(self.critic(batch.observations)[:, 0], batch.returns)
        return error - gain - self.settings.entropy * self.remaining * entropy


class _Copy:
    """One environment, which starts again whenever it ends."""

    def __init__(self, environment: Environment, random: np.random.Generator) -> None:
        self.environment, self.env, self.random = environment, environment.make(), random.spawn(1)[0]
        self._start(environment.learning_seed(int(random.integers(FIRST_SEED, 2**62))))

    def _start(self, seed: int | None = None) -> None:
        observation, info = self.env.reset(seed=seed)
        self.row, self.lives = self.environment.layout.row(observation), info.get("lives", 0)
        self.leaning, self.total, self.gain = self.random.normal(size=len(self.environment.actions)), 0.0, 0.0

    def step(self, action: int, discount: float, returns: deque[float]) -> tuple[Any, ...]:
        """The next row, the reward, the discounted rewards so far, whether nothing follows, and whether it ended."""
        observation, reward, terminated, truncated, info = self.env.step(action + self.environment.first_action)
        self.total, self.gain = self.total + float(reward), discount * self.gain + float(reward)
        lost, self.lives = bool(terminated or info.get("lives", 0) < self.lives), info.get("lives", 0)
        self.row = self.environment.layout.row(observation)
        outcome = self.row, float(reward), self.gain, lost, bool(lost or truncated)
        if terminated or truncated:
            returns.append(self.total)
            self._start()
        return outcome


def _network(inputs: int, width: int, outputs: int, last_gain: float) -> nn.Sequential:
    layers = nn.Linear(inputs, width), nn.Linear(width, width), nn.Linear(width, outputs)
    nn.init.normal_(layers[0].weight, std=SHARPNESS / inputs**0.5)
    nn.init.normal_(layers[0].bias, std=SHARPNESS / 2)
    for layer, gain in zip(layers[1:], (2**0.5, last_gain), strict=True):
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.ELU(), layers[1], nn.ELU(), layers[2])
