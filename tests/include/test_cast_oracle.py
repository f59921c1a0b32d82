"""The tests' own oracle agrees with two published ones, where those have an answer."""

import gfloat
import numpy as np
import pytest
from gfloat import formats

from opgen.dtypes import DTYPES
from tests.support import casts

GFLOAT_FORMATS = {
    "float32": formats.format_info_binary32,
    "float16": formats.format_info_binary16,
    "bfloat16": formats.format_info_bfloat16,
    "float8_e4m3fn": formats.format_info_ocp_e4m3,
    "float8_e5m2": formats.format_info_ocp_e5m2,
    "float6_e2m3fn": formats.format_info_ocp_e2m3,
    "float6_e3m2fn": formats.format_info_ocp_e3m2,
    "float4_e2m1fn": formats.format_info_ocp_e2m1,
}
GFLOAT_MODES = {
    "rint": gfloat.RoundMode.TiesToEven,
    "round": gfloat.RoundMode.TiesToAway,
    "floor": gfloat.RoundMode.TowardNegative,
    "ceil": gfloat.RoundMode.TowardPositive,
    "trunc": gfloat.RoundMode.TowardZero,
}


@pytest.mark.parametrize("target", GFLOAT_FORMATS)
def test_the_oracle_agrees_with_gfloat(target):
    values = casts.boundaries("float64", target)
    values = values[~np.isnan(values)]
    bracket = casts.Bracket(values, target)
    for overflow in {"saturate", "nonfinite"} & set(casts.overflows("float64", target)):
        for mode, theirs in GFLOAT_MODES.items():
            with np.errstate(all="ignore"):
                expected = gfloat.round_ndarray(
                    GFLOAT_FORMATS[target], values, theirs, sat=overflow == "saturate"
                ).astype(bracket.dtype)
            result = bracket.cast(mode, overflow)
            casts.assert_same_bits(result, expected, values, f"{mode}, {overflow}")


@pytest.mark.parametrize("target", [name for name in DTYPES if DTYPES[name].has_nan])
def test_the_oracle_agrees_with_ml_dtypes(target):
    values = casts.boundaries("float32", target)
    with np.errstate(all="ignore"):
        expected = values.astype(casts.numpy_dtype(target))
    result = casts.reference_cast(values, target, "rint", "nonfinite")
    casts.assert_same_bits(result, expected, values)
