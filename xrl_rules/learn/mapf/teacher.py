"""A neural teacher for path finding. It runs in NumPy, from a file of weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.sensors import ACTIONS, BLOCKED_MOVES, FEATURE_COUNT, Sensing
from xrl_rules.errors import InputError, errors_at, optional_import
from xrl_rules.files import AnyPath
from xrl_rules.learn.models.mlp import FORMAT_VERSION, Layer, logits, read_layers, sample, save_layers, softmax
from xrl_rules.tables.arrays import open_arrays, require_version

_TENSOR_SUFFIXES = (".safetensors", ".pt", ".pth")
SUFFIXES = (".npz", *_TENSOR_SUFFIXES)


@dataclass(frozen=True, slots=True, eq=False)
class Teacher:
    """A neural path finding policy, which samples its action among those that are not blocked.

    `layers` are pairs of weights [outputs, inputs] and biases, with ELU between them, from the window's 245 features to
    the 5 actions.

    >>> import numpy as np
    >>> from xrl_rules import mapf
    >>> uniform = mapf.Teacher(((np.zeros((5, 245), np.float32), np.zeros(5, np.float32)),))
    >>> corridor = mapf.make_instances([[0, 0]], starts=[(0, 0)], goals=[(0, 1)])
    >>> uniform.probabilities(mapf.Simulator(corridor).observe()).tolist()
    [[0.5, 0.0, 0.0, 0.0, 0.5]]
    """

    layers: tuple[Layer, ...]
    sensing: ClassVar[Sensing] = Sensing.WINDOW

    def probabilities(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the probability of each action for each observation, as [observations, 5]. A blocked move has 0."""
        scores = logits(self.layers, observations[:, :FEATURE_COUNT])
        is_blocked = observations[:, BLOCKED_MOVES].T > 0
        return softmax(np.where(is_blocked, -np.inf, scores))

    def act(self, observations: NDArray[np.float32], draws: NDArray[np.int64]) -> NDArray[np.intp]:
        """Sample an action for each observation. `draws` has a random 63-bit number for each."""
        return sample(self.probabilities(observations), draws)

    def save(self, path: AnyPath) -> None:
        """Write the weights as an `.npz` file that `load_teacher` reads."""
        save_layers(self.layers, path)


def load_teacher(path: AnyPath | None = None) -> Teacher:
    """Load a path finding teacher from an `.npz`, safetensors or torch file, or without a path the shipped one.

    Only weights are read, so no file can run code. They are named `w0`, `b0`, `w1`, ..., or `NAME.weight` and
    `NAME.bias`. Raises `InputError` if the file cannot be read, or does not lead from 245 features to 5 actions.

    >>> from xrl_rules import mapf
    >>> [weights.shape for weights, biases in mapf.load_teacher().layers]
    [(64, 245), (64, 64), (5, 64)]
    """
    if path is None:
        with as_file(files("xrl_rules.learn") / "teacher.npz") as shipped:
            return load_teacher(shipped)
    if Path(path).suffix.lower() not in _TENSOR_SUFFIXES:
        with open_arrays(Path(path)) as arrays:
            require_version(arrays, "teacher_version", FORMAT_VERSION)
            return teacher_from_arrays(arrays)
    with errors_at(path):
        return teacher_from_arrays(_read_tensors(Path(path)))


def _read_tensors(path: Path) -> Mapping[str, Any]:
    """Return the named arrays in a safetensors file, or in a torch file of a `state_dict`."""
    read: Callable[[Path], Mapping[str, Any]]
    if path.suffix.lower() == ".safetensors":
        from safetensors.numpy import load_file

        read = load_file
    else:
        with optional_import("torch", "train"):
            import torch

        def read_state_dict(path: Path) -> dict[str, Any]:
            state = torch.load(path, map_location="cpu", weights_only=True)
            return {name: tensor.detach().float().numpy() for name, tensor in state.items()}

        read = read_state_dict

    try:
        return read(path)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}") from None
    except Exception:  # a damaged file can make a loader raise anything
        raise InputError("not a whole file of named weights; save the actor's state_dict()") from None


def teacher_from_arrays(arrays: Mapping[str, Any]) -> Teacher:
    """Build a teacher from named weights and biases, or raise `InputError` if their shapes do not fit the game."""
    return Teacher(read_layers(arrays, FEATURE_COUNT, len(ACTIONS)))
