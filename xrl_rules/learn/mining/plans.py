"""The Plan A / Plan B recursion. A task is a small decision tree, or a plan around one subgoal."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.learn.mining.subgoals import Subgoal, ranked
from xrl_rules.learn.trees.columns import Columns
from xrl_rules.learn.trees.grow import Branch
from xrl_rules.learn.trees.tao import Rows, decided, fitted, improve, recount

TRIED = 5  # candidates that get the gain test
FOLDS, TEST_ROWS, TEST_LEAVES = 4, 8000, 12
LEAST_SHARE, GAIN = 0.05, 0.25  # of a task's steps on each side of its subgoal, and in accuracy
GUARD_LEAVES, GUARD_ACCURACY, PLAN_B_SHARE = 4, 0.75, 0.1


@dataclass(frozen=True, slots=True, eq=False)
class PlanB:
    """The guard is a tree whose action is 1 where Plan A applies. Its accuracy is balanced, and held out."""

    guard: Branch
    accuracy: float
    task: "Task"


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    subgoal: Subgoal
    before: "Task"
    after: "Task"
    other: PlanB | None


Task = Branch | Plan


def parts(plan: Plan, values: NDArray[Any], rows: Rows) -> Iterator[tuple[Task, Rows]]:
    """The plan's tasks, Plan B first, each with those of the rows that it gets."""
    done = plan.subgoal.reached(values[rows])
    waiting = rows[~done]
    if plan.other:
        applies = decided(plan.other.guard, values[waiting]) == 1
        yield plan.other.task, waiting[~applies]
        waiting = waiting[applies]
    yield plan.before, waiting
    yield plan.after, rows[done]


def tasks(root: Task, values: NDArray[Any]) -> Iterator[tuple[Task, Rows]]:
    """Breadth first."""
    pending = [(root, np.arange(len(values)))]
    for task, rows in pending:
        yield task, rows
        if isinstance(task, Plan):
            pending += parts(task, values, rows)


def actions(root: Task, values: NDArray[Any]) -> NDArray[np.intp]:
    chosen = np.zeros(len(values), np.intp)
    for task, rows in tasks(root, values):
        if isinstance(task, Branch):
            chosen[rows] = decided(task, values[rows])
    return chosen


@dataclass(frozen=True, slots=True, eq=False)
class Planner:
    """The arrays have one row a step. `segment` numbers the episodes, or the pieces that they were cut into."""

    columns: Columns
    values: NDArray[Any]
    targets: NDArray[Any]
    segment: NDArray[np.intp]
    impact: NDArray[Any]
    leaves: int
    terms: int

    def task(self, rows: Rows, depth: int) -> Task:
        """Each task learns from the rows that will reach it, so a subgoal that is undone is simply pursued again."""
        if not depth or not (subgoal := self._chosen(rows)):
            return self.leaf(rows, self.leaves)
        run, done = self.runs(rows), subgoal.reached(self.values[rows])
        waiting, other = rows[~done], None
        if guard := self._guard(waiting, (np.bincount(run, done) > 0)[run[~done]]):
            applies = decided(guard[0], self.values[waiting]) == 1
            waiting, other = waiting[applies], PlanB(*guard, self.task(waiting[~applies], depth - 1))
        return Plan(subgoal, self.task(waiting, depth - 1), self.task(rows[done], depth - 1), other)

    def leaf(self, rows: Rows, leaves: int) -> Branch:
        return self._tree(self.values[rows], self.targets[rows], leaves, self.terms)

    def _tree(self, values: NDArray[Any], targets: NDArray[Any], leaves: int, terms: int = 1) -> Branch:
        tree = fitted(self.columns, values, targets, leaves=leaves, terms=terms)
        recount(tree, values, targets)
        return tree

    def improved(self, task: Task) -> Task:
        """With each split chosen again, given those that pruning has left."""
        for part, rows in tasks(task := deepcopy(task), self.values):
            if isinstance(part, Branch) and len(rows):
                improve(part, self.columns, self.values[rows], self.targets[rows], self.terms)
        return task

    def runs(self, rows: Rows) -> NDArray[np.intp]:
        return np.r_[0, np.cumsum((np.diff(rows) != 1) | (np.diff(self.segment[rows]) != 0))]  # type: ignore[no-any-return]

    def candidates(self, rows: Rows) -> list[Subgoal]:
        """Those that stand out from an ordinary step."""
        found = ranked(self.columns, self.values[rows], self.runs(rows), self.impact[rows])
        return [subgoal for subgoal in found if subgoal.impact > self.impact[rows].mean()]

    def _chosen(self, rows: Rows) -> Subgoal | None:
        """The first that passes the gain test, and not just because it comes soon after another that does."""
        passing = [subgoal for subgoal in self.candidates(rows)[:TRIED] if self._divides(subgoal, rows)]
        later = {id(subgoal): rows[subgoal.reached(self.values[rows])] for subgoal in passing}
        for subgoal in passing:
            earlier = (after for after in later.values() if len(after) > len(later[id(subgoal)]))
            if all(self._divides(subgoal, after) for after in earlier):
                return subgoal
        return None

    def _divides(self, subgoal: Subgoal, rows: Rows) -> bool:
        """The gain test: on held-out runs, each side's own tree must predict it much better than the other side's."""
        rows = rows[:: len(rows) // TEST_ROWS + 1]
        values, targets, hits = self.values[rows], self.targets[rows], np.zeros((2, 2))
        done = subgoal.reached(values)
        pursued = np.isin(self.segment[rows], self.segment[rows[done]])
        sides = [pursued & ~done, done]
        if min(map(np.mean, sides)) < LEAST_SHARE:
            return False
        for held, (own, side) in product(self._folds(rows), enumerate(sides)):
            if (side & ~held).any():
                tree = fitted(self.columns, values[side & ~held], targets[side & ~held], leaves=TEST_LEAVES)
                right = targets[held, decided(tree, values[held])]
                hits[own] += [right[tested[held]].sum() / tested.sum() for tested in sides]
        return bool(min(hits[0, 0] - hits[1, 0], hits[1, 1] - hits[0, 1]) >= GAIN)

    def _guard(self, rows: Rows, in_plan: NDArray[np.bool_]) -> tuple[Branch, float] | None:
        """Which runs reach the subgoal is hindsight. There is a Plan B only if the state foretells it."""
        run = self.runs(rows)
        if not PLAN_B_SHARE <= 1 - in_plan[np.unique(run, return_index=True)[1]].mean() < 1:
            return None
        values, foretold = self.values[rows], np.zeros(len(rows), bool)
        weights = np.eye(2)[in_plan.astype(int)] / np.bincount(in_plan) * len(rows) / 2

        def accuracy(leaves: int) -> float:
            for held in self._folds(rows):
                foretold[held] = decided(self._tree(values[~held], weights[~held], leaves), values[held]) == 1
            return float(foretold[in_plan].mean() + 1 - foretold[~in_plan].mean()) / 2

        scores = {leaves: accuracy(leaves) for leaves in range(2, GUARD_LEAVES + 1)}
        leaves = max(scores, key=lambda count: scores[count] - 0.01 * count)
        tree = self._tree(values, weights, leaves)
        return (tree, scores[leaves]) if scores[leaves] >= GUARD_ACCURACY and tree.children else None

    def _folds(self, rows: Rows) -> list[NDArray[np.bool_]]:
        fold = np.unique(self.segment[rows], return_inverse=True)[1] % FOLDS
        return [fold == at for at in range(FOLDS) if 0 < (fold == at).sum() < len(rows)]
