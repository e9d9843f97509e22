"""Tuning a policy's numbers on a noisy score, by simultaneous perturbation stochastic approximation (SPSA)."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from xrl_rules.ir.nodes import Choose, leaves, with_leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.trees.rounding import MAX_WEIGHT, reweight
from xrl_rules.parallel import parallel_map

# These two are in the logarithm of a weight.
PERTURBATION = 0.35
STEP_SIZE = 0.025

LARGEST_WEIGHT = 20  # of a leaf, unless its smallest would then be below 2


def spsa(
    score: Callable[..., float],
    *,
    start: Any,
    steps: int,
    perturbation: float,
    step_size: float,
    random: np.random.Generator,
) -> list[Any]:
    """Maximise a noisy `score(parameters, seed)` by SPSA, and return the parameters at the start and after each step.

    A step moves every parameter up or down by `perturbation` at random, and scores that change and its opposite with
    the same seed. It then goes towards the better one by `step_size` times the difference of the scores, divided by
    the root mean square of all differences so far. Unlike in textbook SPSA, neither size shrinks over time.
    """
    parameters = start
    iterates = [start]
    sum_of_squares = 0.0
    for step in range(1, steps + 1):
        change = random.choice([-perturbation, perturbation], len(parameters))
        seed = int(random.integers(2**62))
        forward, backward = parallel_map(partial(score, seed=seed), [parameters + change, parameters - change])
        difference = forward - backward
        sum_of_squares += difference**2
        typical_difference = math.sqrt(sum_of_squares / step) or 1
        parameters = parameters + step_size * change / perturbation * difference / typical_difference
        iterates.append(parameters)
    return iterates


def tune_leaf_weights(
    policy: Policy, score: Callable[[Policy, int], float], steps: int, random: np.random.Generator
) -> Policy:
    """Return the policy with the weights of its `choose` leaves tuned, by SPSA, to raise `score(policy, seed)`.

    The new weights are averaged over the second half of the `steps` steps, and rounded to small whole numbers.
    """
    random_leaves = [leaf for leaf in leaves(policy.root) if isinstance(leaf, Choose)]
    if not random_leaves or not steps:
        return policy
    iterates = spsa(
        lambda log_weights, seed: score(_with_weights(policy, log_weights), seed),
        start=np.log([option.weight for leaf in random_leaves for option in leaf.options]),
        steps=steps,
        perturbation=PERTURBATION,
        step_size=STEP_SIZE,
        random=random,
    )
    return _with_weights(policy, np.mean(iterates[len(iterates) // 2 :], axis=0))


def _with_weights(policy: Policy, log_weights: Any) -> Policy:
    """Return the policy with new weights, given as logarithms for all the options of all its leaves in order."""
    remaining = iter(np.exp(log_weights).tolist())
    new_leaves = []
    for leaf in leaves(policy.root):
        if isinstance(leaf, Choose):
            weights = [next(remaining) for _ in leaf.options]
            leaf = replace(leaf, options=reweight(leaf.options, _round_weights(weights)))
        new_leaves.append(leaf)
    return replace(policy, root=with_leaves(policy.root, iter(new_leaves)))


def _round_weights(weights: list[float]) -> list[int]:
    """Scale and round a leaf's weights to whole numbers from 1 to 99, so that no option is lost."""
    scale = max(LARGEST_WEIGHT / max(weights), 2 / min(weights))
    scale = min(scale, MAX_WEIGHT / max(weights))
    return [max(round(weight * scale), 1) for weight in weights]
