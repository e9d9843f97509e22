"""`repair`: from a policy, the text of a spec and a world to a policy that is proved safe."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from xrl_rules.envs.worlds import Texts, load_closed_loop
from xrl_rules.errors import ParseError
from xrl_rules.files import AnyPath
from xrl_rules.ir.policy import Label, Policy, require_policy
from xrl_rules.language.reader import with_given_spec
from xrl_rules.transforms.repair.api import default_position, repair_texts
from xrl_rules.verification.worlds.base import TIMEOUT, Limits
from xrl_rules.verification.worlds.closed_loop import ClosedLoop

if TYPE_CHECKING:
    from xrl_rules.envs.gym.environment import EnvironmentSource
    from xrl_rules.transforms.shield.api import Shielded

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setting:
    """Where a policy is to be safe: in a `world`, in the table of `env`, or in a world that is tested against `env`."""

    world: AnyPath | None = None
    env: "EnvironmentSource | None" = None

    def around(self, policy: Policy, texts: Texts) -> ClosedLoop:
        """The policy in this world, with the world's properties and those of the texts after its own."""
        return load_closed_loop(self.world, policy, self.env, texts)


def repair(
    policy: Policy,
    spec: str | None = None,
    world: AnyPath | None = None,
    *,
    env: "EnvironmentSource | None" = None,
    default: Label | None = None,
    timeout: float = TIMEOUT,
) -> Policy:
    """Return the policy, changed so that its own properties and those of `spec` hold. The result is proved.

    Without a world, it removes just the actions that break a property in their own tick, and gives each safe action as
    before. A rule that is left without an action gets `default`, or the policy's own default, where that is safe and
    allowed, and else its next-best such action. `timeout` is the solver's, in seconds.

    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("actions go, stop; feature gap: int in [0, 9]; go")
    >>> runner = xrl.Runner(xrl.repair(policy, "never action == go and gap < 2"))
    >>> runner.act({"gap": 1}), runner.act({"gap": 2})
    ('stop', 'go')

    With a `world`, which is a file or a text, it adds a shield: a few forbids that rule out each action after which
    the world could force a violation of an `always` or a `never`, however much later. `env` is a Gymnasium
    environment, as for `verify`: alone it gives the world by its table, and a world beside it is tested against it.

    >>> world = "state gap: int in [0, 9]; start gap == 9; next gap = gap - 2 when action == go"
    >>> runner = xrl.Runner(xrl.repair(policy, "never gap < 2", world))
    >>> runner.act({"gap": 5}), runner.act({"gap": 3})
    ('go', 'stop')

    Raises `UnsupportedError` for a policy with state, and if no choice of actions is safe. The message then shows the
    input, or the world's start, for which that is so. Raises `LimitError` for a world that is too large.
    """
    require_policy(policy)
    texts = [] if spec is None else [(spec, "<spec>")]
    if world is None and env is None:
        return repair_texts(policy, texts, default, timeout)
    shielded = shield_texts(policy, texts, Setting(world, env), default, timeout)
    _log.info("%s", shielded.share_text())
    return shielded.policy


def shield_texts(policy: Policy, texts: Texts, setting: Setting, default: Label | None, timeout: float) -> "Shielded":
    """Do as `repair` does in a world, and tell what the shield keeps and what is proved."""
    from xrl_rules.transforms.shield.api import shield

    preferred = default_position(policy, default)
    policy, others = _with_own_texts(policy, texts)
    return shield(policy, partial(setting.around, texts=others), preferred, Limits(timeout))


def require_shield_exists(declarations: Policy, texts: Texts, setting: Setting) -> None:
    """Raise `XrlError` if no policy with these features and actions can be shielded. Its tree plays no part."""
    from xrl_rules.transforms.shield.api import require_winnable

    require_winnable(setting.around(declarations, texts), len(declarations.features), Limits())


def _with_own_texts(policy: Policy, texts: Texts) -> tuple[Policy, Texts]:
    """The policy with each text added to its spec that means the same without the world, and the other texts.

    Those name something of the world's, or have an assumption, which is proved in a world and given outside it.
    """
    others = []
    for text in texts:
        with suppress(ParseError):
            given = with_given_spec(policy, [text])
            if not given.spec.assumptions:
                policy = replace(given, spec=policy.spec.extended(given.spec))
                continue
        others.append(text)
    return policy, others
