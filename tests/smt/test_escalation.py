"""`solve` goes only as far from reals to floats as a question needs, alike for one tick and for runs."""

import pytest

import xrl_rules as xrl
from xrl_rules.smt.solver import Solver

ONE_TICK = "feature x, y: float64 in [0, 1e17]; go"
WITH_STATE = "feature x, y: float64 in [0, 1e17]; variable seen: bool = false; sequence { set seen = true; go }"


@pytest.mark.parametrize("policy", [ONE_TICK, WITH_STATE])
@pytest.mark.parametrize(
    ("claim", "verdict", "last_encoding"),
    [
        ("never x + y > 12345.5 and x + y < 12346 and x > 7000", "refuted", "RealApproximation"),
        ("never x + y < -1", "proved", "Relaxation"),
        ("always x + y >= x", "proved", "Encoding"),  # a rounding error could break it, but that of no float does
    ],
)
def test_the_last_encoding_that_is_needed(monkeypatch, policy, claim, verdict, last_encoding):
    used, model = [], Solver.model

    def noting(solver, *arguments):
        used.append(type(solver.encoding).__name__)
        return model(solver, *arguments)

    monkeypatch.setattr(Solver, "model", noting)
    (result,) = xrl.verify(xrl.parse(policy), claim, ticks=1)
    order = ["RealApproximation", "Relaxation", "Encoding"]
    if policy == WITH_STATE:  # induction knows only the relaxation, and so does the search for fewer events
        assert result.verdict == ("bounded" if last_encoding == "Encoding" else verdict)
        assert ("Encoding" in used) == (last_encoding == "Encoding")
    else:
        assert result.verdict == verdict
        assert max(used, key=order.index) == last_encoding
