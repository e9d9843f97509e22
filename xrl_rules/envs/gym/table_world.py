"""A transition table as a world, so that every engine can prove properties in it.

A tick sees what the previous step gave: the observation, `reward` and `terminated`. The first sees the reset's
observation, with no reward. After the tick that sees `terminated`, nothing changes, except that the reward is 0.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby
from operator import attrgetter, itemgetter

from xrl_rules.envs.gym.binding import REWARD, TERMINATED, Binding
from xrl_rules.envs.gym.probabilities import Draw
from xrl_rules.envs.gym.table import WRITE_A_WORLD, Outcome, Table
from xrl_rules.errors import InputError, LimitError
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.conditions import (
    NO_ACTION,
    ActionIs,
    Compare,
    Condition,
    Constant,
    Flag,
    IsMissing,
    Not,
    Ref,
    Sum,
    all_of,
    any_of,
)
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import INT_MAX
from xrl_rules.ir.nodes import Either
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.terms import term_of
from xrl_rules.ir.world import Change, Distribution, WorldDescription
from xrl_rules.language.printer import domain_text
from xrl_rules.language.spelling import unused_name

MOST_DRAWS = 20_000_000  # states times values of the draw, all of which a search tries

Lookup = Sum | Either
"""A value that depends on whole numbers, as a search tree over them."""


@collector_paused()
def table_world(policy: Policy, binding: Binding, table: Table, draw: Draw) -> tuple[WorldDescription, Policy]:
    """The world of a table, and the policy extended to act in it, as `read_world` gives them for a text.

    The extended policy has every feature of the observation, `reward` and `terminated`, unless it uses their names for
    something else. A tick without an action takes the state out of its range, so that nothing is proved beyond it.
    A table has no missing values, so the world assumes that of each feature which the policy declares `or missing`.
    """
    if len(table.rows) * len(draw.weights) > MOST_DRAWS:
        raise LimitError(
            f"its {len(table.rows):,} states times its {len(draw.weights):,} different cumulative probabilities "
            f"are over {MOST_DRAWS:,}; round the probabilities, or {WRITE_A_WORLD}"
        )
    builder = _TableBuilder(policy, binding, table, draw)
    sensed = {feature.name: builder.sense(feature) for feature in builder.sensed}
    world = WorldDescription(
        name=f"the transition table of {binding.environment.name}",
        states=builder.states,
        inputs=(builder.drawn,),
        start=builder.start(),
        senses=tuple(sensed.items()),
        changes=tuple(builder.changes()),
        assumptions=tuple(Not(IsMissing(Ref(feature.name))) for feature in builder.sensed if feature.missing),
        distributions=(Distribution(builder.drawn.name, draw.weights),),
        shown=tuple(name for name in sensed if binding.columns[name] < binding.reward_column),
    )
    return world, replace(policy, features=(*builder.sensed, *world.states, *world.inputs))


class _TableBuilder:
    """Makes the parts of a table's world. Its states are the table's state, the reward's number, and the end."""

    def __init__(self, policy: Policy, binding: Binding, table: Table, draw: Draw) -> None:
        self._binding = binding
        self._table = table
        self._draw = draw
        self._constant = cache(lambda value: term_of(float(value)))
        given = {outcome.reward for rows in table.rows.values() for row in rows for outcome in row.outcomes}
        self._rewards = [0.0, *sorted(given - {0.0})]

        declarations = policy.features, policy.variables, policy.defines, policy.lets, policy.groups
        taken = {named.name for declared in declarations for named in declared}
        offered = {feature.name: feature for feature in (self._reward_feature(), TERMINATED, *binding.adapter.features)}
        self.sensed = (*policy.features, *(feature for name, feature in offered.items() if name not in taken))
        taken |= offered.keys()
        self._state = Feature(unused_name("table_state", taken), FeatureType.INT, 0, len(table.states) - 1)
        self._reward = Feature(unused_name("table_reward", taken), FeatureType.INT, 0, len(self._rewards) - 1)
        self._ended = Feature(unused_name("table_end", taken), FeatureType.BOOL)
        self.states = self._state, self._reward, self._ended
        self.drawn = Feature(unused_name("table_draw", taken), FeatureType.INT, 0, len(draw.weights) - 1)

    def start(self) -> Condition:
        """The condition that the state is a start, and that no step has been taken."""
        starts = set(self._table.starts)
        is_start = _lookup(self._state, ((at, self._constant(at in starts)) for at in range(len(self._table.states))))
        return all_of([self._holds(is_start), Compare(Ref(self._reward.name), "==", 0.0), self._goes_on])

    def sense(self, feature: Feature) -> Lookup:
        """The value of a feature of the observation, or of `reward` or `terminated`."""
        column = self._binding.columns[feature.name]
        if column == self._binding.terminated_column:
            return term_of(Ref(self._ended.name))
        if column == self._binding.reward_column:
            return self._values(feature, self._reward, dict(enumerate(self._rewards)))
        values = {at: observation[column] for at, observation in self._table.observations.items()}
        return self._values(feature, self._state, values)

    def changes(self) -> Iterator[Change]:
        """For each state of the world and each action, the next value by the table's state and the draw."""
        numbers = {reward: number for number, reward in enumerate(self._rewards)}
        parts: dict[Feature, Callable[[Outcome], int]] = {
            self._state: attrgetter("state"),
            self._reward: lambda outcome: numbers[outcome.reward],
            self._ended: attrgetter("terminated"),
        }
        for state, part in parts.items():
            for action in range(len(self._binding.actions)):
                yield Change(state.name, self._next(action, part), all_of([self._goes_on, ActionIs(action)]))
        yield Change(self._state.name, self._constant(-1), all_of([self._goes_on, ActionIs(NO_ACTION)]))
        yield Change(self._reward.name, self._constant(0), Constant(True))

    @property
    def _goes_on(self) -> Condition:
        return Not(Flag(Ref(self._ended.name)))

    def _reward_feature(self) -> Feature:
        is_whole = all(reward.is_integer() and abs(reward) < INT_MAX / 2 for reward in self._rewards)
        kind = FeatureType.INT if is_whole else FeatureType.FLOAT64
        return replace(REWARD, kind=kind, low=min(self._rewards), high=max(self._rewards))

    def _next(self, action: int, part: Callable[[Outcome], int]) -> Lookup:
        """One part of the outcome of an action."""
        cases = []
        for at, rows in self._table.rows.items():
            outcomes, chances = rows[action]
            values = [self._constant(part(outcome)) for outcome in outcomes]
            cases.append((at, _lookup(self.drawn, zip(self._draw.firsts[chances], values, strict=True))))
        return _lookup(self._state, cases)

    def _values(self, feature: Feature, key: Feature, values: dict[int, float]) -> Lookup:
        """A feature's value for each value of the key. Raises `InputError` if the feature's type cannot hold one."""
        for value in values.values():
            if not math.isfinite(value) or (feature.whole and not value.is_integer()):
                raise InputError(
                    f"it can give {feature.name} = {value}, and the policy declares {domain_text(feature)}"
                )
        if all(feature.stored(value) == at for at, value in values.items()):
            return term_of(Ref(key.name))
        return _lookup(key, ((at, self._constant(feature.stored(value))) for at, value in values.items()))

    def _holds(self, lookup: object) -> Condition:
        """The condition that a lookup of 0 or 1 gives 1. It takes as few tests as the lookup does."""
        if not isinstance(lookup, Either):
            return Constant(lookup == self._constant(1))
        yes = all_of([lookup.test, self._holds(lookup.yes)])
        no = all_of([Not(lookup.test), self._holds(lookup.no)])
        return any_of([yes, no])


def _lookup(key: Feature, cases: Iterable[tuple[int, Lookup]]) -> Lookup:
    """A balanced search tree over a key. Each case has a value, and the key from which that holds, in rising order."""
    runs = [next(run) for _, run in groupby(cases, key=itemgetter(1))]
    ref = Ref(key.name)

    def search(low: int, high: int) -> Lookup:
        if high - low == 1:
            return runs[low][1]
        middle = (low + high) // 2
        return Either(Compare(ref, "<=", runs[middle][0] - 1.0), search(low, middle), search(middle, high))

    return search(0, len(runs))
