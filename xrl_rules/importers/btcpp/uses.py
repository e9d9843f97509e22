"""The record of how a tree uses each blackboard key. The library declares no types, so they are inferred from this."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple


class KeyUse(Enum):
    """A way in which a tree uses a key."""

    # Uses that show the key's type.
    TEXT = auto()  # it is compared with a text, or a script gives it one
    BOOL = auto()  # it is compared with true or false, is given one of them, or is a condition
    NUMBER = auto()  # it is compared with a number, is given one, or is in arithmetic
    INT = auto()  # it is created as an int, or is read as one
    FRACTION = auto()  # it is compared with a number that is not whole, or is given one
    CREATED_AS_REAL = auto()  # it may be created as a real, even if its value is whole
    BEYOND_BOOL = auto()  # a script gives it something other than 0, 1 or the result of a test

    # Ways of reading it.
    OPERAND = auto()  # a script needs it to be a number, and would not convert a text
    EQUATED = auto()  # it is tested for equality with another key
    SWITCHED = auto()  # a Switch reads it
    CHECKED_AS_BOOL = auto()  # a BlackboardCheckBool reads it
    READ_IF_SET = auto()  # a node reads it that does not throw if it is unset
    LOOP_COUNT = auto()  # it is the count of a loop that runs within one tick

    # Ways of writing it.
    CREATED = auto()  # a script writes it with `:=`
    UPDATED = auto()  # a script writes it with `=`
    ASSIGNED = auto()  # a script writes it, or it is a subtree's numeric constant; so it need not hold text
    WRITTEN_AS_TEXT = auto()  # SetBlackboard writes a constant to it, or it is a subtree's constant that stays a text
    SET_TO_CONSTANT = auto()  # SetBlackboard writes a constant to it
    COPIED_TO = auto()  # SetBlackboard copies another key to it
    UNSET = auto()  # UnsetBlackboard removes it
    OUTPUT = auto()  # a task writes it, according to the file's own model of that task


# The uses by which the tree itself, and not a task, changes a key.
WRITES = (KeyUse.ASSIGNED, KeyUse.WRITTEN_AS_TEXT, KeyUse.COPIED_TO, KeyUse.UNSET)


class PortType(Enum):
    """The type that the library gives an entry as it loads the tree, from the first port that names the entry."""

    TEXT = auto()
    INT = auto()
    FROM_TASK = auto()  # whatever the task's C++ code declares
    UNTYPED = auto()


@dataclass(slots=True, eq=False)
class Entry:
    """One blackboard key, with everything that the tree does with it."""

    name: str
    port_type: PortType | None  # None if no port names the key, so that it does not exist until it is written
    group: "Group"
    uses: dict[KeyUse, str] = field(default_factory=dict)  # the place of the first use of each kind
    texts: dict[str, None] = field(default_factory=dict)  # those that it is given or compared with, in order
    cases: dict[str, None] = field(default_factory=dict)  # those of the texts that are cases of a Switch
    sources: list["Entry"] = field(default_factory=list)  # the keys that its value is copied or computed from
    heirs: list["Entry"] = field(default_factory=list)  # the keys that take their type from it, by a copy

    def has(self, *uses: KeyUse) -> bool:
        """Whether the key has any of these uses."""
        return any(use in self.uses for use in uses)


class FirstUse(NamedTuple):
    """A key that has some use, and the place in the file where it first has it."""

    entry: Entry
    place: str


@dataclass(slots=True, eq=False)
class Group:
    """Keys that are copied to each other or tested for equality with each other, and so must hold the same values.

    `uses` has the uses of all its keys together.
    """

    entries: list[Entry] = field(default_factory=list)
    uses: set[KeyUse] = field(default_factory=set)

    def has(self, *uses: KeyUse) -> bool:
        """Whether any key of the group has any of these uses."""
        return not self.uses.isdisjoint(uses)

    def find(self, *uses: KeyUse) -> FirstUse | None:
        """Return the first key of the group that has one of these uses, or None if no key has."""
        for entry in self.entries:
            for use in uses:
                if use in entry.uses:
                    return FirstUse(entry, entry.uses[use])
        return None

    def merge(self, other: "Group") -> None:
        """Put the keys of both groups into one group, which is the larger of the two."""
        if other is self:
            return
        smaller, larger = (self, other) if len(self.entries) <= len(other.entries) else (other, self)
        for entry in smaller.entries:
            entry.group = larger
        larger.entries += smaller.entries
        larger.uses |= smaller.uses


class Copy(NamedTuple):
    """A `<SetBlackboard output_key="target" value="{source}"/>`, and its place in the file."""

    target: Entry
    source: Entry
    place: str


class InitialValue(NamedTuple):
    """The constant that a subtree's port gives to a key, and the place of that port in the file."""

    text: str
    place: str


@dataclass(slots=True)
class UseTable:
    """The uses of all keys of one tree, for one major version of the library.

    `entries` has the keys in the order of their first use. `place` is where in the file the survey now is, and is
    stored with each use that is recorded.
    """

    version: int
    entries: dict[str, Entry] = field(default_factory=dict)
    port_types: dict[str, PortType] = field(default_factory=dict)
    initial_values: dict[str, InitialValue] = field(default_factory=dict)
    copies: list[Copy] = field(default_factory=list)
    place: str = ""

    def record(self, key: str, *uses: KeyUse, text: str | None = None) -> Entry:
        """Record uses of a key, and any text that it is given or compared with. Return the key's entry."""
        entry = self.entries.get(key)
        if entry is None:
            entry = Entry(key, self.port_types.get(key), Group())
            entry.group.entries.append(entry)
            self.entries[key] = entry
        for use in uses:
            if use not in entry.uses:
                entry.uses[use] = self.place
                entry.group.uses.add(use)
        if text is not None:
            entry.texts[text] = None
        return entry

    def record_equality(self, first_key: str, second_key: str) -> None:
        """Record that two keys are tested for equality, which puts them in one group."""
        first = self.record(first_key, KeyUse.EQUATED)
        second = self.record(second_key, KeyUse.EQUATED)
        first.group.merge(second.group)

    def record_flow(self, target: Entry, source: Entry, *, passes_type: bool) -> None:
        """Record that one key is copied to another, which puts them in one group. The type may be copied too."""
        target.group.merge(source.group)
        target.sources.append(source)
        if passes_type:
            source.heirs.append(target)
