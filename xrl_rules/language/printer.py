"""The canonical text of a policy: its declarations, its tree and its spec."""

from collections.abc import Iterator
from dataclasses import replace
from typing import assert_never

from xrl_rules.analysis.places import type_of
from xrl_rules.ir.conditions import TRUE, Each, Let, Ref, Require, Sum
from xrl_rules.ir.controls import settings_of
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import (
    Act,
    AssignedValue,
    Check,
    Choose,
    Control,
    Either,
    If,
    Leaf,
    Node,
    Notes,
    Option,
    Prefer,
    Script,
    Selector,
    Sequence,
    Set,
    Task,
    When,
    descendants,
)
from xrl_rules.ir.policy import Define, Forbid, Policy, Property, indexed_name
from xrl_rules.language.condition_text import ConditionPrinter, literal_text, with_variable
from xrl_rules.language.spelling import (
    FORMAT_VERSION,
    fraction_text,
    label_text,
    name_text,
    number_text,
    quote_text,
    word_text,
)

INDENT = "  "


def policy_text(policy: Policy) -> str:
    """The canonical text of a whole policy, which parses back to an equal policy."""
    printer = Printer(policy)
    return printer.document(printer.node(policy.root))


def domain_text(feature: Feature) -> str:
    """The domain of a feature as it is declared, such as `int in [0, 9] or missing`."""
    text = "{" + ", ".join(map(label_text, feature.members)) + "}" if feature.members else str(feature.kind)
    if feature.has_range:
        text += f" in [{literal_text(feature, feature.low)}, {literal_text(feature, feature.high)}]"
    if feature.missing:
        text += " or missing"
    return text


def notes_text(notes: Notes | None) -> str:
    """The text that follows a leaf, such as ` (support 3, purity 1)`. It is empty if the leaf has no notes."""
    if notes is None:
        return ""
    parts = []
    if notes.support is not None:
        parts.append(f"support {notes.support}")
    if notes.purity is not None:
        parts.append(f"purity {number_text(notes.purity)}")
    if notes.shares:
        parts.append("shares " + " ".join(map(number_text, notes.shares)))
    return f" ({', '.join(parts)})" if parts else ""


class Printer(ConditionPrinter):
    """Prints any part of one policy. With `capitals`, conditions and leaves have their keywords in upper case."""

    def document(self, body: Iterator[str], subtrees: bool = True) -> str:
        """A whole file: the policy's declarations, then the given lines of a tree or of rules, then the policy's spec.

        With `subtrees=False`, the definitions of subtrees and the node models from XML are left out.
        """
        policy = self.policy
        actions = [f"actions {', '.join(self.labels)}"] if self.labels else []
        paragraphs = [
            list(self._header()),
            actions + self.groups(),
            list(self.declarations()),
            self.definitions(),
            [*map(self.forbid, policy.forbids), *self.default()],
        ]
        if subtrees:
            paragraphs += self._subtrees()
        paragraphs.append(list(body))
        assumptions = [f"assume {self.test(assumption)}" for assumption in policy.spec.assumptions]
        paragraphs.append([*assumptions, *map(self.property, policy.spec.properties)])
        if subtrees:
            paragraphs.append([f"model {quote_text(model)}" for model in policy.models])
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"

    def _header(self) -> Iterator[str]:
        yield f"xrl {FORMAT_VERSION}"
        if self.policy.name is not None:
            yield f"policy {name_text(self.policy.name)}"
        if self.policy.dialect:
            yield f"dialect {label_text(self.policy.dialect)}"

    def _subtrees(self) -> Iterator[list[str]]:
        """The lines of the definition of each subtree that the tree uses."""
        uses = (node for node in descendants(self.policy.root) if isinstance(node, Control) and node.kind == "subtree")
        bodies = {type_of(use) or "": use.children[0] for use in uses}
        for name, body in bodies.items():
            yield [f"subtree {name_text(name)} {{", *self.node(body, INDENT), "}"]

    def groups(self) -> list[str]:
        """The line that declares each group of actions."""
        return [
            f"group {name_text(group.name)} = {', '.join(map(self.action, group.actions))}"
            for group in self.policy.groups
        ]

    def default(self) -> list[str]:
        """The line that declares the default action, or no line if the policy has none."""
        return [] if self.policy.default is None else [f"default {self.action(self.policy.default)}"]

    def declarations(self) -> Iterator[str]:
        """The lines that declare the features, keys and variables. Like features for a whole group share a line."""
        features = self.policy.features + self.policy.variables
        position = 0
        while position < len(features):
            feature = features[position]
            name, count = self._longest_family(features, position)
            initial = "" if feature.initial is None else f" = {literal_text(feature, feature.initial)}"
            yield f"{feature.role} {name}: {domain_text(feature)}{initial}"
            position += count

    def _longest_family(self, features: tuple[Feature, ...], start: int) -> tuple[str, int]:
        """The name that declares the most features from `start` on, such as `blocked[moves]`, and their number."""
        first = features[start]
        base = first.name.partition("[")[0]
        name = self.feature_name(first.name)
        count = 1
        for group in self.policy.groups:
            family = tuple(
                replace(first, name=indexed_name(base, self.policy.actions[action])) for action in group.actions
            )
            if len(family) > count and features[start : start + len(family)] == family:
                name = f"{name_text(base)}[{name_text(group.name)}]"
                count = len(family)
        return name, count

    def definitions(self) -> list[str]:
        """The lines of all the lets, and then those of all the defines."""
        lets = [line for let in self.policy.lets for line in self.let(let)]
        return [*lets, *map(self.define, self.policy.defines)]

    def let(self, let: Let) -> list[str]:
        """The line of a `let` statement, after a line for each of its cases."""
        start = f"let {name_text(let.name)} = "
        cases = [f"{start}{self.term(case.value)} when {self.test(case.test)}" for case in let.cases]
        return [*cases, start + self.term(let.value)]

    def define(self, define: Define) -> str:
        """The line of a `define` statement."""
        parameter = "" if define.each is None else f"[{self.each(define.each)}]"
        return f"define {name_text(define.name)}{parameter} = {self.test(define.test, with_variable({}, define.each))}"

    def forbid(self, forbid: Forbid) -> str:
        """The line of a `forbid` statement."""
        return f"forbid {self._target(forbid.action)} when {self.test(forbid.test, with_variable({}, forbid.action))}"

    def property(self, claim: Property) -> str:
        """The line of a property, with its name if it has one."""
        name = "" if claim.name is None else f"property {name_text(claim.name)}: "
        return name + self.claim(claim)

    def claim(self, claim: Property) -> str:
        """The text of a property without its name, such as `never speed > 1`."""
        groups = {each.variable: each.group for each in claim.forall}
        forall = "".join(f"forall {self.each(each)}: " for each in claim.forall)
        text = self.test(claim.test, groups)
        if claim.trigger is not None:
            trigger = self.test(claim.trigger)
            if trigger.lower().startswith("whenever"):  # or the keyword before this name would be read as an action
                trigger = f"({trigger})"
            text = f"{trigger} then {text}"
        text = f"{forall}{claim.mode} {text}"
        if claim.within is not None:
            text += f" within {claim.within}"
        if claim.measure:
            text += f" decreases {self.term(claim.measure)}"
        if claim.chance:
            text = f"chance({text}) {claim.chance.operator} {fraction_text(claim.chance.limit)}"
        return text

    def node(self, node: Node, indent: str = "", lead: str = "") -> Iterator[str]:
        """The lines of a node and all below it. Each starts with `indent`, and the first one goes on with `lead`."""
        start = indent + lead
        match node:
            case Act() | Choose() | Prefer():
                text = self.leaf(node) + notes_text(node.notes)
                if text.startswith("-") and not lead:
                    # After a line that ends in a condition, a leading minus would continue that condition.
                    text = f"action = {text}"
                yield start + text
            case Check(condition):
                yield f"{start}check {self.test(condition)}"
            case When(condition, child):
                yield from self.node(child, indent, f"{lead}when {self.test(condition)}: ")
            case If(arms, otherwise):
                for position, arm in enumerate(arms):
                    head = f"{start}if" if position == 0 else f"{indent}elif"
                    yield from self._arm(f"{head} {self.test(arm.test)}", arm.child, indent)
                if otherwise is not None:
                    yield from self._arm(f"{indent}else", otherwise, indent)
            case Task() | Set() | Control(kind="subtree"):
                yield start + self.head(node)
            case Selector() | Sequence() | Control():
                yield start + self.head(node) + (" {" if node.children else " {}")
                for child in node.children:
                    yield from self.node(child, indent + INDENT)
                if node.children:
                    yield indent + "}"
            case _:
                assert_never(node)

    def _arm(self, head: str, child: Node, indent: str) -> Iterator[str]:
        if isinstance(child, Leaf):
            yield f"{head} {{ {self.leaf(child)}{notes_text(child.notes)} }}"
        else:
            yield head + " {"
            yield from self.node(child, indent + INDENT)
            yield indent + "}"

    def head(self, node: Task | Set | Control | Selector | Sequence, ports: bool = True) -> str:
        """The text of a node without its children, such as `retry times=3`. With `ports=False`, also without ports."""
        if isinstance(node, Set):
            return f"set {self.script(node.script)}"
        if isinstance(node, Task) or (isinstance(node, Control) and node.kind == "subtree"):
            words = ["task" if isinstance(node, Task) else "use", name_text(type_of(node) or "")]
            if node.name is not None:
                words += ["as", name_text(node.name)]
        else:
            words = [node.kind, *self.settings(node)] if isinstance(node, Control) else [type(node).__name__.lower()]
            if node.name is not None:
                words.append(quote_text(node.name))
        if ports and isinstance(node, Task | Control) and node.ports:
            words += ["with", ", ".join(f"{name_text(port)} = {quote_text(value)}" for port, value in node.ports)]
        return " ".join(words)

    def settings(self, node: Control) -> Iterator[str]:
        """The text of each setting, condition and script of a control node. A number is shown even at its default."""
        numbers = {key: value for key, value in settings_of(node).items() if type(value) in (int, float)}
        for key, value in (numbers | dict(node.settings)).items():
            text = word_text(value) if isinstance(value, str) else number_text(value)
            yield key if value is True else f"{key}={text}"
        for role, condition in node.tests:
            yield f"{role} ({self.test(condition)})"
        for role, script in node.scripts:
            yield f"{role} [{self.script(script)}]"

    def script(self, script: Script) -> str:
        """The assignments and requirements of a script, on one line."""
        texts = []
        for statement in script:
            if isinstance(statement, Require):
                texts.append(self.test(statement))
            else:
                value = self._assigned(statement.target, statement.value)
                texts.append(f"{self.feature(Ref(statement.target))} = {value}")
        return ", ".join(texts)

    def _assigned(self, target: str, value: AssignedValue) -> str:
        """The right side of an assignment to the key or variable called `target`."""
        if isinstance(value, Either):
            yes = self._assigned(target, value.yes)
            no = self._assigned(target, value.no)
            return f"({self.test(value.test)}) ? {yes} : {no}"
        if isinstance(value, Sum):
            return self.term(value)
        return "missing" if value is None else literal_text(self.features[target], value)

    def leaf(self, leaf: Leaf) -> str:
        """The text of a leaf without its notes: the label of an action, or a `choose` or `prefer` with its options."""
        if isinstance(leaf, Act):
            return self.labels[leaf.action]
        return f"{self.keyword(type(leaf).__name__)} {', '.join(map(self._option, leaf.options))}"

    def _option(self, option: Option) -> str:
        text = self._target(option.action)
        if option.where != TRUE:
            text += f" {self.keyword('where')} {self.test(option.where, with_variable({}, option.action))}"
        if option.weight != 1:
            text += f" {self.keyword('weight')} {option.weight}"
        return text

    def _target(self, target: int | Each) -> str:
        return self.each(target) if isinstance(target, Each) else self.labels[target]
