"""A small network that runs in NumPy, and its file of weights."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError
from xrl_rules.files import AnyPath, replacing

FORMAT_VERSION = 1

Layer = tuple[NDArray[np.float32], NDArray[np.float32]]
"""Weights [outputs, inputs], and biases."""


def logits(layers: Sequence[Layer], rows: NDArray[Any]) -> Any:
    """[outputs, rows], with ELU between the layers."""
    for weights, biases in layers[:-1]:
        rows = rows @ weights.T + biases
        rows = np.maximum(rows, np.exp(np.minimum(rows, 0)) - 1)
    weights, biases = layers[-1]
    return weights @ rows.T + biases[:, None]


def softmax(scores: Any) -> NDArray[np.float32]:
    """From [outputs, rows] to [rows, outputs]. Sums along the first axis are much the faster."""
    odds = np.exp(scores - scores.max(axis=0))
    return np.ascontiguousarray((odds / odds.sum(axis=0)).T, np.float32)


def sample(probabilities: NDArray[Any], draws: NDArray[np.int64]) -> NDArray[np.intp]:
    """One action a row. One with probability 0 is never drawn, whatever the rounding."""
    totals = np.cumsum(probabilities.T, axis=0, dtype=np.float64)
    chosen: NDArray[np.intp] = (totals <= (draws >> 23) * 2.0**-40 * totals[-1]).sum(axis=0)
    return chosen


def save_layers(layers: Sequence[Layer], path: AnyPath) -> None:
    arrays: dict[str, Any] = {"teacher_version": FORMAT_VERSION}
    for at, (weights, biases) in enumerate(layers):
        arrays |= {f"w{at}": weights, f"b{at}": biases}
    with replacing(path) as file:
        np.savez_compressed(file, **arrays)


def read_layers(arrays: Mapping[str, Any], features: int, actions: int) -> tuple[Layer, ...]:
    """Layers named `w0`, `b0`, `w1`, ..., or `NAME.weight` and `NAME.bias` in the natural order of their names."""
    names = sorted((name for name in arrays if re.fullmatch(r"w\d+|.*weight", name)), key=_natural)
    if not names:
        raise InputError(
            f"there are no weights (w0, b0, w1, ...) in it, only {', '.join(list(arrays)[:8]) or 'nothing'}"
        )
    layers, inputs = [], features
    for name in names:
        partner = name.removesuffix("weight") + "bias" if name.endswith("weight") else "b" + name[1:]
        if partner not in arrays:
            raise InputError(f"{name} has no biases {partner}")
        weights, biases = np.asarray(arrays[name]), np.asarray(arrays[partner])
        outputs = actions if name == names[-1] else biases.size
        for label, array, shape in ((name, weights, (outputs, inputs)), (partner, biases, (outputs,))):
            if array.shape != shape:
                raise InputError(
                    f"{label} has the shape {array.shape}, not {shape}: layers are [outputs, inputs], "
                    f"from {features} features to {actions} actions"
                )
            if array.dtype.kind not in "iuf" or not (np.abs(array.astype(float)) < 1e9).all():
                raise InputError(f"{label} holds something other than finite numbers below 1e9")
        layers.append((weights.astype(np.float32), biases.astype(np.float32)))
        inputs = outputs
    return tuple(layers)


def _natural(name: str) -> list[Any]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]
