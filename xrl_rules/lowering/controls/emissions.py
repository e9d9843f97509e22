"""A tick emits at most one action. A tree in which that is not plain to see is refused."""

from xrl_rules.ir.controls import STATUS_MAPS
from xrl_rules.ir.nodes import Control, Leaf, Node, children, descendants

# These can finish, or tick another child, after a child has said that it is running.
_CHANGE_STATUS = {*STATUS_MAPS, "map", "retry", "repeat"}
_TICK_TOGETHER = {"parallel", "quorum", "join", "pipeline"}


def emission_fault(node: Node) -> str:
    """Why a node could give two actions in one tick, or an empty string if it cannot.

    The nodes below it must have passed this check already.
    """
    below = children(node)
    kind = node.kind if isinstance(node, Control) else type(node).__name__.lower()
    if kind in _CHANGE_STATUS and _has_action(node):
        return f"an action cannot stand beneath {kind}, which changes its status; a step that finishes is a task"
    if kind in _TICK_TOGETHER and sum(map(_has_action, below)) > 1:
        return f"two branches of this {kind} are ticked together, and both have actions; a tick gives only one"
    if kind not in ("if", "when", "switch", "unknown") and _action_may_follow_action(kind, below):
        return f"a branch of this {kind} can finish after giving an action, and another action could follow it"
    return ""


def _has_action(node: Node) -> bool:
    return any(isinstance(below, Leaf) for below in descendants(node))


def _may_finish_after_action(node: Node) -> bool:
    """Whether a node can succeed or fail in a tick in which it gave an action. A leaf that gives one is running."""
    if isinstance(node, Control) and (node.kind in _TICK_TOGETHER or ("late", True) in node.settings):
        return _has_action(node)
    return any(map(_may_finish_after_action, children(node)))


def _action_may_follow_action(kind: str, below: tuple[Node, ...]) -> bool:
    """Whether a node that goes through its children can reach an action after a child that gave one has finished."""
    if len(below) < 2:
        return False
    first = next((position for position, child in enumerate(below) if _may_finish_after_action(child)), None)
    if first is None:
        return False
    if kind == "recovery":
        return True  # it can tick the same child again
    following = below[first + 1 :]
    if kind == "round_robin":
        following += below[:first]
    return any(map(_has_action, following))
