"""Measured figures, and tables of them."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit


class Estimate(NamedTuple):
    """A mean of independent values, and half the width of its 95% confidence interval; None for one value."""

    mean: float
    margin: float | None

    def text(self, digits: int) -> str:
        return f"{self.mean:,.{digits}f}" + ("" if self.margin is None else f" ± {self.margin:,.{digits}f}")


def estimate(values: Any) -> Estimate:
    count = len(values)
    margin = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5) if count > 1 else None
    return Estimate(float(np.mean(values)), margin)


def aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)
