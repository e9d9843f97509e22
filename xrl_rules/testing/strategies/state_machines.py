"""A Hypothesis state machine that ticks a subject beside a policy with memory."""

from random import Random
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.testing.assertions import TICKS, UNTESTED
from xrl_rules.testing.inputs.runs import advance, steered_runs
from xrl_rules.testing.inputs.steering import Steering
from xrl_rules.testing.shrinking import shrunk
from xrl_rules.testing.trials import Over, Trial


def state_machine(
    policy: Policy, subject: Any, *, seed: int | None = None, rows: bool = False
) -> type[RuleBasedStateMachine]:
    """A machine whose rules are `tick` and `reset`, with the subject and the options of `assert_agrees`.

    Assign its `TestCase` to a name that starts with `Test`. A subclass may add rules and invariants, which find
    the subject in `self.subject`, and the ticks since the last reset in `self.history`.
    """
    require_policy(policy)
    trial = Trial(policy, subject, (), seed, rows)
    steering = Steering(trial.model, keeps=not rows, writes=trial.subject.has_blackboard)
    can_tick = any(steered_runs(trial.model, TICKS, Random(0), keeps=False, writes=False))

    class PolicyMachine(RuleBasedStateMachine):
        def __init__(self) -> None:
            super().__init__()
            if not can_tick:
                raise AssertionError(UNTESTED)
            trial.reset()

        @property
        def subject(self) -> Any:
            return trial.subject.instance

        @property
        def history(self) -> list[tuple[dict[str, Any], Any]]:
            """Each observation, with the subject's action."""
            return [(step.observation(policy.features), seen and seen.action) for step, seen in trial.history]

        @rule(goal=st.sampled_from(steering.goals), draws=st.integers(0, 2**32))
        def tick(self, goal: int, draws: int) -> None:
            model = trial.model
            before = model.values, model.ticks
            step = advance(steering, Random(draws), goal)
            model.values, model.ticks = before
            try:
                if step and (fault := trial.tick(step)):
                    raise shrunk(trial, fault)
            except Over:
                trial.reset()

        @precondition(lambda _: len(trial.history) >= 8)
        @rule()
        def reset(self) -> None:
            trial.reset()

    return PolicyMachine
