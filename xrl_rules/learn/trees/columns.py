"""The columns that a tree can split on, and how a split is written as a condition of the policy language."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.intervals import opposite
from xrl_rules.ir.conditions import Compare, Condition, Flag, IsMissing, Linear, Ref, Sum
from xrl_rules.ir.features import Feature, FeatureType


class Split(NamedTuple):
    """The test that a weighted sum of columns is above a threshold. It is false where a value is missing.

    Each of `terms` is a coefficient and the position of a column.
    """

    terms: tuple[tuple[float, int], ...]
    threshold: float

    @classmethod
    def on_column(cls, column: int, threshold: float) -> "Split":
        """Return the test that one column is above the threshold."""
        return cls(((1.0, column),), threshold)

    @property
    def first_column(self) -> int:
        return self.terms[0][1]

    def sums(self, values: NDArray[Any]) -> Any:
        """Return the weighted sum for each row of `values`."""
        return sum(coefficient * values[:, column].astype(np.float64) for coefficient, column in self.terms)

    def holds(self, values: NDArray[Any]) -> Any:
        """Return, for each row of `values`, whether its sum is above the threshold."""
        return self.sums(values) > self.threshold


class _Source(NamedTuple):
    """Where a column comes from: a feature's position, and the condition that it indicates unless it is a number."""

    feature: int
    indicator: Condition | None


class ColumnEncoder:
    """Encodes a policy's features as the numeric columns that a tree is fitted to.

    A number or a bool is one column, and an enumeration has a 0/1 column for each member. A feature that may be missing
    has a further 0/1 column that says whether it is. `features` describes each column as a feature, and `numeric` has
    the positions of the columns that hold numbers.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        self._declared = {feature.name: feature for feature in features}
        self._sources = [
            _Source(at, indicator) for at, feature in enumerate(features) for indicator in _indicators(feature)
        ]
        self.features = [
            Feature(features[at].name, FeatureType.BOOL) if indicator else features[at]
            for at, indicator in self._sources
        ]
        self.numeric = [column for column, source in enumerate(self._sources) if source.indicator is None]

    def encode(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """Encode rows with one value for each feature as rows with one value for each column."""
        values = rows[:, [source.feature for source in self._sources]].astype(np.float64, order="C")
        for column, (_, indicator) in enumerate(self._sources):
            if isinstance(indicator, Compare):
                values[:, column] = values[:, column] == indicator.value
            elif isinstance(indicator, IsMissing):
                values[:, column] = np.isnan(values[:, column])
            elif self.features[column].kind is FeatureType.FLOAT32:
                values[:, column] = values[:, column].astype(np.float32)
        return values

    def declared_feature(self, column: int) -> Feature:
        """Return the policy's feature that a column comes from."""
        return self._declared[self.features[column].name]

    def condition(self, split: Split, holds: bool = True) -> Condition:
        """Return the condition that is true exactly where the split holds or, with `holds=False`, where it does not."""
        parts = tuple((coefficient, Ref(self.features[column].name)) for coefficient, column in split.terms)
        if len(parts) == 1:
            _, reference = parts[0]
            above = self._sources[split.first_column].indicator or Compare(reference, ">", split.threshold)
        else:
            threshold = Sum(((split.threshold, None),))
            may_be_missing = any(self.features[column].missing for _, column in split.terms)
            if not holds and not may_be_missing:  # with a missing value, both comparisons would be false
                return Linear(Sum(parts), "<=", threshold)
            above = Linear(Sum(parts), ">", threshold)
        return above if holds else opposite(above, self._declared)


def _indicators(feature: Feature) -> list[Condition | None]:
    """Return the condition that each of a feature's columns indicates, or None for a column that holds its number."""
    reference = Ref(feature.name)
    indicators: list[Condition | None]
    if feature.members:
        indicators = [Compare(reference, "==", float(member)) for member in range(len(feature.members))]
    elif feature.kind is FeatureType.BOOL:
        indicators = [Flag(reference)]
    else:
        indicators = [None]
    if feature.missing:
        indicators.append(IsMissing(reference))
    return indicators
