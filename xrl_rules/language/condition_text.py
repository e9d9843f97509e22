"""The canonical text of conditions, and of the names, literals and terms in them."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import assert_never

from xrl_rules.ir import conditions
from xrl_rules.ir.conditions import FALSE, NO_ACTION, TRUE, ActionRef, Condition, Each, Let, Operand, Product, Ref, Sum
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import shortest32
from xrl_rules.ir.policy import Policy, indexed_name
from xrl_rules.ir.terms import has_several_factors
from xrl_rules.language.spelling import is_bare, label_text, name_text, number_text, quote_text

Groups = Mapping[str, str]
"""The name of the group that each bound variable ranges over."""

# How tightly each operator binds, from the loosest to the tightest.
QUANTIFIER, IMPLIES, SINCE, OR, AND, NOT = range(6)

_NO_VARIABLES: Groups = {}
_Predicate = (
    conditions.IsMissing | conditions.IsAllowed | conditions.ActionIs | conditions.LastActionIs | conditions.Same
)


def literal_text(feature: Feature, value: float) -> str:
    """A number as a value of the feature is written: a member's name, true or false, or the fewest digits needed."""
    if feature.kind is FeatureType.ENUM:
        return label_text(feature.members[int(value)])
    if feature.kind is FeatureType.BOOL and value in (0, 1):
        return label_text(bool(value))
    return number_text(shortest32(value) if feature.kind is FeatureType.FLOAT32 else value)


def sum_text(term: Sum, name: Callable[[Ref | Let], str], number: Callable[[float], str] = number_text) -> str:
    """A term as text, such as `2 * x - y * (z + 1)`. `name` spells each feature and let, and `number` each number.

    Whoever reads it from left to right, with `*` before `+`, does the same operations as the term.
    """
    text = ""
    for coefficient, operand in term.parts:
        if text:
            text += " - " if coefficient < 0 else " + "
        elif coefficient < 0:
            text += "-"
        magnitude = abs(coefficient)
        if operand is None:
            text += number(magnitude)
        elif magnitude == 1:
            text += _operand_text(operand, name, number)
        elif has_several_factors(operand):
            text += f"{number(magnitude)} * ({_operand_text(operand, name, number)})"
        else:
            text += f"{number(magnitude)} * {_operand_text(operand, name, number)}"
    return text


def _operand_text(operand: Operand, name: Callable[[Ref | Let], str], number: Callable[[float], str]) -> str:
    if not isinstance(operand, Product):
        return name(operand)
    texts: list[str] = []
    for factor in operand.factors:
        text = sum_text(factor, name, number)
        (coefficient, inner), *other_parts = factor.parts
        multiplies = inner is not None and (abs(coefficient) != 1 or has_several_factors(inner))
        leads = not texts and len(operand.factors) > 1
        texts.append(f"({text})" if other_parts or (multiplies and not leads) else text)
    return " * ".join(texts)


def with_variable(groups: Groups, target: int | Each | None) -> Groups:
    """The bound variables in `groups`, and also that of `target` if it is one such as `d in moves`."""
    return {**groups, target.variable: target.group} if isinstance(target, Each) else groups


class ConditionPrinter:
    """Prints the conditions of one policy. With `capitals`, keywords are in upper case, as in rule text."""

    def __init__(self, policy: Policy, capitals: bool = False) -> None:
        self.policy = policy
        self.keyword = str.upper if capitals else str.lower
        self.features = {feature.name: feature for feature in policy.features + policy.variables}
        self.labels = [label_text(label) for label in policy.actions]
        self._labels_by_index = {indexed_name("", label): label_text(label) for label in policy.actions}
        self.feature_name = cache(self._spell_feature_name)

    def test(self, condition: Condition, groups: Groups = _NO_VARIABLES, within: int = QUANTIFIER) -> str:
        """The text of a condition, in brackets if it binds more loosely than the operator that it stands `within`.

        `groups` has the variables that are bound outside the condition.
        """
        keyword = self.keyword
        match condition:
            case conditions.Compare():
                return self._comparison(condition, groups)
            case conditions.And(operands):
                level = AND
                text = self._join(" and ", operands, groups, within=NOT)
            case conditions.Or(operands):
                level = OR
                text = self._join(" or ", operands, groups, within=AND)
            case conditions.Implies(premise, conclusion):
                level = IMPLIES
                text = self.test(premise, groups, SINCE) + keyword(" implies ") + self.test(conclusion, groups, IMPLIES)
            case conditions.Quantified(quantifier, each, body):
                level = QUANTIFIER
                text = f"{keyword(quantifier)} {self.each(each)}: {self.test(body, with_variable(groups, each))}"
            case conditions.Not(operand):
                if isinstance(operand, _Predicate):
                    return self._predicate(operand, holds=False)
                return f"{keyword('not')} {self.test(operand, groups, NOT)}"
            case conditions.Past(operator, operand, lasting):
                if lasting == TRUE:
                    prefix = "once" if operator == "since" else operator
                    return f"{keyword(prefix)} {self.test(operand, groups, NOT)}"
                level = SINCE
                text = self._join(" since ", (lasting, operand), groups, within=OR)
            case conditions.Happened():
                return _event_text(condition)
            case conditions.Require(operand):
                return f"{keyword('require')}({self.test(operand, groups)})"
            case conditions.Flag(ref):
                return self.feature(ref)
            case conditions.Linear(left, sign, right):
                return f"{self.term(left)} {sign} {self.term(right)}"
            case conditions.CountComparison(left_counts, right_counts, rest):
                left_text = self._counting_term(left_counts, rest.left, groups)
                return f"{left_text} {rest.operator} {self._counting_term(right_counts, rest.right, groups)}"
            case conditions.Use(name, argument):
                return name_text(name) if argument is None else f"{name_text(name)}[{self.action(argument)}]"
            case conditions.Constant(value):
                return keyword(str(value))
            case _:
                return self._predicate(condition, holds=True)
        return f"({text})" if level < within else text

    def term(self, term: Sum) -> str:
        """The text of a term, such as `2 * speed + 1`."""
        return sum_text(term, lambda name: name_text(name.name) if isinstance(name, Let) else self.feature(name))

    def feature(self, ref: Ref) -> str:
        """The text that refers to a feature, such as `speed` or `blocked[d]`, in backticks where it needs them."""
        if ref.variable is None:
            return self.feature_name(ref.name)
        return f"{name_text(ref.name)}[{name_text(ref.variable)}]"

    def action(self, action: ActionRef) -> str:
        """The label of an action, the name of a variable, or `none` for `NO_ACTION`."""
        if isinstance(action, str):
            return name_text(action)
        return "none" if action == NO_ACTION else self.labels[action]

    def each(self, each: Each) -> str:
        """The text that binds a variable, such as `d in moves`."""
        return f"{name_text(each.variable)} {self.keyword('in')} {name_text(each.group)}"

    def declared(self, ref: Ref, groups: Groups) -> Feature:
        """The declaration of the feature that a reference stands for, or of the first one if it has a variable."""
        if ref.variable is None:
            return self.features[ref.name]
        first_action = self.policy.members(Each(ref.variable, groups[ref.variable]))[0]
        return self.features[indexed_name(ref.name, self.policy.actions[first_action])]

    def _join(self, operator: str, operands: Iterable[Condition], groups: Groups, within: int) -> str:
        return self.keyword(operator).join([self.test(operand, groups, within) for operand in operands])

    def _comparison(self, comparison: conditions.Compare, groups: Groups) -> str:
        feature = self.declared(comparison.feature, groups)
        if feature.kind is FeatureType.BOOL and comparison.operator not in ("==", "!="):
            literal = number_text(comparison.value)  # true and false have no order
        else:
            literal = literal_text(feature, comparison.value)
        if feature.members and literal in groups:
            literal = quote_text(literal)  # or it would be read as the variable of that name
        return f"{self.feature(comparison.feature)} {comparison.operator} {literal}"

    def _counting_term(self, counts: Iterable[tuple[int, conditions.Count]], rest: Sum, groups: Groups) -> str:
        """The text of one side of a comparison: its counts, and then the rest of it."""
        spelled = Sum(tuple((float(weight), Ref(self._count(count, groups))) for weight, count in counts))
        counts_text = sum_text(spelled, lambda ref: ref.name) if spelled.parts else ""
        rest_text = self.term(rest)
        if not counts_text or rest_text == "0":
            return counts_text or rest_text
        return f"{counts_text} - {rest_text[1:]}" if rest_text.startswith("-") else f"{counts_text} + {rest_text}"

    def _count(self, count: conditions.Count, groups: Groups) -> str:
        reset = "" if count.reset == FALSE else f", {self.keyword('reset by')} {self.test(count.reset, groups)}"
        return f"{self.keyword('count')}({self.test(count.operand, groups)}{reset})"

    def _predicate(self, atom: _Predicate, holds: bool) -> str:
        """The text of an atom that has a negative form of its own, such as `x is not missing`."""
        sign = "==" if holds else "!="
        match atom:
            case conditions.IsMissing(ref):
                return self.feature(ref) + self.keyword(" is missing" if holds else " is not missing")
            case conditions.IsAllowed(action):
                subject = self.action(action)
                if subject.startswith("-"):
                    subject = f"({subject})"
                return subject + self.keyword(" is allowed" if holds else " is forbidden")
            case conditions.ActionIs(action):
                return f"action {sign} {self.action(action)}"
            case conditions.LastActionIs(action):
                return f"last_action {sign} {self.action(action)}"
            case conditions.Same(left, right):
                return f"{self.action(left)} {sign} {self.action(right)}"
            case _:
                assert_never(atom)

    def _spell_feature_name(self, name: str) -> str:
        """A name such as `blocked[north]` needs no backticks if its index is an action."""
        base, bracket, index = name.partition("[")
        label = self._labels_by_index.get(bracket + index)
        if label is not None and is_bare(base):
            return f"{base}[{label}]"
        return name_text(name)


def _event_text(event: conditions.Happened) -> str:
    name = str(event.node)
    if not all(is_bare(part) for part in name.split("/")):
        name = quote_text(name, "`")
    return f"{event.event}(any({name}))" if event.every else f"{event.event}({name})"
