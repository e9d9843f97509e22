"""Measures of a policy on recorded episodes: the paper's coverage, proxies for reading effort, and steadiness."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from xrl_rules.analysis.size import size
from xrl_rules.envs.adapter import PolicyAdapter
from xrl_rules.ir.nodes import Node, children, descendants
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.data.trajectories import Trajectories

DECAY = 0.95
WRONG_ACTION_DISTANCE = math.sqrt(2)  # between two one-hot vectors
COVERAGE_FLOOR = math.exp(-WRONG_ACTION_DISTANCE)  # the coverage of a policy that is always wrong
PROXY_ROWS = 2000  # the most decisions whose tests are counted
NOISE = 0.05  # in standard deviations of each feature


class Coverage(NamedTuple):
    """How closely a model follows recorded episodes.

    `evaluation` is the paper's E, a sum over episodes in which those with higher returns count more. `coverage` is E
    as a share of a perfect model's, and `unranked` is that share with all episodes weighed alike. `agreement` is the
    share of the recorded actions that the model takes.
    """

    evaluation: float
    coverage: float
    unranked: float
    agreement: float


def coverage(model: Any, data: Trajectories, decay: float = DECAY) -> Coverage:
    """Measure how closely a policy, or the cloned network of `baselines`, follows the actions in recorded episodes.

    Episodes are ranked by their returns, and each counts `decay` times as much as the one before. The result's
    `coverage` is 1 for a model that always takes the recorded action, and 0.243 for one that never does.

    >>> import xrl_rules as xrl
    >>> from xrl_rules import mining
    >>> data = mining.trajectories({"gap": [3, 1, 2, 0]}, ["go", "stop", "stop", "stop"], episodes=[0, 0, 1, 1])
    >>> result = mining.coverage(xrl.parse("if gap > 1 { go } else { stop }"), data)
    >>> result.agreement, round(result.coverage, 2)
    (0.75, 0.7)
    """
    return compute_coverage(taken_probabilities(model, data), data, decay)


def taken_probabilities(model: Any, data: Trajectories) -> Any:
    """Return, for each step, the probability that a policy or a cloned network takes the action that was recorded."""
    if not isinstance(model, Policy):
        return model.predict(data.rows) == data.taken
    probabilities = PolicyAdapter(model, data.features, data.actions).probabilities(data.rows)
    return probabilities[np.arange(len(probabilities)), data.taken]


def compute_coverage(probabilities: NDArray[Any], data: Trajectories, decay: float = DECAY) -> Coverage:
    """Return the `Coverage` of a model that takes each step's recorded action with these probabilities."""
    distances = WRONG_ACTION_DISTANCE * (1 - probabilities)
    closeness = data.lengths / np.bincount(data.episode, np.exp(distances))
    ranks = rankdata(-data.returns, "ordinal") - 1
    _, tie_group = np.unique(data.returns, return_inverse=True)  # episodes with equal returns share their weights
    weights = (np.bincount(tie_group, decay**ranks) / np.bincount(tie_group))[tie_group]
    evaluation = float(weights @ closeness)
    return Coverage(
        evaluation=evaluation,
        coverage=evaluation / float(weights.sum()),
        unranked=float(closeness.mean()),
        agreement=float(probabilities.mean()),
    )


class Proxies(NamedTuple):
    """Counts that stand in for the mental effort of reading a policy, which only a study of people can measure."""

    rules: int
    conditions: int
    nodes: int
    depth: int
    tests_per_decision: float


def proxies(policy: Policy, data: Trajectories) -> Proxies:
    """Count a policy's rules, conditions, nodes and levels, as proxies for the effort of reading it.

    `tests_per_decision` is how often, on average over the recorded steps, one decision reads a feature. A sum counts
    once for each of its terms.

    >>> import xrl_rules as xrl
    >>> from xrl_rules import mining
    >>> data = mining.trajectories({"gap": [3, 1, 2, 0]}, ["go", "stop", "stop", "stop"], episodes=[0, 0, 1, 1])
    >>> mining.proxies(xrl.parse("if gap > 1 { go } else { stop }"), data)
    Proxies(rules=2, conditions=1, nodes=4, depth=3, tests_per_decision=1.0)
    """
    player = PolicyAdapter(policy, data.features, data.actions)
    sample = data.rows[:: len(data.rows) // PROXY_ROWS + 1]
    reads = 0
    for row in sample:
        observation = _CountingRow(player.row(row).tolist())
        player.runner.tick(observation)
        reads += observation.reads
    counts = size(policy)
    return Proxies(
        rules=counts.rules,
        conditions=counts.conditions,
        nodes=node_count(policy.root),
        depth=_depth(policy.root),
        tests_per_decision=reads / len(sample),
    )


def steadiness(policy: Policy, data: Trajectories, seed: int = 0) -> float:
    """Return the share of a policy's decisions on recorded steps that stay the same when noise is added to the inputs.

    The noise is Gaussian, with 5% of each feature's standard deviation. It is rounded for features with whole values,
    so bools get none.

    >>> import xrl_rules as xrl
    >>> from xrl_rules import mining
    >>> data = mining.trajectories({"gap": [3.0, 0.1, 2.5, 0.2]}, ["go", "stop", "go", "stop"], episodes=[0, 0, 1, 1])
    >>> mining.steadiness(xrl.parse("if gap > 1 { go } else { stop }"), data)
    1.0
    """
    deviations = np.nan_to_num(data.rows).std(axis=0)
    noise = NOISE * deviations * np.random.default_rng(seed).normal(size=data.rows.shape)
    noise = np.where([feature.whole for feature in data.features], noise.round(), noise)
    least = [feature.least for feature in data.features]
    most = [feature.most for feature in data.features]
    noisy_rows = np.clip(data.rows + noise, least, most)
    player = PolicyAdapter(policy, data.features, data.actions)
    return shared_decisions(player.probabilities(data.rows), player.probabilities(noisy_rows))


def shared_decisions(first: NDArray[Any], second: NDArray[Any]) -> float:
    """Return the mean overlap of two arrays of action probabilities, each with a row for each decision.

    Where nothing is drawn at random, that is the share of the rows with the same action.
    """
    return float(np.minimum(first, second).sum(axis=1).mean())


def node_count(root: Node) -> int:
    """Return the number of nodes in a policy's tree. An `if` is a node, and so is each of its arms."""
    return sum(1 for _ in descendants(root))


def _depth(node: Node) -> int:
    return 1 + max(map(_depth, children(node)), default=0)


class _CountingRow(list[float]):
    """An observation that counts how often its values are read."""

    reads = 0

    def __getitem__(self, at: Any) -> Any:
        self.reads += 1
        return super().__getitem__(at)
