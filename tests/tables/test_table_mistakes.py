"""A table that cannot be read is refused with the cause."""

from pathlib import Path

import pytest

import xrl_rules as xrl
from xrl_rules.tables.sheets import Sheet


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
