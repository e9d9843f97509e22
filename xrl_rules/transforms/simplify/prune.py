"""The general pass: try the policy without each test and each rule, and keep what is proved equivalent."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from xrl_rules.analysis.size import written_conditions
from xrl_rules.analysis.usage import reachable_atoms
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import (
    FALSE,
    TRUE,
    And,
    Condition,
    Constant,
    Implies,
    IsAllowed,
    Not,
    Or,
    Quantified,
    Use,
    all_of,
    any_of,
    atoms,
    negation,
)
from xrl_rules.ir.nodes import FAIL, Act, Check, Choose, If, Node, Prefer, Selector, Sequence, When
from xrl_rules.ir.policy import Policy
from xrl_rules.language.spelling import name_text
from xrl_rules.lowering.stateless import lower, lower_condition
from xrl_rules.transforms.simplify.tidy import tidy
from xrl_rules.verification.engines.comparison import Comparison

TIMEOUT = 10.0  # seconds for each proof; a change that is not proved by then is not made
SHORT_TIMEOUT = 0.25  # seconds for each proof once one has been left undecided


def prune(policy: Policy, timeout: float) -> Policy:
    """Return an equivalent policy from which no single test, rule, option, forbid or define can be dropped.

    No proof takes longer than `timeout` seconds.
    """
    prover = _Prover(min(timeout, TIMEOUT))
    whole_tree = _Context(embed=lambda node: node, guard=(), outer=())
    while True:
        root = _TreePruner(policy, prover).prune_node(policy.root, whole_tree)
        smaller = _prune_declarations(tidy(replace(policy, root=root)), prover)
        if smaller == policy:
            return smaller
        policy = smaller


class _Prover:
    """Proves changes harmless. Arithmetic that defeats one proof defeats many, so later ones get little time."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout

    def proves_equivalent(self, first: Policy, second: Policy, within: Condition = TRUE) -> bool:
        """Return whether the policies are proved to act alike on the inputs where the test `within` holds."""
        comparison = Comparison(lower(first), lower(second), self._timeout, statuses=True)
        try:
            return next(comparison.differences(lower_condition(first, within)), None) is None
        except Undecided:
            self._timeout = min(self._timeout, SHORT_TIMEOUT)
            return False


class _Context(NamedTuple):
    """Enough of the policy around a node to judge a change to it. The other arms of an `if` play no part."""

    embed: Callable[[Node], Node]  # puts a node into the enclosing selectors and sequences
    guard: tuple[Condition, ...]  # the tests on the way from the nearest of those
    outer: tuple[Condition, ...]  # the tests before that

    def root_around(self, node: Node) -> Node:
        """Return a whole tree with the node in this place."""
        return self.embed(When(all_of(self.guard), node))

    def under(self, test: Condition) -> "_Context":
        """Return the context of a child that is reached only where the test holds."""
        return self._replace(guard=(*self.guard, test))


class _TreePruner:
    """Prunes a policy's tree from the root down. Each method returns what is left of its part of the tree."""

    def __init__(self, policy: Policy, prover: _Prover) -> None:
        self._policy = policy
        self._prover = prover

    def prune_node(self, node: Node, context: _Context) -> Node:
        if node == FAIL or self._can_replace(node, FAIL, context):
            return FAIL
        match node:
            case Act():
                return node
            case Check(test):
                return Check(self._prune_test(test, Check, context))
            case When(test, child):
                test = self._prune_test(test, partial(When, child=child), context)
                return When(test, self.prune_node(child, context.under(test)))
            case If():
                return self._prune_chain(node, context)
            case Choose() | Prefer():
                return self._prune_options(node, context)
        assert isinstance(node, Selector | Sequence)
        return self._prune_children(node, context)

    def _can_replace(self, old: Node, new: Node, context: _Context, where: Condition = TRUE) -> bool:
        """Return whether the new node is proved to act as the old one in this place, on inputs that meet `where`."""
        before = replace(self._policy, root=context.root_around(old))
        after = replace(self._policy, root=context.root_around(new))
        return self._prover.proves_equivalent(before, after, all_of([where, *context.outer, *context.guard]))

    def _prune_test(self, test: Condition, build_node: Callable[[Condition], Node], context: _Context) -> Condition:
        """Drop atoms from a test for as long as the node that is built on it acts the same."""
        for shorter in _without_one_atom(test):
            tests_differ = any_of([all_of([test, negation(shorter)]), all_of([shorter, negation(test)])])
            if self._can_replace(build_node(test), build_node(shorter), context, where=tests_differ):
                return self._prune_test(shorter, build_node, context)
        return test

    def _prune_children(self, node: Selector | Sequence, context: _Context) -> Node:
        children = list(node.children)

        def embed_at(at: int, child: Node) -> Node:
            return context.root_around(replace(node, children=(*children[:at], child, *children[at + 1 :])))

        for at, child in enumerate(node.children):
            inside = _Context(embed=partial(embed_at, at), guard=(), outer=context.outer + context.guard)
            children[at] = self.prune_node(child, inside)
        return replace(node, children=tuple(children))

    def _prune_chain(self, node: If, context: _Context) -> Node:
        def chain_from(at: int, test: Condition) -> Node:
            return If((When(test, node.arms[at].child), *node.arms[at + 1 :]), node.otherwise)

        arms = []
        for at, arm in enumerate(node.arms):
            test = self._prune_test(arm.test, partial(chain_from, at), context)
            arms.append(When(test, self.prune_node(arm.child, context.under(test))))
            context = context.under(negation(test))
        otherwise = None if node.otherwise is None else self.prune_node(node.otherwise, context)
        return If(tuple(arms), otherwise)

    def _prune_options(self, leaf: Choose | Prefer, context: _Context) -> Node:
        """Shorten the options' tests. An option that can go gets `where false`, which `tidy` removes."""
        for at, option in enumerate(leaf.options):
            if option.where == FALSE:
                continue
            for where in (FALSE, *_without_one_atom(option.where)):
                options = (*leaf.options[:at], replace(option, where=where), *leaf.options[at + 1 :])
                smaller = replace(leaf, options=options)
                if self._can_replace(leaf, smaller, context):
                    return self._prune_options(smaller, context)
        return leaf


def _without_one_atom(test: Condition) -> Iterator[Condition]:
    """Yield each version of the test with one atom taken as true, or as false."""
    match test:
        case And(operands) | Or(operands):
            join = all_of if isinstance(test, And) else any_of
            versions = (
                join([*operands[:at], shorter, *operands[at + 1 :]])
                for at, operand in enumerate(operands)
                for shorter in _without_one_atom(operand)
            )
            yield from dict.fromkeys(versions)
        case Not(operand):
            yield from map(negation, _without_one_atom(operand))
        case Implies(premise, conclusion):
            yield from _without_one_atom(Or((negation(premise), conclusion)))
        case Quantified():
            for body in _without_one_atom(test.body):
                yield body if isinstance(body, Constant) else replace(test, body=body)
        case Constant():
            pass
        case _:
            yield from (FALSE, TRUE)


def _prune_declarations(policy: Policy, prover: _Prover) -> Policy:
    """Shorten or drop forbids and defines, one change at a time, for as long as the policy stays equivalent."""
    while True:
        equivalent = (other for other in _with_shorter_declaration(policy) if prover.proves_equivalent(policy, other))
        smaller = next(equivalent, None)
        if smaller is None:
            return policy
        policy = smaller


def _with_shorter_declaration(policy: Policy) -> Iterator[Policy]:
    """Yield the policy with one forbid or define shortened or dropped. What the spec relies on stays as it is."""
    relied_on = reachable_atoms(policy, policy.spec.conditions)
    if any(isinstance(atom, IsAllowed) for atom in relied_on):
        relied_on += reachable_atoms(policy, [forbid.test for forbid in policy.forbids])
    else:
        yield from _with_shorter_forbid(policy)
    yield from _with_shorter_define(policy, protected={atom.name for atom in relied_on if isinstance(atom, Use)})


def _with_shorter_forbid(policy: Policy) -> Iterator[Policy]:
    for at, forbid in enumerate(policy.forbids):
        for shorter in (FALSE, *_without_one_atom(forbid.test)):
            kept = () if shorter == FALSE else (replace(forbid, test=shorter),)
            yield replace(policy, forbids=(*policy.forbids[:at], *kept, *policy.forbids[at + 1 :]))


def _with_shorter_define(policy: Policy, protected: set[str]) -> Iterator[Policy]:
    used = {atom.name for test in written_conditions(policy) for atom in atoms(test) if isinstance(atom, Use)}
    unused_subtrees = "\n".join(policy.remarks.unused_subtrees)  # kept as text, and must work again once they are used
    for at, define in enumerate(policy.defines):
        if define.name in protected or name_text(define.name) in unused_subtrees:
            continue
        earlier = policy.defines[:at]
        later = policy.defines[at + 1 :]
        if define.name in used:
            for shorter in _without_one_atom(define.test):
                yield replace(policy, defines=(*earlier, replace(define, test=shorter), *later))
        else:
            yield replace(policy, defines=(*earlier, *later))
