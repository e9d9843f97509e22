"""Spotting in the simulator the faults that the solver says can happen."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from xrl_rules.analysis.specialize import Given
from xrl_rules.analysis.usage import reached_atoms
from xrl_rules.envs.mapf.binding import BoundPolicy, action_number
from xrl_rules.envs.mapf.counterexamples import Fault, Scene, find_scene
from xrl_rules.envs.mapf.episodes import Step
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.sensors import MOVES, WAIT, Sensing
from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.conditions import NO_ACTION, Condition, IsAllowed, LastActionIs
from xrl_rules.ir.nodes import Act, If, When
from xrl_rules.ir.policy import Policy


class Fleet:
    """Agents that all run one policy in the simulator.

    The game has no step in which an agent gives no action. Here such an agent waits, so that the step can be shown,
    and no fault after that step counts.
    """

    def __init__(self, policy: Policy) -> None:
        own = [action_number(label) for label in policy.actions]
        others = [number for number in range(len(MOVES)) if number not in own]
        self._policy = replace(policy, actions=(*policy.actions, *others))  # it has all of the game's actions
        self._numbers = own + others

    @cached_property
    def actor(self) -> BoundPolicy:
        return BoundPolicy(self._policy) if self._policy.default is not None else self._by_default(WAIT)

    @cached_property
    def _sensing(self) -> Sensing:
        """What the simulator has to sense. A spec may test `last_action` although the policy does not."""
        spec = self._policy.spec
        atoms = reached_atoms(self._policy, [*spec.assumptions, *(claim.test for claim in spec.properties)])
        if any(isinstance(atom, LastActionIs) for atom in atoms):
            return max(self.actor.sensing, Sensing.MEMORY)
        return self.actor.sensing

    @cached_property
    def _restless(self) -> BoundPolicy:
        return self._by_default(WAIT + 1)

    def _by_default(self, number: int) -> BoundPolicy:
        return BoundPolicy(replace(self._policy, default=self._numbers.index(number)))

    def without_action(self, observations: Any) -> Any:
        """For each observation, whether the policy gives no action on it. Only then does a default matter."""
        if self._policy.default is not None:
            return np.zeros(len(observations), bool)
        return (self.actor.probabilities(observations) != self._restless.probabilities(observations)).any(axis=1)

    def _idle(self, step: Step) -> Any:
        return self.without_action(step.observations).reshape(step.actions.shape)

    def bumps(self) -> Fault:
        return lambda step: step.outcome.bumps

    def conflicts(self) -> Fault:
        return lambda step: np.where(self._idle(step).any(axis=1, keepdims=True), False, step.outcome.conflicts)

    def holding(self, test: Condition) -> Fault:
        """Who meets the test in a step. For each action, a policy tells that by choosing between two of its own."""
        if any(isinstance(atom, IsAllowed) for atom in reached_atoms(self._policy, [test])):
            raise UnsupportedError("the simulator cannot follow a property that tests what is allowed")
        policy = replace(self._policy, forbids=())
        actions = [*map(self._numbers.index, range(len(MOVES))), NO_ACTION]
        tests = (Given(policy).test(test, action, True) for action in actions)
        tellers = [BoundPolicy(replace(policy, root=If((When(given, Act(0)),), Act(1)))) for given in tests]

        def fault(step: Step) -> Any:
            rows = [teller.probabilities(step.observations)[:, self._numbers[0]] > 0 for teller in tellers]
            given = np.where(self._idle(step), actions.index(NO_ACTION), step.actions)
            return np.choose(given.ravel(), rows).reshape(step.actions.shape)

        return fault

    def find(self, candidates: Iterable[Instances], fault: Callable[[], Fault]) -> Scene | None:
        """A small map that shows the fault, starting from the first of the candidates that does."""
        scene = find_scene(self.actor, self._sensing, candidates, lambda: self._until_idle(fault()))
        if scene is None:
            return None
        *_, last_observations = scene.observations()
        return replace(scene, idle=self.without_action(last_observations))

    def _until_idle(self, fault: Fault) -> Fault:
        ended: set[int] = set()

        def counted(step: Step) -> Any:
            is_real = ~np.isin(step.active, list(ended))
            ended.update(step.active[self._idle(step).any(axis=1)].tolist())
            return np.logical_and(fault(step), is_real[:, None])

        return counted


class Loops:
    """An agent that has never met its aim has an observation again, and so is in the same place."""

    def __init__(self, actor: BoundPolicy, met: Fault, certain: bool, moving: bool) -> None:
        self.actor, self.met, self.certain, self.moving = actor, met, certain, moving
        self.last: dict[int, int] = {}  # when each instance first had its latest observation
        self.seen: dict[tuple[int, bytes], int] = {}
        self.done: set[int] = set()
        self.drew: dict[int, int] = {}  # when each instance last left something to chance

    def __call__(self, step: Step) -> Any:
        looped, sure = [], self.actor.probabilities(step.observations).max(axis=1) == 1
        self.done.update(step.active[self.met(step)[:, 0]].tolist())
        for at, row, is_sure in zip(step.active.tolist(), step.observations, sure, strict=True):
            first = self.seen.setdefault((at, row.tobytes()), step.time)
            dull = (self.certain and self.drew.get(at, -1) >= first) or (self.moving and self.last.get(at) == first)
            looped.append(first < step.time and at not in self.done and not dull)
            self.last[at] = first
            self.drew[at] = self.drew.get(at, -1) if is_sure else step.time
        return np.array(looped)[:, None]
