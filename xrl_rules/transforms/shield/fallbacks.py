"""Giving a tree other actions to fall back on, where the shield forbids its own."""

from dataclasses import replace

import numpy as np

from xrl_rules.analysis.usage import FreeVariables, closed_conditions
from xrl_rules.ir.conditions import TRUE, Condition
from xrl_rules.ir.nodes import Leaf, Node, When, leaves, with_leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import FAILURE, NO_RULE, SUCCESS, successors
from xrl_rules.lowering.stateless import lower
from xrl_rules.runner.interpreter import Interpreter
from xrl_rules.runner.stepper import stateless_tick
from xrl_rules.transforms.repair.guards import first_allowed, options_of, with_fallbacks, with_last_rule
from xrl_rules.transforms.shield.arena import Arena
from xrl_rules.transforms.shield.bounds import Mask, Rows


class Behavior:
    """What a policy does at each observation: the root's `status`, the `action`, and the `rule` that fires.

    It is about the observations of an arena with the given numbers. A feature that is not observed takes one fixed
    value. The result `is_exact` only if the tree reads no such feature, and none whose value stands for an interval.
    """

    def __init__(self, policy: Policy, arena: Arena, observations: Rows) -> None:
        fixed = [feature.nearest_to_zero for feature in policy.features]
        inputs = np.tile(fixed, (len(observations), 1))
        inputs[:, arena.observed] = arena.observations[observations]
        interpreter = Interpreter(lower(policy))
        ticks = np.array([stateless_tick(interpreter, row)[:3] for row in inputs.tolist()], np.intp).reshape(-1, 3)
        self.status: Rows = ticks[:, 0]
        self.action: Rows = ticks[:, 1]
        self.rule: Rows = ticks[:, 2]
        names = {policy.features[at].name for at in arena.observed} - arena.cuts.keys()
        self.is_exact = FreeVariables(policy, closed_conditions(replace(policy, forbids=()))).features <= names


class Fallbacks:
    """Picks fallback actions. `allowed` has the actions that the shield allows at each observation of a list.

    The `preferred` action comes first. Then come those with the largest shares in a rule's training data, and then
    those that are allowed at most nearly the same observations as the rule's own.
    """

    def __init__(self, allowed: Mask, preferred: int | None) -> None:
        self._allowed = allowed
        self._preferred = preferred

    def for_leaves(self, policy: Policy, rules: Rows | None) -> Node:
        """The tree with fallbacks in each leaf that needs them. `rules` has the rule that fires at each observation.

        If that is not known, any may. A leaf that could fail before stays as it is, because a fallback would take the
        place of the rules after it.
        """
        forbidden = _forbidden(policy)
        all_leaves = leaves(policy.root)
        new_leaves: list[Node] = []
        for rule, leaf in enumerate(all_leaves, -len(all_leaves)):
            certain = [option.action for option in options_of(leaf) if option.where == TRUE]
            own = [action for actions in certain for action in policy.members(actions)]
            if forbidden.issuperset(own):
                new_leaves.append(leaf)
                continue
            rows = np.arange(len(self._allowed)) if rules is None else np.flatnonzero(rules == rule)
            is_stuck = ~self._allowed[rows][:, own].any(axis=1)
            new_leaves.append(with_fallbacks(leaf, self._serving(rows[is_stuck], self._ranking(leaf, own[0]))))
        return with_leaves(policy.root, iter(new_leaves))

    def for_root(self, policy: Policy, behavior: Behavior, must_act: Condition) -> Node:
        """The tree with a last rule, if by its `behavior` it can end a tick without an action at some observation.

        The rule applies where the test `must_act` holds, which it does at all of these observations. A policy that
        must always act gets every action that it could need, so that it also acts on inputs that the world lacks.
        """
        program = lower(policy)
        ends = {program.entry, *(position for instruction in program.code for position in successors(instruction))}
        root = policy.root
        for status in (SUCCESS, FAILURE):
            if status not in ends:
                continue
            is_idle = (behavior.rule == NO_RULE) & (behavior.status == status)
            fallbacks = self._serving(np.flatnonzero(is_idle | (not behavior.is_exact)), self._ranking(None, None))
            if must_act == TRUE:
                root = with_last_rule(root, status, first_allowed(self._completed(policy, fallbacks)))
            elif fallbacks:
                root = with_last_rule(root, status, When(must_act, first_allowed(fallbacks)))
        return root

    def _completed(self, policy: Policy, fallbacks: list[int]) -> list[int]:
        """The fallbacks, and then an action that is never forbidden or, if there is none, all the others."""
        ranking = self._ranking(None, None)
        forbidden = _forbidden(policy)
        if not forbidden.issuperset(fallbacks):
            return fallbacks
        never_forbidden = [action for action in ranking if action not in forbidden]
        return list(dict.fromkeys(fallbacks + (never_forbidden[:1] or ranking)))

    def _ranking(self, leaf: Leaf | None, own: int | None) -> list[int]:
        shares = leaf.notes.shares if leaf and leaf.notes else ()

        def rank(action: int) -> tuple[bool, float, int]:
            share = shares[action] if action < len(shares) else 0.0
            unlikeness = 0 if own is None else np.count_nonzero(self._allowed[:, action] != self._allowed[:, own])
            return action != self._preferred, -share, int(unlikeness)

        return sorted(range(self._allowed.shape[1]), key=rank)

    def _serving(self, rows: Rows, ranking: list[int]) -> list[int]:
        """Those of the ranked actions that are the first allowed one in some of these rows."""
        serving = []
        for action in ranking:
            is_served = self._allowed[rows, action]
            if is_served.any():
                serving.append(action)
                rows = rows[~is_served]
        return serving


def _forbidden(policy: Policy) -> set[int]:
    """The actions that some forbid is about."""
    return {action for forbid in policy.forbids for action in policy.members(forbid.action)}
