"""Loading a source with the options that the user gave."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xrl_rules.errors import XrlError
from xrl_rules.importers.sources import kind_of_source, load
from xrl_rules.ir.policy import Policy

if TYPE_CHECKING:
    from xrl_rules.envs.gym.environment import Environment


@dataclass(frozen=True, slots=True, kw_only=True)
class Loader:
    """The options that say how to read a source. Each field is one of the options that `options.loader` adds."""

    feature_names: list[str] | None
    action_names: list[str] | None
    features: dict[str, str] | None
    missing: tuple[str, ...]
    dialect: str | None
    nodes: tuple[str, ...]
    stable: tuple[str, ...]
    tree: str | None
    constants: tuple[str, ...]
    trust_pickle: bool

    def load(self, source: Path) -> Policy:
        """Load the policy in a source. Raise `XrlError` if an option does not apply to that kind of source."""
        return load(source, trust_pickle=self.trust_pickle, **self._keywords())

    def load_with_environment(self, source: Path, env: str | None) -> tuple[Policy, "Environment | None"]:
        """Load the policy, and make the environment if one is named. The given names are then the environment's too."""
        if env is None:
            return self.load(source), None
        from xrl_rules import gym

        takes_names = "feature_names" in kind_of_source(source).options
        loader = self if takes_names else replace(self, feature_names=None, action_names=None)
        return loader.load(source), gym.Environment(env, self.feature_names, self.action_names)

    def load_one_of_two(self, source: Path, other: Path) -> Policy:
        """Load the policy in `source`, ignoring the options that apply only to the kind of source that `other` is."""
        ignored = kind_of_source(other).options - kind_of_source(source).options
        keywords = {name: value for name, value in self._keywords().items() if name not in ignored}
        return load(source, trust_pickle=self.trust_pickle, **keywords)

    def _keywords(self) -> dict[str, Any]:
        """Return the options as keyword arguments for `load`, with None for each that was not given."""
        nodes = _parse_assignments("--node", self.nodes, value_pattern=r".+", example="GoalUpdater=pass")
        constants = _parse_assignments("--constant", self.constants, value_pattern=r"-?\d{1,15}", example="IDLE=0")
        return {
            "feature_names": self.feature_names,
            "action_names": self.action_names,
            "features": self.features,
            "missing": True if self.missing == ("all",) else list(self.missing) or None,
            "dialect": self.dialect,
            "nodes": nodes or None,
            "stable": list(self.stable) or None,
            "tree": self.tree,
            "constants": {name: float(value) for name, value in constants.items()} or None,
        }


def _parse_assignments(option: str, texts: tuple[str, ...], *, value_pattern: str, example: str) -> dict[str, str]:
    """Turn each `NAME=VALUE` into an entry of a dictionary. Raise `XrlError` for a text of any other form."""
    values = {}
    for text in texts:
        match = re.fullmatch(f"([^=]+)=({value_pattern})", text)
        if match is None:
            raise XrlError(f"{option} {text}: expected something like {example}")
        values[match[1]] = match[2]
    return values
