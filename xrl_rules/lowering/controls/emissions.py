"""A tick emits at most one action. A tree in which that is not plain to see is refused."""

from xrl_rules.ir.controls import STATUS_MAPS
from xrl_rules.ir.nodes import Control, Leaf, Node, children, descendants

# These can finish, or tick another child, after a child has said that it is running.
_CUT_SHORT = {*STATUS_MAPS, "map", "retry", "repeat"}
_TOGETHER = {"parallel", "quorum", "join", "pipeline"}


def _acts(node: Node) -> bool:
    return any(isinstance(below, Leaf) for below in descendants(node))


def _finishes_after_acting(node: Node) -> bool:
    if isinstance(node, Control) and (node.kind in _TOGETHER or ("late", True) in node.settings):
        return _acts(node)
    return any(map(_finishes_after_acting, children(node)))


def emission_fault(node: Node) -> str:
    """What is wrong with this node, if nothing is wrong with those below it."""
    below = children(node)
    kind = node.kind if isinstance(node, Control) else type(node).__name__.lower()
    if kind in _CUT_SHORT and _acts(node):
        return f"an action cannot stand beneath {kind}, which changes its status; a step that finishes is a task"
    if kind in _TOGETHER and sum(map(_acts, below)) > 1:
        return f"two branches of this {kind} are ticked together, and both have actions; a tick gives only one"
    if kind in ("if", "when", "switch", "unknown") or len(below) < 2:
        return ""
    early = [at for at, child in enumerate(below) if _finishes_after_acting(child)]
    again = kind in ("recovery", "round_robin")
    if early and (
        kind == "recovery" or any(_acts(c) for at, c in enumerate(below) if at > early[0] or (again and at != early[0]))
    ):
        return f"a branch of this {kind} can finish after giving an action, and another action could follow it"
    return ""
