"""`lint`: faults that show without a spec."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from xrl_rules.analysis.places import Place, name_of, places, qualified
from xrl_rules.analysis.state import spans_ticks, state_of
from xrl_rules.analysis.usage import Mentions
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import Condition, Constant, Happened, Not, all_of, any_of, negation
from xrl_rules.ir.nodes import Check, Control, Leaf, Node
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.controls.definitions import test_count, test_of
from xrl_rules.lowering.program import SUCCESS, features_read
from xrl_rules.lowering.stateful import lower_timed
from xrl_rules.lowering.stateless import lower_test
from xrl_rules.verification.assumptions import model_assumptions
from xrl_rules.verification.counterexamples.replay import TickInputs
from xrl_rules.verification.engines.boxes import NeedsSolver, Walker, whole_domain
from xrl_rules.verification.prover import TICKS, TIMEOUT, Prover
from xrl_rules.verification.results import CounterexampleTick, Vacuous, table

SWEEP_TICKS = 6

Key = tuple[str, int, int]  # what is asked, of which place, and of which of its tests
Question = tuple[Key, Condition]


class _Answers(NamedTuple):
    never: set[Key]
    examples: dict[Key, list[CounterexampleTick]]  # of skipped guards
    doubt: str = ""


@dataclass(frozen=True, slots=True)
class Finding:
    """`kind` is "never ticked", "never varies", "skipped guard" or "undecided". `place` counts nodes from 0.

    The first two are proofs, which rest on the `assumptions`.
    """

    kind: str
    place: int
    text: str
    example: list[CounterexampleTick] = field(default_factory=list)
    assumptions: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [f"{self.kind}: {self.text}", *(table(self.example) if self.example else ())]
        return "\n  ".join([*lines, *(f"assuming {text}" for text in self.assumptions)])


def lint(policy: Policy, *, timeout: float = TIMEOUT) -> list[Finding]:
    """Nodes that can never be ticked, conditions that never vary, and guards that a memory node skips.

    The first two are proved, and the last comes with a run that shows it. The policy's own assumptions apply.
    """
    require_policy(policy)
    vacuity = Prover(policy, timeout, TICKS).vacuity
    if isinstance(vacuity, Vacuous):
        return [Finding("undecided", 0, str(vacuity))]
    everywhere, printer = places(policy.root), Printer(policy)
    assumed = (*map(printer.test, policy.spec.assumptions), *model_assumptions(policy))
    questions: dict[Key, Condition] = {
        ("ticked", place.number, 0): Happened("ticked", place.number) for place in everywhere
    } | {key: test for place in everywhere for key, test in (*_outcomes(place), *_skipped_guards(place))}
    answers = _walked(policy, questions) or _solved(policy, questions, time.monotonic() + timeout)
    if vacuity:  # a run is still a run, but nothing is proved
        answers = _Answers(set(), answers.examples, str(vacuity))
    findings, never = [Finding("undecided", 0, answers.doubt)] if answers.doubt else [], answers.never
    for key in (key for key in questions if key in never or key in answers.examples):
        question, number, which = key
        place = everywhere[number]
        where = _described(printer, everywhere, place)
        dead = ("ticked", number, 0) in never
        if question == "ticked" and dead and not (place.parent and ("ticked", place.parent.number, 0) in never):
            findings.append(Finding("never ticked", number, where, assumptions=assumed))
        elif question in ("true", "false") and not dead:
            if ("false" if question == "true" else "true", number, which) not in never:
                test = printer.test(_condition(place.node, which))
                text = f"{test} is never {question}, in {where}"
                findings.append(Finding("never varies", number, text, assumptions=assumed))
        elif question == "guard" and key in answers.examples:
            text = f"a later step goes on although {where} would stop it"
            findings.append(Finding("skipped guard", number, text, answers.examples[key]))
    return findings


def _walked(policy: Policy, questions: dict[Key, Condition]) -> _Answers | None:
    """Without state or sums, one walk with boxes passes everything that can happen."""
    assumed = all_of(policy.spec.assumptions)
    if state_of(policy) or spans_ticks(policy, [assumed]):
        return None
    timed, allowed, passed = lower_timed(policy, list(questions.values())), lower_test(policy, assumed), set[int]()
    if any(at >= len(policy.features) for step in timed.tick.code + allowed.code for at in features_read(step)):
        return None
    walker, box = Walker(timed.tick, allowed, written=passed), whole_domain(policy.features)
    try:
        for status, _, _ in walker.ends(allowed, box):
            deque(walker.ends(timed.tick, box) if status == SUCCESS else (), maxlen=0)
    except NeedsSolver:
        return None
    happened = {Happened(event, number) for (number, event), flag in timed.flags.items() if flag in passed}
    return _Answers({key for key, test in questions.items() if test not in happened}, {})


def _solved(policy: Policy, questions: dict[Key, Condition], deadline: float) -> _Answers:
    from xrl_rules.verification.engines.model_checker import ModelChecker

    keys, timeline = list(questions), ModelChecker(policy, list(questions.values()), all_of(policy.spec.assumptions))
    open_ones, runs, doubt = set(range(len(keys))), dict[int, list[TickInputs]](), ""

    def settle(run: list[TickInputs]) -> bool:
        for at in timeline.replayer.truths(run) & open_ones if run else ():
            runs[at] = run
            open_ones.remove(at)
        return bool(run and open_ones)

    try:
        for length in range(1, SWEEP_TICKS + 1):
            while open_ones and settle(timeline.of_length(open_ones, length, deadline)):
                pass
        while open_ones and settle(timeline.shortest(open_ones, deadline - time.monotonic(), TICKS)):
            pass
    except Undecided as error:
        doubt = f"{len(open_ones)} of {len(keys)} questions are open: {error}"
        open_ones.clear()
    examples = {
        keys[at]: timeline.described(run, at, Mentions(policy, [questions[keys[at]]]).features)
        for at, run in runs.items()
        if keys[at][0] == "guard"
    }
    return _Answers({keys[at] for at in open_ones}, examples, doubt)


def _condition(node: Node, at: int) -> Condition:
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


def _checked(node: Node) -> Condition | None:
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
