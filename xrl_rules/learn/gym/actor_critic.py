"""PPO for one agent in any Gymnasium environment, with generalized advantage estimation (GAE)."""

import math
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
from xrl_rules.learn.gym.running_moments import RunningMoments
from xrl_rules.learn.gym.teachers import Network
from xrl_rules.learn.models.mlp import sample
from xrl_rules.learn.plots import save_return_curve
from xrl_rules.learn.ppo import Trainer, clipped_surrogate, gather_actions

ENV_COUNT = 16  # copies of the environment that are played side by side
ROLLOUT_STEPS = 128  # in each copy, in an epoch
STEPS_PER_EPOCH = ENV_COUNT * ROLLOUT_STEPS
FIRST_LAYER_SCALE = 3.0  # with the usual small weights, narrow conditions take far longer to learn
MIN_INTEGER_STD = 0.25  # so that a flag that is seldom set does not become a huge input
MAX_SCALED_REWARD = 10


@dataclass(frozen=True, slots=True)
class Settings:
    """The hyperparameters of PPO, which `xrl_rules.gym.train` explains. `environment` is the environment's name."""

    environment: str
    seed: int = 0
    steps: int = 300_000
    discount: float = 0.99
    entropy: float = 0.01  # it fades to nothing, so that the likeliest action is a good one
    width: int = 64
    gae_lambda: float = 0.95
    learning_rate: float = 1.5e-3
    clip_range: float = 0.2
    passes: int = 4
    minibatch: int = 256
    leaning: float = 1.0  # early episodes each favour some actions, which finds rewards that dithering never meets
    leaning_share: float = 0.15  # of the run, over which that bias fades

    @property
    def epochs(self) -> int:
        """The number of epochs that it takes to play at least `steps` steps."""
        return math.ceil(self.steps / STEPS_PER_EPOCH)


class Epoch(NamedTuple):
    """The summary of one epoch: the steps played so far, and the mean return of the latest episodes."""

    steps: int
    mean_return: float


class Experience(NamedTuple):
    """What an epoch learns from, with a row for each step.

    Observations are standardized. `action_biases` were added to the actor's logits when the action was drawn.
    """

    observations: Tensor
    action_biases: Tensor
    actions: Tensor
    log_probs: Tensor
    returns: Tensor
    advantages: Tensor


class _Transition(NamedTuple):
    """What one step of an environment gave. In a rollout, each field is a tensor that starts with [steps, copies]."""

    next_observation: Any
    reward: Any
    discounted_total: Any  # of the episode's rewards so far; rewards are scaled by its standard deviation
    terminal: Any  # no reward can follow: the episode terminated, or a life was lost
    done: Any  # terminal, or cut by a time limit


class _Choice(NamedTuple):
    """How an action was chosen. In a rollout, each field is a tensor that starts with [steps, copies]."""

    observation: Any
    action_bias: Any
    action: Any
    log_prob: Any


class ActorCritic(Trainer[Experience, Epoch]):
    """The PPO trainer for a Gymnasium environment, with separate networks for the actor and the critic.

    A resumed run starts fresh episodes. Losing one of `info["lives"]` ends an episode, as far as learning goes.
    """

    settings: Settings

    def __init__(self, environment: Environment, settings: Settings) -> None:
        super().__init__(settings, Epoch)
        self.environment = environment
        inputs = len(environment.features)
        with torch.random.fork_rng():
            torch.manual_seed(settings.seed)
            self.actor = _network(inputs, settings.width, outputs=len(environment.actions), output_gain=0.01)
            self.critic = _network(inputs, settings.width, outputs=1, output_gain=1.0)
        self.optimizer = torch.optim.Adam(self.parameters(), settings.learning_rate, eps=1e-5, fused=True)
        self.observation_moments = RunningMoments(inputs)
        self.return_moments = RunningMoments()
        self._min_std = torch.tensor([MIN_INTEGER_STD if feature.whole else 0.0 for feature in environment.features])
        self._envs: list[_AutoResetEnv] = []
        self._latest_returns: deque[float] = deque(maxlen=2 * ENV_COUNT)

    @torch.no_grad()
    def teacher(self) -> Network:
        """Return a NumPy copy of the actor. It takes raw observations: standardizing is folded into its first layer."""
        layers: list[Any] = [(layer.weight, layer.bias) for layer in self.actor if isinstance(layer, nn.Linear)]
        first_weights, first_biases = layers[0]
        first_weights = first_weights / self._observation_std()
        layers[0] = (first_weights, first_biases - first_weights @ self.observation_moments.mean)
        return Network(tuple((_to_numpy(weights), _to_numpy(biases)) for weights, biases in layers))

    def save_curve(self, path: Path) -> None:
        """Draw the mean return against the steps played, in a PNG file."""
        save_return_curve(path, self.history)

    def run_epoch(self) -> Epoch:
        """Play one rollout, update the networks, and return the summary that is added to the history."""
        random = np.random.default_rng([self.settings.seed, len(self.history)])
        returns = self._latest_returns
        if not self._envs:
            discount = self.settings.discount
            self._envs = [_AutoResetEnv(self.environment, discount, random, returns) for _ in range(ENV_COUNT)]
        self.update(self._collect_experience(random), random)
        mean_return = sum(returns) / len(returns) if returns else math.nan
        summary = Epoch((len(self.history) + 1) * STEPS_PER_EPOCH, mean_return)
        self.history.append(summary)
        return summary

    def loss(self, batch: Experience) -> Tensor:
        """Return the critic's squared error, less PPO's objective and the entropy bonus."""
        unbiased = functional.log_softmax(self.actor(batch.observations), dim=-1)
        log_probs = functional.log_softmax(unbiased + batch.action_biases, dim=-1)
        taken_log_probs = gather_actions(log_probs, batch.actions)
        surrogate = clipped_surrogate(taken_log_probs, batch.log_probs, batch.advantages, self.settings.clip_range)
        # Rewarding the entropy of the biased policy would teach the actor to cancel the bias.
        entropy = -(unbiased.exp() * unbiased).sum(-1).mean()
        value_loss = functional.mse_loss(self.critic(batch.observations)[:, 0], batch.returns)
        return value_loss - surrogate - self.settings.entropy * self.remaining * entropy

    def _observation_std(self) -> Tensor:
        return torch.maximum(self.observation_moments.std, self._min_std)

    def _standardize(self, observations: Tensor) -> Tensor:
        return ((observations - self.observation_moments.mean) / self._observation_std()).float()

    @torch.no_grad()
    def _collect_experience(self, random: np.random.Generator) -> Experience:
        settings = self.settings
        choices, transitions = self._roll_out(random)
        self.observation_moments.add(choices.observation.flatten(0, 1))
        self.return_moments.add(transitions.discounted_total.flatten())

        observations = self._standardize(choices.observation)
        values = self.critic(observations)[..., 0]
        next_values = self.critic(self._standardize(transitions.next_observation))[..., 0] * ~transitions.terminal
        rewards = (transitions.reward / self.return_moments.std).clamp(-MAX_SCALED_REWARD, MAX_SCALED_REWARD)
        td_errors = rewards + settings.discount * next_values - values
        advantages = _generalized_advantages(td_errors, transitions.done, settings.discount, settings.gae_lambda)
        normalized = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        normalized *= self.return_moments.variance > 0  # until there is a reward, they are only the critic's noise

        by_step_and_copy = Experience(
            observations=observations,
            action_biases=choices.action_bias.float(),
            actions=choices.action,
            log_probs=choices.log_prob.float(),
            returns=(advantages + values).float(),
            advantages=normalized.float(),
        )
        return Experience(*(tensor.flatten(0, 1) for tensor in by_step_and_copy))

    def _roll_out(self, random: np.random.Generator) -> tuple[_Choice, _Transition]:
        """Play `ROLLOUT_STEPS` steps in every copy of the environment, and return them stacked into tensors."""
        actor = self.teacher()
        progress = 1 - self.remaining
        bias_scale = self.settings.leaning * max(1 - progress / self.settings.leaning_share, 0)
        choices = []
        transitions = []
        for _ in range(ROLLOUT_STEPS):
            observations = np.array([env.observation for env in self._envs])
            biases = bias_scale * np.array([env.action_bias for env in self._envs])
            weights = actor.probabilities(observations) * np.exp(biases)
            actions = sample(weights, random.integers(2**63, size=ENV_COUNT))
            log_probs = np.log(weights[np.arange(ENV_COUNT), actions] / weights.sum(axis=1))
            choices.append(_Choice(observations, biases, actions, log_probs))
            of_each_copy = [env.step(action) for env, action in zip(self._envs, actions.tolist(), strict=True)]
            transitions.append(_Transition(*zip(*of_each_copy, strict=True)))
        return _Choice(*_stack_fields(choices)), _Transition(*_stack_fields(transitions))


class _AutoResetEnv:
    """One copy of the environment, which starts a new episode whenever one ends, and appends its return to `returns`.

    Each episode has an `action_bias`: a standard normal number for each action.
    """

    def __init__(
        self, environment: Environment, discount: float, random: np.random.Generator, returns: deque[float]
    ) -> None:
        self._environment = environment
        self._discount = discount
        self._returns = returns
        self._env = environment.make()
        self._random = random.spawn(1)[0]
        self._reset(environment.learning_seed(int(random.integers(FIRST_SEED, 2**62))))

    def _reset(self, seed: int | None = None) -> None:
        observation, info = self._env.reset(seed=seed)
        self.observation = self._environment.layout.row(observation)
        self.action_bias = self._random.normal(size=len(self._environment.actions))
        self._lives = info.get("lives", 0)
        self._total = 0.0
        self._discounted_total = 0.0

    def step(self, action: int) -> _Transition:
        observation, reward, terminated, truncated, info = self._env.step(action + self._environment.first_action)
        self.observation = self._environment.layout.row(observation)
        self._total += float(reward)
        self._discounted_total = self._discount * self._discounted_total + float(reward)
        lives = info.get("lives", 0)
        terminal = bool(terminated or lives < self._lives)
        self._lives = lives
        done = bool(terminal or truncated)
        transition = _Transition(self.observation, float(reward), self._discounted_total, terminal, done)
        if terminated or truncated:
            self._returns.append(self._total)
            self._reset()
        return transition


def _generalized_advantages(td_errors: Tensor, done: Tensor, discount: float, gae_lambda: float) -> Tensor:
    """Return GAE's advantages (Schulman et al., 2016) from one-step errors [steps, copies]. Sums stop where `done`."""
    advantages = td_errors.clone()
    for time in reversed(range(len(advantages) - 1)):
        advantages[time] += discount * gae_lambda * ~done[time] * advantages[time + 1]
    return advantages


def _stack_fields(records: list[Any]) -> list[Tensor]:
    """Turn a list of tuples into a tensor for each field, whose first axis runs over the list."""
    return [torch.from_numpy(np.array(field)) for field in zip(*records, strict=True)]


def _to_numpy(tensor: Tensor) -> Any:
    return tensor.float().numpy().copy()


def _network(inputs: int, width: int, *, outputs: int, output_gain: float) -> nn.Sequential:
    first = nn.Linear(inputs, width)
    second = nn.Linear(width, width)
    last = nn.Linear(width, outputs)
    nn.init.normal_(first.weight, std=FIRST_LAYER_SCALE / inputs**0.5)
    nn.init.normal_(first.bias, std=FIRST_LAYER_SCALE / 2)
    for layer, gain in ((second, 2**0.5), (last, output_gain)):
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(first, nn.ELU(), second, nn.ELU(), last)
