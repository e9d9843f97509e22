"""`verify`: a verdict for each property of a spec."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from xrl_rules.errors import XrlError
from xrl_rules.ir.claims import Mentions, premises, violation
from xrl_rules.ir.conditions import NO_ACTION, ActionIs, IsMissing, Ref, Test, all_of
from xrl_rules.ir.policy import Policy, Property, Spec, require_policy
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.printer import Printer, domain_text
from xrl_rules.language.reader import read_spec
from xrl_rules.runner.runner import Runner
from xrl_rules.verify.results import CounterexampleTick, Result, Results, Undecided, Verdict
from xrl_rules.verify.search import Search
from xrl_rules.verify.witness import Point, named, notable

TIMEOUT = 60.0


def verify(policy: Policy, spec: str | None = None, *, timeout: float = TIMEOUT) -> Results:
    """Decide each property, for every input in the declared domain and every random draw.

    A `spec` takes the place of the policy's own properties and assumptions. `timeout` is in seconds, for each
    question to the solver.
    """
    require_policy(policy)
    if spec is not None:
        policy = read_spec(replace(policy, spec=Spec()), spec, "<spec>")
    if not policy.spec.properties:
        raise XrlError("there is no property to verify; give one, such as 'never action == none'")
    require_missing_tests(policy)
    prover = _Prover(policy, timeout)
    return Results(map(prover.result, policy.spec.properties))


class _Prover:
    def __init__(self, policy: Policy, timeout: float) -> None:
        self.policy, self.printer = policy, Printer(policy)
        self.search = Search(policy, timeout)
        self.assumed = all_of(policy.spec.assumptions)
        self.assumptions = tuple(self._assumptions())

    def result(self, claim: Property) -> Result:
        text, broken = self.printer.claim(claim), violation(claim)
        result = Result(claim.name or text, text, Verdict.PROVED, self.assumptions)
        try:
            if (point := self.search.find(all_of([self.assumed, broken]))) is not None:
                return replace(result, verdict=Verdict.REFUTED, counterexample=[self._tick(broken, point)])
            if self.policy.spec.assumptions and self.search.find(self.assumed) is None:
                return replace(result, verdict=Verdict.VACUOUS, reason="no input meets the assumptions")
        except Undecided as error:
            return replace(result, verdict=Verdict.UNKNOWN, reason=str(error))
        return replace(result, warnings=tuple(self._warnings(claim)))

    def _never(self, test: Test) -> bool:
        """Whether the test is known never to hold under the assumptions."""
        with suppress(Undecided):
            return self.search.find(all_of([self.assumed, test])) is None
        return False

    def _tick(self, broken: Test, point: Point) -> CounterexampleTick:
        point, action = self.search.plainest(all_of([self.assumed, broken]), point)
        features, inputs = self.policy.features, named(self.policy.features, point)
        explanation = Runner(self.policy).explain(inputs)
        label = None if action is None else self.policy.label(action)
        chances = [chance for drawn, chance in explanation.chances if (type(drawn), drawn) == (type(label), label)]
        if action is None or not chances:
            raise Undecided("a candidate counterexample did not replay")
        mentioned = Mentions(self.policy, [broken]).features
        shown = notable(features, point, mentioned if len(mentioned) <= 8 else set())
        return CounterexampleTick(inputs, shown, label, chances[0], explanation.rule, explanation.rule_text)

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
        for feature in features:
            if feature.has_range:
                yield f"{printer.feature(Ref(feature.name))}: {domain_text(feature)}"
        narrowed = Mentions(self.policy, [self.assumed]).features
        optional = {f.name for f in features if f.missing}
        optional -= {name for name in optional & narrowed if self._never(IsMissing(Ref(name)))}
        present = [feature.name for feature in features if feature.name not in optional]
        if len(present) > 12 and not optional:
            yield f"present (never missing): all {len(present)} features"
        elif present:
            yield "present (never missing): " + ", ".join(printer.feature(Ref(name)) for name in present)
