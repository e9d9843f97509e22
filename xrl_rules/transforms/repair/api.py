"""`repair`: remove just the actions that break a property, fill the gaps that this leaves, and prove the result."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from xrl_rules.analysis.specialize import Given
from xrl_rules.analysis.state import require_stateless, spans_ticks
from xrl_rules.analysis.usage import broken_by, closed_tests, reached_atoms, violation
from xrl_rules.errors import Undecided, UnsupportedError, XrlError, did_you_mean
from xrl_rules.ir.conditions import NO_ACTION, ActionIs, Condition, IsAllowed, Not, all_of
from xrl_rules.ir.nodes import FAIL
from xrl_rules.ir.policy import Label, Policy, Property, Spec, require_policy
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.printer import Printer
from xrl_rules.language.reader import with_given_spec
from xrl_rules.language.spelling import label_text
from xrl_rules.lowering.stateless import lower, lower_test
from xrl_rules.transforms.repair.guards import ForbidGuards, WhereGuards
from xrl_rules.transforms.repair.replacements import Replacements, SafeActions
from xrl_rules.verification.engines.comparison import Comparison
from xrl_rules.verification.engines.one_tick import Search
from xrl_rules.verification.prover import TIMEOUT, decide
from xrl_rules.verification.results import Verdict

ONE_TICK_ONLY = "repair takes properties and assumptions of one tick"

_log = logging.getLogger(__name__)


def repair(
    policy: Policy, spec: str | None = None, *, default: Label | None = None, timeout: float = TIMEOUT
) -> Policy:
    """The policy with the least change that makes its own properties and those of `spec` hold. It carries both.

    Before it is returned, it is proved that every property holds and that each safe action is given as before. A rule
    that is left without an action gets `default`, or the policy's own default, where that is safe and allowed, and
    else its next-best such action. Raises an error, with the input, where there is none.
    """
    require_policy(policy)
    return repair_texts(policy, [] if spec is None else [(spec, "<spec>")], default, timeout)


def repair_texts(policy: Policy, texts: Sequence[tuple[str, str]], default: Label | None, timeout: float) -> Policy:
    """`repair`, for a spec in several texts. Each comes with the name that errors call it by."""
    require_stateless(policy, "repair")
    own, policy = policy.spec, with_given_spec(policy, texts)
    given, carried = policy.spec, own.extended(policy.spec)
    policy = replace(policy, spec=carried)
    # Each spec has to hold under its own assumptions alone, so that neither weakens the other.
    specs = [own, given] if own.properties and given.properties else [given if given.properties else carried]
    try:
        repairable = [_repairable_part(replace(policy, spec=spec), timeout) for spec in specs]
        repaired = _repaired(policy, repairable, _action(policy, default), timeout)
    except Undecided as error:
        raise UnsupportedError(f"cannot repair it: {error}") from None
    for spec in dict.fromkeys([*specs, carried]):
        _prove(replace(repaired, spec=spec), timeout)
    return repaired


def require_repairable(policy: Policy, timeout: float = TIMEOUT) -> None:
    """Raise an error if no policy over these features and actions could be repaired to meet the spec.

    The tree plays no part, so this can be asked before a policy is learned.
    """
    policy = replace(policy, root=FAIL)
    try:
        spec = _repairable_part(policy, timeout)
        for claim in policy.spec.properties:
            if claim not in spec.properties:
                raise UnsupportedError(f"{Printer(policy).property(claim)}: {ONE_TICK_ONLY}")
        broken, given = broken_by([spec]), Given(policy)
        all_are_unsafe = all_of(given.test(broken, action, True) for action in range(len(policy.actions)))
        point = Search(policy, timeout).find(all_are_unsafe)
    except Undecided as error:
        raise UnsupportedError(f"cannot repair it: {error}") from None
    if point is not None:
        SafeActions(policy, broken).refuse(point)


def _repairable_part(policy: Policy, timeout: float) -> Spec:
    """The policy's spec with just those properties that the choice of one action can break.

    Raises an error for a property that fails whatever the action is.
    """
    require_missing_tests(policy)
    assumed = all_of(policy.spec.assumptions)
    if spans_ticks(policy, [assumed]):
        raise UnsupportedError(ONE_TICK_ONLY)
    repairable = []
    for claim in policy.spec.properties:
        if not _is_about_one_tick(policy, claim):
            continue
        if _tests_for(ActionIs, policy, [claim.test]):
            repairable.append(claim)
        elif Search(replace(policy, root=FAIL), timeout).find(all_of([assumed, violation(claim)])) is not None:
            raise UnsupportedError(f"{Printer(policy).property(claim)}: {_why_no_action_helps(policy, claim)}")
    return replace(policy.spec, properties=tuple(repairable))


def _why_no_action_helps(policy: Policy, claim: Property) -> str:
    if _tests_for(IsAllowed, policy, [claim.test]):
        return "this tests what is allowed and not the action, so no choice of action can repair it"
    return (
        "this is about the state and not the action, so no choice of action in one tick can repair it. "
        "It needs a world that says how actions change the state: check it there with xrl verify --world, "
        "and repair with a property that says which action to avoid, as in 'never TEST and action == ACTION'"
    )


def _repaired(policy: Policy, specs: Sequence[Spec], preferred: int | None, timeout: float) -> Policy:
    """A policy that breaks none of the specs, and is proved to keep every safe action."""
    _log.info("repairing")
    broken, with_default = broken_by(specs), _with_default(policy, preferred, timeout)
    preferred = policy.default if preferred is None else preferred
    if Search(with_default, timeout).find(broken) is None:
        return with_default
    is_safe: Condition = Not(broken)
    if with_default.default is not None:  # then no tick is left without an action
        is_safe = all_of([is_safe, Not(ActionIs(NO_ACTION))])

    def keeps_safe_actions(repaired: Policy) -> bool:
        comparison = Comparison(lower(policy), lower(repaired), timeout, keeping=lower_test(policy, is_safe))
        return next(comparison.points(), None) is None

    spec_tests = [*policy.spec.assumptions, *(claim.test for claim in policy.spec.properties)]
    if not _tests_for(IsAllowed, policy, [*closed_tests(policy), *spec_tests]):
        repaired = Replacements(policy, ForbidGuards(with_default, specs), broken, preferred, timeout).filled()
        repaired = _without_idle_forbids(repaired, len(policy.forbids), broken, timeout)
        if keeps_safe_actions(repaired):
            return repaired
    repaired = Replacements(policy, WhereGuards(with_default, specs), broken, preferred, timeout).filled()
    if not keeps_safe_actions(repaired):
        raise UnsupportedError("no repair was found that keeps every safe action")
    return repaired


def _with_default(policy: Policy, default: int | None, timeout: float) -> Policy:
    """The policy with this default, unless a tick takes the policy's own, or would take this one against a forbid."""
    if default is None:
        return policy
    obstacle: Condition = ActionIs(NO_ACTION)
    if policy.default is None:
        obstacle = all_of([obstacle, Not(IsAllowed(default))])
    if Search(replace(policy, default=None), timeout).find(obstacle) is not None:
        return policy
    return replace(policy, default=default)


def _without_idle_forbids(policy: Policy, first_new: int, broken: Condition, timeout: float) -> Policy:
    """The policy without those new forbids that never come into play."""
    for at in reversed(range(first_new, len(policy.forbids))):
        fewer = replace(policy, forbids=policy.forbids[:at] + policy.forbids[at + 1 :])
        if Search(fewer, timeout).find(broken) is None:
            policy = fewer
    return policy


def _prove(policy: Policy, timeout: float) -> None:
    for claim, result in zip(policy.spec.properties, decide(policy, timeout=timeout), strict=True):
        if result.verdict is Verdict.VACUOUS:
            assumed = Printer(policy).test(all_of(policy.spec.assumptions))
            raise UnsupportedError(f"cannot repair it: the result would assume {assumed}, but {result.reason}")
        if not result:
            cause = "no repair was found" if _is_about_one_tick(policy, claim) else ONE_TICK_ONLY
            raise UnsupportedError(f"{cause}: {result.summary()}")


def _is_about_one_tick(policy: Policy, claim: Property) -> bool:
    return claim.mode != "eventually" and not spans_ticks(policy, [claim.test])


def _tests_for(kind: type, policy: Policy, tests: Sequence[Condition]) -> bool:
    return any(isinstance(atom, kind) for atom in reached_atoms(policy, tests))


def _action(policy: Policy, label: Label | None) -> int | None:
    """The position of the action that a user named as the default."""
    if label is None:
        return None
    texts = [label_text(action) for action in policy.actions]
    if label_text(label) not in texts:
        hint = did_you_mean(str(label), texts) or "the actions are " + ", ".join(texts[:20])
        raise XrlError(f"the default {label_text(label)} is not an action; {hint}")
    return texts.index(label_text(label))
