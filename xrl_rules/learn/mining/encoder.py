"""The mental model encoder: a temporal convolution, and a decoder too weak to do without it."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from torch import nn

SPAN = 3  # steps that the encoder sees at once
UPDATES, BATCH, MASKED_SHARE, LEARNING_RATE = 1000, 256, 0.15, 5e-3


def masking_losses(steps: NDArray[np.float32], episode: NDArray[np.intp], seed: int) -> Any:
    """For each step, how much worse its trajectory is rebuilt when that step is replaced by the mean."""
    width, code = steps.shape[1], max(steps.shape[1] // 2, 1)
    padded, own = torch.from_numpy(np.pad(steps, [(0, 1), (0, 0)])), torch.from_numpy(steps)
    near = np.arange(len(steps))[:, None] + np.arange(SPAN) - SPAN // 2
    windows = torch.from_numpy(np.where(np.append(episode, -1)[near] == episode[:, None], near, len(steps)))
    with torch.random.fork_rng(), threadpool_limits(1):
        torch.manual_seed(seed)
        encoder = nn.Sequential(nn.Flatten(), nn.Linear(SPAN * width, code), nn.ELU())
        model = nn.Sequential(encoder, nn.Linear(code, width), nn.ELU(), nn.Linear(width, width))
        optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)

        def losses(rows: Any, shown: Any) -> Any:
            return ((model(padded[windows[rows]] * shown) - own[rows]) ** 2).sum(dim=1)

        for _ in range(UPDATES):
            optimizer.zero_grad()
            losses(torch.randint(len(steps), (BATCH,)), torch.rand(BATCH, SPAN, 1) > MASKED_SHARE).mean().backward()
            optimizer.step()
        impact = torch.zeros(len(padded))
        with torch.no_grad():  # a mask changes only the windows that it is in
            for rows in torch.split(torch.arange(len(steps)), 10_000):
                for place, shown in enumerate(1 - torch.eye(SPAN)):
                    impact.index_add_(0, windows[rows, place], losses(rows, shown[:, None]) - losses(rows, 1))
    return impact[:-1].numpy()
