"""What proximal policy optimization (PPO) is in every environment: the clipped objective, and the minibatch updates."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

ExperienceT = TypeVar("ExperienceT", bound=tuple[Tensor, ...])
EpochT = TypeVar("EpochT", bound=tuple[Any, ...])


class Trainer(nn.Module, ABC, Generic[ExperienceT, EpochT]):
    """The networks, the optimizer and the history of one PPO training run. `training.train` drives it.

    `settings` is a dataclass with at least `epochs`, `learning_rate`, `passes` and `minibatch`. `epoch_type` is the
    named tuple that sums up an epoch, and `history` has one of those for each finished epoch.
    """

    optimizer: torch.optim.Optimizer

    def __init__(self, settings: Any, epoch_type: Callable[..., EpochT]) -> None:
        super().__init__()
        self.settings = settings
        self.epoch_type = epoch_type
        self.history: list[EpochT] = []

    @abstractmethod
    def run_epoch(self) -> EpochT:
        """Collect experience and update the networks on it. Add a summary to the history, and return that summary."""

    @abstractmethod
    def loss(self, batch: ExperienceT) -> Tensor:
        """Return the number to minimize on one minibatch, for the actor and the critic together."""

    @abstractmethod
    def teacher(self) -> Any:
        """Return a NumPy copy of the actor as it is now, which has a method `save`."""

    @abstractmethod
    def save_curve(self, path: Path) -> None:
        """Draw the history as a learning curve, in a PNG file."""

    @property
    def remaining(self) -> float:
        """The share of the epochs that is still to come, which falls from 1 to 0."""
        return 1 - len(self.history) / int(self.settings.epochs)

    def update(self, experience: ExperienceT, random: np.random.Generator) -> None:
        """Take gradient steps on shuffled minibatches of the experience, at a learning rate that falls over the run."""
        settings = self.settings
        experience_type = type(experience)
        self.optimizer.param_groups[0]["lr"] = settings.learning_rate * self.remaining
        for _ in range(settings.passes):
            order = torch.from_numpy(random.permutation(len(experience[0])))
            for rows in torch.split(order, settings.minibatch):
                minibatch = experience_type(*(tensor[rows] for tensor in experience))
                self.optimizer.zero_grad()
                torch.autograd.backward(self.loss(minibatch))
                self.optimizer.step()


def clipped_surrogate(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip_range: float) -> Tensor:
    """Return PPO's clipped objective (Schulman et al., 2017, equation 7). Higher is better.

    The log probabilities are those of the actions that were taken: now, and when the experience was collected.
    """
    ratio = (log_probs - old_log_probs).exp()
    unclipped = ratio * advantages
    clipped = ratio.clamp(1 - clip_range, 1 + clip_range) * advantages
    return torch.minimum(unclipped, clipped).mean()


def gather_actions(values: Tensor, actions: Tensor) -> Tensor:
    """From `values` with a last axis over all actions, pick the value of each action that was taken."""
    return values.gather(-1, actions[..., None])[..., 0]
