"""A Hypothesis state machine that ticks a subject beside a policy with memory."""

from random import Random
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.testing.assertions import DEFAULT_TICKS, NOTHING_TESTED
from xrl_rules.testing.inputs.runs import steered_runs
from xrl_rules.testing.inputs.steering import Steering
from xrl_rules.testing.shrinking import shrink_failure
from xrl_rules.testing.trials import InvalidRun, Trial

MIN_TICKS_BEFORE_RESET = 8


def state_machine(
    policy: Policy, subject: Any, *, seed: int | None = None, rows: bool = False
) -> type[RuleBasedStateMachine]:
    """Return a Hypothesis state machine that ticks and resets the subject beside the policy, and compares the two.

    The subject and the options are those of `assert_agrees`. For pytest, assign the machine's `TestCase` to a name
    that starts with `Test`. A subclass may add rules and invariants, which find the subject in `self.subject`, and
    the ticks since the last reset in `self.history`.

    >>> import xrl_rules as xrl
    >>> from hypothesis import settings
    >>> from hypothesis.stateful import run_state_machine_as_test
    >>> from xrl_rules.testing import state_machine
    >>> door = xrl.parse("feature clear: bool; sequence memory { check clear; task Drive }")
    >>> run_state_machine_as_test(state_machine(door, xrl.Runner(door)), settings=settings(max_examples=3))
    """
    require_policy(policy)
    trial = Trial(policy, subject, seed=seed, rows=rows)
    steering = Steering(trial.model, keeps=not rows, writes=trial.subject.has_blackboard)
    can_tick = any(steered_runs(trial.model, DEFAULT_TICKS, Random(0), keeps=False, writes=False))

    class PolicyMachine(RuleBasedStateMachine):
        def __init__(self) -> None:
            super().__init__()
            if not can_tick:
                raise AssertionError(NOTHING_TESTED)
            trial.reset()

        @property
        def subject(self) -> Any:
            """The object or function under test."""
            return trial.subject.instance

        @property
        def history(self) -> list[tuple[dict[str, Any], Any]]:
            """Each observation since the last reset, with the subject's action."""
            return [
                (step.observation(policy.features), response.action if response else None)
                for step, response in trial.history
            ]

        @rule(goal=st.sampled_from(steering.goals), draws=st.integers(0, 2**32))
        def tick(self, goal: int, draws: int) -> None:
            step = steering.propose(Random(draws), goal)
            if step is None:
                return
            try:
                fault = trial.tick(step)
            except InvalidRun:
                trial.reset()
                return
            if fault:
                raise shrink_failure(trial, fault)

        @precondition(lambda _: len(trial.history) >= MIN_TICKS_BEFORE_RESET)
        @rule()
        def reset(self) -> None:
            trial.reset()

    return PolicyMachine
