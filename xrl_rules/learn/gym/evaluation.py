"""The result of evaluating a policy or a teacher in a Gymnasium environment, and its text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.size import count_text
from xrl_rules.learn.statistics import Estimate, Rate, estimate, format_table, mean_return, rate


@dataclass(frozen=True, slots=True, eq=False)
class GymEvaluation:
    """How well some episodes went. Each array has a value for each episode, and `str` gives a table of the means.

    An episode that has not `terminated` was cut, by the environment's time limit or after `horizon` steps. `agreed`
    counts the steps at which the teacher would do the same, and is None if there was no teacher.
    """

    returns: NDArray[np.float64]
    lengths: NDArray[np.intp]
    terminated: NDArray[np.bool_]
    horizon: int
    agreed: NDArray[Any] | None = None

    @property
    def mean(self) -> float:
        """The mean return of the episodes."""
        return float(self.returns.mean())

    @property
    def fidelity(self) -> float | None:
        """The share of the policy's own steps at which the teacher would do the same, or None without a teacher."""
        return None if self.agreed is None else float(self.agreed.sum() / self.lengths.sum())

    def return_text(self) -> str:
        """Return the mean return with its 95% interval, as text."""
        return mean_return(self.returns).text(self._return_digits)

    def as_dict(self) -> dict[str, Any]:
        """Return the figures and their intervals as plain numbers by name, as `xrl evaluate --json` prints them."""
        figures: dict[str, Any] = {"episodes": len(self.returns)}
        for name, figure in self._estimates().items():
            figures |= figure.as_dict(name)
        figures["worst_return"] = float(self.returns.min())
        figures["truncated"] = int((~self.terminated).sum())
        return figures

    def __str__(self) -> str:
        estimates = self._estimates()
        rows = [
            ["return", self.return_text()],
            ["worst return", f"{self.returns.min():,.{self._return_digits}f}"],
            ["length", estimates["length"].text(1)],
        ]
        if "fidelity" in estimates:
            rows.append(["fidelity", estimates["fidelity"].text(3)])
        heading = f"{count_text(len(self.returns), 'episode')}: mean and 95% interval"
        return "\n".join([heading, format_table(rows), *self._truncation_notes()])

    @property
    def _return_digits(self) -> int:
        return 1 if np.abs(self.returns).max() > 10 else 3

    def _estimates(self) -> dict[str, Estimate | Rate]:
        estimates = {"return": mean_return(self.returns), "length": estimate(self.lengths)}
        if self.agreed is not None:
            estimates["fidelity"] = rate(self.agreed / self.lengths, weights=self.lengths)
        return estimates

    def _truncation_notes(self) -> Iterator[str]:
        """Yield a sentence for each limit that cut episodes short."""
        at_horizon = self.lengths >= self.horizon
        for limit, reached in (("The environment's time limit", ~at_horizon), ("The limit on steps", at_horizon)):
            lengths = self.lengths[reached & ~self.terminated]
            if not len(lengths):
                continue
            steps = count_text(int(lengths.max()), "step")
            if lengths.min() < lengths.max():
                steps = f"up to {steps}"
            episodes = f"{len(lengths):,} of {count_text(len(self.lengths), 'episode')}"
            yield f"{limit} cut {episodes} at {steps}; nothing later is measured."
