"""Property-based tests of policies, for your own pytest suite.

The strategies and the state machine need Hypothesis, which the extra `testing` installs. The rest does not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xrl_rules.errors import needing
from xrl_rules.testing.assertions import Coverage, assert_agrees, assert_holds, assert_obeys
from xrl_rules.testing.compiled import CompiledC
from xrl_rules.testing.coverings import Vector, vectors, vectors_csv
from xrl_rules.testing.exports import assert_export_agrees
from xrl_rules.testing.shrinking import Failure
from xrl_rules.testing.steps import Outcomes

if TYPE_CHECKING:
    from xrl_rules.testing.hand_written import HandWritten
    from xrl_rules.testing.machines import state_machine
    from xrl_rules.testing.models import boundary_rows, fitted_trees
    from xrl_rules.testing.strategies import mapf_instances, observations, policies, task_outcomes

_LAZY = {
    "HandWritten": "hand_written",
    "state_machine": "machines",
    **dict.fromkeys(("boundary_rows", "fitted_trees"), "models"),
    **dict.fromkeys(("mapf_instances", "observations", "policies", "task_outcomes"), "strategies"),
}

__all__ = [
    "CompiledC",
    "Coverage",
    "Failure",
    "HandWritten",
    "Outcomes",
    "Vector",
    "assert_agrees",
    "assert_export_agrees",
    "assert_holds",
    "assert_obeys",
    "boundary_rows",
    "fitted_trees",
    "mapf_instances",
    "observations",
    "policies",
    "state_machine",
    "task_outcomes",
    "vectors",
    "vectors_csv",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needing("Hypothesis", "testing"):
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
