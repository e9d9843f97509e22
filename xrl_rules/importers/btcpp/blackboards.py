"""Resolving a name inside a subtree to a key of the whole tree, by the library's rules for remapping ports.

A policy has one flat set of keys. Those of the root blackboard keep their names, and a key that is private to a subtree
gets a prefix, as in `Dock/attempts`.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.nodes import Ports

# For each version and tag, the attribute that makes a subtree share its parent's keys.
_SHARING_PORTS = {
    (4, "SubTree"): "_autoremap",
    (3, "SubTreePlus"): "__autoremap",
    (3, "SubTree"): "__shared_blackboard",
}
_PORT_NAME = re.compile("[A-Za-z][^.:]*")  # version 4 passes over any other attribute of a SubTree


def private_prefix(tree: str, uses: Counter[str]) -> str:
    """Count one more use of a subtree in `uses`, and return the prefix of that use's private keys.

    It is `Tree/` for the first use, and `Tree/2/` for the second.
    """
    uses[tree] += 1
    return f"{tree}/" if uses[tree] == 1 else f"{tree}/{uses[tree]}/"


@dataclass(slots=True)
class Blackboard:
    """The blackboard of the main tree or of one use of a subtree. It maps local names to the policy's keys and back.

    `Blackboard(version)` is the root blackboard for that major version of the library.
    """

    version: int
    prefix: str = ""  # of the keys that are stored here
    parent: "Blackboard | None" = None
    remapped: dict[str, str] = field(default_factory=dict)  # for a local name, its name on the parent
    constants: dict[str, str] = field(default_factory=dict)  # for a local name, the text that it starts with
    shared: bool = False  # whether other names lead to the parent too
    owners: dict[str, str] = field(default_factory=dict)  # the prefix that stores each key; one table for a whole tree

    def pointer(self, text: str) -> str | None:
        """Return the name in a port's text of the form `{name}`, or None for any other text.

        Version 3 also takes `${name}`, and version 4 takes spaces around the braces.
        """
        text = text.removeprefix("$") if self.version == 3 else text.strip(" ")
        return text[1:-1] if len(text) > 2 and text[0] == "{" and text[-1] == "}" else None

    def port_key(self, port: str, text: str) -> str | None:
        """Return the key that a port with this text refers to, or None if the text is a constant.

        The text `=`, or `{=}` in version 4, stands for the port's own name.
        """
        uses_own_name = text == "=" or (self.version == 4 and text == "{=}")
        name = port if uses_own_name else self.pointer(text)
        return name and self.key(name)

    def key(self, name: str) -> str:
        """Return the policy's key for a local name. Raises `UnsupportedError` if two entries would get the same key."""
        prefix, stored_name = self._locate(name)
        key = prefix + stored_name
        if self.owners.setdefault(key, prefix) != prefix:
            raise UnsupportedError(f"'{key}' would name both a subtree's private key and another key; rename one")
        return key

    def owns(self, name: str) -> bool:
        """Whether the entry for a local name is stored on this blackboard, and not reached on another."""
        return self._locate(name) == (self.prefix, name)

    def name(self, key: str) -> str:
        """Return a local name that leads to one of the policy's keys. Raises `UnsupportedError` if none does."""
        name = self._local_name(key) or "@" + key
        if self.key(name) != key:
            raise UnsupportedError(f"no port of the subtree leads to the key '{key}', and version 3 has no @")
        return name

    def for_subtree(self, prefix: str, tag: str, ports: Ports, defaults: Mapping[str, str]) -> Self:
        """Return the blackboard of a subtree that is used here, by an element with this tag and these ports.

        Version 3's SubTree takes `port="key"`. Its SubTreePlus and version 4 take `port="{key}"`, or a constant.
        `defaults` are those of the subtree's model, which only version 4 reads.
        """
        inner = type(self)(self.version, prefix, parent=self, owners=self.owners)
        remaps_without_braces = self.version == 3 and tag == "SubTree"
        for port, value in ports:
            if port == _SHARING_PORTS.get((self.version, tag)):
                inner.shared = value.strip().lower() in ("true", "1")
            elif remaps_without_braces:
                inner.remapped[port] = value
            elif self.version == 3:
                inner._connect(port, value)
            elif _PORT_NAME.fullmatch(port):
                inner._connect(port, f"{{{port}}}" if value == "{=}" else value)
        if self.version == 4 and not inner.shared:
            for port, value in defaults.items():  # here the library takes `{=}` for the key of the name `=`
                if port not in inner.remapped and port not in inner.constants:
                    inner._connect(port, value)
        if inner.shared and remaps_without_braces:  # the subtree gets the very same blackboard
            inner.remapped.clear()
        return inner

    def _locate(self, name: str) -> tuple[str, str]:
        """Return the prefix of the blackboard that stores the entry for a local name, and the entry's name there."""
        if self.version == 4 and name.startswith("@"):
            return "", name[1:]
        if self.parent and name in self.remapped:
            return self.parent._locate(self.remapped[name])
        is_private = name in self.constants or (self.version == 4 and name.startswith("_"))
        if self.parent and self.shared and not is_private:
            return self.parent._locate(name)
        return self.prefix, name

    def _local_name(self, key: str) -> str | None:
        """Find a name that leads to the key without the `@` of the root blackboard, or return None."""
        name_on_parent = self.parent._local_name(key) if self.parent else None
        candidates = (*self.remapped, key.removeprefix(self.prefix), name_on_parent)
        return next((name for name in candidates if name and "".join(self._locate(name)) == key), None)

    def _connect(self, port: str, value: str) -> None:
        """Remap a subtree's port to the parent's `{name}`, or else give it a constant."""
        if name := self.pointer(value):
            self.remapped[port] = name
            return
        self.constants[port] = value
        if self.version == 3 and self.shared:  # a constant that follows __autoremap is written to the parent
            self.remapped[port] = port
