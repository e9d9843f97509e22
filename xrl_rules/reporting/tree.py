"""The report's view of the tree: rows that fold, worded as in the policy's text."""

from collections import deque
from dataclasses import dataclass, field

from xrl_rules.analysis.places import Place, places
from xrl_rules.exporters.node_views import leaf_caption, short_notes_text
from xrl_rules.ir.nodes import Check, If, Leaf, When
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer

UNFOLDED_ROWS = 60  # about a screen


@dataclass(slots=True, eq=False)
class TreeRow:
    """One row of the tree, such as `elif gap < 2 → brake`. Rows are numbered from 0, in reading order.

    The row shows the node at `place`, whose own text is `head`. If a test guards that node, the row starts with the
    `keyword` and the `test`, and `owner` is the `if` or the `when` that has the test.
    """

    number: int
    place: Place
    owner: Place | None
    keyword: str
    test: str
    head: str = ""
    notes: str = ""
    children: list["TreeRow"] = field(default_factory=list)
    rows_below: int = 0  # at any depth
    unfolded: bool = False

    @property
    def rule(self) -> int | None:
        """The number of the rule, from 1, if the node is a leaf that gives an action."""
        return self.place.rules_before + 1 if isinstance(self.place.node, Leaf) else None

    @property
    def kind(self) -> str:
        """The CSS class of the node's text."""
        return "leaf" if self.rule else type(self.place.node).__name__.lower()


class TreeView:
    """A policy's tree as nested rows. `rows` has the outermost ones, and the top levels start unfolded."""

    def __init__(self, policy: Policy) -> None:
        self._printer = Printer(policy)
        self._row_count = 0
        all_places = places(policy.root)
        self.node_count = len(all_places)
        self.rows = self._rows(all_places[0])
        self._unfold_top_levels()

    def _rows(self, place: Place) -> list[TreeRow]:
        """Return the one row of a node, or for an `if` the row of each arm."""
        match place.node:
            case If(arms, otherwise):
                guards = [("elif" if index else "if", self._printer.test(arm.test)) for index, arm in enumerate(arms)]
                if otherwise is not None:
                    guards.append(("else", ""))
            case When(test):
                guards = [("when", self._printer.test(test))]
            case _:
                return [self._row(place)]
        return [
            self._row(body, place, keyword, text) for body, (keyword, text) in zip(place.children, guards, strict=True)
        ]

    def _row(self, place: Place, owner: Place | None = None, keyword: str = "", test: str = "") -> TreeRow:
        row = TreeRow(self._row_count, place, owner, keyword, test)
        self._row_count += 1
        node = place.node
        if isinstance(node, If | When):
            row.children = self._rows(place)
        elif isinstance(node, Leaf):
            row.head = leaf_caption(self._printer, node)
            row.notes = short_notes_text(node.notes).strip(" ()")
        elif isinstance(node, Check):
            row.head = f"check {self._printer.test(node.test)}"
        else:
            row.head = self._printer.head(node)
            row.children = [child_row for child in place.children for child_row in self._rows(child)]
        row.rows_below = self._row_count - row.number - 1
        return row

    def _unfold_top_levels(self) -> None:
        """Unfold rows breadth first while no more than `UNFOLDED_ROWS` show. A lone root is always unfolded."""
        queue = deque(self.rows)
        shown = len(self.rows)
        while queue:
            row = queue.popleft()
            if shown + len(row.children) <= UNFOLDED_ROWS or shown == 1:
                row.unfolded = True
                shown += len(row.children)
                queue += row.children
