"""Carrying the training notes over to the rules of a simplified policy."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from xrl_rules.ir.nodes import Notes, leaves, with_leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import NO_RULE
from xrl_rules.lowering.stateless import lower
from xrl_rules.verification.engines.boxes import NeedsSolver, Walker, whole_domain


def with_support(policy: Policy, original: Policy) -> Policy:
    """A rule's support is that of the leaves whose inputs it decides.

    Where it shares a leaf's inputs with another rule, the notes cannot say how the rows divide, and it gets none.
    """
    old = [leaf.notes or Notes() for leaf in leaves(original.root)]
    notes: list[Notes | None] = [None] * len(leaves(policy.root))
    if any(note.support is not None for note in old):
        with suppress(NeedsSolver):
            heirs = _heirs(replace(original, forbids=()), replace(policy, forbids=()))
            sources = defaultdict(list)
            for leaf, rules in heirs.items():
                for rule in rules - {NO_RULE}:
                    sources[rule].append(old[leaf] if len(rules) == 1 and leaf != NO_RULE else Notes())
            for rule, parts in sources.items():
                notes[rule] = _pooled(parts)
    noted = (replace(leaf, notes=note) for leaf, note in zip(leaves(policy.root), notes, strict=True))
    return replace(policy, root=with_leaves(policy.root, noted))


def _heirs(original: Policy, policy: Policy) -> dict[int, set[int]]:
    """For each old rule, the new rules that decide its inputs."""
    first, second = lower(original), lower(policy)
    walker, box = Walker(first, second), whole_domain(policy.features)
    heirs: defaultdict[int, set[int]] = defaultdict(set)
    for _, _, leaf in walker.ends(first, box):
        heirs[leaf].update(rule for _, _, rule in walker.ends(second, box))
    return heirs


def _pooled(parts: list[Notes]) -> Notes | None:
    if len(parts) == 1 and parts[0].support is not None:
        return parts[0]
    if any(part.support is None for part in parts):
        return None
    support = sum(part.support or 0 for part in parts)
    # Purity counts rows by their weight, which the notes do not hold, so only full purity adds up.
    return Notes(support, 1.0 if all(part.purity == 1 for part in parts) else None)
