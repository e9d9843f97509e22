"""Test vectors: a few ticks that between them reach every rule and task that can be reached."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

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
from xrl_rules.tables.cells import csv_line, label_to_cell
from xrl_rules.testing.inputs.boundaries import Boundaries, input_assumptions
from xrl_rules.testing.inputs.stimuli import OUTCOMES, Outcomes
from xrl_rules.verification.counterexamples.replay import TickInputs
from xrl_rules.verification.counterexamples.shrink import inputs_by_name
from xrl_rules.verification.counterexamples.ticks import Event
from xrl_rules.verification.engines.boxes import NeedsSolver
from xrl_rules.verification.worlds.base import TICKS, TIMEOUT

if TYPE_CHECKING:
    from xrl_rules.verification.engines.model_checker import ModelChecker


@dataclass(frozen=True, slots=True)
class Vector:
    """One tick of a test: its inputs, and what the policy does in it.

    `rule` counts from 1, and is None if no rule fires. `others` are the actions that could be drawn in place of
    `action`. `events` lists the task calls, halts and timers in order. Tick 1 of each `run` follows a reset.

    >>> import xrl_rules as xrl
    >>> from xrl_rules.testing import vectors
    >>> vector = vectors(xrl.load("examples/lift.xrl"))[1]
    >>> vector.inputs, vector.rule, vector.action
    ({'gap': 1, 'door_open': False}, 2, 'up')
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
        """Return a `tasks` function for `Runner.tick` that gives the task outcomes of this tick."""
        by_task: dict[str, list[str]] = {}
        for event in self.events:
            if event.outcome in OUTCOMES:
                by_task.setdefault(event.name, []).append(event.outcome)
        return Outcomes(by_task)


def vectors(policy: Policy, *, timeout: float = TIMEOUT) -> list[Vector]:
    """Return ticks within the assumptions that fire every rule that can fire, take the default, and call every task.

    Without state there is one tick for each, so no set is smaller. With state the ticks form runs, and each run is a
    shortest way to a rule or task that the others miss. What is left out is proved to be out of reach.

    Raises `LimitError` if that is not settled within `timeout` seconds, and `XrlError` if there is no such tick.

    >>> import xrl_rules as xrl
    >>> from xrl_rules.testing import vectors
    >>> [vector.action for vector in vectors(xrl.load("examples/lift.xrl"))]
    ['hold', 'up', 'down']
    """
    require_policy(policy)
    found = None
    if len(input_assumptions(policy)) == len(policy.spec.assumptions):
        with suppress(HasState, NeedsSolver):
            found = _vectors_from_boxes(policy)
    if found is None:
        found = list(_vectors_from_model_checker(policy, time.monotonic() + timeout))
    if not found:
        raise XrlError("there are no test vectors: no tick within the assumptions fires a rule or calls a task")
    return found


def _vectors_from_boxes(policy: Policy) -> list[Vector]:
    boundaries = Boundaries(policy)
    rule_count = len(leaves(policy.root))
    by_rule: dict[int, Vector] = {}
    for (status, offers, rule), box in boundaries.regions():
        if rule in by_rule:
            continue
        action, *others = map(policy.label, dict.fromkeys(action for action, _ in offers))
        by_rule[rule] = Vector(
            inputs=inputs_by_name(policy.features, boundaries.point(box)),
            rule=None if rule == NO_RULE else rule_count + rule + 1,  # a program counts rules from the end
            action=action,
            others=tuple(others),
            status=STOPS[status].status.value,
        )
    return [by_rule[rule] for rule in sorted(by_rule)]


class _CoveringRun(NamedTuple):
    """A run from a reset, and the positions of the coverage goals that it reaches."""

    ticks: list[TickInputs]
    goals: set[int]


def _vectors_from_model_checker(policy: Policy, deadline: float) -> Iterator[Vector]:
    from xrl_rules.verification.engines.model_checker import ModelChecker

    goals = _coverage_goals(policy)
    checker = ModelChecker(policy, goals, all_of(policy.spec.assumptions))
    runs = _without_redundant_runs(_find_runs(checker, len(goals), deadline))
    runs.sort(key=lambda run: min(run.goals))
    for run_number, (ticks, _) in enumerate(runs, 1):
        replays = checker.replayer.replay(ticks)
        descriptions = checker.replayer.describe(ticks, set())
        for tick_number, (inputs, played, tick) in enumerate(zip(ticks, replays, descriptions, strict=True), 1):
            yield Vector(
                inputs=tick.inputs,
                rule=tick.rule,
                action=tick.action,
                others=tuple(policy.label(action) for action in played.result.chances if action != inputs.action),
                status=str(tick.status),
                events=tick.events,
                run=run_number,
                tick=tick_number,
            )


def _coverage_goals(policy: Policy) -> list[Condition]:
    """Return a test for each thing to reach: that a rule fires, that a task is called, and that no rule fires."""
    all_places = places(policy.root)
    rules = [Happened("running", place.number) for place in all_places if isinstance(place.node, Leaf)]
    tasks = [Happened("ticked", place.number) for place in all_places if isinstance(place.node, Task)]
    goals: list[Condition] = [*rules, *tasks]
    if policy.default is not None or not tasks:
        goals.append(negation(any_of(rules)))
    return goals


def _find_runs(checker: "ModelChecker", goal_count: int, deadline: float) -> list[_CoveringRun]:
    """Find runs, shortest first, until each goal is reached or proved to be out of reach."""
    replayer = checker.replayer
    unreached = set(range(goal_count))
    runs: list[_CoveringRun] = []
    try:
        for found in checker.covering_runs(unreached, deadline, TICKS):
            ticks = replayer.shrink(found, replayer.true_conditions(found))
            reached = {goal for end in range(len(ticks)) for goal in replayer.true_conditions(ticks[: end + 1])}
            runs.append(_CoveringRun(ticks, reached))
            unreached -= reached
    except Undecided as error:
        raise LimitError(f"cannot tell whether {len(unreached)} rules or tasks can be reached: {error}") from None
    return runs


def _without_redundant_runs(runs: list[_CoveringRun]) -> list[_CoveringRun]:
    kept = list(runs)
    for run in runs:
        reached_by_others = {goal for other in kept if other is not run for goal in other.goals}
        if run.goals <= reached_by_others:
            kept.remove(run)
    return kept


def vectors_csv(policy: Policy, *, timeout: float = TIMEOUT) -> str:
    """Return the policy's `vectors` as CSV text: a column for each feature, then what is expected of the tick.

    Text that a spreadsheet would take for a formula gets a leading apostrophe.

    >>> import xrl_rules as xrl
    >>> from xrl_rules.testing import vectors_csv
    >>> vectors_csv(xrl.load("examples/lift.xrl")).splitlines()[:2]
    ['gap,door_open,rule,action,policy hash', '0,False,1,hold,...']
    """
    found = vectors(policy, timeout=timeout)
    feature_names = [feature.name for feature in policy.features]
    columns = _expected_columns(policy, found)
    prefix = ""
    while any(prefix + title in feature_names for title in columns):
        prefix += "expected "
    rows: list[list[Any]] = [[*feature_names, *(prefix + title for title in columns)]]
    for at, vector in enumerate(found):
        rows.append([*vector.inputs.values(), *(column[at] for column in columns.values())])
    return "".join(csv_line("" if value is None else label_to_cell(value) for value in row) for row in rows)


def _expected_columns(policy: Policy, found: list[Vector]) -> dict[str, list[Any]]:
    """Return the CSV columns that follow the features, by title."""
    columns: dict[str, list[Any]] = {}
    if state_of(policy) or any(vector.tick > 1 for vector in found):
        columns["run"] = [vector.run for vector in found]
        columns["tick"] = [vector.tick for vector in found]
        columns["events"] = ["; ".join(map(str, vector.events)) for vector in found]
        columns["status"] = [vector.status for vector in found]
    columns["rule"] = [vector.rule for vector in found]
    columns["action"] = [vector.action for vector in found]
    for at in range(max(len(vector.others) for vector in found)):
        columns[f"or action {at + 1}"] = [vector.others[at] if at < len(vector.others) else None for vector in found]
    columns["policy hash"] = [policy_hash(policy)] * len(found)
    return columns
