"""What conditions ask and use: the violation of a property, the premises of a condition, and its free variables."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from xrl_rules.analysis.size import own_conditions
from xrl_rules.ir import conditions
from xrl_rules.ir.conditions import ActionRef, Atom, Condition, Each, Let, Ref, Sum, Use, all_of, any_of, atoms
from xrl_rules.ir.nodes import Assignment, Choose, Node, Prefer, descendants, parts_of, statements
from xrl_rules.ir.policy import Policy, Property, Spec, indexed_name
from xrl_rules.ir.terms import lets_in, mentions, terms_in

_Ranges = dict[str, tuple[int, ...]]
"""The actions that each bound variable ranges over."""


def violation(claim: Property) -> Condition:
    """The condition that holds in exactly those ticks that break an `always` or a `never` property.

    For any other property, it holds where the goal does not although it is asked for, and so reads all that that reads.
    """
    bad = claim.test if claim.mode == "never" else conditions.Not(claim.test)
    if claim.trigger is not None:
        bad = conditions.And((claim.trigger, bad))
    return exists_over(claim.forall, bad)


def violation_of_specs(specs: Iterable[Spec]) -> Condition:
    """The condition that holds in the ticks that meet the assumptions of a spec and break one of its properties."""
    return any_of(all_of([*spec.assumptions, any_of(map(violation, spec.properties))]) for spec in specs)


def exists_over(scope: tuple[Each, ...], condition: Condition) -> Condition:
    """The condition with an `exists` in front for each variable of `scope`: it holds for some choice of actions."""
    for each in reversed(scope):
        condition = conditions.Quantified("exists", each, condition)
    return condition


def premises(condition: Condition, scope: tuple[Each, ...] = ()) -> Iterator[Condition]:
    """The left side of each `implies` in a condition, with an `exists` in front for each variable that is bound there.

    `scope` has the variables that are bound outside the condition. Defines are not looked into.
    """
    match condition:
        case conditions.Implies(premise, conclusion):
            yield exists_over(scope, premise)
            yield from premises(conclusion, scope)
        case conditions.And(operands) | conditions.Or(operands):
            for operand in operands:
                yield from premises(operand, scope)
        case conditions.Not(operand):
            yield from premises(operand, scope)
        case conditions.Quantified(_, each, body):
            yield from premises(body, (*scope, each))


def closed_conditions(policy: Policy) -> Iterator[Condition]:
    """The conditions of the tree and the forbids. Where one is about `d in moves`, an `exists` binds the variable."""
    targeted = [(forbid.action, forbid.test) for forbid in policy.forbids]
    for node in descendants(policy.root):
        if isinstance(node, Choose | Prefer):
            targeted += [(option.action, option.where) for option in node.options]
        else:
            yield from own_conditions(node)
    for target, condition in targeted:
        yield exists_over((target,), condition) if isinstance(target, Each) else condition


def reachable_atoms(policy: Policy, tests: Iterable[Condition]) -> list[Atom]:
    """The atoms of the conditions, followed by those of every define and let that they use, directly or not."""
    found = [atom for condition in tests for atom in atoms(condition)]
    has_cases = any(let.cases for let in policy.lets)
    if not (policy.defines or has_cases):
        return found
    unvisited = {define.name: [define.test] for define in policy.defines}
    unvisited |= {let.name: [case.test for case in let.cases] for let in policy.lets}
    for atom in found:  # the list grows on the way
        if isinstance(atom, Use):
            names = [atom.name]
        elif has_cases and isinstance(atom, conditions.Linear):
            names = [let.name for let in lets_in([atom.left, atom.right])]
        else:
            continue
        found += [inner for name in names for test in unvisited.pop(name, ()) for inner in atoms(test)]
    return found


def used_lets(policy: Policy, tests: Iterable[Condition], terms: Iterable[Sum]) -> tuple[Let, ...]:
    """Those of the policy's lets that the conditions or the terms use, directly or not."""
    if not policy.lets:
        return ()
    used = {let.name for let in lets_in([*terms, *terms_in(reachable_atoms(policy, tests))])}
    return tuple(let for let in policy.lets if let.name in used)


def assignments(root: Node) -> list[Assignment]:
    """Every assignment in a node and in the nodes below it."""
    return [step for node in descendants(root) for step in statements(node) if isinstance(step, Assignment)]


def assigned_terms(root: Node) -> list[Sum]:
    """Every term that a node, or a node below it, assigns to a key or a variable."""
    return [value for step in assignments(root) for value in parts_of(step.value) if isinstance(value, Sum)]


def _define_names(found: Iterable[Atom]) -> set[str]:
    return {atom.name for atom in found if isinstance(atom, Use)}


class FreeVariables:
    """The free variables of some conditions or terms: the features that they read, directly or through a name.

    `compared` has the names of the features whose value is read, and `tested_missing` those that stand in an
    `is missing`. `actions` has the positions of the actions that the tick's action is compared with.
    """

    def __init__(self, policy: Policy, expressions: Iterable[Condition | Sum]) -> None:
        self.compared: set[str] = set()
        self.tested_missing: set[str] = set()
        self.actions: set[int] = set()
        self._policy = policy
        self._defines = {define.name: define for define in policy.defines}
        self._visited_uses: set[tuple[str, tuple[int, ...]]] = set()
        self._visited_lets: set[str] = set()
        self._collect_all(expressions, {})

    @property
    def features(self) -> set[str]:
        """The names of all the features that are read, in either way."""
        return self.compared | self.tested_missing

    def _collect_all(self, expressions: Iterable[Condition | Sum], ranges: _Ranges) -> None:
        for expression in expressions:
            self._collect(expression, ranges)

    def _collect(self, expression: Condition | Sum, ranges: _Ranges) -> None:
        match expression:
            case conditions.And(operands) | conditions.Or(operands) | conditions.CountComparison(operands=operands):
                self._collect_all(operands, ranges)
            case conditions.Not(operand) | conditions.Require(operand):
                self._collect(operand, ranges)
            case conditions.Implies(first, second) | conditions.Past(_, first, second):
                self._collect_all((first, second), ranges)
            case conditions.Quantified(_, each, body):
                self._collect(body, {**ranges, each.variable: self._policy.members(each)})
            case Use():
                self._collect_define(expression, ranges)
            case conditions.Compare(ref) | conditions.Flag(ref):
                self.compared.update(self._feature_names(ref, ranges))
            case conditions.Linear(left, _, right):
                self._collect_all((left, right), ranges)
            case Sum():
                for mention in mentions(expression):
                    if isinstance(mention, Let):
                        self._collect_let(mention)
                    else:
                        self.compared.update(self._feature_names(mention, ranges))
            case conditions.IsMissing(ref):
                self.tested_missing.update(self._feature_names(ref, ranges))
            case conditions.ActionIs(action):
                self.actions.update(_possible_actions(action, ranges))

    def _collect_define(self, use: Use, ranges: _Ranges) -> None:
        actions = () if use.argument is None else _possible_actions(use.argument, ranges)
        if (use.name, actions) in self._visited_uses:
            return
        self._visited_uses.add((use.name, actions))
        define = self._defines[use.name]
        self._collect(define.test, {define.each.variable: actions} if define.each else {})

    def _collect_let(self, let: Let) -> None:
        if let.name not in self._visited_lets:
            self._visited_lets.add(let.name)
            self._collect_all([*let.values, *(case.test for case in let.cases)], {})

    def _feature_names(self, ref: Ref, ranges: _Ranges) -> list[str]:
        if ref.variable is None:
            return [ref.name]
        return [indexed_name(ref.name, self._policy.actions[action]) for action in ranges[ref.variable]]


def _possible_actions(action: ActionRef, ranges: _Ranges) -> tuple[int, ...]:
    return ranges[action] if isinstance(action, str) else (action,)


def without_unused(policy: Policy) -> Policy:
    """The policy without the defines, lets and features that neither its tree, its forbids nor its spec uses.

    Indexed features such as `blocked[north]` and `blocked[south]` all stay if one of them is used.
    """
    spec = policy.spec
    all_conditions = [*closed_conditions(policy), *spec.assumptions, *map(violation, spec.properties)]
    terms = [claim.measure for claim in spec.properties if claim.measure]
    terms += assigned_terms(policy.root)
    written = {assignment.target for assignment in assignments(policy.root)}

    used_defines = _define_names(reachable_atoms(policy, all_conditions))
    read = FreeVariables(policy, [*all_conditions, *terms]).features
    used_families = {_family(name) for name in read | written}
    defines = tuple(define for define in policy.defines if define.name in used_defines)
    features = tuple(feature for feature in policy.features if _family(feature.name) in used_families)
    return replace(policy, defines=defines, lets=used_lets(policy, all_conditions, terms), features=features)


def _family(name: str) -> str:
    """The name of a feature without its index."""
    return name.partition("[")[0]
