"""Storm, the probabilistic model checker, on a model in the PRISM language."""

import tempfile
from fractions import Fraction
from pathlib import Path

import stormpy


def storm_chance(prism, formula, exact=False):
    """The chance from the initial state, and the number of states. Unless it is exact, Storm runs in its sound mode."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.prism"
        path.write_text(prism)
        program = stormpy.parse_prism_program(str(path))
    properties = stormpy.parse_properties(formula, program)
    model = stormpy.build_model[stormpy.Rational if exact else float](program, properties)
    environment = stormpy.environments.exact() if exact else stormpy.environments.sound()
    result = stormpy.model_checking(model, properties[0], only_initial_states=True, environment=environment)
    chance = result.get_value(model.initial_states[0])
    return (Fraction(str(chance)) if exact else chance), model.nr_states
