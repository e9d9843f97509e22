"""Writing covers as conditions of the policy language, as a person would."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from xrl_rules.ir.conditions import (
    MIRRORED,
    Compare,
    Condition,
    Flag,
    IsMissing,
    Not,
    Operator,
    Ref,
    Sum,
    all_of,
    any_of,
    negation,
)
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.policy import Policy
from xrl_rules.language.condition_text import literal_text
from xrl_rules.language.printer import Printer
from xrl_rules.language.reader import read_condition
from xrl_rules.transforms.shield.bounds import Bound
from xrl_rules.transforms.shield.clauses import Cover
from xrl_rules.transforms.shield.polynomials import Polynomial, factored
from xrl_rules.transforms.shield.prices import effort_of

_LINE = 8  # terms; a longer test is split into several forbids


class Wording:
    """Words covers whose polynomials count the `observed` features of a policy.

    `cuts` has, for each feature whose values stand for intervals, the upper end of each interval but the last.
    """

    def __init__(self, policy: Policy, observed: Sequence[int], cuts: Mapping[str, list[float]]) -> None:
        self._policy = policy
        self._printer = Printer(policy)
        self._features = [policy.features[at] for at in observed]
        self._cuts = cuts

    def test(self, cover: Cover) -> Condition:
        """The cover as one condition."""
        return any_of(self._alternatives(cover))

    def tests(self, cover: Cover) -> list[Condition]:
        """The cover as conditions of which one must hold: a single one if it is short, and none if it is empty."""
        return [self.test(cover)] if cover and effort_of(cover) <= _LINE else self._alternatives(cover)

    def _alternatives(self, cover: Cover) -> list[Condition]:
        """The clauses in the order of features and values. A bound that several have is written once, before them."""
        rest = [tuple(sorted(clause, key=_order)) for clause in cover]
        rest.sort(key=lambda clause: [*map(_order, clause)])
        alternatives = []
        while rest:
            counts = Counter(_order(bound) for clause in rest for bound in clause)
            common = max(rest[0], key=lambda bound: counts[_order(bound)], default=None)
            if common is None or counts[_order(common)] == 1:
                alternatives.append(all_of(map(self._bound, rest.pop(0))))
                continue
            without = [tuple(bound for bound in clause if _order(bound) != _order(common)) for clause in rest]
            sharing = [shorter for shorter, clause in zip(without, rest, strict=True) if shorter != clause]
            rest = [clause for shorter, clause in zip(without, rest, strict=True) if shorter == clause]
            alternatives.append(all_of([self._bound(common), self.test(sharing)]))
        return alternatives

    def _bound(self, bound: Bound) -> Condition:
        (coefficient, monomial), *others = bound.column.polynomial
        feature = self._features[monomial[0]]
        ref = Ref(feature.name)
        if bound.relation == "is missing":
            return IsMissing(ref)
        if bound.relation == "is not missing":
            return Not(IsMissing(ref))
        if others or coefficient != 1 or len(monomial) > 1:
            return self._comparison(bound.column.polynomial, bound.relation, int(bound.value))
        if feature.kind is FeatureType.BOOL and (bound.value or not feature.missing):
            return Flag(ref) if bound.value else negation(Flag(ref))
        if feature.name in self._cuts:
            return _of_interval(feature, bound.relation, bound.value, self._cuts[feature.name])
        return Compare(ref, bound.relation, bound.value + 0.0)

    def _comparison(self, polynomial: Polynomial, operator: Operator, limit: int) -> Condition:
        """The comparison of a polynomial with a number. What would be subtracted is added on the other side."""
        sides: tuple[list[str], list[str]] = ([], [])
        for feature, factor in factored(polynomial):
            factor = tuple(sorted(factor, key=lambda part: not part[1]))  # the number comes last
            is_negative = factor[0][0] < 0
            sign = -1 if is_negative else 1
            sides[is_negative].append(self._product(feature, tuple((sign * number, rest) for number, rest in factor)))
        left, right = (" + ".join(side) for side in sides)
        if not left:
            text = f"{right} {MIRRORED[operator]} {-limit}"
        elif not right:
            text = f"{left} {operator} {limit}"
        else:
            text = f"{left} {operator} {right}" + (f" {'-' if limit < 0 else '+'} {abs(limit)}" if limit else "")
        return read_condition(self._policy, text)

    def _product(self, feature: int, factor: Polynomial) -> str:
        """The text of a feature times a linear polynomial, such as `3 * speed * (speed + 2)`."""
        common = math.gcd(*(number for number, _ in factor))
        parts = tuple((float(number // common), self._ref(rest[0]) if rest else None) for number, rest in factor)
        text = self._printer.term(Sum(((float(common), self._ref(feature)),)))
        if parts == ((1.0, None),):
            return text
        inner = self._printer.term(Sum(parts))
        return f"{text} * ({inner})" if len(parts) > 1 else f"{text} * {inner}"

    def _ref(self, feature: int) -> Ref:
        return Ref(self._features[feature].name)


def _of_interval(feature: Feature, operator: Operator, value: float, cuts: list[float]) -> Condition:
    """A comparison with the whole interval that a value stands for."""
    below = [cut for cut in cuts if cut < value][-1:]
    above = [cut for cut in cuts if cut >= value][:1]
    present = [Not(IsMissing(Ref(feature.name)))] * feature.missing
    if operator == "!=":
        outside = [_threshold(feature, cut, "<=", "<") for cut in below]
        return any_of(outside + [_threshold(feature, cut, ">", ">=") for cut in above])
    ends = [_threshold(feature, cut, ">", ">=") for cut in below if operator != "<="]
    ends += [_threshold(feature, cut, "<=", "<") for cut in above if operator != ">="]
    return all_of(ends or present)


def _threshold(feature: Feature, cut: float, at_cut: Operator, at_next: Operator) -> Compare:
    """The comparison with a cut, or the same with the next value, whichever has the shorter number."""
    ways = [Compare(Ref(feature.name), at_cut, cut), Compare(Ref(feature.name), at_next, feature.above(cut))]
    return min(ways, key=lambda way: len(literal_text(feature, way.value)))


def _order(bound: Bound) -> tuple[float, Polynomial, float, str]:
    return bound.column.effort, bound.column.polynomial, bound.value, bound.relation
