"""A Gymnasium observation as a row of named features, and back."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from xrl_rules.errors import InputError, UnsupportedError
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.runner.observations import refuse_image

KeyPath = tuple[str | int, ...]
"""The keys that lead through `Dict` and `Tuple` spaces to one array. It is empty if the observation is one array."""

_Domain = tuple[Any, ...]  # the arguments of a `Feature` after its name: the type, and perhaps two bounds
_UNBOUNDED = np.iinfo(np.int32).max  # a bound of this size stands for none


class Layout:
    """Converts between the observations of a Gymnasium space and flat rows of numbers.

    `features` has one feature for each number, in the order of the space. Whole numbers keep the space's bounds. Floats
    get none, as environments often step past theirs. `parts` lists the arrays of an observation, each as its key path
    and its space.

    Raises `InputError` if the `names` do not fit, and `UnsupportedError` for an image or a space of no fixed size.
    """

    def __init__(self, space: spaces.Space[Any], names: Sequence[str] | None = None) -> None:
        self.space = space
        self.parts = list(_leaf_spaces(space, ()))
        self._part_edges = list(accumulate((math.prod(part.shape) for _, part in self.parts), initial=0))
        self._is_one_array = not isinstance(space, spaces.Dict | spaces.Tuple)
        self._has_only_scalars = all(len(path) == 1 and not part.shape for path, part in self.parts)

        domains = [domain for _, part in self.parts for domain in _domains(part)]
        if names is not None and len(names) != len(domains):
            raise InputError(f"there are {len(names)} feature names, and an observation has {len(domains)} values")
        if not names:
            names = [name for path, part in self.parts for name in _default_names(path, part)]
        if len(set(names)) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise InputError(f"two features are called '{repeated}'")
        self.features = tuple(Feature(name, *domain) for name, domain in zip(names, domains, strict=True))

    def row(self, observation: Any) -> NDArray[np.float64]:
        """Flatten one observation into a row with a number for each feature."""
        if self._is_one_array:
            return np.array(observation, np.float64).ravel()
        if self._has_only_scalars:
            return np.array([observation[path[0]] for path, _ in self.parts], np.float64)
        return np.concatenate([np.ravel(_look_up(observation, path)) for path, _ in self.parts], dtype=np.float64)

    def observations(self, rows: NDArray[Any]) -> Any:
        """Turn a row back into an observation, or several rows into one batch, in the space's structure and types."""
        columns_of_parts = (rows[..., start:stop] for start, stop in pairwise(self._part_edges))

        def rebuild(space: Any) -> Any:
            if isinstance(space, spaces.Dict):
                return {key: rebuild(part) for key, part in space.items()}
            if isinstance(space, spaces.Tuple):
                return tuple(map(rebuild, space))
            array = next(columns_of_parts).astype(space.dtype).reshape(rows.shape[:-1] + space.shape)
            return array[()]  # an array with no axes becomes a scalar

        return rebuild(self.space)


def action_count(space: spaces.Space[Any]) -> int:
    """Return the number of actions in a `Discrete` space. Raise `UnsupportedError` for any other action space."""
    if isinstance(space, spaces.Discrete):
        return int(space.n)
    cause = "continuous" if isinstance(space, spaces.Box) else "several at once"
    raise UnsupportedError(f"its actions are {cause} ({space}), and a rule gives one of a list; wrap it to be Discrete")


def _leaf_spaces(space: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    """Yield each space of numbers within a space, with its key path."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        children = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, child in children:
            yield from _leaf_spaces(child, (*path, key))
        return
    subject = f"the observation's '{_path_text(path)}'" if path else "its observation"
    if not isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        raise UnsupportedError(f"{subject} is a {type(space).__name__}, and not a fixed list of numbers")
    refuse_image(subject, space.shape)
    yield path, space


def _path_text(path: KeyPath) -> str:
    return "_".join(map(str, path))


def _look_up(observation: Any, path: KeyPath) -> Any:
    for key in path:
        observation = observation[key]
    return observation


def _default_names(path: KeyPath, space: Any) -> list[str]:
    """Name the numbers of one array after its keys, as in `target_0`, or `feat0`, `feat1`, ... if it has none."""
    count = math.prod(space.shape)
    if not path:
        return [f"feat{index}" for index in range(count)]
    stem = _path_text(path) if isinstance(path[0], str) else f"feat{_path_text(path)}"
    if count == 1:
        return [stem]
    return [f"{stem}_{index}" for index in range(count)]


def _domains(space: Any) -> list[_Domain]:
    """Return the domain of each number in a space of numbers."""
    count = math.prod(space.shape)
    if isinstance(space, spaces.MultiBinary) or space.dtype.kind == "b":
        return [(FeatureType.BOOL,)] * count
    if space.dtype.kind == "f":
        float_type = FeatureType.FLOAT64 if space.dtype.itemsize > 4 else FeatureType.FLOAT32
        return [(float_type,)] * count
    if isinstance(space, spaces.Box):
        lows = space.low
        highs = space.high
    else:
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        lows = space.start
        highs = space.start + sizes - 1
    bounds = zip(np.ravel(lows).tolist(), np.ravel(highs).tolist(), strict=True)
    return [_integer_domain(low, high) for low, high in bounds]


def _integer_domain(low: int, high: int) -> _Domain:
    if (low, high) == (0, 1):
        return (FeatureType.BOOL,)
    if max(abs(low), abs(high)) >= _UNBOUNDED:
        return (FeatureType.INT,)
    return (FeatureType.INT, low, high)
