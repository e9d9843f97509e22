"""Building the nodes of a policy from the parsed syntax of its body."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from lark import Token, Tree

from xrl_rules.errors import XrlError, did_you_mean
from xrl_rules.ir.conditions import TRUE, Condition, Each
from xrl_rules.ir.controls import MOST_ROUNDS, control, counts_from_keys, loops_within_a_tick
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.nodes import Act, Check, Choose, Control, If, Node, Notes, Option, Ports, Prefer, Set, Task, When
from xrl_rules.ir.policy import MAX_NESTING, MAX_NODES, MAX_WEIGHT
from xrl_rules.language.conditions import build_condition
from xrl_rules.language.limits import TOO_DEEP, too_many
from xrl_rules.language.scope import Scope
from xrl_rules.language.scripts import build_script
from xrl_rules.language.spelling import keyword_of
from xrl_rules.language.syntax import Syntax
from xrl_rules.lowering.controls.emissions import emission_fault

_NOTES = ("support", "purity", "shares")
_RULES = ("rule", "last_rule")


@contextmanager
def bind_target(scope: Scope, syntax: Syntax) -> Iterator[int | Each]:
    """Give the position of an action, or give `d in moves` and bind its variable for the duration of a `with` block."""
    if isinstance(syntax, Tree) and syntax.data == "each":
        with scope.bind(syntax) as each:
            yield each
    else:
        yield scope.action(syntax)


class _Subtree(NamedTuple):
    body: Node
    nodes: int
    height: int


class TreeBuilder:
    """Builds a policy's tree, given its `subtree` statements. Raises `ParseError` for a mistake or past a limit."""

    def __init__(self, scope: Scope, subtrees: list[Any]) -> None:
        self._scope = scope
        self._error = scope.error
        self._node_count = 0
        self._deepest = 0
        self._has_controls = False
        self._known_notes: dict[str, Notes] = {}  # by their text
        self._subtree_blocks: dict[str, Any] = {}
        self._subtrees: dict[str, _Subtree | None] = {}  # None while the subtree is being built
        for subtree in subtrees:
            token, block = subtree.children
            name = scope.name(token)
            if name in self._subtree_blocks:
                raise self._error(token, f"there is already a subtree called '{name}'")
            self._subtree_blocks[name] = block

    def root(self, body: list[Any]) -> Node:
        """The root of the policy, from the nodes and rules at the top level of its text: one tree, or only rules."""
        nodes = [statement for statement in body if statement.data not in _RULES]
        if not nodes:
            return self._rules(body)
        stray = nodes[0]
        if body[0] is nodes[0]:
            root = self._node(body[0], 0)
            if len(body) == 1:
                return root
            stray = body[1]
        hint = "put several nodes in a selector or a sequence; a name with a space in it goes in `backticks`"
        raise self._error(stray, "a policy has one tree, or one list of rules", hint)

    def has_used(self, subtree: str) -> bool:
        """Whether the tree built so far uses the subtree with this name."""
        return subtree in self._subtrees

    def _rules(self, rules: list[Any]) -> Node:
        """Rule text as an `if` chain: in both, the first match decides."""
        arms: list[When] = []
        for rule in rules:
            if rule.data == "last_rule":
                if rule is not rules[-1]:
                    raise self._error(rule, "ELSE must be the last rule")
                otherwise = self._node(rule.children[-1], 0)
                return If(tuple(arms), otherwise) if arms else otherwise
            *_, premise, outcome = rule.children
            arms.append(self._arm(premise, outcome, 0))
        return If(tuple(arms))

    def _node(self, syntax: Any, depth: int) -> Node:
        self._count(syntax, 1, depth)
        parts = syntax.children
        match syntax.data:
            case "act":
                *_, label, notes = parts
                return Act(self._scope.action(label), self._notes(notes))
            case "options":
                keyword, *written, notes = parts
                is_weighted = keyword.type == "CHOOSE"
                options = tuple(self._option(option, is_weighted) for option in written)
                leaf = Choose if is_weighted else Prefer
                return leaf(options, self._notes(notes))
            case "check":
                return Check(self._condition(parts[1]))
            case "when":
                _, condition, child = parts
                return When(self._condition(condition), self._node(child, depth + 1))
            case "chain":
                return self._chain(parts, depth)
            case "set":
                return Set(build_script(self._scope, parts[1]))
            case "named":
                return self._task_or_use(parts, depth)
        return self._control(parts, depth)

    def _condition(self, syntax: Syntax) -> Condition:
        return build_condition(self._scope, syntax, "tree")

    def _chain(self, parts: list[Any], depth: int) -> If:
        """`if ... elif ... else ...`. Each arm is three parts: its keyword, its condition and its block."""
        arms = []
        for start in range(0, len(parts) - 2, 3):
            keyword, condition, block = parts[start : start + 3]
            arms.append(self._arm(condition, self._only_child(keyword, block), depth + 1))
        else_keyword, else_block = parts[-2:]
        if else_block is None:
            return If(tuple(arms))
        return If(tuple(arms), self._node(self._only_child(else_keyword, else_block), depth + 1))

    def _arm(self, condition: Syntax, child: Syntax, depth: int) -> When:
        self._node_count += 1
        return When(self._condition(condition), self._node(child, depth))

    def _only_child(self, keyword: Token, block: Any) -> Any:
        if len(block.children) != 1:
            place = block.children[1] if block.children else keyword
            raise self._error(place, "an arm holds exactly one node", "put several in a selector or a sequence")
        return block.children[0]

    def _task_or_use(self, parts: list[Any], depth: int) -> Node:
        keyword, token, alias, ports = parts
        name = None if alias is None else self._scope.name(alias)
        if keyword.type == "TASK":
            return Task(self._scope.name(token), name, self._ports(ports))
        body = self._subtree(token, depth + 1)
        return control("subtree", [body], {"type": self._scope.name(token)}, name=name, ports=self._ports(ports))

    def _control(self, parts: list[Any], depth: int) -> Node:
        keyword, written_settings, title, written_ports, block = parts
        children = [self._node(child, depth + 1) for child in block.children]
        settings: dict[str, Any] = {}
        conditions = []
        scripts = []
        for setting in written_settings.children:
            key, value = setting.children
            if setting.data == "test_setting":
                conditions.append((key.lower(), self._condition(value)))
            elif setting.data == "script_setting":
                scripts.append((key.lower(), build_script(self._scope, value)))
            else:
                settings[key.lower()] = True if value is None else self._scope.label(value)
        name = None if title is None else self._scope.name(title)
        ports = self._ports(written_ports)
        kind = keyword_of(keyword)
        try:
            node = control(kind, children, settings, name=name, ports=ports, tests=conditions, scripts=scripts)
        except XrlError as error:
            raise self._error(keyword, f"{kind}: {error}") from None

        if isinstance(node, Control):
            self._check_counts_from_keys(keyword, node)
            self._has_controls = True
        fault = emission_fault(node) if self._has_controls and self._scope.actions else ""
        if fault:
            raise self._error(keyword, fault)
        return node

    def _check_counts_from_keys(self, keyword: Token, node: Control) -> None:
        """Refuse a setting such as `times=n` unless `n` is an int, and a small one if the loop runs within a tick."""
        for setting, name in counts_from_keys(node).items():
            key = self._scope.features.get(name)
            if key is None or key.kind is not FeatureType.INT:
                raise self._error(keyword, f"{setting} is a whole number, or the name of an int; '{name}' is neither")
            if loops_within_a_tick(node.kind, dict(node.settings)) and not 0 <= key.least <= key.most <= MOST_ROUNDS:
                raise self._error(keyword, f"this loops within one tick, so '{name}' is to be in [0, {MOST_ROUNDS}]")

    def _ports(self, syntax: Any) -> Ports:
        pairs = (port.children for port in syntax.children)
        return tuple((self._scope.name(port), self._scope.name(value)) for port, value in pairs)

    def _subtree(self, token: Token, depth: int) -> Node:
        """The body of the named subtree. It is built once, and counts towards the limits wherever it is used."""
        name = self._scope.name(token)
        if name not in self._subtree_blocks:
            raise self._error(token, f"unknown subtree '{name}'", did_you_mean(name, self._subtree_blocks))
        if name not in self._subtrees:
            self._subtrees[name] = None
            self._subtrees[name] = self._measure_subtree(self._only_child(token, self._subtree_blocks[name]), depth)
        subtree = self._subtrees[name]
        if subtree is None:
            raise self._error(token, f"the subtree '{name}' uses itself")
        self._count(token, subtree.nodes, depth + subtree.height)
        return subtree.body

    def _measure_subtree(self, syntax: Syntax, depth: int) -> _Subtree:
        """Build a subtree and find its size. The counts of the whole tree are left as they were."""
        count_before = self._node_count
        deepest_before = self._deepest
        self._deepest = depth
        body = self._node(syntax, depth)
        subtree = _Subtree(body, nodes=self._node_count - count_before, height=self._deepest - depth)
        self._node_count = count_before
        self._deepest = deepest_before
        return subtree

    def _count(self, place: Syntax, nodes: int, depth: int) -> None:
        """Count some more nodes, which reach down to this depth, against the limits."""
        self._node_count += nodes
        self._deepest = max(self._deepest, depth)
        if self._node_count > MAX_NODES:
            raise self._error(place, too_many("nodes"))
        if depth > MAX_NESTING:
            raise self._error(place, TOO_DEEP)

    def _option(self, syntax: Any, is_weighted: bool) -> Option:
        target, where, weight = syntax.children
        if weight is not None and not is_weighted:
            raise self._error(weight, "prefer takes no weights", "use choose to draw by weight")
        if weight is not None and not (weight.isdigit() and len(weight) < 20 and 1 <= int(weight) <= MAX_WEIGHT):
            raise self._error(weight, f"a weight is a whole number from 1 to {MAX_WEIGHT:,}")
        with bind_target(self._scope, target) as action:
            condition = TRUE if where is None else self._condition(where)
            return Option(action, condition, int(weight or 1))

    def _notes(self, syntax: Any) -> Notes | None:
        """The notes of a leaf, if it has any. Notes that come as one token are parsed only the first time."""
        if syntax is None:
            return None
        if isinstance(syntax, Tree):
            return self._build_notes(syntax)
        text = str(syntax)
        if text not in self._known_notes:
            parsed = self._scope.source.parse_phrase("notes", syntax.start_pos, syntax.end_pos)
            self._known_notes[text] = self._build_notes(parsed)
        return self._known_notes[text]

    def _build_notes(self, syntax: Any) -> Notes:
        values: dict[str, tuple[float, ...]] = {}
        for note in syntax.children:
            word, *numbers = note.children
            name = word.lower()
            if name not in _NOTES:
                hint = did_you_mean(word, _NOTES) or "the notes are " + ", ".join(_NOTES)
                raise self._error(word, f"unknown note '{word}'", hint)
            if len(numbers) > 1 and name != "shares":
                raise self._error(numbers[1], f"{word} takes one number")
            values[name] = tuple(map(self._scope.number, numbers))
        support = int(values["support"][0]) if "support" in values else None
        purity = values["purity"][0] if "purity" in values else None
        return Notes(support, purity, values.get("shares", ()))
