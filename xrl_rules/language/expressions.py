"""Syntax tree to `Condition`, with names resolved and types checked."""

import math
from functools import reduce
from typing import Any, Literal, cast

from lark import Token, Tree

from xrl_rules.errors import did_you_mean
from xrl_rules.ir.comparisons import Part, add_part, compared
from xrl_rules.ir.conditions import (
    NO_ACTION,
    ActionIs,
    And,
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
from xrl_rules.language.lexer import TOO_DEEP
from xrl_rules.language.scope import Defined, Scope
from xrl_rules.language.spelling import keyword_of, label_text, name_text
from xrl_rules.language.syntax import Syntax

Place = Literal["tree", "forbid", "assume", "property", "define"]

_BANNED: dict[Place, tuple[str, ...]] = {
    "tree": ("action", "past"),
    "assume": ("action",),
    "forbid": ("action", "allowed", "past"),
}
_WHY_BANNED = {
    "past": "only a spec can speak of nodes and of the past; a policy remembers with a variable or last_action",
    "action": "only a property can test the action: it is not known until the tick ends",
    "allowed": "a forbid cannot depend on what is allowed or forbidden",
}


def read_test(scope: Scope, syntax: Syntax, place: Place) -> Condition:
    return _Reader(scope, place).test(syntax, 0)


def read_parts(scope: Scope, syntax: Syntax) -> list[Part]:
    return _Reader(scope, "tree").parts(syntax, 0)


def read_define(scope: Scope, name: str, each: Each | None, syntax: Syntax) -> Defined:
    reader = _Reader(scope, "define")
    test = reader.test(syntax, 0)
    return Defined(Define(name, test, each), reader.deepest, frozenset(reader.restricted))


class _Reader:
    def __init__(self, scope: Scope, place: Place) -> None:
        self.scope, self.place, self.error = scope, place, scope.error
        self.deepest = 0
        self.restricted: set[str] = set()

    def test(self, syntax: Syntax, depth: int) -> Condition:
        self.reach(syntax, depth)
        if isinstance(syntax, Token):
            return Constant(syntax.type == "TRUE") if syntax.type in ("TRUE", "FALSE") else self.named(syntax, depth)
        parts: list[Any] = syntax.children
        match syntax.data:
            case "comparison":
                pairs = range(0, len(parts) - 1, 2)
                return all_of(self.comparison(parts[at], parts[at + 1], parts[at + 2]) for at in pairs)
            case "conjunction":
                return And(tuple([self.test(part, depth + 1) for part in parts]))
            case "premise":
                known = self.scope.conjuncts
                return And(tuple([known.get(id(p)) or known.setdefault(id(p), self.test(p, depth + 1)) for p in parts]))
            case "disjunction":
                return Or(tuple([self.test(part, depth + 1) for part in parts]))
            case "negation":
                return Not(self.test(parts[1], depth + 1))
            case "implication":
                return Implies(self.test(parts[0], depth + 1), self.test(parts[1], depth + 1))
            case "quantified":
                with self.scope.binding(parts[1]) as each:
                    return Quantified(parts[0].type.lower(), each, self.test(parts[2], depth + 1))
            case "past":
                self.restrict(syntax, "past")
                return Past("since" if parts[0].type == "ONCE" else "previously", self.test(parts[1], depth + 1))
            case "lasting":
                self.restrict(syntax, "past")
                lasting, *starts = (self.test(part, depth + len(parts) - 1) for part in parts)
                return reduce(lambda before, start: Past("since", start, before), starts, lasting)
            case "event":
                self.restrict(syntax, "past")
                names = (
                    self.scope.name(part) if part.type not in ("NUMBER", "DIVIDE") else part
                    for part in parts[-1].children
                )
                self.scope.events.append(
                    (parts[-1], event := Happened(keyword_of(parts[0]), "".join(names), len(parts) > 2))
                )
                return event
            case "requirement" | "required":
                if self.place != "tree":
                    raise self.error(syntax, "only a test in the tree itself can end the tick with an error")
                return Require(self.test(parts[1], depth + 1))
            case "predicate":
                return self.predicate(*parts)
            case "indexed":
                return self.named(syntax, depth)
        raise self.error(syntax, "this is a number, not a test", "compare it with something")

    def reach(self, syntax: Syntax, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self.error(syntax, TOO_DEEP)
        self.deepest = max(self.deepest, depth)

    def restrict(self, syntax: Syntax, what: str) -> None:
        if what in _BANNED.get(self.place, ()):
            raise self.error(syntax, _WHY_BANNED[what])
        self.restricted.add(what)

    def named(self, syntax: Syntax, depth: int) -> Condition:
        """A `define` or a bool feature."""
        head, index = cast(list[Token], syntax.children) if isinstance(syntax, Tree) else (syntax, None)
        if head.type not in ("NAME", "QUOTED"):
            raise self.error(syntax, "expected a test", f"compare {head[:40]} with something")
        if defined := self.scope.defines.get(self.scope.name(head)):
            self.reach(syntax, depth + 1 + defined.depth)
            for what in defined.restricted:
                self.restrict(syntax, what)
            return self.use(defined.define, head, index)
        ref, feature = self.scope.feature(syntax, inferred=FeatureType.BOOL)
        if feature.kind is not FeatureType.BOOL:
            raise self.error(syntax, f"{feature.name} is {feature.kind}, not bool", "compare it with something")
        return Flag(ref)

    def use(self, define: Define, head: Token, index: Syntax | None) -> Use:
        name = name_text(define.name)
        if define.each is None and index is None:
            return Use(define.name)
        if define.each is None or index is None:
            raise self.error(head, f"{name} takes {'an' if index is None else 'no'} action in brackets")
        argument = self.scope.action_or_variable(index)
        given = self.scope.variables[argument].actions if isinstance(argument, str) else (argument,)
        if not set(given) <= set(self.scope.groups[define.each.group].actions):
            raise self.error(index, f"{name} is defined only for the group {name_text(define.each.group)}")
        return Use(define.name, argument)

    def predicate(self, subject: Syntax, negated: Token | None, word: Token) -> Condition:
        test: Condition
        if word.type == "MISSING":
            test = IsMissing(self.scope.feature(subject)[0])
            if self.scope.infers_features and test.feature.variable is None:
                name = test.feature.name
                self.scope.features[name] = Feature(name, self.scope.features[name].kind, missing=True)
        else:
            self.restrict(word, "allowed")
            test = IsAllowed(self.scope.action_or_variable(subject))
        return Not(test) if (negated is not None) != (word.type == "FORBIDDEN") else test

    def comparison(self, left: Syntax, sign: Token, right: Syntax) -> Condition:
        symbol = cast(Operator, str(sign))
        for subject, other in ((left, right), (right, left)):
            if isinstance(subject, Token) and subject.type in ("ACTION", "LAST_ACTION"):
                return self.equality(self.action(subject, other), sign)
        if self.scope.variable(left) or self.scope.variable(right):
            return self.equality(Same(*map(self.scope.action_or_variable, (left, right))), sign)
        if same := self.same_member(left, sign, right):
            return same
        for subject, other in ((left, right), (right, left)):
            if member := self.member(subject, sign, other):
                return member
        return compared(self.parts(left, 0), symbol, self.parts(right, 0), self.scope.stored)

    def action(self, subject: Token, other: Syntax) -> Condition:
        if subject.type == "ACTION":
            self.restrict(subject, "action")
        is_none = isinstance(other, Token) and other.type == "NONE"
        action = NO_ACTION if is_none else self.scope.action_or_variable(other)
        return ActionIs(action) if subject.type == "ACTION" else LastActionIs(action)

    def equality(self, test: Condition, sign: Token) -> Condition:
        if sign not in ("==", "!="):
            raise self.error(sign, "these have no order", "compare with == or !=")
        return test if sign == "==" else Not(test)

    def same_member(self, left: Syntax, sign: Token, right: Syntax) -> Linear | None:
        """`mode == wanted` for two enumerations with the same members, if that is what this comparison is."""
        if not (self.scope.is_enumeration(left) and self.scope.is_enumeration(right)):
            return None
        (first_ref, first), (second_ref, second) = self.scope.feature(left), self.scope.feature(right)
        if first.members != second.members or second.name in first.members or first.name in first.members:
            return None
        test = Linear(Sum(((1.0, first_ref),)), cast(Operator, str(sign)), Sum(((1.0, second_ref),)))
        self.equality(test, sign)
        return test

    def member(self, subject: Syntax, sign: Token, other: Syntax) -> Compare | None:
        """`mode == fast` or `ready == true`, if that is what this comparison is."""
        truth = isinstance(other, Token) and other.type in ("TRUE", "FALSE")
        if not (truth or self.scope.is_enumeration(subject)):
            return None
        ref, feature = self.scope.feature(subject, inferred=FeatureType.BOOL)
        members: tuple[object, ...] = (False, True) if feature.kind is FeatureType.BOOL else feature.members
        if (label := self.scope.label(other)) not in members:
            known = ", ".join(feature.members[:20])
            hint = did_you_mean(str(label), feature.members) or f"it is {known or feature.kind}"
            raise self.error(other, f"{feature.name} cannot be {label_text(label)}", hint)
        test = Compare(ref, cast(Operator, str(sign)), float(members.index(label)))
        self.equality(test, sign)
        return test

    def parts(self, syntax: Syntax, depth: int) -> list[Part]:
        """A term as parts to add from left to right."""
        self.reach(syntax, depth)
        if isinstance(syntax, Token) and syntax.type == "NUMBER":
            return [(self.scope.number(syntax), None)]
        if isinstance(syntax, Token) or syntax.data not in ("sum", "product", "signed"):
            if isinstance(syntax, Token) and syntax.type not in ("NAME", "QUOTED"):
                hint = "the name of a feature goes in `backticks`" if syntax.type == "STRING" else ""
                raise self.error(syntax, "expected a number or a feature", hint)
            ref, feature = self.scope.feature(syntax)
            if feature.kind is FeatureType.ENUM:
                raise self.error(syntax, f"{feature.name} is an enumeration, not a number")
            return [(1.0, ref)]
        items: list[Any] = syntax.children
        signed = syntax.data == "signed"
        parts = [] if signed else self.parts(items[0], depth + 1)
        for sign, operand in zip(items[not signed :: 2], items[2 - signed :: 2], strict=True):
            following = self.parts(operand, depth + 1)
            if len(following) > 1 or (sign in "*/" and len(parts) > 1):
                raise self.error(sign, "a term is one sum, added from left to right", "write it without brackets")
            coefficient, name = following[0]
            if sign in "*/":
                parts = [self.product(parts[0], sign, following[0])]
            else:
                add_part(parts, (coefficient if sign == "+" else -coefficient, name))
            if not math.isfinite(parts[-1][0]):
                raise self.error(sign, "the result is too large for float64")
        return parts

    def product(self, left: Part, sign: Token, right: Part) -> Part:
        if sign == "/":
            if left[1] or right[1] or not right[0]:
                raise self.error(sign, "only numbers can be divided, and not by 0", "multiply instead: 0.5 * x")
            return left[0] / right[0], None
        if left[1] and right[1]:
            raise self.error(sign, "terms are linear: two features cannot be multiplied")
        if (left[1] or right[1]) and abs((left if left[1] else right)[0]) != 1:
            raise self.error(sign, "a feature takes one coefficient", "write the product as one number")
        return left[0] * right[0], left[1] or right[1]
