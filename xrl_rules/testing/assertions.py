"""Assertions about a policy, and about code that stands in for it.

They need no Hypothesis, and the same call always tries the same runs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from xrl_rules.analysis.size import count_text
from xrl_rules.errors import UnsupportedError, XrlError
from xrl_rules.files import AnyPath
from xrl_rules.ir.policy import Policy, Spec, require_policy
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.printer import Printer
from xrl_rules.language.reader import read_spec
from xrl_rules.proving import verify
from xrl_rules.testing.inputs.runs import RUN_LENGTHS, boundary_runs, steered_runs, with_invalid_tick
from xrl_rules.testing.inputs.stimuli import Stimulus
from xrl_rules.testing.shrinking import shrink_failure
from xrl_rules.testing.trials import Trial

DEFAULT_TICKS = 3_000
DEFAULT_TICKS_WITH_MEMORY = 10_000
NOTHING_TESTED = "nothing was tested: no input was found that meets the assumptions"


@dataclass(frozen=True, slots=True)
class Coverage:
    """What a passing assertion has covered.

    `compared` names what was checked in each of the `ticks`. `rules` and `tasks` are pairs: how many were reached,
    and how many the policy has. `refusals` counts the invalid inputs that both the policy and the subject refused.

    >>> import xrl_rules as xrl
    >>> from xrl_rules.testing import assert_agrees
    >>> lift = xrl.load("examples/lift.xrl")
    >>> coverage = assert_agrees(lift, xrl.Runner(lift).act, ticks=100)
    >>> coverage.compared, coverage.rules
    (('action',), (3, 3))
    """

    compared: tuple[str, ...]
    ticks: int
    rules: tuple[int, int]
    tasks: tuple[int, int]
    refusals: int

    def __str__(self) -> str:
        counts = {"rule": self.rules, "task": self.tasks}
        shares = [f"{reached:,} of {count_text(total, noun)}" for noun, (reached, total) in counts.items() if total]
        text = f"{', '.join(self.compared)} in {self.ticks:,} ticks"
        if shares:
            text += f", which reach {' and '.join(shares)}"
        if self.refusals:
            text += f"; both refuse {self.refusals:,} inputs outside the domain"
        return text


def assert_holds(policy: Policy, spec: str | None = None, world: AnyPath | None = None, **options: Any) -> None:
    """Prove every property of `spec`, or else of the policy's own spec. The arguments are those of `verify`.

    Any verdict but "proved" raises `AssertionError`, with the counterexample or the reason.

    >>> import xrl_rules as xrl
    >>> from xrl_rules.testing import assert_holds
    >>> assert_holds(xrl.load("examples/lift.xrl"), "never door_open and action != hold")
    """
    __tracebackhide__ = True
    results = verify(policy, spec, world, **options)
    if not results:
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
    """Test that the subject does as the policy does, within the policy's assumptions, and return what was covered.

    The subject is a function of an observation, an object with `tick` and `reset`, a class of such objects, or a
    policy. It gets each observation as a mapping by name, or with `rows` as an array. A drawn action only has to be
    possible, unless the `seed` of the subject's draws is given. With `refusals`, the subject has to raise `ValueError`
    where the policy refuses a value. `ticks` is how many random ticks follow those at the thresholds.

    Raises `Failure`, with a shrunk run, if the two differ.

    >>> import xrl_rules as xrl
    >>> from xrl_rules.testing import assert_agrees
    >>> policy = xrl.parse("feature gap: int in [0, 9]; if gap < 3 { stop } else { go }")
    >>> print(assert_agrees(policy, lambda seen: "stop" if seen["gap"] <= 2 else "go", ticks=100))
    action in 104 ticks, which reach 2 of 2 rules
    """
    __tracebackhide__ = True
    require_policy(policy)
    return _run_trial(Trial(policy, subject, seed=seed, rows=rows), ticks, refusals=refusals)


def assert_obeys(
    policy: Policy, subject: Any, spec: str | None = None, *, rows: bool = False, ticks: int | None = None
) -> Coverage:
    """Test that the subject breaks no property of `spec`, or else of the policy's own, and return what was covered.

    This is a test, and not a proof. The policy gives the features and the actions, and its thresholds are tried
    beside those of the spec. The subject, `rows` and `ticks` are as in `assert_agrees`.

    Raises `Failure`, with a shrunk run, if a property is broken. Raises `UnsupportedError` for a property that no run
    of 64 ticks can break, such as an `eventually` without `within`, and for a spec about something that cannot be seen
    from outside the subject.

    >>> import xrl_rules as xrl
    >>> from xrl_rules.testing import assert_obeys
    >>> lift = xrl.load("examples/lift.xrl")
    >>> print(assert_obeys(lift, lambda seen: "hold", "never door_open and action != hold", ticks=100))
    the spec in ... ticks, which reach 3 of 3 rules
    """
    __tracebackhide__ = True
    require_policy(policy)
    policy = with_spec(policy, spec)
    require_missing_tests(policy)
    if not policy.spec.properties:
        raise XrlError("there is no property to test; give one, such as 'never action == none'")
    for claim in policy.spec.properties:
        if not claim.is_safety or (claim.within or 0) >= max(RUN_LENGTHS):
            raise UnsupportedError(
                f"{Printer(policy).property(claim)}: runs test only 'always', 'never', and a 'within' below "
                f"{max(RUN_LENGTHS)}; prove this with assert_holds"
            )
    return _run_trial(Trial(policy, subject, claims=policy.spec.properties, rows=rows), ticks, refusals=False)


def with_spec(policy: Policy, spec: str | None) -> Policy:
    """Return the policy with its own spec replaced by this text, or as it is if the text is None."""
    if spec is None:
        return policy
    return read_spec(replace(policy, spec=Spec()), spec, "<spec>")


def _run_trial(trial: Trial, ticks: int | None, *, refusals: bool) -> Coverage:
    __tracebackhide__ = True
    for run in _runs(trial, ticks, refusals):
        if fault := trial.play(run):
            raise shrink_failure(trial, fault)
    if not trial.ticks:
        raise AssertionError(NOTHING_TESTED)
    model = trial.model
    return Coverage(
        compared=("the spec",) if model.claims else tuple(trial.compared),
        ticks=trial.ticks,
        rules=(len(trial.rules_reached), model.rules),
        tasks=(len(trial.tasks_reached), len(set(model.tasks.values()))),
        refusals=trial.refusals,
    )


def _runs(trial: Trial, ticks: int | None, refusals: bool) -> Iterator[list[Stimulus]]:
    """Yield the runs at the thresholds, then the steered runs. With `refusals`, each of those is also made invalid."""
    model = trial.model
    features = trial.policy.features
    yield from boundary_runs(trial.policy)
    if ticks is None:
        ticks = DEFAULT_TICKS_WITH_MEMORY if model.system.registers else DEFAULT_TICKS
    random = Random(0)
    keeps = not model.claims and not trial.subject.rows
    for run in steered_runs(model, ticks, random, keeps=keeps, writes=trial.subject.has_blackboard):
        yield run
        if refusals and features and run:
            yield with_invalid_tick(run, features, random)
