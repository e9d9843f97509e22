"""What the names in a text stand for."""

import math
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from lark import Token, Tree

from xrl_rules.errors import did_you_mean
from xrl_rules.ir.conditions import ActionRef, Condition, Each, Happened, Ref
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.policy import MAX_NESTING, Define, Group, Label, indexed, typed
from xrl_rules.language.lexer import TOO_DEEP
from xrl_rules.language.spelling import NODE_WORDS, TEST_WORDS, label_text, name_text, unquoted
from xrl_rules.language.syntax import Source, Syntax
from xrl_rules.lowering.stateless import MAX_STEPS


@dataclass(frozen=True, slots=True)
class Defined:
    """A `define`, with what its users must know: how deep it nests, and which restricted tests it holds."""

    define: Define
    depth: int
    restricted: frozenset[str]


class Scope:
    """The declarations so far. Text that declares no actions, or no features, gets them from their use."""

    def __init__(self, source: Source) -> None:
        self.error = source.error
        self.actions: list[Label] = []
        self.features: dict[str, Feature] = {}
        self.groups: dict[str, Group] = {}
        self.defines: dict[str, Defined] = {}
        self.variables: dict[str, Group] = {}
        self.ever_bound: set[str] = set()
        self.events: list[tuple[Syntax, Happened]] = []  # to be checked once the tree is known
        self.conjuncts: dict[int, Condition] = {}  # by the identity of their syntax, which rules share
        self.infers_actions = self.infers_features = self.reads_again = False
        self._positions: dict[tuple[type, Label], int] = {}

    def name(self, token: Token) -> str:
        if token.type == "NAME":
            return str(token)
        try:
            return unquoted(token.removeprefix("b"))
        except ValueError:
            raise self.error(token, "unknown escape", r"write a backslash as \\") from None

    def new_name(self, token: Token, words: Collection[str] = TEST_WORDS) -> str:
        if token.type == "NAME" and token.lower() in words:
            raise self.error(token, f"'{token}' is a keyword", f"as a name, write it `{token}`")
        return self.name(token)

    def number(self, token: Token) -> float:
        if not math.isfinite(number := float(token)):
            raise self.error(token, "this number is too large for float64")
        return number

    def label(self, syntax: Syntax) -> Label:
        if isinstance(syntax, Tree):
            match syntax.children:
                case [Token(type="MINUS"), Token(type="NUMBER") as digits]:
                    return -self._numeral(digits)
        elif syntax.type == "NUMBER":
            return self._numeral(syntax)
        elif syntax.type in ("TRUE", "FALSE"):
            return syntax.type == "TRUE"
        elif syntax.type == "BYTES":
            if max(self.name(syntax), default="") <= "\xff":
                return self.name(syntax).encode("latin-1")
        elif syntax.type in ("NAME", "QUOTED", "STRING"):
            return self.name(syntax)
        raise self.error(syntax, "expected a label: a name, a string, a number, true or false")

    def _numeral(self, token: Token) -> float:
        number = self.number(token)
        return int(token.lstrip("0") or "0") if token.isdigit() else number

    def add_action(self, label: Label) -> int:
        position = self._positions.setdefault(typed(label), len(self.actions))
        if position == len(self.actions):
            self.actions.append(label)
        return position

    def declare_action(self, syntax: Syntax) -> int:
        if isinstance(syntax, Token) and syntax.type == "NAME":
            self.new_name(syntax, (*NODE_WORDS, *TEST_WORDS))
        if typed(label := self.label(syntax)) in self._positions:
            raise self.error(syntax, f"the action {label_text(label)} is declared twice")
        self._require_unbound(label, syntax)
        return self.add_action(label)

    def action(self, syntax: Syntax) -> int:
        label = self.label(syntax)
        if (position := self._positions.get(typed(label))) is not None:
            return position
        if self.infers_actions:
            return self.declare_action(syntax)
        for position, action in enumerate(self.actions):  # 1 may stand for 1.0, and é be typed either way
            if _loosely(action) == _loosely(label):
                return position
        known = [label_text(action) for action in self.actions]
        hint = did_you_mean(label_text(label), known) or "the actions are " + ", ".join(known[:20])
        raise self.error(syntax, f"unknown action {label_text(label)}", hint)

    def variable(self, syntax: Syntax) -> str | None:
        """The name, if `syntax` is a variable that is bound here."""
        if self.variables and isinstance(syntax, Token) and syntax.type in ("NAME", "QUOTED"):
            return name if (name := self.name(syntax)) in self.variables else None
        return None

    def action_or_variable(self, syntax: Syntax) -> ActionRef:
        variable = self.variable(syntax)
        return self.action(syntax) if variable is None else variable

    def group(self, token: Token) -> Group:
        if (name := self.name(token)) not in self.groups:
            hint = did_you_mean(name, self.groups) or f"declare it: group {name_text(name)} = ..."
            raise self.error(token, f"unknown group {name_text(name)}", hint)
        return self.groups[name]

    @contextmanager
    def binding(self, syntax: Tree[Token]) -> Iterator[Each]:
        """Bind the variable of `d in moves`."""
        token, group = syntax.children
        assert isinstance(token, Token) and isinstance(group, Token)
        name = self.new_name(token)
        if not self.reads_again and any(name in taken for taken in (self.variables, self.features, self.actions)):
            raise self.error(token, f"{name_text(name)} already has a meaning", "give the variable another name")
        self.variables[name] = self.group(group)
        self.ever_bound.add(name)
        if len(self.variables) > MAX_NESTING:
            raise self.error(token, TOO_DEEP)
        if math.prod(len(outer.actions) for outer in self.variables.values()) > MAX_STEPS:
            raise self.error(token, f"with its groups written out, this has over {MAX_STEPS:,} steps")
        yield Each(name, self.variables[name].name)
        del self.variables[name]

    def feature(self, syntax: Syntax, inferred: FeatureType = FeatureType.FLOAT64) -> tuple[Ref, Feature]:
        """The reference, and a feature that it stands for: all that it can stand for have one type."""
        if isinstance(syntax, Token) and syntax.type in ("NAME", "QUOTED"):
            feature = self._feature(self.name(syntax), syntax, inferred)
            return Ref(feature.name), feature
        if isinstance(syntax, Token) or syntax.data != "indexed":
            raise self.error(syntax, "expected a feature")
        base, index = self.name(syntax.children[0]), syntax.children[1]  # type: ignore[arg-type]
        if (variable := self.variable(index)) is None:
            feature = self._feature(indexed(base, self.label(index)), syntax, inferred)
            return Ref(feature.name), feature
        names = (indexed(base, self.actions[action]) for action in self.variables[variable].actions)
        first, *others = (self._feature(name, syntax, inferred) for name in names)
        for other in others:
            if (other.kind, other.members) != (first.kind, first.members):
                raise self.error(syntax, f"{first.name} and {other.name} have different types")
        return Ref(base, variable), first

    def target(self, declared: Any) -> Feature:
        """The feature on the left of an `=`."""
        name, index = declared.children
        return self.feature(name if index is None else Tree("indexed", [name, index]))[1]

    def declaration(self, ref: Ref) -> Feature:
        if ref.variable is None:
            return self.features[ref.name]
        return self.features[indexed(ref.name, self.actions[self.variables[ref.variable].actions[0]])]

    def stored(self, ref: Ref, literal: float) -> float:
        return self.declaration(ref).stored(literal)

    def is_enumeration(self, syntax: Syntax) -> bool:
        if isinstance(syntax, Tree):
            return syntax.data == "indexed" and self.feature(syntax)[1].kind is FeatureType.ENUM
        feature = self.features.get(self.name(syntax)) if syntax.type in ("NAME", "QUOTED") else None
        return feature is not None and feature.kind is FeatureType.ENUM

    def _require_unbound(self, name: Label, place: Syntax) -> None:
        """Saved text declares every name first, and the variable would then be refused."""
        if name in self.ever_bound:
            raise self.error(place, f"{label_text(name)} is the name of a variable elsewhere", "rename one of them")

    def _feature(self, name: str, place: Syntax, inferred: FeatureType) -> Feature:
        if name in self.features:
            return self.features[name]
        if name in self.defines or name in self.variables:
            raise self.error(place, f"{name_text(name)} is not a feature, so it has no value to compare")
        if self.infers_features:
            self._require_unbound(name, place)
            return self.features.setdefault(name, Feature(name, inferred))
        alike = [feature for feature in self.features.values() if _loosely(feature.name) == _loosely(name)]
        if len(alike) == 1:
            return alike[0]
        known = [*self.features, *self.defines]
        hint = did_you_mean(name, known) or "the features are " + ", ".join(known[:12]) + ", ..." * (len(known) > 12)
        if name in self.actions:
            hint = f"to test the action, write action == {label_text(name)}"
        raise self.error(place, f"unknown feature '{name}'", hint)


def _loosely(label: Label) -> tuple[bool, Label]:
    return isinstance(label, bool), unicodedata.normalize("NFC", label) if isinstance(label, str) else label
