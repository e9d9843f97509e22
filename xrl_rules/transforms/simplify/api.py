"""`simplify`: the same actions and statuses, with less to read."""

import logging
from dataclasses import replace

from xrl_rules.analysis.size import size
from xrl_rules.analysis.state import require_stateless
from xrl_rules.analysis.usage import reached_atoms
from xrl_rules.errors import Undecided, UnsupportedError
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.conditions import Happened
from xrl_rules.ir.nodes import Node, leaves
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.lowering.stateless import lower
from xrl_rules.transforms.simplify.factor import chain, factored
from xrl_rules.transforms.simplify.order import ordered_rules
from xrl_rules.transforms.simplify.prune import pruned
from xrl_rules.transforms.simplify.rule_list import RuleList
from xrl_rules.transforms.simplify.support import with_support
from xrl_rules.transforms.simplify.tidy import tidied
from xrl_rules.verification.counterexamples.shrink import named, notable
from xrl_rules.verification.engines.comparison import Comparison
from xrl_rules.verification.prover import TIMEOUT
from xrl_rules.verification.results import inputs_text

THOROUGH_RULES = 1_000

_log = logging.getLogger(__name__)


@collector_paused()
def simplify(policy: Policy, *, timeout: float = TIMEOUT) -> Policy:
    """An equivalent policy with no more rules and no more conditions.

    Before it is returned, it is proved to give the same actions, chances and statuses, within `timeout` seconds.
    Up to 1,000 rules, no single test or rule of the result can be dropped. It is a flat list of rules where
    that is no larger; else rules that start alike share their tests, in nested selectors.
    """
    require_policy(policy)
    require_stateless(policy, "simplify")
    spec = [*policy.spec.assumptions, *(claim.test for claim in policy.spec.properties)]
    if any(isinstance(atom, Happened) for atom in reached_atoms(policy, spec)):
        raise UnsupportedError("simplify rearranges nodes, and this policy's spec speaks of them by name")
    smaller = _simplified(policy)
    _require_equivalent(policy, smaller, timeout)
    return smaller


def _require_equivalent(policy: Policy, smaller: Policy, timeout: float) -> None:
    if smaller == policy:
        return
    _log.info("proving the simplified policy equivalent")
    try:
        point = next(Comparison(lower(policy), lower(smaller), timeout, statuses=True).points(), None)
    except Undecided as error:
        raise UnsupportedError(f"cannot prove that the simplified policy is equivalent: {error}") from None
    if point is not None:
        shown = inputs_text(named(policy.features, point), notable(policy.features, point, set()))
        raise UnsupportedError(f"cannot simplify it: the result would act differently for {shown}")


def _simplified(policy: Policy) -> Policy:
    _log.info("simplifying")
    tidy = tidied(policy)
    rules = ordered_rules(tidy)
    if len(leaves(tidy.root)) > THOROUGH_RULES:
        return with_support(_first_no_larger(policy, [factored(tidy, rules)]) or tidy, policy)
    rule_list = RuleList(tidy, rules)
    shared, shortest = rule_list.shortened(shared=True), rule_list.shortened(shared=False)
    listed = _first_no_larger(policy, [chain(shortest), factored(tidy, shortest), factored(tidy, shared)])
    return with_support(listed if listed and rule_list.exact else pruned(listed or tidy), policy)


def _first_no_larger(policy: Policy, roots: list[Node | None]) -> Policy | None:
    limit = size(policy)
    for candidate in (replace(policy, root=root) for root in roots if root):
        if (count := size(candidate)).rules <= limit.rules and count.conditions <= limit.conditions:
            return candidate
    return None
