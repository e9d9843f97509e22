"""Building the safety game of a world, by exploring it with a policy that may take any action."""

import math
from dataclasses import dataclass, replace

import numpy as np

from xrl_rules.analysis.usage import reachable_atoms, violation
from xrl_rules.errors import LimitError, TooLarge, UnsupportedError
from xrl_rules.ir.conditions import (
    NO_ACTION,
    TRUE,
    ActionIs,
    Compare,
    Condition,
    Flag,
    Happened,
    Not,
    Or,
    Past,
    Ref,
    all_of,
    any_of,
)
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.nodes import Check, Choose, Node, Option, Sequence, When
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.stateful import LEAVES_RANGE, lower_stateful
from xrl_rules.lowering.system import TransitionSystem
from xrl_rules.transforms.shield.bounds import Floats, Rows
from xrl_rules.transforms.shield.game import Game
from xrl_rules.verification.explicit.exploration import Exploration, Graph
from xrl_rules.verification.explicit.graphs import owners
from xrl_rules.verification.explicit.options import interval_ends, slots_read
from xrl_rules.verification.worlds.closed_loop import ClosedLoop

MAX_MOVES = 10_000_000
"""The most moves of the search for a game. Each edge takes one, and so does each pick of an input on the way to it."""

_BREAKS, _LEAVES_RANGE, _IDLES = range(3)  # the watched conditions
_ACTS = Feature("acts\0", FeatureType.BOOL)  # no text can have this name


@dataclass(frozen=True)
class Arena:
    """A game, and what its numbers stand for. Its last action stands for a tick without one.

    Attributes:
        game: The game.
        may_idle: Whether the player is free to take no action.
        observed: The positions of the policy's features on which safety can depend.
        observations: The values of those features, with a row for each observation.
        cuts: For each of them of which the game has one value from each interval, the upper ends of the intervals.
        states: The values of the world's states, with a row for each position.
    """

    game: Game
    may_idle: bool
    observed: list[int]
    observations: Floats
    cuts: dict[str, list[float]]
    states: Floats


@dataclass(frozen=True)
class OwnRuns:
    """Whether a policy's own runs in a world are safe, and whether some tick of them has no action."""

    is_safe: bool
    idles: bool


def own_runs(world: ClosedLoop) -> OwnRuns | None:
    """What the runs of the world's policy are like, or None if they are too many to list."""
    try:
        graph = _explore(_lower(world, world.policy), [])
    except TooLarge:
        return None
    is_unsafe = graph.holds(_BREAKS).any() or graph.holds(_LEAVES_RANGE).any()
    return OwnRuns(is_safe=not is_unsafe, idles=bool(graph.holds(_IDLES).any()))


def build_arena(world: ClosedLoop, feature_count: int, may_idle: bool) -> Arena:
    """The game in which a player sees the first `feature_count` features, and picks any action that is not forbidden.

    With `may_idle`, the player may also take no action. Raises `LimitError` if the game is too large.
    """
    policy = world.policy
    any_action: Node = Choose(tuple(map(Option, range(len(policy.actions)))))
    if may_idle:
        any_action = When(Flag(Ref(_ACTS.name)), any_action)
    player = replace(policy, features=(*policy.features, _ACTS), root=any_action)

    read = slots_read(*_lower(world, player).programs)
    determined = world.description.determined
    observed = [at for at in range(feature_count) if at in read or policy.features[at].name in determined]
    looks = [_look_at(policy.features[at]) for at in observed]
    system = _lower(world, replace(player, root=Sequence((*looks, any_action))))

    states = [policy.features.index(state) for state in world.description.states]
    recorded = [*observed, *(at for at in states if at not in observed), system.action]
    try:
        graph = _explore(system, recorded)
    except TooLarge as error:
        raise LimitError(f"this world is too large for a shield: {error}") from None

    game, first_edges, first_positions = _game_of(graph, len(observed), len(policy.actions))
    values = graph.recorded[first_edges]
    ends = interval_ends(system, recorded)
    return Arena(
        game=game,
        may_idle=may_idle,
        observed=observed,
        observations=values[first_positions, : len(observed)],
        cuts={policy.features[at].name: ends[at] for at in observed if at in ends},
        states=values[:, [recorded.index(at) for at in states]],
    )


def _look_at(feature: Feature) -> Check:
    """A node that reads a feature and succeeds. The search gives a feature a value only once it is read."""
    return Check(Or((Compare(Ref(feature.name), "<=", feature.most), TRUE)))


def _lower(world: ClosedLoop, policy: Policy) -> TransitionSystem:
    """The policy in the world. A run ends after the first tick that breaks a property."""
    given, to_prove = world.split_assumptions()
    invariants = [violation(claim) for claim in world.policy.spec.properties if claim.is_invariant]
    breaks = any_of([*invariants, *map(Not, to_prove)])
    if any(isinstance(atom, Happened) for atom in reachable_atoms(policy, [breaks, *given])):
        raise UnsupportedError("a shield takes properties of states and actions, and not of what a tree's nodes did")
    watched: list[Condition] = [breaks, LEAVES_RANGE, ActionIs(NO_ACTION)]
    assumed = all_of([*given, Not(Past("previously", breaks))])
    return lower_stateful(policy, watched, assumed, world=world.description)


def _explore(system: TransitionSystem, recorded: list[int]) -> Graph:
    exploration = Exploration(system, recorded)
    exploration.finish(math.inf, until=lambda: exploration.moves > MAX_MOVES)
    if not exploration.is_complete:
        raise TooLarge(f"its states, inputs and actions make more than {MAX_MOVES:,} cases")
    return exploration.graph()


def _game_of(graph: Graph, observed_count: int, action_count: int) -> tuple[Game, Rows, Rows]:
    """The game, an edge of each position, and a position of each observation.

    The graph has recorded the observed features, the world's other states, and the action.
    """
    source = owners(graph.first_edge_of_state)
    position, first_edges = _distinct_rows([source, *graph.recorded.T[:-1]], len(source))
    seen = graph.recorded[first_edges, :observed_count]
    observation, first_positions = _distinct_rows(list(seen.T), len(seen))
    action = graph.recorded[:, -1].astype(np.intp) % (action_count + 1)  # `NO_ACTION` becomes the last
    offered = np.zeros((len(first_positions), action_count + 1), bool)
    offered[observation[position], action] = True
    game = Game(
        state_count=graph.state_count,
        state=source[first_edges],
        observation=observation,
        offered=offered,
        position=position,
        action=action,
        target=graph.targets.astype(np.intp),
        is_bad=graph.holds(_BREAKS) | graph.holds(_LEAVES_RANGE),
    )
    return game, first_edges, first_positions


def _distinct_rows(columns: list[Floats], count: int) -> tuple[Rows, Rows]:
    """A number for each row that equal rows share, and the first row with each number. NaN equals itself here."""
    numbers = np.zeros(count, np.intp)
    first_rows = numbers[:1]
    for column in columns:
        levels, ranks = np.unique(column, return_inverse=True)
        _, first_rows, numbers = np.unique(numbers * len(levels) + ranks, return_index=True, return_inverse=True)
    return numbers, first_rows
