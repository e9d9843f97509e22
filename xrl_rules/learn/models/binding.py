"""A policy wired to someone else's features and actions."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.state import require_stateless
from xrl_rules.errors import InputError, UnsupportedError, did_you_mean
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import descendants
from xrl_rules.ir.policy import Label, Policy, typed
from xrl_rules.language.spelling import label_text
from xrl_rules.lowering.controls.definitions import seconds_of
from xrl_rules.lowering.stateless import lower
from xrl_rules.runner.batch import Batch
from xrl_rules.runner.interpreter import Interpreter
from xrl_rules.runner.runner import Runner


class Player:
    """Features are found by name, or as `feat0`, `feat1`, ...

    Actions are the given labels. If those are names, the actions' numbers do too; they count from `first_action`.
    """

    def __init__(
        self, policy: Policy, features: Sequence[Feature], actions: Sequence[Label], first_action: int = 0
    ) -> None:
        if any(seconds_of(node) for node in descendants(policy.root)):
            raise UnsupportedError("this policy has timers, and an environment's steps take no set time")
        self.policy, self.runner, self._count = policy, Runner(policy), len(actions)
        columns = {f"feat{at}": at for at in range(len(features))} | {f.name: at for at, f in enumerate(features)}
        for name in (feature.name for feature in policy.features if feature.name not in columns):
            hint = did_you_mean(name, columns) or f"there are {_listed([feature.name for feature in features])}"
            raise InputError(f"the policy's feature '{name}' is not in the observations; {hint}")
        self.columns = np.array([columns[feature.name] for feature in policy.features], np.intp)
        self._positions = {typed(label): at for at, label in enumerate(actions)}
        if not any(type(label) is int for label in actions):
            self._positions |= {typed(first_action + at): at for at in range(len(actions))}
        for label in (label for label in policy.actions if typed(label) not in self._positions):
            raise InputError(
                f"the policy's action {label_text(label)} is none of {_listed(list(map(label_text, actions)))}"
            )
        self._members = [
            (at, np.array([own.members.index(m) if m in own.members else np.inf for m in theirs.members] + [np.nan]))
            for at, own in enumerate(policy.features)
            if (theirs := features[self.columns[at]]).members not in ((), own.members)
        ]

    def start(self, seed: int) -> None:
        self.runner.reset(seed)

    def row(self, given: NDArray[np.float64]) -> Any:
        """A row, or rows, in the policy's order, and with its numbers for the members of enumerations."""
        row = given[..., self.columns]
        for at, numbers in self._members:
            row[..., at] = numbers[np.nan_to_num(row[..., at], nan=-1).astype(int)]
        return row

    def probabilities(self, rows: NDArray[np.float64]) -> Any:
        """The chance of each action in each row, for a policy without state."""
        require_stateless(self.policy, "this measure")
        weights = np.zeros((len(rows), len(self.policy.actions)))
        self._batch.actions(self.row(rows), np.zeros(0, np.int64), "step {}".format, weights=weights)
        return self.placed(weights / weights.sum(axis=1, keepdims=True))

    @cached_property
    def _batch(self) -> Batch:
        return Batch(self.policy, Interpreter(lower(self.policy)))

    def placed(self, chances: NDArray[np.float64]) -> Any:
        """From a column for each of the policy's actions to one for each of the given ones."""
        return chances @ np.eye(self._count)[[self._positions[typed(label)] for label in self.policy.actions]]

    def act(self, row: NDArray[np.float64]) -> int:
        return self._positions[typed(self.runner.act(self.row(row)))]


def _listed(names: list[str]) -> str:
    return ", ".join(names[:20]) + ", ..." * (len(names) > 20)
