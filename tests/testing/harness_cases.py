"""The policies and the helpers that the tests of the harness share."""

from pathlib import Path

import pytest
from hypothesis import settings

import xrl_rules as xrl
from xrl_rules.testing import Failure

WAREHOUSE = xrl.load(Path(__file__).parents[2] / "examples/warehouse.xrl")
ROVER = xrl.parse("feature gap: float32 in [0, 99]; feature wet: bool; if gap < 1.9 { stop } else { go }")
DOOR_TEXT = 'feature gap: float64; sequence memory "enter" { check gap > 0.5; task Open; task Drive }'
DOOR = xrl.parse(DOOR_TEXT)
FEW = settings(max_examples=settings.default.max_examples // 5)


def failure(assertion, *arguments, **options):
    """Call an assertion that has to fail, and return its `Failure`."""
    with pytest.raises(Failure) as caught:
        assertion(*arguments, **options)
    return caught.value


def changed(policy, old, new):
    """Return the policy with a piece of its text replaced."""
    text = xrl.export(policy, "xrl")
    assert old in text
    return xrl.parse(text.replace(old, new))
