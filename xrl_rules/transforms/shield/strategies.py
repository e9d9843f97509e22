"""Deciding whether some policy without memory wins a game in which different states look alike.

That question is NP-complete, so it goes to Z3 as a formula of propositional logic.
"""

import time

import numpy as np

from xrl_rules.errors import Undecided
from xrl_rules.smt.solver import true_variables
from xrl_rules.transforms.shield.bounds import Mask
from xrl_rules.transforms.shield.game import START, Game

MAX_EDGES = 300_000


def winning_strategy(game: Game, safe: Mask, timeout: float) -> Mask | None:
    """An action for each observation with which every run is safe, or None if there is no such strategy.

    `safe` has the safe choices of a player who sees the state. An observation that the runs never meet keeps all its
    actions. Raises `Undecided` if the game is too large, or the solver runs out of time.
    """
    is_reached = game.reachable(safe)
    edges = np.flatnonzero(is_reached[game.position] & safe[game.position, game.action])
    if len(edges) > MAX_EDGES:
        raise Undecided(f"the search for one takes at most {MAX_EDGES:,} safe ticks, and there are {len(edges):,}")
    visits = 1 + np.arange(game.state_count)  # the variables that say that some run visits a state
    takes = 1 + game.state_count + np.arange(game.offered.size).reshape(game.offered.shape)

    clauses = [[visits[START]]]
    for position in np.flatnonzero(is_reached):
        not_visited = -visits[game.state[position]]
        choices = takes[game.observation[position]]
        clauses.append([not_visited, *choices[safe[position]]])
        clauses += ([not_visited, -choice] for choice in choices[~safe[position]])
    positions = game.position[edges]
    taken = takes[game.observation[positions], game.action[edges]]
    clauses += np.column_stack([-visits[game.state[positions]], -taken, visits[game.target[edges]]]).tolist()

    model = true_variables(clauses, time.monotonic() + timeout)
    if model is None:
        return None
    strategy = np.isin(takes, model) & game.offered
    strategy &= strategy.cumsum(axis=1) == 1  # one action is enough
    return np.where(game.seen_under(strategy)[:, None], strategy, game.offered)
