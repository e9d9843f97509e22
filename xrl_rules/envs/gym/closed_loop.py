"""A policy in a world that stands for a Gymnasium environment: what a table and a written world share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

from xrl_rules.analysis.temporal import waiting
from xrl_rules.analysis.usage import violation
from xrl_rules.envs.gym.binding import Binding
from xrl_rules.envs.gym.conformance import Findings
from xrl_rules.envs.gym.replay import replay
from xrl_rules.envs.gym.session import Session
from xrl_rules.envs.gym.table import Table
from xrl_rules.errors import wrap_errors
from xrl_rules.ir.conditions import Condition, Not, Past
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.language.printer import Printer
from xrl_rules.verification.results import Result
from xrl_rules.verification.worlds.closed_loop import ClosedLoop


@dataclass(frozen=True)
class EnvironmentLoop(ClosedLoop):
    """A closed loop whose world has been tested against an environment.

    Attributes:
        repeats_after_the_end: Whether the ticks after the end of an episode are known to change nothing.
        binding: What the policy's names stand for in the environment.
        table: The environment's transition table, if it has one that it follows.
        findings: What the test of the world has found.
        caveats: What proofs rest on beyond the world itself, in words.
    """

    repeats_after_the_end: ClassVar[bool] = False

    binding: Binding
    table: Table | None
    findings: Findings
    caveats: tuple[str, ...]

    def confront(self, result: Result) -> Result:
        """The result, and for a counterexample, whether the environment reproduces it."""
        if not result.counterexample:
            return result
        with self.binding.environment.make() as env, wrap_errors("the environment"):
            session = Session(env, self.binding, self.table)
            outcome = replay(session, self.policy, result.counterexample, may_end=self.repeats_after_the_end)
        return replace(result, reason=f"{result.reason}; {outcome}" if result.reason else outcome)

    def claims_of(self, result: Result) -> list[Property]:
        """The properties in the policy's spec that a result is about."""
        printer = Printer(self.policy)
        return [claim for claim in self.policy.spec.properties if printer.claim(claim) == result.claim]

    def _assumptions(self, policy: Policy) -> Iterator[str]:
        yield from super()._assumptions(policy)
        yield from self.caveats


def fulfilment(claim: Property) -> Condition | None:
    """The condition that a run has done all that the claim waits for, or None if the claim waits for nothing."""
    is_upper = claim.chance is not None and claim.chance.is_upper
    if claim.mode in ("always", "never"):
        return Past("since", violation(claim)) if is_upper else None
    if claim.mode == "eventually always":
        return Not(violation(claim))
    return None if is_upper else Not(waiting(claim))
