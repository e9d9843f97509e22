"""A Gymnasium observation as a row of named features, and back."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from xrl_rules.errors import InputError, UnsupportedError
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.runner.observations import refuse_image

Path = tuple[str | int, ...]


class Layout:
    """Features stand in the order of the space, one for each number.

    Whole numbers keep the space's bounds. Floats get none, as environments often step past theirs.
    """

    def __init__(self, space: spaces.Space[Any], names: Sequence[str] | None = None) -> None:
        self.space, self.parts = space, list(_parts(space, ()))
        self._edges = np.cumsum([0, *(np.prod(part.shape, dtype=int) for _, part in self.parts)]).tolist()
        self._flat = all(len(path) == 1 and not part.shape for path, part in self.parts)
        domains = [domain for _, part in self.parts for domain in _domains(part)]
        if names is not None and len(names) != len(domains):
            raise InputError(f"there are {len(names)} feature names, and an observation has {len(domains)} values")
        names = names or [name for path, part in self.parts for name in _names(path, part)]
        if len(set(names)) < len(names):
            raise InputError(f"two features are called '{next(name for name in names if names.count(name) > 1)}'")
        self.features = tuple(Feature(name, *domain) for name, domain in zip(names, domains, strict=True))

    def row(self, observation: Any) -> NDArray[np.float64]:
        if not self.parts[0][0]:
            return np.array(observation, np.float64).ravel()
        if self._flat:
            return np.array([observation[path[0]] for path, _ in self.parts], np.float64)
        return np.concatenate([np.ravel(_within(observation, path)) for path, _ in self.parts], dtype=np.float64)

    def observations(self, rows: NDArray[Any]) -> Any:
        """A row as an observation, or rows as one batch, in the space's own structure and types."""
        columns = (rows[..., start:stop] for start, stop in pairwise(self._edges))

        def batch(space: Any) -> Any:
            if isinstance(space, spaces.Dict):
                return {key: batch(part) for key, part in space.items()}
            if isinstance(space, spaces.Tuple):
                return tuple(map(batch, space))
            return next(columns).astype(space.dtype).reshape(rows.shape[:-1] + space.shape)[()]

        return batch(self.space)


def action_count(space: spaces.Space[Any]) -> int:
    if isinstance(space, spaces.Discrete):
        return int(space.n)
    cause = "continuous" if isinstance(space, spaces.Box) else "several at once"
    raise UnsupportedError(f"its actions are {cause} ({space}), and a rule gives one of a list; wrap it to be Discrete")


def _parts(space: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    what = f"the observation's '{'_'.join(map(str, path))}'" if path else "its observation"
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(part, (*path, key))
    elif not isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        raise UnsupportedError(f"{what} is a {type(space).__name__}, and not a fixed list of numbers")
    else:
        refuse_image(what, space.shape)
        yield path, space


def _within(observation: Any, path: Path) -> Any:
    for key in path:
        observation = observation[key]
    return observation


def _names(path: Path, space: Any) -> list[str]:
    name, count = "_".join(map(str, path)), int(np.prod(space.shape))
    name = name if path and isinstance(path[0], str) else f"feat{name}"
    return [name] if path and count == 1 else [f"{name}{'_' * bool(path)}{at}" for at in range(count)]


def _domains(space: Any) -> list[tuple[Any, ...]]:
    count = int(np.prod(space.shape))
    if isinstance(space, spaces.MultiBinary) or space.dtype.kind == "b":
        return [(FeatureType.BOOL,)] * count
    if space.dtype.kind == "f":
        return [(FeatureType.FLOAT64 if space.dtype.itemsize > 4 else FeatureType.FLOAT32,)] * count
    if isinstance(space, spaces.Box):
        low, high = space.low, space.high
    else:
        low, high = space.start, space.start + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1
    unbounded = np.iinfo(np.int32).max
    return [
        (FeatureType.BOOL,)
        if ends == (0, 1)
        else (FeatureType.INT,)
        if max(map(abs, ends)) >= unbounded
        else (FeatureType.INT, *ends)
        for ends in zip(np.ravel(low).tolist(), np.ravel(high).tolist(), strict=True)
    ]
