"""All 2^32 float32 values, to each dtype of 16 bits or fewer. `make sweep` runs this.

A cast is a step function, and the oracle is monotonic within a binade. So if the two
agree at both ends of every step, they agree everywhere.
"""

import itertools
from pathlib import Path

import numpy as np
import pytest

from opgen.dtypes import DTYPES
from tests.support import casts
from tests.support.programs import Program


@pytest.mark.parametrize("target", casts.NARROW)
def test_every_float32_is_cast_as_the_oracle_casts_it(target):
    flags = [f"-DTARGET={DTYPES[target].cpp}"]
    written = Program(Path(__file__).with_name("sweep.cc"), flags=flags)()
    steps = np.frombuffer(written, np.uint32).reshape(-1, 2)
    sweeps = np.split(steps, np.flatnonzero(steps[:, 0] == 0)[1:])
    overflows = ["saturate", "nonfinite"] if DTYPES[target].has_nan else ["saturate"]
    cases = itertools.product(overflows, casts.DETERMINISTIC_MODES)
    for (overflow, mode), sweep in zip(cases, sweeps, strict=True):
        firsts, codes = sweep.T
        results = codes.astype(f"u{DTYPES[target].itemsize}").view(
            casts.numpy_dtype(target)
        )
        for ends in (firsts, np.roll(firsts, -1) - 1):
            values = ends.view(np.float32)
            expected = casts.reference_cast(values, target, mode, overflow)
            casts.assert_same_bits(results, expected, values, f"{mode}, {overflow}")
