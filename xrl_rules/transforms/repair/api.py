"""Repair without a world: remove just the actions that break a property, fill the gaps, and prove the result."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from xrl_rules.analysis.specialize import Specializer
from xrl_rules.analysis.state import require_stateless, spans_ticks
from xrl_rules.analysis.usage import closed_conditions, reachable_atoms, violation, violation_of_specs
from xrl_rules.errors import Undecided, UnsupportedError, XrlError, did_you_mean
from xrl_rules.ir.conditions import NO_ACTION, ActionIs, Condition, IsAllowed, Not, all_of
from xrl_rules.ir.nodes import FAIL
from xrl_rules.ir.policy import Label, Policy, Property, Spec
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.printer import Printer
from xrl_rules.language.reader import with_given_spec
from xrl_rules.language.spelling import label_text
from xrl_rules.lowering.stateless import lower, lower_condition
from xrl_rules.transforms.repair.guards import ForbidGuards, Guards, WhereGuards
from xrl_rules.transforms.repair.replacements import Replacements, SafeActions
from xrl_rules.verification.engines.comparison import Comparison
from xrl_rules.verification.engines.one_tick import OneTickSearch
from xrl_rules.verification.prover import prove
from xrl_rules.verification.results import Verdict
from xrl_rules.verification.worlds.base import TIMEOUT, Limits
from xrl_rules.verification.worlds.open_loop import OpenLoop

ONE_TICK_ONLY = "repair takes properties and assumptions of one tick"
_SIDE_QUESTION_TIMEOUT = 2.0

_log = logging.getLogger(__name__)


def repair_texts(policy: Policy, texts: Sequence[tuple[str, str]], default: Label | None, timeout: float) -> Policy:
    """Return the policy with the least change that makes its own properties and those of the `texts` hold.

    Each of those comes with the name that errors call it by. The result carries both sets of properties.
    """
    require_stateless(policy, "repair")
    own = policy.spec
    policy = with_given_spec(policy, texts)
    given = policy.spec
    combined = own.extended(given)
    policy = replace(policy, spec=combined)
    if not given.properties:
        specs = [combined]
    elif own.properties:
        specs = [own, given]  # each has to hold under its own assumptions alone, so that neither weakens the other
    else:
        specs = [given]
    try:
        repairable = [_repairable_part(replace(policy, spec=spec), timeout) for spec in specs]
        repaired = _remove_unsafe_actions(policy, repairable, default_position(policy, default), timeout)
    except Undecided as error:
        raise UnsupportedError(f"cannot repair it: {error}") from None
    for spec in dict.fromkeys([*specs, combined]):
        _require_proved(replace(repaired, spec=spec), timeout)
    return repaired


def require_repairable(policy: Policy, timeout: float = TIMEOUT) -> None:
    """Raise `UnsupportedError` if no policy over these features and actions could be repaired to meet the spec.

    The tree plays no part, so this can be asked before a policy is learned.
    """
    policy = replace(policy, root=FAIL)
    try:
        spec = _repairable_part(policy, timeout)
        others = [claim for claim in policy.spec.properties if claim not in spec.properties]
        if others:
            raise UnsupportedError(f"{Printer(policy).property(others[0])}: {ONE_TICK_ONLY}")
        broken = violation_of_specs([spec])
        specializer = Specializer(policy)
        all_are_unsafe = all_of(specializer.specialize(broken, action, True) for action in range(len(policy.actions)))
        point = OneTickSearch(policy, timeout).find(all_are_unsafe)
    except Undecided as error:
        raise UnsupportedError(f"cannot repair it: {error}") from None
    if point is not None:
        raise SafeActions(policy, broken).error_at(point)


def with_open_loop_properties_of(original: Policy, changed: Policy, timeout: float) -> tuple[Policy, tuple[str, ...]]:
    """Return the changed policy, repaired so that each property which the original met on every input still holds.

    Only ticks that break such a property change. If that repair fails, the names of those properties are returned too.
    """
    timeout = min(timeout, _SIDE_QUESTION_TIMEOUT)
    assumptions = original.spec.assumptions

    def is_proved(policy: Policy, claim: Property) -> bool:
        broken = all_of([*assumptions, violation(claim)])
        try:
            return not spans_ticks(policy, [broken]) and not _can_hold(policy, broken, timeout)
        except Undecided:
            return False

    held = tuple(claim for claim in original.spec.properties if claim.is_invariant and is_proved(original, claim))
    lost = [claim for claim in held if not is_proved(changed, claim)]
    if not lost:
        return changed, ()
    try:
        repaired = repair_texts(replace(changed, spec=Spec(assumptions, held)), [], None, timeout)
    except UnsupportedError:
        return changed, tuple(claim.name or Printer(original).claim(claim) for claim in lost)
    return replace(repaired, spec=changed.spec), ()


def _repairable_part(policy: Policy, timeout: float) -> Spec:
    """Return the policy's spec with just those properties that the choice of one action can break.

    Raises `UnsupportedError` for a property that fails whatever the action is.
    """
    require_missing_tests(policy)
    assumed = all_of(policy.spec.assumptions)
    if spans_ticks(policy, [assumed]):
        raise UnsupportedError(ONE_TICK_ONLY)
    repairable = []
    for claim in policy.spec.properties:
        if not _is_about_one_tick(policy, claim):
            continue
        if _has_atom(ActionIs, policy, [claim.test]):
            repairable.append(claim)
        elif _can_hold(replace(policy, root=FAIL), all_of([assumed, violation(claim)]), timeout):
            raise UnsupportedError(f"{Printer(policy).property(claim)}: {_why_no_action_helps(policy, claim)}")
    return replace(policy.spec, properties=tuple(repairable))


def _why_no_action_helps(policy: Policy, claim: Property) -> str:
    if _has_atom(IsAllowed, policy, [claim.test]):
        return "this tests what is allowed and not the action, so no choice of action can repair it"
    return (
        "this is about the state and not the action, so no choice of action in one tick can repair it. "
        "It needs a world that says how actions change the state: give one with --world, "
        "or repair with a property that says which action to avoid, as in 'never TEST and action == ACTION'"
    )


def _remove_unsafe_actions(policy: Policy, specs: Sequence[Spec], default: int | None, timeout: float) -> Policy:
    """Return a policy that breaks none of the specs, and is proved to keep every safe action."""
    _log.info("repairing")
    broken = violation_of_specs(specs)
    with_default = _with_default(policy, default, timeout)
    if not _can_hold(with_default, broken, timeout):
        return with_default
    preferred = policy.default if default is None else default
    is_safe: Condition = Not(broken)
    if with_default.default is not None:  # then no tick is left without an action
        is_safe = all_of([is_safe, Not(ActionIs(NO_ACTION))])

    def repair_with(guards: Guards) -> Policy:
        return Replacements(policy, guards, broken=broken, preferred=preferred, timeout=timeout).fill_gaps()

    def keeps_safe_actions(repaired: Policy) -> bool:
        comparison = Comparison(lower(policy), lower(repaired), timeout, keeping=lower_condition(policy, is_safe))
        return next(comparison.differences(), None) is None

    # Forbids read best, but new ones would change the meaning of any `is allowed`.
    spec_tests = policy.spec.conditions
    if not _has_atom(IsAllowed, policy, [*closed_conditions(policy), *spec_tests]):
        repaired = repair_with(ForbidGuards(with_default, specs))
        repaired = _without_needless_forbids(repaired, len(policy.forbids), broken, timeout)
        if keeps_safe_actions(repaired):
            return repaired
    repaired = repair_with(WhereGuards(with_default, specs))
    if not keeps_safe_actions(repaired):
        raise UnsupportedError("no repair was found that keeps every safe action")
    return repaired


def _with_default(policy: Policy, default: int | None, timeout: float) -> Policy:
    """Return the policy with this default, unless a tick takes its own default, or would take this against a forbid."""
    if default is None:
        return policy
    obstacle: Condition = ActionIs(NO_ACTION)
    if policy.default is None:
        obstacle = all_of([obstacle, Not(IsAllowed(default))])
    if _can_hold(replace(policy, default=None), obstacle, timeout):
        return policy
    return replace(policy, default=default)


def _without_needless_forbids(policy: Policy, first_new: int, broken: Condition, timeout: float) -> Policy:
    """Drop each forbid from the position `first_new` on, if the policy is still safe without it."""
    for at in reversed(range(first_new, len(policy.forbids))):
        fewer = replace(policy, forbids=policy.forbids[:at] + policy.forbids[at + 1 :])
        if not _can_hold(fewer, broken, timeout):
            policy = fewer
    return policy


def _require_proved(policy: Policy, timeout: float) -> None:
    """Raise `UnsupportedError` unless every property of the repaired policy is proved."""
    for claim, result in zip(policy.spec.properties, prove(OpenLoop(policy), Limits(timeout)), strict=True):
        if result.verdict is Verdict.VACUOUS:
            assumed = Printer(policy).test(all_of(policy.spec.assumptions))
            raise UnsupportedError(f"cannot repair it: the result would assume {assumed}, but {result.reason}")
        if not result:
            cause = "no repair was found" if _is_about_one_tick(policy, claim) else ONE_TICK_ONLY
            raise UnsupportedError(f"{cause}: {result.summary()}")


def _can_hold(policy: Policy, test: Condition, timeout: float) -> bool:
    """Return whether the test holds in some tick of the policy."""
    return OneTickSearch(policy, timeout).find(test) is not None


def _is_about_one_tick(policy: Policy, claim: Property) -> bool:
    return claim.is_invariant and not spans_ticks(policy, [claim.test])


def _has_atom(atom_type: type, policy: Policy, tests: Sequence[Condition]) -> bool:
    """Return whether the tests, or the defines that they use, have an atom of this type."""
    return any(isinstance(atom, atom_type) for atom in reachable_atoms(policy, tests))


def default_position(policy: Policy, label: Label | None) -> int | None:
    """Return the position of the action that a user named as the default. Raises `XrlError` if there is no such one."""
    if label is None:
        return None
    texts = [label_text(action) for action in policy.actions]
    if label_text(label) not in texts:
        hint = did_you_mean(str(label), texts) or "the actions are " + ", ".join(texts[:20])
        raise XrlError(f"the default {label_text(label)} is not an action; {hint}")
    return texts.index(label_text(label))
