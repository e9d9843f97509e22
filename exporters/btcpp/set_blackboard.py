"""Assignments as the node SetBlackboard, which is the only way to set a key in version 3 of BehaviorTree.CPP."""

from xml.etree.ElementTree import Element

from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.btcpp.keys import KeyNames
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.keys import format_key_value, is_stand_in
from xrl_rules.ir.conditions import IsMissing, Ref, feature_term
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import AssignedValue, Assignment, Either, Script, copied_feature
from xrl_rules.ir.values import TRUTHS, spelled_number


def set_blackboard_element(keys: KeyNames, script: Script, dialect: str, original_text: str | None = None) -> Element:
    """Return the SetBlackboard that does what the script does, which must be to assign one constant or copy one key.

    `original_text` is how an imported file spelled the constant, such as "1.50". It is kept if it still fits.
    Raises UnsupportedError for any other script.
    """
    match script:
        case (Assignment(target, value),):
            feature = keys.features[target]
            if isinstance(value, float):
                text = _constant_text(keys, feature, value, original_text)
            else:
                text = _copy_text(keys, feature, value, tags.VERSION[dialect])
            if text is not None:
                return Element("SetBlackboard", output_key=keys.name(target), value=text)
    raise UnsupportedError(f"in {dialect}, SetBlackboard cannot hold this assignment")


def may_spell(text: str, feature: Feature, value: float) -> bool:
    """Return whether the text of a port may stand for this value of the feature.

    For a number, any word is accepted, as it may name a C++ enumerator whose value is not known here.
    """
    if feature.members:
        return text == format_key_value(feature, value)
    return TRUTHS.get(text.lower(), spelled_number(text)) in (value, None)


def _constant_text(keys: KeyNames, target: Feature, value: float, original_text: str | None) -> str | None:
    """Return the port's text for a constant, or None if the library would read every spelling as something else."""
    if original_text is not None and may_spell(original_text, target, value):
        return original_text
    text = format_key_value(target, value)
    return None if is_stand_in(text) or keys.blackboard.pointer(text) else text


def _copy_text(keys: KeyNames, target: Feature, value: AssignedValue, version: int) -> str | None:
    """Return the port's text for a copy of another key, or None if the value is not just what the node would copy."""
    source = copied_feature(value.no if isinstance(value, Either) else value)
    if source is None or target.has_range:
        return None
    copy: AssignedValue = feature_term(source)
    if version == 3 and keys.features[source].missing:
        copy = Either(IsMissing(Ref(source)), None, copy)  # there, copying an unset key unsets the target
    return keys.pointer(source) if value == copy else None
