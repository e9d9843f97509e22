"""The hash that ties an export, a report and a proof to one policy."""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256

from xrl_rules.analysis.usage import assigned_terms, closed_conditions, reachable_atoms, used_lets
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.conditions import And, Condition, Implies, Not, Or, Quantified, Require, Use
from xrl_rules.ir.nodes import leaves, with_leaves
from xrl_rules.ir.policy import Policy, Spec, require_policy
from xrl_rules.language.printer import policy_text
from xrl_rules.language.spelling import STAMP


@collector_paused()
def policy_hash(policy: Policy) -> str:
    """Return the SHA-256 of the policy's canonical text, in hexadecimal. Every export and report carries this hash.

    What cannot change a tick is left out: the policy's name, its spec, the defines, lets and groups that no tick uses,
    the notes on its leaves, and the dialect and node models of an XML file. Equivalent policies that are written
    differently have different hashes.

    >>> import xrl_rules as xrl
    >>> from xrl_rules.exporters.fingerprint import policy_hash
    >>> text = "feature gap: int; if gap < 2 { brake } else { cruise }"
    >>> policy_hash(xrl.parse(text)) == policy_hash(xrl.parse("policy follow; " + text))
    True
    >>> policy_hash(xrl.parse(text)) == policy_hash(xrl.parse(text.replace("2", "3")))
    False
    """
    require_policy(policy)
    leaves_without_notes = (replace(leaf, notes=None) if leaf.notes else leaf for leaf in leaves(policy.root))
    root = with_leaves(policy.root, leaves_without_notes)
    bare = replace(policy, root=root, name=None, spec=Spec(), dialect=None, models=())
    text = policy_text(_without_unused_definitions(bare))
    return sha256(text.encode()).hexdigest()


def stamp(policy: Policy) -> str:
    """Return the words, ending in the policy's hash, that an export carries in a comment."""
    return f"{STAMP} {policy_hash(policy)}"


def with_stamp(text: str, policy: Policy) -> str:
    """Return policy text with the hash added as a comment on line 2. Line 1 has to stay the version of the format."""
    return text.replace("\n", f"\n# {stamp(policy)}\n", 1)


def _without_unused_definitions(policy: Policy) -> Policy:
    """Drop the defines, lets and groups that no tick uses, so that those which a spec adds do not change the hash."""
    if not (policy.defines or policy.lets or policy.groups):
        return policy
    tests = list(closed_conditions(policy))
    used_defines = {atom.name for atom in reachable_atoms(policy, tests) if isinstance(atom, Use)}
    defines = tuple(define for define in policy.defines if define.name in used_defines)
    used_groups = _quantified_groups(tests + [define.test for define in defines])
    used_groups.update(define.each.group for define in defines if define.each)
    groups = tuple(group for group in policy.groups if group.name in used_groups)
    lets = used_lets(policy, tests, assigned_terms(policy.root))
    return replace(policy, defines=defines, lets=lets, groups=groups)


def _quantified_groups(tests: Iterable[Condition]) -> set[str]:
    """Return the names of the groups that a `forall` or an `exists` in the tests ranges over."""
    groups = set()
    pending = list(tests)
    while pending:
        match pending.pop():
            case And(operands) | Or(operands):
                pending += operands
            case Not(operand) | Require(operand):
                pending.append(operand)
            case Implies(premise, conclusion):
                pending += (premise, conclusion)
            case Quantified(_, each, body):
                pending.append(body)
                groups.add(each.group)
    return groups
