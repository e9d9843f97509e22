"""Which key a name means inside a subtree."""

from dataclasses import dataclass, field
from typing import Self

from xrl_rules.ir.nodes import Ports

SHARING = {"_autoremap": (4, "SubTree"), "__autoremap": (3, "SubTreePlus"), "__shared_blackboard": (3, "SubTree")}


def pointer(text: str) -> str | None:
    """The name in `{name}`."""
    text = text.strip()
    return text[1:-1] if len(text) > 2 and text[0] == "{" and text[-1] == "}" else None


@dataclass(slots=True)
class Blackboard:
    """The root's keys have their own names. A subtree's private key has the subtree's in front."""

    prefix: str = ""
    parent: "Blackboard | None" = None
    remapped: dict[str, str] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)
    shared: bool = False

    def key(self, name: str) -> str:
        if name.startswith("@"):
            return name[1:]
        if self.parent and name in self.remapped:
            return self.parent.key(self.remapped[name])
        if self.parent and self.shared and name not in self.constants and not name.startswith("_"):
            return self.parent.key(name)
        return self.prefix + name

    def name(self, key: str) -> str:
        """The inverse of `key`."""
        options = (*self.remapped, key.removeprefix(self.prefix), *([self.parent.name(key)] if self.parent else []))
        return next((name for name in options if "/" not in name and self.key(name) == key), "@" + key)

    def below(self, prefix: str, tag: str, ports: Ports, version: int) -> Self:
        """Version 3's SubTree takes `port="key"`. Its SubTreePlus and version 4 take `port="{key}"`, or a constant."""
        inner = type(self)(prefix, self)
        for port, value in ports:
            if port in SHARING:
                inner.shared |= SHARING[port] == (version, tag) and value.strip().lower() in ("true", "1")
            elif (version, tag) == (3, "SubTree"):
                inner.remapped[port] = value
            elif name := pointer(value):
                inner.remapped[port] = port if name == "=" else name
            else:
                inner.constants[port] = value
        if inner.shared and (version, tag) == (3, "SubTree"):  # it is the very same blackboard
            inner.remapped.clear()
        return inner
