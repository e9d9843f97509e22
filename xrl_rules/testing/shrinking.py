"""Shrinking a failing run to few ticks and round values, and reporting it as a `Failure`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import shortest32
from xrl_rules.language.spelling import value_text
from xrl_rules.testing.inputs.stimuli import Stimulus, user_value
from xrl_rules.testing.subjects.adapters import Response
from xrl_rules.testing.trials import Fault, Trial
from xrl_rules.verification.counterexamples.shrink import Point, notable_features, shrink
from xrl_rules.verification.counterexamples.ticks import inputs_text

MAX_SHRINKING_TICKS = 30_000
MAX_FEATURES_SHOWN_IN_FULL = 8  # with more, a message leaves out those at their value nearest to zero

_Value = TypeVar("_Value")


class Failure(AssertionError):
    """A subject differs from its policy, or breaks a property. The message says how, and lists the shrunk run.

    `observations` has the observations of that run, which starts after a reset.

    >>> import xrl_rules as xrl
    >>> from xrl_rules.testing import Failure, assert_agrees
    >>> policy = xrl.parse("feature gap: int in [0, 9]; if gap < 3 { stop } else { go }")
    >>> try:
    ...     assert_agrees(policy, lambda seen: "stop" if seen["gap"] <= 3 else "go")
    ... except Failure as failure:
    ...     print(failure.observations)
    [{'gap': 3}]
    """

    def __init__(self, trial: Trial, fault: Fault) -> None:
        features = trial.policy.features
        lines = [_describe_tick(features, step, response) for step, response in trial.history]
        if len(lines) > 1:
            lines = [f"tick {number}: {line}" for number, line in enumerate(lines, 1)]
        super().__init__("\n  ".join([fault.text, *lines]))
        self.observations = [step.observation(features) for step, _ in trial.history]
        self.__cause__ = fault.cause


def shrink_failure(trial: Trial, fault: Fault) -> Failure:
    """Shrink the run on which the trial has just found the fault, and return the exception that reports it."""
    unshrunk = Failure(trial, fault._replace(text=f"{fault.text} (it did not happen again after a reset)"))
    shrunk_fault = trial.play(_RunShrinker(trial).shrink())
    return Failure(trial, shrunk_fault) if shrunk_fault else unshrunk


class _RunShrinker:
    """Tries simpler versions of a trial's last run, and keeps each one that still fails."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._ticks_left = MAX_SHRINKING_TICKS
        self._run = [step for step, _ in trial.history]

    def shrink(self) -> list[Stimulus]:
        """Drop ticks and events for as long as the run gets shorter, then round its inputs, and return it."""
        length = math.inf
        while len(self._run) < length:
            length = len(self._run)
            self._drop_ticks()
            for at in range(len(self._run)):
                self._drop_events(at)
        for at in range(len(self._run)):
            self._round_inputs(at)
        return self._run

    def _try_run(self, run: list[Stimulus]) -> bool:
        """Return whether the run fails. If it does, keep it, up to the tick that fails."""
        self._ticks_left -= len(run)
        if self._ticks_left < 0 or not self._trial.play(run):
            return False
        self._run = [step for step, _ in self._trial.history]
        return True

    def _try_tick(self, at: int, step: Stimulus) -> bool:
        """Try the run with one tick replaced. That tick may be gone, as any change can make the run fail sooner."""
        return at < len(self._run) and self._try_run([*self._run[:at], step, *self._run[at + 1 :]])

    def _drop_ticks(self) -> None:
        progress = True
        while progress:
            progress = any(self._try_run(run) for run in _shorter_runs(self._run))

    def _drop_events(self, at: int) -> None:
        progress = True
        while progress and at < len(self._run):
            progress = any(self._try_tick(at, step) for step in _simpler_ticks(self._run[at]))

    def _round_inputs(self, at: int) -> None:
        if at >= len(self._run) or any(map(math.isinf, self._run[at].inputs)):
            return
        features = self._trial.policy.features
        step = self._run[at]

        def still_fails(point: Point) -> bool:
            inputs = [
                shortest32(new) if new != old and feature.kind is FeatureType.FLOAT32 else new
                for feature, new, old in zip(features, point, step.inputs, strict=True)
            ]
            return self._try_tick(at, replace(step, inputs=inputs))

        shrink(features, step.inputs, still_fails)


def _shorter_runs(run: list[Stimulus]) -> Iterator[list[Stimulus]]:
    """Yield the run without a stretch of its ticks, long stretches first."""
    for size in range(len(run) - 1, 0, -1):
        try_everywhere = size < 4 or size.bit_count() == 1  # to save time, other sizes only go from the start
        starts = range(len(run) - size) if try_everywhere else [0]
        for start in starts:
            first, *rest = run[:start] + run[start + size :]
            yield [replace(first, kept=frozenset()), *rest]  # a first tick has to give every key


def _simpler_ticks(step: Stimulus) -> Iterator[Stimulus]:
    """Yield the tick with one thing less: a key that is left out, an expired timer, or a task's writes or outcomes."""
    for key in step.kept:
        yield replace(step, kept=step.kept - {key})
    for timer in sorted(step.expired):
        yield replace(step, expired=step.expired - {timer})
    for task in step.writes:
        yield replace(step, writes=_without(step.writes, task))
    for task in step.outcomes:
        yield replace(step, outcomes=_without(step.outcomes, task))


def _without(by_task: Mapping[str, _Value], task: str) -> dict[str, _Value]:
    return {name: value for name, value in by_task.items() if name != task}


def _describe_tick(features: tuple[Feature, ...], step: Stimulus, response: Response | None) -> str:
    """Return one line with a tick's inputs, task calls and timers. The response is None if the subject raised."""
    parts = []
    inputs = step.observation(features)
    if inputs:
        always_shown = set(inputs) if len(inputs) <= MAX_FEATURES_SHOWN_IN_FULL else set()
        shown = tuple(name for name in notable_features(features, step.inputs, always_shown) if name in inputs)
        parts.append(inputs_text(inputs, shown))
    planned_calls = [(task, " then ".join(outcomes)) for task, outcomes in step.outcomes.items()]
    for task, outcome in response.calls if response else planned_calls:
        text = f"{task} {outcome}"
        for key, number in step.writes.get(task, {}).items():
            text += f" (sets {features[key].name} = {value_text(user_value(features[key], number))})"
        parts.append(text)
    parts += [f"{timer} expired" for timer in sorted(step.expired)]
    return "; ".join(parts) or "no input"
