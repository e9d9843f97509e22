"""Describing a tree in plain words, as an indented list.

This takes the place of rule text for a tree with state, which has no flat list of rules. It does not parse back.
"""

from collections.abc import Iterator, Mapping

from xrl_rules.analysis.places import name_of
from xrl_rules.exporters.node_views import as_control
from xrl_rules.ir.controls import STATUS_MAPS, counts_from_keys, has_unknown_time, settings_of, status_map
from xrl_rules.ir.nodes import Check, Control, If, Node, Selector, Sequence, Set, Setting, Task, When
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import INDENT, Printer
from xrl_rules.language.spelling import name_text

# What each kind of control node does. The fields in braces are its settings.
_SENTENCES = {
    "if_then_else": "if the first succeeds do the second, else the third, keeping to that choice while it runs",
    "while_do_else": "while the first succeeds do the second, else the third, asking again in each tick",
    "switch": "do the child of the first case that holds, else the last",
    "pipeline": "do these in order, and keep ticking the earlier ones while a later one runs",
    "recovery": "do the first; if it fails, do the second and try again (retries: {retries})",
    "quorum": "do these together, until {success} succeed or {failure} fail (-1 is all)",
    "join": "do these together until all have finished; fail if {failure} or more failed",
    "timeout": "do this, but fail after {seconds:g} s",
    "delay": "wait {seconds:g} s, then do this",
    "rate": "do this at {hz:g} Hz",
    "precondition": "do this if the test holds when it starts, else give {otherwise}",
    "guard": "do this",
    "subtree": "the subtree {type}",
    "unknown": "{type}, whose behavior is not known, controls",
}
_UNKNOWN_TIME_SENTENCES = {
    "timeout": "do this, but fail after a time that the tree does not give",
    "delay": "wait for a time that the tree does not give, then do this",
    "rate": "do this at a rate that the tree does not give",
}
# The words that introduce a control node's test or script, by its role.
_ROLES = {
    "failure_if": "fail at once if",
    "success_if": "succeed at once if",
    "skip_if": "skip it if",
    "while": "only while",
    "needs": "the test is",
    "case": "case",
    "on_success": "after a success",
    "on_failure": "after a failure",
    "post": "afterwards",
    "on_halted": "if halted",
}


def outline(policy: Policy) -> Iterator[str]:
    """Yield the lines that describe the policy's tree in plain words, indented as the nodes are nested."""
    return _node_lines(Printer(policy), policy.root, "")


def _node_lines(printer: Printer, node: Node, indent: str) -> Iterator[str]:
    for heading, children in _entries(printer, node):
        yield f"{indent}- {heading}:" if children else f"{indent}- {heading}"
        for child in children:
            yield from _node_lines(printer, child, indent + INDENT)


def _entries(printer: Printer, node: Node) -> Iterator[tuple[str, tuple[Node, ...]]]:
    """Yield the heading of a node and the nodes to list under it. An `if` has one heading for each arm."""
    match node:
        case Check(test):
            yield f"check that {printer.test(test)}", ()
        case Task():
            yield f"run the task {name_text(name_of(node) or '')}", ()
        case Set():
            yield printer.head(node), ()
        case When(test, child):
            yield f"when {printer.test(test)}", (child,)
        case If(arms, otherwise):
            for number, arm in enumerate(arms):
                keyword = "else if" if number else "if"
                yield f"{keyword} {printer.test(arm.test)}", (arm.child,)
            if otherwise:
                yield "otherwise", (otherwise,)
        case Control(children=(child, *_), name=None | "") if ("type", "SetBlackboard") in node.settings:
            yield from _entries(printer, child)  # the wrapper only records which XML tag the `set` came from
        case Selector() | Sequence() | Control():
            yield _control_heading(printer, as_control(node)), node.children
        case _:
            yield f"give the action: {printer.leaf(node)}", ()


def _control_heading(printer: Printer, node: Control) -> str:
    clauses = [_control_sentence(node)]
    clauses += [f"{_ROLES[role]} {printer.test(test)}" for role, test in node.tests]
    clauses += [f"{_ROLES[role]} set {printer.script(script)}" for role, script in node.scripts]
    title = f"{name_text(node.name)}: " if node.name else ""
    return title + "; ".join(clauses)


def _control_sentence(node: Control) -> str:
    """Say what a control node does with its children."""
    settings = _settings_with_quoted_names(node)
    match node.kind:
        case "sequence":
            return "do these in order until one fails" + _resumption(settings)
        case "selector":
            return "try these in order until one succeeds" + _resumption(settings)
        case "parallel":
            needs = str(settings["needs"])
            goal = {"all": "all succeed", "one": "one succeeds"}.get(needs, f"these succeed: {needs}")
            return f"do these together until one fails or {goal}"
        case "round_robin":
            ending = "" if settings["wrap"] else "; fail when the last has finished"
            return "try these in turn, from after the one that last finished" + ending
        case "retry" | "repeat":
            trigger = "fails" if node.kind == "retry" else "succeeds"
            times = "for ever" if settings["times"] == -1 else f"up to {settings['times']} times in all"
            return f"do this again whenever it {trigger}, {times}"
        case "run_once":
            until = "until it succeeds" if settings["until_success"] else "once"
            afterwards = "skip it" if settings["skip"] else "give the same result"
            return f"do this {until}, and from then on {afterwards}"
        case "timeout" | "delay" | "rate":
            sentence = _UNKNOWN_TIME_SENTENCES[node.kind] if has_unknown_time(node) else _SENTENCES[node.kind]
            ending = ", counted on through a halt" if settings.get("sticky") else ""
            return sentence.format(**settings) + ending
        case "pass":
            return "do this" if node.children else f"{settings['type']}, which always succeeds"
    if node.kind == "map" or node.kind in STATUS_MAPS:
        changes = [
            f"{old} into {new}" for old, new in status_map(node).items() if old != "skipped" or node.kind == "map"
        ]
        return "do this, turning " + (" and ".join(changes) or "nothing")
    return _SENTENCES[node.kind].format(**settings)


def _settings_with_quoted_names(node: Control) -> dict[str, Setting]:
    """Return all of a node's settings, with the names of types and keys spelled as the policy language spells them."""
    settings = dict(settings_of(node))
    for setting in ("type", *counts_from_keys(node)):
        value = settings.get(setting)
        if isinstance(value, str):
            settings[setting] = name_text(value)
    return settings


def _resumption(settings: Mapping[str, Setting]) -> str:
    """Say at which child a sequence or a selector starts in the next tick."""
    text = ", going on from the one that is running" if settings["memory"] else ", from the first in each tick"
    if settings["keep"] == "failure":
        text += " or last failed"
    elif settings["keep"] == "always":
        text += ", last failed or was halted"
    if settings["stepwise"]:
        text += ", one step a tick"
    return text
