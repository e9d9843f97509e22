"""Whether a policy or a test is about more than one tick."""

from collections.abc import Iterable

from xrl_rules.analysis.size import own_conditions, tree_conditions
from xrl_rules.analysis.usage import FreeVariables, reachable_atoms
from xrl_rules.errors import UnsupportedError
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import Condition
from xrl_rules.ir.nodes import Control, Node, Set, Task, descendants
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.world import WorldDescription


def spans_ticks(policy: Policy, tests: Iterable[Condition]) -> bool:
    """Whether any of the tests speaks of the past, or of what nodes did."""
    return any(isinstance(atom, c.MemoryAtom | c.Happened | c.LastActionIs) for atom in reachable_atoms(policy, tests))


def needs_memory(policy: Policy, condition: Condition) -> bool:
    """Whether watching the condition takes state variables of its own, which multiply the states of a system."""
    return any(isinstance(atom, c.MemoryAtom) for atom in reachable_atoms(policy, [condition]))


def has_count(policy: Policy, condition: Condition) -> bool:
    """Whether there is a `count` in the condition."""
    return any(isinstance(atom, c.CountComparison) for atom in reachable_atoms(policy, [condition]))


def depends_on_tree(policy: Policy, condition: Condition) -> bool:
    """Whether the condition speaks of what nodes did, of the last action, or of what is allowed."""
    atoms = reachable_atoms(policy, [condition])
    return any(isinstance(atom, c.Happened | c.LastActionIs | c.IsAllowed) for atom in atoms)


def is_about_states(policy: Policy, condition: Condition, world: WorldDescription) -> bool:
    """Whether the condition reads nothing but the world's states."""
    states = {state.name for state in world.states}
    return not depends_on_tree(policy, condition) and FreeVariables(policy, [condition]).features <= states


def world_conditions(policy: Policy, world: WorldDescription | None) -> list[Condition]:
    """The conditions that decide how a world starts and changes, which includes those in the cases of lets."""
    own = [world.start, *(change.test for change in world.changes)] if world else []
    return own + [case.test for let in policy.lets for case in let.cases]


def state_of(policy: Policy) -> str:
    """What gives the policy state, in words such as "a task". It is empty if the policy has none."""
    if policy.variables or any(feature.role != "feature" for feature in policy.features):
        return "variables or blackboard keys"
    for node in descendants(policy.root):
        if isinstance(node, Task | Set | Control):
            return "a task" if isinstance(node, Task) else f"a {getattr(node, 'kind', 'set')} node"
    own = [*tree_conditions(policy.root), *(forbid.test for forbid in policy.forbids)]
    for atom in reachable_atoms(policy, own):
        if isinstance(atom, c.StatefulAtom):
            return "a require" if isinstance(atom, c.Require) else "last_action"
    return ""


def has_requirement(node: Node) -> bool:
    """Whether one of the node's own tests or scripts can end a tick with an error."""
    return any(isinstance(atom, c.Require) for test in own_conditions(node) for atom in c.atoms(test))


def require_stateless(policy: Policy, job: str, remedy: str = "") -> None:
    """Raise `UnsupportedError` if the policy has state. The message names the `job`, and ends with the `remedy`."""
    if state := state_of(policy):
        raise UnsupportedError(f"{job} takes a policy without state, and this one has {state}{remedy}")
