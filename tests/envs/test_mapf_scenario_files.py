"""Reading MovingAI scenario files."""

import pytest

import xrl_rules as xrl
from xrl_rules import mapf


@pytest.mark.parametrize(
    ("name", "goal", "message"),
    [
        ("yard.map", 2, "yard.scen:2: no path on yard.map leads from the start to the goal"),
        ("x" * 300, 0, "its map is not at"),
        ("..", 0, "its map is not at"),
        ("a\0", 0, "its map is not at"),
    ],
    ids=["walled off", "long name", "folder", "null"],
)
def test_a_scenario_that_cannot_be_played_is_refused(tmp_path, name, goal, message):
    (tmp_path / "yard.map").write_text("type octile\nheight 1\nwidth 3\nmap\n.@.\n")
    (tmp_path / "yard.scen").write_text(f"version 1\n0 {name} 3 1 0 0 {goal} 0 2\n")
    with pytest.raises(xrl.InputError, match=message):
        mapf.load_instances(tmp_path / "yard.scen")
