"""`verify`: a verdict for each property of a spec."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from xrl_rules.analysis.places import places
from xrl_rules.analysis.state import spans_ticks
from xrl_rules.analysis.usage import Mentions, violation
from xrl_rules.errors import Undecided, UnsupportedError, XrlError
from xrl_rules.ir.conditions import TRUE, Condition, IsMissing, Ref, all_of, conjuncts
from xrl_rules.ir.nodes import Leaf
from xrl_rules.ir.policy import Policy, Property, Spec
from xrl_rules.ir.world import World
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.printer import Printer, domain_text
from xrl_rules.lowering.stateless import HasState
from xrl_rules.runner.runner import Runner
from xrl_rules.verification.assumptions import is_about_states, model_assumptions, require_endless_run
from xrl_rules.verification.counterexamples.shrink import Point, named, notable
from xrl_rules.verification.engines.one_tick import Search
from xrl_rules.verification.results import CounterexampleTick, Result, Results, Vacuous, Verdict, verdict_of
from xrl_rules.verification.warnings import WARNING_TIMEOUT, throw_warning, warnings
from xrl_rules.verification.worlds import PLACES_ADDED, laws, remembering, split_assumptions

TIMEOUT = 60.0
TICKS = 100

_log = logging.getLogger(__name__)


def decide(policy: Policy, world: World | None = None, timeout: float = TIMEOUT, ticks: int = TICKS) -> Results:
    """A verdict on each of the policy's properties. In a world, its ranges and assumptions are to be proved too."""
    spec = policy.spec
    given, owed = split_assumptions(world, policy) if world else (spec.assumptions, ())
    if not spec.properties and not owed:
        raise XrlError("there is no property to verify; give one, such as 'never action == none'")
    policy = replace(policy, spec=Spec(given, spec.properties))
    require_missing_tests(replace(policy, spec=spec.extended(Spec(given))))
    if world is None:
        return Results(map(Prover(policy, timeout, ticks).result, spec.properties))

    facts, sensed_in_range, next_in_range = laws(world, policy)
    in_range = Property("ranges", "always", all_of([sensed_in_range, next_in_range]))
    ranges = Prover(policy, timeout, ticks, world, facts).result(in_range, warn=False)
    ranges = replace(ranges, claim="every value stays within its range")
    prover = Prover(policy, timeout, ticks, world, all_of([facts, sensed_in_range]))
    results = [prover.result(claim) for claim in spec.properties]
    results += [as_assumption(prover.result(Property(None, "always", test))) for test in owed]
    if ranges.verdict not in (Verdict.PROVED, Verdict.VACUOUS):
        doubt = "no run breaks it before a value leaves its range, and the world says nothing of what follows"
        results = [result.in_doubt(doubt) for result in results]
    return Results([*results, ranges])


def as_assumption(result: Result) -> Result:
    """The result for an `assume` that had to be proved. If it is refuted, it says why it was not taken as given."""
    if result.verdict is not Verdict.REFUTED:
        return result
    return replace(result, reason="this assume has to be proved: a world takes as given only its own about inputs")


class Prover:
    """Decides properties of one policy under its assumptions. In a world, `laws` is what holds in every tick."""

    def __init__(
        self, policy: Policy, timeout: float, ticks: int, world: World | None = None, laws: Condition = TRUE
    ) -> None:
        self.policy, self.printer, self.timeout, self.ticks = policy, Printer(policy), timeout, ticks
        self.world, self.laws = world, laws
        self.assumed = all_of([laws, *policy.spec.assumptions])
        self.states = [state.name for state in world.states + world.inputs] if world else []

    @cached_property
    def search(self) -> Search | None:
        """None for a policy with state."""
        with suppress(HasState):
            return Search(self.policy, self.timeout)
        return None

    def _one_tick(self, test: Condition) -> Search | None:
        return None if spans_ticks(self.policy, [self.assumed, test]) else self.search

    def result(self, claim: Property, warn: bool = True) -> Result:
        text = self.printer.claim(claim)
        _log.info("deciding %s", claim.name or text)
        result = Result(claim.name or text, text, Verdict.PROVED, self._assumptions)
        try:
            if claim.mode == "eventually":
                counterexample, reason = self._endless(claim)
            else:
                counterexample, reason = self._counterexample(violation(claim)), ""
        except Undecided as error:
            return replace(result, verdict=verdict_of(error), reason=str(error))
        if counterexample:
            return replace(result, verdict=Verdict.REFUTED, counterexample=counterexample, reason=reason)
        if self.vacuity:
            return replace(result, verdict=verdict_of(self.vacuity), reason=str(self.vacuity))
        if not warn:
            return result
        return replace(result, warnings=(*warnings(self.policy, claim, self.can_hold_soon), *self._throws))

    @cached_property
    def _throws(self) -> tuple[str, ...]:
        return () if self.search else throw_warning(self.policy, self.can_hold_soon)

    @cached_property
    def vacuity(self) -> Undecided | None:
        """Why a property that no run breaks is not proved after all. None if a run meets the assumptions for ever."""
        if self.assumed == TRUE:
            return None
        try:
            if not self.can_hold(TRUE, self.timeout):
                return Vacuous("no input meets the assumptions")
            if not self._one_tick(TRUE):
                require_endless_run(self._remembering(), self.world, self.laws, self.timeout, self.ticks)
        except Undecided as error:
            return error
        return None

    def _remembering(self, *more: str) -> Policy:
        return remembering(self.policy, [*self.states, *more]) if self.states or more else self.policy

    def _unshifted(self, ticks: list[CounterexampleTick], policy: Policy) -> list[CounterexampleTick]:
        """The ticks, with their nodes numbered as in the policy itself."""
        shift = 0 if policy is self.policy else PLACES_ADDED
        return [replace(t, nodes={at - shift: what for at, what in t.nodes.items() if at >= shift}) for t in ticks]

    def _endless(self, claim: Property) -> tuple[list[CounterexampleTick], str]:
        from xrl_rules.verification.engines.liveness import endless_run

        names = [ref.name for _, ref in claim.measure.parts if ref] if claim.measure else []
        if any(variable.name in names for variable in self.policy.variables):
            raise UnsupportedError(
                "a measure is made of features and of the world's state, not of the policy's variables"
            )
        policy = self._remembering(*names)
        ticks, reason = endless_run(policy, claim, self.assumed, set(self.states), self.timeout, self.ticks)
        return self._unshifted(ticks, policy), reason

    def _counterexample(self, broken: Condition) -> list[CounterexampleTick]:
        if search := self._one_tick(broken):
            point = search.find(all_of([self.assumed, broken]))
            return [] if point is None else [self._tick(search, broken, point)]
        from xrl_rules.verification.engines.model_checker import ModelChecker

        timeline = ModelChecker(policy := self._remembering(), [broken], self.assumed)
        run = timeline.shortest({0}, self.timeout, self.ticks)
        mentioned = Mentions(self.policy, [broken]).features.union(self.states)
        return self._unshifted(timeline.described(run, 0, mentioned), policy) if run else []

    def can_hold(self, test: Condition, timeout: float) -> bool:
        """Whether the test holds in some tick that meets the assumptions. Raises `Undecided` if that stays open."""
        if search := self._one_tick(test):
            return search.find(all_of([self.assumed, test])) is not None
        from xrl_rules.verification.engines.model_checker import ModelChecker

        return bool(ModelChecker(self._remembering(), [test], self.assumed).shortest({0}, timeout, self.ticks))

    def can_hold_soon(self, test: Condition) -> bool:
        """`can_hold`, with the short time that a warning is worth."""
        return self.can_hold(test, min(self.timeout, WARNING_TIMEOUT))

    def _tick(self, search: Search, broken: Condition, point: Point) -> CounterexampleTick:
        point, action = search.plainest(all_of([self.assumed, broken]), point)
        features, inputs = self.policy.features, named(self.policy.features, point)
        explanation = Runner(self.policy).explain(inputs)
        label = None if action is None else self.policy.label(action)
        chances = [chance for drawn, chance in explanation.chances if (type(drawn), drawn) == (type(label), label)]
        if action is None or not chances:
            raise Undecided("a candidate counterexample did not replay")
        mentioned = Mentions(self.policy, [broken]).features
        shown = notable(features, point, mentioned if len(mentioned) <= 8 else set())
        return CounterexampleTick(
            inputs,
            shown,
            label,
            chances[0],
            explanation.rule,
            explanation.rule_text,
            nodes=self._fired(explanation.rule),
        )

    def _fired(self, rule: int | None) -> dict[int, str]:
        fired = (p for p in places(self.policy.root) if isinstance(p.node, Leaf) and p.rules_before + 1 == rule)
        return {place.number: "running" for place in fired}

    @cached_property
    def _assumptions(self) -> tuple[str, ...]:
        """All that a proof rests on, in words."""
        stated = [*map(self.printer.test, self.policy.spec.assumptions), *model_assumptions(self.policy)]
        if self.world is None:
            return (*stated, *self._domains())
        return (f"the world is {self.world.name}", *stated, *self._start(self.world), *self._unsensed(self.world))

    def _start(self, world: World) -> Iterator[str]:
        """The parts of the world's start that narrow more than its states, such as an input or a failing sensor."""
        for part in conjuncts(world.start):
            if not is_about_states(self.policy, part, world):
                yield f"in the first tick: {self.printer.test(part)}"

    def _unsensed(self, world: World) -> Iterator[str]:
        settled = world.determined.union(self.states)
        for feature in (feature for feature in self.policy.features if feature.name not in settled):
            yield f"{self.printer.feature(Ref(feature.name))} is any {domain_text(feature)}"

    def _domains(self) -> Iterator[str]:
        features, printer = self.policy.features, self.printer
        for feature in features:
            if feature.has_range or feature.role != "feature":
                yield f"{printer.feature(Ref(feature.name))}: {domain_text(feature)}"
        narrowed = Mentions(self.policy, [self.assumed]).features
        optional = {f.name for f in features if f.missing}
        optional -= {name for name in optional & narrowed if self._is_assumed_present(name)}
        present = [feature.name for feature in features if feature.name not in optional]
        if len(present) > 12 and not optional:
            yield f"present (never missing): all {len(present)} features"
        elif present:
            yield "present (never missing): " + ", ".join(printer.feature(Ref(name)) for name in present)

    def _is_assumed_present(self, name: str) -> bool:
        with suppress(Undecided):
            return not self.can_hold_soon(IsMissing(Ref(name)))
        return False
