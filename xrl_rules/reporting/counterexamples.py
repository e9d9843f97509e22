"""A counterexample tick by tick: what each test and node did, and the part of the tree that shows it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from xrl_rules.analysis.size import counted
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.policy import Policy, typed
from xrl_rules.reporting.tree import Row, Tree
from xrl_rules.runner.observations import encode
from xrl_rules.verification.counterexamples.replay import TickInputs, Tracer
from xrl_rules.verification.results import CounterexampleTick, Result, inputs_text, tick_columns

if TYPE_CHECKING:
    from xrl_rules.reporting.grids import Grid

UNREACHED, FALSE = "not reached", "whose test is false"
LONGEST_RUN = {UNREACHED: 4, FALSE: 12}  # a longer run of such rows is only counted

Nodes = dict[int, str]
"""What became of each node in a tick, by its place."""
Marks = dict[int, list[str]]
"""For each row that took part: "true" or "false" for its test, then what became of its node."""


class Line(NamedTuple):
    """A row of the excerpt, or a remark in place of several."""

    depth: int
    row: Row | None
    remark: str = ""


class Step(NamedTuple):
    tick: CounterexampleTick
    inputs: str
    marks: Marks
    excerpt: list[Line]
    grid: "Grid | None"


class Run(NamedTuple):
    """`columns` is the whole run at a glance."""

    steps: list[Step]
    columns: dict[str, list[list[str]]]


class Stepper:
    def __init__(self, policy: Policy, tree: Tree) -> None:
        self.policy, self.tree = policy, tree

    def run(self, result: Result) -> Run:
        ticks, steps = result.counterexample, []
        grids: list[Grid | None] = [None] * len(ticks)
        columns = tick_columns(ticks)
        if result.scene is not None:
            from xrl_rules.reporting.grids import grid, moves_asked

            grids = [grid(result.scene, at) for at in range(len(ticks))]
            columns = {"tick": columns["tick"], **moves_asked(result.scene)}
        for tick, nodes, drawn in zip(ticks, self._traces(ticks), grids, strict=True):
            marks = dict(_marks(self.tree.rows, nodes, tick.rule))
            # On a map the notable inputs are those that were read, and the others are whatever the map gives.
            shown = {name: tick.inputs[name] for name in tick.notable} if drawn else tick.inputs
            excerpt = list(_excerpt(self.tree.rows, marks, 0))
            steps.append(Step(tick, inputs_text(shown, tick.notable), marks, excerpt, drawn))
        return Run(steps, columns)

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer(self.policy)

    def _traces(self, ticks: list[CounterexampleTick]) -> list[Nodes]:
        """A run over time comes with its trace. Any other has no tasks, and is played again from its inputs."""
        if not ticks or ticks[0].status:
            return [tick.nodes for tick in ticks]
        self._tracer.reset()
        return [self._tracer.tick(self._moment(tick), []) for tick in ticks]

    def _moment(self, tick: CounterexampleTick) -> TickInputs:
        features, labels = self.policy.features, list(map(typed, self.policy.actions))
        inputs = [feature.stored(encode(feature, tick.inputs.get(feature.name, feature.least))) for feature in features]
        return TickInputs(inputs, {}, {}, NO_ACTION if tick.action is None else labels.index(typed(tick.action)))


def _marks(rows: list[Row], nodes: Nodes, rule: int | None) -> Iterator[tuple[int, list[str]]]:
    def ticked(place: int) -> bool:
        return nodes.get(place, "halted") != "halted"

    decided = None  # the `if` whose arm has been taken, so that its later tests were not asked
    for row in rows:
        words = nodes[row.place.number].split(", ") if row.place.number in nodes else []
        if not row.head:  # the rows below tell what became of an `if`
            words = []
        elif row.rule:
            words = [{"running": "acts" if row.rule == rule else "running"}.get(word, word) for word in words]
        if row.owner and ticked(row.place.number):
            words, decided = ["true" if row.test else "taken", *words], row.owner
        elif row.owner and ticked(row.owner.number) and row.owner is not decided:
            words = ["false", *words]
        below = list(_marks(row.children, nodes, rule)) if row.place.number in nodes else []
        if words or below:
            yield row.number, words
            yield from below


def _excerpt(rows: list[Row], marks: Marks, depth: int) -> Iterator[Line]:
    """The rows that took part, among their neighbours."""

    def passed_over(row: Row) -> str:
        words = marks.get(row.number)
        return UNREACHED if words is None else FALSE if words == ["false"] else ""

    for why, group in groupby(rows, passed_over):
        run = list(group)
        if why and len(run) > LONGEST_RUN[why]:
            yield Line(depth, run[0])
            yield Line(depth, None, f"… {counted(len(run) - 1, 'more row')} {why}")
            continue
        for row in run:
            yield Line(depth, row)
            yield from () if why else _excerpt(row.children, marks, depth + 1)
