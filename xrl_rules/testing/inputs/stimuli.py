"""What a test feeds to a policy in one tick: the observation, and what the tasks and the timers do."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from xrl_rules.ir.features import Feature, Value
from xrl_rules.verification.counterexamples.shrink import Point

OUTCOMES = ("success", "failure", "running")


class Outcomes:
    """A `tasks` function for `Runner.tick` that answers from a script, which lists each task's outcomes call by call.

    The last outcome of a task repeats. A task without any succeeds.

    >>> from xrl_rules.testing import Outcomes
    >>> tasks = Outcomes({"Open": ["running", "failure"]})
    >>> tasks("Open"), tasks("Open"), tasks("Open"), tasks("Drive")
    ('running', 'failure', 'failure', 'success')
    """

    def __init__(self, outcomes: Mapping[str, Sequence[str]]) -> None:
        self.outcomes = outcomes
        self._calls = Counter[str]()

    def __call__(self, name: str) -> str:
        listed = self.outcomes.get(name) or ["success"]
        self._calls[name] += 1
        return listed[min(self._calls[name], len(listed)) - 1]

    def __repr__(self) -> str:
        return f"Outcomes({dict(self.outcomes)})"


@dataclass(frozen=True, slots=True)
class Stimulus:
    """Everything that a test chooses for one tick. Features and keys are given by their positions."""

    inputs: Point  # a number for each feature, before any rounding to float32
    outcomes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of each task, call by call
    expired: frozenset[str] = frozenset()  # the names of the timers that have run out
    kept: frozenset[int] = frozenset()  # the keys that the observation leaves out, and which so keep their values
    writes: Mapping[str, Mapping[int, float]] = field(default_factory=dict)  # the keys that a task sets at each call

    def observation(self, features: Sequence[Feature]) -> dict[str, Value]:
        """Return the inputs as a user would pass them: by name, and without the keys that are kept."""
        return {
            feature.name: user_value(feature, number)
            for at, (feature, number) in enumerate(zip(features, self.inputs, strict=True))
            if at not in self.kept
        }


def user_value(feature: Feature, number: float) -> Value:
    """Return what a user would pass for a number: a bool, an int, a member's name, or None for NaN.

    A float is not rounded, and a number outside the feature's domain stays a number.
    """
    if math.isnan(number):
        return feature.decode(number)
    is_in_domain = feature.whole and feature.contains(number)
    return feature.decode(number) if is_in_domain else number
