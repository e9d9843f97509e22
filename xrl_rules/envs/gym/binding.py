"""Connecting a policy, and the world that it is proved in, to the features and actions of a Gymnasium environment."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.usage import without_unused
from xrl_rules.envs.adapter import PolicyAdapter, columns_by_name
from xrl_rules.envs.gym.environment import Environment
from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.features import Feature, FeatureType, Value
from xrl_rules.ir.floats import shortest32
from xrl_rules.ir.nodes import Task, descendants
from xrl_rules.ir.policy import Policy, Spec
from xrl_rules.language.spelling import label_text, value_text

REWARD = Feature("reward", FeatureType.FLOAT64)
TERMINATED = Feature("terminated", FeatureType.BOOL)

Reading = tuple[float, ...]
"""All that a reset or a step gives: a number for each of `Binding.features`."""


class GymAdapter(PolicyAdapter):
    """A policy that takes an environment's rows. Raises `InputError` if it uses other features or actions.

    If the observation is one number that packs several, the policy may also read those digits. `features` has the
    environment's features, and then the digits.
    """

    def __init__(self, policy: Policy, environment: Environment) -> None:
        renamed = environment.named_as(policy)
        digits = {} if renamed.features[0].name in renamed.digits else renamed.digits
        self._bases = tuple(digits.values())
        self.features = (*renamed.features, *(Feature(name, FeatureType.INT, 0, digits[name] - 1) for name in digits))
        super().__init__(_without_outcomes(policy, self.features), self.features, renamed.actions, renamed.first_action)

    def row(self, given: NDArray[np.float64]) -> Any:
        return super().row(self.with_digits(given))

    def with_digits(self, given: NDArray[np.float64]) -> NDArray[np.float64]:
        """Extend a row, or rows, by the digits of the observation, if it has any."""
        if not self._bases:
            return given
        return np.concatenate([given, *np.unravel_index(given.astype(np.intp), self._bases)], axis=-1)


class Binding:
    """What the names in a proof stand for in an environment. A policy is bound just as it is to be evaluated.

    `features` are the observation's, followed by the reward and whether the episode has terminated. `columns` gives
    their positions by name. `actions` has the environment's number for each of the policy's actions.

    Raises `XrlError` if the policy cannot act in the environment.
    """

    def __init__(self, policy: Policy, environment: Environment) -> None:
        if any(isinstance(node, Task) for node in descendants(policy.root)):
            raise UnsupportedError("this policy has tasks, and an environment runs none")
        self.environment = environment
        self.adapter = GymAdapter(policy, environment)
        self.features = (*self.adapter.features, REWARD, TERMINATED)
        self.reward_column = len(self.features) - 2
        self.terminated_column = len(self.features) - 1
        outcomes = {REWARD.name: self.reward_column, TERMINATED.name: self.terminated_column}
        self.columns = outcomes | columns_by_name(self.adapter.features)
        self.actions = [environment.first_action + position for position in self.adapter.positions]

    def read(self, observation: Any, reward: Any = 0.0, terminated: Any = False) -> Reading:
        """Return what a step gave as numbers. A reset gives just an observation."""
        row = self.adapter.with_digits(self.environment.layout.row(observation))
        return (*row.tolist(), reward_number(reward), float(bool(terminated)))

    def act(self, reading: Reading) -> int:
        """Tick the policy, and return the position of its action among its own. Raises `InputError` if it has none."""
        observation = np.array(reading[: len(self.environment.features)])
        return self.adapter.positions.index(self.adapter.act(observation))

    def action_text(self, action: int) -> str:
        """Return the label of the policy's action at this position."""
        return label_text(self.adapter.policy.actions[action])


def reward_number(reward: Any) -> float:
    """Return a reward as a float64. A float32 becomes the decimal that it prints as, so that `reward == 0.1` holds."""
    return shortest32(float(reward)) if isinstance(reward, np.float32) else float(reward)


def value_of(feature: Feature, number: float) -> Value:
    """Return the value that a user would write for a number. One outside the feature's domain stays a number."""
    if feature.contains(number) or math.isnan(number):
        return feature.decode(number)
    return int(number) if number.is_integer() else number


def values_text(features: Sequence[Feature], numbers: Sequence[float]) -> str:
    """Return the values of some features, as in `row = 1, col = 2`."""
    pairs = zip(features, numbers, strict=True)
    return ", ".join(f"{feature.name} = {value_text(value_of(feature, number))}" for feature, number in pairs)


def _without_outcomes(policy: Policy, observed: Sequence[Feature]) -> Policy:
    """Return the policy without the features `reward` and `terminated`, if it declares them just for its spec."""
    outcomes = {REWARD.name, TERMINATED.name} - {feature.name for feature in observed}
    if outcomes.isdisjoint(feature.name for feature in policy.features):
        return policy
    acting = without_unused(replace(policy, spec=Spec()))
    unread = outcomes - {feature.name for feature in acting.features}
    return replace(acting, features=tuple(feature for feature in policy.features if feature.name not in unread))
