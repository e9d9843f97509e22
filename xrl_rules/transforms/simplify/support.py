"""Carrying the notes on training data, such as a leaf's support, over to the rules of a simplified policy."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from xrl_rules.ir.nodes import Notes, leaves, with_leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import NO_RULE
from xrl_rules.lowering.stateless import lower
from xrl_rules.verification.engines.boxes import NeedsSolver, Walker, whole_domain


def with_support(policy: Policy, original: Policy) -> Policy:
    """Return a simplified policy in which each rule has the total support of the original leaves that it replaces.

    Support is the number of training rows that reached a leaf. If two rules share a leaf's inputs, the notes cannot
    say how its rows divide, and those rules get no notes.
    """
    notes: dict[int, Notes | None] = {}
    if any(leaf.notes and leaf.notes.support is not None for leaf in leaves(original.root)):
        with suppress(NeedsSolver):
            notes = _notes_by_rule(original, policy)
    new_leaves = leaves(policy.root)
    numbered = enumerate(new_leaves, -len(new_leaves))  # a program counts rules from the end
    root = with_leaves(policy.root, (replace(leaf, notes=notes.get(rule)) for rule, leaf in numbered))
    return replace(policy, root=root)


def _notes_by_rule(original: Policy, policy: Policy) -> dict[int, Notes | None]:
    unknown = Notes()
    old_notes = [leaf.notes or unknown for leaf in leaves(original.root)]
    parts_by_rule: defaultdict[int, list[Notes]] = defaultdict(list)
    for old_rule, new_rules in _new_rules_by_old(original, policy).items():
        passes_on_whole = len(new_rules) == 1 and old_rule != NO_RULE
        for rule in new_rules - {NO_RULE}:
            parts_by_rule[rule].append(old_notes[old_rule] if passes_on_whole else unknown)
    return {rule: _add_notes(parts) for rule, parts in parts_by_rule.items()}


def _new_rules_by_old(original: Policy, policy: Policy) -> dict[int, set[int]]:
    """Return, for each rule of the original, the new rules that decide its inputs. Forbids are left out of account."""
    old_program = lower(replace(original, forbids=()))
    new_program = lower(replace(policy, forbids=()))
    walker = Walker(old_program, new_program)
    box = whole_domain(policy.features)
    new_rules: defaultdict[int, set[int]] = defaultdict(set)
    for _, _, old_rule in walker.ends(old_program, box):
        new_rules[old_rule].update(rule for _, _, rule in walker.ends(new_program, box))
    return new_rules


def _add_notes(parts: list[Notes]) -> Notes | None:
    """Return the notes of several leaves taken together, or None if the support of one is not known."""
    if any(part.support is None for part in parts):
        return None
    if len(parts) == 1:
        return parts[0]
    support = sum(part.support or 0 for part in parts)
    # Purity counts rows by their weight, which the notes do not hold, so only full purity adds up.
    return Notes(support, 1.0 if all(part.purity == 1 for part in parts) else None)
