"""All that is open in one tick: the observation, and what the tasks and the timers do."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from xrl_rules.ir.features import Feature, FeatureType, Value
from xrl_rules.ir.floats import cut32, shortest32
from xrl_rules.verification.counterexamples.shrink import Point

OUTCOMES = ("success", "failure", "running")


class Outcomes:
    """A `tasks` function that gives each task's outcomes call by call. The last repeats; without any it is success."""

    def __init__(self, outcomes: Mapping[str, Sequence[str]]) -> None:
        self.outcomes, self._calls = outcomes, Counter[str]()

    def __call__(self, name: str) -> str:
        listed = self.outcomes.get(name) or OUTCOMES[:1]
        self._calls[name] += 1
        return listed[min(self._calls[name], len(listed)) - 1]

    def __repr__(self) -> str:
        return f"Outcomes({dict(self.outcomes)})"


@dataclass(frozen=True, slots=True)
class Step:
    """`inputs` are as a user would give them, before any rounding. Features go by their positions.

    `kept` has the keys that the observation leaves as they are, and `writes` those that a task sets at each call.
    """

    inputs: Point
    outcomes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    expired: frozenset[str] = frozenset()
    kept: frozenset[int] = frozenset()
    writes: Mapping[str, Mapping[int, float]] = field(default_factory=dict)

    def observation(self, features: Sequence[Feature]) -> dict[str, Value]:
        pairs = enumerate(zip(features, self.inputs, strict=True))
        return {feature.name: given(feature, number) for at, (feature, number) in pairs if at not in self.kept}


def given(feature: Feature, number: float) -> Value:
    """The value that a user would write, exactly. A number that is outside the domain stays a number."""
    if number != number:
        return feature.decode(number)
    fits = feature.whole and feature.least <= number <= feature.most and number.is_integer()
    return feature.decode(number) if fits else number


def last_values(feature: Feature, threshold: float) -> tuple[float, ...]:
    """The largest value that is at most the threshold; for a float32, also the largest that rounds to it."""
    return (shortest32(threshold), cut32(threshold)) if feature.kind is FeatureType.FLOAT32 else (threshold,)


def first_values(feature: Feature, threshold: float) -> tuple[float, ...]:
    """The smallest value that is above the threshold; for a float32, also the smallest that rounds to it."""
    first = feature.above(threshold)
    return (shortest32(first), 0.0 - cut32(-first)) if feature.kind is FeatureType.FLOAT32 else (first,)
