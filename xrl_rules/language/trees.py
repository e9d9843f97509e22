"""Syntax tree to `Node`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lark import Token, Tree

from xrl_rules.errors import did_you_mean
from xrl_rules.ir.conditions import TRUE, Each
from xrl_rules.ir.nodes import Act, Check, Choose, If, Node, Notes, Option, Prefer, Selector, Sequence, When
from xrl_rules.ir.policy import MAX_NESTING, MAX_NODES, MAX_WEIGHT
from xrl_rules.language.expressions import read_test
from xrl_rules.language.scope import Scope
from xrl_rules.language.syntax import Syntax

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
    def __init__(self, scope: Scope) -> None:
        self.scope, self.error = scope, scope.error
        self.count = 0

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
        self.count += 1
        if self.count > MAX_NODES:
            raise self.error(syntax, f"more nodes than the limit of {MAX_NODES:,}")
        if depth > MAX_NESTING:
            raise self.error(syntax, f"nested deeper than the limit of {MAX_NESTING} levels")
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
                return self.arm(parts[1], parts[2], depth + 1)
            case "chain":
                starts = range(0, len(parts) - 2, 3)
                arms = [self.arm(parts[at + 1], self.only(parts[at], parts[at + 2]), depth + 1) for at in starts]
                return If(tuple(arms), parts[-1] and self.node(self.only(*parts[-2:]), depth + 1))
        keyword, name, block = parts
        children = tuple([self.node(child, depth + 1) for child in block.children])
        composite = Selector if keyword.type == "SELECTOR" else Sequence
        return composite(children, None if name is None else self.scope.name(name))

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
        notes: dict[str, tuple[float, ...]] = {}
        for note in syntax.children:
            word, *numbers = note.children
            if word.lower() not in _NOTES:
                hint = did_you_mean(word, _NOTES) or "the notes are " + ", ".join(_NOTES)
                raise self.error(word, f"unknown note '{word}'", hint)
            if len(numbers) > 1 and word.lower() != "shares":
                raise self.error(numbers[1], f"{word} takes one number")
            notes[word.lower()] = tuple(map(self.scope.number, numbers))
        support = int(notes["support"][0]) if "support" in notes else None
        return Notes(support, notes.get("purity", (None,))[0], notes.get("shares", ()))
