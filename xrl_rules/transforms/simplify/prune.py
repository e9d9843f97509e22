"""The general pass: try the policy without each test and each rule, and keep what is proved equivalent."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from xrl_rules.analysis.size import written_tests
from xrl_rules.analysis.usage import reached_atoms
from xrl_rules.errors import Undecided
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import FALSE, TRUE, Condition, all_of, any_of, atoms, negation
from xrl_rules.ir.nodes import FAIL, Act, Check, Choose, If, Node, Prefer, Selector, Sequence, When
from xrl_rules.ir.policy import Policy
from xrl_rules.language.spelling import name_text
from xrl_rules.lowering.stateless import lower, lower_test
from xrl_rules.transforms.simplify.tidy import tidied
from xrl_rules.verification.engines.comparison import Comparison

TIMEOUT = 10.0


def pruned(policy: Policy) -> Policy:
    while True:
        before = policy
        policy = replace(policy, root=_Pruning(policy).node(policy.root, _Context(lambda node: node, (), ())))
        policy = tidied(policy)
        while smaller := next((p for p in _without_declared(policy) if _alike(policy, p, TRUE)), None):
            policy = smaller
        if policy == before:
            return policy


def _alike(first: Policy, second: Policy, within: Condition) -> bool:
    comparison = Comparison(lower(first), lower(second), TIMEOUT, statuses=True)
    with suppress(Undecided):
        return next(comparison.points(lower_test(first, within)), None) is None
    return False


class _Context(NamedTuple):
    """Enough of the policy around a node to judge a change to it. The other arms of an `if` play no part."""

    composites: Callable[[Node], Node]  # puts a node into the enclosing selectors and sequences
    guard: tuple[Condition, ...]  # the tests on the way from the nearest of those
    outer: tuple[Condition, ...]  # the tests before that

    def around(self, node: Node) -> Node:
        return self.composites(When(all_of(self.guard), node))

    def given(self, test: Condition) -> "_Context":
        return self._replace(guard=(*self.guard, test))


class _Pruning:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def keeps(self, before: Node, after: Node, context: _Context, focus: Condition = TRUE) -> bool:
        first, second = (replace(self.policy, root=context.around(node)) for node in (before, after))
        return _alike(first, second, all_of([focus, *context.outer, *context.guard]))

    def test(self, test: Condition, node: Callable[[Condition], Node], context: _Context) -> Condition:
        """The least of the test with which the node built on it acts the same."""
        for less in _without_atom(test):
            differ = any_of([all_of([test, negation(less)]), all_of([less, negation(test)])])
            if self.keeps(node(test), node(less), context, differ):
                return self.test(less, node, context) if not isinstance(less, c.Constant) else less
        return test

    def node(self, node: Node, context: _Context) -> Node:
        if node == FAIL or self.keeps(node, FAIL, context):
            return FAIL
        match node:
            case Act():
                return node
            case Check(test):
                return Check(self.test(test, Check, context))
            case When(test, child):
                test = self.test(test, lambda test: When(test, child), context)
                return When(test, self.node(child, context.given(test)))
            case If():
                return self.chain(node, context)
            case Choose() | Prefer():
                return self.options(node, context)
        assert isinstance(node, Selector | Sequence)
        return self.composite(node, context)

    def composite(self, node: Selector | Sequence, context: _Context) -> Node:
        children = list(node.children)
        for at, child in enumerate(node.children):

            def put(new: Node, at: int = at) -> Node:
                return context.around(replace(node, children=(*children[:at], new, *children[at + 1 :])))

            children[at] = self.node(child, _Context(put, (), context.outer + context.guard))
        return replace(node, children=tuple(children))

    def chain(self, node: If, context: _Context) -> Node:
        arms = []
        for at, arm in enumerate(node.arms):

            def rest(test: Condition, at: int = at) -> Node:
                return If((When(test, node.arms[at].child), *node.arms[at + 1 :]), node.otherwise)

            test = self.test(arm.test, rest, context)
            arms.append(When(test, self.node(arm.child, context.given(test))))
            context = context.given(negation(test))
        return If(tuple(arms), node.otherwise and self.node(node.otherwise, context))

    def options(self, leaf: Choose | Prefer, context: _Context) -> Node:
        for at, option in enumerate(leaf.options):
            for where in (FALSE, *_without_atom(option.where)) if option.where != FALSE else ():
                options = (*leaf.options[:at], replace(option, where=where), *leaf.options[at + 1 :])
                if self.keeps(leaf, smaller := replace(leaf, options=options), context):
                    return self.options(smaller, context)
        return leaf


def _without_atom(test: Condition) -> Iterator[Condition]:
    """The test with one atom taken as true, or as false."""
    match test:
        case c.And(operands) | c.Or(operands):
            join = all_of if isinstance(test, c.And) else any_of
            options = (
                join([*operands[:at], less, *operands[at + 1 :]])
                for at, operand in enumerate(operands)
                for less in _without_atom(operand)
            )
            yield from dict.fromkeys(options)
        case c.Not(operand):
            yield from map(negation, _without_atom(operand))
        case c.Implies(premise, conclusion):
            yield from _without_atom(c.Or((negation(premise), conclusion)))
        case c.Quantified():
            bodies = _without_atom(test.body)
            yield from (body if isinstance(body, c.Constant) else replace(test, body=body) for body in bodies)
        case c.Constant():
            pass
        case _:
            yield from (FALSE, TRUE)


def _without_declared(policy: Policy) -> Iterator[Policy]:
    """The policy with less in a `define` or a `forbid`. What the spec relies on stays as it is."""
    spec = reached_atoms(policy, [*policy.spec.assumptions, *(claim.test for claim in policy.spec.properties)])
    if any(isinstance(atom, c.IsAllowed) for atom in spec):
        spec += reached_atoms(policy, [forbid.test for forbid in policy.forbids])
    else:
        for at, forbid in enumerate(policy.forbids):
            for less in (FALSE, *_without_atom(forbid.test)):
                kept = () if less == FALSE else (replace(forbid, test=less),)
                yield replace(policy, forbids=(*policy.forbids[:at], *kept, *policy.forbids[at + 1 :]))
    used = {atom.name for test in written_tests(policy) for atom in atoms(test) if isinstance(atom, c.Use)}
    fixed = {atom.name for atom in spec if isinstance(atom, c.Use)}
    spare = "\n".join(policy.remarks.unused_subtrees)  # kept as text, and to work again once it is used
    for at, define in enumerate(policy.defines):
        if define.name not in fixed and not (spare and name_text(define.name) in spare):
            changes = [(replace(define, test=less),) for less in _without_atom(define.test)]
            for change in changes if define.name in used else [()]:
                yield replace(policy, defines=(*policy.defines[:at], *change, *policy.defines[at + 1 :]))
