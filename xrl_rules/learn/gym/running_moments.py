"""The running mean and variance by which training standardizes observations and scales rewards."""

import torch
from torch import Tensor, nn


class RunningMoments(nn.Module):
    """The mean and the variance of all the values so far, each of the given shape.

    It is a torch module, so that a trainer's checkpoint includes it.
    """

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        for name in ("count", "mean", "variance"):
            self.register_buffer(name, torch.zeros(shape, dtype=torch.float64))

    def add(self, values: Tensor) -> None:
        """Take in a batch of values, which lie along the first axis."""
        self.count += len(values)
        share = len(values) / self.count
        shift = values.mean(0) - self.mean
        self.mean += share * shift
        self.variance += share * (values.var(0, correction=0) + (1 - share) * shift**2 - self.variance)

    @property
    def std(self) -> Tensor:
        """The standard deviation, or 1 where the values have not varied, so that it is safe to divide by."""
        return torch.where(self.variance > 1e-12, self.variance.sqrt(), 1.0)
