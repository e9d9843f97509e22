"""Following an environment's episodes in a finite world, by keeping every state that fits what has been observed."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from xrl_rules.analysis.state import is_about_states, spans_ticks, state_of
from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.envs.gym.binding import Binding, Reading, values_text
from xrl_rules.errors import LimitError
from xrl_rules.ir.conditions import TRUE, Condition, Sum
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Either, parts_of
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.world import WorldDescription
from xrl_rules.lowering.stateful import lower_stateful
from xrl_rules.runner.stepper import State, Stepper, no_outside

MOST_CASES = 100_000  # of hidden states times inputs, in one tick
MOST_WORK = 300_000  # ticks of the world, after which a test stops

Observed = tuple[float, ...]
"""The values of those features, states and inputs that the environment shows."""


class StateSet(NamedTuple):
    """The belief in a finite world: the states that a tick can begin in, and what it observes."""

    states: frozenset[State]
    observed: Observed


class _Case(NamedTuple):
    """A value for each input, the values of the free ones among them, and the chance of those that are drawn."""

    values: tuple[int, ...]
    free: tuple[int, ...]
    chance: float


class _Successor(NamedTuple):
    """One way for a tick to go: its free inputs, the chance of its draws, and how it ends."""

    free: tuple[float, ...]
    chance: float
    state: State
    true_conditions: list[int]


class FiniteTracker:
    """A `Tracker` that tries every value of the world's inputs. `policy` declares the world's states and inputs.

    Whatever has the name of one of the environment's values is compared with that value. `knows_chances` says whether
    the world's weights can be tested: observing a tick must say nothing of its draws, and no assumption narrow them.
    """

    name = "the world"

    def __init__(
        self,
        policy: Policy,
        world: WorldDescription,
        assumed: Condition,
        binding: Binding,
        watched: Sequence[Condition] = (),
    ) -> None:
        self._world = world
        self._stepper = Stepper(lower_stateful(policy, watched, assumed, world=world))
        self._slots = {feature.name: slot for slot, feature in enumerate(policy.features)}
        self._columns = binding.columns
        self._actions = range(len(policy.actions))
        self.compared = [feature for feature in policy.features if feature.name in binding.columns]
        self._inputs = [feature for feature in world.inputs if feature not in self.compared]
        self._draws = list(_input_cases(self._inputs, world))
        tests = [assumed, world.start, *watched, *(change.test for change in world.changes)]
        self._has_memory = bool(state_of(policy)) or spans_ticks(policy, tests)
        self._work = 0

        shown = FreeVariables(policy, _read_by_senses(world)).features | {feature.name for feature in self.compared}
        hides_draws = shown.isdisjoint(distribution.name for distribution in world.distributions)
        self.knows_chances = hides_draws and assumed == TRUE and is_about_states(policy, world.start, world)

        self._observe = cache(self._observed_in)
        self._start = cache(self._start_with)
        self._begun = cache(self._begin)
        self._successors = cache(self._finish)
        self._fits = cache(self._has_tick)

    @property
    def is_exhausted(self) -> bool:
        return self._work > MOST_WORK

    def start(self, reading: Reading) -> StateSet | None:
        return self._start(self._observe(reading))

    def step(self, belief: Any, action: int, reading: Reading) -> StateSet | None:
        return self._fitting({after.state for after in self._after(belief, action)}, self._observe(reading))

    def chance(self, belief: Any, action: int, reading: Reading) -> float:
        if not self.knows_chances:
            return 1.0
        observed = self._observe(reading)
        chances: defaultdict[object, float] = defaultdict(float)
        for state in belief.states:
            for after in self._successors(state, belief.observed, action):
                if self._fits(after.state, observed):
                    chances[state, after.free] += after.chance
        return max(chances.values())

    def expected(self, belief: Any, action: int, reading: Reading) -> list[str]:
        states = {after.state for after in self._after(belief, action)}
        possible = sorted({sensed for state in states for sensed in self._possible(state, self._observe(reading))})
        texts = [values_text(self.compared, observed) for observed in possible]
        return [text if text != self.text(reading) else "ticks that meet its assumptions" for text in texts]

    def text(self, reading: Reading) -> str:
        return values_text(self.compared, self._observe(reading)) or "an observation"

    def goes_on(self, belief: Any) -> bool:
        """Whether some action can lead to another observation than this tick's."""
        states = {after.state for action in self._actions for after in self._after(belief, action)}
        return any(self._possible(state, belief.observed) - {belief.observed} for state in states)

    def can_hold(self, belief: StateSet) -> bool:
        """Whether a watched condition can hold in this tick, with some action."""
        return any(after.true_conditions for action in self._actions for after in self._after(belief, action))

    def can_hold_later(self, belief: StateSet) -> bool:
        """Whether some actions can lead to a tick in which a watched condition holds, or that is too much to search."""
        pending = [belief]
        seen: set[State] = set()
        while pending and not self.is_exhausted:
            current = pending.pop()
            if self.can_hold(current):
                return True
            states = {after.state for action in self._actions for after in self._after(current, action)} - seen
            seen |= states
            for state in states:
                pending += (StateSet(frozenset([state]), sensed) for sensed in self._possible(state, current.observed))
        return bool(pending)

    def _possible(self, state: State, observed: Observed) -> set[Observed]:
        """The observations that a state can give. Features that are not sensed keep the given values."""
        ticks = self._sense(state, observed)
        return {tuple(slots[self._slots[feature.name]] for feature in self.compared) for _, slots in ticks}

    def _observed_in(self, reading: Reading) -> Observed:
        values = (feature.stored(reading[self._columns[feature.name]]) for feature in self.compared)
        return tuple(math.nan if math.isnan(value) else value for value in values)  # one NaN, which equals itself

    def _start_with(self, observed: Observed) -> StateSet | None:
        hidden = [state for state in self._world.states if state not in self.compared]
        domains = [_values(*self._world.start_range(state)) for state in hidden]
        _require_few(math.prod(map(len, domains)) * len(self._draws))
        starts = (self._with(self._stepper.initial, hidden, values) for values in product(*domains))
        return self._fitting(map(tuple, starts), observed)

    def _fitting(self, states: Iterable[State], observed: Observed) -> StateSet | None:
        fitting = frozenset(state for state in states if self._fits(state, observed))
        _require_few(len(fitting) * len(self._draws))
        return StateSet(fitting, observed) if fitting else None

    def _after(self, belief: StateSet, action: int) -> list[_Successor]:
        successors = [after for state in belief.states for after in self._successors(state, belief.observed, action)]
        self._work += len(successors) // 20  # looking one up takes a small part of the time of a tick
        return successors

    def _has_tick(self, state: State, observed: Observed) -> bool:
        """Whether the world has a tick that begins in this state, gives this observation and meets the assumptions."""
        return any(self._successors(state, observed, action) for action in self._actions)

    def _begin(self, state: State, observed: Observed) -> list[tuple[_Case, list[float]]]:
        """The inputs with which a state gives this observation, each with the slots that the policy is ticked on."""
        pairs = list(zip(self.compared, observed, strict=True))
        if not all(feature.missing if value is math.nan else feature.contains(value) for feature, value in pairs):
            return []
        present = [(self._slots[feature.name], value) for feature, value in pairs if value is not math.nan]
        sensed = self._sense(state, observed)
        return [(case, slots) for case, slots in sensed if all(slots[slot] == value for slot, value in present)]

    def _sense(self, state: State, observed: Observed) -> Iterator[tuple[_Case, list[float]]]:
        given = self._with(state, self.compared, observed)
        for case in self._draws:
            self._work += 1
            slots = self._with(given, self._inputs, case.values)
            if self._stepper.sense(slots):
                yield case, slots

    def _finish(self, state: State, observed: Observed, action: int) -> list[_Successor]:
        successors = []
        for case, sensed in self._begun(state, observed):
            self._work += 1
            slots = sensed.copy()
            if self._has_memory:
                self._stepper.tick(slots, no_outside)
            after, is_admitted, true_conditions = self._stepper.finish(
                slots, sensed[: self._stepper.system.input_count], action
            )
            if is_admitted:
                after = after if self._has_memory else self._stepper.with_last_action(after, 0)
                successors.append(_Successor(case.free, case.chance, after, true_conditions))
        return successors

    def _with(self, slots: Sequence[float], features: Sequence[Feature], values: Sequence[float]) -> list[float]:
        changed = list(slots)
        for feature, value in zip(features, values, strict=True):
            changed[self._slots[feature.name]] = float(value)
        return changed


def _input_cases(inputs: Sequence[Feature], world: WorldDescription) -> Iterator[_Case]:
    domains = [_values(feature.least, feature.most) for feature in inputs]
    _require_few(math.prod(map(len, domains)))
    weights = {distribution.name: distribution.weights for distribution in world.distributions}
    totals = {name: sum(listed) for name, listed in weights.items()}
    for values in product(*domains):
        free = []
        chance = 1.0
        for feature, domain, value in zip(inputs, domains, values, strict=True):
            if feature.name not in weights:
                free.append(value)
            elif weights[feature.name]:
                chance *= weights[feature.name][domain.index(value)] / totals[feature.name]
            else:
                chance /= len(domain)
        yield _Case(values, tuple(free), chance)


def _read_by_senses(world: WorldDescription) -> Iterator[Condition | Sum]:
    """Every term and condition in the world's `sense` statements."""
    for _, value in world.senses:
        if not isinstance(value, Sum | Either):
            yield value
            continue
        for part in parts_of(value):
            if isinstance(part, Sum | Either):
                yield part.test if isinstance(part, Either) else part


def _values(least: float, most: float) -> range:
    return range(int(least), int(most) + 1)


def _require_few(cases: int) -> None:
    if cases > MOST_CASES:
        raise LimitError(
            f"the world cannot be tested: in one tick, its inputs and the states that the environment does not show "
            f"have over {MOST_CASES:,} combinations; narrow its start or its inputs, or leave out the environment"
        )
