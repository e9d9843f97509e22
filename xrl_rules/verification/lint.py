"""`lint`: faults that show without a spec."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from xrl_rules.analysis.places import Place, name_of, places, qualified_name
from xrl_rules.analysis.state import spans_ticks, state_of
from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import Condition, Constant, Happened, Not, all_of, any_of, negation
from xrl_rules.ir.nodes import Check, Control, Leaf, Node
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.controls.definitions import condition_count, condition_of
from xrl_rules.lowering.program import SUCCESS, features_read
from xrl_rules.lowering.stateful import lower_stateful
from xrl_rules.lowering.stateless import lower_condition
from xrl_rules.verification.assumptions import stated_assumptions
from xrl_rules.verification.counterexamples.replay import Run
from xrl_rules.verification.counterexamples.ticks import CounterexampleTick, table
from xrl_rules.verification.engines.boxes import NeedsSolver, Walker, whole_domain
from xrl_rules.verification.results import Vacuous
from xrl_rules.verification.runs import PolicyRuns
from xrl_rules.verification.worlds.base import TICKS, TIMEOUT, Limits


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that `lint` found. Printing it gives the text, the example and the assumptions.

    `kind` is "never ticked", "never varies", "skipped guard" or "undecided". The first two are proofs, which rest on
    the `assumptions`. A skipped guard has a run that shows it as its `example`. `place` counts the nodes in reading
    order, from 0.
    """

    kind: str
    place: int
    text: str
    example: list[CounterexampleTick] = field(default_factory=list)
    assumptions: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [f"{self.kind}: {self.text}"]
        if self.example:
            lines += table(self.example)
        lines += [f"assuming {text}" for text in self.assumptions]
        return "\n  ".join(lines)


class _Question(NamedTuple):
    """Can a node be "ticked", can its `condition`th condition be "true" or "false", or can it be a skipped "guard"?"""

    kind: str
    place: int
    condition: int = 0


_Questions = dict[_Question, Condition]
"""Each question, with the condition that holds in a tick which answers it with yes."""


class _Answers(NamedTuple):
    """The questions that are proved impossible, a run for each skipped guard, and why the rest is open, if it is."""

    impossible: set[_Question]
    examples: dict[_Question, list[CounterexampleTick]]
    doubt: str = ""


def lint(policy: Policy, *, timeout: float = TIMEOUT) -> list[Finding]:
    """Find nodes that can never be ticked, conditions that never vary, and guards that a node with memory skips.

    The first two are proved, under the policy's own assumptions, and the last comes with a run that shows it. If
    `timeout` seconds are not enough, the first finding is of the kind "undecided".

    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("feature x: int in [0, 9]; if x > 2 { a } elif x > 5 { b } else { c }")
    >>> for finding in xrl.lint(policy):
    ...     print(finding.kind)
    never ticked
    never varies
    """
    require_policy(policy)
    vacuity = PolicyRuns(policy, Limits(timeout)).vacuity
    if isinstance(vacuity, Vacuous):
        return [Finding("undecided", 0, str(vacuity))]
    every_place = places(policy.root)
    questions: _Questions = {
        _Question("ticked", place.number): Happened("ticked", place.number) for place in every_place
    }
    for place in every_place:
        questions.update(_condition_questions(place))
        questions.update(_guard_questions(place))
    answers = _answer_by_walking(policy, questions) or _answer_by_solving(policy, questions, time.monotonic() + timeout)
    if vacuity:  # a run is still a run, but nothing is proved
        answers = _Answers(set(), answers.examples, str(vacuity))
    undecided = [Finding("undecided", 0, answers.doubt)] if answers.doubt else []
    return [*undecided, *_findings(policy, every_place, questions, answers)]


def _findings(policy: Policy, every_place: list[Place], questions: _Questions, answers: _Answers) -> Iterator[Finding]:
    """The answers that are worth telling. Nothing below a node that is never ticked is."""
    printer = Printer(policy)
    assumptions = tuple(stated_assumptions(policy))

    def is_never_ticked(place: Place | None) -> bool:
        return place is not None and _Question("ticked", place.number) in answers.impossible

    for question in questions:
        if question not in answers.impossible and question not in answers.examples:
            continue
        place = every_place[question.place]
        where = _describe_place(printer, every_place, place)
        if question in answers.examples:
            text = f"a later step goes on although {where} would stop it"
            yield Finding("skipped guard", place.number, text, answers.examples[question])
        elif question.kind == "ticked" and not is_never_ticked(place.parent):
            yield Finding("never ticked", place.number, where, assumptions=assumptions)
        elif question.kind in ("true", "false") and not is_never_ticked(place):
            opposite = question._replace(kind="false" if question.kind == "true" else "true")
            if opposite not in answers.impossible:
                condition = printer.test(_condition(place.node, question.condition))
                text = f"{condition} is never {question.kind}, in {where}"
                yield Finding("never varies", place.number, text, assumptions=assumptions)


def _answer_by_walking(policy: Policy, questions: _Questions) -> _Answers | None:
    """Without state or sums, one walk with boxes passes everything that can happen. Otherwise it gives None."""
    assumed = all_of(policy.spec.assumptions)
    if state_of(policy) or spans_ticks(policy, [assumed]):
        return None
    system = lower_stateful(policy, list(questions.values()))
    assumption = lower_condition(policy, assumed)
    read = (slot for instruction in system.tick.code + assumption.code for slot in features_read(instruction))
    if any(slot >= system.input_count for slot in read):
        return None
    flags_set: set[int] = set()
    walker = Walker(system.tick, assumption, written=flags_set)
    box = whole_domain(policy.features)
    try:
        for status, _, _ in walker.ends(assumption, box):
            if status == SUCCESS:
                for _ in walker.ends(system.tick, box):
                    pass  # the walk itself collects the flags
    except NeedsSolver:
        return None
    happened = {Happened(event, place) for (place, event), flag in system.flags.items() if flag in flags_set}
    return _Answers({question for question, condition in questions.items() if condition not in happened}, {})


def _answer_by_solving(policy: Policy, questions: _Questions, deadline: float) -> _Answers:
    from xrl_rules.verification.engines.model_checker import ModelChecker

    numbered = list(questions)
    checker = ModelChecker(policy, list(questions.values()), all_of(policy.spec.assumptions))
    unanswered = set(range(len(numbered)))
    runs: dict[int, Run] = {}
    doubt = ""
    try:
        for run in checker.covering_runs(unanswered, deadline, TICKS):
            answered = checker.replayer.true_conditions(run) & unanswered
            runs |= dict.fromkeys(answered, run)
            unanswered -= answered
    except Undecided as error:
        doubt = f"{len(unanswered)} of {len(numbered)} questions are open: {error}"
        unanswered.clear()
    examples = {}
    for number, run in runs.items():
        question = numbered[number]
        if question.kind == "guard":
            examples[question] = checker.describe(run, number, FreeVariables(policy, [questions[question]]).features)
    return _Answers({numbered[number] for number in unanswered}, examples, doubt)


def _condition(node: Node, number: int) -> Condition:
    return node.test if isinstance(node, Check) else condition_of(node, number)


def _condition_questions(place: Place) -> Iterator[tuple[_Question, Condition]]:
    """For each condition of a node that is not a constant, whether it can be true and whether it can be false."""
    is_check = isinstance(place.node, Check)
    for number in range(1 if is_check else condition_count(place.node)):
        if not isinstance(_condition(place.node, number), Constant):
            for truth, status in (("true", "succeeded"), ("false", "failed")):
                event = status if is_check else f"{truth} {number}"
                yield _Question(truth, place.number, number), Happened(event, place.number)


def _guard_questions(place: Place) -> Iterator[tuple[_Question, Condition]]:
    """For each check in a node with memory, whether a later child can be ticked while the check would stop the node."""
    node = place.node
    if not isinstance(node, Control) or ("memory", True) not in node.settings:
        return
    for number, child in enumerate(place.children[:-1]):
        guard = _guard_condition(child.node)
        if guard is not None:
            later_is_ticked = any_of(Happened("ticked", later.number) for later in place.children[number + 1 :])
            is_skipped = Not(Happened("ticked", child.number))
            would_stop = negation(guard) if node.kind == "sequence" else guard
            yield _Question("guard", child.number), all_of([later_is_ticked, is_skipped, would_stop])


def _guard_condition(node: Node) -> Condition | None:
    """The condition of a node that is only a check, perhaps under a name or an inverter."""
    if isinstance(node, Control) and node.kind in ("pass", "invert") and node.children:
        condition = _guard_condition(node.children[0])
        return negation(condition) if condition and node.kind == "invert" else condition
    return node.test if isinstance(node, Check) else None


def _describe_place(printer: Printer, every_place: list[Place], place: Place) -> str:
    """A node by its name or, if it has none, by its first line and the nearest name above it."""
    node = place.node
    if name_of(node):
        return qualified_name(every_place, place)
    if isinstance(node, Leaf):
        text = f"rule {place.rules_before + 1} ({printer.leaf(node)})"
    else:
        text = next(printer.node(node))
    text = text.partition(" {")[0]
    path = place.path()
    return f"{text} under {path[-1]}" if path else text
