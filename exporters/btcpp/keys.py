"""The names under which exported XML finds a policy's features and keys on the blackboard."""

import re
from collections.abc import Callable

from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.codegen.source_text import identifiers
from xrl_rules.importers.btcpp.blackboards import Blackboard
from xrl_rules.ir.policy import Policy

_SCRIPT_NAME = re.compile(r"@?[A-Za-z_][A-Za-z0-9_]*")
_KEYWORDS = ("true", "false")


class KeyNames:
    """Names each feature as an entry of the root blackboard, as seen from the subtree that is being written.

    `blackboard` is that subtree's blackboard. A feature whose name a script cannot spell gets a substitute, and
    `renamed` maps each such feature that has been written to its substitute.

    Raises UnsupportedError for a policy with variables, which BehaviorTree.CPP lacks.
    """

    def __init__(self, policy: Policy, version: int) -> None:
        if policy.variables:
            raise UnsupportedError("BehaviorTree.CPP has no bounded variables; declare a key")
        self.policy = policy
        self.features = {feature.name: feature for feature in policy.features}
        self.blackboard = Blackboard(version)
        self.renamed: dict[str, str] = {}
        self._substitutes = _substitutes(list(self.features))
        self._local_name: Callable[[str], str] = str  # until there is a subtree, every key has its own name

    def switch_to(self, blackboard: Blackboard) -> None:
        """Name keys from now on as this blackboard knows them. Call this on entering and on leaving a subtree."""
        self.blackboard = blackboard
        self._local_name = blackboard.name

    def name(self, feature: str) -> str:
        """Return the name of a feature's entry. Raises UnsupportedError if it needs a substitute that is taken."""
        local_name = self._local_name(feature)
        # A key that came from XML keeps any name, as the ports of tasks refer to it by that name too.
        is_imported_key = self.policy.dialect and self.features[feature].role != "feature"
        if _is_script_name(local_name) or is_imported_key:
            return local_name
        substitute = self._substitutes[feature]
        if substitute in self.features:
            raise UnsupportedError(f"'{feature}' is no name for a script, and {substitute} is taken")
        self.renamed[feature] = substitute
        return self._local_name(substitute)

    def pointer(self, feature: str) -> str:
        """Return the text `{name}`, by which a port refers to a feature's entry."""
        return f"{{{self.name(feature)}}}"

    def variable(self, feature: str) -> str:
        """Return the name of a feature's entry in a script. Raises UnsupportedError if a script cannot spell it."""
        name = self.name(feature)
        if not _is_script_name(name):
            raise UnsupportedError(f"'{feature}' is no name for a script")
        return name


def _is_script_name(text: str) -> bool:
    return bool(_SCRIPT_NAME.fullmatch(text)) and text not in _KEYWORDS


def _substitutes(names: list[str]) -> dict[str, str]:
    """Return an identifier for each of the names that a script cannot spell."""
    valid = [name for name in names if _is_script_name(name)]
    invalid = [name for name in names if not _is_script_name(name)]
    candidates = identifiers(valid + invalid, "")[len(valid) :]  # valid names go first, so that they stay their own
    substitutes = {}
    for name, identifier in zip(invalid, candidates, strict=True):
        needs_prefix = name in _KEYWORDS or not identifier[:1].isalpha()
        substitutes[name] = f"key_{identifier}" if needs_prefix else identifier
    return substitutes
