"""Rules from recorded behavior: behavior trees mined from trajectories, and approximations of classifiers."""

from xrl_rules.learn.data.loading import load_trajectories, trajectories
from xrl_rules.learn.data.trajectories import Trajectories
from xrl_rules.learn.mining.measures import coverage, proxies, steadiness
from xrl_rules.learn.mining.miner import Mined, mine
from xrl_rules.learn.mining.study import cost_effectiveness
from xrl_rules.learn.mining.summary import baselines, stability, summary
from xrl_rules.learn.surrogate import Approximation, approximate

__all__ = [
    "Approximation",
    "Mined",
    "Trajectories",
    "approximate",
    "baselines",
    "cost_effectiveness",
    "coverage",
    "load_trajectories",
    "mine",
    "proxies",
    "stability",
    "steadiness",
    "summary",
    "trajectories",
]
