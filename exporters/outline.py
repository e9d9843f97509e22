"""A tree with state in plain words. It has no flat view, and this text does not parse back."""

from collections.abc import Iterator

from xrl_rules.analysis.places import name_of
from xrl_rules.ir.controls import STATUS_MAPS, counts_from_keys, settings_of, status_map
from xrl_rules.ir.nodes import Check, Control, If, Leaf, Node, Selector, Sequence, Set, Task, When
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import INDENT, Printer
from xrl_rules.language.spelling import name_text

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
    yield "# This tree has state, so it has no flat list of rules. To load it again, export it as xrl."
    yield from _lines(Printer(policy), policy.root, "")


def _lines(printer: Printer, node: Node, indent: str) -> Iterator[str]:
    def under(heading: str, *children: Node) -> Iterator[str]:
        yield f"{indent}- {heading}" + ":" * bool(children)
        for child in children:
            yield from _lines(printer, child, indent + INDENT)

    if isinstance(node, Leaf):
        yield from under(f"give the action: {printer.leaf(node)}")
        return
    match node:
        case Check(test):
            yield from under(f"check that {printer.test(test)}")
        case Task():
            yield from under(f"run the task {name_text(name_of(node) or '')}")
        case Set():
            yield from under(printer.head(node))
        case When(test, child):
            yield from under(f"when {printer.test(test)}", child)
        case If(arms, otherwise):
            for at, arm in enumerate(arms):
                yield from under(f"{'else ' * bool(at)}if {printer.test(arm.test)}", arm.child)
            yield from under("otherwise", otherwise) if otherwise else ()
        case Selector() | Sequence() | Control():
            if (
                isinstance(node, Control)
                and ("type", "SetBlackboard") in node.settings
                and node.children
                and not node.name
            ):
                yield from _lines(printer, node.children[0], indent)
                return
            control = node if isinstance(node, Control) else Control(type(node).__name__.lower(), node.children)
            clauses = [f"{_ROLES[role]} {printer.test(test)}" for role, test in control.tests]
            clauses += [f"{_ROLES[role]} set {printer.script(script)}" for role, script in control.scripts]
            title = f"{name_text(node.name)}: " if node.name else ""
            yield from under(title + "; ".join([_sentence(control), *clauses]), *node.children)


def _sentence(node: Control) -> str:
    named = ("type", *counts_from_keys(node))
    settings = {k: name_text(v) if k in named and isinstance(v, str) else v for k, v in settings_of(node).items()}
    match node.kind:
        case "sequence" | "selector":
            text = (
                "do these in order until one fails"
                if node.kind == "sequence"
                else "try these in order until one succeeds"
            )
            text += ", going on from the one that is running" if settings["memory"] else ", from the first in each tick"
            text += {"failure": " or last failed", "always": ", last failed or was halted"}.get(
                str(settings["keep"]), ""
            )
            return text + ", one step a tick" * bool(settings["stepwise"])
        case "parallel":
            needs = {"all": "all succeed", "one": "one succeeds"}.get(str(settings["needs"]))
            return f"do these together until one fails or {needs or 'these succeed: ' + str(settings['needs'])}"
        case "round_robin":
            return "try these in turn, from after the one that last finished" + (
                "" if settings["wrap"] else "; fail when the last has finished"
            )
        case "retry" | "repeat":
            times = "for ever" if settings["times"] == -1 else f"up to {settings['times']} times in all"
            return f"do this again whenever it {'fails' if node.kind == 'retry' else 'succeeds'}, {times}"
        case "run_once":
            until = "until it succeeds" if settings["until_success"] else "once"
            return f"do this {until}, and from then on {'skip it' if settings['skip'] else 'give the same result'}"
        case "timeout" if settings["sticky"]:
            return _SENTENCES["timeout"].format(**settings) + ", counted on through a halt"
        case "pass":
            return "do this" if node.children else f"{settings['type']}, which always succeeds"
    if node.kind == "map" or node.kind in STATUS_MAPS:
        changes = (
            f"{old} into {new}" for old, new in status_map(node).items() if old != "skipped" or node.kind == "map"
        )
        return "do this, turning " + (" and ".join(changes) or "nothing")
    return _SENTENCES[node.kind].format(**settings)
