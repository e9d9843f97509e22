"""`verify`, with or without a world."""

import os
from collections.abc import Sequence
from dataclasses import replace

from xrl_rules.analysis.usage import trimmed
from xrl_rules.files import AnyPath, read_text
from xrl_rules.ir.policy import Policy, Spec, require_policy
from xrl_rules.language.printer import Printer
from xrl_rules.language.reader import read_spec
from xrl_rules.language.worlds import read_world
from xrl_rules.verification.prover import TICKS, TIMEOUT, decide
from xrl_rules.verification.results import Results


def verify(
    policy: Policy,
    spec: str | None = None,
    world: AnyPath | None = None,
    *,
    timeout: float = TIMEOUT,
    ticks: int = TICKS,
) -> Results:
    """Decide each property, for every input in the declared domain, every random draw and any number of ticks.

    A `spec` takes the place of the policy's own properties and assumptions. A `world` is "mapf", a file, or the text
    of one. `timeout` is in seconds, for each question to the solver. Where there is state and no proof is found,
    runs of up to `ticks` are searched.
    """
    require_policy(policy)
    return verify_texts(policy, [] if spec is None else [(spec, "<spec>")], world, timeout, ticks)


def verify_texts(
    policy: Policy, specs: Sequence[tuple[str, str]], world: AnyPath | None, timeout: float, ticks: int
) -> Results:
    """Each spec is its text, and the name that errors call it by. It may speak of the world's state."""
    own = policy
    policy, laws = replace(policy, spec=Spec()) if specs else policy, None
    if world is not None and world != "mapf":
        laws, policy = read_world(policy, *world_text(world))
    if world == "mapf":
        from xrl_rules.envs.mapf.binding import with_every_sensor
        from xrl_rules.envs.mapf.world import verify_mapf

        policy = with_every_sensor(policy)
    for text, name in specs:
        policy = read_spec(policy, text, name)
    results = verify_mapf(trimmed(policy), timeout, ticks) if world == "mapf" else decide(policy, laws, timeout, ticks)
    results.unchecked = _unchecked(own, policy.spec)
    return results


def _unchecked(policy: Policy, checked: Spec) -> tuple[str, ...]:
    """The policy's own properties that the spec lacks, or has only under further assumptions."""
    assumes_more = not set(checked.assumptions) <= set(policy.spec.assumptions)
    covered = set() if assumes_more else {replace(claim, name=None) for claim in checked.properties}
    left_out = [claim for claim in policy.spec.properties if replace(claim, name=None) not in covered]
    return tuple(claim.name or Printer(policy).claim(claim) for claim in left_out)


def world_text(world: AnyPath) -> tuple[str, str]:
    """The text of a world that is given as such or as a file, and the name that errors call it by."""
    is_text = not isinstance(world, os.PathLike) and len(world.split()) > 1 and not os.path.exists(world)
    return (str(world), "<world>") if is_text else (read_text(world), str(world))
