"""Path finding trees from a teacher: the paper's plain tree, and one that is safe and works."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.size import tree_tests
from xrl_rules.analysis.usage import Mentions
from xrl_rules.envs.mapf import sensors
from xrl_rules.envs.mapf.instances import Instances, generate
from xrl_rules.errors import InputError
from xrl_rules.ir.nodes import Leaf, Node
from xrl_rules.ir.policy import Policy
from xrl_rules.language.reader import read_policy
from xrl_rules.learn.evolution import tuned
from xrl_rules.learn.mapf.actors import Actor, as_actor
from xrl_rules.learn.mapf.dataset import DENSITIES, SIZES
from xrl_rules.learn.mapf.decisions import Decisions, collect, joined
from xrl_rules.learn.mapf.evaluate import evaluate
from xrl_rules.learn.trees.columns import Columns
from xrl_rules.learn.trees.grow import LEAVES, Branch, Examples, binned, grow, importances
from xrl_rules.learn.trees.histogram import Bins
from xrl_rules.learn.trees.leaves import drawing, likeliest, nodes
from xrl_rules.parallel import parallel_map, workers

ROUNDS, ROWS, MAPS = 8, 100_000, 200
SHARPNESS = (0.8, 1.0, 1.3, 1.7)
FINALISTS = 8
TUNING = 400

_SAFE = """
actions wait, north, south, west, east
group moves = north, south, west, east
feature blocked[moves]: bool
forbid d in moves when blocked[d]
default wait
wait
property no_bump: forall d in moves: never action == d and blocked[d]
"""
_BITS = 2 ** np.arange(len(sensors.ACTIONS) - 1)
_ALLOWED = np.insert(np.arange(2 * _BITS[-1])[:, None] & _BITS == 0, sensors.WAIT, True, axis=1)  # by mask
_UNMASKED = _ALLOWED[:1]
_COLUMNS = Columns(sensors.FEATURES)


class PlainTree(NamedTuple):
    """`importance` gives each feature's share of the cross-entropy that the splits removed."""

    policy: Policy
    importance: NDArray[np.float64]


def blank() -> Policy:
    """The declarations, the mask and the property that every tree starts from."""
    return read_policy(_SAFE, "<distill>")


def teacher_decisions(teacher: Actor, rows: int = ROWS, seed: int = 0, driver: Actor | None = None) -> Decisions:
    """Decisions of eight agents on generated maps of the paper's sizes and densities."""
    seeds = np.random.default_rng(seed).integers(2**62, size=len(SIZES)).tolist()

    def on_maps(job: tuple[int, int]) -> Decisions:
        size, own = job
        maps = generate(rows // 4000 + 1, size, DENSITIES, 8, own)
        return collect(teacher, maps, -(-rows // len(SIZES)), own, driver)

    return joined(parallel_map(on_maps, list(zip(SIZES, seeds, strict=True))))


def plain_tree(decisions: Decisions, *, depth: int | None = 4, leaves: int | None = None) -> PlainTree:
    """The paper's tree: least cross-entropy, the likeliest action in each leaf, and no mask.

    It carries the property that it never enters a blocked cell, which it need not meet.
    """
    bins = _bins(decisions)
    examples = Examples(bins.of(decisions.observations), decisions.probabilities, np.zeros(len(decisions[0]), np.uint8))
    root = _grown(examples, bins, _UNMASKED, leaves, depth)
    policy = _policy(root, likeliest)
    return PlainTree(replace(policy, forbids=(), default=None), importances(root, sensors.WIDTH))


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
    """A tree that draws among unblocked moves, by DAgger.

    Each round adds `rows` decisions from where the last tree went, and grows a new one. Trees are judged by
    their completion on `maps` generated maps of each density, and the best few again on four times as many.
    The best then has its weights tuned for `tuning` steps, on fresh dense maps.
    `decisions` take the place of the first round's. `progress` gets each round's number and best completion.
    """
    actor, seeds = as_actor(teacher), iter(np.random.default_rng(seed).integers(2**62, size=rounds + 3).tolist())
    trial, final = (generate(count, 40, DENSITIES, 8, next(seeds)) for count in (maps, 4 * maps))
    bins, driver, batches, scored = None, None, list[Examples](), []
    for _ in range(rounds):
        fresh = decisions if decisions and not batches else teacher_decisions(actor, rows, next(seeds), driver)
        bins = bins or _bins(fresh)
        batches.append(_masked(fresh, bins))
        root = _grown(Examples(*map(np.concatenate, zip(*batches, strict=True))), bins, _ALLOWED, leaves, depth)
        ways = product(SHARPNESS, (None, sensors.WAIT))
        trees = [_policy(root, partial(drawing, allowed=_ALLOWED, sharpness=s, shunned=a)) for s, a in ways]
        scored += sorted(_scored(trees, trial), key=itemgetter(0))
        driver = as_actor(scored[-1][1])
        progress(len(batches), scored[-1][0][0])
    finalists = [tree for _, tree in sorted(scored, key=itemgetter(0))[-FINALISTS:]]
    best = max(_scored(finalists, final), key=itemgetter(0))

    def completion(tree: Policy, own: int) -> float:
        return evaluate(tree, generate(maps // 4 + 1, 40, DENSITIES[2:], 8, own), [own])["completion"].mean

    better = tuned(best[1], completion, tuning, np.random.default_rng(next(seeds)))
    return max(best, (_score(better, final), better), key=itemgetter(0))[1]


def _scored(trees: list[Policy], instances: Instances) -> list[tuple[tuple[float, float], Policy]]:
    return list(zip(parallel_map(partial(_score, instances=instances), trees), trees, strict=True))


def _score(policy: Policy, instances: Instances) -> tuple[float, float]:
    result = evaluate(policy, instances)
    return result["completion"].mean, result["total_reward"].mean


def _bins(decisions: Decisions) -> Bins:
    if not len(decisions.observations):
        raise InputError("there are no decisions to learn from")
    return Bins(sensors.FEATURES, decisions.observations)


def _masked(decisions: Decisions, bins: Bins) -> Examples:
    """A teacher without a mask may wish to enter a blocked cell. That ends in a wait, and is learned as one."""
    masks = ((decisions.observations[:, sensors.BLOCKED_MOVES[1:]] > 0) @ _BITS).astype(np.uint8)
    targets = decisions.probabilities * _ALLOWED[masks]
    targets[:, sensors.WAIT] += (decisions.probabilities - targets).sum(axis=1)
    return Examples(bins.of(decisions.observations), targets, masks)


def _grown(examples: Examples, bins: Bins, allowed: Any, leaves: int | None, depth: int | None) -> Branch:
    return grow(binned(examples, bins, allowed), len(examples.bins), leaves, depth)


def _policy(root: Branch, leaf: Callable[[Branch], Leaf]) -> Policy:
    return masked_policy(nodes(root, _COLUMNS, leaf))


def masked_policy(root: Node) -> Policy:
    """The tree under the mask of blocked moves. It declares only the features that it reads."""
    policy = replace(blank(), name="mapf", root=root)
    read = Mentions(policy, tree_tests(policy.root)).features - {feature.name for feature in policy.features}
    return replace(
        policy, features=(*(feature for feature in sensors.FEATURES if feature.name in read), *policy.features)
    )
