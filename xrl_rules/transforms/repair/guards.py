"""Two ways to keep a policy's leaves from giving unsafe actions.

New forbids are the easiest to read. But they change what `is allowed` means, and a leaf cannot tell them from the
old ones. A `where` on each option has neither drawback.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count

from xrl_rules.analysis.specialize import Given
from xrl_rules.analysis.usage import broken_by, somewhere
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import FALSE, TRUE, ActionRef, Condition, Each, all_of, any_of
from xrl_rules.ir.nodes import Act, Choose, Leaf, Node, Option, Prefer, Selector, When
from xrl_rules.ir.policy import Define, Forbid, Group, Policy, Property, Spec
from xrl_rules.language.printer import policy_text


class ForbidGuards:
    """`policy` has a forbid for each action that can break a property. Its leaves are as they were."""

    def __init__(self, policy: Policy, specs: Sequence[Spec]) -> None:
        forbids = (
            forbid
            for spec in specs
            for claim in spec.properties
            for forbid in _forbids(policy, claim, all_of(spec.assumptions))
            if forbid.test != FALSE
        )
        self.policy = replace(policy, forbids=(*policy.forbids, *dict.fromkeys(forbids)))

    def first_safe(self, actions: Sequence[int]) -> Prefer:
        """A leaf that gives the first of these actions that is safe."""
        return Prefer(tuple(map(Option, actions)))

    def guarded(self, leaf: Leaf, further: Sequence[int]) -> Node:
        """The leaf without its unsafe actions, and with further actions to give in their place."""
        return _followed_by(leaf, self.first_safe(further)) if further else leaf


class WhereGuards:
    """`policy` has a define that tells whether an action is unsafe. Each option that may be unsafe tests it."""

    def __init__(self, policy: Policy, specs: Sequence[Spec]) -> None:
        given, broken = Given(policy), broken_by(specs)
        self._risky = {action for action in range(len(policy.actions)) if given.test(broken, action, True) != FALSE}
        taken = set(re.findall(r"\w+", policy_text(policy)))
        self._define = _unused_name("unsafe", taken)
        candidate = Each(_unused_name("candidate", taken), _unused_name("every_action", taken))
        self.policy = replace(
            policy,
            groups=(*policy.groups, Group(candidate.group, tuple(range(len(policy.actions))))),
            defines=(*policy.defines, Define(self._define, given.test(broken, candidate.variable, True), candidate)),
        )

    def first_safe(self, actions: Sequence[int]) -> Prefer:
        """A leaf that gives the first of these actions that is safe."""
        return Prefer(tuple(self._safe_only(Option(action)) for action in actions))

    def guarded(self, leaf: Leaf, further: Sequence[int]) -> Node:
        """The leaf without its unsafe actions, and with further actions to give in their place."""
        options = _options(leaf)
        safe_options = tuple(map(self._safe_only, options))
        if safe_options == options:
            return leaf
        safe_leaf = Choose(safe_options, leaf.notes) if isinstance(leaf, Choose) else Prefer(safe_options, leaf.notes)
        if not further:
            return safe_leaf
        used_to_act = any_of(map(self._used_to_qualify, options))
        if used_to_act == TRUE:
            return _followed_by(safe_leaf, self.first_safe(further))
        return Selector((safe_leaf, When(used_to_act, self.first_safe(further))))

    def _safe_only(self, option: Option) -> Option:
        if self._risky.isdisjoint(self.policy.members(option.action)):
            return option
        return replace(option, where=all_of([option.where, c.Not(c.Use(self._define, _action_of(option)))]))

    def _used_to_qualify(self, option: Option) -> Condition:
        is_allowed = c.IsAllowed(_action_of(option)) if self.policy.forbids else TRUE
        test = all_of([option.where, is_allowed])
        return somewhere((option.action,), test) if isinstance(option.action, Each) and test != TRUE else test


Guards = ForbidGuards | WhereGuards


def _forbids(policy: Policy, claim: Property, assumed: Condition) -> Iterator[Forbid]:
    """One for each action, or one for a whole group where the property is so written.

    An action that the policy never gives counts too, as it may take the place of a forbidden one.
    """
    given = Given(policy)
    broken = claim.test if claim.mode == "never" else c.Not(claim.test)
    is_about_group = len(claim.forall) == 1 and c.ActionIs(claim.forall[0].variable) in c.conjuncts(broken)
    if is_about_group and assumed == TRUE:  # an assumption may bind a variable of the same name
        yield Forbid(claim.forall[0], given.test(broken, claim.forall[0].variable, True))
        return
    for action in range(len(policy.actions)):
        yield Forbid(action, all_of([assumed, given.test(somewhere(claim.forall, broken), action, True)]))


def _followed_by(leaf: Leaf, further: Prefer) -> Node:
    if isinstance(leaf, Choose):
        return Selector((leaf, further))
    return Prefer(tuple(dict.fromkeys(_options(leaf) + further.options)), leaf.notes)


def _options(leaf: Leaf) -> tuple[Option, ...]:
    return (Option(leaf.action),) if isinstance(leaf, Act) else leaf.options


def _action_of(option: Option) -> ActionRef:
    return option.action.variable if isinstance(option.action, Each) else option.action


def _unused_name(wanted: str, taken: set[str]) -> str:
    names = chain([wanted], (f"{wanted}_{number}" for number in count(2)))
    return next(name for name in names if name not in taken)
