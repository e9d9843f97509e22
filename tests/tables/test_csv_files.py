"""The rows of CSV files, as `xrl run` reads them."""

from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl
from xrl_rules.runner.observations import encode
from xrl_rules.tables import csv_files
from xrl_rules.tables.observations import read_row_blocks
from xrl_rules.tables.sheets import Sheet

FEATURES = xrl.parse('feature x, y: float64 or missing; feature zone: {a, " a", "b.c", "b,c"}; go').features
NUMBERS = ["1", "-2", "0.5", "1.234", "1e3", '"7"']
ODD = ["", " ", " 3", "0,5", '"0,5"', "NA", "TRUE", "1_0", "inf", '"', 'x"y', '"1"2', '"1\n2"', '" a"', " a", "#", "\0"]
NEARLY_NUMBERS = ["", " ", " 3", "3 ", "0,5", "0.5", "1 000", "1.2.3", "-", "e", "1e999", "+.5", "5.", "-0", "1\r2"]
ZONES = ["a", '"a"', "b.c", '"b,c"', "A"]


@st.composite
def tables(draw):
    separator, end, mark = (draw(st.sampled_from(options)) for options in (",;\t| ", ["\n", "\r\n", "\r"], ".,"))
    numbers = [number.replace(".", mark) if separator != "," else number for number in NUMBERS]
    columns, odd = [numbers, ZONES, numbers, ZONES], ODD
    if draw(st.booleans()):  # a table that the fast conversion can take
        columns, odd = [numbers[:-1]] * 4, NEARLY_NUMBERS
    rows = draw(st.lists(st.tuples(*map(st.sampled_from, columns)).map(list), max_size=8))
    for row in rows:
        if draw(st.integers(0, 4)) == 4:
            start = draw(st.integers(0, 4))
            row[start : start + draw(st.sampled_from([1, 1, 4]))] = draw(st.lists(st.sampled_from(odd), max_size=4))
    return end.join(map(separator.join, [["x", "note", "y", "zone"], *rows])) + draw(st.sampled_from(["", end]))


def read(path, needed):
    try:
        return [
            (place(at), [repr(encode(FEATURES[feature], rows[FEATURES[feature].name][at])) for feature in needed])
            for rows, place in read_row_blocks(path, FEATURES, needed, None)
            for at in range(len(rows))
        ]
    except xrl.InputError as error:
        return str(error)


@settings(max_examples=1500)
@given(tables(), st.sampled_from([[0], [2], [0, 1], [0, 1, 2]]), st.sampled_from([1, 30, 1000]))
def test_the_fast_conversion_changes_no_row_value_or_error(tmp_path_factory, text, needed, block):
    path = tmp_path_factory.getbasetemp() / "rows.csv"
    path.write_bytes(text.encode())
    with mock.patch.multiple(csv_files, CHARACTERS_A_BLOCK=block, HEADER_LINES=1):
        quickly = read(path, needed)
        with mock.patch.object(csv_files.CsvFile, "_convert_plain_numbers", return_value=None):
            assert quickly == read(path, needed)


def test_a_file_never_has_two_decimal_marks(tmp_path, monkeypatch):
    (tmp_path / "rows.csv").write_text("x;y\n1,234;1\n" + "7;1\n" * 200 + "0.5;1\n")
    monkeypatch.setattr(csv_files, "CHARACTERS_A_BLOCK", 100)
    assert "rows.csv:203: feature 'x' is 0.5, but this file's decimal mark" in read(tmp_path / "rows.csv", [0, 1])


def test_a_column_stands_for_one_feature(tmp_path):
    (tmp_path / "rows.csv").write_text("a b\n1\n")
    with pytest.raises(xrl.InputError, match="rows.csv:1: the column 'a b' could be a_b or A_B"):
        list(read_row_blocks(tmp_path / "rows.csv", [xrl.Feature("a_b"), xrl.Feature("A_B")], [0, 1], None))


@pytest.mark.parametrize("row", ["0.5,n,2,a", '0.5,"n",2,"a"', "0,5;1.1.2000;2;a", "0.5, n, 2, a", "0.5 n 2 a"])
def test_the_usual_files_are_read_across_blocks(tmp_path, monkeypatch, row):
    separator = next(mark for mark in ";, " if mark in row)
    (tmp_path / "rows.csv").write_text(separator.join(["x", "note", "y", "zone"]) + f"\n{row}" * 200)
    monkeypatch.setattr(csv_files, "CHARACTERS_A_BLOCK", 100)
    found = read(tmp_path / "rows.csv", [0, 1, 2])
    assert found == [(f"{tmp_path}/rows.csv:{line}", ["0.5", "2.0", "0.0"]) for line in range(2, 202)]


@pytest.mark.parametrize("row", ["0.5,2", "0,5;2", "0.5, 2", "0.5 2", "5.0e-1\t+2"])
def test_plain_numbers_are_parsed_only_until_the_decimal_mark_is_known(tmp_path, monkeypatch, row):
    separator = next(mark for mark in ";,\t " if mark in row)
    (tmp_path / "rows.csv").write_text(f"x{separator}y" + f"\n{row}" * 200)
    monkeypatch.setattr(csv_files, "CHARACTERS_A_BLOCK", 100)
    with mock.patch.object(csv_files.CsvFile, "_parse", autospec=True, side_effect=csv_files.CsvFile._parse) as parse:
        found = read(tmp_path / "rows.csv", [0, 1])
    assert found == [(f"{tmp_path}/rows.csv:{line}", ["0.5", "2.0"]) for line in range(2, 202)]
    assert parse.call_count == 1


@pytest.mark.parametrize(
    "text",
    ["x\nx,note\n1,a\n2,b\n", "X;;\nx;note;other\n1;a;b\n2;a;b\n", "x readings\nx\n1\n2\n", ",x,note\n0,1,x\n1,2,x\n"],
)
def test_a_title_or_a_cell_with_a_features_name_is_not_the_header(tmp_path, text):
    (tmp_path / "rows.csv").write_text(text)
    assert [values for _, values in read(tmp_path / "rows.csv", [0])] == [["1.0"], ["2.0"]]
    assert Sheet(tmp_path / "rows.csv", ["x"])["x"].tolist() == [1, 2]


@pytest.mark.parametrize("quoted", ["{}", '"{}"', '"a ""{}"""'])
@pytest.mark.parametrize("character", ["n", "1"])
@pytest.mark.parametrize("rows_before", [0, 100])
def test_a_long_cell_is_taken_by_either_reader(tmp_path, quoted, character, rows_before):
    long_row = f"2,{quoted.format(character * 200_000)}\n"
    (tmp_path / "rows.csv").write_text("x,note\n" + "1,5\n" * rows_before + long_row)
    assert [values for _, values in read(tmp_path / "rows.csv", [0])] == [["1.0"]] * rows_before + [["2.0"]]
    assert Sheet(tmp_path / "rows.csv")["x"].tolist() == [1] * rows_before + [2]


def test_an_unseen_category_is_not_taken_for_one_that_resembles_it(cli):
    seen = pd.DataFrame({"zone": ["x", "y", "z", np.nan] * 2, "load": 1})
    encoder = OneHotEncoder(handle_unknown="ignore")
    model = make_pipeline(encoder, DecisionTreeClassifier(random_state=0)).fit(seen, ["a", "b", "c", "d"] * 2)
    xrl.save(xrl.from_sklearn(model, missing=["zone"]), "model.xrl")
    zones = ["x", "X", "y", "Y", "z", "Z", "x ", "y ", "z ", "NA", "", "None", "none", "missing", "na"]
    Path("rows.csv").write_text("zone,load\n" + "".join(f"{zone},1\n" for zone in zones))
    assert cli("run", "model.xrl", "rows.csv")[1].split()[1:] == model.predict(pd.read_csv("rows.csv")).tolist()
    assert Sheet(Path("rows.csv"), categories=[("zone", ["x", "y", "z"])])["zone"][:2].tolist() == ["x", "X"]
