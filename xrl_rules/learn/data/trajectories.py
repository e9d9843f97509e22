"""Recorded episodes of any environment, and their file."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from xrl_rules.files import AnyPath, replacing
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import FAIL, Node
from xrl_rules.ir.policy import Label, Policy
from xrl_rules.language.printer import policy_text

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True, eq=False)
class Trajectories:
    """One row a step, episode after episode. `taken` has positions in `actions`; a reward follows its row's action.

    `name` is the name that a policy which is learned from them gets.
    """

    features: tuple[Feature, ...]
    actions: tuple[Label, ...]
    rows: NDArray[np.float64]
    taken: NDArray[np.intp]
    rewards: NDArray[np.float64]
    lengths: NDArray[np.intp]
    name: str | None = None

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def episode(self) -> NDArray[np.intp]:
        """The episode of each row."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def returns(self) -> NDArray[Any]:
        return np.bincount(self.episode, self.rewards, len(self))

    def only(self, kept: NDArray[np.bool_]) -> "Trajectories":
        """`kept` has a truth value for each episode."""
        rows = kept[self.episode]
        steps = self.rows[rows], self.taken[rows], self.rewards[rows]
        return Trajectories(self.features, self.actions, *steps, self.lengths[kept], self.name)

    def policy(self, root: Node, name: str | None = None) -> Policy:
        return Policy(self.features, self.actions, root, name or self.name)

    def save(self, path: AnyPath) -> None:
        arrays: dict[str, Any] = {
            "trajectories_version": FORMAT_VERSION,
            "declarations": policy_text(self.policy(FAIL)),
        }
        arrays |= {"observations": self.rows, "actions": self.taken, "rewards": self.rewards, "episodes": self.episode}
        with replacing(path) as file:
            np.savez_compressed(file, **arrays)


Kind = TypeVar("Kind", bound=Trajectories)


def joined(parts: Sequence[Kind]) -> Kind:
    """Return the parts' episodes one after the other, as one object of their class."""
    names = [field.name for field in fields(parts[0]) if isinstance(getattr(parts[0], field.name), np.ndarray)]
    arrays: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return replace(parts[0], **arrays)
