"""Safety games solved by brute force.

A world is its starts, and a function from a state and an action to its successors.
None among the successors stands for a violation.
"""

from itertools import product


class SolvedGame:
    """`safe` has the actions of each winning state that cannot be made to lose, and `reachable` where they can lead."""

    def __init__(self, states, starts, actions, successors):
        self.starts = set(starts)
        self.actions = actions
        self.moves = {state: {action: set(successors(state, action)) for action in actions} for state in states}
        self.safe = {state: set(actions) for state in states}
        lost = {None}
        while lost:
            for state, kept in self.safe.items():
                kept -= {action for action in kept if not lost.isdisjoint(self.moves[state][action])}
            lost = {state for state, kept in self.safe.items() if not kept}
            for state in lost:
                del self.safe[state]
        self.is_won = self.starts <= self.safe.keys()
        self.reachable = self.reached(self.safe.get) if self.is_won else set()

    def reached(self, actions_of):
        """The states that runs reach if each may take these actions, with None if one has a violation."""
        found = set(self.starts)
        pending = list(found)
        while pending:
            state = pending.pop()
            for action in actions_of(state) if state is not None else ():
                new = self.moves[state][action] - found
                found |= new
                pending += new
        return found

    def is_won_seeing(self, observe):
        """Whether some table from observations to actions is safe. Every table is tried."""
        observations = sorted({observe(state) for state in self.moves})
        for actions in product(self.actions, repeat=len(observations)):
            table = dict(zip(observations, actions, strict=True))
            if None not in self.reached(lambda state, table=table: [table[observe(state)]]):
                return True
        return False
