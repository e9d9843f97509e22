"""One-line assertions. They need no Hypothesis, and the same call always tries the same runs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from random import Random
from typing import Any

from xrl_rules.analysis.size import counted
from xrl_rules.errors import UnsupportedError, XrlError
from xrl_rules.files import AnyPath
from xrl_rules.ir.policy import Policy, Spec, require_policy
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.reader import read_spec
from xrl_rules.proving import verify
from xrl_rules.testing.inputs.runs import Run, boundary_runs, spoiled, steered_runs
from xrl_rules.testing.shrinking import shrunk
from xrl_rules.testing.trials import Trial

TICKS, TICKS_WITH_MEMORY = 3_000, 10_000
UNTESTED = "nothing was tested: no input was found that meets the assumptions"


@dataclass(frozen=True, slots=True)
class Coverage:
    """What a passing test compared. `rules` and `tasks` are how many were reached, and how many there are."""

    compared: tuple[str, ...]
    ticks: int
    rules: tuple[int, int]
    tasks: tuple[int, int]
    refusals: int

    def __str__(self) -> str:
        counts = (("rule", *self.rules), ("task", *self.tasks))
        reached = " and ".join(f"{some:,} of {counted(total, noun)}" for noun, some, total in counts if total)
        text = f"{', '.join(self.compared)} in {self.ticks:,} ticks" + f", which reach {reached}" * bool(reached)
        return text + f"; both refuse {self.refusals:,} inputs outside the domain" * bool(self.refusals)


def assert_holds(policy: Policy, spec: str | None = None, world: AnyPath | None = None, **options: Any) -> None:
    """Every property is proved. Any other verdict fails, with the counterexample or the reason."""
    __tracebackhide__ = True
    if not (results := verify(policy, spec, world, **options)):
        raise AssertionError(str(results))


def assert_agrees(
    policy: Policy,
    subject: Any,
    *,
    seed: int | None = None,
    rows: bool = False,
    refusals: bool = False,
    ticks: int | None = None,
) -> Coverage:
    """The subject does as the policy does, within the policy's assumptions.

    The subject is a function of an observation, an object with `tick` and `reset`, a class of such, or a policy. It
    gets a mapping by name, or with `rows` an array. A drawn action only has to be possible, unless the `seed` of the
    subject's draws is given. With `refusals`, it has to raise `ValueError` where the policy refuses a value.
    `ticks` is how many steered ticks follow those at the thresholds.
    """
    __tracebackhide__ = True
    require_policy(policy)
    return _tried(Trial(policy, subject, (), seed, rows), ticks, refusals)


def assert_obeys(
    policy: Policy, subject: Any, spec: str | None = None, *, rows: bool = False, ticks: int | None = None
) -> Coverage:
    """The subject breaks no property of the spec, or else of the policy's own. This is a test, and not a proof.

    The policy gives the features and the actions, and its thresholds are tried beside those of the spec.
    """
    __tracebackhide__ = True
    require_policy(policy)
    policy = with_spec(policy, spec)
    require_missing_tests(policy)
    if not policy.spec.properties:
        raise XrlError("there is no property to test; give one, such as 'never action == none'")
    if any(claim.mode == "eventually" for claim in policy.spec.properties):
        raise UnsupportedError("no finite run can break 'eventually'; prove it with assert_holds")
    return _tried(Trial(policy, subject, policy.spec.properties, None, rows), ticks, False)


def with_spec(policy: Policy, spec: str | None) -> Policy:
    return policy if spec is None else read_spec(replace(policy, spec=Spec()), spec, "<spec>")


def _tried(trial: Trial, ticks: int | None, refusals: bool) -> Coverage:
    __tracebackhide__ = True
    model, random, features = trial.model, Random(0), trial.policy.features
    if ticks is None:
        ticks = TICKS_WITH_MEMORY if model.timed.registers else TICKS
    keeps = not model.claims and not trial.subject.rows
    runs: Iterable[Run] = steered_runs(model, ticks, random, keeps=keeps, writes=trial.subject.has_blackboard)
    if refusals and features:
        runs = (one for run in runs if run for one in (run, spoiled(run, features, random)))
    boundaries = boundary_runs(model)
    if trial.policy.spec.assumptions:  # a tick outside them ends its run
        boundaries = ([step] for run in boundaries for step in run)
    for run in chain(boundaries, runs):
        if fault := trial.play(run):
            raise shrunk(trial, fault)
    if not trial.ticks:
        raise AssertionError(UNTESTED)
    compared = ("the spec",) if model.claims else tuple(trial.compared)
    rules, tasks = (len(trial.rules - {None}), model.rules), (len(trial.tasks), len(set(model.tasks.values())))
    return Coverage(compared, trial.ticks, rules, tasks, trial.refusals)
