"""A world: state, how features follow from it, the start, and how actions change it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from xrl_rules.ir.conditions import Compare, Condition, Flag, Not, Sum, conjuncts
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Either


@dataclass(frozen=True, slots=True)
class Change:
    """A `next` statement: if the condition `test` holds in one tick, the named state has `value` in the next tick."""

    state: str
    value: Sum | Either
    test: Condition


@dataclass(frozen=True, slots=True)
class Distribution:
    """How the named input is drawn: with one whole weight above 0 for each of its values, or uniformly if none."""

    name: str
    weights: tuple[int, ...] = ()


def whole_weights(weights: Sequence[Fraction]) -> tuple[int, ...]:
    """The smallest whole numbers that are in the same proportions as these weights."""
    scale = math.lcm(*(weight.denominator for weight in weights))
    whole = [int(weight * scale) for weight in weights]
    common = math.gcd(*whole)
    return tuple(weight // common for weight in whole)


@dataclass(frozen=True, slots=True)
class WorldDescription:
    """A model of what a policy acts in, for proofs about the two together.

    `start` holds for the states in the first tick. `senses` gives features of the policy in terms of states and inputs.
    Of the `changes` to one state, the first that applies decides; if none does, the state keeps its value.

    Inputs are free in each tick, and so is a feature that is not sensed. A sensed feature that is declared
    `or missing` may be missing in any tick. An input that has one of the `distributions` is drawn afresh in each tick,
    which matters only to a chance.
    """

    name: str
    states: tuple[Feature, ...]
    inputs: tuple[Feature, ...]
    start: Condition
    senses: tuple[tuple[str, Sum | Either | Condition], ...]
    changes: tuple[Change, ...]
    assumptions: tuple[Condition, ...]
    distributions: tuple[Distribution, ...] = ()
    shown: tuple[str, ...] = ()  # the features by which users know the state, if they have not named it themselves

    @property
    def determined(self) -> frozenset[str]:
        """The names of the features whose values the world decides: its states, and the features that are sensed."""
        return frozenset([*(state.name for state in self.states), *(name for name, _ in self.senses)])

    @property
    def names(self) -> frozenset[str]:
        """The names of the world's own states and inputs."""
        return frozenset(declared.name for declared in self.states + self.inputs)

    def start_range(self, state: Feature) -> tuple[float, float]:
        """Bounds on the first value of a state, from those parts of `start` that bound it alone. They never cross."""
        least = state.least
        most = state.most
        for part in conjuncts(self.start):
            match part:
                case Compare(ref, operator, value) if ref.name == state.name:
                    if operator in ("==", ">=", ">"):
                        lowest = state.above(value if operator == ">" else state.below(value))
                        least = max(least, min(lowest, most))
                    if operator in ("==", "<=", "<"):
                        highest = state.below(value) if operator == "<" else state.floor(value)
                        most = min(most, max(highest, least))
                case Not(Flag(ref)) if ref.name == state.name:
                    most = least
        return least, most
