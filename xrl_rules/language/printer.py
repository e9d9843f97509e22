"""The canonical text of a policy and of its parts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import assert_never

from xrl_rules.analysis.places import type_of
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import ActionRef, Condition, Each, Ref, Sum
from xrl_rules.ir.controls import settings_of
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import shortest32
from xrl_rules.ir.nodes import (
    Act,
    Assigned,
    Assignment,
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
from xrl_rules.ir.policy import Define, Forbid, Policy, Property, indexed
from xrl_rules.language.spelling import FORMAT_VERSION, is_bare, label_text, name_text, number_text, quoted, word_text

Groups = Mapping[str, str]
"""The group of each variable in scope."""

QUANTIFIER, IMPLIES, SINCE, OR, AND, NOT = range(6)
INDENT = "  "
_UNBOUND: Groups = {}


def policy_text(policy: Policy) -> str:
    """The text that parses back to an equal policy."""
    printer = Printer(policy)
    return printer.document(printer.node(policy.root))


def literal_text(feature: Feature, value: float) -> str:
    if feature.kind is FeatureType.ENUM:
        return label_text(feature.members[int(value)])
    if feature.kind is FeatureType.BOOL and value in (0, 1):
        return label_text(bool(value))
    return number_text(shortest32(value) if feature.kind is FeatureType.FLOAT32 else value)


def domain_text(feature: Feature) -> str:
    text = "{" + ", ".join(map(label_text, feature.members)) + "}" if feature.members else str(feature.kind)
    if feature.has_range:
        text += f" in [{literal_text(feature, feature.low)}, {literal_text(feature, feature.high)}]"
    return text + " or missing" * feature.missing


def notes_text(notes: Notes | None) -> str:
    if notes is None:
        return ""
    parts = [] if notes.support is None else [f"support {notes.support}"]
    parts += [] if notes.purity is None else [f"purity {number_text(notes.purity)}"]
    parts += ["shares " + " ".join(map(number_text, notes.shares))] if notes.shares else []
    return f" ({', '.join(parts)})" if parts else ""


class Printer:
    """Prints the parts of one policy. With `capitals`, tests and leaves have their keywords in upper case."""

    def __init__(self, policy: Policy, capitals: bool = False) -> None:
        self.policy = policy
        self.word = str.upper if capitals else str.lower
        self.features = {feature.name: feature for feature in policy.features + policy.variables}
        self.labels = [label_text(label) for label in policy.actions]
        self._indices = {indexed("", label): text for label, text in zip(policy.actions, self.labels, strict=True)}
        self._name = cache(self._spelled)

    def document(self, body: Iterator[str], subtrees: bool = True) -> str:
        """The declarations and the spec around the lines of a body."""
        policy = self.policy
        title = [] if policy.name is None else [f"policy {name_text(policy.name)}"]
        actions = [f"actions {', '.join(self.labels)}"] if self.labels else []
        assumptions = [f"assume {self.test(test)}" for test in policy.spec.assumptions]
        paragraphs = (
            [f"xrl {FORMAT_VERSION}", *title, *([f"dialect {label_text(policy.dialect)}"] if policy.dialect else [])],
            actions + self.groups(),
            list(self.declarations()),
            list(map(self.define, policy.defines)),
            [*map(self.forbid, policy.forbids), *self.default()],
            *(self._subtrees() if subtrees else ()),
            list(body),
            [*assumptions, *map(self.property, policy.spec.properties)],
            [f"model {quoted(model)}" for model in policy.models if subtrees],
        )
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"

    def _subtrees(self) -> Iterator[list[str]]:
        used = (node for node in descendants(self.policy.root) if isinstance(node, Control) and node.kind == "subtree")
        for name, body in {type_of(node) or "": node.children[0] for node in used}.items():
            yield [f"subtree {name_text(name)} {{", *self.node(body, INDENT), "}"]

    def groups(self) -> list[str]:
        return [f"group {name_text(g.name)} = {', '.join(map(self.action, g.actions))}" for g in self.policy.groups]

    def default(self) -> list[str]:
        return [] if self.policy.default is None else [f"default {self.action(self.policy.default)}"]

    def declarations(self) -> Iterator[str]:
        """One line a feature, or one for a run of like features that covers a group."""
        features, at = self.policy.features + self.policy.variables, 0
        while at < len(features):
            first = features[at]
            name, count = self._name(first.name), 1
            base = first.name.partition("[")[0]
            for group in self.policy.groups:
                run = tuple(replace(first, name=indexed(base, self.policy.actions[a])) for a in group.actions)
                if len(run) > count and features[at : at + len(run)] == run:
                    name, count = f"{name_text(base)}[{name_text(group.name)}]", len(run)
            initial = "" if first.initial is None else f" = {literal_text(first, first.initial)}"
            yield f"{first.role} {name}: {domain_text(first)}{initial}"
            at += count

    def define(self, define: Define) -> str:
        each = "" if define.each is None else f"[{self.each(define.each)}]"
        return f"define {name_text(define.name)}{each} = {self.test(define.test, bound({}, define.each))}"

    def forbid(self, forbid: Forbid) -> str:
        return f"forbid {self.target(forbid.action)} when {self.test(forbid.test, bound({}, forbid.action))}"

    def property(self, claim: Property) -> str:
        name = "" if claim.name is None else f"property {name_text(claim.name)}: "
        return name + self.claim(claim)

    def claim(self, claim: Property) -> str:
        """A property without its name."""
        groups = {each.variable: each.group for each in claim.forall}
        forall = "".join(f"forall {self.each(each)}: " for each in claim.forall)
        measure = f" decreases {sum_text(claim.measure, self.feature)}" if claim.measure else ""
        return f"{forall}{claim.mode} {self.test(claim.test, groups)}{measure}"

    def node(self, node: Node, indent: str = "", lead: str = "") -> Iterator[str]:
        """The lines of a subtree. The first starts with `lead`."""
        start, inner = indent + lead, indent + INDENT
        match node:
            case Act() | Choose() | Prefer():
                text = self.leaf(node) + notes_text(node.notes)
                # After a line that ends in a test, a leading minus would continue that test.
                yield start + ("action = " if text.startswith("-") and not lead else "") + text
            case Check(test):
                yield f"{start}check {self.test(test)}"
            case When(test, child):
                yield from self.node(child, indent, f"{lead}when {self.test(test)}: ")
            case If(arms, otherwise):
                for at, arm in enumerate(arms):
                    head = f"{indent}elif" if at else f"{start}if"
                    yield from self._arm(f"{head} {self.test(arm.test)}", arm.child, indent)
                if otherwise is not None:
                    yield from self._arm(f"{indent}else", otherwise, indent)
            case Task() | Set() | Control(kind="subtree"):
                yield start + self.head(node)
            case Selector() | Sequence() | Control():
                yield start + self.head(node) + (" {" if node.children else " {}")
                for child in node.children:
                    yield from self.node(child, inner)
                if node.children:
                    yield indent + "}"
            case _:
                assert_never(node)

    def head(self, node: Task | Set | Control | Selector | Sequence, ports: bool = True) -> str:
        """A node without its children."""
        if isinstance(node, Set):
            return f"set {self.script(node.script)}"
        if isinstance(node, Task) or (isinstance(node, Control) and node.kind == "subtree"):
            words = ["task" if isinstance(node, Task) else "use", name_text(type_of(node) or "")]
            words += [] if node.name is None else ["as", name_text(node.name)]
        else:
            words = [node.kind, *self.settings(node)] if isinstance(node, Control) else [type(node).__name__.lower()]
            words += [] if node.name is None else [quoted(node.name)]
        if ports and isinstance(node, Task | Control) and node.ports:
            words += ["with", ", ".join(f"{name_text(port)} = {quoted(value)}" for port, value in node.ports)]
        return " ".join(words)

    def settings(self, node: Control) -> Iterator[str]:
        numbers = {key: value for key, value in settings_of(node).items() if type(value) in (int, float)}
        for key, value in (numbers | dict(node.settings)).items():  # a number is shown even at its default
            text = word_text(value) if isinstance(value, str) else number_text(value)
            yield key if value is True else f"{key}={text}"
        yield from (f"{role} ({self.test(test)})" for role, test in node.tests)
        yield from (f"{role} [{self.script(script)}]" for role, script in node.scripts)

    def script(self, script: Script) -> str:
        return ", ".join(self.test(step) if isinstance(step, c.Require) else self._assignment(step) for step in script)

    def _assignment(self, assignment: Assignment) -> str:
        def text(value: Assigned) -> str:
            if isinstance(value, Either):
                return f"({self.test(value.test)}) ? {text(value.yes)} : {text(value.no)}"
            if isinstance(value, Sum):
                return sum_text(value, self.feature)
            return "missing" if value is None else literal_text(self.features[assignment.target], value)

        return f"{self.feature(Ref(assignment.target))} = {text(assignment.value)}"

    def _arm(self, head: str, child: Node, indent: str) -> Iterator[str]:
        if isinstance(child, Leaf):
            yield f"{head} {{ {self.leaf(child)}{notes_text(child.notes)} }}"
        else:
            yield head + " {"
            yield from self.node(child, indent + INDENT)
            yield indent + "}"

    def leaf(self, leaf: Leaf) -> str:
        """A leaf without its notes."""
        if isinstance(leaf, Act):
            return self.labels[leaf.action]
        return f"{self.word(type(leaf).__name__)} {', '.join(map(self.option, leaf.options))}"

    def option(self, option: Option) -> str:
        text = self.target(option.action)
        if option.where != c.TRUE:
            text += f" {self.word('where')} {self.test(option.where, bound({}, option.action))}"
        return text if option.weight == 1 else f"{text} {self.word('weight')} {option.weight}"

    def target(self, target: int | Each) -> str:
        return self.each(target) if isinstance(target, Each) else self.labels[target]

    def each(self, each: Each) -> str:
        return f"{name_text(each.variable)} {self.word('in')} {name_text(each.group)}"

    def action(self, action: ActionRef) -> str:
        if isinstance(action, str):
            return name_text(action)
        return "none" if action == c.NO_ACTION else self.labels[action]

    def test(self, test: Condition, groups: Groups = _UNBOUND, within: int = QUANTIFIER) -> str:
        """The test, in brackets if it binds more loosely than the operator that it stands `within`."""
        word = self.word
        match test:
            case c.Compare(ref, operator, value):
                feature = self.declared(ref, groups)
                ordered_bool = feature.kind is FeatureType.BOOL and operator[0] in "<>"
                literal = number_text(value) if ordered_bool else literal_text(feature, value)
                hidden = feature.members and literal in groups  # by a variable of the same name
                return f"{self.feature(ref)} {operator} {quoted(literal) if hidden else literal}"
            case c.And(operands):
                level, text = AND, word(" and ").join([self.test(part, groups, NOT) for part in operands])
            case c.Or(operands):
                level, text = OR, word(" or ").join([self.test(part, groups, AND) for part in operands])
            case c.Implies(premise, conclusion):
                parts = self.test(premise, groups, SINCE), self.test(conclusion, groups, IMPLIES)
                level, text = IMPLIES, word(" implies ").join(parts)
            case c.Quantified(quantifier, each, body):
                level = QUANTIFIER
                text = f"{word(quantifier)} {self.each(each)}: {self.test(body, bound(groups, each))}"
            case c.Not(c.IsMissing() | c.IsAllowed() | c.ActionIs() | c.LastActionIs() | c.Same() as atom):
                return self._statement(atom, holds=False)
            case c.IsMissing() | c.IsAllowed() | c.ActionIs() | c.LastActionIs() | c.Same():
                return self._statement(test, holds=True)
            case c.Not(operand):
                return f"{word('not')} {self.test(operand, groups, NOT)}"
            case c.Past(tense, operand, lasting):
                if lasting == c.TRUE:
                    return f"{word('once' if tense == 'since' else tense)} {self.test(operand, groups, NOT)}"
                level, text = SINCE, word(" since ").join([self.test(part, groups, OR) for part in (lasting, operand)])
            case c.Happened(event, node, every):
                name = str(node) if all(is_bare(part) for part in str(node).split("/")) else quoted(str(node), "`")
                return f"{event}(any({name}))" if every else f"{event}({name})"
            case c.Require(operand):
                return f"{word('require')}({self.test(operand, groups)})"
            case c.Flag(ref):
                return self.feature(ref)
            case c.Linear(left, operator, right):
                return f"{sum_text(left, self.feature)} {operator} {sum_text(right, self.feature)}"
            case c.Use(name, argument):
                return name_text(name) + ("" if argument is None else f"[{self.action(argument)}]")
            case c.Constant(value):
                return word(str(value))
            case _:
                assert_never(test)
        return f"({text})" if level < within else text

    def _statement(self, atom: c.IsMissing | c.IsAllowed | c.ActionIs | c.LastActionIs | c.Same, holds: bool) -> str:
        """An atom that has a negative form of its own."""
        equals = "==" if holds else "!="
        match atom:
            case c.IsMissing(ref):
                return self.feature(ref) + self.word(" is missing" if holds else " is not missing")
            case c.IsAllowed(action):
                subject = self.action(action)
                subject = f"({subject})" if subject.startswith("-") else subject
                return subject + self.word(" is allowed" if holds else " is forbidden")
            case c.ActionIs(action):
                return f"action {equals} {self.action(action)}"
            case c.LastActionIs(action):
                return f"last_action {equals} {self.action(action)}"
        return f"{self.action(atom.left)} {equals} {self.action(atom.right)}"

    def feature(self, ref: Ref) -> str:
        return self._name(ref.name) if ref.variable is None else f"{name_text(ref.name)}[{name_text(ref.variable)}]"

    def _spelled(self, name: str) -> str:
        base, bracket, index = name.partition("[")
        if is_bare(base) and bracket + index in self._indices:
            return f"{base}[{self._indices[bracket + index]}]"
        return name_text(name)

    def declared(self, ref: Ref, groups: Groups) -> Feature:
        if ref.variable is None:
            return self.features[ref.name]
        first = self.policy.members(Each(ref.variable, groups[ref.variable]))[0]
        return self.features[indexed(ref.name, self.policy.actions[first])]


def sum_text(term: Sum, name: Callable[[Ref], str]) -> str:
    text = ""
    for coefficient, ref in term.parts:
        part = number_text(abs(coefficient))
        if ref is not None:
            part = name(ref) if abs(coefficient) == 1 else f"{part} * {name(ref)}"
        negative = coefficient < 0
        text += f" {'-' if negative else '+'} {part}" if text else "-" * negative + part
    return text


def bound(groups: Groups, target: int | Each | None) -> Groups:
    """The variables in scope, with that of `target` if it has one."""
    return {**groups, target.variable: target.group} if isinstance(target, Each) else groups
