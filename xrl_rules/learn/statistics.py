"""Means with 95% confidence intervals, and text tables to print them in."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit


class Estimate(NamedTuple):
    """A mean of independent values. `margin` is half the width of its 95% confidence interval; one value has none."""

    mean: float
    margin: float | None

    def text(self, digits: int) -> str:
        """Format the mean and its margin with this many decimals, as in "12.5 ± 0.3"."""
        mean = f"{self.mean:,.{digits}f}"
        return mean if self.margin is None else f"{mean} ± {self.margin:,.{digits}f}"

    def as_dict(self, name: str) -> dict[str, float | None]:
        """Return the figures for JSON, under the keys `name` and `name_margin`."""
        return {name: self.mean, f"{name}_margin": self.margin}


class Rate(NamedTuple):
    """A mean of independent values from 0 to 1, and the ends of its 95% confidence interval, which may be lopsided."""

    mean: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        """The distance to the farther end of the interval."""
        return max(self.mean - self.low, self.high - self.mean)

    def percent(self) -> "Rate":
        """Return the same rate on a scale from 0 to 100."""
        return Rate(100 * self.mean, 100 * self.low, 100 * self.high)

    def text(self, digits: int) -> str:
        """Format the mean and its interval with this many decimals, as in "0.90 (0.82 to 0.95)"."""
        return f"{self.mean:.{digits}f} ({self.low:.{digits}f} to {self.high:.{digits}f})"

    def as_dict(self, name: str) -> dict[str, float | None]:
        """Return the figures for JSON, under the keys `name`, `name_margin`, `name_low` and `name_high`."""
        return {name: self.mean, f"{name}_margin": self.margin, f"{name}_low": self.low, f"{name}_high": self.high}


def estimate(values: Any) -> Estimate:
    """Return the mean of independent values, with its 95% confidence interval from Student's t-distribution."""
    count = len(values)
    margin = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5) if count > 1 else None
    return Estimate(float(np.mean(values)), margin)


def rate(shares: Any, weights: Any = None) -> Rate:
    """Return the weighted mean of independent values from 0 to 1, with its 95% confidence interval.

    For values that are all 0 or 1 this is the Clopper-Pearson interval. For others it is that interval's extension to
    bounded values (Gaffke's), which comes close to Student's when there are many of them.

    >>> from xrl_rules.learn.statistics import rate
    >>> rate([1] * 25).text(2)
    '1.00 (0.86 to 1.00)'
    """
    shares = np.asarray(shares, np.float64)
    weights = np.ones(len(shares)) if weights is None else weights / np.mean(weights)
    mean = float(np.average(shares, weights=weights))
    return Rate(mean, _lower_bound(shares, weights), 1 - _lower_bound(1 - shares, weights))


def _lower_bound(shares: Any, weights: Any) -> float:
    """Return the lower end of Gaffke's interval: the 2.5% quantile of a randomly weighted mean of the shares and a 0.

    That mean's distribution is approximated by the beta distribution with the same mean and variance.
    """
    shares = np.append(shares, 0)
    weights = np.append(weights, 1)
    mean = np.average(shares, weights=weights)
    if mean <= 0:
        return 0.0
    variance = np.mean((weights * (shares - mean)) ** 2) / (len(shares) + 1)
    concentration = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * concentration, (1 - mean) * concentration, 0.025))


def mean_return(returns: Any) -> Estimate | Rate:
    """Return the mean of episodes' returns with its confidence interval, as a `Rate` of success if each is 0 or 1."""
    return rate(returns) if np.isin(returns, (0, 1)).all() else estimate(returns)


def format_table(rows: list[list[str]]) -> str:
    """Format rows of cells as a text table, with the first column aligned left and the others right."""
    first_width, *other_widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = []
    for first, *others in rows:
        cells = [first.ljust(first_width), *map(str.rjust, others, other_widths)]
        lines.append("  ".join(cells))
    return "\n".join(lines)
