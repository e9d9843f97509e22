"""What a property asks, as tests."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from xrl_rules.analysis.size import own_tests
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import ActionRef, Condition, Each, Ref
from xrl_rules.ir.nodes import Assignment, Choose, Prefer, descendants, parts_of, statements
from xrl_rules.ir.policy import Policy, Property, Spec, indexed

Scope = tuple[Each, ...]
Ranges = dict[str, tuple[int, ...]]


def violation(claim: Property) -> Condition:
    """The test that holds in just those ticks that break the property."""
    return somewhere(claim.forall, claim.test if claim.mode == "never" else c.Not(claim.test))


def broken_by(specs: Iterable[Spec]) -> Condition:
    """The test that holds in just those ticks that meet the assumptions of a spec and break one of its properties."""
    return c.any_of(c.all_of([*spec.assumptions, c.any_of(map(violation, spec.properties))]) for spec in specs)


def somewhere(scope: Scope, test: Condition) -> Condition:
    """The test holds for some value of the variables."""
    for each in reversed(scope):
        test = c.Quantified("exists", each, test)
    return test


def premises(test: Condition, scope: Scope = ()) -> Iterator[Condition]:
    """The premise of each `implies` as written, for some value of its variables."""
    match test:
        case c.Implies(premise, conclusion):
            yield somewhere(scope, premise)
            yield from premises(conclusion, scope)
        case c.And(operands) | c.Or(operands):
            for operand in operands:
                yield from premises(operand, scope)
        case c.Not(operand):
            yield from premises(operand, scope)
        case c.Quantified(_, each, body):
            yield from premises(body, (*scope, each))


def closed_tests(policy: Policy) -> Iterator[Condition]:
    """The tests of the tree and the forbids, each with the variable of its option or forbid bound."""
    targeted = [(forbid.action, forbid.test) for forbid in policy.forbids]
    for node in descendants(policy.root):
        if isinstance(node, Choose | Prefer):
            targeted += ((option.action, option.where) for option in node.options)
        else:
            yield from own_tests(node)
    yield from (somewhere((target,) if isinstance(target, Each) else (), test) for target, test in targeted)


def reached_atoms(policy: Policy, tests: Iterable[Condition]) -> list[c.Atom]:
    """The atoms of the tests, and of the defines that they use."""
    found = [atom for test in tests for atom in c.atoms(test)]
    used = {atom.name for atom in found if isinstance(atom, c.Use)}
    for define in reversed(policy.defines):
        if define.name in used:
            found += (inner := list(c.atoms(define.test)))
            used.update(atom.name for atom in inner if isinstance(atom, c.Use))
    return found


class Mentions:
    """The features that tests compare, those that they test for being missing, and the actions that they name."""

    def __init__(self, policy: Policy, tests: Iterable[Condition]) -> None:
        self.compared: set[str] = set()
        self.tested_missing: set[str] = set()
        self.actions: set[int] = set()
        self._policy = policy
        self._defines = {define.name: define for define in policy.defines}
        self._seen: set[tuple[str, tuple[int, ...]]] = set()
        for test in tests:
            self._collect(test, {})

    @property
    def features(self) -> set[str]:
        return self.compared | self.tested_missing

    def _collect(self, test: Condition, ranges: Ranges) -> None:
        match test:
            case c.And(operands) | c.Or(operands):
                for operand in operands:
                    self._collect(operand, ranges)
            case c.Not(operand) | c.Require(operand):
                self._collect(operand, ranges)
            case c.Implies(premise, conclusion):
                self._collect(c.And((premise, conclusion)), ranges)
            case c.Past(_, operand, lasting):
                self._collect(c.And((operand, lasting)), ranges)
            case c.Quantified(_, each, body):
                self._collect(body, {**ranges, each.variable: self._policy.members(each)})
            case c.Use(name, argument):
                define, actions = self._defines[name], () if argument is None else _actions(argument, ranges)
                if (name, actions) not in self._seen:
                    self._seen.add((name, actions))
                    self._collect(define.test, {define.each.variable: actions} if define.each else {})
            case c.Compare(ref) | c.Flag(ref):
                self.compared.update(self._names(ref, ranges))
            case c.Linear(left, _, right):
                refs = (ref for _, ref in left.parts + right.parts if ref)
                self.compared.update(name for ref in refs for name in self._names(ref, ranges))
            case c.IsMissing(ref):
                self.tested_missing.update(self._names(ref, ranges))
            case c.ActionIs(action):
                self.actions.update(_actions(action, ranges))

    def _names(self, ref: Ref, ranges: Ranges) -> list[str]:
        if ref.variable is None:
            return [ref.name]
        return [indexed(ref.name, self._policy.actions[action]) for action in ranges[ref.variable]]


def _actions(action: ActionRef, ranges: Ranges) -> tuple[int, ...]:
    return ranges[action] if isinstance(action, str) else (action,)


def trimmed(policy: Policy) -> Policy:
    """The policy without the defines and features that neither it nor its spec uses. Indexed features go together."""
    spec = policy.spec
    measures = (c.Linear(claim.measure, "<", claim.measure) for claim in spec.properties if claim.measure)
    tests = [*closed_tests(policy), *spec.assumptions, *map(violation, spec.properties), *measures]
    used = {atom.name for atom in reached_atoms(policy, tests) if isinstance(atom, c.Use)}
    written = set()
    for statement in (statement for node in descendants(policy.root) for statement in statements(node)):
        if isinstance(statement, Assignment):
            written.add(statement.target)
            tests += (c.Linear(term, "<", term) for term in parts_of(statement.value) if isinstance(term, c.Sum))
    families = {name.partition("[")[0] for name in Mentions(policy, tests).features | written}
    defines = tuple(define for define in policy.defines if define.name in used)
    features = tuple(feature for feature in policy.features if feature.name.partition("[")[0] in families)
    return replace(policy, defines=defines, features=features)
