"""The hash that ties an export, a report and a proof to one policy."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256

from xrl_rules.analysis.usage import closed_tests, reached_atoms
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir import conditions as c
from xrl_rules.ir.nodes import leaves, with_leaves
from xrl_rules.ir.policy import Policy, Spec, require_policy
from xrl_rules.language.printer import policy_text
from xrl_rules.language.spelling import STAMP


@collector_paused()
def policy_hash(policy: Policy) -> str:
    """The SHA-256 of the policy's canonical text, in hexadecimal.

    What cannot change a tick is left out: the policy's name, its spec, the defines and groups that no tick uses, the
    notes on its leaves, and the dialect and node models of an XML file. Equivalent policies that are written
    differently have different hashes.
    """
    require_policy(policy)
    root = with_leaves(policy.root, (replace(leaf, notes=None) if leaf.notes else leaf for leaf in leaves(policy.root)))
    bare = replace(policy, root=root, name=None, spec=Spec(), dialect=None, models=())
    return sha256(policy_text(_without_unused(bare)).encode()).hexdigest()


def _without_unused(policy: Policy) -> Policy:
    """A spec brings defines and groups of its own."""
    if not (policy.defines or policy.groups):
        return policy
    tests = list(closed_tests(policy))
    used = {atom.name for atom in reached_atoms(policy, tests) if isinstance(atom, c.Use)}
    defines = tuple(define for define in policy.defines if define.name in used)
    ranged = {*_groups(tests + [define.test for define in defines]), *(d.each.group for d in defines if d.each)}
    return replace(policy, defines=defines, groups=tuple(group for group in policy.groups if group.name in ranged))


def _groups(pending: list[c.Condition]) -> Iterator[str]:
    while pending:
        match pending.pop():
            case c.And(operands) | c.Or(operands):
                pending += operands
            case c.Not(operand) | c.Require(operand):
                pending.append(operand)
            case c.Implies(premise, conclusion):
                pending += (premise, conclusion)
            case c.Quantified(_, each, body):
                pending.append(body)
                yield each.group


def stamp(policy: Policy) -> str:
    """The words that an export carries in a comment, if it has no constant for the hash."""
    return f"{STAMP} {policy_hash(policy)}"


def stamped(text: str, policy: Policy) -> str:
    """Policy text with the stamp below its first line, which gives the version of the format."""
    return text.replace("\n", f"\n# {stamp(policy)}\n", 1)
