"""Assumptions: which ones only narrow the inputs, whether any run meets them for ever, and how they are listed."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from xrl_rules.analysis.places import places, resolve_event, type_of
from xrl_rules.analysis.size import count_text
from xrl_rules.analysis.state import depends_on_tree, is_about_states, spans_ticks
from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import TRUE, Condition, Happened, Not, Ref, all_of, conjuncts
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.nodes import FAIL, Control, Task, descendants
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.world import WorldDescription
from xrl_rules.language.printer import Printer
from xrl_rules.verification.results import Bounded, Vacuous
from xrl_rules.verification.worlds.base import Limits

OUTCOMES = {"succeeded", "failed", "running"}
ATTEMPT_SECONDS = 5.0


def is_about_inputs(policy: Policy, condition: Condition, world: WorldDescription | None) -> bool:
    """Whether the condition reads only values that are free in each tick, now or in the past.

    The policy's variables are not free, nor are a world's states and what is sensed. Whether a sensor fails is.
    """
    determined = {variable.name for variable in policy.variables} | (world.determined if world else set())
    compared = FreeVariables(policy, [condition]).compared
    return not depends_on_tree(policy, condition) and compared.isdisjoint(determined)


def excluded_outcome(policy: Policy, condition: Condition) -> str | None:
    """For a condition such as `not running(Dock)`, the outcome that it rules out for a task. Otherwise None."""
    match condition:
        case Not(Happened(outcome) as event) if outcome in OUTCOMES:
            if all(isinstance(place.node, Task) for place in resolve_event(places(policy.root), event)):
                return outcome
    return None


def require_endless_run(policy: Policy, world: WorldDescription | None, limits: Limits) -> None:
    """Raise `Vacuous` if the policy's assumptions end every run, and `Undecided` if that cannot be ruled out.

    Some first tick must be known to meet them. A world ends no run itself, as long as every
    value stays within its range.
    """
    parts = conjuncts(all_of(policy.spec.assumptions))
    about_inputs = [part for part in parts if is_about_inputs(policy, part, world)]
    about_tasks = [part for part in parts if excluded_outcome(policy, part)]
    about_state = [part for part in parts if part not in about_inputs + about_tasks]
    if about_state:
        try:
            _require_loop(policy, world, all_of(parts), limits)
            return
        except Bounded:  # a long count hides every loop, but what holds anyway ends no run
            if not _always_holds(
                policy, world, all_of(about_state), all_of(about_inputs + about_tasks), limits.timeout
            ):
                raise
    if {excluded_outcome(policy, part) for part in about_tasks} != OUTCOMES:
        if not spans_ticks(policy, about_inputs):
            return  # the inputs of the first tick will do for every tick
        if world is None or is_about_states(policy, world.start, world):
            # Neither the tree nor the world plays a part, and a loop is far shorter without their state.
            policy = replace(policy, root=FAIL)
            about_tasks = []
            world = None
    _require_loop(policy, world, all_of(about_inputs + about_tasks), limits)


def _always_holds(
    policy: Policy, world: WorldDescription | None, condition: Condition, assumed: Condition, timeout: float
) -> bool:
    """Whether a short attempt proves that the condition holds in every tick."""
    from xrl_rules.verification.engines.model_checker import EARLY_TICKS, ModelChecker

    checker = ModelChecker(policy, [Not(condition)], assumed, world)
    with suppress(Undecided):
        return not checker.shortest_run({0}, min(timeout, ATTEMPT_SECONDS), EARLY_TICKS)
    return False


def _require_loop(policy: Policy, world: WorldDescription | None, assumed: Condition, limits: Limits) -> None:
    """Raise `Vacuous` or `Bounded` unless some run that meets `assumed` ends in a loop."""
    from xrl_rules.verification.engines.model_checker import ModelChecker

    try:
        checker = ModelChecker(policy, [TRUE], assumed, world)
        lasso = checker.lasso({0}, time.monotonic() + limits.timeout, limits.ticks)
    except Bounded as error:
        raise Bounded(f"the assumptions may end every run: among the runs that meet them there is {error}") from None
    if not lasso.run:
        raise Vacuous(f"the assumptions end every run: none meets them for {count_text(lasso.length, 'tick')}")


def stated_assumptions(policy: Policy) -> Iterator[str]:
    """The spec's assumptions, and then those of `model_assumptions`, in words."""
    yield from map(Printer(policy).test, policy.spec.assumptions)
    yield from model_assumptions(policy)


def model_assumptions(policy: Policy) -> Iterator[str]:
    """What every proof about this policy rests on, in any world or in none, in words."""
    printer = Printer(policy)
    if policy.dialect:
        yield f"nodes behave as in the dialect {policy.dialect}"
        yield from _library_assumptions(policy)
    if any(feature.missing and feature.role != "feature" for feature in policy.features):
        yield "a key is missing only by being unset: none is set to None or NaN"
    stable = [printer.feature(Ref(feature.name)) for feature in policy.features if feature.role == "stable key"]
    if stable:
        yield "stable (no task writes it): " + ", ".join(stable)


def _library_assumptions(policy: Policy) -> Iterator[str]:
    """What XML leaves open: what custom nodes do, the types of keys, and when a timer's own thread runs."""
    controls = (node for node in descendants(policy.root) if isinstance(node, Control))
    explained = {type_of(node): node.kind for node in controls if node.kind not in ("subtree", "switch")}
    for tag, kind in explained.items():
        if tag not in (None, "SetBlackboard"):
            yield f"{tag} behaves like the node {kind}"
    keys = [feature for feature in policy.features if feature.role != "feature"]
    if keys:
        yield "each key has its declared type, which for XML is a guess from its use"
    if any(key.kind in (FeatureType.INT, FeatureType.FLOAT64) for key in keys):
        yield "no number is NaN or infinite, and no int reaches 2^53"
    if not all(key.missing for key in keys):
        yield "a key that is not 'or missing' exists when it is read or assigned with =; otherwise the library throws"
    if any(key.missing for key in keys):
        yield "in a spec, a comparison with an unset key is false"
    if any(isinstance(node, Control) and node.kind == "timeout" for node in descendants(policy.root)):
        yield "a Timeout fires between ticks, and of two that fire together the inner one is first"
