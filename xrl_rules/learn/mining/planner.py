"""The Plan A / Plan B recursion, which divides recorded steps at subgoals and fits a tree to each part."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.learn.mining.plans import Plan, PlanB, Task, rows_by_task
from xrl_rules.learn.mining.subgoals import Subgoal, find_subgoals
from xrl_rules.learn.trees.columns import ColumnEncoder
from xrl_rules.learn.trees.grow import RowIndices, TreeNode
from xrl_rules.learn.trees.routing import predict
from xrl_rules.learn.trees.tao import grow_greedily, optimize_splits, recount

FOLDS = 4

# The gain test, of whether behavior changes at a subgoal.
TESTED_CANDIDATES = 5
TEST_ROWS = 8000
TEST_LEAVES = 12
MIN_SIDE_SHARE = 0.05  # of a task's steps, on each side of its subgoal
MIN_ACCURACY_GAIN = 0.25

# The guard between Plan A and Plan B.
MIN_PLAN_B_SHARE = 0.1  # of the runs
MAX_GUARD_LEAVES = 4
MIN_GUARD_ACCURACY = 0.75
GUARD_LEAF_COST = 0.01  # in accuracy

_BEFORE, _AFTER = 0, 1


@dataclass(frozen=True, slots=True, eq=False)
class Planner:
    """Builds tasks from the training steps. Its methods take `rows`, the positions of the steps that reach a task.

    For each step, `values` has the encoded observation, `targets` the one-hot action, `impact` its impact, and
    `segment` the number of its episode, or of the piece that its episode was cut into. Each decision tree has at most
    `leaves` leaves, and `terms` terms in a test.
    """

    columns: ColumnEncoder
    values: NDArray[Any]
    targets: NDArray[Any]
    segment: NDArray[np.intp]
    impact: NDArray[Any]
    leaves: int
    terms: int

    def build_task(self, rows: RowIndices, depth: int) -> Task:
        """Return a plan with subgoals nested at most `depth` deep, or a decision tree if these steps have no subgoal.

        Each task learns from the steps that will reach it, so a subgoal that is undone is simply pursued again.
        """
        subgoal = self._choose_subgoal(rows) if depth else None
        if subgoal is None:
            return self.fit_tree(rows, self.leaves)
        reached = subgoal.is_reached(self.values[rows])
        run = self.number_runs(rows)
        run_reaches = np.bincount(run, reached) > 0
        before = rows[~reached]
        plan_b = None
        if found := self._fit_guard(before, will_reach=run_reaches[run[~reached]]):
            guard, accuracy = found
            in_plan_a = predict(guard, self.values[before]) == 1
            plan_b = PlanB(guard, accuracy, self.build_task(before[~in_plan_a], depth - 1))
            before = before[in_plan_a]
        return Plan(subgoal, self.build_task(before, depth - 1), self.build_task(rows[reached], depth - 1), plan_b)

    def fit_tree(self, rows: RowIndices, leaves: int) -> TreeNode:
        """Fit a decision tree with at most this many leaves to the actions of these steps."""
        return self._grow(self.values[rows], self.targets[rows], leaves, self.terms)

    def optimize_trees(self, task: Task) -> Task:
        """Return a copy of a task in which every split is chosen again, given the splits that pruning has left."""
        task = deepcopy(task)
        for part, rows in rows_by_task(task, self.values):
            if isinstance(part, TreeNode) and len(rows):
                optimize_splits(part, self.columns, self.values[rows], self.targets[rows], self.terms)
        return task

    def number_runs(self, rows: RowIndices) -> NDArray[np.intp]:
        """Return the number of each step's run, from 0. A run is a stretch of consecutive steps in one segment."""
        starts_run = (np.diff(rows) != 1) | (np.diff(self.segment[rows]) != 0)
        return np.concatenate([[0], np.cumsum(starts_run)])

    def candidates(self, rows: RowIndices) -> list[Subgoal]:
        """Return the possible subgoals of these steps whose impact is above the mean step's, highest first."""
        impact = self.impact[rows]
        subgoals = find_subgoals(self.columns, self.values[rows], self.number_runs(rows), impact)
        return [subgoal for subgoal in subgoals if subgoal.impact > impact.mean()]

    def _grow(self, values: NDArray[Any], targets: NDArray[Any], leaves: int, terms: int = 1) -> TreeNode:
        tree = grow_greedily(self.columns, values, targets, leaves=leaves, terms=terms)
        recount(tree, values, targets)  # drops the splits that change no action
        return tree

    def _choose_subgoal(self, rows: RowIndices) -> Subgoal | None:
        """Return the best candidate that passes the gain test, and not just by coming soon after another that does."""
        tested = self.candidates(rows)[:TESTED_CANDIDATES]
        passing = [subgoal for subgoal in tested if self._passes_gain_test(subgoal, rows)]
        rows_after = [rows[subgoal.is_reached(self.values[rows])] for subgoal in passing]
        for subgoal, own_rows in zip(passing, rows_after, strict=True):
            after_earlier_subgoals = [other_rows for other_rows in rows_after if len(other_rows) > len(own_rows)]
            if all(self._passes_gain_test(subgoal, other_rows) for other_rows in after_earlier_subgoals):
                return subgoal
        return None

    def _passes_gain_test(self, subgoal: Subgoal, rows: RowIndices) -> bool:
        """Return whether behavior changes at a subgoal.

        A tree is fitted to the steps on each side of it. In cross-validation, each side's own tree must predict that
        side's actions much better than the other side's tree does.
        """
        rows = rows[:: len(rows) // TEST_ROWS + 1]
        values = self.values[rows]
        targets = self.targets[rows]
        reached = subgoal.is_reached(values)
        segment_reaches = np.isin(self.segment[rows], self.segment[rows[reached]])
        sides = [segment_reaches & ~reached, reached]
        if min(map(np.mean, sides)) < MIN_SIDE_SHARE:
            return False
        accuracy = np.zeros((2, 2))  # by the side that a tree is fitted to, and the side that it is tested on
        for held_out in self._folds(rows):
            for fitted_side in (_BEFORE, _AFTER):
                training = sides[fitted_side] & ~held_out
                if training.any():
                    tree = grow_greedily(self.columns, values[training], targets[training], leaves=TEST_LEAVES)
                    correct = targets[held_out, predict(tree, values[held_out])]
                    accuracy[fitted_side] += [correct[side[held_out]].sum() / side.sum() for side in sides]
        gain_before = accuracy[_BEFORE, _BEFORE] - accuracy[_AFTER, _BEFORE]
        gain_after = accuracy[_AFTER, _AFTER] - accuracy[_BEFORE, _AFTER]
        return bool(min(gain_before, gain_after) >= MIN_ACCURACY_GAIN)

    def _fit_guard(self, rows: RowIndices, will_reach: NDArray[np.bool_]) -> tuple[TreeNode, float] | None:
        """Return a small tree that predicts whether a step's run will reach the subgoal, and its balanced accuracy.

        Which runs reach it is known only in hindsight. So the result is None, and there is no Plan B, if the
        observation does not foretell it, or if nearly all runs reach it.
        """
        _, first_steps = np.unique(self.number_runs(rows), return_index=True)
        plan_b_share = 1 - will_reach[first_steps].mean()
        if not MIN_PLAN_B_SHARE <= plan_b_share < 1:
            return None
        values = self.values[rows]
        balanced_targets = np.eye(2)[will_reach.astype(int)] / np.bincount(will_reach) * len(rows) / 2

        def cross_validate(leaves: int) -> float:
            predicted = np.zeros(len(rows), bool)
            for held_out in self._folds(rows):
                tree = self._grow(values[~held_out], balanced_targets[~held_out], leaves)
                predicted[held_out] = predict(tree, values[held_out]) == 1
            return float(predicted[will_reach].mean() + 1 - predicted[~will_reach].mean()) / 2

        accuracies = {leaves: cross_validate(leaves) for leaves in range(2, MAX_GUARD_LEAVES + 1)}
        best_size = max(accuracies, key=lambda leaves: accuracies[leaves] - GUARD_LEAF_COST * leaves)
        guard = self._grow(values, balanced_targets, best_size)
        if accuracies[best_size] >= MIN_GUARD_ACCURACY and guard.children:
            return guard, accuracies[best_size]
        return None

    def _folds(self, rows: RowIndices) -> list[NDArray[np.bool_]]:
        """Return, for each fold of a cross-validation, which of the steps it holds out. Segments are kept whole."""
        _, segment = np.unique(self.segment[rows], return_inverse=True)
        folds = [segment % FOLDS == fold for fold in range(FOLDS)]
        return [held_out for held_out in folds if held_out.any() and not held_out.all()]
