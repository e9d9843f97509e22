"""Test vectors: few ticks that between them reach every rule that can be reached."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from xrl_rules.analysis.places import places
from xrl_rules.analysis.state import state_of
from xrl_rules.errors import LimitError, Undecided, XrlError
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.ir.conditions import Condition, Happened, all_of, any_of, negation
from xrl_rules.ir.features import Value
from xrl_rules.ir.nodes import Leaf, Task, leaves
from xrl_rules.ir.policy import Label, Policy, require_policy
from xrl_rules.lowering.program import NO_RULE, STOPS
from xrl_rules.lowering.stateless import HasState
from xrl_rules.tables.cells import cell, csv_line
from xrl_rules.testing.inputs.boundaries import Boundaries, input_assumptions
from xrl_rules.testing.inputs.steps import OUTCOMES, Outcomes
from xrl_rules.verification.counterexamples.replay import TickInputs
from xrl_rules.verification.counterexamples.shrink import named
from xrl_rules.verification.engines.boxes import NeedsSolver
from xrl_rules.verification.prover import TICKS, TIMEOUT
from xrl_rules.verification.results import Event

SWEEP_TICKS = 6


@dataclass(frozen=True, slots=True)
class Vector:
    """One tick, and what the policy does in it. `rule` counts from 1, and is None if none fires.

    `others` are the actions that could be drawn in place of `action`. Tick 1 of a run follows a reset.
    """

    inputs: dict[str, Value]
    rule: int | None
    action: Label | None
    others: tuple[Label | None, ...]
    status: str
    events: tuple[Event, ...] = ()
    run: int = 1
    tick: int = 1

    def outcomes(self) -> Outcomes:
        """A `tasks` function for this tick."""
        calls = [event for event in self.events if event.outcome in OUTCOMES]
        return Outcomes({call.name: [other.outcome for other in calls if other.name == call.name] for call in calls})


def vectors(policy: Policy, *, timeout: float = TIMEOUT) -> list[Vector]:
    """Ticks within the assumptions that fire every rule that can fire, take the default, and call every task.

    Without state there is one for each, and no set is smaller. With state, each run is a shortest one for something
    that no other run reaches. What is left out is proved to be out of reach.
    """
    require_policy(policy)
    if not (found := _found(policy, timeout)):
        raise XrlError("there are no test vectors: no tick within the assumptions fires a rule or calls a task")
    return found


def _found(policy: Policy, timeout: float) -> list[Vector]:
    with suppress(HasState, NeedsSolver):
        if len(input_assumptions(policy)) == len(policy.spec.assumptions):
            return _by_walking(policy)
    return list(_by_solving(policy, time.monotonic() + timeout))


def _by_walking(policy: Policy) -> list[Vector]:
    boundaries, count, found = Boundaries(policy), len(leaves(policy.root)), dict[int, Vector]()
    for (status, offers, rule), box in boundaries.regions():
        if rule not in found:
            action, *others = map(policy.label, dict.fromkeys(action for action, _ in offers))
            inputs, number = (
                named(policy.features, boundaries.point(box)),
                None if rule == NO_RULE else count + rule + 1,
            )
            found[rule] = Vector(inputs, number, action, tuple(others), STOPS[status].status.value)
    return [found[rule] for rule in sorted(found)]


def _goals(policy: Policy) -> list[Condition]:
    everywhere = places(policy.root)
    rules = [Happened("running", place.number) for place in everywhere if isinstance(place.node, Leaf)]
    tasks = [Happened("ticked", place.number) for place in everywhere if isinstance(place.node, Task)]
    return [*rules, *tasks, *[negation(any_of(rules))] * (policy.default is not None or not tasks)]


def _by_solving(policy: Policy, deadline: float) -> Iterator[Vector]:
    from xrl_rules.verification.engines.model_checker import ModelChecker

    goals = _goals(policy)
    timeline = ModelChecker(policy, goals, all_of(policy.spec.assumptions))
    replayer, missing, runs = timeline.replayer, set(range(len(goals))), list[tuple[list[TickInputs], set[int]]]()

    def keep(run: list[TickInputs]) -> bool:
        if run:
            run = replayer.plainest(run, replayer.truths(run))
            runs.append((run, {goal for end in range(len(run)) for goal in replayer.truths(run[: end + 1])}))
            missing.difference_update(runs[-1][1])
        return bool(run)

    try:
        for length in range(1, SWEEP_TICKS + 1 if state_of(policy) else 1):
            while missing and keep(timeline.of_length(missing, length, deadline)):
                pass
        while missing and keep(timeline.shortest(missing, deadline - time.monotonic(), TICKS)):
            pass
    except Undecided as error:
        raise LimitError(f"cannot tell whether {len(missing)} rules or tasks can be reached: {error}") from None
    for one in list(runs):
        if one[1] <= {goal for other in runs if other is not one for goal in other[1]}:
            runs.remove(one)
    for number, (run, _) in enumerate(sorted(runs, key=lambda one: min(one[1])), 1):
        ticks = zip(run, replayer.play(run), replayer.described(run, set(), set(), keep=True), strict=True)
        for at, (moment, played, tick) in enumerate(ticks, 1):
            others = tuple(policy.label(action) for action in played.ending.chances if action != moment.action)
            yield Vector(tick.inputs, tick.rule, tick.action, others, str(tick.status), tick.events, number, at)


def vectors_csv(policy: Policy, *, timeout: float = TIMEOUT) -> str:
    """The vectors as CSV: the features, then what is expected. Text that starts like a formula gets an apostrophe."""
    found, names = vectors(policy, timeout=timeout), [feature.name for feature in policy.features]
    columns: dict[str, list[Any]] = {}
    if state_of(policy) or any(vector.tick > 1 for vector in found):
        columns = {"run": [v.run for v in found], "tick": [v.tick for v in found]}
        columns |= {"events": ["; ".join(map(str, v.events)) for v in found], "status": [v.status for v in found]}
    columns |= {"rule": [v.rule for v in found], "action": [v.action for v in found]}
    for at in range(max(len(vector.others) for vector in found)):
        columns[f"or action {at + 1}"] = [vector.others[at] if at < len(vector.others) else None for vector in found]
    columns["policy hash"] = [policy_hash(policy)] * len(found)
    mark = ""
    while not {mark + title for title in columns}.isdisjoint(names):
        mark += "expected "
    rows: list[list[Any]] = [[*names, *(mark + title for title in columns)]]
    rows += ([*v.inputs.values(), *(column[at] for column in columns.values())] for at, v in enumerate(found))
    return "".join(csv_line("" if value is None else cell(value) for value in row) for row in rows)
