"""The types of blackboard keys, learned from how a tree uses them."""

from collections.abc import Callable, Collection
from typing import TypeVar

from xrl_rules.errors import UnsupportedError, XrlError, did_you_mean
from xrl_rules.ir.features import OTHER, Feature, FeatureType, Role

Result = TypeVar("Result")

_NUMBERS = (FeatureType.BOOL, FeatureType.INT, FeatureType.FLOAT64)


def require_key(name: str, keys: Collection[str]) -> None:
    """Refuse a name that the user gave, unless it is one of the tree's keys."""
    if name not in keys:
        raise XrlError(f"the tree tests no key '{name}'; {did_you_mean(name, keys)}".strip("; "))


class Keys:
    """A tree is read until that teaches nothing new, so the last reading knows every type."""

    def __init__(self) -> None:
        self.kinds: dict[str, FeatureType | None] = {}
        self.members: dict[str, list[str]] = {}
        self._first_told: dict[str, tuple[bool, FeatureType | None]] = {}

    def settled(self, read: Callable[[], Result]) -> Result:
        """The first reading in which everything that was said of a key stayed true."""
        while True:
            self._first_told, before = {}, self._text_count()
            result = read()
            told = self._first_told.items()
            if before == self._text_count() and all(self._about(name) == facts for name, facts in told):
                return result

    def _about(self, name: str) -> tuple[bool, FeatureType | None]:
        return name in self.kinds, self.kinds.get(name)

    def _text_count(self) -> int:
        return sum(map(len, self.members.values()))  # it only grows

    def __contains__(self, name: str) -> bool:
        self._first_told.setdefault(name, self._about(name))
        return name in self.kinds

    def use(self, name: str, kind: FeatureType | None = None) -> FeatureType | None:
        """Note a use as this kind, and give the kind that all uses so far agree on."""
        known = self.kinds.get(name) or kind
        if kind and known is not kind:
            if FeatureType.ENUM in (kind, known):
                raise UnsupportedError(f"the key '{name}' is used both as text and as a number")
            known = max(kind, known or kind, key=_NUMBERS.index)
        self.kinds[name] = known
        self._first_told.setdefault(name, (True, known))
        return known

    def value(self, name: str, constant: bool | float | str) -> float:
        """Note a use with this constant, and give the number that stands for it."""
        if not isinstance(constant, str):
            self.use(name, FeatureType.BOOL if isinstance(constant, bool) else FeatureType.FLOAT64)
            return float(constant) + 0.0
        self.use(name, FeatureType.ENUM)
        members = self.members.setdefault(name, [])
        members += [constant] * (constant not in members and constant != OTHER)
        return float([*members, OTHER].index(constant))

    def features(self, stable: Collection[str], *, missing: bool, untyped: FeatureType) -> tuple[Feature, ...]:
        """Text that the tree never mentions is the member `(other)`."""
        for name in sorted(stable):
            require_key(name, self.kinds)
        found = []
        for name, known in self.kinds.items():
            kind = known or untyped
            members = (*self.members.get(name, ()), OTHER) if kind is FeatureType.ENUM else ()
            role: Role = "stable key" if name in stable else "key"
            found.append(Feature(name, kind, missing=missing, members=members, role=role))
        return tuple(found)
