"""Recorded episodes of any environment, and the file that stores them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from xrl_rules.files import AnyPath, atomic_write
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import FAIL, Node
from xrl_rules.ir.policy import Label, Policy
from xrl_rules.language.printer import policy_text

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True, eq=False)
class Trajectories:
    """Recorded episodes, stored one after another with one row for each step. `len` gives the number of episodes.

    For each step, `rows` has the observation, `taken` the position in `actions` of the action that was taken, and
    `rewards` the reward that followed. `lengths` has the number of steps in each episode. A policy that is learned
    from the episodes gets their `name`.

    >>> from xrl_rules import mining
    >>> data = mining.trajectories({"gap": [3, 1, 2]}, ["go", "stop", "go"], episodes=[0, 0, 1], rewards=[1, 1, 5])
    >>> len(data), data.actions, data.taken.tolist(), data.returns.tolist()
    (2, ('go', 'stop'), [0, 1, 0], [2.0, 5.0])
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
        """The number of each step's episode, counted from 0."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def returns(self) -> NDArray[Any]:
        """The undiscounted sum of each episode's rewards."""
        return np.bincount(self.episode, self.rewards, len(self))

    def one_hot_actions(self) -> NDArray[np.float64]:
        """Return a row for each step, with 1 for the action that was taken and 0 for every other."""
        return np.eye(len(self.actions))[self.taken]

    def only(self, kept: NDArray[np.bool_]) -> "Trajectories":
        """Return the episodes for which `kept`, an array with one bool for each episode, is true."""
        steps = kept[self.episode]
        return Trajectories(
            features=self.features,
            actions=self.actions,
            rows=self.rows[steps],
            taken=self.taken[steps],
            rewards=self.rewards[steps],
            lengths=self.lengths[kept],
            name=self.name,
        )

    def policy(self, root: Node, name: str | None = None) -> Policy:
        """Return a policy with the tree `root`, and with the features and actions of these episodes."""
        return Policy(self.features, self.actions, root, name or self.name)

    def save(self, path: AnyPath) -> None:
        """Write the episodes and their declarations to an `.npz` file, which `load_trajectories` reads."""
        arrays: dict[str, Any] = {
            "trajectories_version": FORMAT_VERSION,
            "declarations": policy_text(self.policy(FAIL)),
            "observations": self.rows,
            "actions": self.taken,
            "rewards": self.rewards,
            "episodes": self.episode,
        }
        with atomic_write(path) as file:
            np.savez_compressed(file, **arrays)


AnyTrajectories = TypeVar("AnyTrajectories", bound=Trajectories)


def concatenate_trajectories(parts: Sequence[AnyTrajectories]) -> AnyTrajectories:
    """Concatenate several recordings of one environment. The result has their class, and any arrays that it adds."""
    names = [field.name for field in fields(parts[0]) if isinstance(getattr(parts[0], field.name), np.ndarray)]
    arrays: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return replace(parts[0], **arrays)
