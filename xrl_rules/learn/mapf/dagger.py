"""Decision trees from a path finding teacher: the paper's plain tree, and a masked, stochastic tree by DAgger."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.size import tree_conditions
from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.envs.mapf import sensors
from xrl_rules.envs.mapf.instances import Instances, generate
from xrl_rules.errors import InputError
from xrl_rules.ir.nodes import Node
from xrl_rules.ir.policy import Policy
from xrl_rules.language.reader import read_policy
from xrl_rules.learn.mapf.actors import Actor, as_actor
from xrl_rules.learn.mapf.dataset import DENSITIES, SIZES
from xrl_rules.learn.mapf.decisions import Decisions, collect, concatenate_decisions
from xrl_rules.learn.mapf.evaluate import evaluate
from xrl_rules.learn.spsa import tune_leaf_weights
from xrl_rules.learn.trees.columns import ColumnEncoder
from xrl_rules.learn.trees.grow import LEAVES, Examples, TreeNode, feature_importances, grow, histogram_splitter
from xrl_rules.learn.trees.histogram import Bins
from xrl_rules.learn.trees.leaves import likeliest_action_leaf, random_choice_leaf, to_policy_nodes
from xrl_rules.parallel import parallel_map, workers

ROUNDS = 8
ROWS = 100_000
MAPS = 200
TUNING = 400
FINALISTS = 8
INVERSE_TEMPERATURES = (0.8, 1.0, 1.3, 1.7)  # the powers to which the fitted weights of a leaf are raised

AGENT_COUNT = 8  # on every generated map
SCORING_MAP_SIZE = 40
TUNING_DENSITIES = DENSITIES[2:]

_BLANK_TEXT = """
actions wait, north, south, west, east
group moves = north, south, west, east
feature blocked[moves]: bool
forbid d in moves when blocked[d]
default wait
wait
property no_bump: forall d in moves: never action == d and blocked[d]
"""
_COLUMNS = ColumnEncoder(sensors.FEATURES)

# A mask is a number from 0 to 15, with a bit for each move that is blocked. `_ALLOWED` is [masks, actions].
_MOVE_BITS = np.array([1, 2, 4, 8])
_OPEN_MOVES = (np.arange(16)[:, None] & _MOVE_BITS) == 0
_ALLOWED = np.insert(_OPEN_MOVES, sensors.WAIT, True, axis=1)


class PlainTree(NamedTuple):
    """A tree as a `policy`, and each feature's `importance`: its share of the cross-entropy that splits removed."""

    policy: Policy
    importance: NDArray[np.float64]


class _Candidate(NamedTuple):
    """A tree with its score: the mean completion, and to break ties the mean total reward."""

    policy: Policy
    score: tuple[float, float]


_by_score = attrgetter("score")


def blank_policy() -> Policy:
    """Return the policy that every distilled tree starts from.

    It declares the game's actions, forbids moves into blocked cells, carries the property `no_bump`, and only waits.
    """
    return read_policy(_BLANK_TEXT, "<distill>")


def masked_policy(root: Node) -> Policy:
    """Turn a tree over the window's features into a path finding policy that never moves into a blocked cell.

    The policy declares only the features that it reads.
    """
    policy = replace(blank_policy(), name="mapf", root=root)
    declared = {feature.name for feature in policy.features}
    undeclared = FreeVariables(policy, tree_conditions(policy.root)).features - declared
    added = [feature for feature in sensors.FEATURES if feature.name in undeclared]
    return replace(policy, features=(*added, *policy.features))


def teacher_decisions(teacher: Actor, rows: int = ROWS, seed: int = 0, driver: Actor | None = None) -> Decisions:
    """Sample about `rows` of the teacher's decisions, on generated maps of the paper's sizes and densities.

    The eight agents on each map are moved by the `driver`, or by the teacher itself if there is none.
    """
    seeds = np.random.default_rng(seed).integers(2**62, size=len(SIZES)).tolist()
    maps_per_density = rows // 4000 + 1
    rows_per_size = math.ceil(rows / len(SIZES))

    def collect_on_size(job: tuple[int, int]) -> Decisions:
        size, size_seed = job
        instances = generate(maps_per_density, size, DENSITIES, AGENT_COUNT, seed=size_seed)
        return collect(teacher, instances, rows_per_size, seed=size_seed, driver=driver)

    return concatenate_decisions(parallel_map(collect_on_size, list(zip(SIZES, seeds, strict=True))))


def plain_tree(decisions: Decisions, *, depth: int | None = 4, leaves: int | None = None) -> PlainTree:
    """Fit the paper's tree to a teacher's decisions, and return its `policy` and the `importance` of each feature.

    The tree is grown to the least cross-entropy within `depth` and `leaves`, and each leaf gives its likeliest action.
    Nothing keeps it out of blocked cells, so it need not meet the property `no_bump` that it carries. Raises
    `InputError` if there are no decisions.

    >>> import xrl_rules as xrl
    >>> from xrl_rules import mapf
    >>> instances = mapf.generate(count=4, size=10, density=0.1, agents=4)
    >>> tree = mapf.plain_tree(mapf.collect(mapf.load_teacher(), instances, rows=200), depth=1)
    >>> xrl.size(tree.policy).rules, tree.importance.shape
    (2, (245,))
    """
    bins = _fit_bins(decisions)
    no_masks = np.zeros(len(decisions.observations), np.uint8)
    examples = Examples(bins.encode(decisions.observations), decisions.probabilities, no_masks)
    root = grow(histogram_splitter(examples, bins, _ALLOWED[:1]), len(no_masks), leaves, depth)
    policy = masked_policy(to_policy_nodes(root, _COLUMNS, likeliest_action_leaf))
    return PlainTree(replace(policy, forbids=(), default=None), feature_importances(root, sensors.FEATURE_COUNT))


@workers()
def distill(
    teacher: Policy | Actor,
    *,
    leaves: int | None = LEAVES,
    depth: int | None = None,
    rounds: int = ROUNDS,
    rows: int = ROWS,
    maps: int = MAPS,
    tuning: int = TUNING,
    decisions: Decisions | None = None,
    seed: int = 0,
    progress: Callable[[int, float], object] = lambda *_: None,
) -> Policy:
    """Learn a decision tree from a path finding teacher by DAgger. Its leaves draw among the unblocked moves.

    Each of the `rounds` has the teacher label `rows` observations from where the last tree went, and grows a new tree
    within `leaves` and `depth`. Given `decisions` take the place of the first round's. Trees are scored by their
    completion on `maps` generated maps of each density, and the best few again on four times as many. The winner's
    weights are then tuned for `tuning` steps, on fresh dense maps. `progress` is called after each round, with the
    round's number and its best completion.

    >>> import xrl_rules as xrl
    >>> from xrl_rules import mapf
    >>> policy = mapf.distill(mapf.load_teacher(), leaves=4, rounds=1, rows=500, maps=1, tuning=0)
    >>> xrl.size(policy).rules, bool(xrl.verify(policy))
    (4, True)
    """
    actor = as_actor(teacher)
    seeds = iter(np.random.default_rng(seed).integers(2**62, size=rounds + 3).tolist())
    round_maps = generate(maps, SCORING_MAP_SIZE, DENSITIES, AGENT_COUNT, seed=next(seeds))
    final_maps = generate(4 * maps, SCORING_MAP_SIZE, DENSITIES, AGENT_COUNT, seed=next(seeds))

    bins = None
    driver = None
    examples: list[Examples] = []
    candidates: list[_Candidate] = []
    for round_number in range(1, rounds + 1):
        if decisions is None or round_number > 1:
            decisions = teacher_decisions(actor, rows, next(seeds), driver)
        if bins is None:
            bins = _fit_bins(decisions)
        examples.append(_masked_examples(decisions, bins))
        root = _grow_masked_tree(examples, bins, leaves, depth)
        candidates += sorted(_score_all(_leaf_variants(root), round_maps), key=_by_score)
        best_of_round = candidates[-1]
        driver = as_actor(best_of_round.policy)
        completion, _ = best_of_round.score
        progress(round_number, completion)

    finalists = [candidate.policy for candidate in sorted(candidates, key=_by_score)[-FINALISTS:]]
    best = max(_score_all(finalists, final_maps), key=_by_score)
    tuning_score = partial(_completion_on_dense_maps, count=maps // 4 + 1)
    tuned_policy = tune_leaf_weights(best.policy, tuning_score, tuning, np.random.default_rng(next(seeds)))
    return tuned_policy if _score(tuned_policy, final_maps) > best.score else best.policy


def _fit_bins(decisions: Decisions) -> Bins:
    if not len(decisions.observations):
        raise InputError("there are no decisions to learn from")
    return Bins(sensors.FEATURES, decisions.observations)


def _masked_examples(decisions: Decisions, bins: Bins) -> Examples:
    """Turn decisions into training examples, each with its mask of blocked moves.

    A teacher without a mask may want to enter a blocked cell. That ends in a wait, and is learned as one.
    """
    is_blocked = decisions.observations[:, sensors.BLOCKED_MOVES[1:]] > 0
    masks = (is_blocked @ _MOVE_BITS).astype(np.uint8)
    targets = decisions.probabilities * _ALLOWED[masks]
    targets[:, sensors.WAIT] += (decisions.probabilities - targets).sum(axis=1)
    return Examples(bins.encode(decisions.observations), targets, masks)


def _grow_masked_tree(examples_by_round: list[Examples], bins: Bins, leaves: int | None, depth: int | None) -> TreeNode:
    examples = Examples(*(np.concatenate(field) for field in zip(*examples_by_round, strict=True)))
    return grow(histogram_splitter(examples, bins, _ALLOWED), len(examples.bins), leaves, depth)


def _leaf_variants(root: TreeNode) -> list[Policy]:
    """Make a tree's policies: at each temperature, with and without `wait` in leaves where it is not the likeliest."""
    policies = []
    for power, left_out in product(INVERSE_TEMPERATURES, (None, sensors.WAIT)):
        make_leaf = partial(random_choice_leaf, allowed=_ALLOWED, sharpness=power, shunned=left_out)
        policies.append(masked_policy(to_policy_nodes(root, _COLUMNS, make_leaf)))
    return policies


def _score_all(policies: list[Policy], instances: Instances) -> list[_Candidate]:
    scores = parallel_map(partial(_score, instances=instances), policies)
    return [_Candidate(policy, score) for policy, score in zip(policies, scores, strict=True)]


def _score(policy: Policy, instances: Instances) -> tuple[float, float]:
    result = evaluate(policy, instances)
    return result["completion"].mean, result["total_reward"].mean


def _completion_on_dense_maps(policy: Policy, seed: int, count: int) -> float:
    instances = generate(count, SCORING_MAP_SIZE, TUNING_DENSITIES, AGENT_COUNT, seed=seed)
    return evaluate(policy, instances, seeds=[seed])["completion"].mean
