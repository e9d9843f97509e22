"""The tree as rows that fold, worded as in the policy's text. A test shares its row with the node that it guards."""

from collections import deque
from dataclasses import dataclass, field, replace

from xrl_rules.analysis.places import Place, places
from xrl_rules.ir.nodes import Act, Check, If, Leaf, When
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer, notes_text

UNFOLDED_ROWS = 60


@dataclass(slots=True, eq=False)
class Row:
    """`place` is the node in the row. If a test guards it, `owner` is the `if` or `when` that has the test."""

    number: int
    place: Place
    owner: Place | None
    keyword: str
    test: str
    head: str = ""
    notes: str = ""
    children: list["Row"] = field(default_factory=list)
    inside: int = 0  # rows at any depth below
    unfolded: bool = False

    @property
    def rule(self) -> int | None:
        return self.place.rules_before + 1 if isinstance(self.place.node, Leaf) else None

    @property
    def kind(self) -> str:
        return "leaf" if self.rule else type(self.place.node).__name__.lower()


class Tree:
    def __init__(self, policy: Policy) -> None:
        self._printer, everywhere = Printer(policy), places(policy.root)
        self.nodes, self.count = len(everywhere), 0
        self.rows = self._rows(everywhere[0])
        self._unfold()

    def _rows(self, place: Place) -> list[Row]:
        """One row; or for an `if`, one for each arm."""
        match place.node:
            case If(arms, otherwise):
                guards = [("elif" if at else "if", self._printer.test(arm.test)) for at, arm in enumerate(arms)]
                guards += [("else", "")] * (otherwise is not None)
            case When(test):
                guards = [("when", self._printer.test(test))]
            case _:
                return [self._row(place, None, "", "")]
        return [self._row(body, place, *guard) for body, guard in zip(place.children, guards, strict=True)]

    def _row(self, place: Place, owner: Place | None, keyword: str, test: str) -> Row:
        row, node, printer = Row(self.count, place, owner, keyword, test), place.node, self._printer
        self.count += 1
        if isinstance(node, If | When):
            row.children = self._rows(place)
        elif isinstance(node, Leaf):
            unnamed = isinstance(node, Act) and not isinstance(printer.policy.actions[node.action], str)
            row.head = "action = " * unnamed + printer.leaf(node)
            row.notes = notes_text(node.notes and replace(node.notes, shares=())).strip(" ()")
        elif isinstance(node, Check):
            row.head = f"check {printer.test(node.test)}"
        else:
            row.head = printer.head(node)
            row.children = [below for child in place.children for below in self._rows(child)]
        row.inside = self.count - row.number - 1
        return row

    def _unfold(self) -> None:
        """From the top down, for as long as that gives about a screen of rows."""
        waiting, shown = deque(self.rows), len(self.rows)
        while waiting:
            row = waiting.popleft()
            if shown + len(row.children) <= UNFOLDED_ROWS or shown == 1:
                row.unfolded, shown = True, shown + len(row.children)
                waiting += row.children
