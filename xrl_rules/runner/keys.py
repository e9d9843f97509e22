"""What the value of a blackboard key stands for. The source of this module is copied into both Python exports."""

from collections.abc import Mapping
from typing import Any

from xrl_rules.ir.values import FURTHER_OTHER, OTHER, TRUTHS, is_missing, spelled_number


class KeyReader:
    """Turns the value of a key into one that the key's declaration admits, where it stands for one.

    `members` has those of each key, which are none for a number or a bool. With `takes_text`, a number or a bool may be
    given as text and the other way round, as ports convert them in BehaviorTree.CPP.
    """

    def __init__(self, members: Mapping[str, tuple[str, ...]], takes_text: bool) -> None:
        self._members, self._takes_text = members, takes_text
        self._peers: dict[str, list[str]] = {}
        groups: dict[tuple[str, ...], list[str]] = {}
        for name, own in members.items():
            if FURTHER_OTHER.format(2) in own:
                self._peers[name] = groups.setdefault(own, [])
                self._peers[name].append(name)

    def peers(self, name: str) -> list[str]:
        """The keys whose reading may change when this one is written."""
        return self._peers.get(name, [])

    def read(self, name: str, value: Any, blackboard: Mapping[str, Any]) -> Any:
        members = self._members[name]
        if self._takes_text and members and isinstance(value, int | float) and str(value).lower() in members:
            return str(value).lower()
        if name in self._peers and not is_missing(value) and not _is_listed(value, members):
            return self._stand_in(name, value, blackboard)
        if self._takes_text and not members and isinstance(value, str):
            number = spelled_number(value)
            return TRUTHS.get(value, value) if number is None else number
        return value

    def _stand_in(self, name: str, value: Any, blackboard: Mapping[str, Any]) -> str:
        """A member for a text that the tree never names. Two keys get the same one just if their texts are equal."""
        members = self._members[name]
        held = [blackboard[peer] for peer in self._peers[name] if peer in blackboard]
        listed = [text for text in held if _is_listed(text, members)]
        unlisted = list(dict.fromkeys(str(text) for text in held if not _is_listed(text, members)))
        free = [member for member in members[members.index(OTHER) :] if member not in listed]
        return free[min(unlisted.index(str(value)), len(free) - 1)]


def _is_listed(value: Any, members: tuple[str, ...]) -> bool:
    return isinstance(value, str) and value in members
