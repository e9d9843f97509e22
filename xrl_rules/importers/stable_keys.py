"""The `stable` option of the behavior tree importers, which names the blackboard keys that no task writes."""

from collections.abc import Collection

from xrl_rules.errors import XrlError, did_you_mean


def listed_keys(stable: Collection[str] | None) -> list[str]:
    """Return the option as a list. A single string is one name, and not a collection of letters."""
    if stable is None:
        return []
    return [stable] if isinstance(stable, str) else list(stable)


def require_key(name: str, keys: Collection[str]) -> None:
    """Raise `XrlError`, with the closest match as a hint, unless the name is one of the tree's keys."""
    if name not in keys:
        raise XrlError(f"the tree tests no key '{name}'; {did_you_mean(name, keys)}".strip("; "))
