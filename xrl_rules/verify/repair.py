"""`repair`: forbid just the actions that break a property, and see that a rule still has one to give."""

from dataclasses import replace

from xrl_rules.errors import UnsupportedError, XrlError, did_you_mean
from xrl_rules.ir import conditions as c
from xrl_rules.ir.claims import reached_atoms, somewhere, violation
from xrl_rules.ir.conditions import Test, all_of, any_of
from xrl_rules.ir.given import Given
from xrl_rules.ir.nodes import Act, Choose, Leaf, Node, Option, Prefer, Selector, leaves, with_leaves
from xrl_rules.ir.policy import Forbid, Label, Policy, Property, Spec, require_policy
from xrl_rules.ir.timing import require_stateless, spans_ticks
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.reader import read_spec
from xrl_rules.language.spelling import label_text
from xrl_rules.lowering.lower import lower, lower_test
from xrl_rules.lowering.program import NO_RULE, SUCCESS, Emit, Offer, Program
from xrl_rules.runner.machine import Machine
from xrl_rules.verify.comparison import Comparison
from xrl_rules.verify.properties import TIMEOUT, decide
from xrl_rules.verify.results import Undecided, inputs_text
from xrl_rules.verify.search import Search
from xrl_rules.verify.witness import Point, named, notable, plainest, replay


def repair(
    policy: Policy, spec: str | None = None, *, default: Label | None = None, timeout: float = TIMEOUT
) -> Policy:
    """The policy with the least change that makes every property hold, and carrying that spec, proved.

    It acts as before wherever it gave a safe action. A rule that is left without an action gets its next-best safe
    one, unless a default, its own or `default`, is safe there. Raises an error, with the input, where no action is
    safe.
    """
    require_policy(policy)
    require_stateless(policy, "repair")
    if spec is not None:
        policy = read_spec(replace(policy, spec=Spec()), spec, "<spec>")
    claims, assumed = policy.spec.properties, all_of(policy.spec.assumptions)
    if any(claim.mode == "eventually" for claim in claims) or spans_ticks(policy, [assumed, *map(violation, claims)]):
        raise UnsupportedError("repair takes properties of one tick")
    require_missing_tests(policy)
    try:
        search = Search(policy, timeout)
        forbids = [forbid for claim in claims for forbid in _forbids(search, claim, assumed)]
        guarded = replace(policy, forbids=(*policy.forbids, *dict.fromkeys(forbids)), default=_default(policy, default))
        broken = all_of([assumed, any_of(map(violation, claims))])
        repaired = _Filling(search, guarded, broken).filled()
        for at in reversed(range(len(policy.forbids), len(repaired.forbids))):  # drop those that never come into play
            fewer = replace(repaired, forbids=repaired.forbids[:at] + repaired.forbids[at + 1 :])
            repaired = fewer if Search(fewer, timeout).find(broken) is None else repaired
    except Undecided as error:
        raise UnsupportedError(f"cannot repair it: {error}") from None
    for result in decide(repaired, timeout=timeout):
        if not result:
            raise UnsupportedError(f"no repair was found: {result.summary()}")
    return repaired


def _default(policy: Policy, label: Label | None) -> int | None:
    texts = [label_text(action) for action in policy.actions]
    if label is None or label_text(label) in texts:
        return policy.default if label is None else texts.index(label_text(label))
    raise XrlError(f"the default {label_text(label)} is not an action; {did_you_mean(str(label), texts)}".strip("; "))


def _forbids(search: Search, claim: Property, assumed: Test) -> list[Forbid]:
    """One for each action, or one for a whole group where the property is so written.

    An action that the policy never gives counts too, as it may take the place of a forbidden one.
    """
    policy, broken = search.policy, claim.test if claim.mode == "never" else c.Not(claim.test)
    if any(isinstance(atom, c.IsAllowed) for atom in reached_atoms(policy, [assumed, broken])):
        if search.find(all_of([assumed, violation(claim)])) is None:
            return []
        raise UnsupportedError("a forbid cannot repair a property that tests what is allowed")
    given = Given(policy)
    if len(claim.forall) == 1 and c.ActionIs((each := claim.forall[0]).variable) in c.conjuncts(broken):
        return [Forbid(each, all_of([assumed, given.test(broken, each.variable, True)]))]
    return [
        Forbid(action, all_of([assumed, given.test(somewhere(claim.forall, broken), action, True)]))
        for action in range(len(policy.actions))
    ]


class _Filling:
    """Gives further actions to the rules that the new forbids leave without one, until none is."""

    def __init__(self, before: Search, guarded: Policy, broken: Test) -> None:
        self.before, self.guarded, self.broken = before, guarded, broken
        self.breaks = Machine(lower_test(guarded, broken))
        self.leaves = leaves(guarded.root)
        self.further: dict[int, list[int]] = {}  # by rule, counted from the end; NO_RULE is after the whole tree

    def filled(self) -> Policy:
        while True:
            policy = self._built()
            found = [(replay(self.before.machine, point).rule, point) for point in self._gaps(policy)]
            if not found:
                return policy
            known = sum(map(len, self.further.values()))
            for rule, point in found:
                self._fill(rule, point)
            if sum(map(len, self.further.values())) == known:
                raise UnsupportedError(
                    "no repair was found: the tree can succeed without an action, and that is not safe"
                )

    def _gaps(self, policy: Policy) -> list[Point]:
        """Inputs on which nothing is emitted, and that is unsafe or, without a default to take, is new."""
        timeout = self.before.timeout
        unsafe = Search(policy, timeout).find_all(self.broken)
        if policy.default is not None:
            return list(unsafe)
        then, now = (_only_whether(lower(side)) for side in (self.before.policy, policy))
        machine, changed = Machine(now), Comparison(then, now, timeout).points()
        return [*unsafe, *(point for point in changed if replay(machine, point).rule == NO_RULE)]

    def _fill(self, rule: int, point: Point) -> None:
        policy, listed = self.guarded, self.further.setdefault(rule, [])
        leaf = None if rule == NO_RULE else self.leaves[rule]
        shares = leaf.notes.shares if leaf and leaf.notes else ()
        ranked = sorted(range(len(policy.actions)), key=lambda a: (-sum(shares[a : a + 1]), a != policy.default))
        safe = [action for action in ranked if self._safe(action, point)]
        if not safe:
            point = plainest(policy.features, point, lambda other: not any(self._safe(a, other) for a in ranked))
            shown = inputs_text(named(policy.features, point), notable(policy.features, point, set()))
            raise UnsupportedError(f"no action is safe for {shown}")
        listed += [] if set(safe) & set(listed) else safe[:1]
        listed.sort(key=ranked.index)

    def _safe(self, action: int, point: Point) -> bool:
        allowed = Machine(lower_test(self.guarded, c.IsAllowed(action)))
        return replay(allowed, [*point, action]).status == SUCCESS != replay(self.breaks, [*point, action]).status

    def _built(self) -> Policy:
        extended = (_extended(leaf, self.further.get(at - len(self.leaves), [])) for at, leaf in enumerate(self.leaves))
        root = with_leaves(self.guarded.root, extended)
        last = self.further.get(NO_RULE)
        return replace(self.guarded, root=Selector((root, Prefer(tuple(map(Option, last))))) if last else root)


def _extended(leaf: Leaf, further: list[int]) -> Node:
    options = tuple(map(Option, further))
    if not further:
        return leaf
    if isinstance(leaf, Choose):
        return Selector((leaf, Prefer(options)))
    return Prefer(((Option(leaf.action),) if isinstance(leaf, Act) else leaf.options) + options, leaf.notes)


def _only_whether(program: Program) -> Program:
    """The program with all actions made one, so that it differs from another only in whether it gives any."""
    return replace(
        program, code=[step._replace(action=0) if isinstance(step, Emit | Offer) else step for step in program.code]
    )
