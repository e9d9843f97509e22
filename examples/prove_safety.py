"""Find the input that breaks a property, repair the policy, prove it, and write the report for a reviewer."""

from pathlib import Path

import xrl_rules as xrl

policy = xrl.load(Path(__file__).with_name("warehouse.xrl"))
results = xrl.verify(policy)
print(results)
assert not results

safe = xrl.repair(policy)
print(f"\nWhat the repair changed:\n{xrl.diff(policy, safe)}")

report = xrl.report(safe, "warehouse.html")
print(f"\nwarehouse.html: {report.results.tally()}")
assert report.results
