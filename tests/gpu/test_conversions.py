"""The casts that a GPU makes by its own instructions, against the exact oracle."""

import numpy as np
import pytest

from tests.support.casts import (
    assert_same_bits,
    boundaries,
    every_value,
    random_values,
    reference_cast,
)
from tests.support.devices import Torch

HALVES, BYTES = ("float16", "bfloat16"), ("float8_e4m3fn", "float8_e5m2")
NARROWINGS = [
    *(
        (t, m, o)
        for t in HALVES
        for m in ("rint", "trunc")
        for o in ("auto", "saturate")
    ),
    *((t, "rint", o) for t in BYTES for o in ("saturate", "nonfinite")),
    *(
        (target, mode, "auto")
        for target in ("int8", "uint8", "int16", "int32")
        for mode in ("rint", "trunc", "floor", "ceil")
    ),
]


def check(gpu, ops, values, target, mode="auto", overflow="auto"):
    """In whole vectors, from a misaligned address, and one element at a time."""
    values = np.resize(values, -(-len(values) // 64) * 64)
    wanted = reference_cast(values, target, mode, overflow)
    for part in slice(None), slice(1, None), slice(None, None, 3):
        found = Torch(gpu).call(ops, "cast", values[part], target, mode, overflow)
        assert_same_bits(found, wanted[part], values[part], f"{part}")


@pytest.mark.parametrize(("target", "mode", "overflow"), NARROWINGS)
def test_float32_narrows_rightly_at_every_boundary(gpu, ops, target, mode, overflow):
    values = [boundaries("float32", target), random_values("float32", 1 << 20)]
    check(gpu, ops, np.concatenate(values), target, mode, overflow)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *((source, "float32") for source in HALVES + BYTES),
        *((source, target) for source in HALVES for target in BYTES),
        *((source, target) for source in BYTES for target in HALVES),
    ],
)
def test_every_narrow_value_converts_rightly(gpu, ops, source, target):
    check(gpu, ops, every_value(source), target)
