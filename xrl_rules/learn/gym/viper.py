"""Distilling a teacher into a decision tree, by DAgger with VIPER's weighting of states (Bastani et al., 2018).

DAgger lets the latest tree play, and has the teacher label the states that the tree reaches. Every round gives a tree.
A tournament on their returns picks one of them, whose thresholds are then tuned on its return too.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.gym.environment import Environment, EnvironmentSource, as_environment
from xrl_rules.ir.nodes import Leaf
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.gym.rollouts import FIRST_SEED, HORIZON, Rollouts, play
from xrl_rules.learn.gym.teachers import as_teacher
from xrl_rules.learn.models.mlp import softmax
from xrl_rules.learn.trees.columns import ColumnEncoder
from xrl_rules.learn.trees.grow import LEAVES, TreeNode
from xrl_rules.learn.trees.leaves import leaves_with_support, likeliest_action_leaf, to_policy_nodes
from xrl_rules.learn.trees.tao import best_tree, leaf_count, recount
from xrl_rules.learn.trees.tuning import tune_splits
from xrl_rules.parallel import workers

ROUNDS = 20
ROWS = 10_000
TUNING = 200
MAX_SAMPLE = 40_000  # rows that one tree is fitted to
PATIENCE = 10  # a tree that gets stuck is stopped at this many times the teacher's longest episode
MEAN_SCORE_GAP = 8.0  # scores are scaled so that the worst action is on average this far below the best
MIN_PROBABILITY = 1e-6
MASKED_BELOW = -1e6  # an action that scores this far below the best is taken to be masked


@workers()
def distill(
    teacher: Any,
    env: EnvironmentSource,
    *,
    leaves: int | None = LEAVES,
    depth: int | None = None,
    terms: int = 1,
    rounds: int = ROUNDS,
    rows: int = ROWS,
    tuning: int = TUNING,
    horizon: int = HORIZON,
    seed: int = 0,
    progress: Callable[[int, float], object] = lambda *_: None,
) -> Policy:
    """Learn a decision tree that acts like the teacher in an environment, and return it as a policy.

    The teacher is a `Teacher`, or any model that `Teacher` takes. The tree stays within `leaves` and `depth`, and each
    of its conditions adds up at most `terms` features.

    Each of the `rounds` plays about `rows` steps with the last tree, asks the teacher about them, and fits a new tree.
    The tree with the best return is then tuned for `tuning` steps. Episodes are cut after `horizon` steps. `progress`
    is called after each round, with the round's number and its tree's mean return.

    >>> import xrl_rules as xrl
    >>> from xrl_rules import gym
    >>> def teacher(observation):
    ...     return "right" if observation[3] > 0 else "left"
    >>> policy = gym.distill(teacher, "CartPole-v1", leaves=2, rounds=1, rows=100, tuning=0, horizon=50)
    >>> xrl.Runner(policy).act([0.0, 0.0, 0.0, 1.0])
    'right'
    """
    environment = as_environment(env)
    teacher = as_teacher(teacher, environment)
    random = np.random.default_rng(seed)
    arena = _Arena(environment, horizon)
    columns = arena.columns

    mean_length = arena.play(teacher, _draw_seed(random), episodes=2).lengths.mean()
    episodes = max(round(rows / mean_length), 2)
    rollouts = arena.play(teacher, _draw_seed(random), episodes)
    arena.horizon = min(horizon, PATIENCE * int(rollouts.lengths.max()))

    states = []  # of each round, with the teacher's scores for them
    scores = []
    returns: dict[TreeNode, list[float]] = {}
    for round_number in range(1, rounds + 1):
        stride = len(rollouts.rows) // (2 * rows) + 1  # a tree that gets stuck must not drown the rest
        observations = rollouts.rows[::stride]
        masks = None if rollouts.masks is None else rollouts.masks[::stride]
        states.append(columns.encode(observations))
        scores.append(teacher.scores(observations, masks))
        sample, targets = _resample(np.concatenate(states), np.concatenate(scores), random)
        tree = best_tree(columns, sample, targets, leaves, depth, terms)
        rollouts = arena.play(arena.policy(tree), _draw_seed(random), episodes)
        returns[tree] = rollouts.returns.tolist()
        progress(round_number, float(rollouts.returns.mean()))

    while leaf_count(tree) > 2:  # smaller trees compete too: following the teacher more closely does not always pay
        half = (leaf_count(tree) + 1) // 2
        tree = best_tree(columns, sample, targets, half, depth, terms)
        returns[tree] = arena.returns(tree, _draw_seed(random), episodes)
    best = _successive_halving(returns, arena, episodes, random)

    if tuning and best.children:
        score = partial(arena.tuning_score, episodes=max(episodes // 10, 1))
        with workers(None if environment.repeatable else 1):
            variants = tune_splits(best, columns, sample, terms, score, tuning, random)
        for variant in variants:
            recount(variant, sample, targets)
        first_seed = _draw_seed(random)
        returns = {tree: arena.returns(tree, first_seed, 2 * episodes) for tree in (best, *variants)}
        best = _successive_halving(returns, arena, 2 * episodes, random)

    teacher_actions = np.concatenate(scores).argmax(axis=1)
    return arena.policy(best, leaves_with_support(best, np.concatenate(states), teacher_actions))


class _Arena:
    """Plays trees and teachers in one environment, on runs of consecutive seeds."""

    def __init__(self, environment: Environment, horizon: int) -> None:
        self.environment = environment
        self.horizon = horizon
        self.columns = ColumnEncoder(environment.features)

    def policy(self, tree: TreeNode, make_leaf: Callable[[TreeNode], Leaf] = likeliest_action_leaf) -> Policy:
        root = to_policy_nodes(tree, self.columns, make_leaf)
        return Policy(self.environment.features, self.environment.actions, root, self.environment.policy_name)

    def play(self, subject: Any, first_seed: int, episodes: int) -> Rollouts:
        seeds = map(self.environment.learning_seed, range(first_seed, first_seed + episodes))
        return play(subject, self.environment, seeds, horizon=self.horizon)

    def returns(self, tree: TreeNode, first_seed: int, episodes: int) -> list[float]:
        returns: list[float] = self.play(self.policy(tree), first_seed, episodes).returns.tolist()
        return returns

    def tuning_score(self, tree: TreeNode, seed: int, episodes: int) -> float:
        return float(np.mean(self.returns(tree, FIRST_SEED + seed, episodes)))


def _draw_seed(random: np.random.Generator) -> int:
    return int(random.integers(FIRST_SEED, 2**61))


def _successive_halving(
    returns: dict[TreeNode, list[float]], arena: _Arena, episodes: int, random: np.random.Generator
) -> TreeNode:
    """Pick the best of the trees in `returns`, which holds the returns of each tree so far and is added to.

    The worse half is dropped, and the rest play the same fresh episodes, twice as many each time, until one is left.
    """
    trees = list(returns)
    while True:
        trees.sort(key=lambda tree: np.mean(returns[tree]))
        trees = trees[len(trees) // 2 :]
        if len(trees) == 1:
            return trees[0]
        first_seed = _draw_seed(random)
        for tree in trees:
            returns[tree] += arena.returns(tree, first_seed, episodes)
        episodes *= 2


def _resample(states: NDArray[Any], scores: NDArray[Any], random: np.random.Generator) -> tuple[Any, Any]:
    """Draw states in proportion to how much their worst action would lose, as VIPER does.

    Return the drawn states, and for each the probabilities of the actions that a tree should fit.
    """
    relative = _relative_scores(scores)
    importance = 1e-12 - relative.min(axis=1)
    drawn = random.choice(len(states), min(MAX_SAMPLE, 4 * len(states)), p=importance / importance.sum())
    return states[drawn], softmax(relative[drawn].T * MEAN_SCORE_GAP / importance.mean())


def _relative_scores(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return each action's score less the best in its row. Scores that are probabilities become logarithms first.

    A masked action counts as the worst of all the unmasked ones, so that it does not dwarf every real difference.
    """
    are_probabilities = scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-3)
    if are_probabilities:
        scores = np.log(np.maximum(scores, MIN_PROBABILITY))
    relative: NDArray[np.float64] = scores - scores.max(axis=1, keepdims=True)
    is_masked = relative < MASKED_BELOW
    worst = min(relative[~is_masked].min(), -1)
    return np.where(is_masked, worst, relative)
