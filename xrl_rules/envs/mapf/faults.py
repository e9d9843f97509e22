"""Spotting in the simulator the faults that the solver says can happen."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from xrl_rules.analysis.specialize import Specializer
from xrl_rules.analysis.usage import reachable_atoms
from xrl_rules.envs.mapf.binding import BoundPolicy, action_number
from xrl_rules.envs.mapf.counterexamples import Detector, Scene, find_scene
from xrl_rules.envs.mapf.episodes import EpisodeStep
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
        """The policy as the simulator runs it, waiting where it gives no action."""
        return BoundPolicy(self._policy) if self._policy.default is not None else self._with_default(WAIT)

    @cached_property
    def _sensing(self) -> Sensing:
        """What the simulator has to sense. A spec may test `last_action` although the policy does not."""
        spec = self._policy.spec
        atoms = reachable_atoms(self._policy, spec.conditions)
        if any(isinstance(atom, LastActionIs) for atom in atoms):
            return max(self.actor.sensing, Sensing.MEMORY)
        return self.actor.sensing

    @cached_property
    def _moving_by_default(self) -> BoundPolicy:
        return self._with_default(WAIT + 1)

    def _with_default(self, number: int) -> BoundPolicy:
        return BoundPolicy(replace(self._policy, default=self._numbers.index(number)))

    def without_action(self, observations: Any) -> Any:
        """For each observation, whether the policy gives no action on it, so that its default matters."""
        if self._policy.default is not None:
            return np.zeros(len(observations), bool)
        return (self.actor.probabilities(observations) != self._moving_by_default.probabilities(observations)).any(
            axis=1
        )

    def _idle(self, step: EpisodeStep) -> Any:
        return self.without_action(step.observations).reshape(step.actions.shape)

    def bumps(self) -> Detector:
        """A detector of agents that ask for an obstacle or the outside."""
        return lambda step: step.outcome.bumps

    def conflicts(self) -> Detector:
        """A detector of agents that collide, in a step in which all give an action."""
        return lambda step: np.where(self._idle(step).any(axis=1, keepdims=True), False, step.outcome.conflicts)

    def holding(self, condition: Condition) -> Detector:
        """A detector of agents in whose tick the condition holds."""
        if any(isinstance(atom, IsAllowed) for atom in reachable_atoms(self._policy, [condition])):
            raise UnsupportedError("the simulator cannot follow a property that tests what is allowed")
        # For each action, a small policy evaluates the condition: it gives its first action just where that holds.
        policy = replace(self._policy, forbids=())
        actions = [*map(self._numbers.index, range(len(MOVES))), NO_ACTION]
        specialized = [Specializer(policy).specialize(condition, action, True) for action in actions]
        evaluators = [BoundPolicy(replace(policy, root=If((When(test, Act(0)),), Act(1)))) for test in specialized]

        def detect(step: EpisodeStep) -> Any:
            holds = [evaluator.probabilities(step.observations)[:, self._numbers[0]] > 0 for evaluator in evaluators]
            taken = np.where(self._idle(step), actions.index(NO_ACTION), step.actions)
            return np.choose(taken.ravel(), holds).reshape(step.actions.shape)

        return detect

    def find(self, candidates: Iterable[Instances], detector: Callable[[], Detector]) -> Scene | None:
        """A small map on which a new `detector()` sees a fault, shrunk from one of the candidates; or None."""
        scene = find_scene(self.actor, self._sensing, candidates, lambda: self._until_idle(detector()))
        if scene is None:
            return None
        *_, last_observations = scene.observations()
        return replace(scene, idle=self.without_action(last_observations))

    def _until_idle(self, detector: Detector) -> Detector:
        """The detector, made to ignore an instance after the step in which one of its agents gave no action."""
        ended: set[int] = set()

        def detect(step: EpisodeStep) -> Any:
            is_real = ~np.isin(step.active, list(ended))
            ended.update(step.active[self._idle(step).any(axis=1)].tolist())
            return np.logical_and(detector(step), is_real[:, None])

        return detect


class LoopDetector:
    """Detects a lone agent that has an earlier observation again, and so is in the same place, before it `meets_aim`.

    With `certain`, a loop must leave nothing to chance. With `moving`, standing still does not count.
    """

    def __init__(self, actor: BoundPolicy, meets_aim: Detector, certain: bool, moving: bool) -> None:
        self.actor = actor
        self.meets_aim = meets_aim
        self.certain = certain
        self.moving = moving
        self._arrived: set[int] = set()
        self._first_seen: dict[tuple[int, bytes], int] = {}  # when each instance first had each observation
        self._latest_first_seen: dict[int, int] = {}  # that time, for each instance's latest observation
        self._last_draw: dict[int, int] = {}  # when each instance last left something to chance

    def __call__(self, step: EpisodeStep) -> Any:
        self._arrived.update(step.active[self.meets_aim(step)[:, 0]].tolist())
        sure = self.actor.probabilities(step.observations).max(axis=1) == 1
        looped = []
        for instance, observation, is_sure in zip(step.active.tolist(), step.observations, sure, strict=True):
            first_seen = self._first_seen.setdefault((instance, observation.tobytes()), step.time)
            has_drawn = self._last_draw.get(instance, -1) >= first_seen
            stood_still = self._latest_first_seen.get(instance) == first_seen
            counts = not (self.certain and has_drawn) and not (self.moving and stood_still)
            looped.append(first_seen < step.time and instance not in self._arrived and counts)
            self._latest_first_seen[instance] = first_seen
            if not is_sure:
                self._last_draw[instance] = step.time
        return np.array(looped)[:, None]
