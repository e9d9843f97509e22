"""The type of each key, guessed from its uses. A use that works only by accident in the library is refused."""

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from xrl_rules.errors import UnsupportedError, XrlError, located
from xrl_rules.importers.btcpp.survey import WRITES, Declared, Entry, Survey, Use
from xrl_rules.importers.stable_keys import require_key
from xrl_rules.ir.controls import MOST_ROUNDS
from xrl_rules.ir.features import Feature, FeatureType, Role
from xrl_rules.ir.values import FURTHER_OTHER, NUMERAL, OTHER, TRUTHS, spelled_number
from xrl_rules.language.spelling import number_text

_RESERVED = re.compile(r"\((other( \d+)?|None|= .*)\)")
_BOOLS = {"true": 1.0, "True": 1.0, "TRUE": 1.0, "1": 1.0, "false": 0.0, "False": 0.0, "FALSE": 0.0, "0": 0.0}


def as_port_reads(kind: FeatureType, text: str) -> float | None:
    """The value of a text to a port of this type. An int port would read only the `1` of `1e3`, so that has none."""
    if kind is FeatureType.BOOL:
        return _BOOLS.get(text)
    return None if kind is FeatureType.INT and not re.fullmatch(r"-?[0-9]+(\.0*)?", text) else spelled_number(text)


def spelling(feature: Feature, value: float) -> str:
    """The plainest text for a value of a key."""
    if feature.members:
        return feature.members[int(value)]
    return str(bool(value)).lower() if feature.kind is FeatureType.BOOL else number_text(value)


def is_stand_in(member: str) -> bool:
    """Whether a member, such as "(other)", stands for texts that the tree does not name."""
    return bool(_RESERVED.fullmatch(member))


class Keys:
    """`features` has the keys that the tree itself reads or writes."""

    def __init__(self, survey: Survey, stable: Collection[str]) -> None:
        self.version, self.constants = survey.version, survey.constants
        self.entries = {name: entry for name, entry in survey.entries.items() if set(entry.uses) - {Use.OUTPUT}}
        self.features: dict[str, Feature] = {}
        self._check_stable(stable)
        ints = _ints(self.entries.values())
        groups = {id(entry.group): entry.group for entry in self.entries.values()}
        self._group_uses = {at: {use for entry in group for use in entry.uses} for at, group in groups.items()}
        self._numerals: dict[int, dict[str, float]] = {}
        types: dict[int, tuple[FeatureType, tuple[str, ...]]] = {}
        for name, entry in self.entries.items():
            if id(entry.group) not in types:
                types[id(entry.group)] = self._type_of(entry.group)
            kind, members = types[id(entry.group)]
            self.features[name] = self._feature(
                entry, FeatureType.INT if entry in ints else kind, members, name in stable
            )
        for target, source, place in survey.copies if self.version == 4 else ():
            with located(place):
                _check_copy(target, source, is_text=self._is_known_text(target))
        for name, (text, place) in survey.initials.items():
            if name in self.features:
                with located(place):
                    self.features[name] = replace(self.features[name], initial=self.value_of(name, text))

    def number_of(self, text: str) -> float | None:
        """The number that a text spells, or that it names as the value of an enumeration."""
        return float(self.constants[text]) if self.version == 4 and text in self.constants else spelled_number(text)

    def value_of(self, key: str, text: str) -> float:
        """What a key holds once it is given this text."""
        feature = self.features[key]
        if feature.members:
            return float(feature.members.index(text))
        if self.version == 3 or (feature.kind is FeatureType.INT and self.entries[key].has(Use.SPELLED)):
            value = as_port_reads(feature.kind, text)
        else:  # a script reads it
            value = float(TRUTHS[text]) if text in TRUTHS else self.number_of(text)
        if value is None or not feature.least <= value <= feature.most or feature.floor(value) != value:
            raise UnsupportedError(f"the key '{key}' is used as {described(feature)}, which '{text}' is not")
        if self.is_switched_as_text(key) and text != spelling(feature, value):
            raise UnsupportedError(
                f"a Switch reads '{key}' as text, so write '{spelling(feature, value)}', not '{text}'"
            )
        return value + 0.0

    def is_switched_as_text(self, key: str) -> bool:
        """Whether a Switch meets this number or bool as the text that was written."""
        entry = self.entries[key]
        if self.version == 3:
            return self._group_has(entry, Use.SWITCHED)
        return entry.has(Use.SWITCHED) and entry.has(Use.SPELLED)

    def numerals(self, key: str) -> dict[str, float]:
        """The members of a key that stand for numbers, with those numbers."""
        group = id(self.entries[key].group)
        if group not in self._numerals:
            numbers = {member: self.number_of(member) for member in self.features[key].members}
            self._numerals[group] = {member: number for member, number in numbers.items() if number is not None}
        return self._numerals[group]

    def _group_has(self, entry: Entry, *uses: Use) -> bool:
        return not self._group_uses[id(entry.group)].isdisjoint(uses)

    def _is_known_text(self, entry: Entry) -> bool:
        is_text = self.features[entry.name].kind is FeatureType.ENUM
        return is_text and self._group_has(entry, Use.TEXT, Use.SWITCHED, Use.SPELLED)

    def _check_stable(self, stable: Collection[str]) -> None:
        for name in sorted(stable):
            require_key(name, self.entries)
            if place := self.entries[name].uses.get(Use.OUTPUT):
                raise XrlError(f"{place}: its model says that it writes '{name}', so that key is not stable")

    def _type_of(self, group: list[Entry]) -> tuple[FeatureType, tuple[str, ...]]:
        """Keys that are only compared with each other are numbers. Those that are only copied may hold anything."""
        numeric, textual = _first(group, Use.NUMBER, Use.TRUTH), _first(group, Use.TEXT)
        if numeric and textual:
            raise _mixed(*textual, numeric[1])
        if numeric:
            self._check_numbers(group, numeric[1])
            is_number = _first(group, Use.NUMBER) or any(e.has(Use.SWITCHED) and e.has(Use.ASSIGNED) for e in group)
            if is_number and (checked := _first(group, Use.CHECKED_AS_BOOL)):
                raise UnsupportedError(f"{checked[1]}: the key '{checked[0].name}' is also used as a number")
            return FeatureType.FLOAT64 if is_number else FeatureType.BOOL, ()
        if textual or _first(group, Use.SWITCHED, *WRITES):
            return FeatureType.ENUM, self._members(group)
        return FeatureType.FLOAT64, ()

    def _check_numbers(self, group: list[Entry], place: str) -> None:
        """A number may be kept as text only if the tree spells it, and does no more than compare it with constants."""
        is_switched = _first(group, Use.SWITCHED) is not None
        for entry in group:
            if self.version == 3:
                if is_switched and not entry.has(*WRITES):
                    raise _mixed(entry, next(iter(entry.uses.values())), place)
            elif entry.has(Use.SPELLED) and not (entry.declared is Declared.INT and entry.has(Use.SET)):
                if entry.has(Use.OPERAND, Use.ASSIGNED) or len(group) > 1:
                    raise _mixed(entry, entry.uses[Use.SPELLED], entry.uses.get(Use.OPERAND, place))
            elif entry.has(Use.SWITCHED) and not entry.has(Use.ASSIGNED):
                raise _mixed(entry, entry.uses[Use.SWITCHED], place)

    def _members(self, group: list[Entry]) -> tuple[str, ...]:
        """The texts that the tree names, and stand-ins for the others.

        Version 4's Switch takes "2", "2.0" and the name of an enumeration with the value 2 to be equal.
        """
        texts = {text: entry for entry in group for text in entry.texts}
        for text in filter(is_stand_in, texts):
            raise UnsupportedError(f"{next(iter(texts[text].uses.values()))}: the text '{text}' is reserved")
        cases = (self.number_of(case) for entry in group for case in entry.cases if self.version == 4)
        numbers = dict.fromkeys(number for number in cases if number is not None)
        compared = _first(group, Use.COMPARED)
        if numbers and compared:
            cause = f"a Switch reads '{compared[0].name}' as a number, and here it is compared with another key as text"
            raise UnsupportedError(f"{compared[1]}: {cause}")
        names = (name for name, value in self.constants.items() if value in numbers and name not in texts)
        numerals = (NUMERAL.format(number_text(number)) for number in numbers)
        further = (FURTHER_OTHER.format(count) for count in range(2, len(group) + 1) if compared)
        return (*texts, *names, *numerals, OTHER, *further)

    def _feature(self, entry: Entry, kind: FeatureType, members: tuple[str, ...], is_stable: bool) -> Feature:
        if self.version == 4:
            _check_writes(entry)
        low, high = (0, MOST_ROUNDS) if entry.has(Use.ROUNDS) else (-math.inf, math.inf)
        if entry.has(Use.ROUNDS) and (copied := _first([entry], Use.COPIED_TO, Use.UNSET)):
            raise UnsupportedError(f"{copied[1]}: '{entry.name}' counts the rounds of a loop, and takes only constants")
        missing = entry.has(Use.PROBED, Use.UNSET) or (self.version == 3 and entry.has(Use.COPIED_TO))
        role: Role = "stable key" if is_stable else "key"
        return Feature(entry.name, kind, low, high, missing, members, role)


def described(feature: Feature) -> str:
    if feature.has_range:
        return f"a count from 0 to {MOST_ROUNDS}"
    return {FeatureType.BOOL: "a bool", FeatureType.INT: "an int", FeatureType.ENUM: "a text"}.get(
        feature.kind, "a number"
    )


def _first(group: list[Entry], *uses: Use) -> tuple[Entry, str] | None:
    """A key of the group with one of these uses, and the place of that."""
    return next(((entry, entry.uses[use]) for entry in group for use in uses if use in entry.uses), None)


def _mixed(entry: Entry, as_text: str, as_number: str) -> UnsupportedError:
    elsewhere = "" if as_text == as_number else f" (it is text at {as_text})"
    return UnsupportedError(f"{as_number}: the key '{entry.name}' is used both as text and as a number{elsewhere}")


def _ints(entries: Iterable[Entry]) -> set[Entry]:
    """An int stays one, and throws when it is given a fraction. So what flows into it is taken to be an int too."""
    pending = [(entry, entry) for entry in entries if entry.has(Use.INT)]
    found = set()
    while pending:
        entry, origin = pending.pop()
        if entry in found:
            continue
        if place := entry.uses.get(Use.REAL) if entry is not origin else None:
            cause = f"'{entry.name}' is a real number here, but meets the int '{origin.name}' of {origin.uses[Use.INT]}"
            raise UnsupportedError(f"{place}: {cause}; write 0.0, not 0, to make a real")
        found.add(entry)
        pending += ((other, origin) for other in (*entry.sources, *entry.twins))
    return found


def _is_untyped(entry: Entry) -> bool:
    """Version 4's SetBlackboard converts a text to the type of the entry. With no type, it empties it or throws."""
    return entry.declared is Declared.UNTYPED or (entry.declared is None and entry.has(Use.CREATED))


def _untyped(entry: Entry) -> str:
    maker = "a script" if entry.declared is None else 'a subtree\'s constant or a value="{...}"'
    return f"the library's SetBlackboard cannot write a text to '{entry.name}', as {maker} made that key; use a Script"


def _check_writes(entry: Entry) -> None:
    if entry.has(Use.SET) and _is_untyped(entry):
        raise UnsupportedError(f"{entry.uses[Use.SET]}: {_untyped(entry)}")
    if entry.has(Use.UNSET) and entry.declared and entry.has(Use.UPDATED):
        cause = f"whether '{entry.name}' exists here depends on whether it has been unset; assign with :="
        raise UnsupportedError(f"{entry.uses[Use.UPDATED]}: {cause}")
    if entry.has(Use.UNSET) and entry.has(Use.SET) and entry.has(Use.CREATED):
        raise UnsupportedError(
            f"{entry.uses[Use.SET]}: once unset, '{entry.name}' may be made by a script; use a Script"
        )


def _check_copy(target: Entry, source: Entry, is_text: bool) -> None:
    """Refuse a `SetBlackboard value="{source}"` that version 4 does not carry out as it reads."""
    if source.has(Use.UNSET):
        raise UnsupportedError(f"the library fails or throws here, by how '{source.name}' was unset; use a Script")
    if not is_text:
        if target.has(Use.SWITCHED):
            raise UnsupportedError(f"a Switch makes '{target.name}' a text, so it cannot take a number; use a Script")
    elif _is_untyped(target):
        raise UnsupportedError(_untyped(target))
    elif target.declared is None and _is_untyped(source) and source.has(*WRITES):
        raise UnsupportedError(f"the library's SetBlackboard cannot copy the text in '{source.name}'; use a Script")
