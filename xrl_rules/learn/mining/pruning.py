"""The paper's cognitive pruning: from the root down, Plan B first, while the quality on held-out episodes stays up."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import product

import numpy as np

from xrl_rules.learn.mining.planner import Planner
from xrl_rules.learn.mining.plans import Plan, Task, predict_actions, rows_by_subtask, rows_by_task, rule_count
from xrl_rules.learn.trees.grow import RowIndices, TreeNode
from xrl_rules.learn.trees.routing import rows_by_child
from xrl_rules.learn.trees.tao import recount

# The price of a cut is the number of wrong actions that it adds in a thousand training steps, for each rule it saves.
PRICES = (0, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 32, 64, 1000)

TaskPath = tuple[int, ...]
"""The way from the root to one part of a task: at each level, a position among the parts that `_parts` lists."""


def prune(
    root: Task,
    planner: Planner,
    quality: Callable[[Task], float],
    *,
    keep: float,
    max_price: float,
    max_rules: int | None,
) -> list[Task]:
    """Prune a task in passes, and return it and each smaller version that a pass produced, largest first.

    A cut stays if the whole task keeps the share `keep` of the best `quality` so far. Each pass allows cuts of a higher
    price, up to `max_price`; with one pass at any price, the first large cut would use up all that may be lost. Neither
    limit applies while there are more than `max_rules` rules, and versions with more are not returned.
    """
    pruner = _Pruner(root, planner, quality, keep=keep, max_rules=max_rules)
    versions = [root]
    for price, kind in product(PRICES, (TreeNode, Plan)):
        if price > max_price and not pruner.is_too_large(pruner.root):
            break
        pruner.run_pass(price, kind)
        if pruner.root is not versions[-1]:
            versions.append(pruner.root)
    return [task for task in versions if not pruner.is_too_large(task)]


class _Pruner:
    """The state of pruning: the task as it stands, in `root`, and the best quality that any version has had."""

    def __init__(
        self, root: Task, planner: Planner, quality: Callable[[Task], float], *, keep: float, max_rules: int | None
    ) -> None:
        self.root = root
        self._planner = planner
        self._quality = quality
        self._keep = keep
        self._max_rules = max_rules
        self._best_quality = quality(root)

    def is_too_large(self, task: Task) -> bool:
        return self._max_rules is not None and rule_count(task) > self._max_rules

    def run_pass(self, price: float, kind: type) -> None:
        """Try to cut each part of one kind, plans or nodes of decision trees, breadth first."""
        queue: list[tuple[TaskPath, Task, RowIndices]] = [((), self.root, np.arange(len(self._planner.values)))]
        for path, task, rows in queue:
            if isinstance(task, kind):
                task = self._try_cuts(path, task, rows, price)
            for at, (part, part_rows) in enumerate(_parts(task, rows, self._planner)):
                queue.append(((*path, at), part, part_rows))

    def _try_cuts(self, path: TaskPath, task: Task, rows: RowIndices, price: float) -> Task:
        """Put the first acceptable smaller version in the place of the part at `path`, and return what is now there."""
        for smaller in _smaller_versions(task, rows, self._planner):
            saved_rules = rule_count(task) - rule_count(smaller)
            if saved_rules <= 0:
                continue
            added_errors = self._count_correct(task, rows) - self._count_correct(smaller, rows)
            if added_errors > saved_rules * price * len(self._planner.values) / 1000:
                continue
            candidate = _replace_part(self.root, path, smaller)
            quality = self._quality(candidate)
            if quality >= self._keep * self._best_quality or self.is_too_large(self.root):
                self.root = candidate
                self._best_quality = max(self._best_quality, quality)
                return smaller
        return task

    def _count_correct(self, task: Task, rows: RowIndices) -> float:
        actions = predict_actions(task, self._planner.values[rows])
        return float(self._planner.targets[rows, actions].sum())


def _smaller_versions(task: Task, rows: RowIndices, planner: Planner) -> Iterator[Task]:
    """Yield what could take a task's place, with the leaves of each recounted on the task's rows.

    A split can give way to one action, or to one of its subtrees. A plan can give way to a decision tree of half its
    size, or lose its Plan B.
    """
    versions: list[Task] = []
    if isinstance(task, Plan):
        versions.append(planner.fit_tree(rows, rule_count(task) // 2))
        if task.plan_b:
            versions.append(replace(task, plan_b=None))
    elif task.children:
        versions.append(TreeNode(task.totals))
        versions += [child for child in task.children if child.children]
    for version in map(deepcopy, versions):
        for part, positions in rows_by_task(version, planner.values[rows]):
            if isinstance(part, TreeNode) and len(positions):
                recount(part, planner.values[rows[positions]], planner.targets[rows[positions]])
        yield version


def _parts(task: Task, rows: RowIndices, planner: Planner) -> list[tuple[Task, RowIndices]]:
    """Return the children of a tree's node or the subtasks of a plan, each with the rows that it handles."""
    if isinstance(task, TreeNode):
        return list(rows_by_child(task, planner.values, rows))
    return list(rows_by_subtask(task, planner.values, rows))


def _replace_part(task: Task, path: TaskPath, new: Task) -> Task:
    """Return a copy of a task with `new` at the end of the path. The parts off the path are shared."""
    if not path:
        return new
    position, rest = path[0], path[1:]
    if isinstance(task, TreeNode):
        child = _replace_part(task.children[position], rest, new)
        assert isinstance(child, TreeNode)  # a decision tree holds no plans
        children = list(task.children)
        children[position] = child
        return replace(task, children=children)
    if task.plan_b and position == 0:
        return replace(task, plan_b=replace(task.plan_b, task=_replace_part(task.plan_b.task, rest, new)))
    position_of_before = 1 if task.plan_b else 0
    if position == position_of_before:
        return replace(task, before=_replace_part(task.before, rest, new))
    return replace(task, after=_replace_part(task.after, rest, new))
