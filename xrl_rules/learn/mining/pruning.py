"""Cognitive pruning: from the root down, Plan B first, while the evaluation on held-out episodes stays up."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import product

import numpy as np

from xrl_rules.learn.mining.plans import Plan, Planner, Task, actions, parts, tasks
from xrl_rules.learn.trees.grow import Branch
from xrl_rules.learn.trees.tao import Rows, leaf_count, recount, sides

# Steps in a thousand that a saved rule may get wrong.
PRICES = (0, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 32, 64, 1000)

Path = tuple[int, ...]


def pruned(
    root: Task, planner: Planner, quality: Callable[[Task], float], keep: float, dearest: float, rules: int | None
) -> list[Task]:
    """The tree and smaller ones, each with `keep` of the best quality so far, unless `rules` forced the cut.

    A pass makes only the cuts that cost at most its price, and prices rise to `dearest`. With one pass at any price,
    the first large cut would use up all that may be lost.
    """

    def hits(task: Task, rows: Rows) -> float:
        return float(planner.targets[rows, actions(task, planner.values[rows])].sum())

    def too_large(task: Task) -> bool:
        return rules is not None and rule_count(task) > rules

    best, count, made = quality(root), len(planner.values), [root]
    for price, kind in product(PRICES, (Branch, Plan)):
        if price > dearest and not too_large(root):
            break
        pending: list[tuple[Path, Task, Rows]] = [((), root, np.arange(count))]
        for path, task, rows in pending:
            for smaller in _smaller(task, rows, planner) if isinstance(task, kind) else ():
                saved = rule_count(task) - rule_count(smaller)
                if saved > 0 and hits(task, rows) - hits(smaller, rows) <= saved * price * count / 1000:
                    trial = _with(root, path, smaller)
                    if (reached := quality(trial)) >= keep * best or too_large(root):
                        root, task, best = trial, smaller, max(best, reached)
                        break
            pending += [((*path, at), *part) for at, part in enumerate(_parts(task, rows, planner))]
        made += [root] * (root is not made[-1])
    return [task for task in made if not too_large(task)]


def rule_count(task: Task) -> int:
    if isinstance(task, Branch):
        return leaf_count(task)
    return rule_count(task.before) + rule_count(task.after) + (rule_count(task.other.task) if task.other else 0)


def _smaller(task: Task, rows: Rows, planner: Planner) -> Iterator[Task]:
    """A split gives way to one action, or to one of its sides. A plan gives way to a tree of half its size,
    or loses its Plan B.
    """
    options: list[Task]
    if isinstance(task, Branch):
        options = [Branch(task.totals), *(side for side in task.children if side.children)] if task.children else []
    else:
        options = [planner.leaf(rows, rule_count(task) // 2), *([replace(task, other=None)] if task.other else [])]
    for option in map(deepcopy, options):
        for part, own in tasks(option, planner.values[rows]):
            if isinstance(part, Branch) and len(own):
                recount(part, planner.values[rows[own]], planner.targets[rows[own]])
        yield option


def _parts(task: Task, rows: Rows, planner: Planner) -> list[tuple[Task, Rows]]:
    return list(sides(task, planner.values, rows) if isinstance(task, Branch) else parts(task, planner.values, rows))


def _with(task: Task, path: Path, new: Task) -> Task:
    """The task with another part at the path, which counts parts as `_parts` lists them."""
    if not path:
        return new
    at, rest = path[0], path[1:]
    if isinstance(task, Branch):
        both = [_with(side, rest, new) if index == at else side for index, side in enumerate(task.children)]
        return replace(task, children=[side for side in both if isinstance(side, Branch)])
    if task.other and at == 0:
        return replace(task, other=replace(task.other, task=_with(task.other.task, rest, new)))
    if at == bool(task.other):
        return replace(task, before=_with(task.before, rest, new))
    return replace(task, after=_with(task.after, rest, new))
