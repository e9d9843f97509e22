"""The errors for a world in which no shield is found. Each says only what is known."""

import numpy as np

from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.features import Value
from xrl_rules.language.printer import Printer
from xrl_rules.language.spelling import label_text, value_text
from xrl_rules.transforms.shield.arena import Arena
from xrl_rules.transforms.shield.bounds import Mask
from xrl_rules.verification.counterexamples.shrink import inputs_by_name
from xrl_rules.verification.worlds.closed_loop import ClosedLoop


def lost_start(world: ClosedLoop, arena: Arena, position: int) -> UnsupportedError:
    """The error for a start from which the world can break a property, even against a player who sees the state."""
    values = _state_values(world, arena, position) | _observed_values(world, arena, arena.game.observation[position])
    start = _text({name: value for name, value in values.items() if name not in world.hidden})
    limits = []
    if not arena.may_idle:
        limits.append("acts in every tick")
    if world.policy.forbids:
        limits.append("obeys this policy's forbids")
    policies = f"no policy that {' and '.join(limits)}" if limits else "no policy"
    actions = ", ".join(map(label_text, world.policy.actions))
    return UnsupportedError(
        f"{policies} can be safe in this world: from the start {start or 'of every run'}, "
        f"some run breaks a property or leaves a range, whichever of the actions {actions} are taken"
    )


def states_look_alike(world: ClosedLoop, arena: Arena, safe: Mask, doubt: str | None) -> UnsupportedError:
    """The error for a world that is safe only for a player who sees more than the policy does.

    `safe` has the safe choices of such a player. `doubt` says why it stays open whether any policy is safe.
    """
    if doubt:
        verdict = f"no shield was found for this world, though one may exist ({doubt})"
    else:
        verdict = "no policy without memory can be safe in this world with these features"
    first, second = _most_unlike_pair(arena, safe)
    seen = _text(_observed_values(world, arena, arena.game.observation[first])) or "nothing"
    cases = [
        f"where {_text(_state_values(world, arena, position))}, it may take {_actions(world, safe[position])}"
        for position in (first, second)
    ]
    past = " The difference lies in the ticks before." if (arena.states[first] == arena.states[second]).all() else ""
    return UnsupportedError(
        f"{verdict}. One that saw the whole state could be safe, but the features cannot tell some states apart. "
        f"For example, the policy sees {seen} in two cases: {cases[0]}; {cases[1]}.{past}"
    )


def _most_unlike_pair(arena: Arena, safe: Mask) -> tuple[int, int]:
    """Two positions with different safe choices and one observation, which has the fewest choices safe in all."""
    game = arena.game
    is_reached = game.reachable(safe)
    sometimes = game.observed(safe & is_reached[:, None])
    always = sometimes & ~game.observed(~safe & is_reached[:, None])
    ambiguous = np.flatnonzero((sometimes != always).any(axis=1))
    observation = ambiguous[always[ambiguous].sum(axis=1).argmin()]
    positions = np.flatnonzero(is_reached & (game.observation == observation))
    first = positions[safe[positions].sum(axis=1).argmin()]
    others = positions[(safe[positions] != safe[first]).any(axis=1)]
    return int(first), int(others[(safe[others] & safe[first]).sum(axis=1).argmin()])


def _state_values(world: ClosedLoop, arena: Arena, position: int) -> dict[str, Value]:
    return inputs_by_name(world.description.states, arena.states[position].tolist())


def _observed_values(world: ClosedLoop, arena: Arena, observation: int) -> dict[str, Value]:
    observed = tuple(world.policy.features[at] for at in arena.observed)
    return inputs_by_name(observed, arena.observations[observation].tolist())


def _text(values: dict[str, Value]) -> str:
    return ", ".join(f"{name} = {value_text(value)}" for name, value in values.items())


def _actions(world: ClosedLoop, choices: Mask) -> str:
    names = [*map(Printer(world.policy).action, range(len(world.policy.actions))), "no action"]
    return " or ".join(names[action] for action in np.flatnonzero(choices))
