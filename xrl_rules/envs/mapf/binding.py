"""Connecting a policy to the path finding game: its features to columns of the observation, its actions to moves."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.state import state_of
from xrl_rules.envs.mapf.sensors import (
    ACTIONS,
    COLUMNS,
    FEATURE_COUNT,
    LAST_ACTION,
    OBSERVATION_SIZES,
    SENSORS,
    Sensing,
)
from xrl_rules.errors import InputError, UnsupportedError, did_you_mean
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.policy import Label, Policy
from xrl_rules.language.spelling import label_text
from xrl_rules.lowering.stateless import HasState, lower, lower_with_last_action
from xrl_rules.runner.batch import Batch
from xrl_rules.runner.interpreter import Interpreter


def action_number(label: Label) -> int:
    """Return the game's number for a policy's action, which is a name such as `north` or a number from 0 to 4.

    Raises `InputError` for any other action.
    """
    if isinstance(label, str) and label.lower() in ACTIONS:
        return ACTIONS.index(label.lower())
    if type(label) in (int, float) and label in range(len(ACTIONS)):
        return int(label)
    raise InputError(f"the action {label_text(label)} is not one of the game's: {', '.join(ACTIONS)}, or 0 to 4")


def feature_column(name: str) -> int:
    """Return the column of the observation that holds the named feature, or raise `InputError` if none does."""
    if name not in COLUMNS:
        spelled_names = (known for known in COLUMNS if not known.startswith("feat"))
        hint = did_you_mean(name, spelled_names) or f"use the game's names, or feat0 to feat{FEATURE_COUNT - 1}"
        raise InputError(f"the feature '{name}' is not in the game's observation; {hint}")
    return COLUMNS[name]


def with_every_sensor(policy: Policy) -> Policy:
    """Return the policy with every feature of the game declared, so that a property can mention any of them."""
    declared = {item.name for item in policy.features + policy.variables}
    declared |= {define.name for define in policy.defines} | {let.name for let in policy.lets}
    undeclared = [replace(SENSORS[index], name=name) for name, index in COLUMNS.items() if name not in declared]
    return replace(policy, features=(*policy.features, *undeclared))


def required_sensing(policy: Policy) -> Sensing:
    """Return the lowest level of sensing that has all the policy's features, and the last action if it has state."""
    columns = [feature_column(feature.name) for feature in policy.features]
    if state_of(policy):
        columns.append(LAST_ACTION)
    last_column = max(columns, default=0)
    return next(level for level, size in OBSERVATION_SIZES.items() if last_column < size)


class BoundPolicy:
    """A policy that decides for many agents at once, from the simulator's observations.

    Its features are found by name, or as `feat0` to `feat244`. Its actions are the game's names or numbers. `sensing`
    is the level that the simulator must provide. Raises `InputError` for a feature or an action that the game lacks,
    and `UnsupportedError` if the policy has any state but `last_action`.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.sensing = required_sensing(policy)
        self.columns = [feature_column(feature.name) for feature in policy.features]
        self._to_game_action = np.array([action_number(label) for label in policy.actions], np.intp)
        try:
            program = lower_with_last_action(policy) if self.sensing else lower(policy)
        except HasState:
            raise UnsupportedError(
                f"agents remember only last_action, and this policy has {state_of(policy)}"
            ) from None
        self._batch = Batch(policy, Interpreter(program), compiled=True)
        # The extra entry at the end is the one that the index NO_ACTION, which is -1, picks.
        self._to_policy_action = np.full(len(ACTIONS) + 1, NO_ACTION, np.float32)
        self._to_policy_action[self._to_game_action] = np.arange(len(policy.actions))
        if self.sensing and len(set(self._to_game_action.tolist())) < len(policy.actions):
            raise InputError("two of the policy's actions stand for the same move")

    def act(self, observations: NDArray[np.float32], draws: NDArray[np.int64]) -> NDArray[np.intp]:
        """Return the game's action for each observation. `draws` has a random 63-bit number for each."""
        return self._to_game_action[self._batch.actions(self._policy_rows(observations), draws, _place_in_errors)]

    def probabilities(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the probability of each of the game's actions for each observation, as [observations, 5]."""
        weights = np.zeros((len(observations), len(self.policy.actions)))
        self._batch.actions(self._policy_rows(observations), np.zeros(0, np.int64), _place_in_errors, weights=weights)
        probabilities: NDArray[np.float32] = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
        return probabilities @ np.eye(len(ACTIONS), dtype=np.float32)[self._to_game_action]

    def _policy_rows(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        """Pick the policy's features in its own order, and then the last action if more than the window is sensed."""
        if self.sensing == Sensing.WINDOW:
            if self.columns == list(range(observations.shape[1])):
                return observations
            return observations.take(self.columns, axis=1)
        if observations.shape[1] < OBSERVATION_SIZES[self.sensing]:
            raise InputError(f"this policy senses more than the window that it was given: {self.sensing.name.lower()}")
        rows = observations.take([*self.columns, LAST_ACTION], axis=1)
        rows[:, -1] = self._to_policy_action[rows[:, -1].astype(np.intp)]
        return rows


def _place_in_errors(_row: int) -> str:
    return "in an episode"
