"""Testing a world against the real resets and steps of an environment.

A world may have states that no observation shows, and inputs that are free. So the test keeps a belief: all that the
world could be in, given what the episode has shown. A step that leaves no belief is one that the world does not admit.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import NamedTuple, Protocol

from xrl_rules.analysis.size import count_text
from xrl_rules.envs.gym.binding import Reading
from xrl_rules.envs.gym.session import Session
from xrl_rules.errors import InputError

RESETS = 2_000
EPISODE_STEPS = 10_000
JUMP_STEPS = 5_000  # or more, if that is what it takes to try each action in each state once
HORIZON = 1_000
NOISES = (0.0, 1.0, 0.2)  # the share of random actions, from one episode to the next
FALSE_ALARM = 1e-6  # the highest chance that right weights are called wrong
_SHOWN_ACTIONS = 10

Belief = Hashable


class Tracker(Protocol):
    """Follows episodes in a world. A belief is any value that stands for all that the world could be in."""

    @property
    def name(self) -> str:
        """What messages call the world."""

    @property
    def is_exhausted(self) -> bool:
        """Whether the tracker has done as much work as a test is worth."""

    def start(self, reading: Reading) -> Belief | None:
        """The belief after a reset, or None if the world has no such start."""

    def step(self, belief: Belief, action: int, reading: Reading) -> Belief | None:
        """The belief after a step, or None if the world has no such step."""

    def chance(self, belief: Belief, action: int, reading: Reading) -> float:
        """An upper bound on the chance that the world gives a step. It is 1 where nothing is known."""

    def expected(self, belief: Belief, action: int, reading: Reading) -> list[str]:
        """What the world could have given in place of this reading, in words."""

    def text(self, reading: Reading) -> str:
        """The values in a reading that the world speaks of, in words."""


class Episode(NamedTuple):
    """An episode that was played. It has one more reading than actions."""

    seed: int
    readings: list[Reading]
    actions: list[int]


@dataclass(slots=True)
class Findings:
    """What a test has found, and how much it has tried.

    Attributes:
        misfit: The first reset or step that the world does not admit, in words. It is empty if there is none.
        wrong_weight: A step that is far more frequent than the world says, in words. It is empty if there is none.
        resets: How many resets were tested.
        steps: How many steps were tested.
        states: How many of the environment's states were tried with every action.
        endings: The last reading of an episode that terminated, for each belief in which one did.
        terminated: The episodes that terminated with only the policy acting.
    """

    misfit: str = ""
    wrong_weight: str = ""
    resets: int = 0
    steps: int = 0
    states: int = 0
    endings: dict[Belief, Reading] = field(default_factory=dict)
    terminated: list[Episode] = field(default_factory=list)

    @property
    def extent(self) -> str:
        """How much was tried, in words."""
        text = f"{count_text(self.resets, 'reset')} and {count_text(self.steps, 'step')}"
        return f"{text}, with each action in {count_text(self.states, 'state')}" if self.states else text


class Situation(NamedTuple):
    """A state of the environment, with the belief of the world and the last reading on the way there."""

    state: Hashable
    belief: Belief
    reading: Reading


def conformance(session: Session, tracker: Tracker, known: Iterable[Situation] = ()) -> Findings:
    """Test the tracker's world, up to its first misfit. The same environment always gets the same test.

    Episodes are played with the policy's actions and with random ones. If the environment can be put in a state, every
    action is then tried in each situation that is `known` or has been met.
    """
    trial = _Trial(session, tracker, known)
    try:
        trial.play_episodes()
        trial.try_resets()
        if session.can_jump:
            trial.try_every_action()
    except _Misfit as misfit:
        trial.findings.misfit = str(misfit)
    trial.findings.wrong_weight = trial.wrong_weight()
    return trial.findings


class _Misfit(Exception):
    """The environment did something that the world does not admit."""


class _Trial:
    """One test in progress."""

    def __init__(self, session: Session, tracker: Tracker, known: Iterable[Situation]) -> None:
        self._session = session
        self._binding = session.binding
        self._tracker = tracker
        self._random = Random(0)
        self._situations = {(situation.state, situation.belief): situation for situation in known}
        self._unexplored = list(self._situations.values())
        self._counts: Counter[tuple[Belief, int, Reading]] = Counter()
        self._last_readings: dict[Belief, Reading] = {}
        self.findings = Findings()

    def play_episodes(self) -> None:
        for seed in count():
            self._play(seed, NOISES[seed % len(NOISES)])
            if self.findings.steps >= EPISODE_STEPS or self._tracker.is_exhausted:
                return

    def try_resets(self) -> None:
        while self.findings.resets < RESETS and not self._tracker.is_exhausted:
            self._reset(seed=self.findings.resets)

    def try_every_action(self) -> None:
        """Go through all situations, and those that they lead to, in as many rounds as the steps allow."""
        last_step = self.findings.steps + JUMP_STEPS
        tried = set()
        while not self._tracker.is_exhausted and (self._unexplored or self.findings.steps < last_step):
            self._unexplored = self._unexplored or list(self._situations.values())
            situation = self._unexplored.pop()
            for action in range(len(self._binding.actions)):
                reading = self._session.step_from(situation.state, action)
                if self._follow(situation, action, reading) is None:
                    raise _Misfit(f"put in its state {situation.state}, {self._step_text(situation, action, reading)}")
            tried.add(situation.state)
            self.findings.states = len(tried)

    def wrong_weight(self) -> str:
        """Describe the step whose frequency is least likely in the world, if it is too unlikely to be bad luck.

        By Chernoff's bound, a step of chance p has the share q > p of n tries with a chance of at most exp(-n D),
        where D is the Kullback-Leibler divergence of q from p. That is summed over every belief and action, every
        reading and every n that a test of this length can have.
        """
        tries: Counter[tuple[Belief, int]] = Counter()
        for (belief, action, _), times in self._counts.items():
            tries[belief, action] += times
        worst = math.log(max(self.findings.steps, 1) ** 3 / FALSE_ALARM)
        text = ""
        for (belief, action, reading), times in self._counts.items():
            total = tries[belief, action]
            chance = self._tracker.chance(belief, action, reading)
            if times > chance * total and (surprise := total * _divergence(times / total, chance)) > worst:
                worst = surprise
                text = (
                    f"{self._move_text(self._last_readings[belief], action, reading)} in {times:,} of {total:,} tries, "
                    f"and {self._tracker.name} gives that a chance of at most {chance:.3g}"
                )
        return text

    def _play(self, seed: int, noise: float) -> None:
        self._binding.adapter.reset(seed)
        situation = self._reset(seed)
        episode = Episode(seed, [situation.reading], [])
        while len(episode.actions) < HORIZON:
            action = self._choose(situation.reading, noise)
            reading = self._session.step(action)
            episode.actions.append(action)
            episode.readings.append(reading)
            following = self._follow(situation, action, reading)
            if following is None:
                raise _Misfit(f"{self._place_text(episode)}, {self._step_text(situation, action, reading)}")
            situation = following
            if self._session.is_over or self._tracker.is_exhausted:
                break
        if not noise and situation.reading[self._binding.terminated_column]:
            self.findings.terminated.append(episode)

    def _choose(self, reading: Reading, noise: float) -> int:
        """Return the policy's action, or a random one. That the policy always has one is proved, and not tested."""
        if self._random.random() >= noise:
            try:
                return self._binding.act(reading)
            except InputError:
                pass
        return self._random.randrange(len(self._binding.actions))

    def _reset(self, seed: int) -> Situation:
        reading = self._session.reset(seed)
        self.findings.resets += 1
        belief = self._tracker.start(reading)
        if belief is None:
            given = self._tracker.text(reading)
            raise _Misfit(f"the reset with seed {seed} gives {given}, and {self._tracker.name} has no such start")
        return self._arrive(belief, reading)

    def _follow(self, situation: Situation, action: int, reading: Reading) -> Situation | None:
        """Count a step, and return the situation after it, or None if the world does not admit it."""
        self.findings.steps += 1
        belief = self._tracker.step(situation.belief, action, reading)
        if belief is None:
            return None
        self._counts[situation.belief, action, reading] += 1
        self._last_readings[situation.belief] = situation.reading
        return self._arrive(belief, reading)

    def _arrive(self, belief: Belief, reading: Reading) -> Situation:
        situation = Situation(self._session.state, belief, reading)
        key = situation.state, belief
        if reading[self._binding.terminated_column]:
            self.findings.endings[belief] = reading
        elif self._session.can_jump and key not in self._situations:
            self._situations[key] = situation
            self._unexplored.append(situation)
        return situation

    def _place_text(self, episode: Episode) -> str:
        earlier = [self._binding.action_text(action) for action in episode.actions[:-1]]
        if len(earlier) > _SHOWN_ACTIONS:
            earlier = ["...", *earlier[-_SHOWN_ACTIONS:]]
        place = f"in step {len(episode.actions)} of the episode with seed {episode.seed}"
        return f"{place} (after {', '.join(earlier)})" if earlier else place

    def _move_text(self, before: Reading, action: int, after: Reading) -> str:
        text = self._tracker.text
        return f"the action {self._binding.action_text(action)} leads from {text(before)} to {text(after)}"

    def _step_text(self, situation: Situation, action: int, reading: Reading) -> str:
        expected = self._tracker.expected(situation.belief, action, reading)
        if len(expected) > 4:
            expected = [*expected[:4], "..."]
        admitted = f"admits only {' or '.join(expected)}" if expected else "has no next tick: a value leaves its range"
        return f"{self._move_text(situation.reading, action, reading)}, but {self._tracker.name} {admitted}"


def _divergence(share: float, chance: float) -> float:
    """The Kullback-Leibler divergence of a coin that shows heads in this share from one that has this chance."""
    tails = (1 - share) * math.log((1 - share) / (1 - chance)) if share < 1 else 0.0
    return share * math.log(share / chance) + tails
