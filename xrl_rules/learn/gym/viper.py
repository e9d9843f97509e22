"""A tree from a teacher, by DAgger with VIPER's weighting (Bastani et al., 2018), chosen and tuned by its return."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.gym.environment import Environment, Source, as_environment
from xrl_rules.ir.nodes import Leaf
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.gym.rollouts import FIRST_SEED, HORIZON, Played, as_teacher, play
from xrl_rules.learn.gym.teachers import preferences
from xrl_rules.learn.models.mlp import softmax
from xrl_rules.learn.trees.columns import Columns
from xrl_rules.learn.trees.grow import LEAVES, Branch
from xrl_rules.learn.trees.leaves import likeliest, nodes, supported
from xrl_rules.learn.trees.tao import best_tree, leaf_count, recount
from xrl_rules.learn.trees.tuning import tuned_splits
from xrl_rules.parallel import workers

ROUNDS, ROWS, TUNING = 20, 10_000, 200
SAMPLE = 40_000
PATIENCE = 10  # a tree that gets stuck is stopped at this many times the teacher's longest episode
GAP = 8.0  # scores are scaled so that the worst action is on average this far below the best


@workers()
def distill(
    teacher: Any,
    env: Source,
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
    """Each round plays about `rows` steps with the last tree, asks the teacher about them, and fits a new tree.

    A test adds up at most `terms` features. The better trees are played more and more until one is left, which is
    then tuned for `tuning` steps. `progress` gets each round's number and its tree's mean return.
    """
    environment, random = as_environment(env), np.random.default_rng(seed)
    teacher, trial = as_teacher(teacher, environment), _Trial(environment, horizon)

    def fresh() -> int:
        return int(random.integers(FIRST_SEED, 2**61))

    episodes = max(round(rows / trial.play(teacher, fresh(), 2).lengths.mean()), 2)
    played, seen, scores = trial.play(teacher, fresh(), episodes), [], []
    trial.horizon = min(horizon, PATIENCE * int(played.lengths.max()))
    returns: dict[Branch, list[float]] = {}

    for done in range(rounds):
        stride = len(played.rows) // (2 * rows) + 1  # a tree that gets stuck must not drown the rest
        kept = played.rows[::stride]
        seen.append(trial.columns.of(kept))
        scores.append(teacher.scores(kept, None if played.masks is None else played.masks[::stride]))
        values, targets = _resampled(np.concatenate(seen), np.concatenate(scores), random)
        tree = best_tree(trial.columns, values, targets, leaves, depth, terms)
        played = trial.play(trial.policy(tree), fresh(), episodes)
        returns[tree] = played.returns.tolist()
        progress(done + 1, float(played.returns.mean()))
    while leaf_count(tree) > 2:  # following the teacher more closely does not always pay
        tree = best_tree(trial.columns, values, targets, (leaf_count(tree) + 1) // 2, depth, terms)
        returns[tree] = trial.play(trial.policy(tree), fresh(), episodes).returns.tolist()

    def winner(field: list[Branch], count: int) -> Branch:
        """Halve the field, and play those that are left on the same fresh seeds."""
        while len(field := sorted(field, key=lambda tree: np.mean(returns[tree]))[len(field) // 2 :]) > 1:
            first = fresh()
            for tree in field:
                returns[tree] += trial.play(trial.policy(tree), first, count).returns.tolist()
            count *= 2
        return field[0]

    def score(tree: Branch, seed: int) -> float:
        return float(trial.play(trial.policy(tree), FIRST_SEED + seed, max(episodes // 10, 1)).returns.mean())

    best = winner(list(returns), episodes)
    if tuning and best.children:
        with workers(None if environment.repeatable else 1):
            tuned, first = tuned_splits(best, trial.columns, values, terms, score, tuning, random), fresh()
        for tree in tuned:
            recount(tree, values, targets)
        returns = {t: trial.play(trial.policy(t), first, 2 * episodes).returns.tolist() for t in (best, *tuned)}
        best = winner(list(returns), 2 * episodes)
    return trial.policy(best, supported(best, np.concatenate(seen), np.concatenate(scores).argmax(axis=1)))


def _resampled(values: NDArray[Any], scores: NDArray[Any], random: np.random.Generator) -> tuple[Any, Any]:
    """Rows drawn by how much the worst action would lose, and the probabilities to fit."""
    short = preferences(scores)
    stakes = 1e-12 - short.min(axis=1)
    rows = random.choice(len(values), min(SAMPLE, 4 * len(values)), p=stakes / stakes.sum())
    return values[rows], softmax(short[rows].T * GAP / stakes.mean())


class _Trial:
    def __init__(self, environment: Environment, horizon: int) -> None:
        self.environment, self.horizon, self.columns = environment, horizon, Columns(environment.features)

    def policy(self, tree: Branch, leaf: Callable[[Branch], Leaf] = likeliest) -> Policy:
        root = nodes(tree, self.columns, leaf)
        return Policy(self.environment.features, self.environment.actions, root, self.environment.policy_name)

    def play(self, subject: Any, first: int, count: int) -> Played:
        seeds = map(self.environment.learning_seed, range(first, first + count))
        return play(subject, self.environment, seeds, horizon=self.horizon)
