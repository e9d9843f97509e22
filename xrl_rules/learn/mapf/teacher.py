"""A neural teacher for path finding. It runs in NumPy, from a file of weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.sensors import ACTIONS, BLOCKED_MOVES, WIDTH, Sensing
from xrl_rules.errors import InputError, located, optional_import
from xrl_rules.files import AnyPath
from xrl_rules.learn.models.mlp import FORMAT_VERSION, Layer, logits, read_layers, sample, save_layers, softmax
from xrl_rules.tables.arrays import archive, require_version

SUFFIXES = (".npz", ".safetensors", ".pt", ".pth")


@dataclass(frozen=True, slots=True, eq=False)
class Teacher:
    """Layers `(weights [outputs, inputs], biases)` with ELU between them. Blocked moves are masked, and it samples."""

    layers: tuple[Layer, ...]
    sensing: ClassVar[Sensing] = Sensing.WINDOW

    def probabilities(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        scores = logits(self.layers, observations[:, :WIDTH])
        return softmax(np.where(observations[:, BLOCKED_MOVES].T > 0, -np.inf, scores))

    def act(self, observations: NDArray[np.float32], draws: NDArray[np.int64]) -> NDArray[np.intp]:
        return sample(self.probabilities(observations), draws)

    def save(self, path: AnyPath) -> None:
        save_layers(self.layers, path)


def load_teacher(path: AnyPath | None = None) -> Teacher:
    """The shipped teacher, or weights from an `.npz`, safetensors or torch file. None of them can run code."""
    if path is None:
        with as_file(files("xrl_rules.learn") / "teacher.npz") as shipped:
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
        with optional_import("torch", "train"):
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
    return Teacher(read_layers(arrays, WIDTH, len(ACTIONS)))
