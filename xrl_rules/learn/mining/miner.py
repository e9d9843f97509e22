"""From trajectories to a pruned behavior tree, with its figures."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.data.trajectories import Trajectories
from xrl_rules.learn.mining.behavior import behavior
from xrl_rules.learn.mining.impact import Scorer, impacts
from xrl_rules.learn.mining.measures import FLOOR, coverage_of
from xrl_rules.learn.mining.plans import Plan, Planner, Task, actions, tasks
from xrl_rules.learn.mining.pruning import pruned
from xrl_rules.learn.mining.subgoals import in_words
from xrl_rules.learn.trees.columns import Columns
from xrl_rules.learn.trees.leaves import drawing, likeliest

DEPTH, LEAVES, KEEP = 3, 48, 0.98
UNCONFIRMED = 120  # the dearest cut, for each share of the evaluation that may be lost
HELD_OUT, LEAST_EPISODES = 0.2, 5

Segments = Literal["episodes", "rewards"]


class Milestone(NamedTuple):
    """A subgoal of the tree. `support` is the share of its task's runs that reach it.

    The returns are those of the episodes of the runs that do and that do not. The last two are None without a Plan B.
    """

    name: str
    impact: float
    support: float
    plan_a_return: float
    plan_b_return: float | None
    guard_accuracy: float | None


@dataclass(frozen=True, slots=True, eq=False)
class Mined:
    """`impact` is the paper's matrix: for each candidate at the root, its impact in each segment, or NaN."""

    policy: Policy
    unpruned: Policy
    subgoals: list[Milestone]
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
    """Subgoals nest `depth` deep, and each task's own tree has at most `leaves` leaves before pruning.

    Pruning keeps the share `keep` of the evaluation, above its floor. With `judge`, which gives a policy's return, it
    also keeps that share of the return. It goes on regardless while there are more than `rules` rules.
    """
    training, held_out = _split(data, seed)
    columns = Columns(data.features)
    values, unseen = columns.of(training.rows), columns.of(held_out.rows)
    ends = np.diff(training.episode, append=-1) != 0
    ends |= (training.rewards != 0) & (segments == "rewards")
    targets, impact = np.eye(len(data.actions))[training.taken], impacts(scorer, training, values, seed)
    planner = Planner(columns, values, targets, np.cumsum(ends) - ends, impact, leaves, terms)
    grown, everything = planner.task(np.arange(len(values)), depth), np.arange(len(values))
    leaf = partial(drawing, allowed=np.ones((1, len(data.actions)), bool), sharpness=1) if draw else likeliest

    def policy(task: Task) -> Policy:
        return data.policy(behavior(task, columns, leaf))

    def quality(task: Task) -> float:
        return coverage_of(actions(task, unseen) == held_out.taken, held_out).coverage - FLOOR

    # A few held-out episodes may lack a rare rule that the task needs. Only play can show that it is safe to cut.
    smaller = pruned(grown, planner, quality, keep, np.inf if judge else UNCONFIRMED * (1 - keep), rules)
    finished = [max(task, planner.improved(task), key=quality) for task in smaller[0 if judge else -1 :]]
    root = _confirmed(finished, lambda task: judge(policy(task)), keep) if judge else finished[0]
    matrix = {
        in_words(columns, subgoal): np.where(subgoal.steps < 0, np.nan, impact[subgoal.steps])
        for subgoal in planner.candidates(everything)
    }
    return Mined(policy(root), policy(grown), list(_milestones(root, planner, training)), matrix, training, held_out)


def _split(data: Trajectories, seed: int) -> tuple[Trajectories, Trajectories]:
    if data.lengths.max(initial=0) < 2:
        raise InputError(
            "every episode has length one, so there is no order to find subgoals in; check the column that "
            "tells episodes apart, or for single decisions use xrl distill"
        )
    if len(data) < LEAST_EPISODES:
        raise InputError(
            f"mining needs at least {LEAST_EPISODES} episodes, to hold some out, and there are {len(data)}"
        )
    held = np.random.default_rng(seed).permutation(len(data)) < round(HELD_OUT * len(data))
    return data.only(~held), data.only(held)


def _confirmed(trees: list[Task], judge: Callable[[Task], float], keep: float) -> Task:
    """The smallest that keeps its share of the best return."""
    returns = list(map(judge, trees))
    least = max(returns) - (1 - keep) * abs(max(returns))
    return [tree for tree, value in zip(trees, returns, strict=True) if value >= least][-1]


def _milestones(root: Task, planner: Planner, data: Trajectories) -> Iterator[Milestone]:
    returns = data.returns[data.episode]
    for plan, rows in tasks(root, planner.values):
        if isinstance(plan, Plan):
            run = planner.runs(rows)
            reaches = np.bincount(run, plan.subgoal.reached(planner.values[rows])) > 0
            own = returns[rows[np.unique(run, return_index=True)[1]]]
            other = (float(own[~reaches].mean()), plan.other.accuracy) if plan.other else (None, None)
            words = in_words(planner.columns, plan.subgoal)
            yield Milestone(words, plan.subgoal.impact, float(reaches.mean()), float(own[reaches].mean()), *other)
