"""The runs that a subject is tried on. A run is a list of ticks that starts after a reset."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import cycle, islice
from random import Random

from xrl_rules.ir.features import Feature
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.stateless import HasState
from xrl_rules.testing.inputs.boundaries import Boundaries
from xrl_rules.testing.inputs.steering import ATTEMPTS, Steering
from xrl_rules.testing.inputs.stimuli import Stimulus
from xrl_rules.testing.inputs.values import invalid_values
from xrl_rules.testing.reference import Model
from xrl_rules.verification.engines.boxes import NeedsSolver

RUN_LENGTHS = (4, 8, 16, 32, 64)
KEEP_GOAL_CHANCE = 0.6  # with state, which may stand in the way of a goal for some ticks
AIM_CHANCE = 0.8  # the other ticks have no goal


def boundary_ticks(policy: Policy) -> Iterator[Stimulus]:
    """Yield ticks in each leaf and at each threshold. There are none with state, and they stop at the first sum."""
    with suppress(HasState, NeedsSolver):  # steered runs cover the rest
        yield from map(Stimulus, Boundaries(policy).points())


def boundary_runs(policy: Policy) -> Iterator[list[Stimulus]]:
    """Yield the boundary ticks in runs. Runs are long, so that a random choice meets different draws."""
    # A tick outside the assumptions ends its run, and would take the later ticks with it.
    length = 1 if policy.spec.assumptions else max(RUN_LENGTHS)
    ticks = boundary_ticks(policy)
    while run := list(islice(ticks, length)):
        yield run


def steered_runs(model: Model, ticks: int, random: Random, *, keeps: bool, writes: bool) -> Iterator[list[Stimulus]]:
    """Yield random runs of about `ticks` ticks in all, which aim at each test, leaf and task of the policy in turn.

    With `keeps` an observation may leave keys out, and with `writes` tasks may set keys. A run is empty if no first
    tick was found that meets the assumptions. The model is left as it is.
    """
    steering = Steering(copy(model), keeps=keeps, writes=writes)
    goals = cycle(random.sample(steering.goals, len(steering.goals)))
    keep_goal_chance = KEEP_GOAL_CHANCE if len(model.system.initial_state) > 1 else 0.0
    while ticks > 0:
        steering.model.reset()
        run: list[Stimulus] = []
        goal = next(goals)
        for _ in range(min(random.choice(RUN_LENGTHS), ticks)):
            if random.random() >= keep_goal_chance:
                goal = next(goals)
            step = steering.advance(random, goal if random.random() < AIM_CHANCE else None)
            if step is None:
                break
            run.append(step)
        ticks -= len(run) or ATTEMPTS
        yield run


def with_invalid_tick(run: list[Stimulus], features: tuple[Feature, ...], random: Random) -> list[Stimulus]:
    """Return the start of a run, with an extra tick whose values may be outside their domains.

    A few valid ticks follow it, to show whether the refused tick has changed the subject's state.
    """
    at = random.randrange(min(len(run), 4))
    invalid_share = random.choice([1.0, 0.5, 1 / len(features)])
    inputs = [
        random.choice(invalid_values(feature)) if random.random() < invalid_share else value
        for feature, value in zip(features, run[at].inputs, strict=True)
    ]
    return [*run[:at], replace(run[at], inputs=inputs), *run[at : at + 3]]
