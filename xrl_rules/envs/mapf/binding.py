"""A policy wired to the observation and the actions of the game."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.sensors import ACTIONS, COLUMNS, FEATURES, WIDTH
from xrl_rules.errors import InputError, did_you_mean
from xrl_rules.ir.policy import Label, Policy
from xrl_rules.ir.timing import require_stateless
from xrl_rules.language.spelling import label_text
from xrl_rules.lowering.lower import lower
from xrl_rules.runner.batch import Batch
from xrl_rules.runner.machine import Machine


def action_number(label: Label) -> int:
    if isinstance(label, str) and label.lower() in ACTIONS:
        return ACTIONS.index(label.lower())
    if type(label) in (int, float) and label in range(len(ACTIONS)):
        return int(label)
    raise InputError(f"the action {label_text(label)} is not one of the game's: {', '.join(ACTIONS)}, or 0 to 4")


def column(name: str) -> int:
    if name not in COLUMNS:
        hint = did_you_mean(name, (f.name for f in FEATURES)) or f"use the game's names, or feat0 to feat{WIDTH - 1}"
        raise InputError(f"the feature '{name}' is not in the game's observation; {hint}")
    return COLUMNS[name]


class BoundPolicy:
    """Features are found by name, or as `feat0` to `feat244`. Actions are the game's names or numbers."""

    def __init__(self, policy: Policy) -> None:
        require_stateless(policy, "the path finding world")
        self.policy = policy
        self.columns = [column(feature.name) for feature in policy.features]
        self._numbers = np.array([action_number(label) for label in policy.actions], np.intp)
        self._batch = Batch(policy, Machine(lower(policy)), compiled=True)

    def act(self, observations: NDArray[np.float32], draws: NDArray[np.int64]) -> NDArray[np.intp]:
        return self._numbers[self._batch.actions(self._rows(observations), draws, _place)]

    def probabilities(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        weights = np.zeros((len(observations), len(self._numbers)))
        self._batch.actions(self._rows(observations), np.zeros(0, np.int64), _place, weights=weights)
        chances: NDArray[np.float32] = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
        return chances @ np.eye(len(ACTIONS), dtype=np.float32)[self._numbers]

    def _rows(self, observations: NDArray[np.float32]) -> Any:
        return observations if self.columns == list(range(WIDTH)) else observations.take(self.columns, axis=1)


def _place(_row: int) -> str:
    return "in an episode"
