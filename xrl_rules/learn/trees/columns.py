"""What a tree can split on, and a split as a test of the language."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.intervals import opposite
from xrl_rules.ir.conditions import Compare, Condition, Flag, IsMissing, Linear, Ref, Sum
from xrl_rules.ir.features import Feature, FeatureType


class Cut(NamedTuple):
    """The sum of `terms`, each a coefficient and a column, is above the threshold. With a missing value it is not."""

    terms: tuple[tuple[float, int], ...]
    threshold: float

    def sums(self, values: NDArray[Any]) -> Any:
        return sum(coefficient * values[:, column].astype(np.float64) for coefficient, column in self.terms)

    def holds(self, values: NDArray[Any]) -> Any:
        return self.sums(values) > self.threshold


class Columns:
    """A column for each number and bool, for each member of an enumeration, and for whether a feature is missing."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._declared = {feature.name: feature for feature in features}
        self._sources: list[tuple[int, Condition | None]] = []
        for at, feature in enumerate(features):
            ref = Ref(feature.name)
            tests: list[Condition | None] = [
                Compare(ref, "==", float(member)) for member in range(len(feature.members))
            ]
            tests = tests or [Flag(ref) if feature.kind is FeatureType.BOOL else None]
            self._sources += [(at, test) for test in tests + [IsMissing(ref)] * feature.missing]
        self.features = [
            Feature(features[at].name, FeatureType.BOOL) if test else features[at] for at, test in self._sources
        ]
        self.numbers = [at for at, (_, test) in enumerate(self._sources) if test is None]

    def of(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        values = rows[:, [at for at, _ in self._sources]].astype(np.float64, order="C")
        for at, (_, test) in enumerate(self._sources):
            if isinstance(test, Compare | IsMissing):
                values[:, at] = values[:, at] == test.value if isinstance(test, Compare) else np.isnan(values[:, at])
            elif self.features[at].kind is FeatureType.FLOAT32:
                values[:, at] = values[:, at].astype(np.float32)
        return values

    def declared(self, cut: Cut) -> Feature:
        """The feature of the cut's first term."""
        return self._declared[self.features[cut.terms[0][1]].name]

    def test(self, cut: Cut, holds: bool = True) -> Condition:
        parts = tuple((coefficient, Ref(self.features[column].name)) for coefficient, column in cut.terms)
        if len(parts) == 1:
            test = self._sources[cut.terms[0][1]][1] or Compare(parts[0][1], ">", cut.threshold)
        else:
            certain = not any(self.features[column].missing for _, column in cut.terms)
            test = Linear(Sum(parts), "<=" if certain and not holds else ">", Sum(((cut.threshold, None),)))
            holds = holds or certain
        return test if holds else opposite(test, self._declared)
