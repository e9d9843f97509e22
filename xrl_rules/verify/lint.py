"""`lint`: faults that show without a spec."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from xrl_rules.ir.claims import Mentions
from xrl_rules.ir.conditions import Constant, Happened, Not, Test, all_of, any_of, negation
from xrl_rules.ir.nodes import Check, Control, Leaf, Node
from xrl_rules.ir.places import Place, name_of, places, qualified
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.definitions import test_count, test_of
from xrl_rules.verify.properties import TICKS, TIMEOUT
from xrl_rules.verify.results import CounterexampleTick, Undecided, table
from xrl_rules.verify.runs import Moment

SWEEP_TICKS = 6


@dataclass(frozen=True, slots=True)
class Finding:
    """`kind` is "never ticked", "never varies", "skipped guard" or "undecided". `place` counts nodes from 0."""

    kind: str
    place: int
    text: str
    example: list[CounterexampleTick] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n  ".join([f"{self.kind}: {self.text}", *(table(self.example) if self.example else ())])


def lint(policy: Policy, *, timeout: float = TIMEOUT) -> list[Finding]:
    """Nodes that can never be ticked, conditions that never vary, and guards that a memory node skips.

    The first two are proved, and the last comes with a run that shows it. The policy's own assumptions apply.
    """
    from xrl_rules.verify.timeline import Timeline

    require_policy(policy)
    everywhere, printer = places(policy.root), Printer(policy)
    questions: dict[tuple[str, int, int], Test] = {
        ("ticked", place.number, 0): Happened("ticked", place.number) for place in everywhere
    } | {key: test for place in everywhere for key, test in (*_outcomes(place), *_skipped_guards(place))}
    keys, timeline = list(questions), Timeline(policy, list(questions.values()), all_of(policy.spec.assumptions))
    open_ones, runs, deadline = set(range(len(keys))), dict[int, list[Moment]](), time.monotonic() + timeout

    def settle(run: list[Moment]) -> bool:
        for at in timeline.replayer.truths(run) & open_ones if run else ():
            runs[at] = run
            open_ones.remove(at)
        return bool(run and open_ones)

    findings = []
    try:
        for length in range(1, SWEEP_TICKS + 1):
            while open_ones and settle(timeline.of_length(open_ones, length, deadline)):
                pass
        while open_ones and settle(timeline.shortest(open_ones, deadline - time.monotonic(), TICKS)):
            pass
    except Undecided as error:
        findings.append(Finding("undecided", 0, f"{len(open_ones)} of {len(keys)} questions are open: {error}"))
        open_ones.clear()

    never = {keys[at] for at in open_ones}
    for at, (question, number, which) in enumerate(keys):
        place = everywhere[number]
        where = _described(printer, everywhere, place) if at in open_ones or question == "guard" else ""
        dead = ("ticked", number, 0) in never
        if question == "ticked" and dead and not (place.parent and ("ticked", place.parent.number, 0) in never):
            findings.append(Finding("never ticked", number, where))
        elif question in ("true", "false") and at in open_ones and not dead:
            if ("false" if question == "true" else "true", number, which) not in never:
                test = printer.test(_condition(place.node, which))
                findings.append(Finding("never varies", number, f"{test} is never {question}, in {where}"))
        elif question == "guard" and at in runs:
            example = timeline.described(runs[at], at, Mentions(policy, [questions[keys[at]]]).features)
            findings.append(
                Finding("skipped guard", number, f"a later step goes on although {where} would stop it", example)
            )
    return findings


Question = tuple[tuple[str, int, int], Test]


def _condition(node: Node, at: int) -> Test:
    return node.test if isinstance(node, Check) else test_of(node, at)


def _outcomes(place: Place) -> Iterator[Question]:
    node, number = place.node, place.number
    for at in range(1 if isinstance(node, Check) else test_count(node)):
        if not isinstance(_condition(node, at), Constant):
            events = ("succeeded", "failed") if isinstance(node, Check) else (f"true {at}", f"false {at}")
            yield from (
                (("true", number, at), Happened(events[0], number)),
                (("false", number, at), Happened(events[1], number)),
            )


def _skipped_guards(place: Place) -> Iterator[Question]:
    """A check in a memory node that would end it, but is passed over while a later child is ticked."""
    node = place.node
    if isinstance(node, Control) and ("memory", True) in node.settings:
        for at, child in enumerate(place.children[:-1]):
            if (test := _checked(child.node)) is not None:
                later = any_of(Happened("ticked", other.number) for other in place.children[at + 1 :])
                stops = negation(test) if node.kind == "sequence" else test
                yield ("guard", child.number, 0), all_of([later, Not(Happened("ticked", child.number)), stops])


def _checked(node: Node) -> Test | None:
    """The test of a node that is only a check, under a name or an inverter."""
    if isinstance(node, Control) and node.kind in ("pass", "invert") and node.children:
        test = _checked(node.children[0])
        return negation(test) if test and node.kind == "invert" else test
    return node.test if isinstance(node, Check) else None


def _described(printer: Printer, everywhere: list[Place], place: Place) -> str:
    node = place.node
    if name_of(node):
        return qualified(everywhere, place)
    text = (
        f"rule {place.rules_before + 1} ({printer.leaf(node)})" if isinstance(node, Leaf) else next(printer.node(node))
    )
    return text.partition(" {")[0] + (f" under {path[-1]}" if (path := place.path()) else "")
