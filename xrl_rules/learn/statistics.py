"""Measured figures, and tables of them."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit


class Estimate(NamedTuple):
    """A mean of independent values, and half the width of its 95% confidence interval; None for one value."""

    mean: float
    margin: float | None

    def text(self, digits: int) -> str:
        return f"{self.mean:,.{digits}f}" + ("" if self.margin is None else f" ± {self.margin:,.{digits}f}")

    def as_dict(self, name: str) -> dict[str, float | None]:
        return {name: self.mean, f"{name}_margin": self.margin}


class Rate(NamedTuple):
    """A mean of independent shares, and the ends of its 95% confidence interval, which is lopsided near 0 and 1."""

    mean: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        """The distance to the farther end of the interval."""
        return max(self.mean - self.low, self.high - self.mean)

    def percent(self) -> "Rate":
        return Rate(100 * self.mean, 100 * self.low, 100 * self.high)

    def text(self, digits: int) -> str:
        return f"{self.mean:.{digits}f} ({self.low:.{digits}f} to {self.high:.{digits}f})"

    def as_dict(self, name: str) -> dict[str, float | None]:
        return {name: self.mean, f"{name}_margin": self.margin, f"{name}_low": self.low, f"{name}_high": self.high}


def estimate(values: Any) -> Estimate:
    count = len(values)
    margin = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5) if count > 1 else None
    return Estimate(float(np.mean(values)), margin)


def rate(shares: Any, weights: Any = None) -> Rate:
    """Estimate the mean of independent values from 0 to 1, each of which counts by its weight.

    For values that are all 0 or 1 this is the Clopper-Pearson interval. For others it is that interval's extension to
    bounded values (Gaffke's), which comes close to Student's when there are many of them.

    >>> rate([1] * 25).text(2)
    '1.00 (0.86 to 1.00)'
    """
    shares = np.asarray(shares, np.float64)
    weights = np.ones(len(shares)) if weights is None else weights / np.mean(weights)
    mean = float(np.average(shares, weights=weights))
    return Rate(mean, _lower_bound(shares, weights), 1 - _lower_bound(1 - shares, weights))


def _lower_bound(shares: Any, weights: Any) -> float:
    """Add one share of 0, and take the 2.5% quantile of the mean under random weights, as a beta distribution."""
    shares = np.append(shares, 0)
    weights = np.append(weights, 1)
    mean = np.average(shares, weights=weights)
    if mean <= 0:
        return 0.0
    variance = np.mean((weights * (shares - mean)) ** 2) / (len(shares) + 1)
    concentration = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * concentration, (1 - mean) * concentration, 0.025))


def mean_return(returns: Any) -> Estimate | Rate:
    """Estimate the mean of episodes' returns. Where each is 0 or 1, that is a rate of success."""
    return rate(returns) if np.isin(returns, (0, 1)).all() else estimate(returns)


def aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)
