"""Syntax tree to `Node`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lark import Token, Tree

from xrl_rules.errors import XrlError, did_you_mean
from xrl_rules.ir.conditions import TRUE, Each
from xrl_rules.ir.controls import MOST_ROUNDS, control, counts_from_keys, loops_within_a_tick
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.nodes import Act, Check, Choose, Control, If, Node, Notes, Option, Ports, Prefer, Set, Task, When
from xrl_rules.ir.policy import MAX_NESTING, MAX_NODES, MAX_WEIGHT
from xrl_rules.language.expressions import read_test
from xrl_rules.language.lexer import TOO_DEEP, TOO_MANY
from xrl_rules.language.scope import Scope
from xrl_rules.language.scripts import read_script
from xrl_rules.language.spelling import keyword_of
from xrl_rules.language.syntax import Syntax
from xrl_rules.lowering.controls.emissions import emission_fault

_NOTES = ("support", "purity", "shares")


@contextmanager
def read_target(scope: Scope, syntax: Syntax) -> Iterator[int | Each]:
    """An action, or `d in moves` with the variable bound."""
    if isinstance(syntax, Tree) and syntax.data == "each":
        with scope.binding(syntax) as each:
            yield each
    else:
        yield scope.action(syntax)


class TreeReader:
    def __init__(self, scope: Scope, subtrees: list[Any]) -> None:
        self.scope, self.error = scope, scope.error
        self.count = self.deepest = 0
        self.has_controls = False
        self.known_notes: dict[int, Notes] = {}  # by the identity of their syntax, which leaves share
        self.subtrees: dict[str, Any] = {}
        self.expanded: dict[str, tuple[Node, int, int] | None] = {}  # the body, its nodes and its height
        for token, block in (subtree.children for subtree in subtrees):
            if self.subtrees.setdefault(scope.name(token), block) is not block:
                raise self.error(token, f"there is already a subtree called '{scope.name(token)}'")

    def rules(self, rules: list[Any]) -> Node:
        """Rule text: the first match decides, as in an `if` chain."""
        arms: list[When] = []
        for rule in rules:
            *_, outcome = rule.children
            if rule.data == "last_rule":
                if rule is not rules[-1]:
                    raise self.error(rule, "ELSE must be the last rule")
                return If(tuple(arms), self.node(outcome)) if arms else self.node(outcome)
            arms.append(self.arm(rule.children[-2], outcome, 0))
        return If(tuple(arms))

    def node(self, syntax: Any, depth: int = 0) -> Node:
        self.grow(syntax, 1, depth)
        parts = syntax.children
        match syntax.data:
            case "act":
                return Act(self.scope.action(parts[-2]), self.notes(parts[-1]))
            case "options":
                kind = Choose if parts[0].type == "CHOOSE" else Prefer
                options = tuple(self.option(kind is Choose, *option.children) for option in parts[1:-1])
                return kind(options, self.notes(parts[-1]))
            case "check":
                return Check(read_test(self.scope, parts[1], "tree"))
            case "when":
                return When(read_test(self.scope, parts[1], "tree"), self.node(parts[2], depth + 1))
            case "chain":
                starts = range(0, len(parts) - 2, 3)
                arms = [self.arm(parts[at + 1], self.only(parts[at], parts[at + 2]), depth + 1) for at in starts]
                return If(tuple(arms), parts[-1] and self.node(self.only(*parts[-2:]), depth + 1))
            case "set":
                return Set(read_script(self.scope, parts[1]))
            case "named":
                keyword, token, alias, ports = parts
                name = None if alias is None else self.scope.name(alias)
                if keyword.type == "TASK":
                    return Task(self.scope.name(token), name, self.ports(ports))
                body = self.subtree(token, depth + 1)
                return control("subtree", [body], {"type": self.scope.name(token)}, name=name, ports=self.ports(ports))
        return self.control(*parts, depth=depth)

    def control(self, keyword: Token, given: Any, name: Token | None, ports: Any, block: Any, *, depth: int) -> Node:
        children = [self.node(child, depth + 1) for child in block.children]
        settings: dict[str, Any] = {}
        tests, scripts = [], []
        for setting in given.children:
            key, value = setting.children
            if setting.data == "test_setting":
                tests.append((key.lower(), read_test(self.scope, value, "tree")))
            elif setting.data == "script_setting":
                scripts.append((key.lower(), read_script(self.scope, value)))
            else:
                settings[key.lower()] = True if value is None else self.scope.label(value)
        title, kept = None if name is None else self.scope.name(name), self.ports(ports)
        kind = keyword_of(keyword)
        try:
            node = control(kind, children, settings, name=title, ports=kept, tests=tests, scripts=scripts)
        except XrlError as error:
            raise self.error(keyword, f"{kind}: {error}") from None
        if isinstance(node, Control):
            self.require_count_keys(keyword, node)
        self.has_controls |= isinstance(node, Control)
        if self.has_controls and self.scope.actions and (fault := emission_fault(node)):
            raise self.error(keyword, fault)
        return node

    def require_count_keys(self, keyword: Token, node: Control) -> None:
        for setting, name in counts_from_keys(node).items():
            key = self.scope.features.get(name)
            if key is None or key.kind is not FeatureType.INT:
                raise self.error(keyword, f"{setting} is a whole number, or the name of an int; '{name}' is neither")
            if loops_within_a_tick(node.kind, dict(node.settings)) and not 0 <= key.least <= key.most <= MOST_ROUNDS:
                raise self.error(keyword, f"this loops within one tick, so '{name}' is to be in [0, {MOST_ROUNDS}]")

    def ports(self, syntax: Any) -> Ports:
        return tuple((self.scope.name(port.children[0]), self.scope.name(port.children[1])) for port in syntax.children)

    def subtree(self, token: Token, depth: int) -> Node:
        """Each subtree is read once, and counts towards the limits wherever it is used."""
        name = self.scope.name(token)
        if name not in self.subtrees:
            raise self.error(token, f"unknown subtree '{name}'", did_you_mean(name, self.subtrees))
        if name not in self.expanded:
            self.expanded[name] = None
            count, deepest, self.deepest = self.count, self.deepest, depth
            body = self.node(self.only(token, self.subtrees[name]), depth)
            self.expanded[name] = body, self.count - count, self.deepest - depth
            self.count, self.deepest = count, deepest
        if (known := self.expanded[name]) is None:
            raise self.error(token, f"the subtree '{name}' uses itself")
        self.grow(token, known[1], depth + known[2])
        return known[0]

    def grow(self, place: Syntax, nodes: int, depth: int) -> None:
        self.count, self.deepest = self.count + nodes, max(self.deepest, depth)
        if self.count > MAX_NODES:
            raise self.error(place, TOO_MANY.format("nodes"))
        if depth > MAX_NESTING:
            raise self.error(place, TOO_DEEP)

    def arm(self, test: Syntax, child: Syntax, depth: int) -> When:
        self.count += 1
        return When(read_test(self.scope, test, "tree"), self.node(child, depth))

    def only(self, keyword: Token, block: Any) -> Any:
        if len(block.children) != 1:
            place = block.children[1] if block.children else keyword
            raise self.error(place, "an arm holds exactly one node", "put several in a selector or a sequence")
        return block.children[0]

    def option(self, weighted: bool, target: Syntax, where: Syntax | None, weight: Token | None) -> Option:
        if weight is not None and not weighted:
            raise self.error(weight, "prefer takes no weights", "use choose to draw by weight")
        if weight is not None and not (weight.isdigit() and len(weight) < 20 and 1 <= int(weight) <= MAX_WEIGHT):
            raise self.error(weight, f"a weight is a whole number from 1 to {MAX_WEIGHT:,}")
        with read_target(self.scope, target) as action:
            test = TRUE if where is None else read_test(self.scope, where, "tree")
            return Option(action, test, int(weight or 1))

    def notes(self, syntax: Any) -> Notes | None:
        if syntax is None:
            return None
        known, key = self.known_notes, id(syntax.children)
        return known.get(key) or known.setdefault(key, self.new_notes(syntax.children))

    def new_notes(self, written: list[Any]) -> Notes:
        notes: dict[str, tuple[float, ...]] = {}
        for note in written:
            word, *numbers = note.children
            if word.lower() not in _NOTES:
                hint = did_you_mean(word, _NOTES) or "the notes are " + ", ".join(_NOTES)
                raise self.error(word, f"unknown note '{word}'", hint)
            if len(numbers) > 1 and word.lower() != "shares":
                raise self.error(numbers[1], f"{word} takes one number")
            notes[word.lower()] = tuple(map(self.scope.number, numbers))
        support = int(notes["support"][0]) if "support" in notes else None
        return Notes(support, notes.get("purity", (None,))[0], notes.get("shares", ()))
