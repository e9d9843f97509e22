"""Turning a mined task into the nodes of a behavior tree."""

from xrl_rules.ir.conditions import FALSE, TRUE, Condition, all_of, any_of
from xrl_rules.ir.nodes import Check, Node, Selector, Sequence
from xrl_rules.learn.mining.plans import Task
from xrl_rules.learn.mining.subgoals import subgoal_name
from xrl_rules.learn.trees.columns import ColumnEncoder
from xrl_rules.learn.trees.grow import TreeNode
from xrl_rules.learn.trees.leaves import LeafMaker, to_policy_nodes


def to_behavior_tree(task: Task, columns: ColumnEncoder, make_leaf: LeafMaker) -> Node:
    """Convert a mined task to a behavior tree that gives an action on every tick.

    A decision tree becomes an `if` chain. A plan becomes `sequence { selector { subgoal reached, before }, after }`.
    If the plan has a Plan B, that sequence starts with a guard, and a selector falls back on Plan B.
    """
    if isinstance(task, TreeNode):
        return to_policy_nodes(task, columns, make_leaf)
    name = subgoal_name(columns, task.subgoal)
    is_reached = columns.condition(task.subgoal.split, task.subgoal.holds)
    pursue = Selector((Check(is_reached), to_behavior_tree(task.before, columns, make_leaf)), f"subgoal: {name}")
    after = to_behavior_tree(task.after, columns, make_leaf)
    if not task.plan_b:
        return Sequence((pursue, after), f"plan: {name}")
    guard = Check(any_of([is_reached, _guard_condition(task.plan_b.guard, columns)]))
    plan_a = Sequence((guard, pursue, after), f"plan A: {name}")
    plan_b = to_behavior_tree(task.plan_b.task, columns, make_leaf)
    return Selector((plan_a, plan_b), f"plan A or B: {name}")


def _guard_condition(guard: TreeNode, columns: ColumnEncoder) -> Condition:
    """Return the condition under which a guard's decision tree gives the action 1."""
    if not guard.children or not guard.split:
        return TRUE if guard.action else FALSE
    if_below, if_above = (_guard_condition(child, columns) for child in guard.children)
    # Where one side always gives 1, the other need not test the split: `a or (not a and b)` is `a or b`.
    is_below = TRUE if if_above == TRUE else columns.condition(guard.split, holds=False)
    is_above = TRUE if if_below == TRUE else columns.condition(guard.split)
    return any_of([all_of([is_below, if_below]), all_of([is_above, if_above])])
