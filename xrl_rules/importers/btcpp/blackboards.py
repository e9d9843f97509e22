"""Which key a name means inside a subtree."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.nodes import Ports

SHARING = {"_autoremap": (4, "SubTree"), "__autoremap": (3, "SubTreePlus"), "__shared_blackboard": (3, "SubTree")}
_PORT_NAME = re.compile("[A-Za-z][^.:]*")  # version 4 passes over any other attribute of a SubTree


def private_prefix(tree: str, uses: Counter[str]) -> str:
    """`Tree/` for the first use of a subtree, and `Tree/2/` for the second."""
    uses[tree] += 1
    return f"{tree}/" if uses[tree] == 1 else f"{tree}/{uses[tree]}/"


@dataclass(slots=True)
class Blackboard:
    """The root's keys have their own names. A subtree's private key has the subtree's in front.

    All blackboards of a tree have the same `homes`, which has the prefix of the one that stores each key.
    """

    version: int
    prefix: str = ""
    parent: "Blackboard | None" = None
    remapped: dict[str, str] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)
    shared: bool = False
    homes: dict[str, str] = field(default_factory=dict)

    def pointer(self, text: str) -> str | None:
        """The name in `{name}`. Version 3 also takes `${name}`, and version 4 spaces around it."""
        text = text.removeprefix("$") if self.version == 3 else text.strip(" ")
        return text[1:-1] if len(text) > 2 and text[0] == "{" and text[-1] == "}" else None

    def port_key(self, port: str, text: str) -> str | None:
        """The key that a node's port reads, unless it holds a constant. `=` stands for the port's own name."""
        name = port if text == "=" or (self.version, text) == (4, "{=}") else self.pointer(text)
        return name and self.key(name)

    def key(self, name: str) -> str:
        prefix, stored = self._entry(name)
        if self.homes.setdefault(key := prefix + stored, prefix) != prefix:
            raise UnsupportedError(f"'{key}' would name both a subtree's private key and another key; rename one")
        return key

    def _entry(self, name: str) -> tuple[str, str]:
        """The prefix of the blackboard that stores it, and its name there."""
        if self.version == 4 and name.startswith("@"):
            return "", name[1:]
        if self.parent and name in self.remapped:
            return self.parent._entry(self.remapped[name])
        is_private = name in self.constants or (self.version == 4 and name.startswith("_"))
        if self.parent and self.shared and not is_private:
            return self.parent._entry(name)
        return self.prefix, name

    def owns(self, name: str) -> bool:
        """Whether the entry is stored here, and not reached on another blackboard."""
        return self._entry(name) == (self.prefix, name)

    def name(self, key: str) -> str:
        """The inverse of `key`."""
        name = self._plain_name(key) or "@" + key
        if self.key(name) != key:
            raise UnsupportedError(f"no port of the subtree leads to the key '{key}', and version 3 has no @")
        return name

    def _plain_name(self, key: str) -> str | None:
        outer = self.parent._plain_name(key) if self.parent else None
        options = (*self.remapped, key.removeprefix(self.prefix), outer)
        return next((name for name in options if name and "".join(self._entry(name)) == key), None)

    def below(self, prefix: str, tag: str, ports: Ports, defaults: Mapping[str, str]) -> Self:
        """Version 3's SubTree takes `port="key"`. Its SubTreePlus and version 4 take `port="{key}"`, or a constant.

        `defaults` are those of the subtree's model, which only version 4 reads.
        """
        inner = type(self)(self.version, prefix, self, homes=self.homes)
        by_bare_name = (self.version, tag) == (3, "SubTree")
        for port, value in ports:
            if SHARING.get(port) == (self.version, tag):
                inner.shared = value.strip().lower() in ("true", "1")
            elif by_bare_name:
                inner.remapped[port] = value
            elif self.version == 3:
                inner._connect(port, value)
            elif _PORT_NAME.fullmatch(port):
                inner._connect(port, f"{{{port}}}" if value == "{=}" else value)
        if self.version == 4 and not inner.shared:
            for port, value in defaults.items():  # here the library takes `{=}` for the key of the name `=`
                if port not in inner.remapped and port not in inner.constants:
                    inner._connect(port, value)
        if inner.shared and by_bare_name:  # it is the very same blackboard
            inner.remapped.clear()
        return inner

    def _connect(self, port: str, value: str) -> None:
        if name := self.pointer(value):
            self.remapped[port] = name
            return
        self.constants[port] = value
        if self.version == 3 and self.shared:  # a constant that follows __autoremap is written to the parent
            self.remapped[port] = port
