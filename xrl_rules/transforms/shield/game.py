"""The safety game between a policy and its world, and the choices with which the policy wins it.

From a state, the world picks a position, which is the state together with what the policy observes. The policy picks
an action. The world then picks one of that choice's edges, which either breaks a property or leads to the next state.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from xrl_rules.transforms.shield.bounds import Mask, Rows
from xrl_rules.verification.explicit.graphs import Backwards, attractor, grouped

START = 0


@dataclass(frozen=True)
class Game:
    """A safety game as arrays. A mask of choices has a row for each position or observation, and a column an action.

    Attributes:
        state_count: The number of states. The state `START` is before the first tick.
        state: The state of each position.
        observation: The number of each position's observation. Several positions may share one.
        offered: For each observation, the actions that the policy may pick from.
        position: The position that each edge leaves.
        action: The action of each edge.
        target: The state that each edge leads to.
        is_bad: Whether each edge breaks a property.
    """

    state_count: int
    state: Rows
    observation: Rows
    offered: Mask
    position: Rows
    action: Rows
    target: Rows
    is_bad: Mask

    def safe_choices(self, allowed: Mask) -> Mask:
        """For each position, the actions after which a player who sees the state can avoid bad edges for ever.

        From the next tick on, the player picks only the actions that are `allowed` for each observation.
        """
        is_losing = self._losing_states(allowed[self.observation])
        safe = self.offered[self.observation]
        loses = self.is_bad | is_losing[self.target]
        safe[self.position[loses], self.action[loses]] = False
        return safe

    def reachable(self, choices: Mask) -> Mask:
        """Whether each position can be reached from the start, by these choices of each position."""
        taken = choices[self.position, self.action]
        ends = self.state[self.position[taken]], self.target[taken]
        graph = csr_array((np.ones(taken.sum(), bool), ends), shape=(self.state_count, self.state_count))
        is_reached = np.zeros(self.state_count, bool)
        is_reached[breadth_first_order(graph, START, return_predecessors=False)] = True
        return is_reached[self.state]

    def observed(self, choices: Mask) -> Mask:
        """For each observation, the actions that are among these choices in some position with that observation."""
        positions, actions = np.nonzero(choices)
        result = np.zeros_like(self.offered)
        result[self.observation[positions], actions] = True
        return result

    def seen_under(self, allowed: Mask) -> Mask:
        """Whether each observation can occur while only the `allowed` actions of each observation are taken."""
        is_seen = np.zeros(len(allowed), bool)
        is_seen[self.observation[self.reachable(allowed[self.observation])]] = True
        return is_seen

    def lost_starts(self, choices: Mask) -> Rows:
        """The positions of the first tick that have none of these choices."""
        return np.flatnonzero((self.state == START) & ~choices.any(axis=1))

    def _losing_states(self, choices: Mask) -> Mask:
        """The world's attractor: the states with a position in which each of these choices can lead to a bad edge."""
        is_hit = ~choices
        is_hit[self.position[self.is_bad], self.action[self.is_bad]] = True
        is_hit = np.concatenate([is_hit.ravel(), np.zeros(self.state_count, bool)])
        seeds = np.zeros(len(self.state) + self.state_count, bool)
        return np.asarray(attractor(self._backwards, seeds, is_hit, True)[len(self.state) :])

    @cached_property
    def _backwards(self) -> Backwards:
        """A graph whose nodes are the positions and then the states. A state has one choice, of all its positions."""
        position_count = len(self.state)
        action_count = self.offered.shape[1]
        of_states = position_count * action_count + np.arange(self.state_count)
        choices = np.concatenate([self.position * action_count + self.action, of_states[self.state]])
        targets = np.concatenate([position_count + self.target, np.arange(position_count)])
        nodes = np.arange(position_count + self.state_count)
        owner = np.concatenate([nodes[:position_count].repeat(action_count), nodes[position_count:]])
        first, edges = grouped(targets.astype(np.int32), len(nodes))
        return Backwards(first, choices[edges].astype(np.int32), owner.astype(np.int32))


def uniform_choices(game: Game, strategy: Mask) -> Mask | None:
    """For each observation, actions that are safe in every state in which it can occur, as long as only they are taken.

    An action is withdrawn from an observation once it is unsafe in one of its positions. That can make further states
    losing, so the game is solved again until nothing changes. The result is None if a start is lost on the way.
    Only the actions of the `strategy` are counted on to win. If each observation tells its state, none is withdrawn
    that is safe.
    """
    allowed = game.offered.copy()
    while True:
        is_allowed = allowed[game.observation]
        safe = game.safe_choices(allowed & strategy) & is_allowed
        if len(game.lost_starts(safe)):
            return None
        is_reached = game.reachable(safe)[:, None]
        withdrawn = game.observed(is_reached & is_allowed & ~safe)
        allowed &= ~withdrawn
        if not withdrawn[game.observation][is_reached & safe].any():
            return allowed
