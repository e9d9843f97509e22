"""CACTUS (Phan et al., AAMAS 2024), which trains a path finding teacher.

It is PPO with a QMIX critic, under a curriculum: goals start near the agents, and move away as the agents succeed.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from xrl_rules.envs.mapf import sensors
from xrl_rules.envs.mapf.episodes import EpisodeStep, play
from xrl_rules.envs.mapf.instances import Instances, generate
from xrl_rules.envs.mapf.simulator import HORIZON, Simulator
from xrl_rules.ir.features import FeatureType
from xrl_rules.learn.mapf.networks import QmixMixer, RotationEquivariantLinear, equivariant_network
from xrl_rules.learn.mapf.teacher import Teacher
from xrl_rules.learn.plots import save_learning_curve
from xrl_rules.learn.ppo import Trainer, clipped_surrogate, gather_actions

FIRST_RADIUS = 2


@dataclass(frozen=True, slots=True)
class Settings:
    """The hyperparameters of CACTUS. The defaults are those that trained the shipped teacher.

    >>> from xrl_rules.learn import cactus
    >>> settings = cactus.Settings(epochs=20, sizes=(10,))
    >>> settings.agents, settings.clip_range
    (8, 0.1)
    """

    seed: int = 0
    epochs: int = 500
    agents: int = 8
    sizes: tuple[int, ...] = (10, 40, 80)  # of the square maps
    densities: tuple[float, ...] = (0.0, 0.1, 0.2, 0.3)  # of their walls
    episodes: int = 10  # in an epoch, for each size and density, with goals within the curriculum's radius
    far_episodes: int = 2  # likewise, with goals anywhere: the radius never grows enough to show large distances
    steps_per_radius: int = 14  # an episode is cut at this many times the radius
    confidence: float = 0.75  # the radius grows when the mean completion reaches this,
    deviations: float = 2.0  # less this many standard deviations
    width: int = 64  # of the hidden layers
    learning_rate: float = 2e-3  # in the first epoch; it falls linearly to 0
    clip_range: float = 0.1
    discount: float = 0.97
    gae_lambda: float = 0.87
    exploration_weight: float = 0.01  # of the pull towards every open move
    passes: int = 2  # over an epoch's experience
    minibatch: int = 256  # joint steps, each with all the agents of an instance
    local_loss_weight: float = 10.0  # of the error in the agents' own Q-values, against that in the team's
    reward_scale: float = 0.05
    distance_scale: float = 0.02  # distances run to 160, and the other features to 1


class Epoch(NamedTuple):
    """The summary of one epoch.

    It has the curriculum's radius, the mean and the standard deviation of the completion in the curriculum's episodes,
    and the number of actions that were taken.
    """

    radius: int
    completion: float
    deviation: float
    decisions: int


class Experience(NamedTuple):
    """What an epoch learns from. Each tensor starts with the axes [joint steps, agents]. Observations are scaled."""

    observations: Tensor
    actions: Tensor
    log_probs: Tensor
    returns: Tensor
    advantages: Tensor


class Cactus(Trainer[Experience, Epoch]):
    """The CACTUS trainer: an actor and a local Q-network that all agents share, and a mixer over their Q-values.

    Each epoch has a seed of its own, so a resumed run gives the same weights as an unbroken one.
    """

    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, Epoch)
        with torch.random.fork_rng():
            torch.manual_seed(settings.seed)
            self.actor = equivariant_network(settings.width)
            self.critic = equivariant_network(settings.width)
            self.mixer = QmixMixer(settings.agents, settings.width)
        self.optimizer = torch.optim.Adam(self.parameters(), settings.learning_rate, fused=True)
        scales = [settings.distance_scale if feature.kind is FeatureType.INT else 1.0 for feature in sensors.FEATURES]
        self._feature_scales = torch.tensor(scales)

    @torch.no_grad()
    def teacher(self) -> Teacher:
        """Return a NumPy copy of the actor. It takes raw observations: the scale is folded into its first layer."""
        layers = [layer.dense_parameters() for layer in self.actor if isinstance(layer, RotationEquivariantLinear)]
        first_weights, first_biases = layers[0]
        layers[0] = (first_weights * self._feature_scales, first_biases)
        return Teacher(tuple((weights.numpy().copy(), biases.numpy().copy()) for weights, biases in layers))

    def save_curve(self, path: Path) -> None:
        """Draw the completion and the radius of each epoch, in a PNG file."""
        save_learning_curve(path, [(epoch.radius, epoch.completion, epoch.deviation) for epoch in self.history])

    def radius(self) -> int:
        """Return how far goals may lie in the next epoch: a cell further, if the last completion was reliably high."""
        if not self.history:
            return FIRST_RADIUS
        settings = self.settings
        last = self.history[-1]
        is_confident = last.completion - settings.deviations * last.deviation >= settings.confidence
        radius = last.radius + 1 if is_confident else last.radius
        return min(radius, max(settings.sizes))

    def run_epoch(self) -> Epoch:
        """Play fresh instances, update the networks, and return the summary that is added to the history."""
        settings = self.settings
        random = np.random.default_rng([settings.seed, len(self.history)])
        radius = self.radius()
        simulator = Simulator(self._generate_instances(radius, random))
        horizon = min(HORIZON, settings.steps_per_radius * radius)
        experience = self._collect_experience(simulator, horizon, seed=int(random.integers(2**62)))
        self.update(experience, random)

        curriculum_episodes = settings.episodes * len(settings.sizes) * len(settings.densities)
        completions = simulator.on_goal[:curriculum_episodes].mean(axis=1)
        summary = Epoch(radius, float(completions.mean()), float(completions.std()), experience.actions.numel())
        self.history.append(summary)
        return summary

    def loss(self, batch: Experience) -> Tensor:
        """Return the errors of the team's and the agents' Q-values, less PPO's objective and a bonus for exploring."""
        settings = self.settings
        log_probs = self._log_probs(batch.observations)
        taken_log_probs = gather_actions(log_probs, batch.actions)
        surrogate = clipped_surrogate(taken_log_probs, batch.log_probs, batch.advantages, settings.clip_range)

        # Two agents that are sure of one cell block each other for ever. An entropy bonus fades as a probability nears
        # zero; this pull towards every open move does not. It spares agents that are on their goals.
        is_off_goal = batch.observations[..., sensors.DISTANCE, None] > 0
        is_open = batch.observations[..., sensors.BLOCKED_MOVES] == 0
        exploration = (log_probs * (is_off_goal & is_open)).mean()

        local_values = gather_actions(self.critic(batch.observations), batch.actions)
        team_loss = functional.mse_loss(self.mixer(local_values, batch.observations), batch.returns.mean(1))
        # The team's loss alone fixes neither the scale nor the offset of a local Q, and the advantage needs both.
        local_loss = functional.mse_loss(local_values, batch.returns)
        critic_loss = team_loss + settings.local_loss_weight * local_loss
        return critic_loss - surrogate - settings.exploration_weight * exploration

    def _generate_instances(self, radius: int, random: np.random.Generator) -> Instances:
        """Generate the curriculum's instances, followed by those with goals anywhere."""
        settings = self.settings
        sets = []
        for count, goal_radius in ((settings.episodes, radius), (settings.far_episodes, None)):
            for size in settings.sizes:
                seed = int(random.integers(2**62))
                sets.append(generate(count, size, settings.densities, settings.agents, seed=seed, radius=goal_radius))
        return Instances(
            obstacles=np.concatenate([_pad_with_walls(one.obstacles, max(settings.sizes)) for one in sets]),
            starts=np.concatenate([one.starts for one in sets]),
            goals=np.concatenate([one.goals for one in sets]),
        )

    def _log_probs(self, observations: Tensor) -> Tensor:
        """Return the actor's log probability of each action, from scaled observations. Blocked moves are masked."""
        logits = self.actor(observations) - 1e9 * observations[..., sensors.BLOCKED_MOVES]
        return functional.log_softmax(logits, dim=-1)

    @torch.no_grad()
    def _collect_experience(self, simulator: Simulator, horizon: int, seed: int) -> Experience:
        steps, observations = self._roll_out(simulator, horizon, seed)
        actions = torch.from_numpy(np.concatenate([step.actions for step in steps]))
        count = len(actions)
        log_probs = self._log_probs(observations)
        values = (log_probs.exp() * self.critic(observations)).sum(-1).numpy()  # the policy's mean local Q

        final_values = np.zeros(simulator.on_goal.shape, np.float32)
        final_values[simulator.active] = values[count:]
        returns = self._lambda_returns(steps, values[:count], final_values)
        advantages = torch.from_numpy(returns - values[:count])
        return Experience(
            observations=observations[:count],
            actions=actions,
            log_probs=gather_actions(log_probs[:count], actions),
            returns=torch.from_numpy(returns),
            advantages=advantages / (advantages.std() + 1e-8),
        )

    def _roll_out(self, simulator: Simulator, horizon: int, seed: int) -> tuple[list[EpisodeStep], Tensor]:
        """Play the actor. Return the steps, and the scaled observations as [joint steps, agents, features].

        The observations end with one more for each episode that was cut, to estimate the rest of its return from.
        """
        agents = self.settings.agents
        rows = np.empty(((horizon + 1) * len(simulator.instances) * agents, sensors.FEATURE_COUNT), np.float32)
        filled = 0
        steps = []
        for step in play(simulator, self.teacher().act, seed, horizon=horizon):
            rows[filled : filled + len(step.observations)] = step.observations
            filled += len(step.observations)
            steps.append(step)
        final = simulator.observe()
        rows[filled : filled + len(final)] = final
        filled += len(final)
        scaled = torch.from_numpy(rows[:filled]).mul_(self._feature_scales)
        return steps, scaled.view(-1, agents, sensors.FEATURE_COUNT)

    def _lambda_returns(
        self, steps: list[EpisodeStep], values: NDArray[np.float32], final_values: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Return each agent's TD(lambda) return at each joint step, in the shape of `values`.

        `final_values` is [instances, agents], and estimates what would have followed each episode's last step.
        """
        settings = self.settings
        returns = np.empty_like(values)
        future = final_values.copy()
        end = len(values)
        for step in reversed(steps):
            rows = slice(end - len(step.active), end)
            rewards = np.minimum(step.outcome.rewards, 0)  # with the +1 for arriving, leaving a goal would be free
            returns[rows] = settings.reward_scale * rewards + settings.discount * future[step.active]
            future[step.active] = settings.gae_lambda * returns[rows] + (1 - settings.gae_lambda) * values[rows]
            end = rows.start
        return returns


def _pad_with_walls(obstacles: NDArray[np.bool_], size: int) -> NDArray[Any]:
    """Grow square maps to a common size. To an agent, the added walls look just like the edge of the map."""
    padding = (0, size - obstacles.shape[1])
    return np.pad(obstacles, [(0, 0), padding, padding], constant_values=True)
