"""A mined task as the nodes of a behavior tree."""

from collections.abc import Callable

from xrl_rules.ir.conditions import FALSE, TRUE, Condition, all_of, any_of
from xrl_rules.ir.nodes import Check, Leaf, Node, Selector, Sequence
from xrl_rules.learn.mining.plans import Task
from xrl_rules.learn.mining.subgoals import in_words
from xrl_rules.learn.trees.columns import Columns
from xrl_rules.learn.trees.grow import Branch
from xrl_rules.learn.trees.leaves import nodes
from xrl_rules.learn.trees.tao import action


def behavior(task: Task, columns: Columns, leaf: Callable[[Branch], Leaf]) -> Node:
    """`selector { sequence { guard, selector { done, before }, after }, plan B }`. Every tick gives an action."""
    if isinstance(task, Branch):
        return nodes(task, columns, leaf)
    words, done = in_words(columns, task.subgoal), columns.test(task.subgoal.cut, task.subgoal.holds)
    reach = Selector((Check(done), behavior(task.before, columns, leaf)), f"subgoal: {words}")
    steps = reach, behavior(task.after, columns, leaf)
    if not task.other:
        return Sequence(steps, f"plan: {words}")
    plan = Sequence((Check(any_of([done, _applies(task.other.guard, columns)])), *steps), f"plan A: {words}")
    return Selector((plan, behavior(task.other.task, columns, leaf)), f"plan A or B: {words}")


def _applies(guard: Branch, columns: Columns) -> Condition:
    if not guard.children or not guard.cut:
        return TRUE if action(guard) else FALSE
    (low, below), (high, above) = (
        (columns.test(guard.cut, holds), _applies(child, columns))
        for holds, child in zip((False, True), guard.children, strict=True)
    )
    return any_of([all_of([TRUE if above == TRUE else low, below]), all_of([TRUE if below == TRUE else high, above])])
