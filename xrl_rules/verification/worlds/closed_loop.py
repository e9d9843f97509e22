"""A world that the user has written down: its state gives the observations, and the actions change its state."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from xrl_rules.analysis.state import is_about_states
from xrl_rules.errors import XrlError
from xrl_rules.ir.conditions import Condition, Ref, all_of, conjuncts
from xrl_rules.ir.policy import Policy, Property, Spec
from xrl_rules.ir.world import WorldDescription
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.printer import Printer, domain_text
from xrl_rules.lowering.stateful import LEAVES_RANGE
from xrl_rules.verification.assumptions import excluded_outcome, is_about_inputs, stated_assumptions
from xrl_rules.verification.runs import PolicyRuns
from xrl_rules.verification.worlds.base import Limits, Obligation, Premise, World
from xrl_rules.verification.worlds.open_loop import NO_PROPERTY

_OUT_OF_RANGE = "no run breaks it before a value leaves its range, and the world says nothing of what follows"


@dataclass(frozen=True)
class ClosedLoop(World):
    """The policy in the world of a `description`. The premise is that every value stays within its declared range."""

    description: WorldDescription

    @property
    def hidden(self) -> frozenset[str]:
        """The names of those states and inputs that the user did not write, and need not see."""
        return frozenset()

    @property
    def fault(self) -> str:
        """What a test against the real system has found wrong with the world, in words, or an empty string."""
        return ""

    @property
    def needs_action(self) -> bool:
        """Whether nothing is proved unless the policy gives an action in every tick."""
        return False

    def obligations(self, limits: Limits) -> tuple[list[Obligation], Premise]:
        spec = self.policy.spec
        given, to_prove = self.split_assumptions()
        if not spec.properties and not to_prove:
            raise XrlError(NO_PROPERTY)
        require_missing_tests(replace(self.policy, spec=spec.extended(Spec(given))))
        policy = replace(self.policy, spec=Spec(given, spec.properties))
        assumptions = tuple(self._assumptions(policy))

        runs = PolicyRuns(policy, limits, self.description)
        obligations = [runs.obligation(claim, assumptions) for claim in spec.properties]
        for condition in to_prove:
            obligation = runs.obligation(Property(None, "always", condition), assumptions)
            obligations.append(replace(obligation, is_assumption=True))

        search = partial(runs.find_tick, LEAVES_RANGE)
        assumptions += runs.count_assumptions()
        ranges = Obligation("ranges", "every value stays within its range", search, runs, assumptions)
        return obligations, Premise(ranges, _OUT_OF_RANGE)

    def split_assumptions(self) -> tuple[tuple[Condition, ...], tuple[Condition, ...]]:
        """The assumptions that are taken as given, and those that are to be proved.

        Only the world's own assumptions about inputs and task outcomes are given. One about state would merely hide
        the runs that break it.
        """
        given = []
        to_prove = list(self.policy.spec.assumptions)
        for assumption in self.description.assumptions:
            about_state = []
            for part in conjuncts(assumption):
                if is_about_inputs(self.policy, part, self.description) or excluded_outcome(self.policy, part):
                    given.append(part)
                else:
                    about_state.append(part)
            if about_state:
                to_prove.append(all_of(about_state))
        return tuple(given), tuple(condition for condition in dict.fromkeys(to_prove) if condition not in given)

    def _assumptions(self, policy: Policy) -> Iterator[str]:
        """All that a proof in this world rests on, in words."""
        world = self.description
        printer = Printer(policy)
        yield f"the world is {world.name}"
        yield from stated_assumptions(policy)
        for part in conjuncts(world.start):
            if not is_about_states(policy, part, world):  # it narrows an input, or rules out a failing sensor
                yield f"in the first tick: {printer.test(part)}"
        of_the_world = world.determined | world.names
        for feature in policy.features:
            if feature.name not in of_the_world:
                yield f"{printer.feature(Ref(feature.name))} is any {domain_text(feature)}"
