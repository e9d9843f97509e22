"""Finding actions to take the place of the unsafe ones that a repair has removed."""

from dataclasses import replace
from typing import NoReturn

from xrl_rules.analysis.specialize import Given
from xrl_rules.analysis.usage import Mentions
from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.conditions import NO_ACTION, TRUE, ActionIs, Condition, IsAllowed, Not, all_of, any_of
from xrl_rules.ir.nodes import Check, If, Selector, Sequence, When, leaves, with_leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import NO_RULE, SUCCESS, Emit, Offer, Program
from xrl_rules.lowering.stateless import lower, lower_test
from xrl_rules.runner.interpreter import Interpreter
from xrl_rules.transforms.repair.guards import Guards
from xrl_rules.verification.counterexamples.shrink import Point, named, notable, plainest, replay
from xrl_rules.verification.engines.comparison import Comparison
from xrl_rules.verification.engines.one_tick import Search
from xrl_rules.verification.results import inputs_text


class SafeActions:
    """Tells which actions are allowed on an input and do not make the test `broken` true."""

    def __init__(self, policy: Policy, broken: Condition) -> None:
        self._policy, self._broken = policy, broken
        is_allowed = any_of(all_of([ActionIs(action), IsAllowed(action)]) for action in range(len(policy.actions)))
        self._is_safe = Interpreter(lower_test(policy, all_of([is_allowed, Not(broken)])))

    def at(self, point: Point) -> list[int]:
        actions = range(len(self._policy.actions))
        return [action for action in actions if replay(self._is_safe, [*point, action]).status == SUCCESS]

    def refuse(self, point: Point) -> NoReturn:
        """Raise the error for an input on which there is none."""
        features = self._policy.features
        point = plainest(features, point, lambda other: not self.at(other))
        shown = notable(features, point, Mentions(self._policy, [self._broken]).features)
        raise UnsupportedError(f"no action is safe for {inputs_text(named(features, point), shown)}")


class Replacements:
    """Gives further actions to each rule that the guards leave without one, until no such gap is left.

    The `preferred` action is tried first. Then come those with the largest shares in the rule's training data.
    """

    def __init__(
        self, before: Policy, guards: Guards, broken: Condition, preferred: int | None, timeout: float
    ) -> None:
        self._guards, self._broken, self._preferred, self._timeout = guards, broken, preferred, timeout
        self._before = before
        self._program_before = lower(before)
        self._machine_before = Interpreter(self._program_before)
        self._safe = SafeActions(before, broken)
        self._leaves = leaves(before.root)
        self._by_rule: dict[int, list[int]] = {}  # rules are counted from the end, as in a program
        self._by_status: dict[int, list[int]] = {}  # for ticks in which no rule gave an action before either

    def filled(self) -> Policy:
        """The guarded policy, with all the further actions that it needs."""
        policy = self._built()
        while gaps := self._gaps(policy):
            for point in gaps:
                self._fill(point)
            earlier, policy = policy, self._built()
            if policy == earlier:
                raise UnsupportedError("no repair was found: a rule is still left without a safe action")
        return policy

    def _gaps(self, policy: Policy) -> list[Point]:
        """Inputs on which no rule gives an action, where that is unsafe, or is new and no default can fill in."""
        acted_before = Not(ActionIs(NO_ACTION))
        needs_a_rule = lower_test(self._before, all_of([acted_before, self._default_cannot_fill_in()]))
        acted, acts = _whether_it_acts(self._program_before), _whether_it_acts(lower(policy))
        comparison = Comparison(acted, acts, self._timeout, keeping=needs_a_rule)
        if corners := list(comparison.corner_points()):
            return corners
        return [*Search(policy, self._timeout).find_all(self._broken), *comparison.points()]

    def _default_cannot_fill_in(self) -> Condition:
        """A default is taken even where it is forbidden or unsafe, so a rule must not be left to it there."""
        default = self._guards.policy.default
        if default is None or default != self._preferred:
            return TRUE
        return any_of([Not(IsAllowed(default)), Given(self._before).test(self._broken, default, True)])

    def _fill(self, point: Point) -> None:
        safe = self._safe.at(point)
        if not safe:
            self._safe.refuse(point)
        status, _, rule = replay(self._machine_before, point)
        shares: tuple[float, ...] = ()
        if rule == NO_RULE:
            further = self._by_status.setdefault(status, [])
        else:
            further = self._by_rule.setdefault(rule, [] if self._preferred is None else [self._preferred])
            notes = self._leaves[rule].notes
            shares = notes.shares if notes else ()

        def rank(action: int) -> tuple[bool, float, int]:
            return action != self._preferred, -shares[action] if action < len(shares) else 0.0, action

        if set(safe).isdisjoint(further):
            further.append(min(safe, key=rank))
            further.sort(key=rank)

    def _built(self) -> Policy:
        guards, policy = self._guards, self._guards.policy
        numbered = enumerate(self._leaves, -len(self._leaves))
        root = with_leaves(policy.root, (guards.guarded(leaf, self._by_rule.get(rule, ())) for rule, leaf in numbered))
        for status, further in sorted(self._by_status.items(), key=lambda item: item[0] != SUCCESS):
            default = NO_ACTION if policy.default is None else policy.default
            instead_of_default = When(Given(policy).test(self._broken, default, True), guards.first_safe(further))
            if status == SUCCESS:
                root = Sequence((root, If((instead_of_default,), Check(TRUE))))
            else:
                root = Selector((root, instead_of_default))
        return replace(policy, root=root)


def _whether_it_acts(program: Program) -> Program:
    """The program with all actions made one and with no default, so that it only tells whether a rule acts."""
    code = [step._replace(action=0) if isinstance(step, Emit | Offer) else step for step in program.code]
    return replace(program, code=code, default=NO_ACTION)
