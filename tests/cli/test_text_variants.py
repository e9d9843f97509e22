"""Policies, specs, worlds, XML and maps as other programs save them."""

from pathlib import Path

import pytest

import xrl_rules as xrl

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


def test_an_include_may_have_a_windows_path(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/s.xml").write_text('<root><BehaviorTree ID="S"><Go/></BehaviorTree></root>')
    (tmp_path / "main.xml").write_text(r'<root><include path=".\parts\s.xml"/></root>')
    assert xrl.load(tmp_path / "main.xml").root.type == "Go"
