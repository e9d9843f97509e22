"""A world: state, how features follow from it, the start, and how actions change it."""

from dataclasses import dataclass

from xrl_rules.ir.conditions import Condition, Sum
from xrl_rules.ir.features import Feature


@dataclass(frozen=True, slots=True)
class Change:
    """A `next` statement: if the condition `test` holds in one tick, the named state has `value` in the next tick."""

    state: str
    value: Sum
    test: Condition


@dataclass(frozen=True, slots=True)
class WorldDescription:
    """A model of what a policy acts in, for proofs about the two together.

    `start` holds for the states in the first tick. `senses` gives features of the policy in terms of states and inputs.
    Of the `changes` to one state, the first that applies decides; if none does, the state keeps its value.

    Inputs are free in each tick, and so is a feature that is not sensed. A sensed feature that is declared
    `or missing` may be missing in any tick.
    """

    name: str
    states: tuple[Feature, ...]
    inputs: tuple[Feature, ...]
    start: Condition
    senses: tuple[tuple[str, Sum | Condition], ...]
    changes: tuple[Change, ...]
    assumptions: tuple[Condition, ...]

    @property
    def determined(self) -> frozenset[str]:
        """The names of the features whose values the world decides: its states, and the features that are sensed."""
        return frozenset([*(state.name for state in self.states), *(name for name, _ in self.senses)])
