"""The paper's mental model encoder: an autoencoder that rebuilds each step from a short window of steps around it."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from torch import nn

WINDOW = 3  # steps that the encoder sees at once
UPDATES = 1000
BATCH_SIZE = 256
MASKED_SHARE = 0.15  # of the steps in a training batch
LEARNING_RATE = 5e-3
SCORING_BATCH_SIZE = 10_000


def masking_impacts(steps: NDArray[np.float32], episode: NDArray[np.intp], seed: int) -> Any:
    """Train an autoencoder on trajectories, and return how much its loss rises when each step in turn is masked.

    `steps` has one standardized row for each step, so masking a step with zeros replaces it by the mean. `episode`
    says which episode each step is in.
    """
    targets = torch.from_numpy(steps)
    padded = torch.from_numpy(np.pad(steps, [(0, 1), (0, 0)]))
    windows = torch.from_numpy(_windows(episode))
    with torch.random.fork_rng(), threadpool_limits(1):
        torch.manual_seed(seed)
        model = _autoencoder(width=steps.shape[1])
        optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)

        def losses(rows: Any, visible: Any) -> Any:
            rebuilt = model(padded[windows[rows]] * visible)
            return ((rebuilt - targets[rows]) ** 2).sum(dim=1)

        for _ in range(UPDATES):
            rows = torch.randint(len(steps), (BATCH_SIZE,))
            visible = torch.rand(BATCH_SIZE, WINDOW, 1) > MASKED_SHARE
            optimizer.zero_grad()
            losses(rows, visible).mean().backward()
            optimizer.step()

        # Masking a step changes only the windows that hold it, so each place in a window is masked in turn.
        impacts = torch.zeros(len(padded))
        with torch.no_grad():
            for rows in torch.split(torch.arange(len(steps)), SCORING_BATCH_SIZE):
                for place, visible in enumerate(1 - torch.eye(WINDOW)):
                    rise = losses(rows, visible[:, None]) - losses(rows, 1)
                    impacts.index_add_(0, windows[rows, place], rise)
    return impacts[:-1].numpy()


def _windows(episode: NDArray[np.intp]) -> Any:
    """Return the positions of the steps around each step. Those outside its episode point to a last row of padding."""
    padding = len(episode)
    neighbours = np.arange(len(episode))[:, None] + np.arange(WINDOW) - WINDOW // 2
    same_episode = np.append(episode, -1)[neighbours] == episode[:, None]
    return np.where(same_episode, neighbours, padding)


def _autoencoder(width: int) -> nn.Module:
    """Build a temporal convolution down to half the width of a step, and two dense layers back."""
    code_width = max(width // 2, 1)
    encoder = nn.Sequential(nn.Flatten(), nn.Linear(WINDOW * width, code_width), nn.ELU())
    decoder = nn.Sequential(nn.Linear(code_width, width), nn.ELU(), nn.Linear(width, width))
    return nn.Sequential(encoder, decoder)
