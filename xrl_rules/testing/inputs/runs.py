"""The runs that a subject is tried on. Each starts after a reset."""

import math
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import cycle, islice
from random import Random

from xrl_rules.ir.features import OTHER, Feature
from xrl_rules.lowering.stateless import HasState
from xrl_rules.runner.interpreter import REFUSED, accepted
from xrl_rules.testing.inputs.boundaries import Boundaries
from xrl_rules.testing.inputs.steering import ATTEMPTS, Steering
from xrl_rules.testing.inputs.steps import Step
from xrl_rules.testing.reference import Model
from xrl_rules.verification.engines.boxes import NeedsSolver

Run = list[Step]
LENGTHS = (4, 8, 16, 32, 64)


def boundary_runs(model: Model) -> Iterator[Run]:
    """For a policy without state. Runs have several ticks, so that a random choice meets several draws."""
    steps = _boundary_steps(model)
    while run := list(islice(steps, LENGTHS[-1])):
        yield run


def _boundary_steps(model: Model) -> Iterator[Step]:
    with suppress(HasState, NeedsSolver):  # steered runs take over
        yield from map(Step, Boundaries(model.policy).points())


def steered_runs(model: Model, ticks: int, random: Random, *, keeps: bool, writes: bool) -> Iterator[Run]:
    """About `ticks` steps in all. The goals take turns, and each lasts a few ticks, as state may stand in its way."""
    steering = Steering(copy(model), keeps=keeps, writes=writes)
    goals = cycle(random.sample(steering.goals, len(steering.goals)))
    patience = 0.6 if len(model.timed.state) > 1 else 0.0
    while ticks > 0:
        steering.model.reset()
        run, goal = Run(), next(goals)
        for _ in range(min(random.choice(LENGTHS), ticks)):
            goal = goal if random.random() < patience else next(goals)
            if (step := advance(steering, random, goal if random.random() < 0.8 else None)) is None:
                break
            run.append(step)
        ticks -= len(run) or ATTEMPTS
        yield run


def advance(steering: Steering, random: Random, goal: int | None) -> Step | None:
    """A step that meets the assumptions, already taken by the model; None if none was found."""
    model = steering.model
    before = model.values, model.ticks
    for _ in range(ATTEMPTS):
        step, model.values = steering.step(random, goal), list(before[0])
        expected = model.tick(step)
        if expected.status != REFUSED and model.judge(expected.action) is not None:
            return step
        (model.values, model.ticks), goal = before, None
    return None


def spoiled(run: Run, features: tuple[Feature, ...], random: Random) -> Run:
    """The start of a run, with one more tick that has values outside their domains. Those after it show any trace."""
    at = random.randrange(min(len(run), 4))
    step = run[at]
    share = random.choice([1.0, 0.5, 1 / len(features)])
    pairs = zip(features, step.inputs, strict=True)
    inputs = [random.choice(_unfit(feature)) if random.random() < share else value for feature, value in pairs]
    return [*run[:at], replace(step, inputs=inputs), *run[at : at + 3]]


def _unfit(feature: Feature) -> list[float]:
    """Any value fits a member that stands for all others, so such a feature can only be missing."""
    least, most = accepted(feature)
    beyond = [math.nextafter(least, -math.inf), math.nextafter(most, math.inf), *[least + 0.5] * feature.whole]
    return [math.nan] if OTHER in feature.members else [math.nan, *beyond]
