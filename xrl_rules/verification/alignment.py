"""Putting two policies on common ground: features by name, and actions by label."""

from dataclasses import replace

from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import cut32
from xrl_rules.ir.policy import Policy, typed
from xrl_rules.language.printer import domain_text
from xrl_rules.lowering.program import NOWHERE, ONE, Emit, Instruction, Less, Offer, Program, Split, Term
from xrl_rules.lowering.stateless import lower
from xrl_rules.runner.interpreter import accepted


def aligned(first: Policy, second: Policy) -> tuple[Program, Program]:
    """Both programs, over every feature of either, on the values that both accept."""
    if first.features == second.features and list(map(typed, first.actions)) == list(map(typed, second.actions)):
        return lower(first), lower(second)
    features = {feature.name: feature for feature in first.features}
    for feature in second.features:
        features[feature.name] = _shared(features.get(feature.name, feature), feature)
    labels = list(dict.fromkeys(map(typed, first.actions + second.actions)))
    one, other = (
        _moved(lower(policy), tuple(features.values()), [labels.index(typed(label)) for label in policy.actions])
        for policy in (first, second)
    )
    return one, other


def _shared(first: Feature, second: Feature) -> Feature:
    """The values that both accept. If one rounds to float32 and the other does not, they are values as given."""
    if first == second:
        return first
    kinds = (FeatureType.ENUM, FeatureType.BOOL, FeatureType.INT, FeatureType.FLOAT64, FeatureType.FLOAT32)
    kind = min(first.kind, second.kind, key=kinds.index)
    shared = Feature(first.name, kind, members=first.members or second.members)
    ranges = [(f.least, f.most) if f.kind is shared.kind else accepted(f) for f in (first, second)]
    low, high = (-shared.floor(-max(least for least, _ in ranges)), shared.floor(min(most for _, most in ranges)))
    narrows_bool = shared.kind is FeatureType.BOOL and (low, high) != (0, 1)
    if first.members != second.members or low > high or narrows_bool:
        raise UnsupportedError(f"cannot compare '{first.name}': it is {domain_text(first)}, and {domain_text(second)}")
    shared = replace(shared, missing=first.missing and second.missing)
    return shared if shared.kind in (FeatureType.BOOL, FeatureType.ENUM) else replace(shared, low=low, high=high)


def _moved(program: Program, features: tuple[Feature, ...], actions: list[int]) -> Program:
    places = {feature.name: at for at, feature in enumerate(features)}
    positions = [places[feature.name] for feature in program.features]
    unrounded = [
        old.kind is FeatureType.FLOAT32 and features[places[old.name]].kind is not old.kind for old in program.features
    ]

    def term(parts: Term) -> Term:
        for _, at in parts:
            if at != ONE and unrounded[at]:
                raise UnsupportedError(
                    f"cannot compare '{program.features[at].name}': only one policy rounds it to float32 in a sum"
                )
        return tuple((coefficient, ONE if at == ONE else positions[at]) for coefficient, at in parts)

    def moved(step: Instruction) -> Instruction:
        match step:
            case Split(at, threshold, low, high, missing):
                feature = features[positions[at]]
                threshold = feature.floor(cut32(threshold) if unrounded[at] else threshold)
                return Split(positions[at], threshold, low, high, missing if feature.missing else NOWHERE)
            case Less(left, right):
                return step._replace(left=term(left), right=term(right))
            case Emit() | Offer():
                return step._replace(action=actions[step.action])
        return step

    default = NO_ACTION if program.default == NO_ACTION else actions[program.default]
    return Program(features, list(map(moved, program.code)), program.entry, default)
