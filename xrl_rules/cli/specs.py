"""The spec that a command is given, in a file and with `-p`."""

from dataclasses import dataclass
from pathlib import Path

from xrl_rules.analysis.usage import without_unused
from xrl_rules.cli.heartbeat import heartbeat
from xrl_rules.cli.output import progress
from xrl_rules.cli.shields import shield_lines
from xrl_rules.files import read_text
from xrl_rules.ir.policy import Policy
from xrl_rules.language.reader import with_given_spec
from xrl_rules.repairing import Setting, repair, require_shield_exists, shield_texts
from xrl_rules.transforms.repair.api import require_repairable
from xrl_rules.verification.worlds.base import TIMEOUT


@dataclass(frozen=True)
class GivenSpec:
    """A spec file and the texts of `-p`. The user may have given either, both or neither."""

    file: Path | None
    properties: tuple[str, ...]

    @property
    def is_empty(self) -> bool:
        return self.file is None and not self.properties

    def texts(self) -> list[tuple[str, str]]:
        """Return each text of the spec, paired with the name that errors call it by."""
        texts = [(read_text(self.file), str(self.file))] if self.file else []
        return texts + [(text, "--property") for text in self.properties]

    def attach_to(self, policy: Policy) -> Policy:
        """Return the policy with this spec in place of its own. An empty spec leaves the policy as it is."""
        return with_given_spec(policy, self.texts())

    def require_repairable(self, declarations: Policy) -> None:
        """Raise `XrlError` if no policy with these features and actions can be repaired to meet this spec.

        Learning takes minutes, so commands call this before they start.
        """
        if not self.is_empty:
            require_repairable(self.attach_to(declarations))

    def repair(self, policy: Policy) -> Policy:
        """Return the policy, repaired and proved to meet this spec. An empty spec leaves the policy as it is."""
        return policy if self.is_empty else repair(self.attach_to(policy))


@dataclass(frozen=True)
class ShieldedSpec(GivenSpec):
    """A given spec that is to hold in the world of a `setting`, together with the world's own properties."""

    setting: Setting

    def require_repairable(self, declarations: Policy) -> None:
        require_shield_exists(declarations, self.texts(), self.setting)

    def repair(self, policy: Policy) -> Policy:
        """Return the policy with a shield, and print what that keeps and what is proved."""
        with heartbeat():
            shielded = shield_texts(policy, self.texts(), self.setting, None, TIMEOUT)
        progress("\n".join(shield_lines(policy, shielded)))
        return shielded.policy


class PathFindingSpec(GivenSpec):
    """A given spec that may speak of any sensor of path finding, even one that the policy does not declare."""

    def attach_to(self, policy: Policy) -> Policy:
        from xrl_rules.envs.mapf.binding import with_every_sensor

        return super().attach_to(with_every_sensor(policy))

    def repair(self, policy: Policy) -> Policy:
        return policy if self.is_empty else without_unused(super().repair(policy))
