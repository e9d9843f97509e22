"""Syntax tree to `Condition`, term, define or let, with names resolved and types checked."""

from typing import Any, Literal, cast

from lark import Token, Tree

from xrl_rules.errors import did_you_mean
from xrl_rules.ir.conditions import (
    NO_ACTION,
    ActionIs,
    And,
    Case,
    Compare,
    Condition,
    Constant,
    Each,
    Flag,
    Happened,
    Implies,
    IsAllowed,
    IsMissing,
    LastActionIs,
    Let,
    Linear,
    Not,
    Operator,
    Or,
    Past,
    Quantified,
    Require,
    Same,
    Sum,
    Use,
    all_of,
)
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.policy import MAX_NESTING, Define
from xrl_rules.ir.terms import make_comparison, term_of, terms_in, written_out_size
from xrl_rules.language.counts import CountBuilder, first_count
from xrl_rules.language.limits import TOO_DEEP
from xrl_rules.language.scope import DeclaredDefine, Scope
from xrl_rules.language.spelling import keyword_of, label_text, name_text
from xrl_rules.language.syntax import Syntax, is_name, is_token
from xrl_rules.language.terms import TermBuilder

Usage = Literal["tree", "forbid", "assume", "property", "define"]
"""Where a condition stands, which decides what it may speak of."""

_BANNED_TOPICS: dict[Usage, tuple[str, ...]] = {
    "tree": ("action", "past"),
    "assume": ("action",),
    "forbid": ("action", "allowed", "past"),
}
_WHY_BANNED = {
    "past": "only a spec can speak of nodes and of the past; a policy remembers with a variable or last_action",
    "action": "only a property can test the action: it is not known until the tick ends",
    "allowed": "a forbid cannot depend on what is allowed or forbidden",
}


def build_condition(scope: Scope, syntax: Syntax, usage: Usage) -> Condition:
    """The condition that a piece of syntax stands for. Raises `ParseError` if it is wrong, or not allowed there."""
    return _ConditionBuilder(scope, usage).condition(syntax, 0)


def build_define(scope: Scope, name: str, each: Each | None, syntax: Syntax) -> DeclaredDefine:
    """Build a `define` statement from the syntax of its condition.

    `each` is its parameter that ranges over actions, if it has one. That must be declared in `scope` already.
    """
    builder = _ConditionBuilder(scope, "define")
    condition = builder.condition(syntax, 0)
    depth = max(builder.deepest, builder.terms.deepest)
    return DeclaredDefine(Define(name, condition, each), depth, frozenset(builder.topics))


def build_term(scope: Scope, syntax: Syntax, usage: Usage) -> Sum:
    """The term that a piece of syntax stands for. Raises `ParseError` if it is wrong, or not allowed there."""
    return _ConditionBuilder(scope, usage).term(syntax)


def build_let(scope: Scope, name: str, cases: list[tuple[Syntax, Syntax]], otherwise: Syntax) -> Let:
    """Build a `let` from the syntax of each case's value and condition, and of its value where no case applies."""
    builder = _ConditionBuilder(scope, "define")
    built = tuple(Case(builder.term(value), builder.condition(test, 0)) for value, test in cases)
    value = builder.term(otherwise)
    terms = [value, *(case.value for case in built), *terms_in(case.test for case in built)]
    depth = builder.deepest + builder.terms.deepest
    return Let(name, value, built, sum(map(written_out_size, terms)), depth, frozenset(builder.topics))


class _ConditionBuilder:
    """Builds one condition, and notes how deep it nests and which of the restricted topics it speaks of."""

    def __init__(self, scope: Scope, usage: Usage) -> None:
        self.scope = scope
        self.usage = usage
        self.error = scope.error
        self.terms = TermBuilder(scope, self.note_topic)
        self.deepest = 0
        self.topics: set[str] = set()

    def condition(self, syntax: Syntax, depth: int) -> Condition:
        self.note_depth(syntax, depth)
        if isinstance(syntax, Token):
            if syntax.type == "PREMISE":
                return self.premise(syntax, depth)
            if syntax.type in ("TRUE", "FALSE"):
                return Constant(syntax.type == "TRUE")
            return self.define_or_flag(syntax, depth)

        parts: list[Any] = syntax.children
        match syntax.data:
            case "comparison":  # a chain such as `1 < x <= 2` is several comparisons
                links = zip(parts[:-1:2], parts[1::2], parts[2::2], strict=True)
                return all_of(self.comparison(left, sign, right, depth) for left, sign, right in links)
            case "conjunction":
                return And(tuple([self.condition(part, depth + 1) for part in parts]))
            case "disjunction":
                return Or(tuple([self.condition(part, depth + 1) for part in parts]))
            case "negation":
                return Not(self.condition(parts[1], depth + 1))
            case "implication":
                premise, conclusion = parts
                return Implies(self.condition(premise, depth + 1), self.condition(conclusion, depth + 1))
            case "quantified":
                quantifier, binding, body = parts
                with self.scope.bind(binding) as each:
                    return Quantified(quantifier.type.lower(), each, self.condition(body, depth + 1))
            case "past":
                self.note_topic(syntax, "past")
                keyword, operand = parts
                return Past("since" if keyword.type == "ONCE" else "previously", self.condition(operand, depth + 1))
            case "lasting":
                self.note_topic(syntax, "past")
                return self.since(parts, depth)
            case "event":
                self.note_topic(syntax, "past")
                return self.event(parts)
            case "requirement":
                if self.usage != "tree":
                    raise self.error(syntax, "only a test in the tree itself can end the tick with an error")
                return Require(self.condition(parts[1], depth + 1))
            case "predicate":
                return self.predicate(*parts)
            case "indexed":
                return self.define_or_flag(syntax, depth)
        raise self.error(syntax, "this is a number, not a test", "compare it with something")

    def term(self, syntax: Syntax) -> Sum:
        return Sum(tuple(self.terms.parts(syntax)))

    def note_depth(self, syntax: Syntax, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self.error(syntax, TOO_DEEP)
        self.deepest = max(self.deepest, depth)

    def note_topic(self, syntax: Syntax, topic: str) -> None:
        if topic in _BANNED_TOPICS.get(self.usage, ()):
            raise self.error(syntax, _WHY_BANNED[topic])
        self.topics.add(topic)

    def premise(self, token: Token, depth: int) -> And:
        """The premise of a rule that came as one token. A conjunct that an earlier rule had is not parsed again."""
        known = self.scope.conjuncts
        conjuncts = []
        start = token.start_pos or 0
        for piece in token.split(" AND "):
            text = piece.rstrip()
            if text not in known:
                syntax = self.scope.source.parse_phrase("conjunct", start, start + len(text))
                known[text] = self.condition(syntax.children[0], depth + 1)
            conjuncts.append(known[text])
            start += len(piece) + len(" AND ")
        return And(tuple(conjuncts))

    def since(self, operands: list[Syntax], depth: int) -> Condition:
        """`a since b since c`, which groups from the left."""
        lasting, *starts = [self.condition(operand, depth + len(operands) - 1) for operand in operands]
        for start in starts:
            lasting = Past("since", start, lasting)
        return lasting

    def event(self, parts: list[Any]) -> Happened:
        """`ticked(Outer/Name)` or `ticked(any(Name))`, and the like."""
        keyword, *any_keyword, path = parts
        pieces = [piece if piece.type in ("NUMBER", "DIVIDE") else self.scope.name(piece) for piece in path.children]
        event = Happened(keyword_of(keyword), "".join(pieces), every=bool(any_keyword))
        self.scope.events.append((path, event))
        return event

    def define_or_flag(self, syntax: Any, depth: int) -> Condition:
        """A name, with or without an index, that stands for a `define` or a bool feature."""
        head, index = syntax.children if isinstance(syntax, Tree) else (syntax, None)
        if not is_name(head):
            raise self.error(syntax, "expected a test", f"compare {str(head)[:40]} with something")
        declared = self.scope.defines.get(self.scope.name(head))
        if declared:
            self.note_depth(syntax, depth + 1 + declared.depth)
            for topic in declared.topics:
                self.note_topic(syntax, topic)
            return self.use(declared.define, head, index)
        ref, feature = self.scope.feature(syntax, inferred=FeatureType.BOOL)
        if feature.kind is not FeatureType.BOOL:
            raise self.error(syntax, f"{feature.name} is {feature.kind}, not bool", "compare it with something")
        return Flag(ref)

    def use(self, define: Define, head: Token, index: Syntax | None) -> Use:
        """The use of a define, with an action in brackets if and only if the define has a parameter."""
        name = name_text(define.name)
        if define.each is None and index is None:
            return Use(define.name)
        if define.each is None or index is None:
            raise self.error(head, f"{name} takes {'an' if index is None else 'no'} action in brackets")
        argument = self.scope.action_or_variable(index)
        actions = self.scope.variables[argument].actions if isinstance(argument, str) else (argument,)
        if not set(actions) <= set(self.scope.groups[define.each.group].actions):
            raise self.error(index, f"{name} is defined only for the group {name_text(define.each.group)}")
        return Use(define.name, argument)

    def predicate(self, subject: Syntax, not_keyword: Token | None, adjective: Token) -> Condition:
        """`x is missing`, `a is allowed` or `a is forbidden`, each with or without `not`."""
        atom: Condition
        if adjective.type == "MISSING":
            ref, feature = self.scope.feature(subject)
            if self.scope.infers_features and ref.variable is None:
                self.scope.features[ref.name] = Feature(ref.name, feature.kind, missing=True)
            atom = IsMissing(ref)
        else:
            self.note_topic(adjective, "allowed")
            atom = IsAllowed(self.scope.action_or_variable(subject))
        is_negated = not_keyword is not None
        if adjective.type == "FORBIDDEN":
            is_negated = not is_negated
        return Not(atom) if is_negated else atom

    def comparison(self, left: Syntax, sign: Token, right: Syntax, depth: int) -> Condition:
        """One comparison: of counts, of actions, of members of an enumeration, or of numbers."""
        if count := first_count(left, right):
            self.note_topic(count, "past")
            return CountBuilder(self.scope, self.terms, self.condition).comparison(left, _operator(sign), right, depth)
        either_way = ((left, right), (right, left))
        for subject, other in either_way:
            if is_token(subject, "ACTION", "LAST_ACTION"):
                return self.equality(self.action_is(subject, other), sign)
        if self.scope.variable(left) or self.scope.variable(right):
            same = Same(self.scope.action_or_variable(left), self.scope.action_or_variable(right))
            return self.equality(same, sign)
        if enumerations := self.two_enumerations(left, sign, right):
            return enumerations
        for subject, other in either_way:
            if member := self.feature_and_member(subject, sign, other):
                return member
        return make_comparison(
            self.terms.parts(left), _operator(sign), self.terms.parts(right), self.scope.round_literal
        )

    def action_is(self, subject: Token, other: Syntax) -> Condition:
        """`action == other` or `last_action == other`."""
        if subject.type == "ACTION":
            self.note_topic(subject, "action")
        action = NO_ACTION if is_token(other, "NONE") else self.scope.action_or_variable(other)
        return ActionIs(action) if subject.type == "ACTION" else LastActionIs(action)

    def equality(self, are_equal: Condition, sign: Token) -> Condition:
        """The condition itself for `==`, and its negation for `!=`."""
        self.require_equality_sign(sign)
        return are_equal if sign == "==" else Not(are_equal)

    def require_equality_sign(self, sign: Token) -> None:
        if sign not in ("==", "!="):
            raise self.error(sign, "these have no order", "compare with == or !=")

    def two_enumerations(self, left: Syntax, sign: Token, right: Syntax) -> Linear | None:
        """`mode == wanted` for two enumerations with the same members. Any other comparison gives None."""
        if not (self.scope.is_enumeration(left) and self.scope.is_enumeration(right)):
            return None
        first_ref, first = self.scope.feature(left)
        second_ref, second = self.scope.feature(right)
        if first.members != second.members or second.name in first.members or first.name in first.members:
            return None
        self.require_equality_sign(sign)
        return Linear(term_of(first_ref), _operator(sign), term_of(second_ref))

    def feature_and_member(self, subject: Syntax, sign: Token, other: Syntax) -> Compare | None:
        """`mode == fast` or `ready == true`. Any other comparison gives None."""
        if not (is_token(other, "TRUE", "FALSE") or self.scope.is_enumeration(subject)):
            return None
        ref, feature = self.scope.feature(subject, inferred=FeatureType.BOOL)
        members: tuple[object, ...] = (False, True) if feature.kind is FeatureType.BOOL else feature.members
        label = self.scope.label(other)
        if label not in members:
            known = ", ".join(feature.members[:20])
            hint = did_you_mean(str(label), feature.members) or f"it is {known or feature.kind}"
            raise self.error(other, f"{feature.name} cannot be {label_text(label)}", hint)
        self.require_equality_sign(sign)
        return Compare(ref, _operator(sign), float(members.index(label)))


def _operator(sign: Token) -> Operator:
    return cast(Operator, str(sign))
