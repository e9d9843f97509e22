"""Checking that a script throws exactly when the policy's `require` fails.

BehaviorTree.CPP's scripts have no `require`. But the library throws when a script reads an unset key, or uses as a
condition a number that is outside a bool's range. So each part of a requirement must be matched by such a read, in
the same branch of each `?:`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.conditions import Condition, Implies, Not, conjuncts

CANNOT_REQUIRE = "a script can require only that the keys which it goes on to read are set"

Premises = frozenset[Condition]
"""The conditions that hold in one branch of a script."""


class RuntimeCheck(NamedTuple):
    """A test that makes the library throw if it fails while all the premises hold."""

    premises: Premises
    test: Condition


class Requirement:
    """Tracks which parts of a required condition the library will check, while one script statement is written."""

    def __init__(self, required: Condition) -> None:
        self._required = _premises_by_test(_runtime_checks(required, frozenset()))
        self._premises: Premises = frozenset()  # of the branch that is being written
        self._made: set[RuntimeCheck] = set()  # within that branch, and without its premises

    def claim(self, *tests: Condition) -> bool:
        """Return whether all the tests are required in the current branch.

        If they are, they count as checked, and the caller must write something that makes the library check them.
        """
        if not all(_is_covered(self._premises, self._required.get(test, ())) for test in tests):
            return False
        self._made.update(RuntimeCheck(frozenset(), test) for test in tests)
        return True

    def write_branches(self, condition: Condition, yes: Callable[[], str], no: Callable[[], str]) -> tuple[str, str]:
        """Call the functions that write the two branches of `condition ? yes : no`, and return their texts."""
        yes_text, yes_checks = self._write_branch(condition, yes)
        no_text, no_checks = self._write_branch(Not(condition), no)
        self._made |= yes_checks & no_checks  # what both branches check does not depend on the condition
        for premise, checks in ((condition, yes_checks), (Not(condition), no_checks)):
            self._made.update(RuntimeCheck(check.premises | {premise}, check.test) for check in checks)
        return yes_text, no_text

    def require_all_claimed(self) -> None:
        """Raise UnsupportedError if what has been written leaves some part of the requirement unchecked."""
        made = _premises_by_test(self._made)
        for test, cases in self._required.items():
            if not all(_is_covered(case, made.get(test, ())) for case in cases):
                raise UnsupportedError(CANNOT_REQUIRE)

    def _write_branch(self, premise: Condition, write: Callable[[], str]) -> tuple[str, set[RuntimeCheck]]:
        """Return the text of one branch, and the checks that were claimed within it."""
        outer_premises = self._premises
        outer_checks = self._made
        self._premises = outer_premises | {premise}
        self._made = set()
        text = write()
        checks = self._made
        self._premises = outer_premises
        self._made = outer_checks
        return text, checks


def _is_covered(case: Premises, alternatives: Iterable[Premises]) -> bool:
    """Return whether the premises of at least one alternative all hold in this case."""
    return any(premises <= case for premises in alternatives)


def _runtime_checks(required: Condition, premises: Premises) -> Iterator[RuntimeCheck]:
    """Break a requirement into single tests, each with the premises of the implications that it stands under."""
    for part in conjuncts(required):
        if isinstance(part, Implies):
            yield from _runtime_checks(part.conclusion, premises | {part.premise})
        else:
            yield RuntimeCheck(premises, part)


def _premises_by_test(checks: Iterable[RuntimeCheck]) -> dict[Condition, list[Premises]]:
    cases: dict[Condition, list[Premises]] = defaultdict(list)
    for check in checks:
        cases[check.test].append(check.premises)
    return cases
