"""`simplify`: run the passes that shorten a policy, and prove that the result is equivalent.

The passes are, in order: `tidy`; `order`, which turns the tree into a list of rules; `rule_list`, which shortens that
list; `factor`, which turns it back into a tree; `prune`, for what a list of intervals cannot express; and `support`.
"""

import logging
from dataclasses import replace

from xrl_rules.analysis.size import size, written_conditions
from xrl_rules.analysis.state import require_stateless
from xrl_rules.analysis.usage import reachable_atoms, used_lets
from xrl_rules.errors import Undecided, UnsupportedError
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.conditions import Happened, Sum
from xrl_rules.ir.nodes import Node, leaves
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.language.spelling import name_text
from xrl_rules.lowering.stateless import lower
from xrl_rules.transforms.simplify.factor import factor_rules, if_chain
from xrl_rules.transforms.simplify.order import order_rules
from xrl_rules.transforms.simplify.prune import prune
from xrl_rules.transforms.simplify.rule_list import RuleList
from xrl_rules.transforms.simplify.support import with_support
from xrl_rules.transforms.simplify.tidy import tidy
from xrl_rules.verification.counterexamples.shrink import inputs_by_name, notable_features
from xrl_rules.verification.counterexamples.ticks import inputs_text
from xrl_rules.verification.engines.comparison import Comparison
from xrl_rules.verification.worlds.base import TIMEOUT

THOROUGH_RULES = 1_000  # a policy with more rules gets only the cheap passes

_log = logging.getLogger(__name__)


@collector_paused()
def simplify(policy: Policy, *, timeout: float = TIMEOUT) -> Policy:
    """Return an equivalent policy with no more rules and no more conditions.

    The result is proved to give the same actions, chances and statuses. Up to 1,000 rules, no single test or rule of
    it can be dropped. It is a flat list of rules where that is no larger; else rules that start alike share their
    tests, in nested selectors.

    Raises `UnsupportedError` for a policy with state, for a spec that names nodes, and if the proof takes more than
    `timeout` seconds.

    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("if x > 1 { if y > 1 { a } else { b } } elif x > 5 { c } else { b }")
    >>> xrl.size(policy).rules, xrl.size(xrl.simplify(policy)).rules
    (4, 2)
    """
    require_policy(policy)
    require_stateless(policy, "simplify")
    spec_tests = policy.spec.conditions
    if any(isinstance(atom, Happened) for atom in reachable_atoms(policy, spec_tests)):
        raise UnsupportedError("simplify rearranges nodes, and this policy's spec speaks of them by name")
    _log.info("simplifying")
    smaller = with_support(_without_unused_lets(_shorten(policy, timeout)), policy)
    _require_equivalent(policy, smaller, timeout)
    return smaller


def _shorten(policy: Policy, timeout: float) -> Policy:
    tidied = tidy(policy)
    rules = order_rules(tidied)
    if len(leaves(tidied.root)) > THOROUGH_RULES:
        return _first_no_larger(policy, [factor_rules(tidied, rules)]) or tidied
    rule_list = RuleList(tidied, rules)
    with_shared_tests = rule_list.shorten(keep_shared_tests=True)
    shortest = rule_list.shorten(keep_shared_tests=False)
    roots = [if_chain(shortest), factor_rules(tidied, shortest), factor_rules(tidied, with_shared_tests)]
    from_list = _first_no_larger(policy, roots)
    if from_list and rule_list.is_exact:
        return from_list
    return prune(from_list or tidied, timeout)


def _without_unused_lets(policy: Policy) -> Policy:
    """Return the policy without the lets that nothing in its text uses."""
    unused_subtrees = "\n".join(policy.remarks.unused_subtrees)  # kept as text, and must work again once they are used
    terms = [Sum(((1.0, let),)) for let in policy.lets if name_text(let.name) in unused_subtrees]
    terms += [claim.measure for claim in policy.spec.properties if claim.measure]
    return replace(policy, lets=used_lets(policy, [*written_conditions(policy), *policy.spec.conditions], terms))


def _first_no_larger(policy: Policy, roots: list[Node | None]) -> Policy | None:
    """Return the policy with the first of these roots that adds neither rules nor conditions, or None."""
    limit = size(policy)
    for root in roots:
        if root is None:
            continue
        candidate = replace(policy, root=root)
        count = size(candidate)
        if count.rules <= limit.rules and count.conditions <= limit.conditions:
            return candidate
    return None


def _require_equivalent(policy: Policy, smaller: Policy, timeout: float) -> None:
    if smaller == policy:
        return
    _log.info("proving the simplified policy equivalent")
    comparison = Comparison(lower(policy), lower(smaller), timeout, statuses=True)
    try:
        point = next(comparison.differences(), None)
    except Undecided as error:
        raise UnsupportedError(f"cannot prove that the simplified policy is equivalent: {error}") from None
    if point is not None:
        shown = inputs_text(inputs_by_name(policy.features, point), notable_features(policy.features, point, set()))
        raise UnsupportedError(f"cannot simplify it: the result would act differently for {shown}")
