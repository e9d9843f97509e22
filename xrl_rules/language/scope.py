"""What the names in a text stand for."""

import math
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from lark import Token, Tree

from xrl_rules.errors import ParseError, did_you_mean
from xrl_rules.ir.conditions import ActionRef, Condition, Each, Happened, Let, Ref
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.policy import MAX_NESTING, Define, Group, Label, indexed_name, label_key
from xrl_rules.language.limits import TOO_DEEP
from xrl_rules.language.spelling import CONDITION_WORDS, NODE_WORDS, label_text, name_text, unquote
from xrl_rules.language.syntax import SourceText, Syntax, is_name
from xrl_rules.lowering.stateless import MAX_STEPS


@dataclass(frozen=True, slots=True)
class DeclaredDefine:
    """A `define`, with what is needed to check a use of it.

    `depth` is how deep its condition nests. `topics` has those of "action", "allowed" and "past" that the condition
    speaks of, which not every place may do.
    """

    define: Define
    depth: int
    topics: frozenset[str]


class Scope:
    """The actions, features, groups, defines, lets and bound variables that are known so far, while one text is read.

    The methods turn syntax into what it stands for, and raise `ParseError` if it is unknown or of the wrong sort.
    While `infers_actions` or `infers_features` is set, an unknown action or feature is declared by its first use.
    """

    def __init__(self, source: SourceText) -> None:
        self.source = source
        self.error = source.error
        self.actions: list[Label] = []
        self.features: dict[str, Feature] = {}
        self.groups: dict[str, Group] = {}
        self.defines: dict[str, DeclaredDefine] = {}
        self.lets: dict[str, Let] = {}
        self.variables: dict[str, Group] = {}  # those that are bound at this point, as `d` is by `d in moves`
        self.events: list[tuple[Syntax, Happened]] = []  # their nodes are looked up once the tree is known
        self.conjuncts: dict[str, Condition] = {}  # those of the rules so far, by their text
        self.infers_actions = False
        self.infers_features = False
        self.allows_shadowing = False  # whether a variable may be named like an action, a feature or another variable
        self._ever_bound: set[str] = set()
        self._action_positions: dict[tuple[type, Label], int] = {}

    def name(self, token: Token) -> str:
        """The text of a name or a string, without its quotes and escapes."""
        if token.type == "NAME":
            return str(token)
        try:
            return unquote(token.removeprefix("b"))
        except ValueError:
            raise self.error(token, "unknown escape", r"write a backslash as \\") from None

    def new_name(self, token: Token, keywords: Collection[str] = CONDITION_WORDS) -> str:
        """The name that a declaration introduces. It must be quoted if it is one of the keywords."""
        if token.type == "NAME" and token.lower() in keywords:
            raise self.error(token, f"'{token}' is a keyword", f"as a name, write it `{token}`")
        return self.name(token)

    def number(self, token: Token) -> float:
        """The value of a number, which must be finite as a float64."""
        number = float(token)
        if not math.isfinite(number):
            raise self.error(token, "this number is too large for float64")
        return number

    def label(self, syntax: Syntax) -> Label:
        """The Python value of a label: a str, an int, a float, a bool or bytes."""
        if isinstance(syntax, Tree):
            match syntax.children:
                case [Token(type="MINUS"), Token(type="NUMBER") as digits]:
                    return -self._int_or_float(digits)
        elif syntax.type == "NUMBER":
            return self._int_or_float(syntax)
        elif syntax.type in ("TRUE", "FALSE"):
            return syntax.type == "TRUE"
        elif syntax.type == "BYTES":
            if max(self.name(syntax), default="") <= "\xff":
                return self.name(syntax).encode("latin-1")
        elif syntax.type in ("NAME", "QUOTED", "STRING"):
            return self.name(syntax)
        raise self.error(syntax, "expected a label: a name, a string, a number, true or false")

    def _int_or_float(self, token: Token) -> float:
        number = self.number(token)
        return int(token.lstrip("0") or "0") if token.isdigit() else number

    def add_action(self, label: Label) -> int:
        """Add an action unless it is known, and return its position."""
        position = self._action_positions.setdefault(label_key(label), len(self.actions))
        if position == len(self.actions):
            self.actions.append(label)
        return position

    def declare_action(self, syntax: Syntax) -> int:
        """Add an action that must be new, and return its position."""
        if isinstance(syntax, Token) and syntax.type == "NAME":
            self.new_name(syntax, (*NODE_WORDS, *CONDITION_WORDS))
        label = self.label(syntax)
        if label_key(label) in self._action_positions:
            raise self.error(syntax, f"the action {label_text(label)} is declared twice")
        self._require_never_bound(label, syntax)
        return self.add_action(label)

    def action(self, syntax: Syntax) -> int:
        """The position of the action with this label."""
        label = self.label(syntax)
        position = self._action_positions.get(label_key(label))
        if position is not None:
            return position
        if self.infers_actions:
            return self.declare_action(syntax)
        for position, action in enumerate(self.actions):
            if _normalize(action) == _normalize(label):
                return position
        known = [label_text(action) for action in self.actions]
        hint = did_you_mean(label_text(label), known) or "the actions are " + ", ".join(known[:20])
        raise self.error(syntax, f"unknown action {label_text(label)}", hint)

    def variable(self, syntax: Syntax) -> str | None:
        """The name of the variable if the syntax is one that is bound at this point, and otherwise None."""
        if not self.variables or not is_name(syntax):
            return None
        name = self.name(syntax)
        return name if name in self.variables else None

    def let(self, syntax: Syntax) -> Let | None:
        """The let that the syntax names, or None if it names none."""
        if not self.lets or not is_name(syntax) or self.variable(syntax):
            return None
        return self.lets.get(self.name(syntax))

    def action_or_variable(self, syntax: Syntax) -> ActionRef:
        """The name of a bound variable, or else the position of an action."""
        variable = self.variable(syntax)
        return self.action(syntax) if variable is None else variable

    def group(self, token: Token) -> Group:
        """The declared group of actions with this name."""
        name = self.name(token)
        if name not in self.groups:
            hint = did_you_mean(name, self.groups) or f"declare it: group {name_text(name)} = ..."
            raise self.error(token, f"unknown group {name_text(name)}", hint)
        return self.groups[name]

    @contextmanager
    def bind(self, syntax: Any) -> Iterator[Each]:
        """Bind the variable of `d in moves` for the duration of a `with` block."""
        token, group = syntax.children
        name = self.new_name(token)
        is_taken = name in self.variables or name in self.features or name in self.actions
        if is_taken and not self.allows_shadowing:
            raise self.error(token, f"{name_text(name)} already has a meaning", "give the variable another name")
        self.variables[name] = self.group(group)
        self._ever_bound.add(name)
        if len(self.variables) > MAX_NESTING:
            raise self.error(token, TOO_DEEP)
        if math.prod(len(outer.actions) for outer in self.variables.values()) > MAX_STEPS:
            raise self.error(token, f"with its groups written out, this has over {MAX_STEPS:,} steps")
        yield Each(name, self.variables[name].name)
        del self.variables[name]

    def feature(self, syntax: Any, inferred: FeatureType = FeatureType.FLOAT64) -> tuple[Ref, Feature]:
        """The reference that `speed` or `blocked[d]` makes, and the declaration of its feature.

        With a variable as the index, the features must all have one type, and the first one's declaration is returned.
        A feature that is declared by this use gets the type `inferred`.
        """
        if is_name(syntax):
            feature = self._find_feature(self.name(syntax), syntax, inferred)
            return Ref(feature.name), feature
        if isinstance(syntax, Token) or syntax.data != "indexed":
            raise self.error(syntax, "expected a feature")
        base_token, index = syntax.children
        base = self.name(base_token)
        variable = self.variable(index)
        if variable is None:
            feature = self._find_feature(indexed_name(base, self.label(index)), syntax, inferred)
            return Ref(feature.name), feature
        names = [indexed_name(base, self.actions[action]) for action in self.variables[variable].actions]
        first, *others = [self._find_feature(name, syntax, inferred) for name in names]
        for other in others:
            if (other.kind, other.members) != (first.kind, first.members):
                raise self.error(syntax, f"{first.name} and {other.name} have different types")
        return Ref(base, variable), first

    def target(self, declared: Any) -> Feature:
        """The feature on the left of an `=`."""
        name, index = declared.children
        _, feature = self.feature(name if index is None else Tree("indexed", [name, index]))
        return feature

    def declaration(self, ref: Ref) -> Feature:
        """The declaration of the feature that a reference stands for, or of the first one if it has a variable."""
        if ref.variable is None:
            return self.features[ref.name]
        first_action = self.variables[ref.variable].actions[0]
        return self.features[indexed_name(ref.name, self.actions[first_action])]

    def round_literal(self, ref: Ref, literal: float) -> float:
        """A number that is compared with a feature, rounded to float32 if the feature is."""
        return self.declaration(ref).stored(literal)

    def is_enumeration(self, syntax: Syntax) -> bool:
        """Whether the syntax names a feature that is an enumeration."""
        if isinstance(syntax, Tree):
            return syntax.data == "indexed" and self.feature(syntax)[1].kind is FeatureType.ENUM
        feature = self.features.get(self.name(syntax)) if is_name(syntax) else None
        return feature is not None and feature.kind is FeatureType.ENUM

    def _require_never_bound(self, name: Label, place: Syntax) -> None:
        """Refuse to infer a name that a variable has had: saved text declares the name first, and would not parse."""
        if name in self._ever_bound:
            raise self.error(place, f"{label_text(name)} is the name of a variable elsewhere", "rename one of them")

    def _find_feature(self, name: str, place: Syntax, inferred: FeatureType) -> Feature:
        if name in self.features:
            return self.features[name]
        if name in self.lets and name not in self.variables:
            raise self.error(place, f"{name_text(name)} is a let, not a feature", "compare it with a number or a term")
        if name in self.defines or name in self.variables:
            raise self.error(place, f"{name_text(name)} is not a feature, so it has no value to compare")
        if self.infers_features:
            self._require_never_bound(name, place)
            self.features[name] = Feature(name, inferred)
            return self.features[name]
        alike = [feature for feature in self.features.values() if _normalize(feature.name) == _normalize(name)]
        if len(alike) != 1:
            raise self._unknown_feature(name, place)
        return alike[0]

    def _unknown_feature(self, name: str, place: Syntax) -> ParseError:
        if name in self.actions:
            hint = f"to test the action, write action == {label_text(name)}"
        else:
            known = [*self.features, *self.defines, *self.lets]
            listed = known if len(known) <= 12 else [*known[:12], "..."]
            hint = did_you_mean(name, known) or "the features are " + ", ".join(listed)
        return self.error(place, f"unknown feature '{name}'", hint)


def _normalize(label: Label) -> tuple[bool, Label]:
    """A key under which 1 equals 1.0 but not true, and é is the same whether it is typed as one character or two."""
    return isinstance(label, bool), unicodedata.normalize("NFC", label) if isinstance(label, str) else label
