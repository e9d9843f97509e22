"""`verify`: a verdict for each property of a spec."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from xrl_rules.errors import UnsupportedError, XrlError
from xrl_rules.ir.claims import Mentions, premises, violation
from xrl_rules.ir.conditions import NO_ACTION, TRUE, ActionIs, IsMissing, Ref, Test, all_of
from xrl_rules.ir.nodes import Leaf
from xrl_rules.ir.places import places
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.ir.timing import spans_ticks
from xrl_rules.ir.world import World
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.printer import Printer, domain_text
from xrl_rules.lowering.lower import HasState
from xrl_rules.runner.runner import Runner
from xrl_rules.verify.results import Bounded, CounterexampleTick, Result, Results, Undecided, Verdict
from xrl_rules.verify.search import Search
from xrl_rules.verify.witness import Point, named, notable
from xrl_rules.verify.worlds import PLACES_ADDED, laws, remembering

TIMEOUT = 60.0
TICKS = 100
WARNING_TIMEOUT = 3.0


def decide(policy: Policy, world: World | None = None, timeout: float = TIMEOUT, ticks: int = TICKS) -> Results:
    """A verdict on each of the policy's properties. In a world, its ranges and assumptions are to be proved too."""
    spec = policy.spec
    if not spec.properties and not (world and spec.assumptions):
        raise XrlError("there is no property to verify; give one, such as 'never action == none'")
    require_missing_tests(policy)
    if world is None:
        return Results(map(_Prover(policy, all_of(spec.assumptions), None, timeout, ticks).result, spec.properties))
    facts, ranges = laws(world, policy)
    prover = _Prover(policy, facts, world, timeout, ticks)
    within = replace(
        prover.result(Property("ranges", "always", ranges), warn=False), claim="every value stays within its range"
    )
    results = [
        prover.result(claim) for claim in (*spec.properties, *(Property(None, "always", t) for t in spec.assumptions))
    ]
    if not within:  # past a value out of range, the world says nothing
        doubt = "it holds only for as long as every value stays within its range"
        results = [replace(r, verdict=Verdict.UNKNOWN, reason=doubt) if r else r for r in results]
    return Results([*results, within])


class _Prover:
    def __init__(self, policy: Policy, assumed: Test, world: World | None, timeout: float, ticks: int) -> None:
        self.policy, self.printer, self.timeout, self.ticks = policy, Printer(policy), timeout, ticks
        self.assumed, self.world = assumed, world
        self.states = [state.name for state in world.states + world.inputs] if world else []
        self.assumptions = tuple(self._assumptions() if world is None else self._world_assumptions(world))

    @cached_property
    def search(self) -> Search | None:
        """None for a policy with state."""
        with suppress(HasState):
            return Search(self.policy, self.timeout)
        return None

    def _one_tick(self, test: Test) -> Search | None:
        return None if spans_ticks(self.policy, [self.assumed, test]) else self.search

    def result(self, claim: Property, warn: bool = True) -> Result:
        text = self.printer.claim(claim)
        result = Result(claim.name or text, text, Verdict.PROVED, self.assumptions)
        try:
            counterexample, reason = (
                self._endless(claim) if claim.mode == "eventually" else (self._counterexample(violation(claim)), "")
            )
            if counterexample:
                return replace(result, verdict=Verdict.REFUTED, counterexample=counterexample, reason=reason)
            if self.assumed != TRUE and not self._possible(TRUE, self.timeout):
                return replace(result, verdict=Verdict.VACUOUS, reason="no input meets the assumptions")
        except Undecided as error:
            return replace(
                result, verdict=Verdict.BOUNDED if isinstance(error, Bounded) else Verdict.UNKNOWN, reason=str(error)
            )
        return replace(result, warnings=tuple(self._warnings(claim)) if warn else ())

    def _remembering(self, *more: str) -> Policy:
        return remembering(self.policy, [*self.states, *more]) if self.states or more else self.policy

    def _unshifted(self, ticks: list[CounterexampleTick], policy: Policy) -> list[CounterexampleTick]:
        """The ticks, with their nodes numbered as in the policy itself."""
        shift = 0 if policy is self.policy else PLACES_ADDED
        return [replace(t, nodes={at - shift: what for at, what in t.nodes.items() if at >= shift}) for t in ticks]

    def _endless(self, claim: Property) -> tuple[list[CounterexampleTick], str]:
        from xrl_rules.verify.progress import endless_run

        names = [ref.name for _, ref in claim.measure.parts if ref] if claim.measure else []
        if any(variable.name in names for variable in self.policy.variables):
            raise UnsupportedError(
                "a measure is made of features and of the world's state, not of the policy's variables"
            )
        policy = self._remembering(*names)
        ticks, reason = endless_run(policy, claim, self.assumed, set(self.states), self.timeout, self.ticks)
        return self._unshifted(ticks, policy), reason

    def _counterexample(self, broken: Test) -> list[CounterexampleTick]:
        if search := self._one_tick(broken):
            point = search.find(all_of([self.assumed, broken]))
            return [] if point is None else [self._tick(search, broken, point)]
        from xrl_rules.verify.timeline import Timeline

        timeline = Timeline(policy := self._remembering(), [broken], self.assumed)
        run = timeline.shortest({0}, self.timeout, self.ticks)
        mentioned = Mentions(self.policy, [broken]).features.union(self.states)
        return self._unshifted(timeline.described(run, 0, mentioned), policy) if run else []

    def _possible(self, test: Test, timeout: float) -> bool:
        if search := self._one_tick(test):
            return search.find(all_of([self.assumed, test])) is not None
        from xrl_rules.verify.timeline import Timeline

        return bool(Timeline(self._remembering(), [test], self.assumed).shortest({0}, timeout, self.ticks))

    def _never(self, test: Test) -> bool:
        """Whether the test is known never to hold under the assumptions."""
        with suppress(Undecided):
            return not self._possible(test, min(self.timeout, WARNING_TIMEOUT))
        return False

    def _tick(self, search: Search, broken: Test, point: Point) -> CounterexampleTick:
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

    def _warnings(self, claim: Property) -> Iterator[str]:
        """Signs that a property holds for a reason that its author did not intend."""
        for premise in premises(claim.test, claim.forall):
            if self._never(premise):
                yield f"the premise can never hold: {self.printer.test(premise)}"
        for action in sorted(Mentions(self.policy, [violation(claim)]).actions - {NO_ACTION}):
            if self._never(ActionIs(action)):
                yield f"the action {self.printer.action(action)} never occurs"

    def _world_assumptions(self, world: World) -> Iterator[str]:
        yield f"the world is {world.name}"
        yield from map(self.printer.test, world.assumptions)
        settled = {*(name for name, _ in world.senses), *self.states}
        for feature in (feature for feature in self.policy.features if feature.name not in settled):
            yield f"{self.printer.feature(Ref(feature.name))} is any {domain_text(feature)}"

    def _assumptions(self) -> Iterator[str]:
        features, printer = self.policy.features, self.printer
        yield from map(printer.test, self.policy.spec.assumptions)
        if self.policy.dialect:
            yield f"nodes behave as in the dialect {self.policy.dialect}"
        if any(feature.missing and feature.role != "feature" for feature in features):
            yield "a key is missing only by being unset: none is set to None or NaN"
        if stable := [printer.feature(Ref(feature.name)) for feature in features if feature.role == "stable key"]:
            yield "stable (no task writes it): " + ", ".join(stable)
        for feature in features:
            if feature.has_range or feature.role != "feature":
                yield f"{printer.feature(Ref(feature.name))}: {domain_text(feature)}"
        narrowed = Mentions(self.policy, [self.assumed]).features
        optional = {f.name for f in features if f.missing}
        optional -= {name for name in optional & narrowed if self._never(IsMissing(Ref(name)))}
        present = [feature.name for feature in features if feature.name not in optional]
        if len(present) > 12 and not optional:
            yield f"present (never missing): all {len(present)} features"
        elif present:
            yield "present (never missing): " + ", ".join(printer.feature(Ref(name)) for name in present)
