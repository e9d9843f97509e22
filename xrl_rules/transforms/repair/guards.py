"""Two ways to keep a policy's leaves from giving unsafe actions.

New forbids are the easiest to read. But they change what `is allowed` means, and a leaf cannot tell them from the
old ones. A `where` on each option has neither drawback.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from xrl_rules.analysis.specialize import Specializer
from xrl_rules.analysis.usage import exists_over, violation_of_specs
from xrl_rules.ir.conditions import (
    FALSE,
    TRUE,
    ActionIs,
    ActionRef,
    Condition,
    Each,
    IsAllowed,
    Not,
    Use,
    all_of,
    any_of,
    conjuncts,
)
from xrl_rules.ir.nodes import Act, Check, Choose, If, Leaf, Node, Option, Prefer, Selector, When
from xrl_rules.ir.nodes import Sequence as SequenceNode
from xrl_rules.ir.policy import Define, Forbid, Group, Policy, Property, Spec
from xrl_rules.language.printer import policy_text
from xrl_rules.language.spelling import unused_name
from xrl_rules.lowering.program import SUCCESS


class ForbidGuards:
    """Guards with forbids. `policy` is the given one, with a forbid added for each action that can break a spec."""

    def __init__(self, policy: Policy, specs: Sequence[Spec]) -> None:
        forbids = (
            forbid
            for spec in specs
            for claim in spec.properties
            for forbid in _forbids_for(policy, claim, all_of(spec.assumptions))
            if forbid.test != FALSE
        )
        self.policy = replace(policy, forbids=(*policy.forbids, *dict.fromkeys(forbids)))

    def first_safe(self, actions: Sequence[int]) -> Prefer:
        """Return a leaf that gives the first of these actions that is safe."""
        return first_allowed(actions)

    def guard_leaf(self, leaf: Leaf, fallbacks: Sequence[int]) -> Node:
        """Return a node that gives the leaf's safe actions, or the first safe fallback where the leaf has none."""
        return with_fallbacks(leaf, fallbacks)


class WhereGuards:
    """Guards with a `where` on each option that may be unsafe.

    `policy` is the given one, with a define added that tells whether an action breaks a spec.
    """

    def __init__(self, policy: Policy, specs: Sequence[Spec]) -> None:
        specializer = Specializer(policy)
        broken = violation_of_specs(specs)
        actions = tuple(range(len(policy.actions)))
        self._may_be_unsafe = {action for action in actions if specializer.specialize(broken, action, True) != FALSE}
        taken = set(re.findall(r"\w+", policy_text(policy)))
        self._define_name = unused_name("unsafe", taken)
        candidate = Each(unused_name("candidate", taken), unused_name("every_action", taken))
        define = Define(self._define_name, specializer.specialize(broken, candidate.variable, True), candidate)
        group = Group(candidate.group, actions)
        self.policy = replace(policy, groups=(*policy.groups, group), defines=(*policy.defines, define))

    def first_safe(self, actions: Sequence[int]) -> Prefer:
        """Return a leaf that gives the first of these actions that is safe."""
        return Prefer(tuple(self._guard_option(Option(action)) for action in actions))

    def guard_leaf(self, leaf: Leaf, fallbacks: Sequence[int]) -> Node:
        """Return a node that gives the leaf's safe actions, or the first safe fallback where all were unsafe."""
        options = options_of(leaf)
        safe_options = tuple(map(self._guard_option, options))
        if safe_options == options:
            return leaf
        safe_leaf = Choose(safe_options, leaf.notes) if isinstance(leaf, Choose) else Prefer(safe_options, leaf.notes)
        if not fallbacks:
            return safe_leaf
        acted_before = any_of(map(self._qualified_before, options))
        if acted_before == TRUE:
            return _followed_by(safe_leaf, self.first_safe(fallbacks))
        return Selector((safe_leaf, When(acted_before, self.first_safe(fallbacks))))

    def _guard_option(self, option: Option) -> Option:
        if self._may_be_unsafe.isdisjoint(self.policy.members(option.action)):
            return option
        is_unsafe = Use(self._define_name, _action_of(option))
        return replace(option, where=all_of([option.where, Not(is_unsafe)]))

    def _qualified_before(self, option: Option) -> Condition:
        """Return the test under which the option offered an action before the repair."""
        is_allowed = IsAllowed(_action_of(option)) if self.policy.forbids else TRUE
        test = all_of([option.where, is_allowed])
        if isinstance(option.action, Each) and test != TRUE:
            return exists_over((option.action,), test)
        return test


Guards = ForbidGuards | WhereGuards


def first_allowed(actions: Sequence[int]) -> Prefer:
    """Return a leaf that gives the first of these actions that is not forbidden."""
    return Prefer(tuple(map(Option, actions)))


def with_fallbacks(leaf: Leaf, fallbacks: Sequence[int]) -> Node:
    """Return a node that gives the leaf's action, or the first allowed fallback where the leaf fails."""
    return _followed_by(leaf, first_allowed(fallbacks)) if fallbacks else leaf


def with_last_rule(root: Node, status: int, rule: When | Prefer) -> Node:
    """Return a tree that goes on to the rule in the ticks that the root ends with this status and no action."""
    if status != SUCCESS:
        return Selector((root, rule))
    return SequenceNode((root, If((rule,), Check(TRUE)) if isinstance(rule, When) else rule))


def _forbids_for(policy: Policy, claim: Property, assumed: Condition) -> Iterator[Forbid]:
    """Yield the forbids that enforce a property: one for each action, or one for a group if it is written that way.

    An action that the policy never gives counts too, as it may take the place of a forbidden one.
    """
    specializer = Specializer(policy)
    broken = claim.test if claim.mode == "never" else Not(claim.test)
    is_about_group = len(claim.forall) == 1 and ActionIs(claim.forall[0].variable) in conjuncts(broken)
    if is_about_group and assumed == TRUE:  # an assumption may bind a variable of the same name
        (each,) = claim.forall
        yield Forbid(each, specializer.specialize(broken, each.variable, True))
        return
    for action in range(len(policy.actions)):
        yield Forbid(action, all_of([assumed, specializer.specialize(exists_over(claim.forall, broken), action, True)]))


def _followed_by(leaf: Leaf, fallback: Prefer) -> Node:
    """Return a node that tries the leaf and then the fallback, as a single leaf where that is possible."""
    if isinstance(leaf, Choose):
        return Selector((leaf, fallback))
    return Prefer(tuple(dict.fromkeys(options_of(leaf) + fallback.options)), leaf.notes)


def options_of(leaf: Leaf) -> tuple[Option, ...]:
    """Return the options of a leaf. A plain action is one option."""
    return (Option(leaf.action),) if isinstance(leaf, Act) else leaf.options


def _action_of(option: Option) -> ActionRef:
    return option.action.variable if isinstance(option.action, Each) else option.action
