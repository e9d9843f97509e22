"""A policy wired to the observation and the actions of the game."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.state import state_of
from xrl_rules.envs.mapf.sensors import ACTIONS, COLUMNS, LAST_ACTION, SENSORS, WIDTH, WIDTHS, Sensing
from xrl_rules.errors import InputError, UnsupportedError, did_you_mean
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.policy import Label, Policy
from xrl_rules.language.spelling import label_text
from xrl_rules.lowering.stateless import HasState, lower, lower_remembering
from xrl_rules.runner.batch import Batch
from xrl_rules.runner.interpreter import Interpreter


def action_number(label: Label) -> int:
    if isinstance(label, str) and label.lower() in ACTIONS:
        return ACTIONS.index(label.lower())
    if type(label) in (int, float) and label in range(len(ACTIONS)):
        return int(label)
    raise InputError(f"the action {label_text(label)} is not one of the game's: {', '.join(ACTIONS)}, or 0 to 4")


def column(name: str) -> int:
    if name not in COLUMNS:
        hint = (
            did_you_mean(name, (known for known in COLUMNS if not known.startswith("feat")))
            or f"use the game's names, or feat0 to feat{WIDTH - 1}"
        )
        raise InputError(f"the feature '{name}' is not in the game's observation; {hint}")
    return COLUMNS[name]


def with_every_sensor(policy: Policy) -> Policy:
    """The policy with all the game's names declared, so that a spec can speak of any."""
    taken = {item.name for item in policy.features + policy.variables} | {define.name for define in policy.defines}
    more = (replace(SENSORS[at], name=name) for name, at in COLUMNS.items() if name not in taken)
    return replace(policy, features=(*policy.features, *more))


def sensing_of(policy: Policy) -> Sensing:
    """The least that gives the policy all that it declares."""
    furthest = max([column(feature.name) for feature in policy.features] + [LAST_ACTION * bool(state_of(policy))])
    return next(level for level, width in WIDTHS.items() if furthest < width)


class BoundPolicy:
    """Features are found by name, or as `feat0` to `feat244`. Actions are the game's names or numbers."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self.sensing = policy, sensing_of(policy)
        self.columns = [column(feature.name) for feature in policy.features]
        self._numbers = np.array([action_number(label) for label in policy.actions], np.intp)
        try:
            program = lower_remembering(policy) if self.sensing else lower(policy)
        except HasState:
            raise UnsupportedError(
                f"agents remember only last_action, and this policy has {state_of(policy)}"
            ) from None
        self._batch = Batch(policy, Interpreter(program), compiled=True)
        self._positions = np.full(len(ACTIONS) + 1, NO_ACTION, np.float32)  # of the game's actions, and of none
        self._positions[self._numbers] = np.arange(len(self._numbers))
        if self.sensing and len(set(self._numbers.tolist())) < len(self._numbers):
            raise InputError("two of the policy's actions stand for the same move")

    def act(self, observations: NDArray[np.float32], draws: NDArray[np.int64]) -> NDArray[np.intp]:
        return self._numbers[self._batch.actions(self._rows(observations), draws, _place)]

    def probabilities(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        weights = np.zeros((len(observations), len(self._numbers)))
        self._batch.actions(self._rows(observations), np.zeros(0, np.int64), _place, weights=weights)
        chances: NDArray[np.float32] = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
        return chances @ np.eye(len(ACTIONS), dtype=np.float32)[self._numbers]

    def _rows(self, observations: NDArray[np.float32]) -> Any:
        if not self.sensing:
            whole = self.columns == list(range(observations.shape[1]))
            return observations if whole else observations.take(self.columns, axis=1)
        if observations.shape[1] < WIDTHS[self.sensing]:
            raise InputError(f"this policy senses more than the window that it was given: {self.sensing.name.lower()}")
        rows = observations.take([*self.columns, LAST_ACTION], axis=1)
        rows[:, -1] = self._positions[rows[:, -1].astype(np.intp)]
        return rows


def _place(_row: int) -> str:
    return "in an episode"
