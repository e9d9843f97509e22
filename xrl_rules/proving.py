"""`verify`: from a policy, the text of a spec and a world to verdicts."""

from dataclasses import replace
from typing import TYPE_CHECKING

from xrl_rules.envs.worlds import Texts, load_world
from xrl_rules.files import AnyPath
from xrl_rules.ir.policy import Policy, Spec, require_policy
from xrl_rules.language.printer import Printer
from xrl_rules.verification.prover import prove
from xrl_rules.verification.results import Results
from xrl_rules.verification.worlds.base import TICKS, TIMEOUT, Limits

if TYPE_CHECKING:
    from xrl_rules.envs.gym.environment import EnvironmentSource


def verify(
    policy: Policy,
    spec: str | None = None,
    world: AnyPath | None = None,
    *,
    env: "EnvironmentSource | None" = None,
    timeout: float = TIMEOUT,
    ticks: int = TICKS,
) -> Results:
    """Decide each property, for every input in the declared domain, every random draw and any number of ticks.

    It gives a list with a `Result` for each property. The list is true only if all of them are proved.

    A `spec` takes the place of the policy's own properties and assumptions. A `world` is "mapf", a world's file, or a
    world's text. `timeout` is in seconds, for each question to the solver. Where there is state and no proof is found,
    runs of up to `ticks` are searched.

    `env` is a Gymnasium id, a function that makes an environment, or a `gym.Environment`. Alone, it gives the world by
    its transition table. A `world` beside it is first tested against its steps. Counterexamples are replayed in it.

    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("feature speed: float64; if speed > 2 { brake } else { go }")
    >>> bool(xrl.verify(policy, "never speed > 3 and action == go"))
    True
    >>> (result,) = xrl.verify(policy, "never speed > 1 and action == go")
    >>> print(result.verdict, result.counterexample[0].inputs)
    refuted {'speed': 2.0}
    """
    require_policy(policy)
    return verify_texts(policy, [] if spec is None else [(spec, "<spec>")], world, timeout, ticks, env)


def verify_texts(
    policy: Policy,
    specs: Texts,
    world: AnyPath | None,
    timeout: float,
    ticks: int,
    env: "EnvironmentSource | None" = None,
) -> Results:
    """`verify`, with a spec in any number of parts."""
    in_world = load_world(world, replace(policy, spec=Spec()) if specs else policy, env, specs)
    results = prove(in_world, Limits(timeout, ticks))
    results.unchecked = _unchecked(policy, in_world.policy.spec)
    return results


def _unchecked(policy: Policy, checked: Spec) -> tuple[str, ...]:
    """The policy's own properties that the checked spec lacks, or has only under further assumptions."""
    assumes_more = not set(checked.assumptions) <= set(policy.spec.assumptions)
    covered = set() if assumes_more else {replace(claim, name=None) for claim in checked.properties}
    left_out = [claim for claim in policy.spec.properties if replace(claim, name=None) not in covered]
    return tuple(claim.name or Printer(policy).claim(claim) for claim in left_out)
