"""Which key a name means inside a subtree."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from xrl_rules.ir.nodes import Ports

SHARING = {"_autoremap": (4, "SubTree"), "__autoremap": (3, "SubTreePlus"), "__shared_blackboard": (3, "SubTree")}


def private_prefix(tree: str, uses: Counter[str]) -> str:
    """`Tree/` for the first use of a subtree, and `Tree/2/` for the second."""
    uses[tree] += 1
    return f"{tree}/" if uses[tree] == 1 else f"{tree}/{uses[tree]}/"


@dataclass(slots=True)
class Blackboard:
    """The root's keys have their own names. A subtree's private key has the subtree's in front."""

    version: int
    prefix: str = ""
    parent: "Blackboard | None" = None
    remapped: dict[str, str] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)
    shared: bool = False

    def pointer(self, text: str) -> str | None:
        """The name in `{name}`. Version 3 also takes `${name}`, and version 4 spaces around it."""
        text = text.removeprefix("$") if self.version == 3 else text.strip(" ")
        return text[1:-1] if len(text) > 2 and text[0] == "{" and text[-1] == "}" else None

    def port_key(self, port: str, text: str) -> str | None:
        """The key that a node's port reads, unless it holds a constant. `=` stands for the port's own name."""
        name = port if text == "=" or (self.version, text) == (4, "{=}") else self.pointer(text)
        return name and self.key(name)

    def key(self, name: str) -> str:
        if self.version == 4 and name.startswith("@"):
            return name[1:]
        if self.parent and name in self.remapped:
            return self.parent.key(self.remapped[name])
        is_private = name in self.constants or (self.version == 4 and name.startswith("_"))
        if self.parent and self.shared and not is_private:
            return self.parent.key(name)
        return self.prefix + name

    def owns(self, name: str) -> bool:
        """Whether the entry is stored here, and not reached on another blackboard."""
        return self.key(name) == self.prefix + name

    def name(self, key: str) -> str:
        """The inverse of `key`."""
        options = (*self.remapped, key.removeprefix(self.prefix), *([self.parent.name(key)] if self.parent else []))
        return next((name for name in options if "/" not in name and self.key(name) == key), "@" + key)

    def below(self, prefix: str, tag: str, ports: Ports, defaults: Mapping[str, str]) -> Self:
        """Version 3's SubTree takes `port="key"`. Its SubTreePlus and version 4 take `port="{key}"`, or a constant.

        `defaults` are those of the subtree's model, which only version 4 reads.
        """
        inner = type(self)(self.version, prefix, self)
        by_bare_name = (self.version, tag) == (3, "SubTree")
        for port, value in ports:
            if SHARING.get(port) == (self.version, tag):
                inner.shared = value.strip().lower() in ("true", "1")
            elif by_bare_name:
                inner.remapped[port] = value
            elif self.version == 3 or port[0].isalpha():
                inner._connect(port, value)
        if self.version == 4 and not inner.shared:
            for port in (port for port in defaults if port not in dict(ports)):
                inner._connect(port, defaults[port])
        if inner.shared and by_bare_name:  # it is the very same blackboard
            inner.remapped.clear()
        return inner

    def _connect(self, port: str, value: str) -> None:
        if name := self.pointer(value):
            self.remapped[port] = port if (self.version, name) == (4, "=") else name
            return
        self.constants[port] = value
        if self.version == 3 and self.shared:  # a constant that follows __autoremap is written to the parent
            self.remapped[port] = port
