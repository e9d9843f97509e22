"""The structure that mining produces. A task is a small decision tree, or a plan of further tasks around a subgoal."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.learn.mining.subgoals import Subgoal
from xrl_rules.learn.trees.grow import RowIndices, TreeNode
from xrl_rules.learn.trees.routing import predict
from xrl_rules.learn.trees.tao import leaf_count


@dataclass(frozen=True, slots=True, eq=False)
class PlanB:
    """The task to fall back on where a subgoal is out of reach.

    `guard` is a decision tree that gives 1 where the subgoal should be pursued (Plan A), and 0 where `task` should run
    instead. `accuracy` is the guard's balanced accuracy in cross-validation.
    """

    guard: TreeNode
    accuracy: float
    task: "Task"


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    """A task in two stages: `before` runs until the subgoal is reached, and `after` runs while it is."""

    subgoal: Subgoal
    before: "Task"
    after: "Task"
    plan_b: PlanB | None


Task = TreeNode | Plan


def rows_by_subtask(plan: Plan, values: NDArray[Any], rows: RowIndices) -> Iterator[tuple[Task, RowIndices]]:
    """Yield a plan's Plan B, if it has one, then `before` and `after`, each with those of `rows` that it handles."""
    reached = plan.subgoal.is_reached(values[rows])
    not_reached = rows[~reached]
    if plan.plan_b:
        in_plan_a = predict(plan.plan_b.guard, values[not_reached]) == 1
        yield plan.plan_b.task, not_reached[~in_plan_a]
        yield plan.before, not_reached[in_plan_a]
    else:
        yield plan.before, not_reached
    yield plan.after, rows[reached]


def rows_by_task(root: Task, values: NDArray[Any]) -> Iterator[tuple[Task, RowIndices]]:
    """Yield a task and every task within it, breadth first, each with the positions of the rows that reach it."""
    queue = [(root, np.arange(len(values)))]
    for task, rows in queue:
        yield task, rows
        if isinstance(task, Plan):
            queue += rows_by_subtask(task, values, rows)


def predict_actions(root: Task, values: NDArray[Any]) -> NDArray[np.intp]:
    """Return the position of the action that a task takes for each row of encoded observations."""
    actions = np.zeros(len(values), np.intp)
    for task, rows in rows_by_task(root, values):
        if isinstance(task, TreeNode):
            actions[rows] = predict(task, values[rows])
    return actions


def rule_count(task: Task) -> int:
    """Return the number of leaves in all of a task's decision trees, not counting its guards."""
    if isinstance(task, TreeNode):
        return leaf_count(task)
    in_plan_b = rule_count(task.plan_b.task) if task.plan_b else 0
    return rule_count(task.before) + rule_count(task.after) + in_plan_b
