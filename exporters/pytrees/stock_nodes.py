"""Finding the stock py_trees class that means the same as a control node."""

from typing import NamedTuple

from xrl_rules.exporters.codegen.python_source import string_literal
from xrl_rules.importers.pytrees.reader import DECORATORS
from xrl_rules.ir.controls import counts_from_keys, settings_of
from xrl_rules.ir.nodes import Control

_DECORATOR_CLASSES = {kind: name for name, kind in DECORATORS.items()} | {"subtree": "PassThrough"}


class StockCall(NamedTuple):
    """How to build a stock node: the function to call, and the source of the arguments after its name and children."""

    function: str
    arguments: list[str]


def stock_call(node: Control, name: str) -> StockCall | None:
    """Return the call that builds a stock py_trees node which behaves as the control node does, or None.

    `name` is the name that the py_trees node will have. None of the children may be one that can be skipped.
    """
    settings = settings_of(node)
    match node.kind:
        case "sequence" | "selector" if settings["keep"] == "none" and not settings["stepwise"]:
            return StockCall(node.kind, ["memory=True"] if settings["memory"] else [])
        case "parallel":
            needs = string_literal(str(settings["needs"]))
            return StockCall("parallel", [f"needs={needs}", f"synchronise={not settings['rerun']}"])
        case "retry" | "repeat" if settings["pace"] == "tick" and not counts_from_keys(node):
            if int(settings["times"]) > 0:
                return _decorator(node.kind.title(), settings["times"])
        case "run_once" if not settings["skip"]:
            policy = "ON_SUCCESSFUL_COMPLETION" if settings["until_success"] else "ON_COMPLETION"
            return _decorator("OneShot", f"py_trees.common.OneShotPolicy.{policy}")
        case "timeout" if settings["late"]:
            return _decorator("Timeout", settings["seconds"])
        case "pass" if node.children and settings["type"] == "StatusToBlackboard":
            return _decorator("StatusToBlackboard", string_literal(dict(node.ports).get("key", name)))
    if node.kind in _DECORATOR_CLASSES and node.children:
        return _decorator(_DECORATOR_CLASSES[node.kind])
    return None


def _decorator(class_name: str, *arguments: object) -> StockCall:
    return StockCall(f"py_trees.decorators.{class_name}", [str(argument) for argument in arguments])
