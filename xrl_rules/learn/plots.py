"""Charts of learning curves and of feature importance, as PNG files."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from xrl_rules.envs.mapf.sensors import VIEW_RADIUS, WINDOW_SIDE
from xrl_rules.files import AnyPath, atomic_write
from xrl_rules.learn.mapf.fidelity import importance_maps


def save_importance(path: AnyPath, shares: Any, senses_more: bool = False) -> None:
    """Draw the importance of a path finding policy's features, as a 7x7 map for the distance and for each channel.

    `shares` has a value for each of the window's features. All maps are on one scale, on which white is important.
    `senses_more` says that the policy also senses something beyond the window.
    """
    figure = Figure(figsize=(12, 2.7), layout="constrained")
    if senses_more:
        figure.suptitle("This policy senses more than the window. The share that these maps lack of 100% lies there.")
    maps = importance_maps(shares)
    edge = VIEW_RADIUS + 0.5
    scale = PowerNorm(0.5, 0, np.max(shares) or 1)  # a square root keeps the small shares visible
    for axes, (name, values) in zip(figure.subplots(1, len(maps), sharey=True), maps.items(), strict=True):
        image = axes.imshow(
            values.reshape(WINDOW_SIDE, WINDOW_SIDE), cmap="gray", norm=scale, extent=(-edge, edge, edge, -edge)
        )
        axes.set(title=f"{name}: {values.sum():.1%}", xlabel="columns east", ylabel="rows south")
        axes.set_xticks(range(-VIEW_RADIUS, VIEW_RADIUS + 1))
        axes.label_outer()
    figure.colorbar(image, ax=figure.axes, label="share of importance", shrink=0.8)
    _save(figure, path)


def save_learning_curve(path: AnyPath, epochs: Sequence[tuple[int, float, float]]) -> None:
    """Draw the course of CACTUS training from each epoch's radius, mean completion, and its standard deviation."""
    radius, mean, deviation = np.reshape(epochs, (-1, 3)).T
    numbers = np.arange(1, len(epochs) + 1)
    figure = Figure(figsize=(8, 5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True)
    top.plot(numbers, mean, linewidth=0.8, label="mean")
    top.plot(numbers, mean - 2 * deviation, linewidth=0.8, label="mean less two standard deviations")
    top.set(ylabel="completion in training", ylim=(0, 1.02))
    top.legend(loc="lower right")
    bottom.step(numbers, radius)
    bottom.set(xlabel="epoch", ylabel="goal radius", ylim=0)
    _save(figure, path)


def save_return_curve(path: AnyPath, epochs: Sequence[tuple[int, float]]) -> None:
    """Draw the course of PPO training from each epoch's steps so far and mean return of the latest episodes."""
    steps, returns = np.reshape(epochs, (-1, 2)).T
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(steps, returns, linewidth=0.8)
    axes.set(xlabel="steps", ylabel="return in training")
    _save(figure, path)


def save_size_curve(path: AnyPath, points: Sequence[tuple[int, float]]) -> None:
    """Draw how rule lists do against their size. Each point is a number of rules and the completion with them."""
    rules, completion = zip(*points, strict=True)
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(rules, completion, marker="o")
    axes.set(xlabel="rules", ylabel="completion on generated maps", xticks=rules)
    _save(figure, path)


def _save(figure: Figure, path: AnyPath) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=100)
