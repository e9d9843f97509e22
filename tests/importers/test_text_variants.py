"""Policies, specs, worlds, XML, maps and tables as other programs save them."""

from pathlib import Path

import pytest

import xrl_rules as xrl
from xrl_rules import mapf
from xrl_rules.tables.sheets import Sheet

EXAMPLES = Path(__file__).parents[2] / "examples"
LIFT = EXAMPLES / "lift.xrl"
READERS = {
    "policy.xrl": ((EXAMPLES / "warehouse.xrl").read_text(), ["convert"]),
    "rules.txt": ('# Größe\nIF gap <= 5.5 AND\n  `größe` > 1 THEN action = "café".\nELSE action = go.\n', ["convert"]),
    "spec.xrl": ("assume gap > -9\n# Größe\nnever action == up and gap < 0\n", ["verify", LIFT]),
    "world.xrl": ((EXAMPLES / "lift_world.xrl").read_text(), ["verify", LIFT, "--world"]),
    "tree.xml": ('<?xml version="1.0" encoding="UTF-8"?>\n' + (EXAMPLES / "navigate.xml").read_text(), ["convert"]),
}


@pytest.mark.parametrize("name", READERS)
def test_a_file_from_notepad_reads_like_the_clean_one(cli, name):
    text, command = READERS[name]
    Path(name).write_bytes(text.encode())
    expected = cli(*command, name)
    Path(name.upper()).write_bytes(("\n" + text).replace("\n", " \t\r\n").rstrip().encode("utf-8-sig"))
    assert expected[0] == 0 and cli(*command, name.upper()) == expected


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
@pytest.mark.parametrize("name", [*READERS, "yard.map", "yard.scen"])
def test_another_encoding_is_named_as_the_cause(cli, name, encoding):
    text, command = READERS.get(name, ("", ["evaluate", EXAMPLES / "mapf/route.xrl", "--instances"]))
    Path(name).write_bytes((text + "é").encode(encoding))
    status, _, error = cli(*command, name)
    assert status == 2 and f"{name}: not UTF-8" in error and "save it with the encoding UTF-8" in error


@pytest.mark.parametrize("number", ["1,500.5", "1.500,5", "1\xa0500,5", "1'500", "1,000,000"])
def test_thousands_separators_are_named_as_the_cause(cli, number):
    Path("rules.txt").write_text("IF gap > 2 THEN far. ELSE near.")
    Path("rows.csv").write_bytes(f"gap;note\n1;a\n{number};b\n".encode())
    status, _, error = cli("run", "rules.txt", "rows.csv")
    assert status == 2 and f"rows.csv:3: feature 'gap' is {number}; remove thousands separators" in error


@pytest.mark.parametrize("blank", ['"\n"', "\xa0", "\x0c;\u2003"])
def test_a_table_of_nothing_but_spaces_has_no_rows(tmp_path, blank):
    (tmp_path / "rows.csv").write_bytes(blank.encode())
    with pytest.raises(xrl.InputError, match="there are no rows in it"):
        Sheet(tmp_path / "rows.csv")


def test_an_include_may_have_a_windows_path(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/s.xml").write_text('<root><BehaviorTree ID="S"><Go/></BehaviorTree></root>')
    (tmp_path / "main.xml").write_text(r'<root><include path=".\parts\s.xml"/></root>')
    assert xrl.load(tmp_path / "main.xml").root.type == "Go"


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
