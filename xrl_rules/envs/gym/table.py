"""Reading an environment's transition table, in the form that Gymnasium's toy text environments have.

`P[state][action]` lists outcomes as `(probability, next state, reward, terminated)`, and `initial_state_distrib` has
the probability of starting in each state. A state is its own observation, until an `ObservationWrapper` changes that.
"""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from gymnasium import ObservationWrapper, Wrapper

from xrl_rules.envs.gym.binding import Binding, Reading, reward_number
from xrl_rules.envs.gym.environment import Env
from xrl_rules.envs.gym.names import is_transparent, toy_text_class
from xrl_rules.envs.gym.probabilities import Chances, require_distribution
from xrl_rules.errors import InputError, LimitError, UnsupportedError, errors_at, wrap_errors

MOST_OUTCOMES = 1_000_000
WRITE_A_WORLD = "describe it in a world file, and give that with --world to have it tested against the environment"


class Outcome(NamedTuple):
    """What a step can lead to. `state` is a position in `Table.states`."""

    state: int
    reward: float
    terminated: bool


class Row(NamedTuple):
    """The outcomes that one action can have in one state, and their probabilities."""

    outcomes: tuple[Outcome, ...]
    chances: Chances


@dataclass(frozen=True, slots=True)
class Table:
    """The part of a transition table that episodes can reach. A state is given by its position in `states`.

    Attributes:
        states: The environment's own name for each state, which is usually that position.
        starts: The states in which an episode can start.
        rows: For each state in which an episode can go on, a row for each of the policy's actions.
        observations: For each state that can be reached, the values of the observation's features.
    """

    states: list[Hashable]
    starts: list[int]
    rows: dict[int, list[Row]]
    observations: dict[int, tuple[float, ...]]

    def reading(self, outcome: Outcome) -> Reading:
        """Return what a step with this outcome gives."""
        return (*self.observations[outcome.state], outcome.reward, float(outcome.terminated))


def has_table(env: Env) -> bool:
    """Return whether the environment lists its transitions, as Gymnasium's toy text environments do."""
    return hasattr(env.unwrapped, "P")


def require_table(env: Env) -> None:
    """Raise `XrlError` if the environment has no table or too large a one, or has a part that no table describes."""
    inner: Any = env.unwrapped
    if not has_table(env):
        raise UnsupportedError(f"it has no transition table (env.unwrapped.P); {WRITE_A_WORLD}")
    if not hasattr(inner, "initial_state_distrib"):
        remedy = "give it initial_state_distrib, with a probability for each state"
        raise UnsupportedError(f"it has a transition table, but does not say where episodes start; {remedy}")
    if uncovered := next(_beyond_the_table(env), None):
        raise UnsupportedError(f"its transition table does not cover {uncovered}; {WRITE_A_WORLD}")
    with wrap_errors("reading its transition table"):
        _require_small(_by_key(inner.P))


def read_table(env: Env, binding: Binding) -> Table:
    """Return the table for the policy's actions. Raises `XrlError` if it is malformed."""
    inner: Any = env.unwrapped
    with wrap_errors("reading its transition table"):
        entries = _by_key(inner.P)
        states = sorted(entries)
        positions = {state: position for position, state in enumerate(states)}
        with errors_at("initial_state_distrib"):
            starts = _read_starts(_by_key(inner.initial_state_distrib), positions)

        rows = {}
        reached = set(starts)
        pending = list(starts)
        while pending:
            position = pending.pop()
            if position not in rows:
                rows[position] = [_read_row(entries, states[position], action, positions) for action in binding.actions]
                outcomes = [outcome for row in rows[position] for outcome in row.outcomes]
                reached.update(outcome.state for outcome in outcomes)
                pending += (outcome.state for outcome in outcomes if not outcome.terminated)
        observations = {at: binding.read(_observe(env, states[at]))[: binding.reward_column] for at in sorted(reached)}
    return Table(states, starts, dict(sorted(rows.items())), observations)


def _beyond_the_table(env: Env) -> Iterator[str]:
    """Yield each part of the environment that has a say in its steps and is not in its table.

    These are refused and not just tested, because a test misses what happens rarely.
    """
    while isinstance(env, Wrapper):
        if not (is_transparent(env) or _steps_as(env, Wrapper) or _steps_as(env, ObservationWrapper)):
            yield f"the wrapper {type(env).__name__}"
        env = env.env
    kind = toy_text_class(env)
    if kind and not _steps_as(env, kind):
        yield f"the step or the reset that takes the place of {kind.__name__}'s"
    if getattr(env, "fickle_passenger", False):
        yield "the fickle passenger"


def _steps_as(env: Env, kind: type) -> bool:
    """Whether the environment's `step` and `reset` are those of this class."""
    return all(getattr(getattr(env, name), "__func__", None) is getattr(kind, name) for name in ("step", "reset"))


def _observe(env: Env, state: Hashable) -> Any:
    """Return the observation of a state, as it comes out of the wrappers."""
    if not isinstance(env, Wrapper):
        return state
    observation = _observe(env.env, state)
    return env.observation(observation) if isinstance(env, ObservationWrapper) else observation


def _by_key(entries: Any) -> Mapping[Any, Any]:
    """Return a mapping as it is, and a sequence as a mapping from positions."""
    return entries if isinstance(entries, Mapping) else dict(enumerate(entries))


def _require_small(entries: Mapping[Any, Any]) -> None:
    count = 0
    for rows in entries.values():
        count += sum(map(len, _by_key(rows).values()))
        if count > MOST_OUTCOMES:
            raise LimitError(f"its transition table has over {MOST_OUTCOMES:,} outcomes; {WRITE_A_WORLD}")


def _read_starts(chances: Mapping[Any, Any], positions: dict[Hashable, int]) -> list[int]:
    require_distribution(tuple(chance for chance in chances.values() if chance != 0))
    return sorted(_position(state, positions) for state, chance in chances.items() if chance > 0)


def _read_row(entries: Mapping[Any, Any], state: Hashable, action: int, positions: dict[Hashable, int]) -> Row:
    try:
        possible = [entry for entry in entries[state][action] if entry[0] != 0]
        chances = tuple(entry[0] for entry in possible)
        require_distribution(chances)
        outcomes = tuple(
            Outcome(_position(after, positions), reward_number(reward), bool(terminated))
            for _, after, reward, terminated in possible
        )
        if not all(math.isfinite(outcome.reward) for outcome in outcomes):
            raise InputError("a reward is not a finite number")
    except InputError as error:
        raise InputError(f"P[{state}][{action}]: {error}") from None
    except (LookupError, TypeError, ValueError):
        wanted = "expected a list of (probability, next state, reward, terminated)"
        raise InputError(f"P[{state}][{action}]: {wanted}") from None
    return Row(outcomes, chances)


def _position(state: Hashable, positions: dict[Hashable, int]) -> int:
    if state not in positions:
        raise InputError(f"{state} is not a state of the table")
    return positions[state]
