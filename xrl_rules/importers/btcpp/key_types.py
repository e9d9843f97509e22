"""Inferring the type of each blackboard key from its uses. A use that works only by accident is refused."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from xrl_rules.errors import UnsupportedError, XrlError, errors_at
from xrl_rules.importers.btcpp.keys import Keys, is_stand_in
from xrl_rules.importers.btcpp.uses import WRITES, Entry, Group, KeyUse, PortType, UseTable
from xrl_rules.importers.btcpp.write_checks import check_copy, check_writes
from xrl_rules.importers.stable_keys import require_key
from xrl_rules.ir.controls import MOST_ROUNDS
from xrl_rules.ir.features import Feature, FeatureType, Role
from xrl_rules.ir.values import FURTHER_OTHER, NUMERAL, OTHER
from xrl_rules.language.spelling import number_text


class _KeyType(NamedTuple):
    kind: FeatureType
    members: tuple[str, ...] = ()


def infer_keys(table: UseTable, stable: Collection[str], constants: Mapping[str, float]) -> Keys:
    """Give a type, and any initial value, to each key that the tree itself reads or writes.

    `stable` names the keys that no task writes, and `constants` gives the values of enumerations. Raises
    `UnsupportedError` if the uses of a key fit no one type, or if the library would not carry out a write as it reads.
    """
    entries = {name: entry for name, entry in table.entries.items() if set(entry.uses) - {KeyUse.OUTPUT}}
    keys = Keys(table.version, constants, entries)
    _check_stable(stable, entries)
    ints = _int_entries(entries.values())
    group_types: dict[Group, _KeyType] = {}
    for name, entry in entries.items():
        if entry.group not in group_types:
            group_types[entry.group] = _group_type(entry.group, keys)
        key_type = group_types[entry.group]
        if entry in ints:
            key_type = key_type._replace(kind=FeatureType.INT)
        if keys.version == 4:
            check_writes(entry)
        keys.features[name] = _feature(entry, key_type, keys.version, is_stable=name in stable)
    if keys.version == 4:
        for copy in table.copies:
            check_copy(copy, keys.features[copy.target.name])
    for name, (text, place) in table.initial_values.items():
        if name in keys.features:
            with errors_at(place):
                keys.features[name] = replace(keys.features[name], initial=keys.value_of(name, text))
    return keys


def _check_stable(stable: Collection[str], entries: Mapping[str, Entry]) -> None:
    for name in sorted(stable):
        require_key(name, entries)
        if place := entries[name].uses.get(KeyUse.OUTPUT):
            raise XrlError(f"{place}: its model says that it writes '{name}', so that key is not stable")


def _int_entries(entries: Iterable[Entry]) -> set[Entry]:
    """Find the keys that are ints: those that are used as one, their sources, and the keys that inherit their type.

    In the library an int stays one, and throws when it is given a fraction. That is why its sources count as ints too.
    """
    pending = [(entry, entry) for entry in entries if entry.has(KeyUse.INT)]
    found = set()
    while pending:
        entry, origin = pending.pop()
        if entry in found:
            continue
        if entry is not origin and entry.has(KeyUse.FRACTION):
            raise UnsupportedError(
                f"{entry.uses[KeyUse.FRACTION]}: '{entry.name}' is a real number here, but meets the int "
                f"'{origin.name}' of {origin.uses[KeyUse.INT]}; write 0.0, not 0, to make a real"
            )
        found.add(entry)
        pending += [(other, origin) for other in (*entry.sources, *entry.heirs)]
    return found


def _group_type(group: Group, keys: Keys) -> _KeyType:
    """Choose between bool, real and text for a group of keys. Which of its numbers are ints is decided separately."""
    numeric_use = group.find(KeyUse.NUMBER, KeyUse.BOOL)
    text_use = group.find(KeyUse.TEXT)
    if numeric_use and text_use:
        raise _mixed_types_error(text_use.entry, text_place=text_use.place, number_place=numeric_use.place)
    if numeric_use:
        _check_numbers_kept_as_text(group, keys.version, numeric_use.place)
        return _KeyType(_numeric_kind(group))
    if group.has(KeyUse.TEXT, KeyUse.SWITCHED, *WRITES):  # a key that is only copied may hold anything
        return _KeyType(FeatureType.ENUM, _members(group, keys))
    return _KeyType(FeatureType.FLOAT64)  # keys that are only compared with each other


def _numeric_kind(group: Group) -> FeatureType:
    """Choose between bool and real. A Switch sees a bool that a script has assigned as the number 0 or 1."""
    is_switched_as_number = any(entry.has(KeyUse.SWITCHED) and entry.has(KeyUse.ASSIGNED) for entry in group.entries)
    if not group.has(KeyUse.NUMBER) and not is_switched_as_number:
        return FeatureType.BOOL
    if bool_use := group.find(KeyUse.CHECKED_AS_BOOL):
        raise UnsupportedError(f"{bool_use.place}: the key '{bool_use.entry.name}' is also used as a number")
    return FeatureType.FLOAT64


def _check_numbers_kept_as_text(group: Group, version: int, number_place: str) -> None:
    """Refuse a numeric key that the library stores or reads as text, where that could differ from the number.

    It is safe only if the tree itself writes the text, and does no more than compare the key with constants.
    """
    for entry in group.entries:
        is_converted_to_int = entry.port_type is PortType.INT and entry.has(KeyUse.SET_TO_CONSTANT)
        if version == 3:
            if group.has(KeyUse.SWITCHED) and not entry.has(*WRITES):
                raise _mixed_types_error(entry, text_place=_first_place(entry), number_place=number_place)
        elif entry.has(KeyUse.WRITTEN_AS_TEXT) and not is_converted_to_int:
            if entry.has(KeyUse.OPERAND, KeyUse.ASSIGNED) or len(group.entries) > 1:
                raise _mixed_types_error(
                    entry,
                    text_place=entry.uses[KeyUse.WRITTEN_AS_TEXT],
                    number_place=entry.uses.get(KeyUse.OPERAND, number_place),
                )
        elif entry.has(KeyUse.SWITCHED) and not entry.has(KeyUse.ASSIGNED):
            raise _mixed_types_error(entry, text_place=entry.uses[KeyUse.SWITCHED], number_place=number_place)


def _members(group: Group, keys: Keys) -> tuple[str, ...]:
    """List the members of a group of text keys: the texts that the tree names, and stand-ins for all other values."""
    texts = {text: entry for entry in group.entries for text in entry.texts}
    reserved = [text for text in texts if is_stand_in(text)]
    if reserved:
        raise UnsupportedError(f"{_first_place(texts[reserved[0]])}: the text '{reserved[0]}' is reserved")
    numbers = _numeric_cases(group, keys)
    equality = group.find(KeyUse.EQUATED)
    if numbers and equality:
        raise UnsupportedError(
            f"{equality.place}: a Switch reads '{equality.entry.name}' as a number, "
            "and here it is compared with another key as text"
        )
    members = list(texts)
    # Version 4's Switch takes "2", "2.0" and the name of an enumeration's value 2 to be equal.
    members += [name for name, value in keys.constants.items() if value in numbers and name not in texts]
    members += [NUMERAL.format(number_text(number)) for number in numbers]
    members.append(OTHER)
    if equality:  # each key of the group may hold an unnamed text that differs from those of all the others
        members += [FURTHER_OTHER.format(count) for count in range(2, len(group.entries) + 1)]
    return tuple(members)


def _numeric_cases(group: Group, keys: Keys) -> dict[float, None]:
    """Return, as an ordered set, the numbers that a Switch of version 4 compares the group's keys with."""
    if keys.version == 3:
        return {}
    numbers = [keys.number_of(case) for entry in group.entries for case in entry.cases]
    return dict.fromkeys(number for number in numbers if number is not None)


def _feature(entry: Entry, key_type: _KeyType, version: int, *, is_stable: bool) -> Feature:
    low, high = (0, MOST_ROUNDS) if entry.has(KeyUse.LOOP_COUNT) else (-math.inf, math.inf)
    unbounded_write = entry.uses.get(KeyUse.COPIED_TO) or entry.uses.get(KeyUse.UNSET)
    if entry.has(KeyUse.LOOP_COUNT) and unbounded_write:
        cause = f"'{entry.name}' counts the rounds of a loop, and takes only constants"
        raise UnsupportedError(f"{unbounded_write}: {cause}")
    # In version 3, copying an unset key unsets the target.
    may_be_unset = entry.has(KeyUse.READ_IF_SET, KeyUse.UNSET) or (version == 3 and entry.has(KeyUse.COPIED_TO))
    role: Role = "stable key" if is_stable else "key"
    return Feature(entry.name, key_type.kind, low, high, missing=may_be_unset, members=key_type.members, role=role)


def _first_place(entry: Entry) -> str:
    return next(iter(entry.uses.values()))


def _mixed_types_error(entry: Entry, *, text_place: str, number_place: str) -> UnsupportedError:
    elsewhere = "" if text_place == number_place else f" (it is text at {text_place})"
    return UnsupportedError(f"{number_place}: the key '{entry.name}' is used both as text and as a number{elsewhere}")
