"""`xrl run` on CSV and NumPy files."""

from pathlib import Path

import numpy as np
import pytest

from xrl_rules.tables import csv_files

CAR = """
feature gap: float32 or missing; feature wet: bool; feature `Drive mode`: {eco, sport}; feature unused: int
if gap < 1.5 or gap is missing { brake } elif wet or `Drive mode` == eco { hold } else { go }
"""


@pytest.fixture(autouse=True)
def car(cli):
    Path("car.xrl").write_text(CAR)


@pytest.mark.parametrize(
    "text",
    [
        "gap,wet,Drive mode\n1.25,0,eco\n2.5,1,sport\n,0,eco\n1000,0,sport\n",
        '\ufeff"id","DRIVE MODE"," Wet ","gap"\r\n"a,\r\nb",ECO,FALSE,1.25\r\n'
        "2,Sport,TRUE,2.5\r\n3,eco,no,NA\r\n4,sport,False,1e3",
        "Test drive; gap\n;;\ngap;wet;drive_mode;\n1,25;0;eco;\n;;;\n2,5;1;sport;\n\n;0;eco;\n1000;0;sport;\n",
        "sep=;\ngap;wet;Drive mode\n1.25;0;eco\n2.5;1;sport\nnan;0;eco\n1000;0;sport\n",
        "gap\twet\tDrive mode\r1,25\t0\teco\r2,5\t1\tsport\r\t0\teco\r1000\t0\tsport\r",
        "1.25, 0, eco, 7\n2.5, 1, sport, 7\n, 0, eco, 7\n1000, 0, sport, 7\n",
    ],
)
@pytest.mark.parametrize("block", [1, 10**6])
def test_tables_as_people_save_them(cli, monkeypatch, text, block):
    monkeypatch.setattr(csv_files, "CHARACTERS_A_BLOCK", block)
    Path("rows.csv").write_bytes(text.encode())
    assert cli("run", "car.xrl", "rows.csv") == (0, "action\nbrake\nhold\nbrake\ngo\n", "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("gaps,wet,Drive mode\n1,0,eco", "rows.csv:1: the header has no value for the feature 'gap'; is it 'gaps'"),
        ("gap,GAP ,wet,Drive mode,gap\n1,1,0,eco,1", "2 columns are called 'gap'"),
        ("gap,wet,Drive mode\n\n2,0,eco\n2,maybe,eco", "rows.csv:4: feature 'wet' is 'maybe'"),
        ("gap,wet,Drive mode\n2,,eco", "rows.csv:2: feature 'wet' is missing"),
        ("gap,wet,Drive mode\n1,5,0,eco", "rows.csv:2: this row has 4 cells"),
        ("gap,wet,Drive mode\n1,0", "rows.csv:2: this row has 2 cells"),
        ('gap,wet,Drive mode\n"1,234",0,eco', "--decimal"),
        ("gap;wet;Drive mode\n1.234;0;eco\n1,5;0;eco", "rows.csv:2: feature 'gap' is 1.234"),
        ('gap,wet,Drive mode\n"1,0,eco\n2,0,eco', "not CSV"),
        ("1,0\n2,0", "2 values, but the policy has 4"),
    ],
)
def test_a_table_that_does_not_fit_is_named_and_the_old_output_kept(cli, text, message):
    Path("rows.csv").write_text(text)
    Path("out.csv").write_text("old")
    code, _, err = cli("run", "car.xrl", "rows.csv", "-o", "out.csv")
    assert code == 2 and message in err
    assert Path("out.csv").read_text() == "old" and not list(Path().glob(".*"))


def test_numpy_files(cli):
    rows = np.array([[1, 0, 0, 0], [2, 0, 1, 0]])
    np.save("rows.npy", rows)
    np.savez("rows.npz", observations=rows, other=rows[0])
    np.save(
        "named.npy", np.array([(0, "eco", 1), (0, "sport", 2)], [("wet", "?"), ("Drive mode", "U5"), ("gap", "f4")])
    )
    for name in ("rows.npy", "rows.npz", "named.npy"):
        assert cli("run", "car.xrl", name)[:2] == (0, "action\nbrake\ngo\n")


def test_a_label_is_no_formula(cli):
    Path("labels.xrl").write_text('if x > 1 { "=1+1" } elif x > 0 { -1 } else { "a,b" }')
    Path("rows.csv").write_text("x\n2\n1\n0\n")
    assert cli("run", "labels.xrl", "rows.csv")[1] == 'action\n\'=1+1\n-1\n"a,b"\n'


@pytest.mark.parametrize(
    ("policy", "text", "message"),
    [
        ("feature feat0, feat1: int; a", "0,1\n5,6\n", "a header, as pandas writes, or values"),
        ("feature x: int or missing; check x > 0; default a", "x\n2\n\n0\n", "rows.csv:3: an empty row"),
        ("feature x, y: int or missing; check x > y; default a", "x,y\n2,1\n,\n", "rows.csv:3: an empty row"),
    ],
)
def test_a_row_that_could_mean_two_things_is_refused(cli, policy, text, message):
    Path("policy.xrl").write_text(policy)
    Path("rows.csv").write_text(text)
    assert message in cli("run", "policy.xrl", "rows.csv")[2]
