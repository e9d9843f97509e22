"""Mining from start to end: from recorded episodes to a pruned behavior tree and its subgoals."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.data.trajectories import Trajectories
from xrl_rules.learn.mining.behavior import to_behavior_tree
from xrl_rules.learn.mining.impact import Scorer, step_impacts
from xrl_rules.learn.mining.measures import COVERAGE_FLOOR, compute_coverage
from xrl_rules.learn.mining.planner import Planner
from xrl_rules.learn.mining.plans import Plan, Task, predict_actions, rows_by_task
from xrl_rules.learn.mining.pruning import prune
from xrl_rules.learn.mining.subgoals import subgoal_name
from xrl_rules.learn.trees.columns import ColumnEncoder
from xrl_rules.learn.trees.leaves import LeafMaker, likeliest_action_leaf, random_choice_leaf

DEPTH = 3
LEAVES = 48
KEEP = 0.98
HELD_OUT_SHARE = 0.2
MIN_EPISODES = 5
UNJUDGED_PRICE = 120  # times the share of the evaluation that may be lost: the dearest cut that is made without a judge

Segments = Literal["episodes", "rewards"]


class MinedSubgoal(NamedTuple):
    """One subgoal of a mined tree, with its figures on the training episodes.

    `impact` says how much the steps that reach it stand out, and `support` is the share of the attempts at it that
    succeed. `plan_a_return` is the mean return of the episodes that reach it, and `plan_b_return` that of the others.
    `guard_accuracy` is the balanced accuracy of the choice between the plans. The last two are None without a Plan B.
    """

    name: str
    impact: float
    support: float
    plan_a_return: float
    plan_b_return: float | None
    guard_accuracy: float | None


@dataclass(frozen=True, slots=True, eq=False)
class Mined:
    """The result of `mine`: the behavior tree as a `policy`, the same tree before pruning, and the subgoals it kept.

    `impact` is the paper's impact matrix. For each candidate for the first subgoal, it has the impact of reaching that
    candidate in each training episode or segment, or NaN where it is not reached. `training` and `held_out` are the
    two parts into which the episodes were divided.

    >>> from xrl_rules import mining
    >>> observations = {"has_key": [False, False, True, True] * 10}
    >>> data = mining.trajectories(observations, ["seek", "seek", "open", "open"] * 10, sorted([*range(10)] * 4))
    >>> mined = mining.mine(data, scorer="jump")
    >>> len(mined.training), len(mined.held_out), mined.impact["has key"].shape
    (8, 2, (8,))
    """

    policy: Policy
    unpruned: Policy
    subgoals: list[MinedSubgoal]
    impact: dict[str, NDArray[Any]]
    training: Trajectories
    held_out: Trajectories


def mine(
    data: Trajectories,
    *,
    scorer: Scorer = "encoder",
    depth: int = DEPTH,
    leaves: int = LEAVES,
    terms: int = 1,
    keep: float = KEEP,
    rules: int | None = None,
    segments: Segments = "episodes",
    draw: bool = False,
    judge: Callable[[Policy], float] | None = None,
    seed: int = 0,
) -> Mined:
    """Learn a behavior tree with named subgoals and fallback plans from recorded episodes, and prune it.

    `scorer` ranks the possible subgoals: "encoder" needs torch, and "jump" does not. Subgoals nest at most `depth`
    deep. Before pruning, the decision tree between two subgoals has at most `leaves` leaves, and a test adds up at most
    `terms` features. With `segments="rewards"`, each reward ends a segment, for tasks that repeat within an episode.
    With `draw`, a leaf draws its actions as often as the recording did.

    Pruning keeps the share `keep` of the coverage, above its floor, on a held-out fifth of the episodes. If `judge` is
    given, it must give a policy's return, and the result also keeps that share of the best return. Pruning goes on
    regardless while there are more than `rules` rules.

    Raises `InputError` if there are fewer than five episodes, or if none has more than one step.

    >>> from xrl_rules import mining
    >>> observations = {"has_key": [False, False, True, True] * 10}
    >>> data = mining.trajectories(observations, ["seek", "seek", "open", "open"] * 10, sorted([*range(10)] * 4))
    >>> [subgoal.name for subgoal in mining.mine(data, scorer="jump").subgoals]
    ['has key']
    """
    training, held_out = _hold_out_episodes(data, seed)
    columns = ColumnEncoder(data.features)
    values = columns.encode(training.rows)
    held_out_values = columns.encode(held_out.rows)
    planner = Planner(
        columns=columns,
        values=values,
        targets=training.one_hot_actions(),
        segment=_number_segments(training, segments),
        impact=step_impacts(scorer, training, values, seed),
        leaves=leaves,
        terms=terms,
    )
    unpruned = planner.build_task(np.arange(len(values)), depth)
    make_leaf: LeafMaker = likeliest_action_leaf
    if draw:
        make_leaf = partial(random_choice_leaf, allowed=np.ones((1, len(data.actions)), bool), sharpness=1)

    def to_policy(task: Task) -> Policy:
        return data.policy(to_behavior_tree(task, columns, make_leaf))

    def quality(task: Task) -> float:
        correct = predict_actions(task, held_out_values) == held_out.taken
        return compute_coverage(correct, held_out).coverage - COVERAGE_FLOOR

    def polish(task: Task) -> Task:
        return max(task, planner.optimize_trees(task), key=quality)

    # A few held-out episodes may lack a rare rule that the task needs. Only play can show that it is safe to cut.
    max_price = np.inf if judge else UNJUDGED_PRICE * (1 - keep)
    versions = prune(unpruned, planner, quality, keep=keep, max_price=max_price, max_rules=rules)
    if judge:
        versions = [polish(task) for task in versions]
        returns = [judge(to_policy(task)) for task in versions]
        pruned = _smallest_keeping_return(versions, returns, keep)
    else:
        pruned = polish(versions[-1])
    return Mined(
        policy=to_policy(pruned),
        unpruned=to_policy(unpruned),
        subgoals=list(_measure_subgoals(pruned, planner, training)),
        impact=_impact_matrix(planner),
        training=training,
        held_out=held_out,
    )


def _hold_out_episodes(data: Trajectories, seed: int) -> tuple[Trajectories, Trajectories]:
    """Divide the episodes at random, and return those to train on and those that are held out."""
    if data.lengths.max(initial=0) < 2:
        raise InputError(
            "every episode has length one, so there is no order to find subgoals in; check the column that "
            "tells episodes apart, or for single decisions use xrl distill"
        )
    if len(data) < MIN_EPISODES:
        raise InputError(f"mining needs at least {MIN_EPISODES} episodes, to hold some out, and there are {len(data)}")
    is_held_out = np.random.default_rng(seed).permutation(len(data)) < round(HELD_OUT_SHARE * len(data))
    return data.only(~is_held_out), data.only(is_held_out)


def _number_segments(data: Trajectories, segments: Segments) -> Any:
    """Return the number of each step's segment. A segment ends with its episode or, if asked for, at each reward."""
    ends = np.diff(data.episode, append=-1) != 0
    if segments == "rewards":
        ends |= data.rewards != 0
    return np.cumsum(ends) - ends


def _smallest_keeping_return(versions: list[Task], returns: list[float], keep: float) -> Task:
    """Return the last, and so the smallest, of the versions whose return is within the share `keep` of the best."""
    best = max(returns)
    least = best - (1 - keep) * abs(best)
    return [task for task, achieved in zip(versions, returns, strict=True) if achieved >= least][-1]


def _impact_matrix(planner: Planner) -> dict[str, NDArray[Any]]:
    matrix = {}
    for subgoal in planner.candidates(np.arange(len(planner.values))):
        name = subgoal_name(planner.columns, subgoal)
        matrix[name] = np.where(subgoal.steps < 0, np.nan, planner.impact[subgoal.steps])
    return matrix


def _measure_subgoals(root: Task, planner: Planner, training: Trajectories) -> Iterator[MinedSubgoal]:
    episode_return = training.returns[training.episode]
    for plan, rows in rows_by_task(root, planner.values):
        if not isinstance(plan, Plan):
            continue
        run = planner.number_runs(rows)
        run_reaches = np.bincount(run, plan.subgoal.is_reached(planner.values[rows])) > 0
        _, first_steps = np.unique(run, return_index=True)
        run_returns = episode_return[rows[first_steps]]
        yield MinedSubgoal(
            name=subgoal_name(planner.columns, plan.subgoal),
            impact=plan.subgoal.impact,
            support=float(run_reaches.mean()),
            plan_a_return=float(run_returns[run_reaches].mean()),
            plan_b_return=float(run_returns[~run_reaches].mean()) if plan.plan_b else None,
            guard_accuracy=plan.plan_b.accuracy if plan.plan_b else None,
        )
