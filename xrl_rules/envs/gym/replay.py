"""Replaying a counterexample in the real environment, by a search for a seed that gives its start and its draws."""

from collections.abc import Sequence

from xrl_rules.analysis.size import count_text
from xrl_rules.envs.gym.binding import Reading, value_of
from xrl_rules.envs.gym.session import Session
from xrl_rules.ir.policy import Policy, label_key
from xrl_rules.verification.counterexamples.ticks import CounterexampleTick

BUDGET = 30_000  # of resets and steps, in the search for a seed
TRIES = 2_000  # for each step, where steps are replayed one by one


def replay(session: Session, policy: Policy, ticks: Sequence[CounterexampleTick], *, may_end: bool) -> str:
    """Take the counterexample's actions in the environment, and say in words whether that gives its observations.

    `policy` declares the features of the ticks. If the run `may_end`, its ticks after the end of the episode are known
    to be a mere repetition, and are left out.
    """
    search = _Search(session, policy, ticks, may_end)
    name = session.binding.environment.name
    seeds = 0
    while search.work < BUDGET:
        steps = search.follow(seeds)
        if steps is not None and (steps == len(search.actions) or (may_end and search.has_terminated)):
            return f"reproduced in {name} with seed {seeds}"
        if steps is not None and search.reason:
            return f"not reproduced in {name}: with seed {seeds} it follows the run, but {search.reason}"
        seeds += 1
    failure = f"none of {seeds:,} seeds gives the whole run"
    if session.can_jump and search.follow_step_by_step():
        return f"reproduced in {name} step by step, by trying each step again until it came out so; {failure}"
    if search.furthest == 0:
        return f"not reproduced in {name}: none of {seeds:,} seeds gives its first tick"
    return f"not reproduced in {name}: {failure}, and the best gives {count_text(search.furthest, 'tick')} of it"


class _Search:
    """Tries to follow one run. `furthest` is the most ticks that any try gave, and `work` counts resets and steps."""

    def __init__(self, session: Session, policy: Policy, ticks: Sequence[CounterexampleTick], may_end: bool) -> None:
        self._session = session
        self._ticks = ticks
        self._may_end = may_end
        columns = session.binding.columns
        self._compared = [(feature, columns[feature.name]) for feature in policy.features if feature.name in columns]
        positions = {label_key(label): position for position, label in enumerate(policy.actions)}
        self.actions = [None if tick.action is None else positions[label_key(tick.action)] for tick in ticks[:-1]]
        self.furthest = 0
        self.work = 0
        self.has_terminated = False
        self.reason = ""

    def follow(self, seed: int) -> int | None:
        """Return the number of steps that could be taken with this seed, or None if one of them left the run.

        If that is not all of them, `reason` says why.
        """
        if not self._shows(0, self._session.reset(seed)):
            return None
        for number, action in enumerate(self.actions):
            if self._session.is_over:
                cause = "the episode terminates" if self.has_terminated else "the time limit cuts the episode"
                self.reason = f"{cause} after {count_text(number, 'step')}"
                return number
            if action is None:
                self.reason = f"tick {number + 1} has no action"
                return number
            if not self._shows(number + 1, self._session.step(action)):
                return None
        return len(self.actions)

    def follow_step_by_step(self) -> bool:
        """Whether the run can be followed by putting the environment back after each step that leaves it."""
        session = self._session
        if not any(self._shows(0, session.reset(seed)) for seed in range(TRIES)):
            return False
        for number, action in enumerate(self.actions):
            if self.has_terminated or action is None:
                return self.has_terminated and self._may_end
            state = session.state
            if not any(self._shows(number + 1, session.step_from(state, action)) for _ in range(TRIES)):
                return False
        return True

    def _shows(self, number: int, reading: Reading) -> bool:
        """Whether a reading has the values of the tick with this number, counted from 0."""
        self.work += 1
        self.has_terminated = bool(reading[self._session.binding.terminated_column])
        inputs = self._ticks[number].inputs
        for feature, column in self._compared:
            if value_of(feature, feature.stored(reading[column])) != inputs[feature.name]:
                return False
        self.furthest = max(self.furthest, number + 1)
        return True
