"""The stock py_trees class for a control node, where one means the same."""

from xrl_rules.exporters.codegen.python_source import string
from xrl_rules.importers.pytrees.reader import DECORATORS
from xrl_rules.ir.controls import counts_from_keys, settings_of
from xrl_rules.ir.nodes import Control

_CLASSES = {kind: name for name, kind in DECORATORS.items()} | {"subtree": "PassThrough"}


def stock_call(node: Control, name: str) -> tuple[str, list[str]] | None:
    """The opening of the call, and the arguments after the children. No child may be one that can be skipped."""
    settings = settings_of(node)

    def decorator(kind: str, *arguments: object) -> tuple[str, list[str]]:
        return f"py_trees.decorators.{kind}(", list(map(str, arguments))

    match node.kind:
        case "sequence" | "selector" if settings["keep"] == "none" and not settings["stepwise"]:
            return f"{node.kind}(", ["memory=True"] * bool(settings["memory"])
        case "parallel":
            return "parallel(", [f"needs={string(str(settings['needs']))}", f"synchronise={not settings['rerun']}"]
        case "retry" | "repeat" if (
            settings["pace"] == "tick" and not counts_from_keys(node) and int(settings["times"]) > 0
        ):
            return decorator(node.kind.title(), settings["times"])
        case "run_once" if not settings["skip"]:
            policy = "ON_SUCCESSFUL_COMPLETION" if settings["until_success"] else "ON_COMPLETION"
            return decorator("OneShot", f"py_trees.common.OneShotPolicy.{policy}")
        case "timeout" if settings["late"]:
            return decorator("Timeout", settings["seconds"])
        case "pass" if node.children and settings["type"] == "StatusToBlackboard":
            return decorator("StatusToBlackboard", string(dict(node.ports).get("key", name)))
    return decorator(_CLASSES[node.kind]) if node.kind in _CLASSES and node.children else None
