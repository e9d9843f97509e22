"""Lowering two policies to programs that can be compared, with features matched by name and actions by label."""

from dataclasses import replace

from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import cut32
from xrl_rules.ir.policy import Policy, label_key
from xrl_rules.language.printer import domain_text
from xrl_rules.lowering.program import (
    NOWHERE,
    Emit,
    Instruction,
    Less,
    Offer,
    Program,
    Split,
    Term,
    features_of,
    map_parts,
)
from xrl_rules.lowering.stateless import lower
from xrl_rules.runner.interpreter import accepted

# Of a feature's two types, the earlier one here describes the inputs that both accept. Float32 is last, because a
# float32 feature accepts any float64 and then rounds it.
_TYPE_PRECEDENCE = (FeatureType.ENUM, FeatureType.BOOL, FeatureType.INT, FeatureType.FLOAT64, FeatureType.FLOAT32)


def align_programs(first: Policy, second: Policy) -> tuple[Program, Program]:
    """Lower two policies to programs with the same features and the same numbering of actions.

    The programs have every feature of either policy, limited to the values that both accept. Raises
    `UnsupportedError` if a feature's two declarations cannot be compared.
    """
    first_labels = [label_key(label) for label in first.actions]
    second_labels = [label_key(label) for label in second.actions]
    if first.features == second.features and first_labels == second_labels:
        return lower(first), lower(second)
    by_name = {feature.name: feature for feature in first.features}
    for feature in second.features:
        by_name[feature.name] = _common_domain(by_name.get(feature.name, feature), feature)
    features = tuple(by_name.values())
    numbers = {label: number for number, label in enumerate(dict.fromkeys(first_labels + second_labels))}
    first_program = _renumber(lower(first), features, [numbers[label] for label in first_labels])
    second_program = _renumber(lower(second), features, [numbers[label] for label in second_labels])
    return first_program, second_program


def _common_domain(first: Feature, second: Feature) -> Feature:
    """Return a feature with the values that both accept. If only one rounds to float32, they are unrounded values."""
    if first == second:
        return first
    kind = min(first.kind, second.kind, key=_TYPE_PRECEDENCE.index)
    missing = first.missing and second.missing
    common = Feature(first.name, kind, missing=missing, members=first.members or second.members)
    ranges = [(side.least, side.most) if side.kind is kind else accepted(side) for side in (first, second)]
    low = -common.floor(-max(least for least, _ in ranges))  # rounds up
    high = common.floor(min(most for _, most in ranges))
    narrows_bool = kind is FeatureType.BOOL and (low, high) != (0, 1)
    if first.members != second.members or low > high or narrows_bool:
        raise UnsupportedError(f"cannot compare '{first.name}': it is {domain_text(first)}, and {domain_text(second)}")
    if kind in (FeatureType.BOOL, FeatureType.ENUM):
        return common
    return replace(common, low=low, high=high)


def _renumber(program: Program, features: tuple[Feature, ...], actions: list[int]) -> Program:
    """Return the program over the common features, with `actions[old]` in place of each action number."""
    position_by_name = {feature.name: at for at, feature in enumerate(features)}
    positions = [position_by_name[feature.name] for feature in program.features]
    no_longer_rounded = {
        at
        for at, old in enumerate(program.features)
        if old.kind is FeatureType.FLOAT32 and features[positions[at]].kind is not FeatureType.FLOAT32
    }

    def renumber_sum(term: Term) -> Term:
        names = [program.features[at].name for at in features_of(term) if at in no_longer_rounded]
        if names:
            raise UnsupportedError(f"cannot compare '{names[0]}': only one policy rounds it to float32 in a sum")
        return map_parts(term, float, positions.__getitem__)

    def renumber(instruction: Instruction) -> Instruction:
        match instruction:
            case Split(at, threshold, low, high, missing):
                feature = features[positions[at]]
                if at in no_longer_rounded:
                    threshold = cut32(threshold)
                missing = missing if feature.missing else NOWHERE
                return Split(positions[at], feature.floor(threshold), low, high, missing)
            case Less(left, right):
                return instruction._replace(left=renumber_sum(left), right=renumber_sum(right))
            case Emit() | Offer():
                return instruction._replace(action=actions[instruction.action])
        return instruction

    default = NO_ACTION if program.default == NO_ACTION else actions[program.default]
    return Program(features, [renumber(instruction) for instruction in program.code], program.entry, default)
