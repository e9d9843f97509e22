"""What the commands print about a shield."""

from dataclasses import replace
from typing import TYPE_CHECKING

from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer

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
    """Return lines with the new forbids, the share of safe choices that they keep, and every verdict in the world."""
    lines = [*additions(policy, shielded.policy), shielded.share_text()]
    lines += [replace(result, counterexample=[]).summary() for result in shielded.results]
    if not shielded.results:
        lines.append("a shield enforces only always and never; xrl verify shows more about the other properties")
    lines += [f"the policy's own property {name} is now proved in this world only" for name in shielded.world_only]
    return lines
