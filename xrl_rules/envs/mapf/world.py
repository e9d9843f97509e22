"""The path finding world: what is to be proved of a policy that every agent of a fleet runs, on any map."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from xrl_rules.analysis.usage import reachable_atoms, violation, without_unused
from xrl_rules.envs.mapf.abstraction import Agent, require_domains
from xrl_rules.envs.mapf.binding import feature_column
from xrl_rules.envs.mapf.fleet_runs import WITHIN_TWO_STEPS, FleetRuns, Violation
from xrl_rules.envs.mapf.sensors import CENTRE, HEADING
from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.conditions import NO_ACTION, ActionIs, Happened, MemoryAtom, Ref
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.language.printer import Printer
from xrl_rules.verification.assumptions import model_assumptions
from xrl_rules.verification.worlds.base import Counterexample, Limits, Obligation, Premise, World

ASSUMPTIONS = (
    "every agent runs this policy, in the game's steps and with its sensors",
    "no sensor fails, and distances and visits are below 2^24",
)
_ALONE = "for eventually: one agent alone, whose goal can be reached"
_NO_OBSTACLE = "no agent asks for an obstacle or the outside"
_NO_COLLISION = "no two agents ask for one cell or a swap, and none enters a cell on which another stays"
_HAS_ACTION = "every agent gives an action in every step"
_WITHOUT_ACTION = "no run breaks it before an agent gives no action, and the game does not go on from there"


class MapfWorld(World):
    """Any map and any number of agents.

    The world's own two properties come first, then the policy's assumptions, which have to be proved here, and then
    the policy's properties. The premise is that each agent gives an action in every step.
    """

    def obligations(self, limits: Limits) -> tuple[list[Obligation], Premise]:
        policy = without_unused(self.policy)
        require_domains(policy)
        runs = FleetRuns(policy, limits)
        assumptions = (*ASSUMPTIONS, *model_assumptions(policy))

        def own(name: str, claim: str, forbidden: Violation) -> Obligation:
            return Obligation(name, claim, partial(runs.find_violation, forbidden), runs, assumptions)

        bump = Violation(modelled=Agent.bumps, observed=runs.fleet.bumps)
        collision = Violation(modelled=Agent.collides, observed=runs.fleet.conflicts, offsets=WITHIN_TWO_STEPS)
        obligations = [own("no_obstacle", _NO_OBSTACLE, bump), own("no_collision", _NO_COLLISION, collision)]
        for condition in policy.spec.assumptions:
            obligation = _stated_obligation(runs, Property(None, "always", condition), assumptions)
            obligations.append(replace(obligation, is_assumption=True))
        obligations += [_stated_obligation(runs, claim, assumptions) for claim in policy.spec.properties]

        has_action = own("has_action", _HAS_ACTION, runs.violation_where(ActionIs(NO_ACTION)))
        return obligations, Premise(has_action, _WITHOUT_ACTION, is_implicit=True)


def _stated_obligation(runs: FleetRuns, claim: Property, assumptions: tuple[str, ...]) -> Obligation:
    """The obligation for a property of the user's. Raises `UnsupportedError` for one that this world cannot decide."""
    policy = runs.policy
    text = Printer(policy).claim(claim)
    is_plain_eventually = claim.mode == "eventually" and claim.within is None and claim.chance is None
    atoms = reachable_atoms(policy, [violation(claim)])
    speaks_of_past = any(isinstance(atom, MemoryAtom | Happened) for atom in atoms)
    if speaks_of_past or not (claim.is_invariant or is_plain_eventually):
        raise UnsupportedError(
            f"{text}: in the mapf world a property is about one tick, or is a plain eventually; "
            "verify this one without a world"
        )
    search: Callable[[], Counterexample | None]
    if is_plain_eventually:
        _require_distance_as_measure(policy, claim)
        search = partial(runs.find_endless_run, claim.test)
        assumptions += (_ALONE,)
    else:
        search = partial(runs.find_violation, runs.violation_where(violation(claim)))
    return Obligation(claim.name or text, text, search, runs, assumptions, stated=claim)


def _require_distance_as_measure(policy: Policy, claim: Property) -> None:
    parts = claim.measure.parts if claim.measure else ()
    measure = [(factor, feature_column(ref.name) if isinstance(ref, Ref) else None) for factor, ref in parts]
    if measure and measure != [(1.0, HEADING + CENTRE)]:
        raise UnsupportedError(f"{Printer(policy).claim(claim)}: in the mapf world the measure is distance")
