"""What proximal policy optimisation is in every world: the clipped objective, and passes over an epoch's experience."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

Batch = TypeVar("Batch", bound=tuple[Tensor, ...])
Record = TypeVar("Record", bound=tuple[Any, ...])


class Run(nn.Module, ABC, Generic[Batch, Record]):
    """`settings` is a dataclass with at least `epochs`, `learning_rate`, `passes` and `minibatch`."""

    optimizer: torch.optim.Optimizer

    def __init__(self, settings: Any, record: Callable[..., Record]) -> None:
        super().__init__()
        self.settings, self.record = settings, record
        self.history: list[Record] = []

    @abstractmethod
    def epoch(self) -> Record:
        """Play, improve, and add to the history."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def teacher(self) -> Any:
        """The actor as it is now, in NumPy, with a method `save`."""

    @abstractmethod
    def save_curve(self, path: Path) -> None: ...

    @property
    def remaining(self) -> float:
        """The share of the run that is still to come."""
        return 1 - len(self.history) / int(self.settings.epochs)

    def improve(self, experience: Batch, random: np.random.Generator) -> None:
        settings, batch_of = self.settings, type(experience)
        self.optimizer.param_groups[0]["lr"] = settings.learning_rate * self.remaining
        for _ in range(settings.passes):
            for rows in torch.split(torch.from_numpy(random.permutation(len(experience[0]))), settings.minibatch):
                self.optimizer.zero_grad()
                torch.autograd.backward(self.loss(batch_of(*(part[rows] for part in experience))))
                self.optimizer.step()


def clipped_gain(log_chances: Tensor, earlier: Tensor, advantages: Tensor, clip: float) -> Tensor:
    ratio = (log_chances - earlier).exp()
    return torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages).mean()


def at(values: Tensor, actions: Tensor) -> Tensor:
    return values.gather(-1, actions[..., None])[..., 0]
