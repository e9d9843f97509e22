"""Whether a script that is being written throws just when its requirement fails.

A script has no `require`. The library throws as it reads an unset key, or takes a number as a condition that is out of
a bool's range. So each part of a requirement has to meet such a read, in the same branches of each `?:`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from xrl_rules.errors import UnsupportedError
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import Condition

NO_REQUIRE = "a script can require only that the keys which it goes on to read are set"


class Check(NamedTuple):
    """The library throws if the test fails while the premises hold."""

    premises: frozenset[Condition]
    test: Condition


class Requirement:
    def __init__(self, needed: Condition) -> None:
        self._needed = _by_test(_checks(needed, frozenset()))
        self._premises: frozenset[Condition] = frozenset()  # of the branch that is being written
        self._made: set[Check] = set()  # within that branch, and without its premises

    def take(self, *tests: Condition) -> bool:
        """Whether all of these are required here. If so, the caller writes what makes the library check them."""
        if not all(any(premises <= self._premises for premises in self._needed.get(test, ())) for test in tests):
            return False
        self._made.update(Check(frozenset(), test) for test in tests)
        return True

    def branches(self, condition: Condition, yes: Callable[[], str], no: Callable[[], str]) -> tuple[str, str]:
        """Write the two branches of a `?:`. What both of them check does not depend on the condition."""
        yes_text, yes_checks = self._branch(condition, yes)
        no_text, no_checks = self._branch(c.Not(condition), no)
        self._made |= yes_checks & no_checks
        for premise, checks in ((condition, yes_checks), (c.Not(condition), no_checks)):
            self._made.update(Check(check.premises | {premise}, check.test) for check in checks)
        return yes_text, no_text

    def _branch(self, premise: Condition, write: Callable[[], str]) -> tuple[str, set[Check]]:
        outer = self._premises, self._made
        self._premises, self._made = self._premises | {premise}, set()
        text, made = write(), self._made
        self._premises, self._made = outer
        return text, made

    def require_met(self) -> None:
        made = _by_test(self._made)
        for test, cases in self._needed.items():
            if not all(any(premises <= case for premises in made.get(test, ())) for case in cases):
                raise UnsupportedError(NO_REQUIRE)


def _checks(needed: Condition, premises: frozenset[Condition]) -> Iterator[Check]:
    for part in c.conjuncts(needed):
        if isinstance(part, c.Implies):
            yield from _checks(part.conclusion, premises | {part.premise})
        else:
            yield Check(premises, part)


def _by_test(checks: Iterable[Check]) -> dict[Condition, list[frozenset[Condition]]]:
    cases: dict[Condition, list[frozenset[Condition]]] = {}
    for check in checks:
        cases.setdefault(check.test, []).append(check.premises)
    return cases
