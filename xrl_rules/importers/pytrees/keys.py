"""The types of a py_trees tree's blackboard keys, inferred from the constants that they are given or compared with."""

from collections.abc import Collection

from xrl_rules.errors import UnsupportedError
from xrl_rules.importers.stable_keys import require_key
from xrl_rules.ir.features import Feature, FeatureType, Role
from xrl_rules.ir.values import OTHER


class KeyTypes:
    """The blackboard keys that have been met so far in reading a tree.

    `types` maps each key to its type, or to None while no constant has shown one. `members` maps each key that holds
    text to the texts that the tree names for it.
    """

    def __init__(self) -> None:
        self.types: dict[str, FeatureType | None] = {}
        self.members: dict[str, list[str]] = {}

    def add(self, name: str) -> None:
        """Record that the tree uses this key."""
        self.types.setdefault(name, None)

    def encode(self, name: str, constant: bool | float | str) -> float:
        """Record that a key is given or compared with a constant, and return the number that stands for the constant.

        A text stands for its position among the key's members. Raises `UnsupportedError` if the key is used both as
        text and as a number.
        """
        if not isinstance(constant, str):
            self._widen(name, FeatureType.BOOL if isinstance(constant, bool) else FeatureType.FLOAT64)
            return float(constant) + 0.0  # the addition turns -0.0 into 0.0
        self._widen(name, FeatureType.ENUM)
        members = self.members.setdefault(name, [])
        if constant not in members and constant != OTHER:
            members.append(constant)
        return float([*members, OTHER].index(constant))

    def features(self, stable: Collection[str]) -> tuple[Feature, ...]:
        """Return a feature for each key. Any key may be unset, and those named in `stable` are written by no task.

        A key of text, or of no known type, has the member `(other)` for every value that the tree does not name.
        """
        for name in sorted(stable):
            require_key(name, self.types)
        features = []
        for name, known_type in self.types.items():
            kind = known_type or FeatureType.ENUM
            members = (*self.members.get(name, ()), OTHER) if kind is FeatureType.ENUM else ()
            role: Role = "stable key" if name in stable else "key"
            features.append(Feature(name, kind, missing=True, members=members, role=role))
        return tuple(features)

    def _widen(self, name: str, kind: FeatureType) -> None:
        """Make a key's type one that also holds values of this type. A bool and a number together are a number."""
        known_type = self.types.get(name) or kind
        if known_type is kind:
            self.types[name] = kind
        elif FeatureType.ENUM in (kind, known_type):
            raise UnsupportedError(f"the key '{name}' is used both as text and as a number")
        else:
            self.types[name] = FeatureType.FLOAT64
