"""History variables, with which a condition can compare a term with its own value of the tick before."""

from collections.abc import Iterable
from dataclasses import replace
from typing import assert_never

from xrl_rules.ir.conditions import TRUE, Let, Operand, Past, Product, Ref, Sum, feature_term
from xrl_rules.ir.nodes import Assignment, Sequence, Set
from xrl_rules.ir.policy import Policy

AFTER_FIRST_TICK = Past("previously", TRUE)


def with_history(policy: Policy, names: Iterable[str]) -> Policy:
    """The policy with history variables for the present and the previous value of each of these features.

    Their names have a NUL in them, so no text can refer to them.
    """
    known = {feature.name: feature for feature in policy.features + policy.variables}
    variables = list(policy.variables)
    script = []
    for name in sorted(names):
        now = f"{name}\0now"
        before = _previous_name(name)
        variable = replace(known[name], role="variable", initial=known[name].least)
        variables += [replace(variable, name=now), replace(variable, name=before)]
        script += [Assignment(before, feature_term(now)), Assignment(now, feature_term(name))]
    return replace(policy, variables=tuple(variables), root=Sequence((Set(tuple(script)), policy.root)))


def previous_value(term: Sum) -> Sum:
    """The term's value in the tick before. The policy must be `with_history` of the term's features."""
    return Sum(tuple([(coefficient, operand and _previous_operand(operand)) for coefficient, operand in term.parts]))


def _previous_operand(operand: Operand) -> Operand:
    match operand:
        case Ref(name):
            return Ref(_previous_name(name))
        case Let(_, value):  # a let in a measure has no cases
            return Product((previous_value(value),))
        case Product(factors):
            return Product(tuple([previous_value(factor) for factor in factors]))
        case _:
            assert_never(operand)


def _previous_name(name: str) -> str:
    return f"{name}\0before"
