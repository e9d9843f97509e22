"""Property-based tests of policies, for your own pytest suite.

The strategies and the state machine need Hypothesis, which the extra `testing` installs. The rest does not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xrl_rules.errors import optional_import
from xrl_rules.testing.assertions import Coverage, assert_agrees, assert_holds, assert_obeys
from xrl_rules.testing.exports import assert_export_agrees
from xrl_rules.testing.inputs.steps import Outcomes
from xrl_rules.testing.shrinking import Failure
from xrl_rules.testing.subjects.compiled import CompiledC
from xrl_rules.testing.vector_generation import Vector, vectors, vectors_csv

if TYPE_CHECKING:
    from xrl_rules.testing.strategies.fitted_models import boundary_rows, fitted_trees
    from xrl_rules.testing.strategies.inputs import mapf_instances, observations, policies, task_outcomes
    from xrl_rules.testing.strategies.state_machines import state_machine
    from xrl_rules.testing.subjects.hand_written import HandWritten

_LAZY = {
    "HandWritten": "subjects.hand_written",
    "state_machine": "strategies.state_machines",
    **dict.fromkeys(("boundary_rows", "fitted_trees"), "strategies.fitted_models"),
    **dict.fromkeys(("mapf_instances", "observations", "policies", "task_outcomes"), "strategies.inputs"),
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
    with optional_import("Hypothesis", "testing"):
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
