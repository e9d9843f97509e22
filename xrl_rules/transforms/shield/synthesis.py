"""From the safe actions of each observation to a short cover for each action, which together still leave one allowed.

A short cover may forbid some safe choices too. It never takes the last one of an observation, so the policy stays
among the states from which it wins.
"""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from xrl_rules.transforms.shield.bounds import Floats, Mask
from xrl_rules.transforms.shield.clauses import Cover, covers
from xrl_rules.transforms.shield.cover import Table, find_cover
from xrl_rules.transforms.shield.game import Game
from xrl_rules.transforms.shield.prices import INDISPENSABLE, Prices

LEAST_SHARE = 0.95
"""The share of the choices that must stay both allowed and within reach."""

_TERM_PRICES = (1e-3, 1e-4)  # what one term is worth, as a share of the weight of all choices


class Covers(NamedTuple):
    """The cover of each action, and for each observation the actions that the covers allow."""

    by_action: list[Cover]
    allowed: Mask


def find_covers(game: Game, table: Table, safe: Mask, habits: Mask) -> Covers:
    """Covers that allow only `safe` actions, and at least one, for each observation that those actions can lead to.

    `habits` has the action that the policy would take at each observation. The covers try harder to keep those.
    If they lose too much, terms get cheaper. In the end they lose nothing.
    """
    is_seen = game.seen_under(safe)
    must_forbid = game.offered & ~safe & is_seen[:, None]
    choices = safe & is_seen[:, None]
    weights = _weights(game, choices, habits)
    for price in _TERM_PRICES:
        with threadpool_limits(1):  # more threads would add up in another order, and gain nothing
            found = _cover_each(game, table, must_forbid, weights, price * weights.sum())
        within_reach = found.allowed[game.seen_under(found.allowed)]
        if within_reach.sum() >= LEAST_SHARE * choices.sum():
            return found
    return _cover_each(game, table, must_forbid, np.where(choices, INDISPENSABLE, 0.0), 1.0)


def _weights(game: Game, choices: Mask, habits: Mask) -> Floats:
    """What it costs to lose each choice. Those that the policy's own runs take share as much weight as all others."""
    first_choice = np.arange(choices.shape[1]) == choices.argmax(axis=1)[:, None]
    own = habits & choices
    played = np.where(own.any(axis=1, keepdims=True), own, first_choice & choices)
    own &= game.seen_under(played)[:, None]
    return np.asarray(choices + own * float(choices.sum() // max(own.sum(), 1)))


def _cover_each(game: Game, table: Table, must_forbid: Mask, weights: Floats, term_price: float) -> Covers:
    """Cover the actions one by one, those that are unsafe most often first."""
    by_action: list[Cover] = [[] for _ in must_forbid.T]
    allowed = game.offered.copy()
    left = weights > 0
    for action in np.argsort(-must_forbid.sum(axis=0), kind="stable"):
        is_last = left[:, action] & (left.sum(axis=1) == 1)
        prices = Prices(np.where(is_last, INDISPENSABLE, weights[:, action]), term_price)
        by_action[action] = find_cover(table, must_forbid[:, action], prices)
        is_free = ~covers(by_action[action], np.arange(len(allowed)))
        allowed[:, action] &= is_free
        left[:, action] &= is_free
    return Covers(by_action, allowed)
