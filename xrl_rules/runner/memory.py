"""What a runner remembers from tick to tick, and how it meets the tasks outside."""

import math
from collections.abc import Callable
from typing import Any

from xrl_rules.errors import InputError
from xrl_rules.ir.features import is_missing
from xrl_rules.ir.nodes import Task
from xrl_rules.ir.places import name_of
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import Ask, Halted, Status, code_of
from xrl_rules.lowering.timed import lower_timed
from xrl_rules.runner.machine import REFUSED
from xrl_rules.runner.observations import Observation, Row, absence, encode, refusal
from xrl_rules.runner.timed import Driver, Ending

Callback = Callable[[str], Any] | None
_OUTCOMES = (Status.SUCCESS, Status.FAILURE, Status.RUNNING)


class Memory:
    def __init__(self, policy: Policy) -> None:
        self.policy, self.timed = policy, lower_timed(policy)
        self.driver = Driver(self.timed.tick, self.timed.answer)
        self.keys = [at for at, feature in enumerate(policy.features) if feature.role != "feature"]
        self.blackboard: dict[str, Any] = {}
        self.reset()

    def reset(self) -> None:
        self.state = dict(self.timed.state)
        self.blackboard.clear()
        keys = (self.policy.features[at] for at in self.keys)
        self.blackboard |= {key.name: key.decode(key.initial) for key in keys if key.initial is not None}


class Turn:
    """One tick in progress. The runner's registers change only when it is committed."""

    def __init__(self, memory: Memory, observation: Observation, blackboard: dict[str, Any]) -> None:
        self.memory, self.features, self.blackboard = memory, memory.policy.features, blackboard
        self.row, self.state = Row(self.features, observation), dict(memory.state)
        self.ticked: list[str] = []
        self.halted: list[str] = []
        given = (at for at in memory.keys if not self.row.by_name or self.features[at].name in observation)
        for name, value in ((self.features[at].name, self.row.given(at)) for at in given):
            blackboard[name] = value
            if is_missing(value):
                del blackboard[name]

    def __getitem__(self, at: int) -> float:
        if at >= len(self.features):
            return self.state[at]
        feature, read = self.features[at], self.row.read
        if at in read and feature.role != "key":  # only a key can change within a tick
            return read[at]
        if feature.role == "feature":
            return self.row[at]
        if feature.name not in self.blackboard and not feature.missing:
            raise absence(feature.name, self.blackboard, "the blackboard")
        if feature.name in self.blackboard and is_missing(self.blackboard[feature.name]):
            raise InputError(f"the key '{feature.name}' is None or NaN, which no proof covers; delete it to unset it")
        read[at] = encode(feature, self.blackboard.get(feature.name))
        return read[at]

    def __setitem__(self, at: int, value: float) -> None:
        if at >= len(self.features):
            self.state[at] = value
        elif math.isnan(value):
            self.row.read[at], _ = value, self.blackboard.pop(self.features[at].name, None)
        else:
            self.row.read[at], self.blackboard[self.features[at].name] = value, self.features[at].decode(value)

    def run(self, random: int, tasks: Callback, halts: Callback = None, timers: Callback = None) -> Ending:
        def outside(_: int, event: Ask | Halted) -> int:
            node = self.memory.timed.places[event.place].node
            name = name_of(node) or getattr(node, "kind", "")
            if not isinstance(node, Task):
                return int(bool(timers and timers(name)))
            (self.halted if isinstance(event, Halted) else self.ticked).append(name)
            if isinstance(event, Halted):
                if halts:
                    halts(name)
                return 0
            if not callable(tasks):
                raise InputError(
                    f"the policy calls the task '{name}'; only tick(observation, tasks=...) in Python can answer it"
                )
            answer = tasks(name)
            if (outcome := str(getattr(answer, "value", answer)).lower()) not in _OUTCOMES:
                raise InputError(f"the task '{name}' gave {answer!r}, not 'success', 'failure' or 'running'")
            return code_of(outcome)

        ending = self.memory.driver.run(self, outside, random)
        if ending.status == REFUSED:
            feature = self.features[ending.action]
            raise refusal(
                feature, self.row.given(ending.action) if feature.role == "feature" else self.blackboard[feature.name]
            )
        return ending

    def commit(self, action: int) -> None:
        self.state[self.memory.timed.last_action] = action
        self.memory.state = self.state
