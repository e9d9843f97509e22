"""`shield`: make a policy safe in a finite world with a few forbids, and prove the result."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from xrl_rules.analysis.state import require_stateless
from xrl_rules.errors import Undecided, UnsupportedError
from xrl_rules.ir.conditions import NO_ACTION, TRUE, ActionIs, Condition, IsAllowed, Not
from xrl_rules.ir.policy import Forbid, Policy
from xrl_rules.transforms.repair.api import with_open_loop_properties_of
from xrl_rules.transforms.shield import refusals
from xrl_rules.transforms.shield.arena import Arena, build_arena, own_runs
from xrl_rules.transforms.shield.bounds import Mask
from xrl_rules.transforms.shield.cover import Table
from xrl_rules.transforms.shield.fallbacks import Behavior, Fallbacks
from xrl_rules.transforms.shield.game import uniform_choices
from xrl_rules.transforms.shield.synthesis import Covers, find_covers
from xrl_rules.transforms.shield.wording import Wording
from xrl_rules.verification.engines.one_tick import OneTickSearch
from xrl_rules.verification.prover import prove
from xrl_rules.verification.results import Result, Results
from xrl_rules.verification.worlds.base import Limits
from xrl_rules.verification.worlds.closed_loop import ClosedLoop

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shielded:
    """A policy that is proved safe in a world.

    Attributes:
        policy: The policy, with its shield.
        results: The verdict on every property in the world, also on those that a shield does not enforce.
        safe_choices: The pairs of an observation and an action that are safe in some state which safe play can reach.
            It is 0 if the policy was safe without a shield.
        kept_choices: How many of those the shield allows.
        world_only: The policy's own properties that held for every input, and are now proved in the world only.
    """

    policy: Policy
    results: Results
    safe_choices: int = 0
    kept_choices: int = 0
    world_only: tuple[str, ...] = ()

    def share_text(self) -> str:
        """What the shield keeps, in words. The share is rounded down, so that 100% means all."""
        if not self.safe_choices:
            return "the policy is safe already, and needs no shield"
        percent = 1000 * self.kept_choices // self.safe_choices / 10
        return f"the shield keeps {percent:g}% of the safe choices ({self.kept_choices:,} of {self.safe_choices:,})"


def shield(policy: Policy, in_world: Callable[[Policy], ClosedLoop], preferred: int | None, limits: Limits) -> Shielded:
    """The policy with a shield that makes every `always` and `never` hold in a world, and keeps each value in range.

    `in_world` puts a policy into that world. `preferred` is the first action to fall back on. Raises `UnsupportedError`
    if no policy can be safe, and `LimitError` if the world is too large.
    """
    require_stateless(policy, "repair")
    world = in_world(policy)
    world.obligations(limits)  # refuses a spec that cannot be proved, before the work begins
    _log.info("exploring the world")
    runs = own_runs(world)
    if runs and runs.is_safe and not (runs.idles and world.needs_action):
        return Shielded(policy, _proved(world, limits))
    may_idle = not world.needs_action and (runs.idles if runs else _may_idle(policy, limits))
    arena = build_arena(world, len(policy.features), may_idle)
    if runs is None and not _unproved(world, results := prove(world, limits)):
        return Shielded(policy, results)

    _log.info("solving the safety game")
    game = arena.game
    safe = game.safe_choices(game.offered)
    allowed = _most_permissive(world, arena, safe, limits)

    _log.info("writing the shield")
    behavior = Behavior(policy, arena, np.arange(len(arena.observations)))
    habits = behavior.action[:, None] == [*range(len(policy.actions)), NO_ACTION]
    features = [policy.features[at] for at in arena.observed]
    covers = find_covers(game, Table(features, arena.observations, arena.cuts.keys()), allowed, habits)
    shielded = _with_shield(policy, arena, covers, behavior, policy.default if preferred is None else preferred)
    shielded, world_only = with_open_loop_properties_of(policy, shielded, limits.timeout)

    safe_choices = game.observed(safe & game.reachable(safe)[:, None])
    kept_choices = safe_choices & covers.allowed
    results = _proved(in_world(shielded), limits)
    return Shielded(shielded, results, int(safe_choices.sum()), int(kept_choices.sum()), world_only)


def require_winnable(world: ClosedLoop, feature_count: int, limits: Limits) -> None:
    """Raise `XrlError` if no policy that always acts could get a shield. This can be asked before one is learned."""
    world.obligations(limits)
    arena = build_arena(world, feature_count, may_idle=False)
    _most_permissive(world, arena, arena.game.safe_choices(arena.game.offered), limits)


def _most_permissive(world: ClosedLoop, arena: Arena, safe: Mask, limits: Limits) -> Mask:
    """The actions that a shield can allow at each observation, given the `safe` choices of each position."""
    game = arena.game
    lost_starts = game.lost_starts(safe)
    if len(lost_starts):
        raise refusals.lost_start(world, arena, lost_starts[0])
    allowed = uniform_choices(game, game.offered)
    if allowed is not None:
        return allowed

    from xrl_rules.transforms.shield.strategies import winning_strategy

    try:
        strategy = winning_strategy(game, safe, limits.timeout)
    except Undecided as error:
        raise refusals.states_look_alike(world, arena, safe, doubt=str(error)) from None
    allowed = None if strategy is None else uniform_choices(game, strategy)
    if allowed is None:
        raise refusals.states_look_alike(world, arena, safe, doubt=None)
    return allowed


def _with_shield(policy: Policy, arena: Arena, covers: Covers, behavior: Behavior, preferred: int | None) -> Policy:
    """The policy with the covers as forbids, and with the fallbacks that it then needs."""
    wording = Wording(policy, arena.observed, arena.cuts)
    *of_actions, of_idling = covers.by_action
    forbids = [Forbid(action, test) for action, cover in enumerate(of_actions) for test in wording.tests(cover)]

    seen = np.flatnonzero(arena.game.seen_under(covers.allowed))
    fallbacks = Fallbacks(covers.allowed[seen, :-1], preferred)
    root = fallbacks.for_leaves(policy, behavior.rule[seen] if behavior.is_exact else None)
    policy = replace(policy, forbids=(*policy.forbids, *forbids), root=root)

    must_act: Condition
    if policy.default is not None:
        must_act = Not(IsAllowed(policy.default))
    else:
        must_act = wording.test(of_idling) if arena.may_idle else TRUE
    rows = ~covers.allowed[seen, NO_ACTION if policy.default is None else policy.default]
    behavior = Behavior(policy, arena, seen[rows])
    last_resort = Fallbacks(covers.allowed[seen[rows], :-1], preferred)
    return replace(policy, root=last_resort.for_root(policy, behavior, must_act))


def _may_idle(policy: Policy, limits: Limits) -> bool:
    """Whether the policy is known to have no action for some input."""
    try:
        return OneTickSearch(policy, limits.timeout).find(ActionIs(NO_ACTION)) is not None
    except Undecided:
        return False


def _proved(world: ClosedLoop, limits: Limits) -> Results:
    """The prover's verdicts. Raises `UnsupportedError` unless all that a shield enforces is proved."""
    results = prove(world, limits)
    if unproved := _unproved(world, results):
        raise UnsupportedError(f"no repair was found: {unproved[0].summary()}")
    return results


def _unproved(world: ClosedLoop, results: Results) -> list[Result]:
    """Those results that a shield enforces, and that are not proved. The results begin with the spec's properties."""
    others = {at for at, claim in enumerate(world.policy.spec.properties) if not claim.is_invariant}
    return [result for at, result in enumerate(results) if at not in others and not result]
