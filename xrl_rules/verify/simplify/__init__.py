"""`simplify`: the same actions and statuses, with less to read."""

from dataclasses import replace

from xrl_rules.ir.nodes import leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.size import size
from xrl_rules.verify.simplify.factor import chain, factored
from xrl_rules.verify.simplify.order import ordered_rules
from xrl_rules.verify.simplify.prune import pruned
from xrl_rules.verify.simplify.rule_list import RuleList
from xrl_rules.verify.simplify.support import with_support
from xrl_rules.verify.simplify.tidy import tidied

THOROUGH_RULES = 1_000


def simplify(policy: Policy) -> Policy:
    """An equivalent policy with no more rules and no more conditions.

    Up to 1,000 rules, no single test or rule of the result can be dropped. It is a flat list of rules where
    that is no larger; else rules that start alike share their tests, in nested selectors.
    """
    best = tidied(policy)
    thorough, complete = len(leaves(best.root)) <= THOROUGH_RULES, False
    limit, rules = size(best), ordered_rules(best)
    stages = [rules]
    if thorough:
        rule_list = RuleList(best, rules)
        stages = [rule_list.shortened(shared=True), rule_list.shortened(shared=False)]
    roots = [chain(stages[-1])] if thorough else []
    for root in (*roots, *(factored(best, stage) for stage in reversed(stages))):
        candidate = size(replace(best, root=root)) if root else None
        if root and candidate and candidate.rules <= limit.rules and candidate.conditions <= limit.conditions:
            best, complete = replace(best, root=root), thorough and rule_list.exact
            break
    return with_support(pruned(best) if thorough and not complete else best, policy)
