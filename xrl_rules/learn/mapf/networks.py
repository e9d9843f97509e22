"""The torch networks that CACTUS trains: a rotation-equivariant actor and critic, and the QMIX mixer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from xrl_rules.envs.mapf import sensors


class RotationEquivariantLinear(nn.Module):
    """A linear layer whose weights are tied, so that a quarter turn of its inputs gives a quarter turn of its outputs.

    `input_rotation` and `output_rotation` are permutations that say where a quarter turn of the map takes each unit.
    With such layers, every decision teaches the network about all four directions.
    """

    def __init__(self, input_rotation: Sequence[int], output_rotation: Sequence[int]) -> None:
        super().__init__()
        inputs = len(input_rotation)
        outputs = len(output_rotation)
        weight_rotation = np.add.outer(np.multiply(output_rotation, inputs), input_rotation).ravel()
        self._weight_indices = _orbit_representatives(weight_rotation).view(outputs, inputs)
        self._bias_indices = _orbit_representatives(np.array(output_rotation))
        untied = nn.Linear(inputs, outputs)  # for torch's usual initial values
        self.weights = nn.Parameter(untied.weight.detach().flatten())
        self.biases = untied.bias

    def dense_parameters(self) -> tuple[Tensor, Tensor]:
        """Return the weights [outputs, inputs] and the biases of the ordinary linear layer that does the same."""
        return self.weights.take(self._weight_indices), self.biases.take(self._bias_indices)

    def forward(self, values: Tensor) -> Tensor:
        return functional.linear(values, *self.dense_parameters())


def _orbit_representatives(rotation: NDArray[Any]) -> Tensor:
    """For each index, return the lowest index that some number of quarter turns takes it to."""
    twice = rotation[rotation]
    thrice = twice[rotation]
    return torch.from_numpy(np.min([np.arange(len(rotation)), rotation, twice, thrice], axis=0))


def equivariant_network(width: int) -> nn.Sequential:
    """Build a network from the window's features to a number for each action, which turns with the map.

    It has two hidden layers of `width` units, which must be a multiple of 4.
    """
    cell_rotation = [sensors.cell_index(right, -down) for down, right in sensors.OFFSETS]
    channel_starts = range(0, sensors.FEATURE_COUNT, sensors.WINDOW_CELLS)
    feature_rotation = [start + cell for start in channel_starts for cell in cell_rotation]
    action_rotation = [sensors.MOVES.index((right, -down)) for down, right in sensors.MOVES]
    hidden_rotation = [unit - unit % 4 + (unit + 1) % 4 for unit in range(width)]  # units cycle in groups of four
    return nn.Sequential(
        RotationEquivariantLinear(feature_rotation, hidden_rotation),
        nn.ELU(),
        RotationEquivariantLinear(hidden_rotation, hidden_rotation),
        nn.ELU(),
        RotationEquivariantLinear(hidden_rotation, action_rotation),
    )


class QmixMixer(nn.Module):
    """QMIX's mixing network (Rashid et al., 2018): the team's Q-value, from the local Q-values of its agents.

    A hypernetwork computes the mixing weights from all the agents' observations. The weights are never negative, so the
    team's value rises with each agent's.
    """

    def __init__(self, agents: int, width: int) -> None:
        super().__init__()
        self._sizes = [agents * width, width, width, 1]
        self.hyper = nn.Sequential(
            nn.Linear(agents * sensors.FEATURE_COUNT, width), nn.ELU(), nn.Linear(width, sum(self._sizes))
        )

    def forward(self, local_values: Tensor, observations: Tensor) -> Tensor:
        """From values [steps, agents] and observations [steps, agents, features], return the team's values [steps]."""
        parameters = self.hyper(observations.flatten(1))
        hidden_weights, hidden_biases, output_weights, output_bias = parameters.split(self._sizes, dim=1)
        weighted = local_values[..., None] * hidden_weights.abs().unflatten(1, (local_values.shape[1], -1))
        hidden = functional.elu(weighted.mean(1) + hidden_biases)
        team_values: Tensor = (hidden * output_weights.abs()).mean(1) + output_bias[:, 0]
        return team_values
