"""Shifting and tilting a tree's splits to raise its return in an environment."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.learn.spsa import spsa
from xrl_rules.learn.trees.columns import ColumnEncoder, Split
from xrl_rules.learn.trees.grow import TreeNode
from xrl_rules.learn.trees.rounding import ROUNDING_ERROR, round_coefficients, round_to_feature
from xrl_rules.learn.trees.routing import rows_by_node

# These three are in standard deviations of a split's sum.
PERTURBATION = 0.04
STEP_SIZE = 0.004
NEGLIGIBLE_TERM = 0.03

SNAPSHOTS = 15
MAX_PARAMETERS = 30  # splits may gain terms only if that leaves no more than this to tune


def tune_splits(
    tree: TreeNode,
    columns: ColumnEncoder,
    values: NDArray[Any],
    terms: int,
    score: Callable[[TreeNode, int], float],
    steps: int,
    random: np.random.Generator,
) -> list[TreeNode]:
    """Tune a tree's thresholds and coefficients for `steps` steps of SPSA, to raise `score(tree, seed)`.

    Returns up to 15 copies of the tree from along the way, latest first. The score is noisy, so the latest need not be
    the best. The rows in `values` set the scale of each change, and a split keeps to at most `terms` terms.
    """
    tree = deepcopy(tree)
    tunable = [
        (node, node.split, np.nan_to_num(values[rows]))
        for node, rows in rows_by_node(tree, values)
        if node.children and node.split and node.split.first_column in columns.numeric and len(rows)
    ]
    may_add_terms = terms > 1 and len(tunable) * len(columns.numeric) <= MAX_PARAMETERS
    splits = {
        node: _TunableSplit(split, columns, node_values, terms=terms, may_add_terms=may_add_terms)
        for node, split, node_values in tunable
    }
    offsets = np.cumsum([0, *(split.parameter_count for split in splits.values())])

    def set_parameters(parameters: Any) -> TreeNode:
        for (node, split), changes in zip(splits.items(), np.split(parameters, offsets[1:]), strict=False):
            node.split = split.with_changes(changes)
        return tree

    iterates = spsa(
        lambda parameters, seed: score(set_parameters(parameters), seed),
        start=np.zeros(offsets[-1]),
        steps=steps if splits else 0,
        perturbation=PERTURBATION,
        step_size=STEP_SIZE,
        random=random,
    )
    interval = max(steps // SNAPSHOTS, 1)
    return [deepcopy(set_parameters(parameters)) for parameters in iterates[::-interval][:SNAPSHOTS]]


class _TunableSplit:
    """One split as a function of its parameters: a change to its threshold, then one to each free coefficient.

    The first term's coefficient is fixed. The split tilts about the mean of `values`, the rows that reach it.
    """

    def __init__(
        self, split: Split, columns: ColumnEncoder, values: NDArray[Any], *, terms: int, may_add_terms: bool
    ) -> None:
        self._max_terms = terms
        self._threshold = split.threshold
        self._first = split.first_column
        self._first_feature = columns.features[self._first]
        self._means = values.mean(axis=0)
        self._deviations = _deviation(values)
        self._scale = float(_deviation(split.sums(values))) or 1.0
        self._coefficients = np.zeros(values.shape[1])
        for coefficient, column in split.terms:
            self._coefficients[column] = coefficient
        candidates = columns.numeric if may_add_terms else [column for _, column in split.terms]
        self._free = [column for column in candidates if column != self._first and self._deviations[column] > 0]
        self.parameter_count = 1 + len(self._free)

    def with_changes(self, changes: Any) -> Split:
        """Return the split after these changes, with its weak terms dropped and its numbers rounded."""
        coefficients = self._coefficients.copy()
        coefficients[self._free] += changes[1:] * self._scale / self._deviations[self._free]
        strengths = np.abs(coefficients) * self._deviations / self._scale
        others = [column for column in self._free if strengths[column] > NEGLIGIBLE_TERM]
        others.sort(key=lambda column: -strengths[column])
        kept = [self._first, *sorted(others[: self._max_terms - 1])]
        coefficients = round_coefficients(coefficients[kept])

        old_mean = self._coefficients @ self._means
        new_mean = coefficients @ self._means[kept]
        threshold = self._threshold + changes[0] * self._scale + new_mean - old_mean
        decimals = 2 - int(np.log10(self._scale) // 1)  # to about a hundredth of the scale
        threshold = round(float(threshold), decimals) + 0.0  # the sum turns -0.0 into 0.0
        if len(kept) == 1:
            threshold = round_to_feature(self._first_feature, threshold)
        return Split(tuple(zip(coefficients.tolist(), kept, strict=True)), threshold)


def _deviation(values: NDArray[Any]) -> Any:
    """Return the standard deviation of each column, or 0 where its values differ by no more than rounding errors."""
    deviation = values.std(axis=0)
    return np.where(deviation > ROUNDING_ERROR * np.abs(values).max(axis=0), deviation, 0.0)
