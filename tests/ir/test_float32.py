"""Rounding to float32 without NumPy."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from xrl_rules.ir.floats import cut32, floor32, shortest32


@given(st.floats(-3.4e38, 3.4e38))
def test_float32_helpers_agree_with_numpy(number):
    below, cut = floor32(number), cut32(number)
    assert float(np.float32(below)) == below <= number < float(np.nextafter(np.float32(below), np.float32("inf")))
    assert float(np.float32(cut)) == below < float(np.float32(math.nextafter(cut, math.inf)))
    assert float(np.float32(shortest32(below))) == below
    assert len(repr(shortest32(below))) <= len(repr(float(str(np.float32(below))))) + 1
