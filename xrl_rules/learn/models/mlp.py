"""A multilayer perceptron that runs in NumPy, and its file of weights."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError
from xrl_rules.files import AnyPath, atomic_write

FORMAT_VERSION = 1

Layer = tuple[NDArray[np.float32], NDArray[np.float32]]
"""Weights [outputs, inputs], and biases."""


def logits(layers: Sequence[Layer], rows: NDArray[Any]) -> Any:
    """Run the layers on rows of inputs, with ELU between the layers, and return the logits as [outputs, rows]."""
    for weights, biases in layers[:-1]:
        rows = rows @ weights.T + biases
        rows = np.maximum(rows, np.exp(np.minimum(rows, 0)) - 1)
    weights, biases = layers[-1]
    return weights @ rows.T + biases[:, None]


def softmax(scores: Any) -> NDArray[np.float32]:
    """Turn logits [outputs, rows] into probabilities [rows, outputs].

    The logits come transposed because NumPy sums much faster along the first axis.
    """
    odds = np.exp(scores - scores.max(axis=0))
    return np.ascontiguousarray((odds / odds.sum(axis=0)).T, np.float32)


def sample(probabilities: NDArray[Any], draws: NDArray[np.int64]) -> NDArray[np.intp]:
    """Draw one action for each row of probabilities, using that row's random 63-bit number in `draws`.

    A row need not add up to 1. An action with probability 0 is never drawn, whatever the rounding.
    """
    cumulative = np.cumsum(probabilities.T, axis=0, dtype=np.float64)
    uniform = (draws >> 23) * 2.0**-40  # with only 40 bits, the product below cannot round up to the total
    actions: NDArray[np.intp] = (cumulative <= uniform * cumulative[-1]).sum(axis=0)
    return actions


def save_layers(layers: Sequence[Layer], path: AnyPath) -> None:
    """Write layers to an `.npz` file as the arrays `w0`, `b0`, `w1`, ..., with the format's version."""
    arrays: dict[str, Any] = {"teacher_version": FORMAT_VERSION}
    for index, (weights, biases) in enumerate(layers):
        arrays[f"w{index}"] = weights
        arrays[f"b{index}"] = biases
    with atomic_write(path) as file:
        np.savez_compressed(file, **arrays)


def read_layers(arrays: Mapping[str, Any], features: int, actions: int) -> tuple[Layer, ...]:
    """Collect the layers of a network from so many features to so many actions, out of named arrays.

    The arrays are named `w0`, `b0`, `w1`, ..., or `NAME.weight` and `NAME.bias`, and are taken in the natural order of
    their names. Raises `InputError` if an array is missing, has the wrong shape, or holds anything but finite numbers.
    """
    weight_names = sorted((name for name in arrays if re.fullmatch(r"w\d+|.*weight", name)), key=_natural_sort_key)
    if not weight_names:
        found = ", ".join(list(arrays)[:8]) or "nothing"
        raise InputError(f"there are no weights (w0, b0, w1, ...) in it, only {found}")

    def require_valid(name: str, array: NDArray[Any], shape: tuple[int, ...]) -> None:
        if array.shape != shape:
            raise InputError(
                f"{name} has the shape {array.shape}, not {shape}: layers are [outputs, inputs], "
                f"from {features} features to {actions} actions"
            )
        if array.dtype.kind not in "iuf" or not (np.abs(array.astype(float)) < 1e9).all():
            raise InputError(f"{name} holds something other than finite numbers below 1e9")

    layers = []
    inputs = features
    for weight_name in weight_names:
        bias_name = _bias_name(weight_name)
        if bias_name not in arrays:
            raise InputError(f"{weight_name} has no biases {bias_name}")
        weights = np.asarray(arrays[weight_name])
        biases = np.asarray(arrays[bias_name])
        outputs = actions if weight_name == weight_names[-1] else biases.size
        require_valid(weight_name, weights, (outputs, inputs))
        require_valid(bias_name, biases, (outputs,))
        layers.append((weights.astype(np.float32), biases.astype(np.float32)))
        inputs = outputs
    return tuple(layers)


def _bias_name(weight_name: str) -> str:
    if weight_name.endswith("weight"):
        return weight_name.removesuffix("weight") + "bias"
    return "b" + weight_name.removeprefix("w")


def _natural_sort_key(name: str) -> list[Any]:
    """Split a name into text and numbers, so that `w2` sorts before `w10`."""
    parts = re.split(r"(\d+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
