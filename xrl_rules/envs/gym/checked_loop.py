"""A policy in a world that the user has written for a Gymnasium environment, and that is tested against it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from xrl_rules.analysis.size import count_text
from xrl_rules.analysis.temporal import waiting
from xrl_rules.analysis.usage import violation
from xrl_rules.envs.gym.binding import Binding
from xrl_rules.envs.gym.closed_loop import EnvironmentLoop
from xrl_rules.envs.gym.conformance import Episode, conformance
from xrl_rules.envs.gym.environment import Environment
from xrl_rules.envs.gym.session import Session
from xrl_rules.envs.gym.table import Table
from xrl_rules.envs.gym.table_conformance import load_table, require_followed
from xrl_rules.envs.gym.tracking import FiniteTracker
from xrl_rules.errors import Undecided, XrlError, errors_at, wrap_errors
from xrl_rules.ir.conditions import NO_ACTION, ActionIs, Condition, Not, Past, all_of
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.language.printer import Printer
from xrl_rules.verification.results import Result
from xrl_rules.verification.worlds.base import Counterexample, Limits, Obligation, Premise
from xrl_rules.verification.worlds.closed_loop import ClosedLoop

_NO_ACTION = "no run breaks it while the policy has an action, and the environment cannot step without one"


@dataclass(frozen=True)
class CheckedLoop(EnvironmentLoop):
    """Nothing is proved unless the world passed its test, and the policy gives an action in every tick.

    `assumed` is what the world takes as given about its inputs.
    """

    assumed: Condition

    @classmethod
    def of(cls, policy: Policy, written: ClosedLoop, environment: Environment) -> "CheckedLoop":
        """Test the world in which `written` has the policy. Raises `XrlError` if it cannot be tested."""
        with errors_at(environment.name):
            binding = Binding(policy, environment)
            table = _followed_table(binding)
            assumed = all_of(written.split_assumptions()[0])
            tracker = FiniteTracker(written.policy, written.description, assumed, binding)
            with environment.make() as env, wrap_errors("the environment"):
                findings = conformance(Session(env, binding, table), tracker)

        compared = ", ".join(feature.name for feature in tracker.compared) or "nothing"
        caveats = [
            f"the world fits {environment.name}, where {compared} had values that it admits in {findings.extent}",
            "no time limit cuts an episode",
        ]
        if findings.wrong_weight:
            caveats.append(f"no chance is asked for, as the world's weights are wrong: {findings.wrong_weight}")
        elif written.description.distributions:
            tested = "no step was far more frequent than they say" if tracker.knows_chances else "they were not tested"
            caveats.append(f"the world's weights are right; {tested}")
        listed = () if findings.misfit else tuple(caveats)
        return cls(written.policy, written.description, binding, table, findings, listed, assumed)

    def obligations(self, limits: Limits) -> tuple[list[Obligation], Premise]:
        """The premise is the first that fails of these: the world fits, there is always an action, and the ranges."""
        obligations, ranges = super().obligations(limits)
        name = self.binding.environment.name
        asks_chance = any(claim.chance for claim in self.policy.spec.properties)
        if fault := self.findings.misfit or (asks_chance and self.findings.wrong_weight):
            claim = f"the world admits what {name} does"
            fits = replace(ranges.obligation, name="fits", claim=claim)
            fits = replace(fits, find_counterexample=lambda: Counterexample([], fault))
            return obligations, Premise(fits, f"it holds in the world, but the world does not fit {name}")

        always_acts = Property("can_act", "never", ActionIs(NO_ACTION))
        alone = replace(self.policy, spec=replace(self.policy.spec, properties=(always_acts,)))
        can_act = ClosedLoop(alone, self.description).obligations(limits)[0][0]
        search = cache(can_act.find_counterexample)
        if _finds_nothing(search):
            return obligations, ranges
        can_act = replace(can_act, find_counterexample=search, assumptions=ranges.obligation.assumptions, stated=None)
        return obligations, Premise(can_act, _NO_ACTION)

    def confront(self, result: Result) -> Result:
        """As for any environment. Also, a proof is withdrawn if it counts on ticks after the end of a real episode."""
        printer = Printer(self.policy)
        for claim in self.policy.spec.properties:
            if result and printer.claim(claim) == result.claim and (episode := next(self._cut_short(claim), None)):
                return result.in_doubt(
                    f"the episode with seed {episode.seed} terminates after {count_text(len(episode.actions), 'step')} "
                    "without meeting it, and the world goes on from there; make the world stop where episodes do"
                )
        return super().confront(result)

    def _cut_short(self, claim: Property) -> Iterator[Episode]:
        """The policy's real episodes that terminate before they meet the claim, where the world can still meet it."""
        is_met = _fulfilment(claim)
        if is_met is None:
            return
        tracker = FiniteTracker(self.policy, self.description, self.assumed, self.binding, [is_met])
        for episode in self.findings.terminated:
            belief = tracker.start(episode.readings[0])
            for action, reading in zip(episode.actions, episode.readings[1:], strict=True):
                belief = tracker.step(belief, action, reading)
            assert belief is not None  # the episode has passed the test
            if not tracker.can_hold(belief) and tracker.can_hold_later(belief):
                yield episode
            if tracker.is_exhausted:
                return


def _fulfilment(claim: Property) -> Condition | None:
    """The condition that a run has done all that the claim waits for, or None if the claim waits for nothing."""
    is_upper = claim.chance is not None and claim.chance.is_upper
    if claim.mode in ("always", "never"):
        return Past("since", violation(claim)) if is_upper else None
    if claim.mode == "eventually always":
        return Not(violation(claim))
    return None if is_upper else Not(waiting(claim))


def _followed_table(binding: Binding) -> Table | None:
    """The environment's table, if it has one and follows it. Only then may it be put in a state."""
    with suppress(XrlError):
        table = load_table(binding)
        require_followed(table, binding)
        return table
    return None


def _finds_nothing(search: Callable[[], object]) -> bool:
    """Whether a search proves that there is no counterexample."""
    with suppress(Undecided):
        return search() is None
    return False
