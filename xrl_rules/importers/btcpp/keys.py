"""The typed blackboard keys of a tree, and how the library converts between their values and texts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from xrl_rules.errors import UnsupportedError
from xrl_rules.importers.btcpp.uses import Entry, Group, KeyUse
from xrl_rules.ir.controls import MOST_ROUNDS
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.values import TRUTHS, spelled_number
from xrl_rules.language.spelling import number_text

_STAND_IN = re.compile(r"\((other( \d+)?|None|= .*)\)")
_WHOLE_NUMBER = re.compile(r"-?[0-9]+(\.0*)?")
_PORT_BOOLS = {"true": 1.0, "True": 1.0, "TRUE": 1.0, "1": 1.0, "false": 0.0, "False": 0.0, "FALSE": 0.0, "0": 0.0}
_TYPE_DESCRIPTIONS = {FeatureType.BOOL: "a bool", FeatureType.INT: "an int", FeatureType.ENUM: "a text"}


def parse_port_value(kind: FeatureType, text: str) -> float | None:
    """Return the number that a port of this type reads from a text, or None if the text is no value of that type."""
    if kind is FeatureType.BOOL:
        return _PORT_BOOLS.get(text)
    if kind is FeatureType.INT and not _WHOLE_NUMBER.fullmatch(text):
        return None  # an int port would read only the `1` of `1e3`
    return spelled_number(text)


def format_key_value(feature: Feature, value: float) -> str:
    """Return the usual text for a value of a key: a member's name, `true` or `false`, or the shortest numeral."""
    if feature.members:
        return feature.members[int(value)]
    if feature.kind is FeatureType.BOOL:
        return "true" if value else "false"
    return number_text(value)


def is_stand_in(member: str) -> bool:
    """Whether a member of a text key, such as `(other)` or `(= 2)`, stands for values that the tree does not name."""
    return bool(_STAND_IN.fullmatch(member))


@dataclass(slots=True)
class Keys:
    """The blackboard keys that a tree itself reads or writes, for one major version of the library.

    `entries` has the uses of each key, and `features` its type. `constants` gives the values of enumerations.
    """

    version: int
    constants: Mapping[str, float]
    entries: dict[str, Entry]
    features: dict[str, Feature] = field(default_factory=dict)
    _numeric_members: dict[Group, dict[str, float]] = field(default_factory=dict)

    def number_of(self, text: str) -> float | None:
        """Return the number that a text spells or, in version 4, names as an enumeration's value. Else return None."""
        if self.version == 4 and text in self.constants:
            return float(self.constants[text])
        return spelled_number(text)

    def value_of(self, key: str, text: str) -> float:
        """Return the number that the policy stores when the tree writes this text to a key.

        Raises `UnsupportedError` if the text is no value of the key's type, or if a Switch would not match it.
        """
        feature = self.features[key]
        if feature.members:
            return float(feature.members.index(text))
        value = self._parse(feature, text)
        if value is None or not feature.contains(value):
            raise UnsupportedError(f"the key '{key}' is used as {_describe_type(feature)}, which '{text}' is not")
        usual_text = format_key_value(feature, value)
        if self.is_switched_as_text(key) and text != usual_text:
            raise UnsupportedError(f"a Switch reads '{key}' as text, so write '{usual_text}', not '{text}'")
        return value + 0.0  # the addition turns -0.0 into 0.0

    def is_switched_as_text(self, key: str) -> bool:
        """Whether a Switch sees this number or bool as the very text that was written, and not as its value."""
        entry = self.entries[key]
        if self.version == 3:
            return entry.group.has(KeyUse.SWITCHED)
        return entry.has(KeyUse.SWITCHED) and entry.has(KeyUse.WRITTEN_AS_TEXT)

    def numeric_members(self, key: str) -> dict[str, float]:
        """Map each member of a text key that stands for a number to that number."""
        group = self.entries[key].group  # the keys of a group have the same members
        if group not in self._numeric_members:
            numbers = {member: self.number_of(member) for member in self.features[key].members}
            self._numeric_members[group] = {member: number for member, number in numbers.items() if number is not None}
        return self._numeric_members[group]

    def _parse(self, feature: Feature, text: str) -> float | None:
        """Convert a text that is stored in a numeric key, the way that the port or script which reads it will."""
        is_int_port = feature.kind is FeatureType.INT and self.entries[feature.name].has(KeyUse.WRITTEN_AS_TEXT)
        if self.version == 3 or is_int_port:
            return parse_port_value(feature.kind, text)
        return float(TRUTHS[text]) if text in TRUTHS else self.number_of(text)


def _describe_type(feature: Feature) -> str:
    if feature.has_range:
        return f"a count from 0 to {MOST_ROUNDS}"
    return _TYPE_DESCRIPTIONS.get(feature.kind, "a number")
