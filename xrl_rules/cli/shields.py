"""What the commands print about a shield."""

from dataclasses import replace
from typing import TYPE_CHECKING

from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer
from xrl_rules.verification.results import Result, Results

if TYPE_CHECKING:
    from xrl_rules.transforms.shield.api import Shielded


def additions(policy: Policy, repaired: Policy) -> list[str]:
    """Return a line for each `forbid`, `let` and `define` statement that a repair added."""
    printer = Printer(repaired)
    forbids = [printer.forbid(forbid) for forbid in repaired.forbids[len(policy.forbids) :]]
    lets = [line for let in repaired.lets if let not in policy.lets for line in printer.let(let)]
    defines = [printer.define(define) for define in repaired.defines[len(policy.defines) :]]
    return [f"added: {statement}" for statement in forbids + lets + defines]


def shield_lines(policy: Policy, shielded: "Shielded") -> list[str]:
    """Return lines with the new forbids, the share of safe choices they keep, and each verdict with its assumptions."""
    lines = [*additions(policy, shielded.policy), shielded.share_text()]
    lines += str(Results(map(_without_run, shielded.results))).splitlines()
    if not shielded.results:
        lines.append("a shield enforces only always and never; xrl verify shows more about the other properties")
    lines += [f"the policy's own property {name} is now proved in this world only" for name in shielded.world_only]
    return lines


def _without_run(result: Result) -> Result:
    """Return the result without its counterexample, and without the reason that speaks of that."""
    return replace(result, counterexample=[], reason="") if result.counterexample else result
