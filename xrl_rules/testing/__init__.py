"""Property-based tests of policies, for your own pytest suite.

The strategies and the state machine need Hypothesis, which the extra `testing` installs. The rest does not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xrl_rules.errors import optional_import
from xrl_rules.testing.assertions import Coverage, assert_agrees, assert_holds, assert_obeys
from xrl_rules.testing.exports import assert_export_agrees
from xrl_rules.testing.inputs.stimuli import Outcomes
from xrl_rules.testing.shrinking import Failure
from xrl_rules.testing.subjects.compiled import CompiledC
from xrl_rules.testing.vector_generation import Vector, vectors, vectors_csv

if TYPE_CHECKING:
    from xrl_rules.testing.strategies.fitted_models import boundary_rows, fitted_trees
    from xrl_rules.testing.strategies.inputs import mapf_instances, observations, policies, task_outcomes
    from xrl_rules.testing.strategies.state_machines import state_machine
    from xrl_rules.testing.subjects.hand_written import HandWritten

# These load on first use, as they import Hypothesis, scikit-learn or py_trees.
_LAZY_MODULES = {
    "HandWritten": "subjects.hand_written",
    "boundary_rows": "strategies.fitted_models",
    "fitted_trees": "strategies.fitted_models",
    "mapf_instances": "strategies.inputs",
    "observations": "strategies.inputs",
    "policies": "strategies.inputs",
    "state_machine": "strategies.state_machines",
    "task_outcomes": "strategies.inputs",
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
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with optional_import("Hypothesis", "testing"):
        return getattr(import_module(f"{__name__}.{_LAZY_MODULES[name]}"), name)
