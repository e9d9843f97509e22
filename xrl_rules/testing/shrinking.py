"""Making a failing run short and plain, and putting it in words."""

import math
from collections.abc import Iterator
from dataclasses import replace

from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.floats import shortest32
from xrl_rules.language.spelling import value_text
from xrl_rules.testing.inputs.runs import Run
from xrl_rules.testing.inputs.steps import Step, given
from xrl_rules.testing.subjects.adapters import Seen
from xrl_rules.testing.trials import Fault, Trial
from xrl_rules.verification.counterexamples.shrink import Point, notable, plainest
from xrl_rules.verification.results import inputs_text

MOST_TICKS = 30_000  # played while shrinking
FEW_FEATURES = 8


class Failure(AssertionError):
    """`observations` has those of the shrunk run, which starts after a reset."""

    def __init__(self, trial: Trial, fault: Fault) -> None:
        lines = [_words(trial, step, seen) for step, seen in trial.history]
        if len(lines) > 1:
            lines = [f"tick {number}: {line}" for number, line in enumerate(lines, 1)]
        super().__init__("\n  ".join([fault.text, *lines]))
        self.observations = [step.observation(trial.policy.features) for step, _ in trial.history]
        self.__cause__ = fault.cause


def shrunk(trial: Trial, fault: Fault) -> Failure:
    """For the run that the trial has just failed on."""
    unshrunk = Failure(trial, fault._replace(text=f"{fault.text} (it did not happen again after a reset)"))
    again = trial.play(_Shrinker(trial).shrink())
    return Failure(trial, again) if again else unshrunk


class _Shrinker:
    def __init__(self, trial: Trial) -> None:
        self.trial, self.budget = trial, MOST_TICKS
        self.run = [step for step, _ in trial.history]

    def fails(self, run: Run) -> bool:
        """Take the run, as far as it went, if it fails."""
        self.budget -= len(run)
        if self.budget < 0 or not self.trial.play(run):
            return False
        self.run = [step for step, _ in self.trial.history]
        return True

    def changed(self, at: int, step: Step) -> bool:
        return at < len(self.run) and self.fails([*self.run[:at], step, *self.run[at + 1 :]])

    def shrink(self) -> Run:
        length = math.inf
        while len(self.run) < length:
            length = len(self.run)
            while any(map(self.fails, _shorter(self.run))):
                pass
            for at in range(len(self.run)):
                while at < len(self.run) and any(self.changed(at, step) for step in _quieter(self.run[at])):
                    pass
        for at in range(len(self.run)):
            if at < len(self.run):
                self.round_inputs(at)
        return self.run

    def round_inputs(self, at: int) -> None:
        features, step = self.trial.policy.features, self.run[at]
        if any(map(math.isinf, step.inputs)):
            return

        def shows(point: Point) -> bool:
            triples = zip(features, point, step.inputs, strict=True)
            inputs = [
                shortest32(new) if new != old and f.kind is FeatureType.FLOAT32 else new for f, new, old in triples
            ]
            return self.changed(at, replace(step, inputs=inputs))

        plainest(features, step.inputs, shows)


def _shorter(run: Run) -> Iterator[Run]:
    """The run without a stretch of ticks, long stretches first. A first tick has to give every key."""
    for size in range(len(run) - 1, 0, -1):
        for start in range(len(run) - size) if size < 4 or size.bit_count() == 1 else (0,):
            first, *rest = run[:start] + run[start + size :]
            yield [replace(first, kept=frozenset()), *rest]


def _quieter(step: Step) -> Iterator[Step]:
    yield from (replace(step, kept=step.kept - {key}) for key in step.kept)
    yield from (replace(step, expired=step.expired - {name}) for name in sorted(step.expired))
    for name in step.writes:
        yield replace(step, writes={other: value for other, value in step.writes.items() if other != name})
    for name in step.outcomes:
        yield replace(step, outcomes={other: value for other, value in step.outcomes.items() if other != name})


def _words(trial: Trial, step: Step, seen: Seen | None) -> str:
    features = trial.policy.features
    inputs = step.observation(features)
    shown = notable(features, step.inputs, set(inputs) if len(inputs) <= FEW_FEATURES else set())
    parts = [inputs_text(inputs, tuple(name for name in shown if name in inputs))] if inputs else []
    for name, outcome in seen.calls if seen else ((n, " then ".join(o)) for n, o in step.outcomes.items()):
        writes = (
            f"{features[k].name} = {value_text(given(features[k], v))}" for k, v in step.writes.get(name, {}).items()
        )
        parts.append(f"{name} {outcome}" + "".join(f" (sets {text})" for text in writes))
    parts += (f"{name} expired" for name in sorted(step.expired))
    return "; ".join(parts) or "no input"
