"""What a repair costs on a table of observations."""

from pathlib import Path

from xrl_rules.ir.policy import Policy
from xrl_rules.runner.runner import Runner
from xrl_rules.tables.observations import read_row_blocks


def count_changed_rows(policy: Policy, repaired: Policy, table: Path, decimal: str | None) -> tuple[int, int]:
    """Return the number of rows on which the two policies take different actions, and the number of all rows.

    The table is a CSV, `.npy` or `.npz` file. `decimal` is the decimal mark of a CSV file that does not show it.
    """
    before = Runner(policy)
    after = Runner(repaired)
    features_read = sorted({*before.features_read, *after.features_read})
    changed = total = 0
    for rows, place in read_row_blocks(table, policy.features, features_read, decimal):
        differs = before.predict(rows, place=place) != after.predict(rows, place=place)
        changed += int(differs.sum())
        total += len(differs)
    return changed, total
