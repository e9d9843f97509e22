"""A neural teacher for path finding. It runs in NumPy, from a file of weights."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.sensors import ACTIONS, BLOCKED_MOVES, WIDTH, Sensing
from xrl_rules.errors import InputError, located, needing
from xrl_rules.files import AnyPath, replacing
from xrl_rules.runner.arrays import archive, require_version

FORMAT_VERSION = 1
SUFFIXES = (".npz", ".safetensors", ".pt", ".pth")

Layer = tuple[NDArray[np.float32], NDArray[np.float32]]


@dataclass(frozen=True, slots=True, eq=False)
class Teacher:
    """Layers `(weights [outputs, inputs], biases)` with ELU between them. Blocked moves are masked, and it samples."""

    layers: tuple[Layer, ...]
    sensing: ClassVar[Sensing] = Sensing.WINDOW

    def probabilities(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        values = observations[:, :WIDTH]
        for weights, biases in self.layers[:-1]:
            values = values @ weights.T + biases
            values = np.maximum(values, np.exp(np.minimum(values, 0)) - 1)
        weights, biases = self.layers[-1]
        logits = np.where(observations[:, BLOCKED_MOVES].T > 0, -np.inf, weights @ values.T + biases[:, None])
        odds = np.exp(logits - logits.max(axis=0))
        return np.ascontiguousarray((odds / odds.sum(axis=0)).T, np.float32)

    def act(self, observations: NDArray[np.float32], draws: NDArray[np.int64]) -> NDArray[np.intp]:
        return sample(self.probabilities(observations), draws)

    def save(self, path: AnyPath) -> None:
        arrays: dict[str, Any] = {"teacher_version": FORMAT_VERSION}
        for at, (weights, biases) in enumerate(self.layers):
            arrays |= {f"w{at}": weights, f"b{at}": biases}
        with replacing(path) as file:
            np.savez_compressed(file, **arrays)


def sample(probabilities: NDArray[Any], draws: NDArray[np.int64]) -> NDArray[np.intp]:
    """One action a row. One with probability 0 is never drawn, whatever the rounding."""
    totals = np.cumsum(probabilities.T, axis=0, dtype=np.float64)
    chosen: NDArray[np.intp] = (totals <= (draws >> 23) * 2.0**-40 * totals[-1]).sum(axis=0)
    return chosen


def load_teacher(path: AnyPath | None = None) -> Teacher:
    """The shipped teacher, or weights from an `.npz`, safetensors or torch file. None of them can run code."""
    if path is None:
        with as_file(files(__package__) / "teacher.npz") as shipped:
            return load_teacher(shipped)
    if Path(path).suffix.lower() not in SUFFIXES[1:]:
        with archive(Path(path)) as arrays:
            require_version(arrays, "teacher_version", FORMAT_VERSION)
            return from_arrays(arrays)
    with located(path):
        return from_arrays(_tensors(Path(path)))


def _tensors(path: Path) -> Mapping[str, Any]:
    if path.suffix.lower() == ".safetensors":
        from safetensors.numpy import load_file

        read = load_file
    else:
        with needing("torch", "train"):
            import torch

        def read(path: Path) -> dict[str, Any]:  # type: ignore[misc]
            state = torch.load(path, map_location="cpu", weights_only=True)
            return {name: tensor.detach().float().numpy() for name, tensor in state.items()}

    try:
        return read(path)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}") from None
    except Exception:  # a damaged file can make a loader raise anything
        raise InputError("not a whole file of named weights; save the actor's state_dict()") from None


def from_arrays(arrays: Mapping[str, Any]) -> Teacher:
    """Layers named `w0`, `b0`, `w1`, ..., or `NAME.weight` and `NAME.bias` in the natural order of their names."""
    names = sorted((name for name in arrays if re.fullmatch(r"w\d+|.*weight", name)), key=_natural)
    if not names:
        raise InputError(
            f"there are no weights (w0, b0, w1, ...) in it, only {', '.join(list(arrays)[:8]) or 'nothing'}"
        )
    layers, inputs = [], WIDTH
    for name in names:
        partner = name.removesuffix("weight") + "bias" if name.endswith("weight") else "b" + name[1:]
        if partner not in arrays:
            raise InputError(f"{name} has no biases {partner}")
        weights, biases = np.asarray(arrays[name]), np.asarray(arrays[partner])
        outputs = len(ACTIONS) if name == names[-1] else biases.size
        for label, array, shape in ((name, weights, (outputs, inputs)), (partner, biases, (outputs,))):
            if array.shape != shape:
                raise InputError(
                    f"{label} has the shape {array.shape}, not {shape}: layers are [outputs, inputs], "
                    f"from {WIDTH} features to {len(ACTIONS)} actions"
                )
            if array.dtype.kind not in "iuf" or not (np.abs(array.astype(float)) < 1e9).all():
                raise InputError(f"{label} holds something other than finite numbers below 1e9")
        layers.append((weights.astype(np.float32), biases.astype(np.float32)))
        inputs = outputs
    return Teacher(tuple(layers))


def _natural(name: str) -> list[Any]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]
