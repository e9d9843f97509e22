"""Building the assumptions and properties of a spec from their parsed syntax."""

from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from typing import Any

from lark import Token

from xrl_rules.analysis.places import places, resolve_event
from xrl_rules.errors import XrlError
from xrl_rules.ir.conditions import Sum
from xrl_rules.ir.policy import MAX_WITHIN, ChanceBound, Policy, Property, Spec
from xrl_rules.ir.terms import features_in, is_whole, lets_in
from xrl_rules.language.conditions import build_condition, build_term
from xrl_rules.language.scope import Scope
from xrl_rules.language.spelling import keyword_of, name_text
from xrl_rules.language.syntax import Statements, Syntax, is_token

_MOST_DIGITS = 400


def with_spec(policy: Policy, scope: Scope, statements: Statements) -> Policy:
    """The policy with the assumptions and properties of a text after its own, and with the scope's definitions.

    Raises `ParseError` if two properties have one name, or if a condition names a node that the tree lacks.
    """
    assumptions = list(policy.spec.assumptions)
    for statement in statements["assume"]:
        assumptions.append(build_condition(scope, statement.children[0], "assume"))
    properties = list(policy.spec.properties)
    names = {claim.name for claim in properties}
    for statement in statements["property"]:
        claim = _build_property(scope, statement, names)
        properties.append(claim)
        names.add(claim.name)
    _require_known_nodes(policy, scope)
    return replace(with_definitions(policy, scope), spec=Spec(tuple(assumptions), tuple(properties)))


def with_definitions(policy: Policy, scope: Scope) -> Policy:
    """The policy with the groups, defines and lets of the scope in place of its own."""
    defines = tuple(declared.define for declared in scope.defines.values())
    return replace(policy, groups=tuple(scope.groups.values()), defines=defines, lets=tuple(scope.lets.values()))


def _build_property(scope: Scope, statement: Any, taken_names: set[str | None]) -> Property:
    token, body = statement.children
    name = None if token is None else scope.name(token)
    if name is not None and name in taken_names:
        raise scope.error(token, f"there is already a property called {name_text(name)}")
    claim = _build_chance(scope, body) if body.data == "chance" else _build_claim(scope, body)
    return replace(claim, name=name)


def _build_claim(scope: Scope, syntax: Any) -> Property:
    """A property without its name and without a `chance` around it."""
    written_trigger = None
    written_measure = None
    if syntax.data == "response":
        foralls, keyword, written_trigger, written_condition, written_within = syntax.children
    else:
        foralls, keyword, written_condition, written_within, written_measure = syntax.children
    mode: Any = keyword_of(keyword)
    is_about_every_tick = mode in ("always", "never")
    if (foralls.children and not is_about_every_tick) or (written_measure is not None and mode != "eventually"):
        raise scope.error(keyword, "only eventually takes a measure, and only always and never take a forall in front")
    if written_within is not None and is_about_every_tick:
        hint = "for the first ticks, write as in: never count(true) <= 10 and crashed"
        raise scope.error(written_within, f"{mode} takes no within", hint)
    if written_within is not None and written_measure is not None:
        raise scope.error(written_measure, "an eventually with within needs no measure")

    with ExitStack() as bindings:
        forall = tuple(bindings.enter_context(scope.bind(each)) for each in foralls.children[1::2])
        return Property(
            name=None,
            mode=mode,
            forall=forall,
            trigger=None if written_trigger is None else build_condition(scope, written_trigger, "property"),
            test=build_condition(scope, written_condition, "property"),
            measure=None if written_measure is None else _build_measure(scope, written_measure),
            within=None if written_within is None else _build_within(scope, written_within.children[1]),
        )


def _build_within(scope: Scope, syntax: Syntax) -> int:
    ticks = _exact_number(scope, syntax)
    if ticks.denominator != 1 or not 0 <= ticks <= MAX_WITHIN:
        raise scope.error(syntax, f"within takes a whole number of ticks, from 0 to {MAX_WITHIN:,}")
    return int(ticks)


def _build_chance(scope: Scope, syntax: Any) -> Property:
    """`chance(eventually goal) >= 0.8`, or with a fraction, as in `>= 14/17`."""
    _, written_claim, sign, written_limit = syntax.children
    claim = _build_claim(scope, written_claim)
    if claim.mode not in ("always", "never", "eventually") or claim.measure:
        raise scope.error(written_claim, "a chance is that of an always, a never, or an eventually without a measure")
    if sign in ("==", "!="):
        raise scope.error(sign, "a chance is compared with >=, <=, > or <")
    limit = build_fraction(scope, written_limit)
    if not 0 <= limit <= 1:
        raise scope.error(written_limit, "a chance is a number from 0 to 1", "write 80% as 0.8")
    operator: Any = str(sign)
    return replace(claim, chance=ChanceBound(operator, limit))


def build_fraction(scope: Scope, syntax: Any) -> Fraction:
    """A number such as `0.8`, or a quotient such as `2/3`, without any rounding."""
    numerator, _, divisor = syntax.children
    denominator = 1 if divisor is None else _exact_number(scope, divisor)
    if denominator == 0:
        raise scope.error(divisor, "this divides by zero")
    return _exact_number(scope, numerator) / denominator


def _exact_number(scope: Scope, syntax: Syntax) -> Fraction:
    """A number, with or without a sign, exactly as it is written: 0.1 is a tenth."""
    sign, digits = (None, syntax) if isinstance(syntax, Token) else syntax.children
    if not is_token(digits, "NUMBER"):
        raise scope.error(syntax, "expected a number")
    if len(digits) > _MOST_DIGITS or abs(int(digits.lower().partition("e")[2] or 0)) > _MOST_DIGITS:
        raise scope.error(syntax, f"this number has more than {_MOST_DIGITS} digits")
    return -Fraction(digits) if sign == "-" else Fraction(digits)


def _build_measure(scope: Scope, syntax: Syntax) -> Sum:
    """The term after `decreases`."""
    measure = build_term(scope, syntax, "property")
    if any(let.cases for let in lets_in([measure])):
        raise scope.error(syntax, "a measure cannot use a let that has cases")
    may_be_missing = any(scope.declaration(ref).missing for ref in features_in(measure))
    if may_be_missing or not is_whole(measure.parts, scope.declaration):
        raise scope.error(syntax, "a measure is a whole number: ints that are never missing, times whole numbers")
    return measure


def _require_known_nodes(policy: Policy, scope: Scope) -> None:
    """Refuse an event such as `ticked(Name)` whose name picks out no node of the tree, or more than one."""
    if not scope.events:
        return
    all_places = places(policy.root)
    for syntax, event in scope.events:
        try:
            resolve_event(all_places, event)
        except XrlError as error:
            raise scope.error(syntax, str(error)) from None
