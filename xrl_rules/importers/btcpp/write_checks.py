"""Refusing the writes that version 4 of the library does not carry out as they read.

Its SetBlackboard converts a text to the type of the target entry. If the entry has no type, it empties the entry or
throws. What a write does can also depend on whether UnsetBlackboard has removed the entry.
"""

from xrl_rules.errors import UnsupportedError, errors_at
from xrl_rules.importers.btcpp.uses import WRITES, Copy, Entry, KeyUse, PortType
from xrl_rules.ir.features import Feature, FeatureType


def check_writes(entry: Entry) -> None:
    """Raise `UnsupportedError` if a SetBlackboard of a constant, or a script's `=`, may go wrong on this key."""
    set_place = entry.uses.get(KeyUse.SET_TO_CONSTANT)
    if set_place and _is_untyped(entry):
        raise UnsupportedError(f"{set_place}: {_untyped_cause(entry)}")
    if not entry.has(KeyUse.UNSET):
        return
    if entry.port_type and entry.has(KeyUse.UPDATED):
        cause = f"whether '{entry.name}' exists here depends on whether it has been unset; assign with :="
        raise UnsupportedError(f"{entry.uses[KeyUse.UPDATED]}: {cause}")
    if set_place and entry.has(KeyUse.CREATED):
        raise UnsupportedError(f"{set_place}: once unset, '{entry.name}' may be made by a script; use a Script")


def check_copy(copy: Copy, target_feature: Feature) -> None:
    """Raise `UnsupportedError` if a SetBlackboard that copies one key to another may go wrong."""
    target, source, place = copy
    is_enumeration = target_feature.kind is FeatureType.ENUM
    is_text = is_enumeration and target.group.has(KeyUse.TEXT, KeyUse.SWITCHED, KeyUse.WRITTEN_AS_TEXT)
    with errors_at(place):
        if source.has(KeyUse.UNSET):
            raise UnsupportedError(f"the library fails or throws here, by how '{source.name}' was unset; use a Script")
        if not is_text and target.has(KeyUse.SWITCHED):
            raise UnsupportedError(f"a Switch makes '{target.name}' a text, so it cannot take a number; use a Script")
        if is_text and _is_untyped(target):
            raise UnsupportedError(_untyped_cause(target))
        if is_text and target.port_type is None and _is_untyped(source) and source.has(*WRITES):
            raise UnsupportedError(f"the library's SetBlackboard cannot copy the text in '{source.name}'; use a Script")


def _is_untyped(entry: Entry) -> bool:
    """Whether the library may hold this key in an entry without a type, as an untyped port or `:=` creates it."""
    return entry.port_type is PortType.UNTYPED or (entry.port_type is None and entry.has(KeyUse.CREATED))


def _untyped_cause(entry: Entry) -> str:
    maker = "a script" if entry.port_type is None else 'a subtree\'s constant or a value="{...}"'
    return f"the library's SetBlackboard cannot write a text to '{entry.name}', as {maker} made that key; use a Script"
