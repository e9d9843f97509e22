"""Connecting a policy to the features and actions of an environment or a table, which may be in another order."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.state import require_stateless
from xrl_rules.errors import InputError, UnsupportedError, did_you_mean
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import descendants
from xrl_rules.ir.policy import Label, Policy, label_key
from xrl_rules.language.spelling import label_text
from xrl_rules.lowering.controls.definitions import seconds_of
from xrl_rules.lowering.stateless import lower
from xrl_rules.runner.batch import Batch
from xrl_rules.runner.interpreter import Interpreter
from xrl_rules.runner.runner import Runner


class PolicyAdapter:
    """A policy that takes rows of the given `features`, and answers with positions among the given `actions`.

    The policy's features are found by name, or as `feat0`, `feat1`, and so on. Its actions are found by label. If the
    given actions are names, their numbers do too, counted from `first_action`. Raises `InputError` if the policy has a
    feature or an action that is not found, and `UnsupportedError` if it has timers.
    """

    def __init__(
        self, policy: Policy, features: Sequence[Feature], actions: Sequence[Label], first_action: int = 0
    ) -> None:
        if any(seconds_of(node) for node in descendants(policy.root)):
            raise UnsupportedError("this policy has timers, and an environment's steps take no set time")
        self.policy = policy
        self.runner = Runner(policy)
        self._columns = _match_features(policy, features)
        self._action_count = len(actions)
        self._action_positions = _match_actions(policy, actions, first_action)
        self._member_maps = {}
        for index, own in enumerate(policy.features):
            given = features[self._columns[index]]
            if given.members and given.members != own.members:
                self._member_maps[index] = _match_members(own, given)

    @property
    def positions(self) -> list[int]:
        """The position among the given actions of each of the policy's actions."""
        return [self._action_positions[label_key(label)] for label in self.policy.actions]

    def reset(self, seed: int) -> None:
        """Forget the policy's state and seed its random draws, to start an episode."""
        self.runner.reset(seed)

    def act(self, row: NDArray[np.float64]) -> int:
        """Tick the policy on one row, and return the position of its action among the given actions."""
        label = self.runner.act(self.row(row))
        return self._action_positions[label_key(label)]

    def row(self, given: NDArray[np.float64]) -> Any:
        """Convert a row, or rows, to the policy's order of features and its numbering of categories."""
        row = given[..., self._columns]
        for index, member_map in self._member_maps.items():
            row[..., index] = member_map[np.nan_to_num(row[..., index], nan=-1).astype(int)]
        return row

    def probabilities(self, rows: NDArray[np.float64]) -> Any:
        """Return the probability of each of the given actions in each row. The policy must have no state."""
        require_stateless(self.policy, "this measure")
        weights = np.zeros((len(rows), len(self.policy.actions)))
        self._batch.actions(self.row(rows), np.zeros(0, np.int64), "step {}".format, weights=weights)
        return self.to_given_actions(weights / weights.sum(axis=1, keepdims=True))

    @cached_property
    def _batch(self) -> Batch:
        return Batch(self.policy, Interpreter(lower(self.policy)))

    def to_given_actions(self, probabilities: NDArray[np.float64]) -> Any:
        """Rearrange a table with a column for each of the policy's actions to have one for each given action."""
        return probabilities @ np.eye(self._action_count)[self.positions]


def columns_by_name(features: Sequence[Feature]) -> dict[str, int]:
    """Return the position of each feature, by its name and also as `feat0`, `feat1`, and so on."""
    columns = {f"feat{index}": index for index in range(len(features))}
    return columns | {feature.name: index for index, feature in enumerate(features)}


def _match_features(policy: Policy, features: Sequence[Feature]) -> NDArray[np.intp]:
    """Return the position among the given features of each of the policy's features."""
    columns = columns_by_name(features)
    unknown = [feature.name for feature in policy.features if feature.name not in columns]
    if unknown:
        hint = did_you_mean(unknown[0], columns) or f"there are {_short_list([feature.name for feature in features])}"
        raise InputError(f"the policy's feature '{unknown[0]}' is not in the observations; {hint}")
    return np.array([columns[feature.name] for feature in policy.features], np.intp)


def _match_actions(policy: Policy, actions: Sequence[Label], first_action: int) -> dict[Any, int]:
    """Return the position among the given actions for each label that the policy may use, keyed with its type."""
    positions = {label_key(label): index for index, label in enumerate(actions)}
    if not any(type(label) is int for label in actions):
        positions |= {label_key(first_action + index): index for index in range(len(actions))}
    unknown = [label for label in policy.actions if label_key(label) not in positions]
    if unknown:
        known = _short_list([label_text(label) for label in actions])
        raise InputError(f"the policy's action {label_text(unknown[0])} is none of {known}")
    return positions


def _match_members(own: Feature, given: Feature) -> NDArray[np.float64]:
    """Return the policy's number for each category of the given feature, and a last entry for a missing value.

    A category that the policy does not know gets infinity, which the runner refuses.
    """
    numbers = [own.members.index(member) if member in own.members else np.inf for member in given.members]
    return np.array([*numbers, np.nan])


def _short_list(names: list[str]) -> str:
    if len(names) > 20:
        names = [*names[:20], "..."]
    return ", ".join(names)
