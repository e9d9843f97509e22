"""Named figures as the tables of the report."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from xrl_rules.reporting.figures import tables


def test_figures_get_their_margins_and_like_objects_one_table():
    figures = {
        "return": 487.2312,
        "return_margin": 6.123,
        "one": np.float64(0.5),
        "one_margin": None,
        "safety_margin": 3,
        "seeds": [1, 2],
        "solved": True,
        "by_level": [{"level": "a", "score": 1234.5, "score_margin": 250}, {"level": "b"}],
        "teacher": {"steps": 1000000, "actions": {"left": {"f1": 0.25}, "right": {"f1": float("nan")}}},
    }
    plain = [["return", "487.2 ± 6.1"], ["one", "0.5"], ["safety margin", "3"], ["seeds", "1, 2"], ["solved", "true"]]
    assert [tuple(table) for table in tables(figures)] == [
        ("", [], plain),
        ("by level", ["level", "a", "b"], [["score", "1,234 ± 250", "–"]]),
        ("teacher", [], [["steps", "1,000,000"]]),
        ("teacher / actions", ["", "left", "right"], [["f1", "0.25", "nan"]]),
    ]


NAMES = st.sampled_from(["a", "a_margin", "b", "b_margin", "a margin"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(NAMES, inner),
    max_leaves=12,
)


@settings(max_examples=settings.default.max_examples // 2)
@given(st.dictionaries(NAMES, JSON, min_size=1))
def test_any_object_makes_tables_with_rows_of_one_length(figures):
    for table in tables(figures):
        assert len({len(row) for row in [table.header, *table.rows] if row}) <= 1
