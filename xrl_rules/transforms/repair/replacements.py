"""Finding fallback actions to take the place of the unsafe ones that a repair has removed."""

from dataclasses import replace

from xrl_rules.analysis.specialize import Specializer
from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.conditions import NO_ACTION, TRUE, ActionIs, Condition, IsAllowed, Not, all_of, any_of
from xrl_rules.ir.nodes import When, leaves, with_leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import NO_RULE, SUCCESS, Emit, Offer, Program
from xrl_rules.lowering.stateless import lower, lower_condition
from xrl_rules.runner.interpreter import Interpreter
from xrl_rules.runner.stepper import stateless_tick
from xrl_rules.transforms.repair.guards import Guards, with_last_rule
from xrl_rules.verification.counterexamples.shrink import Point, inputs_by_name, notable_features, shrink
from xrl_rules.verification.counterexamples.ticks import inputs_text
from xrl_rules.verification.engines.comparison import Comparison
from xrl_rules.verification.engines.one_tick import OneTickSearch


class SafeActions:
    """Tells which actions are safe on an input: those that are allowed, and do not make the test `broken` true."""

    def __init__(self, policy: Policy, broken: Condition) -> None:
        self._policy = policy
        self._broken = broken
        self._actions = range(len(policy.actions))
        is_allowed = any_of(all_of([ActionIs(action), IsAllowed(action)]) for action in self._actions)
        self._is_safe = Interpreter(lower_condition(policy, all_of([is_allowed, Not(broken)])))

    def at(self, point: Point) -> list[int]:
        """Return the positions of the actions that are safe on this input."""
        return [action for action in self._actions if stateless_tick(self._is_safe, [*point, action]).status == SUCCESS]

    def error_at(self, point: Point) -> UnsupportedError:
        """Return the error for an input on which no action is safe. Its message shows that input, shrunk."""
        features = self._policy.features
        point = shrink(features, point, lambda other: not self.at(other))
        shown = notable_features(features, point, FreeVariables(self._policy, [self._broken]).features)
        return UnsupportedError(f"no action is safe for {inputs_text(inputs_by_name(features, point), shown)}")


class Replacements:
    """Gives fallback actions to the rules of the `original` policy that the guards leave without an action.

    `broken` is the test that a tick breaks the spec. The `preferred` action is tried first. Then come those with the
    largest shares in the rule's training data.
    """

    def __init__(
        self, original: Policy, guards: Guards, *, broken: Condition, preferred: int | None, timeout: float
    ) -> None:
        self._original = original
        self._guards = guards
        self._broken = broken
        self._preferred = preferred
        self._timeout = timeout
        self._original_program = lower(original)
        self._original_interpreter = Interpreter(self._original_program)
        self._safe_actions = SafeActions(original, broken)
        self._leaves = leaves(original.root)
        self._fallbacks_by_rule: dict[int, list[int]] = {}  # rules are counted from the end, as in a program
        self._fallbacks_by_status: dict[int, list[int]] = {}  # for ticks in which no rule fired before either

    def fill_gaps(self) -> Policy:
        """Add fallbacks until every tick that needs an action has a safe one, and return the guarded policy.

        Raises `UnsupportedError` if no action is safe for some input.
        """
        policy = self._build_policy()
        while gaps := self._find_gaps(policy):
            for point in gaps:
                self._add_fallback(point)
            extended = self._build_policy()
            if extended == policy:
                raise UnsupportedError("no repair was found: a rule is still left without a safe action")
            policy = extended
        return policy

    def _find_gaps(self, policy: Policy) -> list[Point]:
        """Return inputs on which no rule fires, where that is unsafe, or is new and no default can fill in."""
        acted_before = Not(ActionIs(NO_ACTION))
        needs_a_rule = lower_condition(self._original, all_of([acted_before, self._default_cannot_fill_in()]))
        fired_before = _with_one_action(self._original_program)
        fires_now = _with_one_action(lower(policy))
        comparison = Comparison(fired_before, fires_now, self._timeout, keeping=needs_a_rule)
        if corners := list(comparison.differences_at_corners()):
            return corners
        return [*OneTickSearch(policy, self._timeout).find_all(self._broken), *comparison.differences()]

    def _default_cannot_fill_in(self) -> Condition:
        """Return the test that a rule must not be left to the default, which is taken even if forbidden or unsafe."""
        default = self._guards.policy.default
        if default is None or default != self._preferred:
            return TRUE
        return any_of([Not(IsAllowed(default)), Specializer(self._original).specialize(self._broken, default, True)])

    def _add_fallback(self, point: Point) -> None:
        """Make sure that the rule which used to fire on this input has a fallback that is safe there."""
        safe = self._safe_actions.at(point)
        if not safe:
            raise self._safe_actions.error_at(point)
        status, _, rule, _ = stateless_tick(self._original_interpreter, point)
        shares: tuple[float, ...] = ()
        if rule == NO_RULE:
            fallbacks = self._fallbacks_by_status.setdefault(status, [])
        else:
            fallbacks = self._fallbacks_by_rule.setdefault(rule, [] if self._preferred is None else [self._preferred])
            notes = self._leaves[rule].notes
            shares = notes.shares if notes else ()

        def rank(action: int) -> tuple[bool, float, int]:
            share = shares[action] if action < len(shares) else 0.0
            return action != self._preferred, -share, action

        if set(safe).isdisjoint(fallbacks):
            fallbacks.append(min(safe, key=rank))
            fallbacks.sort(key=rank)

    def _build_policy(self) -> Policy:
        """Return the guarded policy, with the fallbacks found so far."""
        guards = self._guards
        policy = guards.policy
        numbered = enumerate(self._leaves, -len(self._leaves))
        new_leaves = (guards.guard_leaf(leaf, self._fallbacks_by_rule.get(rule, ())) for rule, leaf in numbered)
        root = with_leaves(policy.root, new_leaves)
        default = NO_ACTION if policy.default is None else policy.default
        for status in sorted(self._fallbacks_by_status, key=lambda status: status != SUCCESS):
            default_is_unsafe = Specializer(policy).specialize(self._broken, default, True)
            instead_of_default = When(default_is_unsafe, guards.first_safe(self._fallbacks_by_status[status]))
            root = with_last_rule(root, status, instead_of_default)
        return replace(policy, root=root)


def _with_one_action(program: Program) -> Program:
    """Return the program with all actions made one and with no default, so that it only tells whether a rule fires."""
    code = [
        instruction._replace(action=0) if isinstance(instruction, Emit | Offer) else instruction
        for instruction in program.code
    ]
    return replace(program, code=code, default=NO_ACTION)
