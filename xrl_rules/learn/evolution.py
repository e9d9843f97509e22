"""Tuning a policy's numbers on its closed-loop result, by an evolution strategy."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from xrl_rules.ir.nodes import Choose, leaves, with_leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.parallel import parallel_map

SPREAD = 0.35  # of a trial, in the logarithm of a weight
RATE = 0.025
LARGEST = 20  # for the largest weight of a leaf, unless the smallest would then be lost


def tuned(policy: Policy, score: Callable[[Policy, int], float], steps: int, random: np.random.Generator) -> Policy:
    """`score(policy, seed)` is to be raised."""
    draws = [leaf for leaf in leaves(policy.root) if isinstance(leaf, Choose)]
    if not draws or not steps:
        return policy
    start = np.log([option.weight for leaf in draws for option in leaf.options])
    visited = evolved(
        start, lambda position, seed: score(_weighted(policy, position), seed), steps, SPREAD, RATE, random
    )
    return _weighted(policy, np.mean(visited[len(visited) // 2 :], axis=0))


def evolved(
    position: Any, score: Callable[..., float], steps: int, reach: float, rate: float, random: np.random.Generator
) -> list[Any]:
    """Each step tries a change and its opposite by `score(position, seed)`. It gives every position that it came to."""
    squares, visited = 0.0, [position]
    for step in range(1, steps + 1):
        change, seed = random.choice([-reach, reach], len(position)), int(random.integers(2**62))
        along, against = parallel_map(partial(score, seed=seed), [position + change, position - change])
        gain = along - against
        squares += gain**2
        visited.append(position := position + rate * change / reach * gain / (math.sqrt(squares / step) or 1))
    return visited


def _weighted(policy: Policy, logarithms: Any) -> Policy:
    remaining, made = iter(np.exp(logarithms).tolist()), []
    for leaf in leaves(policy.root):
        if isinstance(leaf, Choose):
            weights = [next(remaining) for _ in leaf.options]
            scale = min(max(LARGEST / max(weights), 2 / min(weights)), 99 / max(weights))
            whole = [max(round(weight * scale), 1) for weight in weights]
            options = (replace(o, weight=w // math.gcd(*whole)) for o, w in zip(leaf.options, whole, strict=True))
            leaf = replace(leaf, options=tuple(sorted(options, key=lambda option: -option.weight)))
        made.append(leaf)
    return replace(policy, root=with_leaves(policy.root, iter(made)))
