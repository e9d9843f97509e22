"""The paper's evaluation and coverage, and structural proxies for the effort of reading a tree."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from xrl_rules.analysis.size import size
from xrl_rules.ir.nodes import Node, children, descendants
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.data.trajectories import Trajectories
from xrl_rules.learn.models.binding import Player

DECAY = 0.95
FLOOR = math.exp(-math.sqrt(2))  # the coverage of a policy that is always wrong
PROXY_ROWS, NOISE = 2000, 0.05


class Coverage(NamedTuple):
    """`evaluation` is the paper's E, `coverage` its share of a perfect policy's, and `unranked` that at decay 1."""

    evaluation: float
    coverage: float
    unranked: float
    agreement: float


def coverage_of(chances: NDArray[Any], data: Trajectories, decay: float = DECAY) -> Coverage:
    """`chances` has, for each step, the probability that the policy gives to the action that was taken."""
    closeness = data.lengths / np.bincount(data.episode, np.exp(math.sqrt(2) * (1 - chances)))
    ranks = rankdata(-data.returns, "ordinal") - 1
    tie = np.unique(data.returns, return_inverse=True)[1]
    weights = (np.bincount(tie, decay**ranks) / np.bincount(tie))[tie]
    total = float(weights @ closeness)
    return Coverage(total, total / float(weights.sum()), float(closeness.mean()), float(chances.mean()))


def chances_taken(model: Any, data: Trajectories) -> Any:
    """For each step, the chance that a policy or a cloned network gives to the action that was taken."""
    if not isinstance(model, Policy):
        return model.predict(data.rows) == data.taken
    chances = Player(model, data.features, data.actions).probabilities(data.rows)
    return chances[np.arange(len(chances)), data.taken]


def coverage(model: Any, data: Trajectories, decay: float = DECAY) -> Coverage:
    return coverage_of(chances_taken(model, data), data, decay)


class Proxies(NamedTuple):
    """They stand in for mental effort, which only a study of people can measure."""

    rules: int
    conditions: int
    nodes: int
    depth: int
    tests_per_decision: float


def proxies(policy: Policy, data: Trajectories) -> Proxies:
    """`tests_per_decision` counts each time that a decision looks at a feature, so a sum counts once for each term."""
    player, rows = Player(policy, data.features, data.actions), data.rows[:: len(data.rows) // PROXY_ROWS + 1]
    watched = [_Watched(player.row(row).tolist()) for row in rows]
    for row in watched:
        player.runner.tick(row)
    count, looks = size(policy), sum(row.looks for row in watched) / len(rows)
    return Proxies(count.rules, count.conditions, node_count(policy.root), _depth(policy.root), looks)


def steadiness(policy: Policy, data: Trajectories, seed: int = 0) -> float:
    """The share of decisions that stay the same under noise of 5% of each number's deviation. Bools get none."""
    noise = NOISE * np.nan_to_num(data.rows).std(axis=0) * np.random.default_rng(seed).normal(size=data.rows.shape)
    noisy = data.rows + np.where([feature.whole for feature in data.features], noise.round(), noise)
    noisy = np.clip(noisy, [f.least for f in data.features], [f.most for f in data.features])
    player = Player(policy, data.features, data.actions)
    return float(np.minimum(player.probabilities(data.rows), player.probabilities(noisy)).sum(axis=1).mean())


def node_count(root: Node) -> int:
    return sum(1 for _ in descendants(root))


def _depth(node: Node) -> int:
    return 1 + max(map(_depth, children(node)), default=0)


class _Watched(list[float]):
    looks = 0

    def __getitem__(self, at: Any) -> Any:
        self.looks += 1
        return super().__getitem__(at)
