"""CSV files whose columns nothing has declared."""

import pytest

import xrl_rules as xrl
from xrl_rules.tables.sheets import Sheet


@pytest.mark.parametrize("form", ["({})", "{}-", "${}", "{} €", "{}%", "'{}", "\N{EN DASH}{}", "$({})", "{} kg"])
@pytest.mark.parametrize("plain_rows", [0, 2, 9])
def test_a_column_of_formatted_numbers_is_never_read_as_text(tmp_path, form, plain_rows):
    cells = [form.format(number) for number in ("1.0", "2.5", "30.25")] + ["4.5"] * plain_rows
    (tmp_path / "rows.csv").write_text("x,y\n" + "".join(f"{cell},1\n" for cell in cells), encoding="utf-8")
    with pytest.raises(xrl.InputError, match="rows.csv:2: 'x' is .*plain number"):
        Sheet(tmp_path / "rows.csv")["x"]


@pytest.mark.parametrize("cells", [["18-25", "26-64", "65+"], ["1st", "2nd"], ["<=50K", ">50K"], ["1.2.3", "1.10.0"]])
def test_categories_with_digits_stay_text(tmp_path, cells):
    (tmp_path / "rows.csv").write_text("x,y\n" + "".join(f"{cell},1\n" for cell in cells))
    assert Sheet(tmp_path / "rows.csv")["x"].tolist() == cells


def test_an_open_band_is_text_however_often_it_occurs(tmp_path):
    cells = ["18-25", "26-64", "65+", "65+", "65+"]
    (tmp_path / "rows.csv").write_text("age,y\n" + "".join(f"{cell},1\n" for cell in cells))
    assert Sheet(tmp_path / "rows.csv")["age"].tolist() == cells


def test_whole_numbers_with_the_unit_of_a_fraction_are_not_read_as_text(tmp_path):
    (tmp_path / "rows.csv").write_text("mass,y\n3 kg,1\n2.5 kg,1\n4 kg,1\n")
    with pytest.raises(xrl.InputError, match="rows.csv:2: 'mass' is '3 kg'.*plain number"):
        Sheet(tmp_path / "rows.csv")["mass"]
