"""A policy in a world that the user has written for a Gymnasium environment, and that is tested against it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from xrl_rules.analysis.size import count_text
from xrl_rules.envs.gym.binding import Binding
from xrl_rules.envs.gym.closed_loop import EnvironmentLoop, fulfilment
from xrl_rules.envs.gym.conformance import Episode, Findings, conformance
from xrl_rules.envs.gym.environment import Environment
from xrl_rules.envs.gym.session import Session
from xrl_rules.envs.gym.table import Table
from xrl_rules.envs.gym.table_conformance import load_table, require_followed
from xrl_rules.envs.gym.tracking import FiniteTracker
from xrl_rules.errors import Undecided, XrlError, errors_at, wrap_errors
from xrl_rules.ir.conditions import NO_ACTION, ActionIs, Condition, all_of
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.ir.world import WorldDescription
from xrl_rules.verification.results import Result, Verdict
from xrl_rules.verification.worlds.base import Counterexample, Limits, Obligation, Premise
from xrl_rules.verification.worlds.closed_loop import ClosedLoop

_NO_ACTION = "no run breaks it while the policy has an action, and the environment cannot step without one"
_UNTESTED = "the world gives none of the environment's features a value, so its test says nothing of its states"


@dataclass(frozen=True)
class CheckedLoop(EnvironmentLoop):
    """Nothing is proved unless the world passed its test, and the policy gives an action in every tick.

    `assumed` is what the world takes as given about its inputs. `warnings` go with each property that is proved.
    """

    assumed: Condition
    warnings: tuple[str, ...]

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

        caveats = tuple(_caveats(environment, written.description, tracker, findings))
        warnings = []
        if written.description.determined.isdisjoint(feature.name for feature in tracker.compared):
            warnings.append(_UNTESTED)
        passed = [reading for belief, reading in findings.endings.items() if tracker.goes_on(belief)]
        if len(passed) == len(findings.endings) > 0:
            caveats += ("the world goes on where an episode has terminated",)
        elif passed:
            warnings.append(f"the world stops where some episodes terminate, but not at {tracker.text(passed[0])}")
        return cls(written.policy, written.description, binding, table, findings, caveats, assumed, tuple(warnings))

    @property
    def fault(self) -> str:
        """What the test has found wrong, in words, or an empty string. Wrong weights matter only to a chance."""
        asks_chance = any(claim.chance for claim in self.policy.spec.properties)
        return self.findings.misfit or (self.findings.wrong_weight if asks_chance else "")

    @property
    def needs_action(self) -> bool:
        return True

    @property
    def _doubt(self) -> str:
        return f"the world does not fit {self.binding.environment.name}"

    def obligations(self, limits: Limits) -> tuple[list[Obligation], Premise]:
        """The premise is the first that fails of these: the world fits, there is always an action, and the ranges."""
        obligations, ranges = super().obligations(limits)
        if self.fault:
            fits = replace(
                ranges.obligation,
                name="fits",
                claim=f"the world admits what {self.binding.environment.name} does",
                find_counterexample=lambda: Counterexample([], self.fault),
            )
            return obligations, Premise(fits, self._doubt)

        always_acts = Property("can_act", "never", ActionIs(NO_ACTION))
        alone = replace(self.policy, spec=replace(self.policy.spec, properties=(always_acts,)))
        can_act = ClosedLoop(alone, self.description).obligations(limits)[0][0]
        search = cache(can_act.find_counterexample)
        if _finds_nothing(search):
            return obligations, ranges
        can_act = replace(can_act, find_counterexample=search, assumptions=ranges.obligation.assumptions, stated=None)
        return obligations, Premise(can_act, _NO_ACTION)

    def confront(self, result: Result) -> Result:
        """The result with its replay. A chance in a faulty world is withdrawn, as is a proof past an episode's end."""
        claims = self.claims_of(result)
        if self.fault and any(claim.chance for claim in claims):
            return replace(result, verdict=Verdict.UNKNOWN, reason=self._doubt, chance=None, exact_chance=None)
        for claim in claims:
            if result and (episode := next(self._cut_short(claim), None)):
                return result.in_doubt(
                    f"the episode with seed {episode.seed} terminates after {count_text(len(episode.actions), 'step')} "
                    "without meeting it, and the world goes on from there; make the world stop where episodes do"
                )
        if result and claims:
            return replace(result, warnings=(*result.warnings, *self.warnings))
        return super().confront(result)

    def _assumptions(self, policy: Policy) -> Iterator[str]:
        """A faulty world has no proofs, and nothing is to be said in favour of it."""
        return (text for text in super()._assumptions(policy) if not (self.fault and text in self.caveats))

    def _cut_short(self, claim: Property) -> Iterator[Episode]:
        """The policy's real episodes that terminate before they meet the claim, where the world can still meet it."""
        is_met = fulfilment(claim)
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


def _caveats(
    environment: Environment, world: WorldDescription, tracker: FiniteTracker, findings: Findings
) -> Iterator[str]:
    """What the test of a world has shown, and what it leaves to be assumed."""
    compared = ", ".join(feature.name for feature in tracker.compared) or "nothing"
    yield f"the world admits what {environment.name} does, as it did in {findings.extent} (compared: {compared})"
    if world.distributions and not findings.wrong_weight:
        tested = "no step was far more frequent than they say" if tracker.knows_chances else "they were not tested"
        yield f"the world's weights are right; {tested}"
    elif findings.wrong_weight:
        yield f"no chance is asked for, as the world's weights are wrong: {findings.wrong_weight}"
    yield "no time limit cuts an episode"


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
