"""The report's view of a counterexample: for each tick, what every test and node did, shown on a part of the tree."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from xrl_rules.analysis.size import count_text
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.policy import Policy, label_key
from xrl_rules.reporting.tree import TreeRow, TreeView
from xrl_rules.runner.observations import encode
from xrl_rules.verification.counterexamples.replay import TickInputs, Tracer
from xrl_rules.verification.counterexamples.ticks import ROWS_AT_EACH_END, CounterexampleTick, inputs_text, tick_columns
from xrl_rules.verification.results import Result

if TYPE_CHECKING:
    from xrl_rules.reporting.grids import GridView

# Why a tick passes over a row, and how many such rows may follow each other and still be listed.
NOT_REACHED = "not reached"
TEST_IS_FALSE = "whose test is false"
MAX_LISTED_ROWS = {NOT_REACHED: 4, TEST_IS_FALSE: 12}
MOST_TICKS = 1000  # a longer counterexample is shown without its middle

NodeEvents = dict[int, str]
"""What happened to each node in one tick, such as "failed" or "running, halted", by the node's number."""

RowMarks = dict[int, list[str]]
"""For each row that took part in a tick, by its number: "true" or "false" for its test, then its node's events."""


class ExcerptLine(NamedTuple):
    """One line of an excerpt of the tree: a row, or else a remark that stands for several rows."""

    depth: int
    row: TreeRow | None
    remark: str = ""


class TickView(NamedTuple):
    """One tick of a counterexample, with its number, its inputs as text, its marks on the tree, and any map."""

    number: int
    tick: CounterexampleTick
    inputs: str
    marks: RowMarks
    excerpt: list[ExcerptLine]
    grid: "GridView | None"


class CounterexampleView(NamedTuple):
    """The ticks of a counterexample, and an overview table. That maps each heading to the lines of each tick's cell.

    Both lack the middle of a long counterexample.
    """

    ticks: list[TickView]
    columns: dict[str, list[list[str]]]


class CounterexampleViewer:
    """Prepares the counterexamples of one policy for display on its tree."""

    def __init__(self, policy: Policy, tree: TreeView) -> None:
        self.policy = policy
        self.tree = tree

    def view(self, result: Result) -> CounterexampleView:
        """Return the view of a result's counterexample. It has no ticks if the result has no counterexample."""
        ticks = result.counterexample
        columns = tick_columns(ticks)
        grids: list[GridView | None] = [None for _ in ticks]
        if result.scene is not None:
            from xrl_rules.reporting.grids import grid_view, move_columns

            grids = [grid_view(result.scene, index) for index in range(len(ticks))]
            columns = {"tick": columns["tick"], **move_columns(result.scene)}
        events = self._node_events(ticks)
        shown = list(range(len(ticks)))
        if len(ticks) > MOST_TICKS:
            del shown[ROWS_AT_EACH_END:-ROWS_AT_EACH_END]
        return CounterexampleView(
            ticks=[self._tick_view(index + 1, ticks[index], events[index], grids[index]) for index in shown],
            columns={title: [cells[index] for index in shown] for title, cells in columns.items()},
        )

    def _tick_view(
        self, number: int, tick: CounterexampleTick, events: NodeEvents, grid: "GridView | None"
    ) -> TickView:
        marks = _mark_rows(self.tree.rows, events, tick.rule)
        # On a map the notable inputs are those that were read. The others are whatever the map gives, and are left out.
        inputs = {name: tick.inputs[name] for name in tick.notable} if grid else tick.inputs
        excerpt = list(_excerpt(self.tree.rows, marks, depth=0))
        return TickView(number, tick, inputs_text(inputs, tick.notable), marks, excerpt, grid)

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer(self.policy)

    def _node_events(self, ticks: list[CounterexampleTick]) -> list[NodeEvents]:
        """Return what each node did in each tick.

        A counterexample from the model checker records that, along with each tick's status. Any other involves no
        tasks, so it is played again from its inputs.
        """
        if not ticks or ticks[0].status:
            return [tick.nodes for tick in ticks]
        self._tracer.reset()
        return [self._tracer.tick(self._tick_inputs(tick), []) for tick in ticks]

    def _tick_inputs(self, tick: CounterexampleTick) -> TickInputs:
        """Encode a tick's inputs and action for the tracer. A feature that is left open gets its least value."""
        inputs = []
        for feature in self.policy.features:
            value = tick.inputs.get(feature.name, feature.least)
            inputs.append(feature.stored(encode(feature, value)))
        labels = [label_key(label) for label in self.policy.actions]
        action = NO_ACTION if tick.action is None else labels.index(label_key(tick.action))
        return TickInputs(inputs, {}, {}, action)


def _mark_rows(rows: list[TreeRow], events: NodeEvents, acting_rule: int | None) -> RowMarks:
    """Return the marks of these sibling rows and of all the rows below them, in reading order."""
    marks: RowMarks = {}
    decided = None  # the `if` that has taken an arm, so that its later tests were not evaluated
    for row in rows:
        words = _event_words(row, events, acting_rule)
        if row.owner and _was_ticked(row.place.number, events):
            words.insert(0, "true" if row.test else "taken")
            decided = row.owner
        elif row.owner and _was_ticked(row.owner.number, events) and row.owner is not decided:
            words.insert(0, "false")
        below = _mark_rows(row.children, events, acting_rule) if row.place.number in events else {}
        if words or below:
            marks[row.number] = words
            marks |= below
    return marks


def _was_ticked(node: int, events: NodeEvents) -> bool:
    return events.get(node, "halted") != "halted"


def _event_words(row: TreeRow, events: NodeEvents, acting_rule: int | None) -> list[str]:
    """Return what happened to a row's node, a word for each event. For an `if`, the rows of its arms tell that."""
    if not row.head or row.place.number not in events:
        return []
    words = events[row.place.number].split(", ")
    if row.rule and row.rule == acting_rule:
        return ["acts" if word == "running" else word for word in words]
    return words


def _excerpt(rows: list[TreeRow], marks: RowMarks, depth: int) -> Iterator[ExcerptLine]:
    """Yield the rows that took part in a tick, and their siblings. Long stretches of passed rows are only counted."""
    for reason, group in groupby(rows, lambda row: _reason_passed_over(row, marks)):
        stretch = list(group)
        if reason and len(stretch) > MAX_LISTED_ROWS[reason]:
            yield ExcerptLine(depth, stretch[0])
            yield ExcerptLine(depth, None, f"… {count_text(len(stretch) - 1, 'more row')} {reason}")
            continue
        for row in stretch:
            yield ExcerptLine(depth, row)
            if not reason:
                yield from _excerpt(row.children, marks, depth + 1)


def _reason_passed_over(row: TreeRow, marks: RowMarks) -> str | None:
    if row.number not in marks:
        return NOT_REACHED
    return TEST_IS_FALSE if marks[row.number] == ["false"] else None
