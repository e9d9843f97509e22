"""`verify`: a verdict for each property of a spec."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from xrl_rules.errors import XrlError
from xrl_rules.ir.claims import Mentions, premises, violation
from xrl_rules.ir.conditions import NO_ACTION, TRUE, ActionIs, IsMissing, Ref, Test, all_of
from xrl_rules.ir.nodes import Leaf
from xrl_rules.ir.places import places
from xrl_rules.ir.policy import Policy, Property, Spec, require_policy
from xrl_rules.ir.timing import spans_ticks
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.printer import Printer, domain_text
from xrl_rules.language.reader import read_spec
from xrl_rules.lowering.lower import HasState
from xrl_rules.runner.runner import Runner
from xrl_rules.verify.results import Bounded, CounterexampleTick, Result, Results, Undecided, Verdict
from xrl_rules.verify.search import Search
from xrl_rules.verify.witness import Point, named, notable

TIMEOUT = 60.0
TICKS = 100
WARNING_TIMEOUT = 3.0


def verify(policy: Policy, spec: str | None = None, *, timeout: float = TIMEOUT, ticks: int = TICKS) -> Results:
    """Decide each property, for every input in the declared domain, every random draw and any number of ticks.

    A `spec` takes the place of the policy's own properties and assumptions. `timeout` is in seconds, for each
    question to the solver. Where there is state and no proof is found, runs of up to `ticks` are searched.
    """
    require_policy(policy)
    if spec is not None:
        policy = read_spec(replace(policy, spec=Spec()), spec, "<spec>")
    if not policy.spec.properties:
        raise XrlError("there is no property to verify; give one, such as 'never action == none'")
    require_missing_tests(policy)
    prover = _Prover(policy, timeout, ticks)
    return Results(map(prover.result, policy.spec.properties))


class _Prover:
    def __init__(self, policy: Policy, timeout: float, ticks: int) -> None:
        self.policy, self.printer, self.timeout, self.ticks = policy, Printer(policy), timeout, ticks
        self.assumed = all_of(policy.spec.assumptions)
        self.assumptions = tuple(self._assumptions())

    @cached_property
    def search(self) -> Search | None:
        """None for a policy with state."""
        with suppress(HasState):
            return Search(self.policy, self.timeout)
        return None

    def _one_tick(self, test: Test) -> Search | None:
        return None if spans_ticks(self.policy, [self.assumed, test]) else self.search

    def result(self, claim: Property) -> Result:
        text = self.printer.claim(claim)
        result = Result(claim.name or text, text, Verdict.PROVED, self.assumptions)
        try:
            if counterexample := self._counterexample(violation(claim)):
                return replace(result, verdict=Verdict.REFUTED, counterexample=counterexample)
            if self.policy.spec.assumptions and not self._possible(TRUE, self.timeout):
                return replace(result, verdict=Verdict.VACUOUS, reason="no input meets the assumptions")
        except Undecided as error:
            return replace(
                result, verdict=Verdict.BOUNDED if isinstance(error, Bounded) else Verdict.UNKNOWN, reason=str(error)
            )
        return replace(result, warnings=tuple(self._warnings(claim)))

    def _counterexample(self, broken: Test) -> list[CounterexampleTick]:
        if search := self._one_tick(broken):
            point = search.find(all_of([self.assumed, broken]))
            return [] if point is None else [self._tick(search, broken, point)]
        from xrl_rules.verify.timeline import Timeline

        timeline = Timeline(self.policy, [broken], self.assumed)
        run = timeline.shortest({0}, self.timeout, self.ticks)
        return timeline.described(run, 0, Mentions(self.policy, [broken]).features) if run else []

    def _possible(self, test: Test, timeout: float) -> bool:
        if search := self._one_tick(test):
            return search.find(all_of([self.assumed, test])) is not None
        from xrl_rules.verify.timeline import Timeline

        return bool(Timeline(self.policy, [test], self.assumed).shortest({0}, timeout, self.ticks))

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

    def _assumptions(self) -> Iterator[str]:
        features, printer = self.policy.features, self.printer
        yield from map(printer.test, self.policy.spec.assumptions)
        if self.policy.dialect:
            yield f"nodes behave as in the dialect {self.policy.dialect}"
        if stable := [printer.feature(Ref(feature.name)) for feature in features if feature.role == "stable key"]:
            yield "stable (no task writes it): " + ", ".join(stable)
        for feature in features:
            if feature.has_range or (feature.role != "feature" and feature.kind in ("bool", "int")):
                yield f"{printer.feature(Ref(feature.name))}: {domain_text(feature)}"
        narrowed = Mentions(self.policy, [self.assumed]).features
        optional = {f.name for f in features if f.missing}
        optional -= {name for name in optional & narrowed if self._never(IsMissing(Ref(name)))}
        present = [feature.name for feature in features if feature.name not in optional]
        if len(present) > 12 and not optional:
            yield f"present (never missing): all {len(present)} features"
        elif present:
            yield "present (never missing): " + ", ".join(printer.feature(Ref(name)) for name in present)
